//! Signals: values that are written to a case from outside.

use casehive_expr::{Json, KeyPath};

use super::Decider;
use crate::Refusal;
use crate::access::Caller;
use crate::case::event::Event;
use crate::case::writes::{is_own_key, refuse_forgery, signalled};

impl Decider<'_, '_> {
    pub(super) fn signal(&mut self, path: &str, value: Json, append: bool, by: &Caller) -> Result<(), Refusal> {
        self.must_be_open()?;
        let path = self.signal_path(path, &value)?;
        if append {
            self.must_hold_list(&path)?;
        }
        let writes = signalled(&self.case.context, &path, &value, append);
        if let Some(key) = writes.keys().find(|key| is_own_key(self.definition, key)) {
            return Err(Refusal::Forbidden(format!("only casehive writes `{key}`")));
        }
        if !by.operator && self.case.system.is_some() {
            return Err(Refusal::Forbidden(
                "casehive runs this case for itself, so only the operator may signal it".into(),
            ));
        }
        if !by.operator {
            refuse_forgery(self.definition, writes.keys().map(|key| &**key))?;
        }
        self.fits(&writes).map_err(|limit| Refusal::TooLarge(limit.to_string()))?;
        self.record(Event::SignalReceived { path, value, append, by: by.name.clone() });
        Ok(())
    }

    fn must_hold_list(&self, path: &[String]) -> Result<(), Refusal> {
        match KeyPath(path.to_vec()).find(&self.case.context.clone().into()) {
            Json::Null | Json::List(_) => Ok(()),
            other => {
                Err(Refusal::Invalid(format!("only a list can be appended to, and this holds {}", other.preview())))
            }
        }
    }

    fn signal_path(&self, text: &str, value: &Json) -> Result<Vec<String>, Refusal> {
        let invalid = |message| Err(Refusal::Invalid(message));
        let path: Vec<String> = match text.strip_prefix('.').unwrap_or(text) {
            "" if value.as_object().is_none() => {
                return invalid("a signal to `.` must be an object of keys to write".into());
            }
            "" => Vec::new(),
            keys => keys.split('.').map(str::to_owned).collect(),
        };
        if path.iter().any(|key| key.is_empty() || key.contains(['[', ']']))
            || path.len() > self.world.limits().json_depth
        {
            return invalid("a signal's path is keys with dots between them, such as `order.status`".into());
        }
        let context = self.case.context.clone().into();
        for above in (1..path.len()).map(|length| KeyPath(path[..length].to_vec())) {
            let found = above.find(&context);
            if !found.is_null() && found.as_object().is_none() {
                return invalid(format!("cannot write under `{above}`, which holds {}", found.preview()));
            }
        }
        Ok(path)
    }
}
