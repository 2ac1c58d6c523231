//! What a research case starts with. The review itself is a built-in definition.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use casehive_core::evolution::{Command, Improvement, Status, category_of};
use casehive_core::{CaseId, Refusal};
use casehive_expr::Json;
use casehive_spec::{Agent, Name, areas, categories, sources};
use serde_json::{Value, json};

use crate::{Engine, Result, Tenant};

const DOCUMENTS_MAX: usize = 500;
/// Only so much of each document is read.
const DOCUMENT_BYTES_MAX: u64 = 16 << 10;

impl Engine {
    /// With no area, the question is about the weakest of those that measure results.
    pub async fn research(
        self: &Arc<Self>,
        tenant: &Arc<Tenant>,
        question: Option<String>,
        area: Option<Name>,
    ) -> Result<CaseId> {
        let (current, health) = (tenant.current(), self.health(tenant, None, None).await?);
        let measured = health.areas.iter().filter(|it| it.measures_results && it.measured().is_some());
        let weakest = measured.min_by(|a, b| a.score.total_cmp(&b.score)).map_or(areas::EXECUTION, |it| &it.id);
        let area = area.as_deref().unwrap_or(weakest);
        let blamed = &health.area(area).ok_or_else(|| Refusal::Invalid(format!("there is no area `{area}`")))?.blame;
        let suspect = |it: &casehive_core::health::Blame| {
            let category = it.cause.map_or(Some(categories::PROMPT), category_of)?;
            Some(json!({"target": current.agent(it.agent.as_ref()?)?.target(), "category": category}))
        };
        let (project, folder) =
            (&current.files.project, current.folder.join(&current.files.project.evolution.research_folder));
        let read = self.aside(tenant, move || documents(&folder)).await?;
        let mut library =
            read.map_err(|error| Refusal::Invalid(format!("cannot read the research folder: {error}")))?;
        library.extend(current.evolution.all().rev().filter_map(precedent).take(DOCUMENTS_MAX));
        let context = Json::from(json!({
            "question": question, "area": area, "library": library,
            "searcher": project.agents.iter().any(|agent| agent.offers(sources::RESEARCH_SEARCH)),
            "screener": project.agents.iter().any(|agent| agent.offers(sources::RESEARCH_SCREEN)),
            "categories": project.evolution.category_names().collect::<Vec<_>>(),
            "suspects": blamed.iter().filter_map(suspect).collect::<Vec<_>>(),
            "agents": current.files.agents().map(Agent::target).collect::<Vec<_>>(),
        }));
        if context.size() > project.limits.context.0 {
            return Err(Refusal::TooLarge(format!(
                "the documents have {} bytes, which is over limits.context",
                context.size()
            ))
            .into());
        }
        let state = self.evolve(tenant, Command::Research(context.as_object().cloned().unwrap_or_default())).await?;
        Ok(state.system_case_of(sources::RESEARCH).cloned().unwrap_or_default())
    }
}

/// The Markdown and text files in a folder and those under it.
fn documents(folder: &Path) -> std::io::Result<Vec<Value>> {
    let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join("**/*");
    let paths = glob::glob(&pattern.to_string_lossy()).map_err(std::io::Error::other)?.flatten();
    let read = |path: std::path::PathBuf| {
        let mut bytes = Vec::new();
        std::fs::File::open(&path)?.take(DOCUMENT_BYTES_MAX).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_start_matches('\u{feff}').trim();
        let title = text.lines().next().unwrap_or_default().trim_start_matches(['#', ' ']);
        Ok(json!({"id": path.strip_prefix(folder).unwrap_or(&path).to_string_lossy(), "title": title, "text": text}))
    };
    paths
        .filter(|path| path.is_file() && path.extension().is_some_and(|it| it == "md" || it == "txt"))
        .take(DOCUMENTS_MAX)
        .map(read)
        .collect()
}

/// An improvement that was tried, as a document. One that was not kept counts against its category.
fn precedent(it: &Improvement) -> Option<Value> {
    let (category, status) =
        (it.category.as_ref().filter(|_| it.started_at.is_some() && !it.is_open())?, Json::of(&it.status).to_text());
    let text = format!(
        "A change of {category} to the agent {} ended {status} as {}. {}",
        it.target,
        it.id,
        it.reason.as_ref()?
    );
    Some(json!({"id": it.id, "title": category, "text": text, "against": it.status != Status::Kept}))
}
