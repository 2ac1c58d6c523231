//! From a firing's result to the keys that it changes.

use casehive_expr::{Json, Object};
use casehive_spec::{Binding, Merge, Name};

use super::Decider;
use super::firing::EXHAUSTED;
use crate::case::event::Event;
use crate::case::writes::{fits, without_own_keys};
use crate::case::{Exceeded, Failure};
use crate::plan::Plan;

impl Decider<'_, '_> {
    /// Runs the binding's output projection.
    pub(super) fn project(&self, binding: &Binding, result: &Json) -> Result<Object, Failure> {
        let projected = match self.definition.output_projection(binding) {
            None => result.clone(),
            Some(jq) if let Some(value) = jq.run_simply(result, &self.scope) => value,
            Some(jq) => {
                let mut scope =
                    self.case.firing_scope(&binding.name, &self.scope).with("$context", self.case.context.clone());
                if jq.reads_of("$input").next().is_some() {
                    scope = scope.with("$input", self.inputs(&binding.name));
                }
                jq.run(result, &scope).map_err(Failure::of("the output projection"))?
            }
        };
        match projected {
            Json::Object(values) => Ok(without_own_keys(self.definition, &values)),
            Json::Null => Ok(Object::default()),
            other => Err(Failure::NotAnObject(other)),
        }
    }

    /// The input of a firing's one part, or the list of its items' inputs.
    fn inputs(&self, binding: &Name) -> Json {
        let Some(firing) = self.case.firing(binding) else { return Json::Null };
        let input =
            |index| self.case.input(&firing.part_id(binding, index), self.definition, &self.scope).unwrap_or_default();
        if let Plan::Each(items) = &firing.plan { (0..items.len()).map(input).collect() } else { input(0) }
    }

    /// Leaves out what only a person may write, and records the try unless it was an echo of the input.
    pub(super) fn without_forgery(&mut self, binding: &Binding, mut values: Object) -> Object {
        for key in self.definition.human_keys().iter().filter(|_| binding.human_task.is_none()) {
            let Some(value) = values.remove(key) else { continue };
            let echoed = self.case.firing(&binding.name).is_some_and(|firing| firing.context[key] == value);
            if !echoed && self.case.context[key] != value {
                self.record(Event::WriteRefused { binding: binding.name.clone(), key: key.clone() });
            }
        }
        values
    }

    /// Completes a firing by merging its values under the binding's strategy.
    pub(super) fn write_result(&mut self, binding: &Binding, values: Object, note: Option<String>) {
        let (mut wrote, mut lost) = (Object::default(), Vec::new());
        for (key, new) in values.iter() {
            let old = self.case.context.get(key);
            let contested = old.is_some_and(|old| !old.is_null() && old != new);
            let writer = self.case.writers.get(key);
            let value = match binding.conflict_resolver_strategy {
                Merge::DeepMerge => old.cloned().unwrap_or_default().merged(new),
                Merge::FirstWriterWins if contested => continue,
                Merge::Fail if contested && writer != Some(&Some(binding.name.clone())) => {
                    let first = match writer {
                        Some(Some(other)) => format!("binding `{other}`"),
                        Some(None) => "a signal".into(),
                        None => "the starting context".into(),
                    };
                    return self
                        .fault(format!("conflict on `{key}`: {first} and binding `{}` both wrote it", binding.name));
                }
                Merge::LastWriterWins | Merge::FirstWriterWins | Merge::Fail => new.clone(),
            };
            if contested && binding.conflict_resolver_strategy == Merge::LastWriterWins {
                lost.extend(self.unseen_writer(binding, key).map(|of| (key.to_string(), of)));
            }
            wrote.extend((old != Some(&value)).then(|| (key.clone(), value)));
        }
        if let Err(reason) = self.fits(&wrote) {
            return self.exhaust(binding, EXHAUSTED, reason);
        }
        for (key, of) in lost {
            self.record(Event::WriteLost { binding: binding.name.clone(), key, of });
        }
        self.record(Event::BindingCompleted { binding: binding.name.clone(), wrote, note });
        self.close_group(binding);
    }

    /// The other binding that has written a key since this one fired, unless this one's projection looks at that.
    fn unseen_writer(&self, binding: &Binding, key: &str) -> Option<Name> {
        let writer = self.case.writers.get(key)?.as_ref().filter(|writer| **writer != binding.name)?;
        let has_changed = self.case.firing(&binding.name)?.context[key] != self.case.context[key];
        (has_changed && !self.definition.builds_on(binding, key)).then(|| writer.clone())
    }

    pub(super) fn fits(&self, writes: &Object) -> Result<(), Exceeded> {
        fits(&self.case.context, writes, self.world.limits())
    }
}
