//! The one way in for an event, whoever sent it.

use std::time::Duration;

use casehive_core::case::{Case, CaseKey, Command, Delivery, EarlyCommand, EarlyEvent, EarlyEvents};
use casehive_core::receipt::{Accept, Delivered, Receipt};
use casehive_core::{CaseId, Refusal, lists};
use casehive_engine::{Error, Request};
use casehive_expr::Json;
use casehive_spec::{Name, TriggerSettings};
use casehive_store::Query;
use futures_util::TryFutureExt;
use futures_util::future::{BoxFuture, join_all};

use crate::{Problem, Published, Result, Session};

/// How many cases are told at once.
const PAGE: usize = 128;

pub struct Arrival {
    /// A CloudEvent in its JSON form.
    pub event: Json,
    /// The trigger whose own event it is. Any other is published.
    pub trigger: Option<Name>,
    /// The same for a repeat.
    pub receipt: String,
    /// For how long the same receipt means a repeat, if not for good.
    pub lifetime: Option<Duration>,
}

impl Session {
    /// Returns once the event is on disk. The caller has seen to it that the sender may send it.
    pub fn receive(&self, arrival: Arrival) -> BoxFuture<'_, Result<Published>> {
        Box::pin(self.take_in(arrival))
    }

    async fn take_in(&self, Arrival { event, trigger, receipt, lifetime }: Arrival) -> Result<Published> {
        let Self { engine, tenant, .. } = self;
        if let Some(cases) = engine.read::<Receipt>(tenant, &receipt).await?.state.of_repeat(engine.now(), lifetime) {
            return Ok(Published { cases, duplicate: true, case_id: None });
        }
        let (deliveries, is_for_all) = self.consult_triggers(&event, trigger).await?;
        let mut cases = deliveries.len() as u64;
        if is_for_all {
            let keyed =
                deliveries.iter().filter(|it| it.start.key.is_some()).map(|it| it.start.definition.name.clone());
            cases += Broadcast { session: self, event: &event, except: keyed.collect(), failure: None }.run().await?;
        }
        let [source, event_id, event_type] = ["source", "id", "type"].map(|attribute| event[attribute].to_text());
        let first = deliveries.first().cloned();
        let accept = Accept { delivered: Delivered { source, event_id, event_type, cases }, deliveries, lifetime };
        let duplicate = !engine.send::<Receipt>(tenant, &receipt, Request::new(accept)).await?.changed;
        let case_id = match first.filter(|_| !duplicate) {
            Some(delivery) => Some(self.follow(delivery).await?),
            None => None,
        };
        Ok(Published { cases, duplicate, case_id })
    }

    /// What they make of an event, and whether it is also for every case that listens.
    async fn consult_triggers(&self, event: &Json, own: Option<Name>) -> Result<(Vec<Delivery>, bool)> {
        let current = self.tenant.current();
        let takes = |trigger: &&TriggerSettings| match &own {
            Some(name) => trigger.name == *name,
            None => trigger.cloud_event.as_ref().is_some_and(|wanted| wanted.describes(event)),
        };
        let (mut deliveries, mut is_for_all) = (Vec::new(), own.is_none());
        for trigger in current.revision.project.triggers.iter().filter(takes) {
            let (name, trigger, event, current) = (&trigger.name, trigger.clone(), event.clone(), current.clone());
            let consult = move || match trigger.start {
                Some(_) => Ok((Delivery::of(&trigger, &event, &current.revision, current.number)?, false)),
                None => Delivery::is_wanted(&trigger, &event, &current.revision).map(|is_wanted| (None, is_wanted)),
            };
            match self.engine.compute(&self.tenant, consult).await? {
                Ok((delivery, is_published)) => {
                    deliveries.extend(delivery);
                    is_for_all |= is_published;
                }
                Err(refusal) => return Err(self.refuse_delivery(name, refusal.into()).await),
            }
        }
        Ok((deliveries, is_for_all))
    }

    /// Keeps the problem as the trigger's last refusal, and gives it back.
    pub async fn refuse_delivery(&self, trigger: &str, problem: Problem) -> Problem {
        // The sender hears of it, even if the store cannot be written.
        self.engine.note_refusal(&self.tenant, trigger, &problem.detail).await.ok();
        Problem::new(problem.status, format_args!("the trigger `{trigger}` refuses it: {problem}"))
    }

    /// Gives the case that a delivery has gone to, once that has read it.
    async fn follow(&self, Delivery { start, .. }: Delivery) -> Result<CaseId> {
        let Self { engine, tenant, .. } = self;
        let id = match start.key.map(|key| CaseKey::id(&start.definition, &key)) {
            Some(key) => engine.send::<CaseKey>(tenant, &key, Request::look()).await?.state.holder.clone(),
            None => start.id,
        };
        engine.send::<Case>(tenant, &id, Request::look()).await?;
        Ok(id)
    }
}

/// An event on its way to every case that listens for it.
struct Broadcast<'a> {
    session: &'a Session,
    event: &'a Json,
    except: Vec<Name>,
    /// One case that cannot take the event must not keep it from the others.
    failure: Option<Problem>,
}

impl Broadcast<'_> {
    /// Gives how many cases took it.
    async fn run(mut self) -> Result<u64> {
        let Session { engine, tenant, .. } = self.session;
        let early = EarlyEvent { event: self.event.clone(), except: self.except.clone(), came: engine.now() };
        let mut cases = 0;
        for name in engine.listener_names(tenant, self.event).await? {
            let mut takers = self.notify(name.clone()).await?;
            if takers == 0 {
                engine.send::<EarlyEvents>(tenant, &name, Request::new(EarlyCommand::Keep(early.clone()))).await?;
                takers = self.notify(name).await?;
            }
            cases += takers;
        }
        cases += self.notify(self.event["type"].to_text()).await?;
        self.failure.map_or(Ok(cases), Err)
    }

    /// Gives the event to the cases that listen under a name.
    async fn notify(&mut self, name: String) -> Result<u64> {
        let Session { engine, tenant, .. } = self.session;
        let mut query = Query { list: lists::LISTENERS, name: Some(name), limit: PAGE, ..Query::default() };
        let command = Command::Notify { event: self.event.clone(), except: self.except.clone() };
        let mut cases = 0;
        loop {
            let listeners = engine.store.rows(&tenant.id, query.clone()).await?;
            let ids = listeners.iter().filter_map(|listener| listener.stream.split_once('/')).map(|(_, id)| id);
            let notify =
                |id| engine.send::<Case>(tenant, id, Request::new(command.clone())).map_ok(|seen| seen.changed);
            for outcome in join_all(ids.map(notify)).await {
                match outcome {
                    Ok(changed) => cases += u64::from(changed),
                    Err(Error::Refused(Refusal::Conflict(_) | Refusal::NotFound(_))) => {}
                    Err(Error::Refused(Refusal::TooLarge(full))) => self.failure = Some(Problem::new(429, full)),
                    Err(error) => self.failure = Some(error.into()),
                }
            }
            let Some(last) = listeners.last().filter(|_| listeners.len() == PAGE) else { return Ok(cases) };
            query.after = Some(last.cursor.clone());
        }
    }
}
