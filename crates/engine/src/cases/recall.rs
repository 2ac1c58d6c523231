//! Finds a case's precedents, and posts them to it.

use std::sync::Arc;
use std::time::Duration;

use casehive_core::case::{Case, Command, World, most_similar};
use casehive_core::lists;
use casehive_expr::{Object, from_trusted_slice};
use casehive_store::{PageSize, Query};
use tokio_util::task::AbortOnDropHandle;

use crate::runner::{Input, Place};

const RETRY_AFTER: Duration = Duration::from_secs(1);

pub(super) fn start(features: &Object, place: &Arc<Place>, world: &World) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(place.engine.spawn(recall(features.clone(), place.clone(), world.clone())))
}

async fn recall(features: Object, place: Arc<Place>, world: World) {
    let mut query = Query {
        list: lists::PRECEDENTS,
        name: Some(lists::precedents_of(&world.definition.id)),
        newest_first: true,
        limit: world.current.project.routing.recall_cases,
        ..Query::default()
    };
    let mut rows = Vec::new();
    while query.limit > 0 {
        match place.engine.store.rows(&place.tenant.id, query.clone()).await {
            Ok(page) => {
                let is_full = PageSize::of(query.limit).is_reached_by(page.iter().map(|it| it.row.body.len()));
                query.limit = if is_full { query.limit - page.len() } else { 0 };
                query.after = page.last().map(|last| last.cursor.clone());
                rows.extend(page);
            }
            Err(error) => {
                tracing::error!(tenant = %place.tenant.id, %error, "cannot read precedents");
                tokio::time::sleep(RETRY_AFTER).await;
            }
        }
    }
    let bytes = rows.iter().map(|listed| listed.row.body.len()).sum();
    let search = move || {
        let precedents = rows.iter().filter_map(|listed| from_trusted_slice(listed.row.body.as_bytes()).ok());
        let similar = |recall| most_similar(recall, &features, precedents.collect());
        world.definition.spec.cbr.as_ref().map(similar).unwrap_or_default()
    };
    if let Ok(experiences) = place.engine.sized(&place.tenant, bytes, search).await {
        place.post([Input::tell::<Case>(Command::Recalled { experiences })]);
    }
}
