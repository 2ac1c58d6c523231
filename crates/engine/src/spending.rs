//! What a tenant has spent, against its `costPerDay` and its cost caps. The store's counters are the record; this follows
//! them in memory, so that every dispatch can be checked.

use std::collections::HashMap;
use std::sync::Arc;

use casehive_core::cap::{CostCap, Limit};
use casehive_core::routing::Hold;
use casehive_core::{Time, counter};
use casehive_spec::{Name, add_cost};
use parking_lot::Mutex;

use crate::runner::{Driven, Place};
use crate::{Engine, Result, Tenant};

const DAY_MILLIS: i64 = 86_400_000;

#[derive(Default)]
pub(crate) struct Spending(Mutex<Books>);

#[derive(Default)]
struct Books {
    /// A day in UTC, and its cost.
    today: (i64, f64),
    /// The latest limit that this node has seen of each, and its cases' cost once one of them has needed that.
    caps: HashMap<Name, (CostCap, Option<f64>)>,
}

impl Books {
    fn today(&mut self, now: Time) -> &mut f64 {
        let day = now.millis() / DAY_MILLIS;
        if self.today.0 != day {
            self.today = (day, 0.0);
        }
        &mut self.today.1
    }

    /// A limit that was read before a later one was set does not replace it.
    fn note(&mut self, id: Name, cap: CostCap) -> &mut (CostCap, Option<f64>) {
        let known = self.caps.entry(id).or_default();
        known.0 = std::cmp::max_by_key(known.0, cap, |it| it.version);
        known
    }
}

impl Tenant {
    pub(crate) async fn load_spending(&self, engine: &Engine) -> Result<()> {
        let now = engine.now();
        let spent = self.counter(engine, counter::COST, now.millis() / DAY_MILLIS * DAY_MILLIS).await?;
        let caps: Vec<_> = {
            let mut books = self.spending.0.lock();
            *books.today(now) = books.today(now).max(spent);
            books
                .caps
                .iter()
                .filter(|(_, (cap, spent))| cap.max_cost.and(*spent).is_some())
                .map(|(id, _)| id.clone())
                .collect()
        };
        for id in caps {
            let spent = self.counter(engine, &counter::cost_under(&id), 0).await?;
            self.spending.0.lock().caps.entry(id).and_modify(|(_, known)| *known = known.map(|it| it.max(spent)));
        }
        Ok(())
    }

    /// Gives what has been spent under a cap, and follows it from then on.
    pub async fn cost_cap(self: &Arc<Self>, engine: &Arc<Engine>, id: &Name) -> Result<f64> {
        if let Some((_, Some(spent))) = self.spending.0.lock().caps.get(id) {
            return Ok(*spent);
        }
        let (cap, spent) =
            (*engine.read::<CostCap>(self, id).await?.state, self.counter(engine, &counter::cost_under(id), 0).await?);
        Ok(*self.spending.0.lock().note(id.clone(), cap).1.get_or_insert(spent))
    }

    async fn counter(&self, engine: &Engine, name: &str, since: i64) -> Result<f64> {
        let counters = engine.store.counters(&self.id, name, since..casehive_store::EVER).await?;
        Ok(counters.iter().find(|(other, _)| other == name).map_or(0.0, |(_, amount)| add_cost(*amount, 0.0)))
    }

    pub(crate) fn spend(&self, cap: Option<&Name>, cost: f64, now: Time) {
        let mut books = self.spending.0.lock();
        *books.today(now) = add_cost(*books.today(now), cost);
        if let Some((_, Some(spent))) = cap.and_then(|cap| books.caps.get_mut(cap)) {
            *spent = add_cost(*spent, cost);
        }
    }

    /// What, if anything, keeps the tasks of a case under this cap from being dispatched. `uncommitted` is what the
    /// case has spent in the turn that it is taking.
    pub(crate) fn hold(&self, cap: Option<&Name>, per_day: Option<f64>, uncommitted: f64, now: Time) -> Option<Hold> {
        if cap.is_none() && per_day.is_none() {
            return None;
        }
        let mut books = self.spending.0.lock();
        if per_day.is_some_and(|limit| add_cost(*books.today(now), uncommitted) >= limit) {
            return Some(Hold::CostPerDay);
        }
        let (CostCap { max_cost, .. }, spent) = *books.caps.get(cap?)?;
        (add_cost(spent?, uncommitted) >= max_cost?).then_some(Hold::CostCap(cap?.clone()))
    }
}

impl Driven for CostCap {
    type Local = ();
    type Hint = ();
    const IS_KEPT: bool = true;

    async fn world(&self, _: &Arc<Place>, _: Option<&[&Limit]>) -> Result<()> {
        Ok(())
    }

    fn keep(self: &Arc<Self>, place: &Place) {
        place.tenant.spending.0.lock().note(Name::from(place.id()), **self);
        place.tenant.dispatcher.serve_all();
    }
}
