//! Runs seeds on every core. `SEEDS` in the environment replaces the usual ones.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::Shared;

fn chosen(usual: Range<u64>) -> Range<u64> {
    let Ok(range) = std::env::var("SEEDS") else { return usual };
    let (first, end) = range.split_once("..").expect("SEEDS is a range such as 0..10000");
    first.parse().unwrap()..end.parse().unwrap()
}

/// No run may have a violation, and each of `must_happen` must be common.
pub fn check_seeds(usual: Range<u64>, must_happen: &[&str], run: impl Fn(u64) -> Shared + Sync) {
    let seeds = chosen(usual);
    let next = AtomicU64::new(seeds.start);
    let counts = Mutex::new(BTreeMap::<&str, u64>::new());
    let failures = Mutex::new(BTreeMap::new());
    let work = || {
        while let Some(seed) = Some(next.fetch_add(1, Ordering::SeqCst)).filter(|seed| seeds.contains(seed)) {
            let journal = run(seed);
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
    for what in must_happen {
        assert!(counts.get(what).unwrap_or(&0) >= &((seeds.end - seeds.start) / 20), "too little of: {what}");
    }
}
