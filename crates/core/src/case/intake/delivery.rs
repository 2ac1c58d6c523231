//! What a trigger makes of an event.

use casehive_expr::{Jq, Json, Object, Scope};
use casehive_spec::{EventTrigger, Revision, TriggerSettings};
use serde::{Deserialize, Serialize};

use super::{CaseKey, KeyCommand};
use crate::case::Start;
use crate::{CaseId, Refusal, Stream, Turn};

/// An event, and the case that it starts unless an open one has that key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delivery {
    pub start: Start,
    pub event: Json,
}

/// A CloudEvent of a trigger's own.
pub fn trigger_event(trigger: &str, id: &str, time: &str, data: Json) -> Object {
    let event =
        Object::default().with("specversion", "1.0").with("id", id).with("source", format!("/triggers/{trigger}"));
    event.with("type", trigger).with("time", time).with("data", data)
}

fn run(what: &str, jq: &Jq, event: &Json, scope: &Scope) -> Result<Json, Refusal> {
    let scope = scope.clone().with("$event", event.clone());
    jq.run(event, &scope).map_err(|cause| Refusal::Invalid(format!("`{what}` failed: {cause}")))
}

impl Delivery {
    /// Whether the trigger's conditions hold.
    pub fn is_wanted(trigger: &TriggerSettings, event: &Json, revision: &Revision) -> Result<bool, Refusal> {
        let filter = trigger.cloud_event.as_ref().and_then(EventTrigger::filter);
        for (what, condition) in [("filter", filter), ("when", trigger.when.as_ref())] {
            if let Some(jq) = condition
                && run(what, jq, event, &revision.project_scope())? != Json::Bool(true)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// None if the trigger does not want the event, or starts nothing.
    pub fn of(
        trigger: &TriggerSettings,
        event: &Json,
        revision: &Revision,
        number: u64,
    ) -> Result<Option<Self>, Refusal> {
        let (Some(name), true) = (&trigger.start, Self::is_wanted(trigger, event, revision)?) else { return Ok(None) };
        let definition = revision.find(name, None, None).map_err(|missing| Refusal::NotFound(missing.to_string()))?;
        let mapped =
            trigger.context.as_ref().map(|jq| run("context", jq, event, &revision.scope(definition))).transpose()?;
        let context = match mapped.as_ref().unwrap_or(&event["data"]) {
            Json::Object(context) => context.clone(),
            Json::Null if mapped.is_none() => Object::default(),
            other => {
                return Err(Refusal::Invalid(format!("`context` must give an object, and gave {}", other.preview())));
            }
        };
        let start = Start {
            id: CaseId::derive(&["trigger", &trigger.name, &event["source"].to_text(), &event["id"].to_text()]),
            definition: definition.id.clone(),
            revision: number,
            context,
            trigger: Some(trigger.name.clone()),
            untrusted: true,
            ..Start::default()
        };
        Ok(Some(Self { start: start.admitted(definition, revision)?, event: event.clone() }))
    }

    pub(crate) fn send(self, turn: &mut Turn<impl Stream>) {
        match &self.start.key {
            Some(key) => {
                turn.send::<CaseKey>(&CaseKey::id(&self.start.definition, key), &KeyCommand::Deliver(Box::new(self)))
            }
            None => self.start.send(turn),
        }
    }
}
