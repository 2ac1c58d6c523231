//! Finds a case's precedents, and posts them to it.

use std::sync::Arc;
use std::time::Duration;

use casehive_core::case::{Case, Command, World, most_similar};
use casehive_core::lists;
use casehive_expr::Object;
use casehive_store::Query;
use tokio_util::task::AbortOnDropHandle;

use crate::runner::{Input, Place};

const RETRY_AFTER: Duration = Duration::from_secs(1);

pub(super) fn start(features: &Object, place: &Arc<Place>, world: &World) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(place.engine.spawn(recall(features.clone(), place.clone(), world.clone())))
}

async fn recall(features: Object, place: Arc<Place>, world: World) {
    let Some(recall) = &world.definition.spec.cbr else { return };
    let query = Query {
        list: lists::PRECEDENTS,
        name: Some(lists::precedents_of(&world.definition.id)),
        newest_first: true,
        limit: world.current.project.routing.recall_cases,
        ..Query::default()
    };
    let rows = loop {
        match place.engine.store.rows(&place.tenant.id, query.clone()).await {
            Ok(rows) => break rows,
            Err(error) => tracing::error!(tenant = %place.tenant.id, %error, "cannot read precedents"),
        }
        tokio::time::sleep(RETRY_AFTER).await;
    };
    let precedents =
        rows.iter().filter_map(|listed| casehive_expr::from_trusted_slice(listed.row.body.as_bytes()).ok());
    let experiences = most_similar(recall, &features, precedents.collect());
    place.post([Input::tell::<Case>(Command::Recalled { experiences })]);
}
