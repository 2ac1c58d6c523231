//! What a change to a project's files means for the cases that are open.

use std::sync::Arc;

use casehive_core::case::{Case, CaseSummary, Renames, Status, World};
use casehive_core::{CaseId, lists};
use casehive_spec::{DefinitionId, Revision};
use casehive_store::Query;
use futures_util::future::try_join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Result, Session};

const PAGE: usize = 64;
const EXAMINED_MAX: usize = 20_000;
const LISTED_MAX: usize = 100;

/// The open cases of the definitions that change.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Survey {
    /// How many stay on an older definition until they are upgraded.
    pub older: usize,
    /// Whether there are more, of which none was looked at. The limit is 20,000.
    pub has_more: bool,
    /// How many of them could not be upgraded as they are.
    pub stranded_count: usize,
    /// The first 100 of those.
    pub stranded: Vec<Stranded>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stranded {
    pub case_id: CaseId,
    pub reason: String,
}

impl Session {
    pub(crate) async fn survey(&self, before: &Revision, after: &Arc<Revision>) -> Result<Survey> {
        let (mut survey, changed) = (Survey::default(), changed_definitions(before, after));
        for status in Status::ALL.into_iter().filter(|status| !status.has_ended() && !changed.is_empty()) {
            let (query, mut next) =
                (Query { list: lists::CASES, status: Some(status.as_str().into()), ..Query::default() }, None);
            loop {
                let mut page = self.page::<CaseSummary>(query.clone(), Some(PAGE), next, |_| 0).await?;
                page.items.retain(|case| {
                    changed
                        .iter()
                        .any(|id| (&id.namespace, &id.name) == (&case.definition.namespace, &case.definition.name))
                });
                if survey.older >= EXAMINED_MAX && !page.items.is_empty() {
                    return Ok(Survey { has_more: true, ..survey });
                }
                survey.older += page.items.len();
                for stranded in try_join_all(page.items.into_iter().map(|it| self.examine(it.id, after)))
                    .await?
                    .into_iter()
                    .flatten()
                {
                    survey.stranded_count += 1;
                    survey.stranded.extend((survey.stranded.len() < LISTED_MAX).then_some(stranded));
                }
                next = page.next;
                if next.is_none() {
                    break;
                }
            }
        }
        Ok(survey)
    }

    async fn examine(&self, case_id: CaseId, files: &Arc<Revision>) -> Result<Option<Stranded>> {
        let seen = self.engine.read::<Case>(&self.tenant, &case_id).await?;
        let Some(world) = (*seen.world).clone().map(|world| World { files: files.clone(), ..world }) else {
            return Ok(None);
        };
        let refusal = move || world.upgraded().and_then(|to| seen.state.upgrade(&world, &to, &Renames::new())).err();
        let refusal = self.engine.compute(&self.tenant, refusal).await?;
        Ok(refusal.map(|refusal| Stranded { case_id, reason: refusal.to_string() }))
    }
}

/// Those that are changed or gone. A case keeps its `$config` too.
fn changed_definitions<'a>(before: &'a Revision, after: &Revision) -> Vec<&'a DefinitionId> {
    let has_new_config = before.project.config != after.project.config;
    let kept: Vec<_> = after.documents.definitions.iter().map(ToString::to_string).collect();
    let all = before.definitions.iter().zip(&before.documents.definitions);
    all.filter(|(_, document)| has_new_config || !kept.contains(&document.to_string())).map(|(it, _)| &it.id).collect()
}
