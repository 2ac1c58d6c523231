//! What a case tells the trials under way: that it has reached a target, and how it went.

use casehive_expr::Json;
use casehive_spec::ROUTING;

use super::Decider;
use crate::case::Feedback;
use crate::case::event::Event;
use crate::case::experiments::TrialEntry;
use crate::case::firing::PartId;
use crate::evolution::{Experiment, Metric, Outlay, Trial, TrialCommand};

impl<'a> Decider<'a, '_> {
    pub(super) fn record_under_trial(&mut self, event: Event) {
        match &event {
            Event::TaskDispatched { part, agent, capability, .. } => self.enter_trials(part, agent, capability),
            Event::FeedbackGiven { score, .. } => {
                let Feedback { score, binding, .. } = &score.feedback;
                for (trial, TrialEntry { arm, part, outlay, .. }) in self.entries() {
                    let is_about_it = |scored: &Option<_>| scored.as_ref().is_none_or(|it| *it == part.binding);
                    if matches!(trial.metric, Metric::Feedback)
                        && is_about_it(binding)
                        && !self.case.scored.iter().any(is_about_it)
                    {
                        self.case
                            .send::<Trial>(&trial.improvement, &TrialCommand::Score { arm, score: *score, outlay });
                    }
                }
            }
            _ => {}
        }
        let (ends, asks) = (event.ends_case(), matches!(event, Event::HumanTaskOpened { .. }));
        self.case.record(event);
        // A person may take days, and every later pair would wait for that. So a case that asks one counts as it stands.
        let is_known = |(trial, entry): &(&Experiment, TrialEntry)| {
            ends || (self.standing(entry).is_some() && !matches!(trial.metric, Metric::Computed(_)))
        };
        let known: Vec<_> =
            if ends || asks { self.entries() } else { Vec::new() }.into_iter().filter(is_known).collect();
        for (trial, entry) in known {
            let (case, score, broke) = (self.case.id.clone(), self.score(trial, &entry), self.case.broke());
            self.case
                .send::<Trial>(&trial.improvement, &TrialCommand::End { case, score, broke, outlay: entry.outlay });
        }
    }

    fn entries(&self) -> Vec<(&'a Experiment, TrialEntry)> {
        let entry =
            |trial: &Experiment| self.case.trials.iter().find(|it| it.improvement == trial.improvement).cloned();
        self.world.experiments.trials.iter().filter_map(|trial| Some((trial, entry(trial)?))).collect()
    }

    fn enter_trials(&mut self, part: &PartId, agent: &str, capability: &str) {
        let target = self.world.agent(agent).map(|agent| agent.target());
        for trial in self
            .world
            .experiments
            .trials
            .iter()
            .filter(|it| &*it.target == ROUTING || Some(&it.target) == target.as_ref())
        {
            let is_new = self.case.trials.iter().all(|entry| entry.improvement != trial.improvement);
            let Some(arm) = self.case.arm(trial).filter(|_| is_new) else { continue };
            let (improvement, part, with_retries) = (trial.improvement.clone(), part.clone(), trial.with_retries);
            let outlay = self.definition.worth(capability).map(|worth| Outlay { cost: 0.0, worth });
            self.case.record(Event::TrialEntered(TrialEntry {
                improvement,
                arm,
                part,
                with_retries,
                completed: None,
                outlay,
            }));
            self.case.send::<Trial>(&trial.improvement, &TrialCommand::Enter { case: self.case.id.clone(), arm });
        }
    }

    /// Whether its task has gone well. A model that waits for its calls has done so far.
    fn standing(&self, entry: &TrialEntry) -> Option<bool> {
        entry.completed.or(self.case.conversation(&entry.part).map(|_| true))
    }

    fn score(&self, trial: &Experiment, entry: &TrialEntry) -> f64 {
        let worked = self.standing(entry) == Some(true) && !self.case.broke();
        match &trial.metric {
            Metric::Completion | Metric::Feedback => f64::from(worked),
            Metric::Timely => f64::from(worked && self.case.is_within_sla(self.world)),
            Metric::Computed(jq) => match jq.run(&Json::of(&self.case.view(self.world)), &self.scope) {
                Ok(Json::Bool(good)) => f64::from(good),
                other => other.ok().and_then(|it| it.as_f64()).unwrap_or(0.0).clamp(0.0, 1.0),
            },
        }
    }
}
