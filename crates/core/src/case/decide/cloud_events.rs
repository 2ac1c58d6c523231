//! CloudEvents: those that are published to all, and those that come by the case's key.

use casehive_expr::Json;
use casehive_spec::{Name, Size};

use super::Decider;
use crate::case::event::Event;
use crate::case::{Delivery, EarlyCommand, EarlyEvents, Status};
use crate::{Refusal, digest};

/// Published events that one binding may have waiting behind its current firing.
const EVENTS_WAITING_MAX: usize = 1000;
const EVENT_BYTES_WAITING_MAX: usize = 256 << 20;

impl Decider<'_, '_> {
    pub(super) fn notify(&mut self, event: Json) -> Result<(), Refusal> {
        self.must_be_open()?;
        let Some(key) = self.key_if_new(&event) else { return Ok(()) };
        let bindings = self.bindings_wanting(&event, None);
        for (name, progress) in bindings.iter().filter_map(|name| self.case.bindings.get_key_value(name)) {
            let (waiting, bytes) = (progress.events.len(), progress.event_bytes());
            if waiting >= EVENTS_WAITING_MAX || bytes >= EVENT_BYTES_WAITING_MAX {
                return Err(Refusal::TooLarge(format!(
                    "binding `{name}` already has {waiting} events waiting, of {bytes} bytes; the limit is {EVENTS_WAITING_MAX}, or {}",
                    Size(EVENT_BYTES_WAITING_MAX)
                )));
            }
        }
        if !bindings.is_empty() {
            self.record(Event::CloudEventReceived { key, bindings, event, trigger: None });
        }
        Ok(())
    }

    /// Its sender has been answered, so it is never refused, and is recorded even if no binding wants it.
    pub(super) fn deliver(&mut self, trigger: Name, event: Json) {
        let Some(key) = self.key_if_new(&event) else { return };
        if self.case.ended.is_some() {
            return self.pass_on(&trigger, &event);
        }
        let bindings = self.bindings_wanting(&event, Some(&trigger));
        self.record(Event::CloudEventReceived { key, bindings, event, trigger: Some(trigger) });
    }

    /// Call once the key is given back. Whoever cancels a case does not want what was waiting for it.
    pub(super) fn pass_on_deliveries(&mut self) {
        if self.case.status() != Status::Cancelled {
            for (trigger, event) in self.case.deliveries.clone() {
                self.pass_on(&trigger, &event);
            }
        }
    }

    /// Asks for the events that came too early for what it has just begun to listen for.
    pub(super) fn ask_for_early_events(&mut self) {
        let Some((changes, before)) = self.listened_with.take() else { return };
        if changes == self.case.changes || self.case.ended.is_some() {
            return;
        }
        for binding in self.bindings() {
            if let Some(name) = self.case.listens_under(binding, &self.case.context, self.world)
                && self.case.listens_under(binding, &before, self.world).as_ref() != Some(&name)
            {
                let ask = EarlyCommand::Ask { case: self.case.id.clone(), started_at: self.case.started_at };
                self.case.send::<EarlyEvents>(&name, &ask);
            }
        }
    }

    /// As if the event had come a moment later.
    fn pass_on(&mut self, trigger: &str, event: &Json) {
        let (revision, number) = (&self.world.current, self.world.current_number);
        let delivery = revision.project.trigger(trigger).map(|trigger| Delivery::of(trigger, event, revision, number));
        if let Some(Ok(Some(delivery))) = delivery {
            delivery.send(self.case);
        }
    }

    fn key_if_new(&self, event: &Json) -> Option<String> {
        Some(digest(&[&event["source"].to_text(), &event["id"].to_text()]))
            .filter(|key| !self.case.events_seen.contains(key))
    }

    /// A binding may name the trigger that an event came by, in place of its type.
    fn bindings_wanting(&mut self, event: &Json, by: Option<&Name>) -> Vec<Name> {
        let context = Json::from(self.case.context.clone());
        let scope = self.scope.clone().with("$event", event.clone()).with("$context", context.clone());
        let renamed = by.map(|name| event.clone().merged(&serde_json::json!({"type": name}).into()));
        let mut bindings = Vec::new();
        for binding in self.bindings() {
            let Some(on) = &binding.on.cloud_event else { continue };
            let progress = self.case.bindings.get(&binding.name);
            let firings = progress.map_or(0, |it| it.fired as usize + it.events.len());
            let subject = ("binding", &*binding.name);
            let is_wanted = renamed.iter().chain([event]).any(|event| on.describes(event))
                && firings < binding.firings_max() as usize
                && on.filter().is_none_or(|filter| self.holds(filter, event, &scope, subject))
                && binding.when.as_ref().is_none_or(|when| self.holds(when, &context, &scope, subject));
            bindings.extend(is_wanted.then(|| binding.name.clone()));
        }
        bindings
    }
}
