//! A tenant's configuration.

use std::path::Path;
use std::sync::Arc;

use casehive_expr::{Json, Object};
use casehive_spec::{DefinitionId, Name, PROJECT_FILE, Revision, SourceFile, Sources};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Method, Need, Operation, Page, Problem, Result, Route, Session, Survey};

/// Checks a project's files and makes them the tenant's revision. Open cases keep their definitions and take the new
/// agents. The same files again change nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ApplyProject {
    /// casehive.yaml.
    pub project: Option<SourceFile>,
    pub definitions: Vec<SourceFile>,
    /// Where commands run, if the server has such a folder. Default: the server's own project folder.
    pub folder: Option<String>,
    /// Only say what would change.
    #[serde(default)]
    pub dry_run: bool,
    /// Also say what the change means for open cases, which takes a look at each.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub survey: bool,
}

impl ApplyProject {
    pub fn new(Sources { project, definitions, folder }: Sources, dry_run: bool) -> Self {
        Self { project, definitions, folder, dry_run, survey: false }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Applied {
    /// The revision now in force.
    pub revision: u64,
    pub dry_run: bool,
    /// Whether the files differ from the revision before.
    pub changed: bool,
    pub changes: Vec<Change>,
    /// Warnings.
    pub problems: Vec<casehive_spec::Problem>,
    /// If a survey was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open_cases: Option<Survey>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// `added`, `changed` or `removed`.
    pub change: String,
    /// `casehive.yaml`, or a definition.
    pub what: String,
}

impl Operation for ApplyProject {
    type Output = Applied;
    const ROUTE: Route = Route::new("applyProject", Method::Put, "/project", Need::Operator);

    async fn perform(self, session: &Session) -> Result<Applied> {
        // The server's own folder is not stored by name, so that a project can be moved with its store.
        let elsewhere =
            |folder: &String| Path::new(folder).is_dir() && Path::new(folder) != session.engine.options.folder;
        let sources =
            Sources { project: self.project, definitions: self.definitions, folder: self.folder.filter(elsewhere) };
        let checked = session.engine.aside(&session.tenant, move || casehive_spec::check(&sources)).await;
        let checked = checked.map_err(|_| Problem::invalid("the files cannot be read"))?;
        let Some(revision) = checked.revision.map(Arc::new) else {
            return Err(Problem { problems: checked.problems, ..Problem::invalid("the project's files have errors") });
        };
        let before = session.tenant.current();
        let changes = changes(&before.files, &revision);
        let open_cases = if self.survey { Some(session.survey(&before.files, &revision).await?) } else { None };
        let mut number = before.number;
        if !self.dry_run {
            number = session.engine.apply(&session.tenant, &revision).await?;
        }
        if number != before.number {
            let detail = Object::default().with("revision", number).with("changes", Json::of(&changes));
            session.audit(session.audit_entry(Self::ROUTE, detail)).await;
        }
        Ok(Applied {
            revision: number,
            dry_run: self.dry_run,
            changed: !changes.is_empty(),
            changes,
            problems: checked.problems,
            open_cases,
        })
    }
}

fn changes(before: &Revision, after: &Revision) -> Vec<Change> {
    // As text, because the order of keys matters under `completion`.
    let parts = |revision: &Revision| -> std::collections::BTreeMap<String, String> {
        let names = revision.definitions.iter().map(|definition| definition.id.to_string());
        let project =
            Some((PROJECT_FILE.to_owned(), &revision.documents.project)).filter(|(_, document)| !document.is_null());
        names
            .zip(&revision.documents.definitions)
            .chain(project)
            .map(|(name, document): (_, &Json)| (name, document.to_string()))
            .collect()
    };
    let (mut before, after) = (parts(before), parts(after));
    let mut changes = Vec::new();
    for (what, document) in after {
        let change = before.remove(&what).map_or(Some("added"), |old| (old != document).then_some("changed"));
        changes.extend(change.map(|change| Change { change: change.into(), what }));
    }
    changes.extend(before.into_keys().map(|what| Change { change: "removed".into(), what }));
    changes
}

/// Lists the definitions of the current revision, all on one page.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListDefinitions {}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Definition")]
pub struct DefinitionView {
    #[serde(flatten)]
    pub id: DefinitionId,
    pub title: Option<String>,
    pub summary: Option<String>,
    pub types: Vec<String>,
    pub labels: Vec<String>,
    pub bindings: Vec<Name>,
    pub goals: Vec<Name>,
    /// The JSON Schema of its starting context.
    #[serde(rename = "startSchema", default, skip_serializing_if = "Json::is_null")]
    pub start_schema: Json,
    pub revision: u64,
}

impl Operation for ListDefinitions {
    type Output = Page<DefinitionView>;
    const ROUTE: Route = Route::new("listDefinitions", Method::Get, "/case-definitions", Need::Read);

    async fn perform(self, session: &Session) -> Result<Self::Output> {
        let current = session.tenant.current();
        Ok(Page::whole(current.revision.definitions.iter().map(|definition| DefinitionView {
            id: definition.id.clone(),
            title: definition.title.clone(),
            summary: definition.summary.clone(),
            types: definition.types.clone(),
            labels: definition.labels.clone(),
            bindings: definition.spec.bindings.iter().map(|binding| binding.name.clone()).collect(),
            goals: definition.spec.goals.iter().map(|goal| goal.name.clone()).collect(),
            start_schema: definition.spec.start_schema.as_ref().map(|schema| schema.json().clone()).into(),
            revision: current.number,
        })))
    }
}
