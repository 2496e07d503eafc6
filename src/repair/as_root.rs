//! Moves a redirect from the user's shell to a program that runs as root.

use crate::checks::Subject;
use crate::interp::{Call, Sink};
use crate::model::{Edit, Shell, Span};
use crate::syntax::quote;

/// `sudo` is the outermost call of the command that `redirect` belongs to.
pub fn write_as_root(subject: &Subject<'_, '_>, sudo: &Call<'_>, redirect: Span, file: Span) -> Option<Vec<Edit>> {
    let (source, inner) = (&sudo.source.text, subject.trace.carried_by(sudo.index)?);
    let operator = Span::new(redirect.start, file.start).of(source).trim();
    let tee = format!("tee {}{} >/dev/null", if operator.ends_with(">>") { "-a " } else { "" }, file.of(source));
    let with_blanks =
        Span::new(Span::new(0, redirect.start).of(source).trim_end_matches([' ', '\t']).len(), redirect.end);
    let without = Edit::replace(with_blanks, if operator.starts_with('&') { " 2>&1" } else { "" });
    let (switch, rest) =
        (Span::new(sudo.span().start, inner.span().start), Span::new(inner.span().start, sudo.command.end));
    let is_plain_sudo = switch.of(source).trim() == sudo.name();
    let pipe = Edit::insert(sudo.command.end, format!(" | {} {tee}", sudo.name()));
    let edits = match inner.name() {
        _ if redirect.start < inner.span().start => return None,
        "cat" if inner.args().is_empty() && is_plain_sudo => vec![Edit::replace(inner.span(), tee), without],
        "echo" | "printf" => vec![Edit::delete(switch), without, pipe],
        _ if is_plain_sudo && !rest.of(source).contains(['$', '`', '~', '<', '{']) && !operator.starts_with('&') => {
            vec![Edit::replace(rest, format!("sh -c {}", quote(rest.of(source))))]
        }
        // A pipeline would hide the program's failure.
        _ if subject.shell == Shell::Bash
            && sudo.source.is_step(sudo.step)
            && !sudo.context.background
            && sudo.context.stdout == Sink::File =>
        {
            vec![
                Edit::insert(sudo.command.start, "(set -o pipefail; "),
                without,
                Edit { text: pipe.text + ")", ..pipe },
            ]
        }
        _ => return None,
    };
    sudo.source.lift_all(edits)
}
