//! The definitions that casehive runs for itself. They are in no revision, so a user can neither change nor start one.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use casehive_expr::Json;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Definition, DefinitionId, Name, Revision, SourceFile, Sources, categories, check, sources};

const NAMESPACE: &str = "casehive";
const ONE_TASK: &str = "task";
const JUDGE: &str = "judge";
const EVALUATION: &str = "evaluation";

/// What one arm of an evaluation runs. Its case has this in its context, beside the `rows` to be answered.
#[derive(Serialize, Deserialize)]
pub struct Evaluated {
    pub improvement: Name,
    pub arm: usize,
    /// That of the evolution which began it.
    pub version: u64,
    /// The one whose capability and private agents it takes.
    pub definition: DefinitionId,
    pub capability: Name,
    pub agent: Name,
    pub budget: f64,
}

impl Evaluated {
    pub const KEY: &str = "evaluated";

    /// It answers a few rows at a time, so that those which the budget has paid for are kept.
    pub fn definition(&self, revision: &Revision) -> Option<Arc<Definition>> {
        let place = revision.definitions.iter().position(|it| it.id == self.definition)?;
        let written = revision.documents.definitions.get(place)?;
        let declared =
            written["spec"]["capabilities"].items().iter().find(|it| it["name"].as_str() == Some(&self.capability));
        let own = json!({"name": self.capability, "inputProjection": "$item.input", "outputProjection": "{outputs: ($context.outputs + .)}"});
        let binding = json!({
        "name": EVALUATION, "capability": self.capability, "agents": [self.agent], "repeat": true,
        "when": "(.outputs | length) < (.rows | length)", "forEach": ".rows[(.outputs | length):][:5]",
        "onItemExhausted": "SKIP", "outcomePolicy": {"maxRerouteAttempts": 1},
        });
        let spec = json!({
        "capabilities": [declared.cloned().unwrap_or_default().merged(&own.into())], "bindings": [binding],
        "budget": {"tasks": u32::MAX, "cost": self.budget}, "doneWhen": "(.outputs | length) >= (.rows | length)",
        });
        let document = Json::of(&DefinitionId::evaluation())
            .merged(&json!({"semanticData": written["semanticData"], "spec": spec}).into());
        let mut definition: Definition = document.read().ok()?;
        definition.origin = Some(self.definition.clone());
        Some(Arc::new(definition))
    }
}

impl DefinitionId {
    /// One task for whoever offers the capability: the context's `input` goes in, and `output` comes out.
    pub fn one_task(capability: &Name) -> Self {
        Self { name: capability.clone(), namespace: NAMESPACE.into(), version: ONE_TASK.into() }
    }

    /// The same, for an answer that is feedback.
    pub fn judge(capability: &Name) -> Self {
        Self { version: JUDGE.into(), ..Self::one_task(capability) }
    }

    pub fn evaluation() -> Self {
        Self { name: EVALUATION.into(), namespace: NAMESPACE.into(), version: EVALUATION.into() }
    }

    pub fn is_evaluation(&self) -> bool {
        (&*self.namespace, &*self.version) == (NAMESPACE, EVALUATION)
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
            let properties = json!({"systemPrompt": {"type": "string"}, "alternatives": {"type": "array", "items": {"type": "string"}}});
            capability["resultSchema"] =
                json!({"type": "object", "required": ["systemPrompt"], "properties": properties});
        }
        if &**version == JUDGE {
            let (score, text) =
                (json!({"type": "number", "minimum": 0, "maximum": 1}), json!({"type": ["string", "null"]}));
            let properties = json!({"score": score, "note": text, "binding": text, "expected": {}});
            capability["resultSchema"] = json!({"type": "object", "required": ["score"], "properties": properties});
            capability["accept"] = "(.output.binding as $it | $it == null or any(.input.bindings[]; . == $it)) and (.output.note | length) <= 1000".into();
        }
        let spec = json!({"capabilities": [capability], "bindings": [{"name": name, "capability": name}], "doneWhen": ".done"});
        match (&**namespace, &**version) {
            (NAMESPACE, ONE_TASK | JUDGE) => {
                Some(json!({"name": name, "namespace": namespace, "version": version, "spec": spec}).to_string())
            }
            _ => (*self == Self::research()).then(|| include_str!("research.yaml").into()),
        }
    }
}
