//! Whether an agent's output will do.

use casehive_expr::{Json, Object};
use casehive_spec::Binding;

use super::Decider;
use crate::case::event::Tried;

impl Decider<'_, '_> {
    /// The output as the definition expects it, or why it will not do.
    pub(super) fn accept(&self, binding: &Binding, tried: &Tried, mut output: Json) -> Result<Json, String> {
        let input = || self.case.input(&tried.part, self.definition, &self.scope);
        let unmet = |error| format!("the output does not meet resultSchema: {error}");
        if let Some(offer) = self.world.agent(&tried.agent).and_then(|agent| agent.offer(&tried.capability)) {
            offer.result_schema.iter().try_for_each(|schema| schema.validate(&output)).map_err(unmet)?;
            if let Some(jq) = &offer.output_projection {
                let scope = self.world.current.scope(self.definition).with("$input", input()?);
                output = jq
                    .run(&output, &scope)
                    .map_err(|error| format!("the agent's output projection failed: {error}"))?;
            }
        }
        if let Some(declared) = self.definition.capability(&tried.capability) {
            declared.result_schema.iter().try_for_each(|schema| schema.validate(&output)).map_err(unmet)?;
            if let Some(jq) = &declared.accept {
                let pair = Object::default().with("input", input()?).with("output", output.clone());
                let verdict = jq.run(&pair.into(), &self.scope).map_err(|error| format!("`accept` failed: {error}"))?;
                if verdict != Json::Bool(true) {
                    return Err(format!("the output {} was not accepted by `{}`", output.preview(), jq.source()));
                }
            }
        }
        // If it may become the firing's result, it must suit the projection: another agent may give a shape that does.
        if self.case.seat(&tried.part).map_or(tried.part.item.is_none(), |seat| seat.ask.input.is_empty()) {
            self.project(binding, &output)?;
            self.case
                .council(&binding.name)
                .iter()
                .try_for_each(|council| council.key(&output, &self.scope).map(drop))?;
        }
        Ok(output)
    }
}
