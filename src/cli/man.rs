//! The manual page: one for all commands, so that it installs as one file.

use std::io::{self, Write};

use clap::{Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::args::{Cli, EXIT_CODES};

const FILES: &str = "Settings come from flags, then --config or the nearest planlint.toml, then \
                     $XDG_CONFIG_HOME/planlint/config.toml (by default in ~/.config), then /etc/planlint/config.toml.";

pub fn page() -> io::Result<Vec<u8>> {
    let (grammar, mut page) = (Cli::command(), Vec::new());
    let man = Man::new(grammar.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    writeln!(page, ".SH COMMANDS")?;
    write_commands(&mut page, &grammar, "planlint")?;
    let mut closing = Roff::new();
    closing.control("SH", ["EXIT STATUS"]);
    for line in EXIT_CODES.lines().skip(1) {
        closing.control("PP", []).text([roman(line.trim_start())]);
    }
    closing.control("SH", ["FILES"]).text([roman(FILES)]).to_writer(&mut page)?;
    Ok(page)
}

fn write_commands(page: &mut Vec<u8>, parent: &Command, parent_name: &str) -> io::Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = format!("{parent_name} {}", command.get_name());
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        Roff::new().control("SS", [name.as_str()]).text([roman(about)]).to_writer(page)?;
        let mut options = Vec::new();
        Man::new(command.clone().disable_help_flag(true)).render_options_section(&mut options)?;
        // Its own heading would end the list of commands.
        page.extend(options.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.starts_with(b".SH")).flatten());
        write_commands(page, command, &name)?;
    }
    Ok(())
}
