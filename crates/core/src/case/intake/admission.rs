//! What a starting context must be.

use casehive_expr::{Json, Object};
use casehive_spec::{Definition, Limits, Revision};

use crate::Refusal;
use crate::case::Start;
use crate::case::writes::{fits, refuse_forgery, without_own_keys};

const KEY_BYTES_MAX: usize = 255;

impl Start {
    /// False if the sender has checked it, since a refusal would be heard by nobody.
    pub(in crate::case) fn needs_check(&self) -> bool {
        self.lineage.is_none() && self.carried.is_none() && self.key.is_none() && self.trigger.is_none()
    }

    /// Checks it, and gives it its key.
    pub fn admitted(mut self, definition: &Definition, revision: &Revision) -> Result<Self, Refusal> {
        self.check(definition, &revision.project.limits)?;
        let Some(jq) = &definition.spec.key else { return Ok(self) };
        self.key = match jq.run(&self.context.clone().into(), &revision.scope(definition)) {
            Ok(Json::Null) => None,
            Ok(key) => Some(key.canonical().to_text()),
            Err(cause) => return Err(Refusal::Invalid(format!("`key` failed: {cause}"))),
        };
        match self.key.as_ref().map(String::len).filter(|bytes| !(1..=KEY_BYTES_MAX).contains(bytes)) {
            Some(bytes) => Err(Refusal::Invalid(format!("`key` gave {bytes} bytes; a key has 1 to {KEY_BYTES_MAX}"))),
            None => Ok(self),
        }
    }

    /// Also takes casehive's own keys out of the context.
    pub(in crate::case) fn check(&mut self, definition: &Definition, limits: &Limits) -> Result<(), Refusal> {
        self.context = without_own_keys(definition, &self.context);
        fits(&Object::default(), &self.context, limits).map_err(|limit| Refusal::TooLarge(limit.to_string()))?;
        if self.untrusted {
            let written = self.context.iter().filter(|(_, value)| !value.is_null());
            refuse_forgery(definition, written.map(|(key, _)| &**key))?;
        }
        let Some(schema) = definition.spec.start_schema.as_ref().filter(|_| self.system.is_none()) else {
            return Ok(());
        };
        let met = schema.validate(&self.context.clone().into(), limits.bounds());
        met.map_err(|why| Refusal::Invalid(format!("the context does not meet `startSchema`: {why}")))
    }
}
