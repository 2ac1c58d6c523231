//! The default strategy: a weighted score in which trust is drawn at random from what the evidence allows (Thompson
//! sampling), so that an agent is explored as far as it might be the best. With `worth`, the score is the expected gain.
#![deny(clippy::wildcard_enum_match_arm)]

use casehive_expr::Json;
use casehive_spec::{Traits, Weights};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Beta, Distribution};

use super::{Appraisal, Candidate, Health, ReadyTask, Route, RoutingStrategy};

/// The value of a factor of which nothing is known.
const NEUTRAL: f64 = 0.5;

pub struct DefaultRouter;

/// A candidate's score, and the same but for its workload.
#[derive(Clone, Copy)]
struct Score {
    total: f64,
    merit: f64,
}

/// How the candidates compare.
struct Ranking {
    scores: Vec<Score>,
    /// How much less a free agent may merit before the task waits instead.
    margin: f64,
    /// Why the best is chosen, and why a newcomer is.
    best: &'static str,
    new: &'static str,
}

impl RoutingStrategy for DefaultRouter {
    fn route(&self, task: &ReadyTask, candidates: &[Candidate]) -> Route {
        let mut chance = Xoshiro256PlusPlus::seed_from_u64(task.seed);
        let ranking = Ranking {
            scores: candidates.iter().map(|candidate| score(task, candidate, &mut chance)).collect(),
            margin: task.settings.trust.margin,
            best: "it has the best score",
            new: "it is new, and gets a fair try",
        };
        ranking.choose(task, candidates)
    }

    fn route_by_worth(&self, task: &ReadyTask, candidates: &[Candidate], appraisals: &[Appraisal]) -> Route {
        let best = appraisals.iter().max_by(|one, other| one.gain.total_cmp(&other.gain));
        let ranking = Ranking {
            scores: appraisals.iter().map(|it| Score { total: it.gain, merit: it.gain }).collect(),
            margin: task.settings.trust.margin * best.and_then(|it| it.cost).unwrap_or_default(),
            best: "it promises the most worth for the cost",
            new: "too little is known of what it costs and how it answers now",
        };
        ranking.choose(task, candidates)
    }
}

impl Ranking {
    fn choose(&self, task: &ReadyTask, candidates: &[Candidate]) -> Route {
        let scores = &self.scores;
        let all = || 0..candidates.len();
        let to = |candidate, reason: &str| Route::To {
            candidate,
            reason: reason.into(),
            scores: scores.iter().map(|it| it.total).collect(),
        };
        let best_of = |indices: &mut dyn Iterator<Item = usize>| {
            indices.max_by(|&a, &b| scores[a].total.total_cmp(&scores[b].total))
        };

        if candidates.len() == 1 {
            return to(0, "it is the only candidate");
        }
        // A call of a tool is for other agents than the binding names.
        if !task.binding.agents.is_empty() && candidates.iter().all(|it| task.binding.agents.contains(&it.agent.name)) {
            let next = all().find(|&index| !candidates[index].presence.resting);
            return next.map_or(Route::Wait(all().collect()), |next| to(next, "it is next in the binding's `agents`"));
        }
        if let Some(tried) = best_of(&mut all().filter(|&index| candidates[index].trial_due)) {
            return to(tried, "it is demoted, and was due a trial task");
        }
        let is_new = |it: &Candidate| {
            it.newcomer && it.presence.free && it.health != Health::EpistemicallyWeak && task.attempt == 1
        };
        if let Some(newcomer) = best_of(&mut all().filter(|&index| is_new(&candidates[index]))) {
            return to(newcomer, self.new);
        }

        // An agent that fails fast is always free. So a task waits for a good agent rather than take any that is free.
        let fit = |it: &Candidate| !it.failing && !it.presence.resting;
        let fallback = |it: &Candidate| !it.failing;
        let tier = [fit, fallback].into_iter().find(|tier| candidates.iter().any(tier)).unwrap_or(|_| true);
        let best =
            all().filter(|&index| tier(&candidates[index])).map(|index| scores[index].merit).fold(f64::MIN, f64::max);
        let will_do = |&index: &usize| !candidates[index].failing || tier(&candidates[index]);
        let good_enough = |&index: &usize| {
            will_do(&index) && (scores[index].merit >= best - self.margin || candidates[index].presence.resting)
        };
        match best_of(&mut all().filter(good_enough).filter(|&index| candidates[index].presence.free)) {
            Some(chosen) if all().all(|other| scores[other].total <= scores[chosen].total) => to(chosen, self.best),
            Some(chosen) => to(chosen, &format!("{} of those that are free and fit", self.best)),
            None => Route::Wait(all().filter(good_enough).collect()),
        }
    }
}

fn score(task: &ReadyTask, candidate: &Candidate, chance: &mut Xoshiro256PlusPlus) -> Score {
    let weight = |of: fn(&Weights) -> Option<f64>, default| {
        of(&task.definition.spec.routing_signal_weights).or(of(&task.settings.weights)).unwrap_or(default)
    };
    let (agent, sharpness) = (candidate.agent, task.settings.trust.sharpness);
    let belief = Beta::new(1.0 + sharpness * candidate.successes, 1.0 + sharpness * candidate.failures);
    let confidence = agent.offer(task.capability).and_then(|offer| offer.confidence(task.domain));
    let demand =
        task.definition.capability(task.capability).map(|it| &it.cognitive_demand).filter(|demand| !demand.is_empty());
    // A factor that says nothing of any candidate for this task is left out, so that it does not dilute the others.
    let factors = [
        (weight(|it| it.trust, 1.0), Some(belief.map_or(NEUTRAL, |belief| belief.sample(chance)))),
        (weight(|it| it.team, 0.1), task.team_mates.first().map(|_| f64::from(task.team_mates.contains(&&agent.name)))),
        (weight(|it| it.domain_match, 0.5), task.domain.map(|_| confidence.unwrap_or(NEUTRAL))),
        (weight(|it| it.personality, 0.25), demand.map(|demand| cosine(&agent.personality, demand).unwrap_or(NEUTRAL))),
        (
            weight(|it| it.experience, 0.25),
            task.experiences
                .items()
                .first()
                .map(|_| experience(task.experiences, &agent.name, task.capability).unwrap_or(NEUTRAL)),
        ),
    ];
    let (weights, sum) = factors.into_iter().fold((0.0, 0.0), |(weights, sum), (weight, value)| match value {
        Some(value) => (weights + weight, sum + weight * value),
        None => (weights, sum),
    });
    let (workload, room) = (
        weight(|it| it.workload, 0.05),
        1.0 - (candidate.presence.in_flight as f64 / agent.max_concurrent() as f64).min(1.0),
    );
    let mean = |sum: f64, weights: f64| if weights > 0.0 { sum / weights } else { 1.0 };
    let demotion = candidate.health.factor();
    Score { total: demotion * mean(sum + workload * room, weights + workload), merit: demotion * mean(sum, weights) }
}

/// None if either has no traits. Opposites count as unlike, and no worse.
fn cosine(a: &Traits, b: &Traits) -> Option<f64> {
    let length = |traits: &Traits| traits.values().map(|weight| weight * weight).sum::<f64>().sqrt();
    let product: f64 = a.iter().filter_map(|(name, weight)| Some(weight * b.get(name)?)).sum();
    Some(product / (length(a) * length(b))).filter(|cosine| cosine.is_finite()).map(|cosine| cosine.max(0.0))
}

/// The share of an agent's attempts, in the recalled cases, that completed in a case that completed. More similar cases
/// count for more. None if it made none.
fn experience(experiences: &Json, agent: &str, capability: &str) -> Option<f64> {
    let (mut good, mut all) = (0.0, 0.0);
    for case in experiences.items() {
        let similarity = case["similarity"].as_f64().unwrap_or_default();
        let own =
            |task: &&Json| task["agent"].as_str() == Some(agent) && task["capability"].as_str() == Some(capability);
        for task in case["tasks"].items().iter().filter(own) {
            let [completed, failed] = ["completed", "failed"].map(|key| task[key].as_f64().unwrap_or_default());
            good += similarity * completed * f64::from(case["status"].as_str() == Some("COMPLETED"));
            all += similarity * (completed + failed);
        }
    }
    (all > 0.0).then(|| (good / all).clamp(0.0, 1.0))
}
