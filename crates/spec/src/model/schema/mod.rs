//! JSON Schemas, which validate within an expression's bounds.

mod metered;

use std::sync::{Arc, OnceLock};

use casehive_expr::{Bounds, Json, meter};
use jsonschema::{ValidationError, Validator};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Limits, SchemaError};
use metered::{Metered, Node};

/// To say why a value fails, the validator keeps an error for every branch of every `anyOf`, which under a recursive
/// schema can be billions. So it has this many steps, besides those that finding the verdict took.
const DESCRIBING_STEPS: u64 = 5000;

/// A JSON Schema that a result must meet.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(from = "Json")]
#[schemars(inline, with = "Json", extend("format" = "json-schema"))]
pub struct ResultSchema(Arc<(Json, Compiled)>);

type Compiled = OnceLock<Result<Validator<Metered>, SchemaError>>;

impl From<Json> for ResultSchema {
    fn from(schema: Json) -> Self {
        Self(Arc::new((schema, OnceLock::new())))
    }
}

impl ResultSchema {
    pub fn json(&self) -> &Json {
        &self.0.0
    }

    /// Says where and how a value falls short.
    pub fn validate(&self, value: &Json, bounds: Bounds) -> Result<(), SchemaError> {
        let validator = self.validator()?;
        let bounds = Bounds { stack_bytes: Limits::EXPRESSION_STACK_MAX.0, ..bounds };
        let instance = value.to_value();
        let before = meter::steps_taken();
        let verdict = meter::bounded(bounds, || validator.is_valid(Node(&instance)));
        if verdict.map_err(|_| SchemaError::TooCostly(bounds.steps))? {
            return Ok(());
        }
        let bounds = Bounds { steps: DESCRIBING_STEPS + 2 * (meter::steps_taken() - before), ..bounds };
        let all = meter::bounded(bounds, || validator.iter_errors(Node(&instance)).take(3).map(describe).collect());
        let first =
            |_| meter::bounded(bounds, || Vec::from_iter(validator.validate(Node(&instance)).err().map(describe)));
        let errors = all.or_else(first).unwrap_or_else(|_| vec![format!("{} does not fit it", value.preview())]);
        Err(SchemaError::Unmet(errors))
    }

    /// The same, but that any of its top keys may be left out.
    #[must_use]
    pub fn requiring_nothing(&self) -> Self {
        let Some(mut schema) = self.json().as_object().cloned() else { return self.clone() };
        schema.remove("required");
        Json::from(schema).into()
    }

    pub(crate) fn validator(&self) -> Result<&Validator<Metered>, SchemaError> {
        let compile = || {
            let built = jsonschema::options_for::<Metered>().build(&self.json().to_value());
            built.map_err(|error| SchemaError::Unusable(error.to_string()))
        };
        self.0.1.get_or_init(compile).as_ref().map_err(Clone::clone)
    }
}

fn describe(error: ValidationError) -> String {
    let what = error.masked_with(Json::from(error.instance().clone().into_owned()).preview()).to_string();
    match error.instance_path().as_str() {
        "" => what,
        path => format!("at {path}, {what}"),
    }
}
