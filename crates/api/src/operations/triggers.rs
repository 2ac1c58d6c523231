//! What starts cases without a caller.

use casehive_core::case::trigger_event;
use casehive_core::timetable::Timetable;
use casehive_core::{CaseId, Time};
use casehive_expr::Json;
use casehive_spec::{Name, TriggerSettings, nearest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Arrival, Method, Need, Operation, Page, Problem, Published, Result, Route, Session};

/// Lists the triggers of the current revision, all on one page.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListTriggers {}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Trigger")]
pub struct TriggerView {
    pub name: Name,
    /// `webhook`, `schedule` or `cloudEvent`.
    pub kind: String,
    /// A webhook's path, a schedule in words, or an event's type.
    pub on: String,
    /// The definition that it starts.
    pub start: Option<Name>,
    pub next_tick: Option<Time>,
    pub last_tick: Option<Time>,
    /// That of the last tick which had one.
    pub last_case_id: Option<CaseId>,
    pub last_refusal: Option<TriggerRefusal>,
}

/// A delivery or a tick that came to nothing.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TriggerRefusal {
    pub at: Time,
    pub reason: String,
}

impl Operation for ListTriggers {
    type Output = Page<TriggerView>;
    const ROUTE: Route = Route::new("listTriggers", Method::Get, "/triggers", Need::Read);

    async fn perform(self, session: &Session) -> Result<Self::Output> {
        let Session { engine, tenant, .. } = session;
        let timetable = engine.read::<Timetable>(tenant, Timetable::ID).await?.state;
        let mut refusals = engine.refusals(tenant).await?;
        let view = |trigger: &TriggerSettings| {
            let on = match (&trigger.schedule, &trigger.cloud_event) {
                (Some(schedule), _) => schedule.to_string(),
                (None, Some(wanted)) => wanted.kind().to_owned(),
                (None, None) => format!("/api/v1/hooks/{}/{}", tenant.id, trigger.name),
            };
            let entry = timetable.entries.get(&trigger.name).cloned().unwrap_or_default();
            // No server may have seen it yet.
            let first = || trigger.schedule.as_ref()?.next_after(engine.now().timestamp()).map(Time::from);
            TriggerView {
                name: trigger.name.clone(),
                kind: trigger.kinds().collect(),
                start: trigger.start.clone(),
                next_tick: if entry.schedule == on { entry.due } else { first() },
                on,
                last_tick: entry.last_tick,
                last_case_id: entry.last_case,
                last_refusal: refusals
                    .remove(&*trigger.name)
                    .max(entry.last_refusal)
                    .map(|(at, reason)| TriggerRefusal { at, reason }),
            }
        };
        Ok(Page::whole(tenant.current().files.project.triggers.iter().map(view)))
    }
}

/// Gives a trigger an event now, as if a delivery or a tick had come. A schedule's own ticks stay as they are.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FireTrigger {
    pub name: String,
    /// The event's `data`.
    #[serde(default)]
    pub data: Json,
    /// With the same key from the same caller, it is a duplicate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub idempotency_key: Option<String>,
}

impl Operation for FireTrigger {
    type Output = Published;
    const ROUTE: Route =
        Route::new("fireTrigger", Method::Post, "/triggers/{name}/fire", Need::Operator).answering(202);
    const IS_AUDITED: bool = true;

    async fn perform(self, session: &Session) -> Result<Published> {
        let (current, now) = (session.tenant.current(), session.engine.now());
        let project = &current.files.project;
        let trigger = project.trigger(&self.name).ok_or_else(|| {
            let near = nearest(&self.name, project.triggers.iter().map(|it| &*it.name));
            let hint = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
            Problem::not_found(format_args!("there is no trigger `{}`{hint}", self.name))
        })?;
        let id = session.id_for(&[Self::ROUTE.name, &self.name], self.idempotency_key.as_deref())?.to_string();
        let time = trigger.schedule.as_ref().map_or(now.to_string(), |schedule| schedule.local(now.timestamp()));
        let mut event = trigger_event(&trigger.name, &id, &time, self.data);
        event.extend(trigger.cloud_event.as_ref().map(|wanted| ("type", wanted.kind())));
        session
            .receive(Arrival { event: event.into(), trigger: Some(trigger.name.clone()), receipt: id, lifetime: None })
            .await
    }
}
