//! What may be written to a context.

use casehive_expr::{Json, Object};
use casehive_spec::{Definition, Limits};

use super::{DIAGNOSTICS, EXPERIENCES, Exceeded};
use crate::Refusal;

pub(super) fn is_own_key(definition: &Definition, key: &str) -> bool {
    let spec = &definition.spec;
    key == DIAGNOSTICS
        || (key == "milestones" && !spec.milestones.is_empty())
        || (key == EXPERIENCES && spec.cbr.is_some())
}

/// An agent that is given the whole context often gives it back, with casehive's own keys as they were then.
pub(super) fn without_own_keys(definition: &Definition, values: &Object) -> Object {
    let mut values = values.clone();
    for key in [DIAGNOSTICS, "milestones", EXPERIENCES].into_iter().filter(|key| is_own_key(definition, key)) {
        values.remove(key);
    }
    values
}

/// An approval must come from the inbox.
pub(super) fn refuse_forgery<'k>(
    definition: &Definition,
    mut keys: impl Iterator<Item = &'k str>,
) -> Result<(), Refusal> {
    match keys.find(|key| definition.human_keys().contains(*key)) {
        Some(key) => Err(Refusal::Forbidden(format!("only a human task writes `{key}`; answer it in the inbox"))),
        None => Ok(()),
    }
}

/// Whether a context stays within its limits once these keys are written.
pub(super) fn fits(context: &Object, writes: &Object, limits: &Limits) -> Result<(), Exceeded> {
    let replaced: usize = writes.keys().filter_map(|key| Some(key.len() + context.get(key)?.size())).sum();
    let size = context.size() + writes.size() - replaced;
    if size > limits.context.0 {
        return Err(Exceeded::ContextSize { bytes: size, limit: limits.context });
    }
    match (writes.depth(), limits.json_depth) {
        (depth, limit) if depth > limit => Err(Exceeded::ContextDepth { depth, limit }),
        _ => Ok(()),
    }
}

/// The top-level keys that a signal writes, with their new values.
pub(super) fn signalled(context: &Object, path: &[String], value: &Json, append: bool) -> Object {
    fn put(under: &Json, path: &[String], value: &Json, append: bool) -> Json {
        match path.split_first() {
            Some((key, rest)) => under
                .as_object()
                .cloned()
                .unwrap_or_default()
                .with(&**key, put(&under[key], rest, value, append))
                .into(),
            None if append => {
                let mut list = under.as_list().cloned().unwrap_or_default();
                list.push(value.clone());
                list.into()
            }
            None => value.clone(),
        }
    }
    match path.split_first() {
        Some((key, rest)) => Object::default().with(&**key, put(&context[key], rest, value, append)),
        None => value.as_object().cloned().unwrap_or_default(),
    }
}
