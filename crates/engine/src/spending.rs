//! What a tenant has spent, against its `costPerDay` and its cost caps. The store's counters are the record; this follows
//! them in memory, so that every dispatch can be checked.

use std::collections::BTreeMap;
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
    /// In UTC, since 1970.
    day: i64,
    today: Account,
    caps: BTreeMap<Name, Cap>,
}

#[derive(Default)]
struct Cap {
    /// The latest that this node has seen.
    limit: CostCap,
    /// None until one of its cases has needed it.
    account: Option<Account>,
    /// Whether it has been wanted since idle caps were last forgotten.
    is_used: bool,
}

#[derive(Clone, Copy, Default)]
struct Account {
    spent: f64,
    /// How much of that this node has committed since it started.
    own: f64,
}

impl Account {
    fn add(&mut self, cost: f64) {
        self.spent = add_cost(self.spent, cost);
        self.own = add_cost(self.own, cost);
    }

    /// Takes in the store's counter, read since the account stood as `before`. What this node has committed meanwhile
    /// may be in it or not, and is added, so that the account errs on the high side and only until the next reading.
    fn correct(&mut self, before: Self, stored: f64) {
        self.spent = add_cost(stored, (self.own - before.own).max(0.0));
    }
}

impl Books {
    /// A clock that is set back does not bring an earlier day back.
    fn today(&mut self, now: Time) -> &mut Account {
        let day = now.millis() / DAY_MILLIS;
        if self.day < day {
            self.day = day;
            self.today = Account::default();
        }
        &mut self.today
    }

    /// A limit that was read before a later one was set does not replace it.
    fn note(&mut self, id: Name, limit: CostCap) -> &mut Cap {
        let cap = self.caps.entry(id).or_default();
        cap.limit = std::cmp::max_by_key(cap.limit, limit, |it| it.set_at);
        cap.is_used = true;
        cap
    }

    fn use_cap(&mut self, id: &str) -> Option<&Cap> {
        let cap = self.caps.get_mut(id)?;
        cap.is_used = true;
        Some(cap)
    }

    fn account(&mut self, cap: &str) -> Option<&mut Account> {
        self.caps.get_mut(cap)?.account.as_mut()
    }
}

impl Tenant {
    fn books(&self) -> parking_lot::MutexGuard<'_, Books> {
        self.spending.0.lock()
    }

    /// Reads what all nodes have spent, today and under each cap that has a limit.
    pub(crate) async fn load_spending(&self, engine: &Engine) -> Result<()> {
        let before = *self.books().today(engine.now());
        let day = self.books().day;
        let stored = self.counter(engine, counter::COST, day * DAY_MILLIS).await?;
        if let Some(mut books) = Some(self.books()).filter(|books| books.day == day) {
            books.today.correct(before, stored);
        }

        let limited = |(id, cap): (&Name, &Cap)| Some((id.clone(), cap.limit.max_cost.and(cap.account)?));
        let caps: Vec<_> = self.books().caps.iter().filter_map(limited).collect();
        for (id, before) in caps {
            let stored = self.counter(engine, &counter::cost_under(&id), 0).await?;
            if let Some(account) = self.books().account(&id) {
                account.correct(before, stored);
            }
        }
        Ok(())
    }

    /// Gives what has been spent under a cap, and follows it from then on.
    pub async fn cost_cap(self: &Arc<Self>, engine: &Arc<Engine>, id: &Name) -> Result<f64> {
        if let Some(account) = self.books().use_cap(id).and_then(|cap| cap.account) {
            return Ok(account.spent);
        }
        let limit = *engine.read::<CostCap>(self, id).await?.state;
        let spent = self.counter(engine, &counter::cost_under(id), 0).await?;
        Ok(self.books().note(id.clone(), limit).account.get_or_insert(Account { spent, own: 0.0 }).spent)
    }

    async fn counter(&self, engine: &Engine, name: &str, since: i64) -> Result<f64> {
        let counters = engine.store.counters(&self.id, name, since..casehive_store::EVER).await?;
        Ok(add_cost(counter::amount(&counters, name), 0.0))
    }

    /// Forgets those that nothing has wanted since the last call. A cap is read again when one of its cases next takes a turn.
    pub(crate) fn forget_idle_caps(&self) {
        self.books().caps.retain(|_, cap| std::mem::take(&mut cap.is_used));
    }

    pub(crate) fn forget_caps(&self, ids: &[String]) {
        let caps = &mut self.books().caps;
        for id in ids {
            caps.remove(&**id);
        }
    }

    pub(crate) fn spend(&self, cap: Option<&Name>, cost: f64, at: Time) {
        let mut books = self.books();
        books.today(at).add(cost);
        if let Some(account) = cap.and_then(|cap| books.account(cap)) {
            account.add(cost);
        }
    }

    /// What, if anything, keeps the tasks of a case under this cap from being dispatched. `uncommitted` is what the
    /// case has spent in the turn that it is taking.
    pub(crate) fn hold(&self, cap: Option<&Name>, per_day: Option<f64>, uncommitted: f64, now: Time) -> Option<Hold> {
        if cap.is_none() && per_day.is_none() {
            return None;
        }
        let mut books = self.books();
        if per_day.is_some_and(|limit| add_cost(books.today(now).spent, uncommitted) >= limit) {
            return Some(Hold::CostPerDay);
        }
        let id = cap?;
        let cap = books.use_cap(id)?;
        (add_cost(cap.account?.spent, uncommitted) >= cap.limit.max_cost?).then(|| Hold::CostCap(id.clone()))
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
        place.tenant.books().note(place.id().into(), **self);
        place.tenant.dispatcher.serve_all();
    }
}
