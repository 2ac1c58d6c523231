//! Breaks things at random under load, heals them, and demands progress. A seed is the whole of a run.
//!
//! `SEEDS=0..10000` picks other seeds. With one seed, as in `SEEDS=17..18`, the run's log is printed.

mod agents;
mod checks;
mod project;
mod run;
mod users;

use crate::kit::check_seeds;

/// A run proves little unless each of these is common.
const MUST_HAPPEN: [&str; 22] = [
    "crash",
    "freeze",
    "stop",
    "eviction",
    "conflict",
    "stall",
    "failed call",
    "failure after a commit",
    "commit after its failure",
    "damage",
    "unreadable tenant",
    "revision",
    "secret echoed",
    "agreement",
    "queued",
    "taken over",
    "retried",
    "answered",
    "COMPLETED",
    "FAULTED",
    "CANCELLED",
    "WAITING",
];

#[test]
fn every_case_ends_or_rightly_says_why_it_waits_whatever_goes_wrong() {
    check_seeds(0..100, &MUST_HAPPEN, run::run);
}

#[test]
fn a_seed_gives_the_same_log_twice() {
    for seed in 0..8 {
        let [first, second] = [run::run(seed), run::run(seed)].map(|journal| journal.lock().log.clone());
        assert!(first.len() > 20);
        let difference = first.iter().zip(&second).find(|(one, other)| one != other);
        assert_eq!((difference, first.len()), (None, second.len()), "seed {seed}");
    }
}
