//! Measures planlint beside its peers and prints a Markdown table. `docs/speed.md` has the method.
//!
//! `cargo bench -- COMMANDS [PART...]`. The commands, one a line, are checked and never run.

mod plans;
mod process;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use planlint::{Checker, Risk, Settings};
use process::{Run, Scratch, Usage, find_program, install, interleaved, median};
use serde_json::json;

type Fallible<T = ()> = Result<T, Box<dyn Error>>;
type Part = fn(&Scratch, &[&str]) -> Fallible;

const PARTS: [(&str, Part); 5] =
    [("hook", hook), ("batch", batch), ("memory", memory), ("growth", growth), ("tree", tree)];
const PLANLINT: &str = env!("CARGO_BIN_EXE_planlint");
/// Allowed, faulty and in need of approval. Input that is invalid or past a limit would end early and look fast.
const CHECKED: &[i32] = &[0, 1, 3];

/// Builtins that leave something for the next command.
const STATEFUL: [&str; 9] = ["cd", "pushd", "popd", "read", "set", "shopt", "trap", "umask", "unset"];

fn main() -> Fallible<ExitCode> {
    let words: Vec<String> = env::args().skip(1).collect();
    // `cargo test --all-targets` starts this program too, without the flag.
    if !words.iter().any(|word| word == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let words: Vec<&str> = words.iter().map(String::as_str).filter(|word| *word != "--bench").collect();
    let is_part = |word: &&str| PARTS.iter().any(|(name, _)| name == word);
    let Some((file, wanted)) = words.split_first().filter(|(_, wanted)| wanted.iter().all(is_part)) else {
        eprintln!("usage: cargo bench -- COMMANDS [hook] [batch] [memory] [growth] [tree]");
        return Ok(ExitCode::from(2));
    };
    let text = fs::read_to_string(file).map_err(|error| format!("{file}: {error}"))?;
    let commands: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    if commands.is_empty() {
        return Err(format!("{file} holds no commands").into());
    }
    println!("| Measure | Subject | Result | Ratio |\n|---|---|---|---|");
    for (_, part) in PARTS.iter().filter(|(name, _)| wanted.is_empty() || wanted.contains(name)) {
        part(&Scratch::new()?, &commands)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn peer(name: &str) -> Option<PathBuf> {
    find_program(name).or_else(|| {
        eprintln!("{name} is not on PATH, so it is left out");
        None
    })
}

fn hook(scratch: &Scratch, commands: &[&str]) -> Fallible {
    let checker = Checker::new(Settings::default());
    let is_quiet = |command: &&str| {
        let report = checker.check_commands(&[command]);
        let calls = || report.steps.iter().flat_map(|step| &step.calls);
        let may_set_state = command.contains('=')
            || calls().any(|call| call.argv.first().is_some_and(|name| STATEFUL.contains(&name.as_str())));
        report.findings.is_empty() && report.risk_level == Risk::Low && !may_set_state
    };
    let quiet: Vec<&str> = commands.iter().copied().filter(is_quiet).collect();
    if !quiet.is_empty() {
        conversation("A hook call with nothing at stake", scratch, &quiet)?;
    }
    conversation("A hook call with any command", &Scratch::new()?, commands)
}

/// One process for each command, all in one conversation, whose state planlint loads and saves.
fn conversation(measure: &str, scratch: &Scratch, commands: &[&str]) -> Fallible {
    const CALLS: usize = 500;
    /// Each program makes so many calls before the next one has its turn.
    const TURN: usize = 25;

    let floor = find_program("true").ok_or("`true` is not on PATH")?;
    let hook_of = |is_read_back| {
        let state = scratch.project().with_file_name(format!("state-{is_read_back}"));
        install(scratch, PLANLINT, is_read_back)
            .map(|copy| Run::new(copy, &["hook", "claude"], &[0]).keeping_state_in(state))
    };
    let mut programs = vec![
        ("`true`", Run::new(floor, &[], &[0]), "json"),
        ("planlint, as installed", hook_of(false)?, "json"),
        ("planlint, read back", hook_of(true)?, "json"),
    ];
    let peers: [(_, _, &[&str], &[i32], _); 3] = [
        ("ShellCheck", "shellcheck", &["--shell=bash", "-"], &[0, 1], "sh"),
        ("shellfirm", "shellfirm", &["check", "--hook", "claude-code", "--no-context"], &[0], "json"),
        ("cc-safety-net", "cc-safety-net", &["hook", "--coding-cli"], &[0], "json"),
    ];
    for (name, program, args, statuses, input) in peers {
        programs.extend(peer(program).map(|path| (name, Run::new(path, args, statuses), input)));
    }
    let mut times = vec![Vec::new(); programs.len()];
    let sample: Vec<&str> = (0..CALLS).map(|call| commands[call * commands.len() / CALLS]).collect();
    for turn in sample.chunks(TURN) {
        for (index, command) in turn.iter().enumerate() {
            let payload = json!({
                "hook_event_name": "PreToolUse", "session_id": "benchmark", "cwd": scratch.project(),
                "permission_mode": "default", "tool_name": "Bash", "tool_input": {"command": command},
            });
            scratch.write(format!("{index}.json"), payload.to_string())?;
            scratch.write(format!("{index}.sh"), command)?;
        }
        for ((_, run, input), times) in programs.iter().zip(&mut times) {
            for index in 0..turn.len() {
                times.push(run.clone().reading(&format!("{index}.{input}")).measure(scratch)?.wall_seconds);
            }
        }
    }
    let times: Vec<f64> = times.into_iter().map(median).collect();
    for ((name, ..), time) in programs.iter().zip(&times) {
        println!("| {measure} | {name} | {:.2} ms | {:.2}x `true` |", time * 1e3, time / times[0]);
    }
    Ok(())
}

/// What looking costs in a committed tree of 100,000 files, 100 in each folder.
fn tree(scratch: &Scratch, _commands: &[&str]) -> Fallible {
    let git = find_program("git").ok_or("`git` is not on PATH")?;
    (0..100_000).try_for_each(|file| scratch.write(format!("src/{}/{file}.txt", file / 100), "text"))?;
    for line in ["init -q", "add -A", "-c user.name=b -c user.email=b@example.test -c gc.auto=0 commit -qm start"] {
        Run::new(&git, &line.split(' ').collect::<Vec<_>>(), &[0]).measure(scratch)?;
    }
    let commands = ["ls src", "rm -rf node_modules", "rm -rf src/7", "git reset --hard", "rm -rf src"];
    let mut runs = Vec::new();
    for (index, command) in commands.iter().enumerate() {
        let payload = json!({"cwd": scratch.project(), "tool_name": "Bash", "tool_input": {"command": command}});
        scratch.write(format!("{index}.json"), payload.to_string())?;
        runs.push(Run::new(PLANLINT, &["hook", "claude"], &[0]).reading(&format!("{index}.json")));
    }
    let usages = interleaved(scratch, &runs, 9)?;
    for (command, usage) in commands.iter().zip(&usages) {
        let (time, ratio) = (usage.wall_seconds * 1e3, usage.wall_seconds / usages[0].wall_seconds);
        println!("| A hook call among 100,000 files | `{command}` | {time:.1} ms | {ratio:.1}x `ls src` |");
    }
    Ok(())
}

/// One process for all commands, each checked on its own.
fn batch(scratch: &Scratch, commands: &[&str]) -> Fallible {
    let requests: String = commands.iter().map(|command| format!("{}\n", json!({"input": [command]}))).collect();
    scratch.write("requests.jsonl", requests)?;
    let mut runs = vec![Run::new(PLANLINT, &["batch"], &[0]).reading("requests.jsonl")];
    if let Some(shellcheck) = peer("shellcheck") {
        let files: Vec<String> = (0..commands.len()).map(|index| format!("{index}.sh")).collect();
        files.iter().zip(commands).try_for_each(|(file, command)| scratch.write(file, command))?;
        let args = ["--shell=bash", "--format=gcc"].into_iter().chain(files.iter().map(String::as_str));
        runs.push(Run::new(shellcheck, &args.collect::<Vec<_>>(), &[0, 1]));
    }
    let usages = interleaved(scratch, &runs, 5)?;
    for (name, usage) in ["planlint", "ShellCheck"].iter().zip(&usages) {
        let rate = commands.len() as f64 / usage.cpu_seconds;
        let ratio = usages.get(1).map(|peer| format!("{:.0}x ShellCheck", peer.cpu_seconds / usage.cpu_seconds));
        println!("| {} commands | {name} | {rate:.0} a CPU second | {} |", commands.len(), ratio.unwrap_or_default());
    }
    if let Some(valgrind) = peer("valgrind") {
        let args = ["--tool=callgrind", "--callgrind-out-file=counts", PLANLINT, "batch"];
        Run::new(valgrind, &args, &[0]).reading("requests.jsonl").measure(scratch)?;
        let counts = fs::read_to_string(scratch.project().join("counts"))?;
        let total = counts.lines().find_map(|line| line.strip_prefix("summary: ")).ok_or("callgrind gave no total")?;
        let each = total.parse::<usize>()? / commands.len();
        println!("| {} commands | planlint | {each} instructions for each | |", commands.len());
    }
    Ok(())
}

fn check(path: &str, options: &[&str]) -> Run {
    Run::new(PLANLINT, &[&["--format", "json", path], options].concat(), CHECKED)
}

fn memory(scratch: &Scratch, _: &[&str]) -> Fallible {
    scratch.write("plan.json", plans::MIXED.plan(20))?;
    let usages = interleaved(scratch, &[Run::new(PLANLINT, &["plan.json"], CHECKED)], 5)?;
    let Usage { wall_seconds, peak_megabytes, .. } = usages[0];
    println!("| A plan that needs verifying | 20 steps | {:.1} ms, {peak_megabytes:.1} MB | |", wall_seconds * 1e3);
    Ok(())
}

/// Ten times the input should take at most ten times the time and memory.
fn growth(scratch: &Scratch, _: &[&str]) -> Fallible {
    for kind in plans::KINDS {
        scratch.write("small.json", kind.plan(1_000))?;
        scratch.write("large.json", kind.plan(10_000))?;
        let runs = ["small.json", "large.json"].map(|path| check(path, &["--executor", kind.executor]));
        print_growth("1,000 to 10,000 steps", kind.name, &interleaved(scratch, &runs, 5)?);
    }
    for (folder, count) in [("few", 100), ("many", 1_000)] {
        for index in 0..count {
            scratch.write(Path::new(folder).join(format!("{index}.md")), plans::runbook(index))?;
        }
    }
    let runs = ["few", "many"].map(|folder| check(folder, &[]));
    print_growth("100 to 1,000 docs", "Runbooks", &interleaved(scratch, &runs, 5)?);

    for (log, count) in [("short.jsonl", 1_000), ("long.jsonl", 10_000)] {
        scratch.write("requests.jsonl", plans::requests(count))?;
        Run::new(PLANLINT, &["batch", "--audit-log", log], &[0]).reading("requests.jsonl").measure(scratch)?;
    }
    for option in ["--summary", "--what-if"] {
        let runs = ["short.jsonl", "long.jsonl"].map(|log| Run::new(PLANLINT, &["log", log, option], &[0]));
        print_growth("1,000 to 10,000 log records", &format!("`log {option}`"), &interleaved(scratch, &runs, 5)?);
    }
    Ok(())
}

fn print_growth(measure: &str, subject: &str, usages: &[Usage]) {
    let (small, large) = (usages[0], usages[1]);
    println!(
        "| {measure} | {subject} | {:.0} to {:.0} ms, {:.0} to {:.0} MB | {:.1}x time, {:.1}x memory |",
        small.cpu_seconds * 1e3,
        large.cpu_seconds * 1e3,
        small.peak_megabytes,
        large.peak_megabytes,
        large.cpu_seconds / small.cpu_seconds,
        large.peak_megabytes / small.peak_megabytes,
    );
}
