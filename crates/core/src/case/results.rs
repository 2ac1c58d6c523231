//! What the results of a firing add up to, while it holds them.

use casehive_expr::{Json, Object};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::firing::Firing;

/// A value of this size is worth looking for in the context.
const ECHO_BYTES_MIN: usize = 256;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ResultSizes {
    pub total: usize,
    /// Without what they give back of the firing's context, which is held only once.
    pub own: usize,
}

impl Firing {
    pub fn add_result(&mut self, index: usize, mut result: Json) {
        self.sizes.total += result.size();
        self.sizes.own += result.size();
        if let Json::Object(values) = &mut result {
            for (key, echo) in echoes(values, &self.context) {
                self.sizes.own -= echo.size();
                values.insert(key, echo);
            }
        }
        self.results.insert(index, result);
    }
}

/// The large values of a result that the context has too, each as the context's own copy.
fn echoes(result: &Object, context: &Object) -> Vec<(casehive_expr::Text, Json)> {
    let original = |value: &Json| context.values().find(|it| it.size() == value.size() && *it == value).cloned();
    let large = result.iter().filter(|(_, value)| value.size() >= ECHO_BYTES_MIN);
    large.filter_map(|(key, value)| Some((key.clone(), original(value)?))).collect()
}

impl Serialize for Firing {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

/// The sizes are not stored.
impl<'de> Deserialize<'de> for Firing {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut firing = Self::deserialize(deserializer)?;
        for (index, result) in std::mem::take(&mut firing.results) {
            firing.add_result(index, result);
        }
        Ok(firing)
    }
}
