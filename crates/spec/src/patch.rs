//! Changes that lie over a project's files: a JSON merge patch (RFC 7386) on a target, kept as its single edits.

use casehive_expr::{Json, Object};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Agent, Documents, Name, PROJECT_FILE, Revision, Severity, SourceFile, Sources, check, nearest};
use crate::{FirstError, PatchError};

/// The target that is not an agent.
pub const ROUTING: &str = "routing";
const AGENTS: &str = "agents/";

/// One value that a patch changes. Null stands for a key that is not there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Edit {
    pub path: Vec<String>,
    pub before: Json,
    pub after: Json,
    /// What the files had. The edit holds only while they still do, so that the user wins.
    pub base: Json,
    /// Whether the files had the map that it is in. If they lose that, the edit must not bring it back.
    pub anchored: bool,
}

impl Edit {
    pub fn holds(&self, files: &Revision, target: &str) -> bool {
        files.part(target).is_some_and(|part| {
            *at(part, &self.path) == self.base && !(self.anchored && at(part, self.parent()).is_null())
        })
    }

    fn parent(&self) -> &[String] {
        &self.path[..self.path.len().saturating_sub(1)]
    }

    /// The edits as one merge patch.
    pub fn patch<'a>(edits: impl IntoIterator<Item = &'a Self>) -> Json {
        edits.into_iter().fold(Json::Null, |all, edit| all.merged(&edit.after.clone().under(&edit.path)))
    }
}

impl Agent {
    pub fn target(&self) -> Name {
        format!("{AGENTS}{}", self.id).as_str().into()
    }
}

impl Revision {
    /// A target as it is stored, given one in which a private agent may go by its bare name.
    pub fn target(&self, written: &str) -> Result<Name, PatchError> {
        if written == ROUTING {
            return Ok(ROUTING.into());
        }
        let name = written.strip_prefix(AGENTS).ok_or_else(|| PatchError::BadTarget(written.into()))?;
        let named: Vec<_> = self.agents().filter(|agent| &*agent.name == name).collect();
        match (self.targeted(written), &named[..]) {
            (Some(agent), _) | (None, &[agent]) => Ok(agent.target()),
            (None, [first, ..]) => Err(PatchError::AmbiguousAgent(first.target())),
            (None, []) => {
                let near = nearest(name, self.agents().map(|agent| &*agent.name)).map(str::to_owned);
                Err(PatchError::UnknownAgent { name: name.into(), near })
            }
        }
    }

    pub fn targeted(&self, target: &str) -> Option<&Agent> {
        self.agents().find(|agent| Some(&*agent.id) == target.strip_prefix(AGENTS))
    }

    /// Which definition, if any, has the target; and the way to it there.
    fn locate(&self, target: &str) -> Option<(Option<usize>, Vec<String>)> {
        let within = |agents: &[Agent], keys: &[&str]| {
            let index = agents.iter().position(|agent| &*agent.target() == target)?;
            Some(keys.iter().map(|key| (*key).to_owned()).chain([index.to_string()]).collect())
        };
        let shared =
            if target == ROUTING { Some(vec![ROUTING.into()]) } else { within(&self.project.agents, &["agents"]) };
        let mut definitions = self.definitions.iter().enumerate();
        shared.map(|path| (None, path)).or_else(|| {
            definitions.find_map(|(index, it)| Some((Some(index), within(&it.spec.workers, &["spec", "workers"])?)))
        })
    }

    /// The target as it is written.
    pub fn part(&self, target: &str) -> Option<&Json> {
        let (definition, path) = self.locate(target)?;
        Some(at(
            definition.map_or(Some(&self.documents.project), |index| self.documents.definitions.get(index))?,
            &path,
        ))
    }

    fn patch(&self, documents: &mut Documents, target: &str, patch: &Json) {
        let Some((definition, path)) = self.locate(target) else { return };
        let document =
            definition.and_then(|index| documents.definitions.get_mut(index)).unwrap_or(&mut documents.project);
        *document = replaced(document, &path, patched(at(document, &path), patch));
    }

    /// What a patch would change in this revision, which is `files` with earlier edits made; or why it cannot be made.
    pub fn edits(&self, files: &Self, target: &str, patch: &Json) -> Result<Vec<Edit>, PatchError> {
        let (Some(before), Some(base)) = (self.part(target), files.part(target)) else {
            return Err(PatchError::TargetGone(target.into()));
        };
        if patch.as_object().is_none() {
            return Err(PatchError::NotAnObject(patch.preview()));
        }
        let mut documents = self.documents.clone();
        self.patch(&mut documents, target, patch);
        let after = documents.checked().map_err(PatchError::LeavesError)?;
        let mut edits = Vec::new();
        differences(before, after.part(target).ok_or(PatchError::Renames)?, &mut Vec::new(), &mut edits);
        for edit in &mut edits {
            (edit.base, edit.anchored) = (at(base, &edit.path).clone(), !at(base, edit.parent()).is_null());
        }
        if edits.is_empty() { Err(PatchError::ChangesNothing) } else { Ok(edits) }
    }

    /// With a merge patch for each of some agents, by name.
    pub fn with_agents_patched(&self, patches: &Object) -> Result<Self, PatchError> {
        let mut documents = self.documents.clone();
        for (name, patch) in patches.iter() {
            patch.as_object().ok_or_else(|| PatchError::NotAnObject(patch.preview()))?;
            self.patch(&mut documents, &self.target(&format!("{AGENTS}{name}"))?, patch);
        }
        let checked = documents.checked().map_err(PatchError::LeavesError)?;
        Ok(Self { documents: Documents { folder: documents.folder, ..checked.documents }, ..checked })
    }

    /// With no definition's `resultSchema` or `accept`, so that part of an output will do.
    pub fn accepting_anything(&self) -> serde_json::Result<Self> {
        let lenient = serde_json::json!({"resultSchema": null, "accept": null}).into();
        let mut documents = self.documents.clone();
        for document in documents.definitions.iter_mut().filter(|it| !it["spec"]["capabilities"].is_null()) {
            let capabilities =
                document["spec"]["capabilities"].items().iter().map(|it| patched(it, &lenient)).collect();
            *document = replaced(document, &["spec".into(), "capabilities".into()], capabilities);
        }
        Self::load(documents)
    }

    /// The files with more agents, each as it would be written, and with those of the edits made that still hold.
    /// An edit that has a mark is on trial, and its agent keeps separate evidence under that mark.
    pub fn amended<'a>(
        &self,
        agents: &[Json],
        changes: impl Iterator<Item = (&'a Name, &'a [Edit], Option<&'a Name>)>,
    ) -> serde_json::Result<Self> {
        let (mut documents, mut marks) = (self.documents.clone(), Vec::new());
        for (target, edits, mark) in changes {
            for edit in edits.iter().filter(|edit| edit.holds(self, target)) {
                self.patch(&mut documents, target, &Edit::patch([edit]));
            }
            marks.extend(mark.map(|mark| (target, mark)));
        }
        let project = documents.project.as_object().cloned().unwrap_or_default();
        let all: Json = project["agents"].items().iter().chain(agents).cloned().collect();
        documents.project = project.with("agents", all).into();
        let mut revision = Self::load(documents)?;
        let private = revision.definitions.iter_mut().filter_map(std::sync::Arc::get_mut);
        for agent in revision.project.agents.iter_mut().chain(private.flat_map(|it| &mut it.spec.workers)) {
            if let Some((_, mark)) = marks.iter().find(|(target, _)| **target == agent.target()) {
                agent.evidence_id = format!("{} {mark}", agent.id).as_str().into();
            }
        }
        Ok(revision)
    }
}

impl Documents {
    /// JSON is YAML, so these are checked as files are. Gives the first error.
    pub(crate) fn checked(&self) -> Result<Revision, FirstError> {
        let file = |document: &Json| SourceFile { path: PROJECT_FILE.into(), text: document.to_string() };
        let (project, definitions) = (Some(file(&self.project)), self.definitions.iter().map(file).collect());
        let checked = check(&Sources { project, definitions, folder: None });
        let error = checked.problems.into_iter().find(|problem| problem.severity == Severity::Error);
        checked
            .revision
            .ok_or_else(|| error.map(|it| FirstError { message: it.message, help: it.help }).unwrap_or_default())
    }
}

fn at<'a>(value: &'a Json, path: &[String]) -> &'a Json {
    path.iter()
        .fold(value, |value, step| step.parse().ok().and_then(|n: usize| value.items().get(n)).unwrap_or(&value[step]))
}

fn replaced(value: &Json, path: &[String], new: Json) -> Json {
    let Some((step, rest)) = path.split_first() else { return new };
    let inner = replaced(at(value, &path[..1]), rest, new);
    match value {
        Json::List(items) => items
            .iter()
            .enumerate()
            .map(|(n, item)| if n.to_string() == *step { &inner } else { item })
            .cloned()
            .collect(),
        other => other.as_object().cloned().unwrap_or_default().with(&**step, inner).into(),
    }
}

/// A map that the patch leaves empty goes too.
fn patched(value: &Json, patch: &Json) -> Json {
    let Some(changes) = patch.as_object() else { return patch.clone() };
    let mut map = value.as_object().cloned().unwrap_or_default();
    for (key, change) in changes.iter() {
        match patched(&value[key], change) {
            Json::Null => drop(map.remove(key)),
            Json::Object(inner) if inner.is_empty() && value[key] != inner.clone().into() => drop(map.remove(key)),
            new => map.insert(key.clone(), new),
        }
    }
    map.into()
}

/// Goes into a map that is added or removed, so that a null on a parent key is seen as all that it takes away.
fn differences(before: &Json, after: &Json, path: &mut Vec<String>, edits: &mut Vec<Edit>) {
    let are_maps = [before, after].iter().all(|value| value.is_null() || value.as_object().is_some());
    let keys = [before, after].into_iter().filter_map(Json::as_object).flat_map(|map| map.keys());
    let keys: indexmap::IndexSet<_> = keys.filter(|_| are_maps).collect();
    if keys.is_empty() && before != after && !path.is_empty() {
        edits.push(Edit {
            path: path.clone(),
            before: before.clone(),
            after: after.clone(),
            base: Json::Null,
            anchored: false,
        });
    }
    for key in keys {
        path.push(key.to_string());
        differences(&before[key], &after[key], path, edits);
        path.pop();
    }
}
