//! What one case takes from others, and leaves for them: recall and feedback.

use casehive_expr::{Json, List, Object};
use casehive_spec::Name;

use super::Decider;
use crate::Refusal;
use crate::access::Caller;
use crate::case::event::Event;
use crate::case::state::Recalling;
use crate::case::{Case, Command};

/// A larger feature counts as null, since a recall reads hundreds of them.
const FEATURE_BYTES_MAX: usize = 16 << 10;

impl Decider<'_, '_> {
    /// None unless the definition has `cbr` and some feature is not null. One that fails, as `.list[]` does before
    /// there is a list, is null.
    pub(super) fn features(&self) -> Option<Object> {
        let (recall, context) = (self.definition.spec.cbr.as_ref()?, Json::from(self.case.context.clone()));
        let value = |jq: &casehive_expr::Jq| {
            jq.run(&context, &self.scope).ok().filter(|value| value.size() <= FEATURE_BYTES_MAX)
        };
        let features: Object = recall.features.iter().map(|(name, jq)| (&**name, value(jq))).collect();
        let has_any = features.values().any(|value| !value.is_null());
        has_any.then_some(features)
    }

    /// Whether bindings must wait, so that they and the router see the precedents.
    pub(super) fn is_recalling(&mut self) -> bool {
        if let Some(features) = matches!(self.case.recalling, Recalling::NotYet).then(|| self.features()).flatten() {
            self.record(Event::RecallAsked { features });
        }
        self.case.recall_owed().is_some()
    }

    pub(super) fn recalled(&mut self, experiences: List) {
        if self.case.recall_owed().is_some() {
            self.record(Event::CasesRecalled { experiences });
        }
    }

    pub(super) fn feedback(&mut self, score: f64, binding: Option<Name>, by: Caller) -> Result<(), Refusal> {
        if !(0.0..=1.0).contains(&score) {
            return Err(Refusal::Invalid("a score is from 0 to 1".into()));
        }
        let did_the_work = |it: &&crate::case::Contribution| {
            it.completed > 0 && binding.as_ref().is_none_or(|binding| *binding == it.binding)
        };
        let mut credited: Vec<_> = self
            .case
            .contributions
            .iter()
            .filter(did_the_work)
            .map(|it| (it.agent.clone(), it.capability.clone()))
            .collect();
        credited.sort();
        credited.dedup();
        match &binding {
            Some(name) if self.definition.binding(name).is_none() => {
                return Err(Refusal::Invalid(format!("the case has no binding `{name}`")));
            }
            Some(name) if credited.is_empty() => {
                return Err(Refusal::Conflict(format!("no agent has completed a task of `{name}`")));
            }
            Some(_) => {}
            None => {
                let passed_on = Command::Feedback { score, binding: None, by: by.clone() };
                self.case.children.clone().iter().for_each(|child| self.case.send::<Case>(child, &passed_on));
            }
        }
        self.record(Event::FeedbackGiven { score, binding, by: by.name, credited });
        Ok(())
    }
}
