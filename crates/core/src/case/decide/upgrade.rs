//! Moving an open case to the current revision, in place.

use super::Decider;
use crate::case::event::{Event, Upgrade};
use crate::case::firing::PartId;
use crate::case::fit::{Misfit, Renames};
use crate::case::listeners::can_be_indexed;
use crate::case::{Case, World};
use crate::inbox::Question;
use crate::{Refusal, Stream};

impl Case {
    /// The events that would take it from one world to the other, which has the same definition's name.
    pub fn upgrade(&self, from: &World, to: &World, renames: &Renames) -> Result<Vec<Event>, Refusal> {
        if self.undoing.is_some() {
            return Err(Refusal::Conflict("the case is undoing its work".into()));
        }
        let fit = self.fit(&from.basis(), &to.basis(), renames)?;
        let (definition, indexed) = (to.definition.id.clone(), can_be_indexed(&to.definition));
        let event = Event::CaseUpgraded(Box::new(Upgrade { definition, revision: to.own_number, indexed, fit }));
        let mut upgraded = self.clone();
        upgraded.apply(&event, self.worked.1);
        let mut events = vec![event];
        for (binding, firing) in upgraded.firings() {
            for (index, asked) in firing.open.entries().filter_map(|(index, part)| Some((index, part.question()?))) {
                let part = firing.part_id(binding, index);
                let question =
                    upgraded.wording(&part, asked, to).map_err(|why| Misfit::Unworded(binding.clone(), why))?;
                if renames.values().any(|new| new == binding) || !is_same(asked, &question) {
                    events.push(Event::QuestionChanged { part, question: Box::new(question) });
                }
            }
        }
        Ok(events)
    }

    /// The part with this index that `is_it`, whatever its binding is called by now.
    pub(super) fn find_part(&self, old: &PartId, is_it: impl Fn(&PartId) -> bool) -> Option<PartId> {
        self.firings().map(|(binding, _)| PartId { binding: binding.clone(), ..old.clone() }).find(is_it)
    }
}

fn is_same(one: &Question, other: &Question) -> bool {
    casehive_expr::Json::of(one) == casehive_expr::Json::of(other)
}

impl Decider<'_, '_> {
    /// The rest of the decision is made in the new world.
    pub(super) fn upgrade(&mut self, renames: &Renames) -> Result<(), Refusal> {
        self.must_be_open()?;
        if self.case.revision >= self.world.current_number || self.case.definition.built_in().is_some() {
            return Ok(());
        }
        let world = self.world.upgraded()?;
        for event in self.case.upgrade(self.world, &world, renames)? {
            self.record(event);
        }
        let schedule = |binding: &casehive_spec::Binding| {
            binding.on.schedule.as_ref().map(|schedule| (schedule.to_string(), binding.firings_max()))
        };
        let mut upgraded = Decider::new(self.case, &world);
        for binding in upgraded.bindings() {
            let name = renames.iter().find(|(_, new)| **new == binding.name).map_or(&binding.name, |(old, _)| old);
            match (self.definition.binding(name).and_then(schedule), schedule(binding)) {
                (before, now) if before == now => {}
                (_, Some(_)) => upgraded.set_timer(binding),
                (_, None) => upgraded.record(Event::TimerSet { binding: binding.name.clone(), due: None }),
            }
        }
        upgraded.react();
        upgraded.finish();
        // That has told the family all there is to tell.
        (self.was_running, self.listened_with) = (self.case.status() == crate::case::Status::Running, None);
        Ok(())
    }
}
