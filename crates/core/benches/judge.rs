//! How the judge of trials and the breaker do, on seeded cases. `docs/performance.md` has the method.
#![allow(clippy::unwrap_used)]

#[path = "../tests/cases/court.rs"]
mod court;

fn main() {
    println!("control  patch  failures  better   worse  median cases");
    for rates in [[0.5, 0.5], [0.7, 0.7], [0.9, 0.9], [0.9, 0.0], [0.9, 0.6], [0.7, 0.9]] {
        for (name, delays) in [("faster", court::FAILURES_FASTER), ("slower", court::FAILURES_SLOWER)] {
            let (better, worse, cases) = court::trials(1000, rates, delays);
            println!("{:7}{:7}{name:>10}{:7.1}%{:7.1}%{cases:14}", rates[0], rates[1], better * 100.0, worse * 100.0);
        }
    }
    println!("present  patch  inputs  stopped    kept");
    for rates in [[0.9, 0.9], [0.5, 0.5], [0.9, 0.6], [0.7, 0.9], [0.3, 0.7]] {
        for inputs in [30, 100] {
            let [stopped, kept] = court::fates(2000, rates, inputs).map(|share| share * 100.0);
            println!("{:7}{:7}{inputs:8}{stopped:8.1}%{kept:7.1}%", rates[0], rates[1]);
        }
    }
    for (rates, prices) in [([0.85, 0.85], [0.2, 0.2]), ([0.88, 0.85], [0.2, 0.01]), ([0.88, 0.75], [0.1, 0.01])] {
        let share = court::kept_at(2000, rates, prices) * 100.0;
        println!("right {rates:?} at {prices:?} of `worth`: the second is kept in {share:.1}% of trials");
    }
    for (rate, rows) in [(0.5, 20), (0.5, 200), (0.9, 200), (0.7, 2000)] {
        let share = court::false_differences(10_000, rate, rows) * 100.0;
        println!("equal variants at {rate} on {rows} rows are called different in {share:.1}% of runs");
    }
    for cases_a_day in [3, 20, 200, 20_000] {
        println!(
            "{cases_a_day} cases a day: the breaker opens on {:.1}% of 1000 days",
            court::false_trips(1000, cases_a_day) * 100.0
        );
    }
}
