//! The few values that a case is shown with in a list.

use casehive_expr::{Json, KeyPath, Object};

use crate::case::{Case, CaseSummary, World};

const DEFAULT_COUNT: usize = 4;
const SHORT_BYTES: usize = 80;
const FIELD_BYTES_MAX: usize = 200;
/// How many of a starting context's values are looked at.
const LOOKED_AT_MAX: usize = 64;

/// Where a starting context has its first short values: at the top, and then one level down.
pub(in crate::case) fn default_paths(context: &Object) -> Vec<Vec<String>> {
    let top = context.iter().map(|(key, value)| (None, key, value));
    let objects = context.iter().filter_map(|(above, value)| Some((above, value.as_object()?)));
    let nested = objects.flat_map(|(above, object)| object.iter().map(move |(key, value)| (Some(above), key, value)));
    let short = top.chain(nested).take(LOOKED_AT_MAX).filter(|(above, key, value)| {
        is_short(value) && key.len() + above.map_or(0, |above| above.len()) <= SHORT_BYTES
    });
    let path = |(above, key, _)| Option::into_iter(above).chain([key]).map(ToString::to_string).collect();
    short.take(DEFAULT_COUNT).map(path).collect()
}

fn is_short(value: &Json) -> bool {
    match value {
        Json::Text(text) => !text.is_empty() && text.len() <= SHORT_BYTES,
        Json::Number(_) | Json::Bool(_) => true,
        Json::Null | Json::List(_) | Json::Object(_) => false,
    }
}

fn bounded(value: Json) -> Json {
    match &value {
        Json::Text(text) if text.len() > FIELD_BYTES_MAX => {
            format!("{}…", &text[..text.floor_char_boundary(FIELD_BYTES_MAX)]).into()
        }
        Json::List(_) | Json::Object(_) if value.size() > FIELD_BYTES_MAX => value.preview().into(),
        _ => value,
    }
}

impl CaseSummary {
    /// Its fields that have values, as text. Its key comes first, unless a field shows that.
    pub fn shown_fields(&self) -> Vec<(&str, String)> {
        let shown = self.fields.iter().filter(|(_, value)| !value.is_null());
        let mut shown: Vec<_> = shown.map(|(name, value)| (&**name, value.to_text())).collect();
        if let Some(key) = self.key.clone().filter(|key| shown.iter().all(|(_, value)| value != key)) {
            shown.insert(0, ("key", key));
        }
        shown
    }
}

impl Case {
    /// One whose expression fails is null. A case that casehive has suspended runs none.
    pub(super) fn fields(&self, world: &World) -> Object {
        let context = Json::from(self.context.clone());
        let Some(declared) = world.definition.spec.fields.as_ref().filter(|_| self.quarantine.is_none()) else {
            let field = |path: &Vec<String>| (path.join("."), bounded(KeyPath(path.clone()).find(&context).clone()));
            return self.default_fields.iter().map(field).collect();
        };
        let scope = world.scope();
        declared.iter().map(|(name, jq)| (&**name, bounded(jq.run(&context, &scope).unwrap_or_default()))).collect()
    }
}
