use std::fmt;
use std::fs::File;
use std::time::Duration;

use casehive_api::{CancelCase, GetCase, GetHealth, Problem, ResolveInbox, Session, SignalCase, StartCase};
use casehive_core::case::CaseView;
use casehive_expr::{Json, Object};
use casehive_spec::Interval;
use serde_json::Value;

use crate::{HealthReport, Status};

/// How long attempts in flight may go on once the hive is closing.
const GRACE: Duration = Duration::from_secs(5);

/// A running engine. It acts as the operator, in the default tenant.
pub struct Hive {
    pub(crate) session: Session,
    lock: Option<File>,
}

/// One run of a definition, as of one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Case {
    /// Its id.
    pub id: String,
    /// Where it stands.
    pub status: Status,
    /// Its context, which is an object.
    pub context: Value,
    /// Why it ended, unless that was plain success.
    pub reason: Option<String>,
    /// What it waits for, in words.
    pub waiting_for: Vec<String>,
    /// The ids of its open inbox entries.
    pub inbox: Vec<String>,
    /// What it has cost.
    pub cost: f64,
}

impl Hive {
    pub(crate) fn new(session: Session, lock: Option<File>) -> Self {
        Self { session, lock }
    }

    /// Starts a case, and returns once that is on disk. The same `key` gives the same case.
    pub async fn start(&self, definition: &str, context: Value, key: Option<&str>) -> Result<Case, Error> {
        let start = StartCase {
            name: definition.into(),
            context: object(context)?,
            idempotency_key: key.map(Into::into),
            ..StartCase::default()
        };
        Ok(self.session.call(start).await?.case.into())
    }

    /// Starts a case, and waits as [`settle`](Self::settle) does.
    pub async fn run(&self, definition: &str, context: Value) -> Result<Case, Error> {
        self.settle(&self.start(definition, context, None).await?.id).await
    }

    /// A case as it stands.
    pub async fn case(&self, id: &str) -> Result<Case, Error> {
        Ok(self.session.call(GetCase { id: id.into(), wait: None }).await?.into())
    }

    /// Waits until a case has ended, or waits for something outside.
    pub async fn settle(&self, id: &str) -> Result<Case, Error> {
        loop {
            let case = self.session.call(GetCase { id: id.into(), wait: Some(Interval::seconds(60)) }).await?;
            if case.summary.status != Status::Running {
                return Ok(case.into());
            }
        }
    }

    /// Writes a value into a case's context, at a path such as `order.status`.
    pub async fn signal(&self, id: &str, path: &str, value: Value) -> Result<Case, Error> {
        Ok(self
            .session
            .call(SignalCase { id: id.into(), path: path.into(), value: value.into(), append: false, wait: None })
            .await?
            .into())
    }

    /// Answers an inbox entry. `data` is an object, or null.
    pub async fn resolve(&self, entry: &str, outcome: &str, data: Value) -> Result<(), Error> {
        let resolve = ResolveInbox {
            id: entry.into(),
            outcome: Some(outcome.into()),
            data: Some(object(data)?),
            ..ResolveInbox::default()
        };
        Ok(self.session.call(resolve).await.map(drop)?)
    }

    /// Ends a case and its sub-cases.
    pub async fn cancel(&self, id: &str) -> Result<Case, Error> {
        Ok(self.session.call(CancelCase { id: id.into(), reason: None }).await?.into())
    }

    /// How the project is doing.
    pub async fn health(&self) -> Result<HealthReport, Error> {
        Ok(self.session.call(GetHealth::default()).await?)
    }

    /// Stops, giving attempts in flight five seconds to end. Those that do not are made again on the next opening.
    pub async fn close(mut self) {
        self.session.engine.stop(GRACE).await;
        // Closing the file is not enough while a child that has yet to `exec` shares it.
        self.lock.take().map(|lock| lock.unlock());
    }
}

/// A hive that is dropped stops at once, and keeps the store locked until it has.
impl Drop for Hive {
    fn drop(&mut self) {
        if let (false, Ok(runtime)) = (self.session.engine.is_stopping(), tokio::runtime::Handle::try_current()) {
            let (engine, lock) = (self.session.engine.clone(), self.lock.take());
            runtime.spawn(async move {
                engine.stop(Duration::ZERO).await;
                drop(lock);
            });
        }
    }
}

fn object(value: Value) -> Result<Object, Error> {
    Json::from(value).read::<Option<Object>>().map(Option::unwrap_or_default).map_err(Error::other)
}

impl From<CaseView> for Case {
    fn from(CaseView { summary, context, .. }: CaseView) -> Self {
        Self {
            id: summary.id.to_string(),
            status: summary.status,
            context: Json::from(context).to_value(),
            reason: summary.reason,
            inbox: summary.waiting_for.iter().filter_map(|wait| wait.inbox_id.clone()).collect(),
            waiting_for: summary.waiting_for.into_iter().map(|wait| wait.detail).collect(),
            cost: summary.usage.cost,
        }
    }
}

/// Why something could not be done. It prints as a message that names the cause.
#[derive(Debug)]
pub struct Error(Problem);

impl Error {
    pub(crate) fn other(cause: impl ToString) -> Self {
        Self(Problem::new(400, cause))
    }

    /// The status that the HTTP API would have answered with, such as 404 or 409.
    pub fn status(&self) -> u16 {
        self.0.status
    }
}

#[doc(hidden)]
impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)?;
        self.0.problems.iter().try_for_each(|it| write!(f, "\n{}:{}: {}", it.file, it.line, it.message))
    }
}

impl std::error::Error for Error {}
