//! What a case may spend.
//!
//! A family has one budget, kept by its root. A child records what it spends at once, asks the root by message to cover
//! it, and starts no work until the root has. So the bound is exact however many children run side by side.
//! No budget of a case keeps it from undoing its work.

use casehive_spec::{Binding, add_cost};

use super::Decider;
use crate::CaseId;
use crate::case::event::{Event, Fired};
use crate::case::failure::OutOfBudget;
use crate::case::{Case, Command};

impl Decider<'_, '_> {
    /// The `budget.tasks` that the family's root sets, if it sets one.
    pub(super) fn family_budget(&self) -> Option<u64> {
        self.case.lineage.as_ref().map_or(self.definition.spec.budget.tasks, |lineage| lineage.budget)
    }

    /// A firing pays for its first attempts. The default budget is there to stop loops, so it does not count what
    /// comes from outside: items, ticks and events.
    pub(super) fn charge(&self, binding: &Binding, fired: &Fired) -> u64 {
        match self.family_budget() {
            // A group's rounds pay for themselves.
            _ if fired.plan.council().is_some() => 0,
            Some(_) => fired.plan.parts().saturating_sub(fired.kept.len()).max(1) as u64,
            None => u64::from(binding.follows_context()),
        }
    }

    /// For a round's calls, and for the turn of the model that follows them.
    pub(super) fn charge_for_calls(&self, binding: &Binding, calls: usize) -> u64 {
        let counts = self.family_budget().is_some() || (binding.follows_context() && binding.for_each.is_none());
        if counts { calls as u64 + 1 } else { 0 }
    }

    /// Whether the case can spend this many more tasks.
    pub(super) fn afford(&self, tasks: u64, spender: &str) -> Result<(), OutOfBudget> {
        let (ledger, own) = (&self.case.ledger, self.definition.spec.budget);
        let limit = self.family_budget().unwrap_or(self.world.limits().tasks).min(own.tasks.unwrap_or(u64::MAX));
        if ledger.tasks + tasks > limit && self.case.undoing.is_none() {
            return Err(OutOfBudget::Tasks { used: ledger.tasks, limit, spender: spender.into(), needs: tasks });
        }
        Ok(())
    }

    /// Whether there is money left for another attempt.
    pub(super) fn can_pay(&self, spender: &str) -> Result<(), OutOfBudget> {
        match (self.case.ledger.cost, self.definition.spec.budget.cost) {
            (cost, Some(limit)) if cost >= limit && cost > 0.0 && self.case.undoing.is_none() => {
                Err(OutOfBudget::Cost { cost, limit, spender: spender.into() })
            }
            _ => Ok(()),
        }
    }

    /// Whether all that it has spent is paid for, so that work may start.
    pub(super) fn is_covered(&self) -> bool {
        let is_exempt = self.case.lineage.is_none() || self.case.undoing.is_some();
        is_exempt || self.case.ledger.tasks_granted >= self.case.ledger.tasks
    }

    fn is_ending(&self) -> bool {
        self.case.ended.is_some() || self.case.undoing.is_some()
    }

    /// Tells the root of anything that it has not heard of.
    pub(super) fn draw(&mut self) {
        let (Some(lineage), ledger) = (self.case.lineage.clone(), self.case.ledger) else { return };
        let wanted = if self.is_ending() { ledger.tasks_asked } else { ledger.tasks };
        let (tasks, cost) = (wanted - ledger.tasks_asked, add_cost(ledger.cost, -ledger.cost_told));
        if tasks > 0 || cost > 0.0 {
            let draw = Command::Draw { child: self.case.id.clone(), tasks, cost, attached: lineage.attached };
            self.case.send::<Case>(&lineage.root, &draw);
            self.record(Event::BudgetAsked { tasks: wanted, cost: ledger.cost });
        }
    }

    /// In a root: answers a descendant. One that is not awaited may outlive the root, and still draws on it.
    pub(super) fn cover(&mut self, child: CaseId, tasks: u64, cost: f64, attached: bool) {
        if cost > 0.0 {
            self.record(Event::BudgetDrawn { child: child.clone(), tasks: 0, cost });
        }
        if tasks == 0 || (attached && self.is_ending()) {
            return;
        }
        let spender = format!("sub-case {}", child.short());
        match self.afford(tasks, &spender).and_then(|()| self.can_pay(&spender)) {
            Ok(()) => {
                self.case.send::<Case>(&child, &Command::Grant { tasks });
                self.record(Event::BudgetDrawn { child, tasks, cost: 0.0 });
            }
            Err(reason) => {
                self.case.send::<Case>(&child, &Command::Deny { reason: reason.to_string() });
                if self.case.ended.is_none() {
                    self.run_out(reason);
                }
            }
        }
    }
}
