//! Breaks things at random under load, heals them, and demands progress. A seed is the whole of a run.
//!
//! `SEEDS=0..10000` picks other seeds. With one seed, as in `SEEDS=17..18`, the run's log is printed.

mod agents;
mod checks;
mod project;
mod run;
mod users;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

const SEEDS: Range<u64> = 0..100;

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

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("SEEDS") else { return SEEDS };
    let (first, end) = range.split_once("..").expect("SEEDS is a range such as 0..10000");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn every_case_ends_or_rightly_says_why_it_waits_whatever_goes_wrong() {
    let seeds = seeds();
    let next = AtomicU64::new(seeds.start);
    let counts = Mutex::new(BTreeMap::<&str, u64>::new());
    let failures = Mutex::new(BTreeMap::new());
    let work = || {
        while let Some(seed) = Some(next.fetch_add(1, Ordering::SeqCst)).filter(|seed| seeds.contains(seed)) {
            let journal = run::run(seed);
            let journal = journal.lock();
            if seeds.end - seeds.start == 1 {
                println!("{}", journal.log.join("\n"));
            }
            for (what, count) in &journal.counts {
                *counts.lock().entry(what).or_default() += count;
            }
            failures.lock().extend(journal.violations.first().map(|first| (seed, first.clone())));
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(work);
        }
    });

    let (counts, failures) = (counts.into_inner(), failures.into_inner());
    println!("{counts:?}");
    let listed: Vec<_> = failures.iter().take(30).map(|(seed, what)| format!("seed {seed}: {what}")).collect();
    assert!(failures.is_empty(), "{} seeds failed:\n{}", failures.len(), listed.join("\n"));
    for what in MUST_HAPPEN {
        assert!(counts.get(what).unwrap_or(&0) >= &((seeds.end - seeds.start) / 20), "too little of: {what}");
    }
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
