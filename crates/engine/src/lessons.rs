//! Keeping a case's lessons, and finding a model's examples among them.
//!
//! An index is built when a capability's examples are first wanted, and then follows every node's scorecards. It holds no
//! text: an example is read from the store, so one that has been replaced or pruned is never shown.

use std::collections::HashMap;
use std::sync::Arc;

use casehive_agents::Example;
use casehive_core::case::LessonLog;
use casehive_core::quality::{Found, Index, Lesson, Review, Scorecard, digest_of};
use casehive_core::{Stream, lists};
use casehive_expr::Json;
use casehive_spec::Name;
use casehive_store::{Cursor, Query};
use parking_lot::{Mutex, RwLock};
use tokio::sync::OnceCell;

use crate::reader::parse;
use crate::runner::{Driven, Place};
use crate::{Engine, Result, Tenant};

const PAGE: usize = 1000;

/// By capability.
#[derive(Default)]
pub(crate) struct Indexes(Mutex<HashMap<Name, Arc<Shelf>>>);

#[derive(Default)]
struct Shelf {
    index: RwLock<Index>,
    is_filled: OnceCell<()>,
}

impl Driven for Scorecard {
    type Local = ();
    type Hint = ();
    const IS_KEPT: bool = true;

    async fn world(&self, place: &Arc<Place>, commands: Option<&[&Review]>) -> Result<Option<Vec<Lesson>>> {
        let Place { engine, tenant, .. } = &**place;
        if commands.is_none_or(<[_]>::is_empty) {
            return Ok(None);
        }
        let replay = engine.replay_case(tenant, place.id(), LessonLog::default(), |log, case, world, it| {
            log.note(case, world, &it.event, it.at)
        });
        let (log, case) = Box::pin(replay).await?;
        let secrets = tenant.current().secrets.clone();
        let masked = log.into_lessons().into_iter().map(|lesson| lesson.masked(|value| secrets.mask_json(value)));
        Ok(case.exists().then(|| masked.collect()))
    }

    fn keep(self: &Arc<Self>, place: &Place) {
        for lesson in &self.lessons {
            let shelf = place.tenant.indexes.0.lock().get(&lesson.capability).cloned();
            shelf.inspect(|shelf| shelf.index.write().add(lesson));
        }
    }
}

impl Engine {
    /// The most similar last. `holds_out` leaves out any that has this very input.
    pub async fn examples(
        self: &Arc<Self>,
        tenant: &Arc<Tenant>,
        capability: &Name,
        input: &Json,
        count: usize,
        holds_out: bool,
    ) -> Result<Vec<Example>> {
        let shelf = tenant.indexes.0.lock().entry(capability.clone()).or_default().clone();
        shelf.is_filled.get_or_try_init(|| self.fill(&shelf, tenant, capability)).await?;
        let secrets = tenant.current().secrets.clone();
        let input = secrets.mask_json(input);
        loop {
            let nearest = shelf.index.read().nearest(&input, count, holds_out);
            let mut examples = Vec::new();
            for found in nearest.iter().rev() {
                match self.lesson_at(tenant, capability, found).await? {
                    Some(lesson) => {
                        let Lesson { case_id, input, right, .. } = lesson.masked(|value| secrets.mask_json(value));
                        examples.push(Example { case: case_id.to_string(), input, output: right });
                    }
                    None => shelf.index.write().remove(found),
                }
            }
            if examples.len() == nearest.len() {
                return Ok(examples);
            }
        }
    }

    async fn fill(self: &Arc<Self>, shelf: &Arc<Shelf>, tenant: &Arc<Tenant>, capability: &Name) -> Result<()> {
        let mut query = Query { name: Some(capability.to_string()), limit: PAGE, ..Query::default() };
        while let (lessons, last @ Some(_)) = self.lessons(tenant, query.clone()).await? {
            let shelf = shelf.clone();
            self.aside(tenant, move || lessons.iter().for_each(|lesson| shelf.index.write().add(lesson))).await?;
            query.after = last;
        }
        Ok(())
    }

    async fn lesson_at(&self, tenant: &Tenant, capability: &Name, found: &Found) -> Result<Option<Lesson>> {
        let query = Query { stream: Some(Scorecard::address(&found.case)), limit: PAGE, ..Query::default() };
        let is_it =
            |it: &Lesson| it.capability == *capability && !it.right.is_null() && digest_of(&it.input) == found.input;
        Ok(self.lessons(tenant, query).await?.0.into_iter().filter(is_it).max_by_key(|it| it.scored_at))
    }

    /// A page of them, and where it ends.
    pub(crate) async fn lessons(&self, tenant: &Tenant, query: Query) -> Result<(Vec<Lesson>, Option<Cursor>)> {
        let rows = self.store.rows(&tenant.id, Query { list: lists::LESSONS, ..query }).await?;
        let lessons = rows.iter().map(|listed| parse(&listed.row.body, None, "a row")).collect::<Result<_>>()?;
        Ok((lessons, rows.last().map(|last| last.cursor.clone())))
    }
}
