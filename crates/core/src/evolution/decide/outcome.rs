//! Keeping a change, and taking it back.

use casehive_spec::Rollback;

use super::Decider;
use crate::evolution::breaker::threshold;
use crate::evolution::improvement::Stage;
use crate::evolution::state::Purpose;
use crate::evolution::{
    Breaker, BreakerState, Event, Improvement, Kind, Ratio, Status, Trial, TrialCommand, TrialReport, Verdict, Watch,
};
use crate::inbox::InboxEntry;
use crate::system_case::ToCase;
use crate::{Refusal, counter};

impl Decider<'_, '_> {
    pub(super) fn judged(&mut self, report: Box<TrialReport>) {
        let Some(it) = self.state.get(&report.terms.improvement).filter(|it| it.stage == Stage::Trying).cloned() else {
            return;
        };
        self.record(Event::ImprovementJudged { improvement: it.id.clone(), trial: report.clone() });
        let (figures, margin) = (report.figures(), report.terms.margin);
        let is_blind = report.terms.metric.is_none() && self.could_be_wrong_unseen(&it, report.trial.cost.is_some());
        match report.verdict {
            Some(Verdict::Worse) => self.end(&it, Status::Reverted, format!("it is worse: {figures}")),
            Some(Verdict::LessStable) => self.end(&it, Status::Reverted, format!("more of its cases broke, though it scored {figures}")),
            Some(Verdict::Better) if is_blind => {
                self.ask(&it, format!("it scored {figures}, but with no `accept`, metric or feedback a wrong answer looks like a right one"))
            }
            Some(Verdict::Better) => self.keep(&it, format!("it is better: {figures}")),
            _ if it.is_own() => self.end(&it, Status::Inconclusive, format!("it is not surely better: {figures}")),
            _ if report.fall_at_most < margin && it.evaluation.is_none() && !is_blind => {
                self.keep(&it, format!("a fall of {margin} is ruled out: {figures}"))
            }
            _ => self.ask(&it, format!("its trial is inconclusive: {figures}, and a fall of up to {:.2} is possible", report.fall_at_most)),
        }
    }

    /// Whether it changes a prompt or may win by being cheap, for an agent with some task whose answer nothing judges.
    fn could_be_wrong_unseen(&self, it: &Improvement, counts_cost: bool) -> bool {
        let is_prompt = |key: &String| ["systemPrompt", "userMessageTemplate", "examples"].contains(&&**key);
        let files = &self.world.files;
        let mut tasks = files
            .definitions
            .iter()
            .flat_map(|definition| definition.spec.bindings.iter().map(move |binding| (definition, binding)));
        let is_unjudged = |(definition, binding): (&std::sync::Arc<casehive_spec::Definition>, _)| {
            let is_its = files.candidates(definition, binding).iter().any(|agent| agent.target() == it.target);
            let Some(casehive_spec::Target::Capability(name)) = binding.target() else { return false };
            is_its && definition.capability(name).is_none_or(|capability| capability.accept.is_none())
        };
        let changes_prompt = it.change.edits.iter().any(|edit| edit.path.iter().any(is_prompt));
        (changes_prompt || counts_cost) && tasks.any(is_unjudged)
    }

    pub(super) fn resolve(&mut self, id: &str, keep: bool, approved: bool, by: String) -> Result<(), Refusal> {
        let it = self.state.get(id).cloned().ok_or_else(|| InboxEntry::not_open(false))?;
        match (it.stage, keep, approved) {
            (Stage::Asking, false, true) => self.record(Event::ImprovementApproved { improvement: it.id.clone(), by }),
            (Stage::Confirming, true, true) => self.keep(&it, format!("{by} chose to keep it")),
            (Stage::Asking, false, false) | (Stage::Confirming, true, false) => {
                self.end(&it, Status::Rejected, format!("{by} refused it"))
            }
            _ => return Err(InboxEntry::not_open(true)),
        }
        Ok(())
    }

    /// A person takes it back, wherever it has got to.
    pub(super) fn withdraw(&mut self, id: &str, reason: String) -> Result<(), Refusal> {
        let it = self.state.get(id).cloned().ok_or_else(|| Refusal::NotFound("there is no such improvement".into()))?;
        match (it.stage, it.status) {
            (Stage::Reverting, _) | (_, Status::Reverted) => {}
            (Stage::Landing, _) => return Err(Refusal::Conflict("it is landing; revert it once it has".into())),
            (Stage::Trying | Stage::Confirming, _) => self.revert(&it, reason),
            (_, Status::Kept)
                if it.kind == Kind::Patch
                    && !it.change.edits.iter().any(|edit| edit.holds(&self.world.files, &it.target)) =>
            {
                return Err(Refusal::Conflict(
                    "the files now hold these values themselves, so change them there".into(),
                ));
            }
            // A `land` case that did not complete may still have done its work.
            _ if it.baseline.is_some() || (it.kind == Kind::Code && it.started_at.is_some()) => {
                self.revert(&it, reason)
            }
            (Stage::Over, _) => {
                return Err(Refusal::Conflict("it is not in force, so there is nothing to revert".into()));
            }
            _ => self.end(&it, Status::Rejected, reason),
        }
        Ok(())
    }

    fn revert(&mut self, it: &Improvement, reason: String) {
        if it.kind == Kind::Patch {
            return self.end(it, Status::Reverted, reason);
        }
        self.record(Event::RevertRequested { improvement: it.id.clone(), reason });
        self.run_step(it, it.context.clone(), Purpose::Revert(it.id.clone()));
    }

    /// Where the files have changed a value themselves, they win for good.
    pub(super) fn yield_to_files(&mut self) {
        let in_force =
            self.state.improvements.iter().flatten().filter(|it| it.status == Status::Kept || it.is_running());
        for it in in_force.cloned().collect::<Vec<_>>() {
            let overridden = it.change.edits.iter().filter(|edit| !edit.holds(&self.world.files, &it.target));
            let paths: Vec<_> = overridden.map(|edit| edit.path.clone()).collect();
            match paths.first() {
                None => {}
                Some(_) if it.status == Status::Kept => {
                    self.record(Event::EditsOverridden { improvement: it.id.clone(), paths })
                }
                Some(path) => self.end(
                    &it,
                    Status::Inconclusive,
                    format!("the files changed `{}` during its trial", path.join(".")),
                ),
            }
        }
    }

    /// Holds the cases that have started since a change against those before it.
    pub(super) fn watch(&mut self, it: &Improvement) {
        let (Some(watch), Some(before), project) = (it.watch(), it.baseline, &self.world.files.project) else { return };
        let [started, completed, failed, patched] = [Watch::STARTED, Watch::COMPLETED, Watch::FAILED, Watch::PATCHED]
            .map(|it| counter::amount(&self.facts.watched, &watch.counter(it)) as u64);
        let started = started.saturating_sub(patched);
        // Failures may come sooner than successes, so a case that has yet to end is taken to end well.
        let after = Ratio { good: started.saturating_sub(failed), bad: failed };
        let least = if before.samples() > 0 { before.bounds().0 } else { threshold(project) };
        let (window, age) = (
            project.terms(&it.area).rollback.unwrap_or(Rollback::default()).window.0,
            self.state.now.since(watch.since),
        );
        let has_enough =
            completed + failed >= project.min_samples(&it.area) || age >= self.trial_terms(it).max_duration.0;
        let figures = format!(
            "{failed} of {started} cases since did not complete, against {} of {} before",
            before.bad,
            before.samples()
        );
        match it.kind {
            Kind::Patch if it.change.edits.is_empty() => self.record(Event::WatchEnded { improvement: it.id.clone() }),
            _ if after.bounds().1 < least => self.revert(it, figures),
            Kind::Patch if age >= window => self.record(Event::WatchEnded { improvement: it.id.clone() }),
            Kind::Code if age >= window && has_enough => self.keep(it, figures),
            _ => {}
        }
    }

    fn keep(&mut self, it: &Improvement, reason: String) {
        let baseline = (it.kind == Kind::Patch).then_some(self.facts.vitals.stability.assessed);
        self.record(Event::ImprovementKept { improvement: it.id.clone(), reason, baseline });
        self.tell_breaker(it, Status::Kept);
    }

    pub(super) fn end(&mut self, it: &Improvement, status: Status, reason: String) {
        if it.stage == Stage::Trying {
            self.state.send::<Trial>(&it.id, &TrialCommand::Close);
        }
        for case in &it.cases {
            if self.state.errands.contains_key(case) {
                ToCase::Cancel { reason: &reason }.send(self.state, case);
            }
        }
        self.record(Event::ImprovementEnded { improvement: it.id.clone(), status, reason });
        self.tell_breaker(it, status);
        let record = it.category.as_ref().and_then(|name| self.state.categories.get_key_value(name));
        if let Some((category, record)) =
            record.filter(|(_, record)| record.setbacks_in_a_row >= self.settings.pause_after)
        {
            let until = self.state.now + self.settings.pause.0.saturating_mul(1 << record.pauses.min(6));
            self.record(Event::CategoryPaused { category: category.clone(), until });
        }
    }

    fn tell_breaker(&mut self, it: &Improvement, status: Status) {
        let breaker = self.state.breaker.clone();
        match status {
            _ if breaker.state != BreakerState::HalfOpen || !it.is_own() => {}
            Status::Kept | Status::Inconclusive => {
                self.set_breaker(Breaker { harmless: breaker.harmless + 1, ..breaker })
            }
            Status::Reverted => {
                self.set_breaker(Breaker::opened(format!("{} was reverted while it was half open", it.id)))
            }
            _ => {}
        }
    }
}
