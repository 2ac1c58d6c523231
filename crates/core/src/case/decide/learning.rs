//! What one case takes from others, and leaves for them.

use casehive_expr::{Json, List, Object};

use super::Decider;
use crate::case::event::Event;
use crate::case::state::Recalling;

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
}
