//! Whether an agent's output will do.

use casehive_expr::{Json, Object};
use casehive_spec::Binding;

use super::Decider;
use crate::case::Failure;
use crate::case::firing::PartId;

impl Decider<'_, '_> {
    /// The output as the definition expects it, or why it will not do.
    pub(super) fn accept(
        &self,
        binding: &Binding,
        part: &PartId,
        agent: &str,
        capability: &str,
        mut output: Json,
    ) -> Result<Json, Failure> {
        let input = || self.case.input(part, self.definition, &self.scope);

        if let Some(offer) = self.world.agent(agent).and_then(|agent| agent.offer(capability)) {
            offer.result_schema.iter().try_for_each(|schema| schema.validate(&output, self.scope.bounds()))?;
            if let Some(jq) = &offer.output_projection {
                let scope = self.world.current.scope(self.definition).with("$input", input()?);
                output = jq.run(&output, &scope).map_err(Failure::of("the agent's output projection"))?;
            }
        }
        if let Some(declared) = self.definition.capability(capability) {
            declared.result_schema.iter().try_for_each(|schema| schema.validate(&output, self.scope.bounds()))?;
            if let Some(jq) = &declared.accept {
                let pair = Object::default().with("input", input()?).with("output", output.clone());
                let verdict = jq.run(&pair.into(), &self.scope).map_err(Failure::of("`accept`"))?;
                if verdict != Json::Bool(true) {
                    return Err(Failure::Unaccepted { output, rule: jq.source().into() });
                }
            }
        }
        // If it may become the firing's result, it must suit the projection: another agent may give a shape that does.
        let is_whole = self.case.seat(part).map_or(part.item.is_none(), |seat| seat.ask.input.is_empty());
        if is_whole && part.call.is_none() && !binding.compensation {
            self.project(binding, &output)?;
            if let Some(council) = self.case.council(&binding.name) {
                council.key(&output, &self.scope).map_err(Failure::of("`agreeOn`"))?;
            }
        }
        Ok(output)
    }
}
