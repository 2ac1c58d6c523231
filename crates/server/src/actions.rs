//! A page's action happens once, however often it is sent to this node.
//!
//! What would start or pay for something twice also has an idempotency key, which holds across nodes and restarts.

use std::collections::{HashMap, VecDeque};

use axum::body::Bytes;
use casehive_api::{Problem, Result, Session};
use casehive_core::digest;
use casehive_expr::{Json, Object, from_trusted_slice, to_json};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;

pub(crate) const HEADER: &str = "casehive-action";
const KEPT_MAX: usize = 10_000;

type Outcome = Shared<BoxFuture<'static, Result<Bytes>>>;

/// By key, and those keys in the order that they came.
#[derive(Default)]
pub(crate) struct Actions(Mutex<(HashMap<String, Outcome>, VecDeque<String>)>);

impl Actions {
    /// The work goes on if its sender goes away. Of its answer, only the ids are given.
    pub async fn once(
        &self,
        session: &Session,
        names: [&str; 2],
        work: BoxFuture<'static, Result<Bytes>>,
    ) -> Result<Bytes> {
        let key = digest(&[&session.tenant.id, &session.caller().name, names[0], names[1]]);
        let outcome = {
            let (outcomes, order) = &mut *self.0.lock();
            // What was refused may be asked for again.
            let standing = outcomes.get(&key).filter(|earlier| !matches!(earlier.peek(), Some(Err(_))));
            standing.cloned().unwrap_or_else(|| {
                let outcome = begin(work);
                if outcomes.insert(key.clone(), outcome.clone()).is_none() {
                    order.push_back(key);
                }
                if order.len() > KEPT_MAX {
                    outcomes.remove(&order.pop_front().unwrap_or_default());
                }
                outcome
            })
        };
        outcome.await
    }
}

fn begin(work: BoxFuture<'static, Result<Bytes>>) -> Outcome {
    let done = tokio::spawn(async { work.await.map(|answer| ids_of(&answer)) });
    let outcome =
        done.map(|done| done.unwrap_or_else(|_| Err(Problem::new(500, "the action was cut off")))).boxed().shared();
    // So that its result is known even if nobody waits for it.
    tokio::spawn(outcome.clone());
    outcome
}

fn ids_of(answer: &[u8]) -> Bytes {
    let answer: Json = from_trusted_slice(answer).unwrap_or_default();
    to_json(&Object::default().with("id", answer["id"].clone()).with("caseId", answer["caseId"].clone())).into()
}
