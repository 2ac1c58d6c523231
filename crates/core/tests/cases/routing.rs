use casehive_core::routing::{Ended, Health};
use fastrand::Rng;
use serde_json::json;

use crate::arena::Arena;

const BINDINGS: &str = "bindings: [{name: strict, capability: c}, {name: patient, capability: c, tolerate: [latency]}]";
const HINTED: &str = "latencyHint: 1s";

/// Tasks one at a time, in a clock that goes on from call to call.
struct Day {
    arena: Arena,
    now: f64,
}

impl Day {
    fn new(agents: &[&str], seed: u64) -> Self {
        Self { arena: Arena::new("", agents, BINDINGS, seed), now: 1.0 }
    }

    /// `how` gives an agent's outcome and seconds. Gives the number of tasks that each agent got.
    fn run(
        &mut self,
        tasks: usize,
        binding: usize,
        domain: Option<&str>,
        mut how: impl FnMut(usize) -> (Ended, f64),
    ) -> Vec<usize> {
        let mut counts = vec![0; self.arena.presences.len()];
        for _ in 0..tasks {
            let (agent, _) = self.arena.route(binding, domain).unwrap();
            let (ended, took) = how(agent);
            self.now += took + 0.01;
            self.arena.end(agent, ended, self.now, took, domain);
            counts[agent] += 1;
        }
        counts
    }

    fn health(&self, agent: usize) -> String {
        self.arena.standing(agent).health
    }
}

fn quick(_: usize) -> (Ended, f64) {
    (Ended::Completed, 0.5)
}

fn first_is(ended: Ended, took: f64) -> impl Fn(usize) -> (Ended, f64) {
    move |agent| if agent == 0 { (ended, took) } else { quick(agent) }
}

#[test]
fn an_agent_that_drifts_past_its_hint_loses_work_and_wins_it_back() {
    for seed in 0..20 {
        let mut day = Day::new(&[HINTED; 2], seed);
        assert!(day.run(300, 0, None, quick).iter().all(|count| *count >= 10));
        let mut took = 0.5;
        while day.health(0) == "READY" {
            took += 0.02;
            day.run(1, 0, None, first_is(Ended::Completed, took));
            assert!(took < 20.0, "seed {seed}: never demoted");
        }
        assert!(took > 2.0 && day.health(0) == "BEHAVIORAL_VIOLATION" && day.arena.standing(0).violations.latency >= 3);
        assert!((1..100).contains(&day.run(500, 0, None, first_is(Ended::Completed, 3.0))[0]));
        assert!(day.run(500, 1, None, first_is(Ended::Completed, 3.0))[0] > 100, "seed {seed}: not tolerated");
        day.run(300, 0, None, quick);
        assert_eq!(day.health(0), "READY");
    }
}

#[test]
fn an_agent_that_is_slow_half_the_time_gets_under_a_fifth() {
    let (mut day, mut chance) = (Day::new(&[HINTED; 2], 0), Rng::with_seed(0));
    let counts =
        day.run(3000, 0, None, |agent| first_is(Ended::Completed, if chance.bool() { 3.0 } else { 0.5 })(agent));
    assert!(counts[0] < 600, "{counts:?}");
}

#[test]
fn three_slow_calls_among_a_thousand_change_nothing() {
    let mut day = Day::new(&[HINTED], 0);
    for call in 0..1000 {
        day.run(1, 0, None, first_is(Ended::Completed, if (500..503).contains(&call) { 9.0 } else { 0.5 }));
        assert_eq!(day.health(0), "READY");
    }
}

#[test]
fn a_slow_failure_violates_both_contracts() {
    let mut day = Day::new(&[HINTED], 0);
    day.run(4, 0, None, first_is(Ended::Failed, 9.0));
    let violations = day.arena.standing(0).violations;
    assert_eq!((violations.latency, violations.attestation_rate), (4, 4));
}

#[test]
fn equal_agents_share_the_work_and_are_seldom_demoted() {
    let (mut demoted, mut in_all) = ([0; 3], [0; 3]);
    for seed in 0..20 {
        let (mut day, mut chance, mut work) = (Day::new(&[""; 3], seed), Rng::with_seed(seed), [0; 3]);
        for _ in 0..3000 {
            let counts =
                day.run(1, 0, None, |_| (if chance.f64() < 0.95 { Ended::Completed } else { Ended::Failed }, 0.5));
            (0..3).for_each(|agent| {
                (work[agent], demoted[agent]) =
                    (work[agent] + counts[agent], demoted[agent] + usize::from(day.health(agent) != "READY"))
            });
        }
        // Within one run luck favours some, so only the sums are even.
        assert!(work.iter().all(|tasks| *tasks >= 3000 / 20), "seed {seed}: {work:?}");
        (0..3).for_each(|agent| in_all[agent] += work[agent]);
    }
    assert!(in_all.iter().all(|tasks| *tasks >= 20 * 3000 / 4), "{in_all:?}");
    assert!(demoted.iter().all(|tasks| *tasks <= 20 * 3000 / 100), "{demoted:?}");
}

#[test]
fn a_collapse_is_noticed_tried_at_growing_intervals_and_forgiven() {
    let mut day = Day::new(&["", ""], 1);
    day.run(300, 0, None, quick);
    let failed = (0..1000).filter(|_| day.run(1, 0, None, first_is(Ended::Failed, 0.1))[0] == 1).collect::<Vec<_>>();
    assert!(failed.len() < 25 && failed.windows(2).last().is_some_and(|last| last[1] - last[0] > 80), "{failed:?}");
    assert_eq!(day.health(0), "DEGRADED");
    assert!(day.run(300, 0, None, quick)[0] > 10 && day.health(0) == "READY");
}

#[test]
fn the_only_agent_is_used_however_ill_but_not_while_it_rests_or_is_unavailable() {
    let mut day = Day::new(&[HINTED], 0);
    assert_eq!(day.run(200, 0, Some("law"), first_is(Ended::Declined, 9.0)), [200]);
    (day.arena.presences[0].resting, day.arena.presences[0].free) = (true, false);
    assert!(day.arena.route(0, None).is_none());
    day.arena.presences[0].available = false;
    assert_eq!(day.health(0), "UNAVAILABLE");
}

#[test]
fn a_task_moves_from_a_resting_agent_but_waits_for_a_good_one_rather_than_go_to_a_failing_one() {
    let mut day = Day::new(&["; maxConcurrent: 1"; 2], 0);
    day.run(40, 0, None, quick);
    (day.arena.presences[1].resting, day.arena.presences[1].free) = (true, false);
    assert_eq!(day.run(3, 0, None, first_is(Ended::Failed, 0.1)), [3, 0]);
    while let Some((agent, _)) = day.arena.route(0, None) {
        day.now += 1.0;
        day.arena.end(agent, Ended::Failed, day.now, 0.1, None);
        assert!(day.now < 60.0, "the failing agent keeps getting tasks");
    }
}

#[test]
fn domains_exclude_weaken_and_prefer() {
    let agents = ["excludedDomains: [medical]", "epistemicDomains: {law: 0.2, finance: 0.95}"];
    let mut day = Day::new(&agents, 0);
    assert_eq!(day.run(50, 0, Some("medical"), quick), [0, 50]);
    assert!(day.run(200, 0, Some("finance"), quick)[1] > 170);
    assert_eq!(day.run(50, 0, Some("law"), quick), [50, 0]);
    assert_eq!(day.arena.route(0, Some("law")).unwrap().1.candidates[1].health, Health::EpistemicallyWeak);
    assert_eq!(&*day.arena.route(0, Some("medical")).unwrap().1.passed_over[0].status, "EXCLUDED");
}

#[test]
fn an_agent_that_keeps_declining_a_domain_is_excluded_from_it_until_it_takes_one() {
    let mut day = Day::new(&["", ""], 0);
    day.run(200, 0, None, quick);
    let mut declined = 0;
    for _ in 0..200 {
        declined += day.run(1, 0, Some("law"), first_is(Ended::Declined, 0.1))[0];
        day.run(2, 0, Some("finance"), quick);
    }
    assert!((3..15).contains(&declined) && day.arena.standing(0).declined_domains == ["law"], "{declined}");
    day.run(200, 0, Some("law"), quick);
    assert!(day.arena.standing(0).declined_domains.is_empty());
}

#[test]
fn personality_experience_team_workload_and_feedback_each_move_the_work() {
    let day = |routing, agents: &[&str], spec: &str| Day {
        arena: Arena::new(routing, agents, &format!("{BINDINGS}, {spec}"), 0),
        now: 1.0,
    };
    let traits = ["; personality: {careful: 1, bold: 0.1}", "; personality: {bold: 1}"];
    let demand = "capabilities: [{name: c, cognitiveDemand: {careful: 1}}]";
    assert!(day("", &traits, demand).run(200, 0, None, quick)[0] > 170);
    assert!(
        day("", &traits, &format!("{demand}, routingSignalWeights: {{personality: 0}}")).run(2000, 0, None, quick)[1]
            > 400
    );

    let mut recalled = day("", &["", ""], "");
    let task =
        |agent, completed| json!({"agent": agent, "capability": "c", "completed": completed, "failed": 1 - completed});
    recalled.arena.experiences =
        json!([{"similarity": 0.9, "status": "COMPLETED", "tasks": [task("a0", 0), task("a1", 1)]}]).into();
    assert!(recalled.run(200, 0, None, quick)[1] > 170);

    let mut teamed = day("", &["", ""], "");
    teamed.arena.team_mates.push("a1".into());
    assert!(teamed.run(200, 0, None, quick)[1] > 150);

    let mut spread = day("weights: {trust: 0, workload: 1}", &["; maxConcurrent: 100"; 2], "").arena;
    (0..100).for_each(|_| drop(spread.route(0, None)));
    assert_eq!((spread.presences[0].in_flight, spread.presences[1].in_flight), (50, 50));

    let mut judged = day("", &["", ""], "");
    judged.run(40, 0, None, quick);
    (0..10).for_each(|_| judged.arena.score(0, 0.0, Default::default(), Default::default()));
    assert!(judged.run(100, 0, None, quick)[1] > 90);
}

#[test]
fn the_same_seed_gives_the_same_decisions() {
    let run = |seed| Day::new(&[""; 5], seed).run(500, 0, None, quick);
    assert!(run(1) == run(1) && run(1) != run(2));
}
