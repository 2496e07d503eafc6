//! A repaired plan, run in a shell per step, does exactly what the original does in one shell.
//!
//! Plans are generated from a seed and call only logging stand-ins in a scratch folder.
//! `PLANLINT_PLANS=10000` runs more of them.

mod generate;
mod stage;

use planlint::{Checker, Executor, Settings, Verdict};

use crate::generate::generate;
use crate::stage::Stage;

#[test]
fn repaired_plans_do_what_the_original_does_in_one_shell() {
    let count: u64 = std::env::var("PLANLINT_PLANS").map_or(120, |count| count.parse().unwrap());
    let stage = Stage::new();
    let (mut rewritten, mut refused, mut faults) = (0, 0, Vec::new());
    for seed in 0..count {
        let executor = [Executor::Stateless, Executor::Stateless, Executor::Cwd, Executor::Aoss][seed as usize % 4];
        let plan = generate(seed, executor, stage.root());
        let mut settings = Settings::default();
        settings.executor = Some(executor);
        let checker = Checker::new(settings);
        let report = checker.check_commands(&plan.written);
        if !matches!(report.verdict, Verdict::Allow | Verdict::Rewrite) {
            refused += 1;
            println!("seed {seed}, {executor:?}, is refused: {:?}", plan.written);
            continue;
        }
        rewritten += u64::from(report.verdict == Verdict::Rewrite);
        let (expected, actual) = (stage.run_in_one_shell(&plan.meant), stage.run_by_step(&report.commands, executor));
        let again = checker.check_commands(&report.commands);
        if expected != actual || again.verdict != Verdict::Allow || again.commands != report.commands {
            faults.push(format!(
                "seed {seed}, {executor:?}\n{:#?}\nbecame {:#?}\nthen {:?}\nexpected {expected}\nbut got {actual}",
                plan.written, report.commands, again.commands
            ));
        }
    }
    println!("{count} plans: {rewritten} rewritten, {refused} refused, {} differ", faults.len());
    faults.sort_by_key(String::len);
    assert!(faults.is_empty(), "{}", faults[..faults.len().min(6)].join("\n\n"));
    assert!(rewritten * 2 > count, "too few plans needed a repair to prove anything");
    assert!(refused * 50 <= count, "refusing is no repair");
}
