//! A new case that goes on from an earlier moment of another.

use std::collections::BTreeMap;

use casehive_spec::Name;

use super::carried::Unfinished;
use super::event::Ending;
use super::fit::Renames;
use super::{Case, Event, Start, World};
use crate::{CaseId, Refusal, Stream, Time};

/// Follows a case's history, and keeps where in it each binding last fired, under the name that it has at the end.
#[derive(Default)]
pub struct LastFirings(BTreeMap<Name, u64>);

impl LastFirings {
    pub fn note(&mut self, event: &Event, seq: u64) {
        match event {
            Event::BindingFired(fired) if !fired.undoes => drop(self.0.insert(fired.binding.clone(), seq)),
            Event::CaseUpgraded(upgrade) => {
                self.0 = self.0.iter().map(|(name, seq)| (upgrade.fit.name(name).clone(), *seq)).collect()
            }
            _ => {}
        }
    }

    pub fn rewind(&self, binding: &str) -> Result<Rewind, Refusal> {
        let Some((binding, seq)) = self.0.get_key_value(binding) else {
            let fired = self.0.keys().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
            return Err(Refusal::Invalid(format!("`{binding}` has not fired in this case; these have: {fired}")));
        };
        Ok(Rewind { binding: binding.clone(), seq: *seq, behind: Case::default(), before: None, later: Vec::new() })
    }
}

/// Follows it again, and keeps its state as it was just before one firing.
pub struct Rewind {
    binding: Name,
    seq: u64,
    /// One event behind the history.
    behind: Case,
    before: Option<Case>,
    /// The bindings that have completed a firing since then.
    later: Vec<Name>,
}

pub struct Rerun {
    pub start: Start,
    /// The bindings whose work is kept, and those whose work is not.
    pub kept: Vec<Name>,
    pub again: Vec<Name>,
}

impl Rewind {
    pub fn note(&mut self, event: &Event, seq: u64, at: Time) {
        match (event, &mut self.before) {
            (Event::BindingFired(fired), _) if seq == self.seq => {
                (self.before, self.later) = (Some(self.behind.clone()), vec![fired.binding.clone()]);
            }
            (Event::BindingFired(fired), _) if !fired.undoes && !self.later.contains(&fired.binding) => {
                self.later.push(fired.binding.clone());
            }
            // What has been undone since cannot be kept.
            (Event::EffectUndone { part, firing, .. }, Some(before)) => {
                before.note_undone(part, *firing);
                // A task that was in flight then must not be sent again under the key that has been undone.
                let cut_short = before.bindings.get_mut(&part.binding).and_then(|it| it.unfinished.as_mut());
                cut_short.into_iter().for_each(|left| left.forget_attempts(part.index()));
            }
            (Event::CaseUpgraded(upgrade), before) => {
                before.iter_mut().for_each(|before| before.refit(&upgrade.fit));
                self.later.iter_mut().for_each(|name| *name = upgrade.fit.name(name).clone());
            }
            _ => {}
        }
        self.behind.apply(event, at);
        if let Some(before) = self.before.as_mut().filter(|before| before.ended.is_none()) {
            before.apply(&Event::CaseCancelled(Ending::default()), at);
        }
    }

    /// `world` is the case's.
    pub fn into_rerun(self, id: CaseId, world: &World, renames: &Renames) -> Result<Rerun, Refusal> {
        let Self { binding, behind: case, before, later, .. } = self;
        let gone = || Refusal::NotFound("there is no such case".into());
        let mut before = before.ok_or_else(gone)?;
        case.must_own_its_effects()?;
        before.forget_later_work(&binding, world);
        let mut start = Start { id, key: case.key.clone(), cost_cap: case.cost_cap.clone(), ..Start::default() };
        let fit = before.go_on(&mut start, world, &world.upgraded()?, renames)?;
        let carried = start.carried.as_mut().ok_or_else(gone)?;
        carried.is_rerun = true;
        let mut again: Vec<_> =
            carried.saga.again.iter().map(|(name, _)| name).chain(carried.unfinished.keys()).cloned().collect();
        again.extend(later.iter().map(|name| fit.name(name).clone()));
        let mut seen = std::collections::BTreeSet::new();
        again.retain(|name| seen.insert(name.clone()));
        let kept = carried.fired.iter().filter(|(_, fired)| **fired > 0).map(|(name, _)| name.clone()).collect();
        Ok(Rerun { start, kept, again })
    }
}

impl Case {
    /// Work that can be undone must belong to one case, or another would go on as if it stood.
    pub(super) fn must_own_its_effects(&self) -> Result<(), Refusal> {
        let other = match self.retried_as.as_ref().or(self.rerun_as.as_ref()) {
            _ if self.saga.is_empty() && self.undoing.is_none() => return Ok(()),
            Some(later) => format!("the case {} has taken it over; rerun that one", later.short()),
            None if self.is_awaited() => "its parent may yet undo it; rerun the parent".into(),
            None if self.ended.is_none() => "it is still open".into(),
            None => return Ok(()),
        };
        Err(Refusal::Conflict(format!("the case has work that can be undone, and {other}")))
    }

    /// Sub-cases that were under way start afresh, and an approval may have been used since. The binding fires again, even if only a change or an event would
    /// have made it; on its first firing its conditions are heeded, since they may be what was mended.
    fn forget_later_work(&mut self, binding: &Name, world: &World) {
        for left in self.bindings.values_mut().filter_map(|progress| progress.unfinished.as_mut()) {
            left.conversations.forget_approvals();
            for (part, _) in std::mem::take(&mut left.children) {
                self.saga.take(left.firing, part);
            }
        }
        let follows_context = world.definition.binding(binding).is_some_and(casehive_spec::Binding::follows_context);
        let is_in_line = self.saga.turn_of(binding).is_some();
        let progress = self.bindings.entry(binding.clone()).or_default();
        if !(progress.redo || is_in_line || (follows_context && progress.fired == 0)) {
            let event = progress.events.front().cloned().unwrap_or_default();
            (progress.unfinished, progress.redo) =
                (Some(Box::new(Unfinished { event, ..Unfinished::default() })), true);
        }
    }
}
