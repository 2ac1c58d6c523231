//! What the appends of one transaction add up to, so that each counter is written once.

use std::collections::{BTreeMap, HashMap};

use crate::Append;
use crate::spans::{SECOND, SPANS};

pub(crate) const BATCH_MAX: usize = 1024;
/// Some amounts come from agents. Under this no sum overflows, which in PostgreSQL would fail everyone's batch.
const AMOUNT_MAX: f64 = 1e18;

#[derive(Default)]
pub(crate) struct Sums<'a> {
    /// By tenant, second and name.
    seconds: HashMap<(&'a str, i64, &'a str), f64, foldhash::fast::RandomState>,
}

impl<'a> Sums<'a> {
    pub fn add(&mut self, append: &'a Append) {
        for (name, amount) in &append.counters {
            *self.seconds.entry((&append.key.tenant, append.at / SECOND * SECOND, name)).or_default() +=
                amount.min(AMOUNT_MAX);
        }
    }

    /// By tenant, span, start and name.
    pub fn counters(&self) -> BTreeMap<(&'a str, i64, i64, &'a str), f64> {
        let mut counters = BTreeMap::new();
        for (&(tenant, second, name), amount) in &self.seconds {
            SPANS.iter().for_each(|(span, _)| {
                *counters.entry((tenant, *span, second / span * span, name)).or_default() += amount
            });
        }
        counters
    }
}
