use casehive_core::Time;
use fastrand::Rng;

use crate::court::kept_at;
use crate::market::{Field, Judge, Market, SCORED, tasks_until_it_leads};

const COSTS: [f64; 2] = [1.0, 40.0];
const CHANCES: [f64; 2] = [0.7, 0.9];
const CHEAP: usize = 0;
const STRONG: usize = 1;

fn settled(worth: f64, judge: Judge, chances: &[f64], seed: u64) -> Market {
    let mut market = Market::new(worth, &COSTS, judge, 1, seed);
    market.run(1500, chances);
    market
}

#[test]
fn the_strong_agent_is_paid_for_only_where_its_answers_are_worth_it() {
    let late = Judge::Scores { delay: 500, share: 0.5 };
    for (seed, judge) in (0..).zip([SCORED, late, Judge::Complaints, Judge::Accept(1)]) {
        assert!(settled(60.0, judge, &CHANCES, seed).run(300, &CHANCES).shares[CHEAP] > 0.95, "{seed}");
        assert!(settled(2000.0, judge, &CHANCES, seed).run(300, &CHANCES).shares[STRONG] > 0.9, "{seed}");
    }
}

#[test]
fn where_nothing_tells_answers_apart_the_cheapest_has_them() {
    let never = Judge::Scores { delay: 0, share: 0.0 };
    assert!(settled(1e6, never, &CHANCES, 0).run(300, &CHANCES).shares[CHEAP] > 0.98);
}

#[test]
fn a_team_that_reported_only_mistakes_may_begin_to_praise() {
    for praises in [3, 10, 30] {
        let mut market = settled(100.0, Judge::Complaints, &[0.9, 0.92], 0);
        (0..praises).for_each(|_| market.nodes[0].score(CHEAP, 1.0, Default::default(), Time::from_millis(i64::MAX)));
        assert!(market.run(100, &[0.9, 0.92]).shares[CHEAP] > 0.9, "{praises}");
    }
}

#[test]
fn each_domain_goes_to_the_cheapest_that_is_good_enough_there() {
    let (mut market, mut chance) = (Market::new(200.0, &COSTS, SCORED, 1, 0), Rng::with_seed(0));
    let mut question = |domain: &str| {
        let cheap = if domain == "easy" { 0.88 } else { 0.3 };
        (Some(domain.to_owned()), vec![chance.f64() < cheap, chance.f64() < 0.9])
    };
    market.ask((0..1000).map(|n| question(["easy", "hard"][n % 2])));
    assert!(market.ask((0..100).map(|_| question("easy"))).shares[CHEAP] > 0.95);
    assert!(market.ask((0..100).map(|_| question("hard"))).shares[STRONG] > 0.95);
}

#[test]
fn the_cheap_one_goes_first_where_a_wrong_answer_is_caught_and_that_pays() {
    let mut market = settled(2000.0, Judge::Accept(2), &[0.5, 0.9], 0);
    let takings = market.run(500, &[0.5, 0.9]);
    assert!(takings.shares[CHEAP] > 0.97 && takings.right > 0.92, "{takings:?}");
    assert_eq!(
        market.nodes[0].standing(CHEAP).health,
        "READY",
        "half of its answers are wrong, and that demotes nobody"
    );

    let mut hopeless = Market::new(2000.0, &[20.0, 40.0], Judge::Accept(2), 1, 0);
    hopeless.run(500, &[0.1, 0.9]);
    assert!(hopeless.run(300, &[0.1, 0.9]).shares[STRONG] > 0.95);
}

#[test]
fn traffic_follows_a_worse_model_and_a_new_price() {
    for seed in 0..5 {
        let follows =
            |market: &mut Market, agent, chances| tasks_until_it_leads(market, agent, chances).unwrap() <= 300;
        let (good, bad) = ([0.85, 0.9], [0.5, 0.9]);
        assert!(follows(&mut settled(200.0, SCORED, &good, seed), STRONG, &bad), "{seed}");
        for costs in [[Some(60.0), Some(40.0)], [Some(1.0), Some(2.0)]] {
            let mut market = settled(100.0, SCORED, &[0.6, 0.9], seed);
            market.costs = costs.into();
            assert!(follows(&mut market, STRONG, &[0.6, 0.9]), "{seed} {costs:?}");
        }
    }
}

#[test]
fn an_agent_that_fails_outright_is_demoted_however_cheap_it_is() {
    let mut market = settled(60.0, SCORED, &CHANCES, 0);
    market.broken = Some(CHEAP);
    market.run(4, &CHANCES);
    assert_eq!(market.nodes[0].standing(CHEAP).health, "DEGRADED");
    assert!(market.run(300, &CHANCES).shares[CHEAP] < 0.03);
    market.broken = None;
    assert!(tasks_until_it_leads(&mut market, CHEAP, &CHANCES).unwrap() < 150);
}

#[test]
fn an_unknown_cost_is_not_taken_to_be_nothing() {
    let mut market = Market::new(100.0, &[1.0, 0.0], SCORED, 1, 0);
    market.costs[1] = None;
    assert!(market.run(500, &[1.0, 1.0]).shares[0] > 0.97);
}

#[test]
fn among_ten_agents_it_comes_close_to_the_best() {
    for (seed, worth) in [(0, 10.0), (1, 400.0)] {
        let regard = Field::new(&mut Rng::with_seed(seed), 1).regard(worth, SCORED, 1, seed);
        assert!(regard >= 0.93, "{worth}: {regard}");
    }
}

#[test]
fn what_three_nodes_learn_adds_up() {
    let mut market = Market::new(60.0, &COSTS[..1], SCORED, 3, 0);
    market.run(240, &[0.5]);
    (0..3).for_each(|node| market.save(node));
    market.read(0);
    let node = &market.nodes[0];
    let value = node.learning.roster.value(&node.revision.project.agents[0], &"c".into(), &node.revision).unwrap();
    assert_eq!((value.overall.answers, node.learning.roster.clock("c")), (240, 240));
}

#[test]
fn a_flood_of_domains_takes_bounded_room_and_leaves_the_busy_one() {
    let mut market = Market::new(60.0, &COSTS[..1], SCORED, 1, 0);
    let domain = |n: usize| if n.is_multiple_of(10) { "busy".into() } else { format!("domain-{n}") };
    market.ask((0..3000).map(|n| (Some(domain(n)), vec![true])));
    market.save(0);
    assert!(market.store.values().map(|(_, body)| body.len()).sum::<usize>() < 40_000);
    let node = &market.nodes[0];
    let value = node.learning.roster.value(&node.revision.project.agents[0], &"c".into(), &node.revision).unwrap();
    assert!(value.domains[0].domain.as_deref() == Some("busy") && value.domains[0].answers > 250, "{value:?}");
}

#[test]
fn a_score_for_what_an_earlier_body_answered_is_not_held_against_this_one() {
    let mut market = Market::new(2000.0, &COSTS, SCORED, 1, 0);
    market.run(50, &[1.0, 1.0]);
    (0..50).for_each(|_| market.nodes[0].score(CHEAP, 0.0, Default::default(), Time::EPOCH));
    assert!(market.run(50, &[1.0, 1.0]).shares[CHEAP] > 0.95);
}

#[test]
fn a_trial_keeps_a_slightly_worse_and_much_cheaper_model_but_not_the_reverse() {
    assert!(kept_at(40, [0.88, 0.85], [0.3, 0.01]) >= 0.95);
    assert_eq!(kept_at(40, [0.88, 0.6], [0.05, 0.01]), 0.0);
    assert_eq!(kept_at(40, [0.85, 0.88], [0.01, 0.3]), 0.0);
    assert!(kept_at(100, [0.85, 0.85], [0.2, 0.2]) <= 0.05);
}
