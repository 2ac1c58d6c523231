//! What users ask of a node, and what they were told had been done.

use std::sync::Arc;

use casehive_api::{
    CancelCase, ResolveInbox, Result, ResumeCase, RetryCase, Session, SetCostCap, SignalCase, StartCase, SuspendCase,
};
use casehive_core::CaseId;
use casehive_core::case::{Event, Status};
use casehive_expr::Object;
use parking_lot::Mutex;

use super::project::Shape;
use crate::kit::Journal;

/// The cost cap that every case shares. It is never reached, and only adds up.
pub const CAP: &str = "all";

/// Each a case, and what was acknowledged of it.
pub type Receipts = Arc<Mutex<Vec<(CaseId, Action)>>>;

#[derive(Clone, Debug)]
pub enum Action {
    Start {
        name: &'static str,
        context: Object,
        key: u64,
    },
    /// Sets `go` to this number.
    Signal(CaseId, u64),
    Answer(CaseId),
    Suspend(CaseId),
    Resume(CaseId),
    Cancel(CaseId),
    Retry(CaseId),
    Apply(Shape),
    SetCap,
}

impl Action {
    pub fn start(journal: &mut Journal) -> Self {
        let chance = &mut journal.chance;
        let context = Object::default().with("go", chance.u8(..4) > 0).with("careful", chance.u8(..3) == 0);
        let name = if chance.u8(..3) == 0 { "vote" } else { "main" };
        Self::Start { name, context: context.with("nested", chance.u8(..4) == 0), key: chance.u64(..) }
    }

    /// Something that could be asked of one of a tenant's cases.
    pub fn steer(journal: &mut Journal, tenant: &str) -> Option<Self> {
        let Journal { cases, chance, .. } = journal;
        let own: Vec<_> = cases.values().filter(|it| it.tenant == tenant).map(|it| &it.case).collect();
        let case = chance.choice(own)?;
        let id = case.id.clone();
        Some(match (case.status(), chance.u8(..10)) {
            (Status::Faulted, _) => Self::Retry(id),
            (Status::Suspended, _) => Self::Resume(id),
            (_, 0) => Self::Suspend(id),
            (_, 1) => Self::Cancel(id),
            _ if case.open_questions().next().is_some() => Self::Answer(id),
            _ => Self::Signal(id, chance.u64(..1_000_000)),
        })
    }

    /// Gives the case that it was about.
    pub async fn perform(self, session: &Session) -> Result<Option<CaseId>> {
        let case = match self {
            Self::Start { name, context, key } => {
                let (idempotency_key, cost_cap) = (Some(key.to_string()), Some(CAP.into()));
                let start = StartCase { name: name.into(), context, idempotency_key, cost_cap, ..StartCase::default() };
                session.call(start).await?.case
            }
            Self::Signal(id, number) => {
                let signal = SignalCase {
                    id: id.to_string(),
                    path: "go".into(),
                    value: number.into(),
                    append: false,
                    wait: None,
                };
                session.call(signal).await?
            }
            Self::Answer(id) => {
                session.call(ResolveInbox { id: format!("{id}-1"), ..ResolveInbox::default() }).await?.case.unwrap()
            }
            Self::Suspend(id) => session.call(SuspendCase { id: id.to_string() }).await?,
            Self::Resume(id) => session.call(ResumeCase { id: id.to_string(), wait: None }).await?,
            Self::Cancel(id) => session.call(CancelCase { id: id.to_string(), reason: None }).await?,
            Self::Retry(id) => {
                session.call(RetryCase { id: id.to_string(), wait: None, ..RetryCase::default() }).await?;
                return Ok(Some(id));
            }
            Self::Apply(shape) => {
                session.engine.apply(&session.tenant, &shape.revision()).await?;
                return Ok(None);
            }
            Self::SetCap => {
                session.call(SetCostCap { id: CAP.into(), max_cost: Some(1e6), temporary: false }).await?;
                return Ok(None);
            }
        };
        Ok(Some(case.summary.id))
    }

    /// Whether this event is what the action was acknowledged to have recorded.
    pub fn is_recorded_by(&self, event: &Event) -> bool {
        match (self, event) {
            (Self::Signal(_, number), Event::SignalReceived { value, .. }) => *value == (*number).into(),
            (Self::Start { .. }, Event::CaseStarted(_))
            | (Self::Answer(_), Event::HumanTaskCompleted { .. })
            | (Self::Suspend(_), Event::CaseSuspended { .. })
            | (Self::Resume(_), Event::CaseResumed)
            | (Self::Cancel(_), Event::CaseCancelled(_))
            | (Self::Retry(_), Event::CaseRetried { .. }) => true,
            _ => false,
        }
    }
}
