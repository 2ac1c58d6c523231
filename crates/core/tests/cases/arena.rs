//! The real roster and router, with agents that are only a chance of success and a duration.

use std::time::Duration;

use casehive_core::Time;
use casehive_core::learning::Learning;
use casehive_core::routing::{
    Decision, DefaultRouter, Ended, Finding, Observation, Occasion, Presence, ReadyTask, Routed, Scoring, Standing,
};
use casehive_expr::Json;
use casehive_spec::{Agent, Revision, SourceFile, Sources};

pub struct Arena {
    pub learning: Learning,
    pub revision: Revision,
    pub presences: Vec<Presence>,
    pub experiences: Json,
    pub team_mates: Vec<casehive_spec::Name>,
    seed: u64,
}

impl Arena {
    /// Each agent is the settings of its offer of the capability `c`. `spec` has bindings for that capability.
    pub fn new(routing: &str, agents: &[&str], spec: &str, seed: u64) -> Self {
        let agent = |(index, settings): (usize, &&str)| {
            let (offer, more) = settings.split_once(';').unwrap_or((settings, "maxConcurrent: 256"));
            format!("{{name: a{index}, capabilities: [{{name: c, {offer}}}], {more}}}")
        };
        let project = format!(
            "routing: {{{routing}}}\nagents: [{}]",
            agents.iter().enumerate().map(agent).collect::<Vec<_>>().join(", ")
        );
        let file = |text: String| SourceFile { path: "arena.yaml".into(), text };
        let checked = casehive_spec::check(&Sources {
            project: Some(file(project)),
            definitions: vec![file(format!("spec: {{{spec}}}"))],
            folder: None,
        });
        let revision = checked.revision.unwrap_or_else(|| panic!("{:#?}", checked.problems));
        let presences = vec![Presence { available: true, resting: false, free: true, in_flight: 0 }; agents.len()];
        Self {
            learning: Learning::default(),
            revision,
            presences,
            experiences: Json::Null,
            team_mates: Vec::new(),
            seed: seed << 32,
        }
    }

    /// Gives a task of the nth binding to an agent, unless it waits.
    pub fn route(&mut self, binding: usize, domain: Option<&str>) -> Option<(usize, Decision)> {
        self.route_after(&[], binding, domain)
    }

    /// The same for a task that some agents have tried.
    pub fn route_after(&mut self, tried: &[usize], binding: usize, domain: Option<&str>) -> Option<(usize, Decision)> {
        let (definition, project) = (&self.revision.definitions[0], &self.revision.project);
        let binding = &definition.spec.bindings[binding];
        self.seed += 1;
        let index = |agent: &Agent| agent.name[1..].parse::<usize>().unwrap();
        let with_tries = |agent| (agent, tried.iter().filter(|it| **it == index(agent)).count());
        let task = ReadyTask {
            definition,
            binding,
            capability: binding.capability.as_ref().unwrap(),
            domain,
            attempt: tried.len() as u32 + 1,
            experiences: &self.experiences,
            settings: &project.routing,
            seed: self.seed,
            team_mates: self.team_mates.iter().collect(),
            agents: self.revision.candidates(definition, binding).into_iter().map(with_tries).collect(),
        };
        let Routed::To { agent, decision, .. } =
            self.learning.roster.route(&task, |agent| self.presences[index(agent)], &[], &DefaultRouter)
        else {
            return None;
        };
        self.learning.note_task(agent, task.capability, domain.map(Into::into), task.settings);
        let presence = &mut self.presences[index(agent)];
        presence.in_flight += 1;
        presence.free = presence.in_flight < agent.max_concurrent();
        Some((index(agent), decision))
    }

    /// Times are in seconds.
    pub fn end(&mut self, agent: usize, ended: Ended, at: f64, took: f64, domain: Option<&str>) {
        let (at, took) = (Time::from_millis((at * 1000.0) as i64), Duration::from_millis((took * 1000.0) as u64));
        let occasion = Occasion { domain: domain.map(Into::into), is_retry: false };
        self.observe(agent, Observation { ended, at, took, occasion, cost: None, has_worth: false });
    }

    pub fn observe(&mut self, agent: usize, seen: Observation) {
        self.presences[agent] =
            Presence { free: true, in_flight: self.presences[agent].in_flight - 1, ..self.presences[agent] };
        self.note(agent, Finding::Ended(seen));
    }

    pub fn score(&mut self, agent: usize, score: f64, occasion: Occasion, worked_until: Time) {
        let has_worth = self.revision.definitions[0].worth("c").is_some();
        self.note(
            agent,
            Finding::Scored(Scoring {
                score,
                is_withdrawn: false,
                is_judged: false,
                occasion,
                worked_until,
                has_worth,
            }),
        );
    }

    fn note(&mut self, agent: usize, finding: Finding) {
        let project = &self.revision.project;
        self.learning.note(&project.agents[agent], &"c".into(), finding, &project.routing);
    }

    pub fn standing(&self, agent: usize) -> Standing {
        self.learning.roster.standing(
            &self.revision.project.agents[agent],
            "c",
            self.presences[agent],
            &self.revision.project.routing,
        )
    }
}
