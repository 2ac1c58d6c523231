//! How long a round takes to find the teams among 1,000 agents.

use std::time::Instant;

use casehive_core::society::{Footprint, Marks, detect};

#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
fn main() {
    let mut chance = fastrand::Rng::with_seed(0);
    let case = |n: usize| {
        let stage = |stage: usize| {
            let lane = if chance.f64() < 0.95 { n % 200 } else { chance.usize(..200) };
            let (tasks, reads, writes) =
                ([("main".into(), (&*stage.to_string()).into())], [stage.to_string()], [(stage + 1).to_string()]);
            (
                (&*format!("{stage}-{lane}")).into(),
                Marks { tasks: tasks.into(), reads: reads.into(), writes: writes.into(), ..Marks::default() },
            )
        };
        Footprint { agents: (0..5).map(stage).collect(), ..Footprint::default() }
    };
    let cases: Vec<_> = (0..10_000).map(case).collect();
    let began = Instant::now();
    let teams = detect(&cases.iter().collect::<Vec<_>>(), |_| true, 0.5);
    let whole = teams.iter().filter(|team| team.members.len() == 5).count();
    println!("1000 agents, 10000 cases: {} teams, {whole} of the 200 planted, in {:.0?}", teams.len(), began.elapsed());
}
