//! The definitions that casehive runs for itself. They are in no revision, so a user can neither change nor start one.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::json;

use crate::{Definition, DefinitionId, Name, SourceFile, Sources, categories, check, sources};

const NAMESPACE: &str = "casehive";
const ONE_TASK: &str = "task";

impl DefinitionId {
    /// One task for whoever offers the capability: the context's `input` goes in, and `output` comes out.
    pub fn one_task(capability: &Name) -> Self {
        Self { name: capability.clone(), namespace: NAMESPACE.into(), version: ONE_TASK.into() }
    }

    pub fn research() -> Self {
        Self { name: sources::RESEARCH.into(), namespace: NAMESPACE.into(), version: "1".into() }
    }

    pub fn built_in(&self) -> Option<Arc<Definition>> {
        static MADE: Mutex<BTreeMap<DefinitionId, Arc<Definition>>> = Mutex::new(BTreeMap::new());
        let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
        if !made.contains_key(self) {
            let file = SourceFile { path: "built-in.yaml".into(), text: self.source()? };
            let revision = check(&Sources { definitions: vec![file], ..Sources::default() }).revision?;
            made.insert(self.clone(), revision.definitions.first()?.clone());
        }
        made.get(self).cloned()
    }

    fn source(&self) -> Option<String> {
        let Self { name, namespace, version } = self;
        let mut capability =
            json!({"name": name, "inputProjection": ".input", "outputProjection": "{output: ., done: true}"});
        if &**name == categories::REVISE_PROMPT {
            let properties = json!({"systemPrompt": {"type": "string"}});
            capability["resultSchema"] =
                json!({"type": "object", "required": ["systemPrompt"], "properties": properties});
        }
        let spec = json!({"capabilities": [capability], "bindings": [{"name": name, "capability": name}], "doneWhen": ".done"});
        match (&**namespace, &**version) {
            (NAMESPACE, ONE_TASK) => {
                Some(json!({"name": name, "namespace": namespace, "version": version, "spec": spec}).to_string())
            }
            _ => (*self == Self::research()).then(|| include_str!("research.yaml").into()),
        }
    }
}
