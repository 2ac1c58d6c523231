//! The judge and the breaker. `cargo bench --bench judge` has the same with more trials.

use std::time::Duration;

use casehive_core::Time;
use casehive_core::evolution::BreakerState;

use crate::court::{FAILURES_FASTER, FAILURES_SLOWER, Patient, false_differences, false_trips, fates, trials};

#[test]
fn the_judge_is_not_fooled_by_when_failures_come() {
    for delays in [FAILURES_FASTER, FAILURES_SLOWER] {
        assert!(trials(60, [0.7, 0.7], delays).0 <= 0.05);
        assert!(trials(60, [0.7, 0.9], delays).0 >= 0.95);
        let (total, partial) = (trials(60, [0.9, 0.0], delays), trials(60, [0.9, 0.6], delays));
        assert!(total.1 == 1.0 && total.2 <= 10 && partial.1 == 1.0 && partial.2 <= 35, "{total:?} {partial:?}");
    }
}

#[test]
fn a_steady_project_hardly_ever_trips_the_breaker() {
    for (days, cases_a_day) in [(2000, 3), (1000, 50), (100, 3000)] {
        assert!(false_trips(days, cases_a_day) < 0.01, "{cases_a_day}");
    }
}

#[test]
fn an_outage_opens_the_breaker_however_good_the_day_was_and_two_hours_of_health_half_open_it() {
    let (mut patient, mut now) = (Patient::default(), Time::EPOCH);
    let mut until = |state, good| {
        let began = now;
        let cases = (1..20_000).find(|_| {
            now = now + Duration::from_secs(1);
            patient.case(now, good) == state
        });
        cases.map(|cases| (cases, now.since(began)))
    };
    assert_eq!(until(BreakerState::Open, true), None);
    assert!(until(BreakerState::Open, false).unwrap().0 <= 60);
    assert_eq!(until(BreakerState::HalfOpen, true).unwrap().1.as_secs() / 600, 12);
    assert!(until(BreakerState::Open, false).is_some());
}

#[test]
fn by_scores_an_idle_patch_is_seldom_kept_and_a_harmful_one_meets_no_live_case() {
    assert!(fates(300, [0.9, 0.9], 100)[1] <= 0.05);
    assert!(fates(300, [0.9, 0.6], 30)[0] >= 0.95);
    assert!(fates(100, [0.3, 0.7], 100)[1] >= 0.95);
}

#[test]
fn equal_variants_are_seldom_called_different() {
    assert!((0.01..=0.05).contains(&false_differences(2000, 0.5, 200)));
}
