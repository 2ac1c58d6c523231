//! The index that takes a CloudEvent to the cases that may want it.
//!
//! A case listens under the event's type. If its filter needs something of the event to equal something of the
//! context, it listens instead under a name made from that value, and lists the event's side as a [`Matcher`]. An
//! event is then looked up by its type, and by what each matcher of that type makes of it.

use casehive_expr::{Jq, Json, Object, Scope, to_json};
use casehive_spec::{Binding, Definition, EventTrigger};
use serde::{Deserialize, Serialize};

use super::{Case, World};
use crate::{digest, lists};

/// A larger value is not worth hashing in every turn.
const VALUE_BYTES_MAX: usize = 4096;

/// What some cases' filters take from an event of one type.
#[derive(Serialize, Deserialize)]
pub struct Matcher {
    #[serde(rename = "type")]
    pub kind: String,
    expression: Jq,
}

impl Matcher {
    /// The name that the cases which may want this event listen under. None if their filters cannot hold.
    pub fn listeners(&self, event: &Json, scope: &Scope) -> Option<String> {
        let value = self.expression.run(event, &scope.clone().with("$event", event.clone())).ok()?;
        Some(self.name(&value))
    }

    fn name(&self, value: &Json) -> String {
        digest(&[&self.kind, self.expression.source(), &to_json(&comparable(value).canonical())])
    }
}

impl Case {
    /// The list and the name of each row by which an event finds it.
    pub(super) fn listening(&self, world: &World) -> Vec<(&'static str, String)> {
        let rows = |trigger: &EventTrigger| match self.index_entry(trigger, &self.context, world) {
            Some((matcher, value)) => {
                vec![(lists::LISTENERS, matcher.name(&value)), (lists::MATCHERS, to_json(&matcher))]
            }
            None => vec![(lists::LISTENERS, trigger.kind().to_owned())],
        };
        triggers(&world.definition).flat_map(rows).collect()
    }

    /// The name in the index that a binding would take events under, were this the context.
    pub(super) fn listens_under(&self, binding: &Binding, context: &Object, world: &World) -> Option<String> {
        let (matcher, value) = self.index_entry(binding.on.cloud_event.as_ref()?, context, world)?;
        let holds =
            |when: &Jq| when.run(&context.clone().into(), &world.scope()).is_ok_and(|it| it == Json::Bool(true));
        let when = binding.when.as_ref().filter(|when| when.reads_of("$event").next().is_none());
        when.is_none_or(holds).then(|| matcher.name(&value))
    }

    /// None if its side of the filter fails, so that an event still reaches it and it records why.
    fn index_entry(&self, trigger: &EventTrigger, context: &Object, world: &World) -> Option<(Matcher, Json)> {
        let (of_event, of_case) = sides(trigger).filter(|_| self.indexed)?;
        let value = of_case.run(&Json::Null, &world.scope().with("$context", context.clone())).ok()?;
        let matcher = Matcher { kind: trigger.kind().to_owned(), expression: of_event.clone() };
        (value.size() <= VALUE_BYTES_MAX).then_some((matcher, value))
    }
}

pub(super) fn can_be_indexed(definition: &Definition) -> bool {
    triggers(definition).any(|trigger| sides(trigger).is_some())
}

fn triggers(definition: &Definition) -> impl Iterator<Item = &EventTrigger> {
    definition.spec.bindings.iter().filter_map(|binding| binding.on.cloud_event.as_ref())
}

/// What the filter takes from the event alone, and what that must equal, which it takes from the case alone.
fn sides(trigger: &EventTrigger) -> Option<(&Jq, &Jq)> {
    let reads = |jq: &Jq, variable| jq.reads_of(variable).next().is_some();
    let is_of_event = |jq: &Jq| jq.variables().iter().all(|variable| variable == "$event");
    let is_of_case = |jq: &Jq| reads(jq, "$context") && !reads(jq, "$event") && !jq.uses_input();
    let mut pairs = trigger.filter()?.equalities().iter().flat_map(|[left, right]| [(left, right), (right, left)]);
    pairs.find(|(of_event, of_case)| is_of_event(of_event) && is_of_case(of_case))
}

/// Numbers that are equal may be written differently.
fn comparable(value: &Json) -> Json {
    match value {
        Json::Number(_) => value.as_f64().map(|number| (number + 0.0).to_string()).into(),
        Json::List(items) => items.iter().map(comparable).collect(),
        Json::Object(entries) => {
            Json::Object(entries.iter().map(|(key, value)| (key.clone(), comparable(value))).collect())
        }
        Json::Null | Json::Bool(_) | Json::Text(_) => value.clone(),
    }
}
