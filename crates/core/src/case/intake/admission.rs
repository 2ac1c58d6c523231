//! What a starting context must be.

use casehive_expr::Object;
use casehive_spec::{Definition, Limits};

use crate::Refusal;
use crate::case::Start;
use crate::case::writes::{fits, refuse_forgery, without_own_keys};

impl Start {
    /// False if the sender has checked it, since a refusal would be heard by nobody.
    pub(in crate::case) fn needs_check(&self) -> bool {
        self.lineage.is_none() && self.carried.is_none()
    }

    /// Also takes casehive's own keys out of the context.
    pub fn check(&mut self, definition: &Definition, limits: &Limits) -> Result<(), Refusal> {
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
