//! Folds the end of an attempt: its agent's record, its cost, and its part in a trial.

use casehive_expr::Object;
use casehive_spec::add_cost;

use super::remember;
use crate::case::{Case, Contribution, PartId, Setback, Tried};
use crate::counter::Record;
use crate::health::Cause;
use crate::routing::Occasion;

const HISTORY_MAX: usize = 20;

impl Case {
    pub(super) fn set_back(&mut self, setback: &Setback) {
        let Setback { tried, reason, cause, retry, .. } = setback;
        let record = match cause {
            Cause::Declined => Record { declined: 1, ..Record::default() },
            Cause::Expired => Record { expired: 1, ..Record::default() },
            _ => Record { failed: 1, ..Record::default() },
        };
        let Tried { part, agent, attempt, .. } = tried;
        self.culprit = retry.is_none().then(|| (agent.clone(), *cause)).or(self.culprit.take());
        self.count(tried, record);
        self.note_for_trials(part, Some(setback));
        self.ledger.tasks += u64::from(retry.is_some());
        self.change_task(part, |task| task.set_back(setback));
        let mut entry = Object::default().with("agent", &**agent).with("attempt", *attempt);
        entry.extend([("outcome", setback.outcome()), ("reason", reason)]);
        entry.extend(part.item.map(|item| ("item", item)));
        if let Some(firing) = &mut self.progress(&part.binding).firing {
            remember(&mut firing.history, entry.into(), HISTORY_MAX);
        }
        self.diagnose(&part.binding, "RETRYING", None);
    }

    pub(super) fn count(&mut self, tried: &Tried, record: Record) {
        self.contribute(tried, record.completed > 0);
        if self.slowest.as_ref().is_none_or(|(_, millis)| tried.duration_ms > *millis) {
            self.slowest = Some((tried.agent.clone(), tried.duration_ms));
        }
        self.spend(tried, record);
        self.progress(&tried.part.binding).firing.iter_mut().for_each(|firing| firing.attempts += 1);
    }

    fn contribute(&mut self, tried: &Tried, is_completed: bool) {
        let Tried { part, capability, agent, .. } = tried;
        let known = self.contributions.iter().position(|it| it.binding == part.binding && it.agent == *agent);
        let index = known.unwrap_or(self.contributions.len());
        self.contributions.extend(known.is_none().then(|| Contribution {
            binding: part.binding.clone(),
            capability: capability.clone(),
            agent: agent.clone(),
            completed: 0,
            failed: 0,
            occasion: Occasion::default(),
        }));
        let own = &mut self.contributions[index];
        if is_completed {
            let is_among_items = part.item.is_some() && own.completed > 0;
            own.occasion = if is_among_items { own.occasion.shared_with(&tried.occasion()) } else { tried.occasion() };
        }
        own.completed += u64::from(is_completed);
        own.failed += u64::from(!is_completed);
    }

    pub(super) fn note_for_trials(&mut self, part: &PartId, setback: Option<&Setback>) {
        for entry in self.trials.iter_mut().filter(|it| it.part == *part) {
            let stays = setback.and_then(|it| it.retry).is_some_and(|retry| retry.same_agent);
            let is_paid_for = entry.outlay.is_some() && setback.is_some_and(Setback::is_caught);
            if !(is_paid_for || entry.with_retries && stays) {
                entry.completed.get_or_insert(setback.is_none());
            }
        }
    }

    pub(super) fn spend(&mut self, tried: &Tried, record: Record) {
        Record { name: tried.agent.clone(), usage: tried.usage, ..record }.add_to(&mut self.agents);
        self.ledger.cost = add_cost(self.ledger.cost, tried.usage.cost);
        let entries = self.trials.iter_mut().filter(|it| it.part == tried.part && it.completed.is_none());
        for outlay in entries.filter_map(|entry| entry.outlay.as_mut()) {
            outlay.cost += tried.usage.cost;
        }
    }
}
