//! An agent that is a list of steps, each of which gets the output of the one before.

use casehive_expr::{Json, Template};
use casehive_spec::{Body, Outcome, Steps};

use crate::Call;

pub(crate) fn are_pure(steps: &Steps) -> bool {
    steps.iter().flatten().all(|(_, step)| step.set.is_some())
}

pub(crate) fn compute(call: &Call) -> Outcome {
    let Body::Steps(steps) = call.agent.body() else { return Outcome::Failed("the agent has no steps".into()) };
    let mut sets = steps.iter().flatten().filter_map(|(name, step)| Some((name, step.set.as_ref()?)));
    sets.try_fold(call.request(), |data, (name, template)| set(name, template, &data, call))
        .map_or_else(|end| end, Outcome::Output)
}

fn set(name: &str, template: &Template, data: &Json, call: &Call) -> Result<Json, Outcome> {
    match template.render(data, &call.scope.clone().with("$input", call.input.clone())) {
        Ok(value) if value.size() > call.limits.output.0 => Err(call.too_large()),
        Ok(value) => Ok(value),
        Err(error) => Err(Outcome::Failed(format!("step `{name}`: {error}"))),
    }
}
