//! Starting cases and looking at them.

use std::time::Duration;

use casehive_core::case::{Case, CaseFilter, CaseSummary, CaseView, Command, Start, Status, World};
use casehive_core::trace::SpanContext;
use casehive_core::{CaseId, Stream, digest};
use casehive_engine::{Request, Seen};
use casehive_expr::{Json, Object};
use casehive_spec::{Category, Interval};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Method, Need, Operation, Page, Problem, Result, Route, Session, filter, new_secret};

/// The longest that an answer is held back, whatever `wait` asks for.
const WAIT_MAX: Duration = Duration::from_secs(300);

/// With no `wait`, it is held back only so that the questions and sub-cases that a request leads to are there.
const OPENING_MAX: Duration = Duration::from_secs(10);

const KEY_BYTES_MAX: usize = 255;

/// Starts a case; or gives the open one that has its key.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StartCase {
    /// The definition's name.
    pub name: String,
    pub namespace: Option<String>,
    /// Default: the highest.
    pub version: Option<String>,
    #[serde(default)]
    pub context: Object,
    /// The same key from the same caller gives the same case, until that case is pruned.
    pub idempotency_key: Option<String>,
    /// Stands for the context in telling a repeat from another request under the same idempotency key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// A W3C trace context, which the case's trace continues.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<String>,
    /// The name of a cost cap to share with other cases; see `setCostCap`.
    pub cost_cap: Option<String>,
    /// If an open case has the key, this one starts once that has ended. The answer is 409 if that case waits for
    /// something outside, and 429 if it is still running after 45 seconds.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub await_key: bool,
    /// Holds the answer for up to this long, until the case ends or waits for something outside.
    pub wait: Option<Interval>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StartedCase {
    #[serde(flatten)]
    pub case: CaseView,
    /// Whether the idempotency key had already started it, or it was open and had the definition's key.
    pub reused: bool,
}

impl Session {
    /// That of the case which this caller starts under an idempotency key.
    pub fn case_id_under(&self, idempotency_key: &str) -> CaseId {
        CaseId::derive(&[&self.tenant.id, &self.caller().name, idempotency_key])
    }

    /// An id for what an operation makes: the same under the same key and request, and with no key a new one.
    pub(crate) fn id_for(&self, request: &[&str], idempotency_key: Option<&str>) -> Result<CaseId> {
        let Some(key) = idempotency_key else { return Ok(CaseId::derive(&[&new_secret()?])) };
        Ok(CaseId::derive(&[request, &[&*self.case_id_under(key)]].concat()))
    }

    /// A page names the revision that it showed, so that nothing is done under one that nobody has seen.
    pub(crate) fn must_be_at(&self, revision: Option<u64>) -> Result<()> {
        match (revision, self.tenant.current().number) {
            (Some(seen), now) if seen != now => {
                Err(Problem::new(409, format_args!("the revision in force is now {now}, and not {seen}; look again")))
            }
            _ => Ok(()),
        }
    }
}

impl Operation for StartCase {
    type Output = StartedCase;
    const ROUTE: Route = Route::new("startCase", Method::Post, "/cases", Need::Write).answering(201);

    async fn perform(self, session: &Session) -> Result<StartedCase> {
        let caller = session.caller();
        let (id, fingerprint) = match &self.idempotency_key {
            None => (CaseId::derive(&[&new_secret()?]), String::new()),
            Some(key) if (1..=KEY_BYTES_MAX).contains(&key.len()) => {
                let request = self.clone();
                let fingerprint =
                    session.engine.sized(&session.tenant, self.context.size(), move || request.fingerprint());
                (session.case_id_under(key), fingerprint.await?)
            }
            Some(_) => return Err(Problem::invalid(format_args!("an idempotency key has 1 to {KEY_BYTES_MAX} bytes"))),
        };
        let current = session.tenant.current();
        let found = current.revision.find(&self.name, self.namespace.as_deref(), self.version.as_deref());
        let keyed = found.as_ref().ok().filter(|definition| definition.spec.key.is_some()).copied().cloned();
        let (definition, revision) = match found {
            Ok(definition) => (definition.id.clone(), current.number),
            // A repeat gets its case even if the definition has since been removed.
            Err(missing) => match session.engine.read::<Case>(&session.tenant, &id).await?.state {
                earlier if earlier.exists() => (earlier.definition.clone(), earlier.revision),
                _ => return Err(Problem::not_found(missing)),
            },
        };
        let categories = current.revision.project.evolution.categories.iter();
        if !caller.operator && categories.flat_map(Category::steps).any(|step| *step == definition.name) {
            return Err(Problem::new(
                403,
                format_args!("`{}` changes code for evolution, so only the operator may start it", self.name),
            ));
        }
        let cost_cap = self.cost_cap.as_deref().map(super::caps::cap_name).transpose()?;
        let (context, by, untrusted) = (self.context, Some(caller.name), !caller.operator);
        let mut start = Start {
            id: id.clone(),
            definition,
            revision,
            context,
            fingerprint,
            by,
            cost_cap,
            untrusted,
            traceparent: self.traceparent.as_deref().and_then(SpanContext::parse).map(SpanContext::traceparent),
            ..Start::default()
        };
        if let Some(definition) = keyed
            && (start.fingerprint.is_empty()
                || !session.engine.read::<Case>(&session.tenant, &id).await?.state.exists())
        {
            let revision = current.revision.clone();
            let admit = move || start.clone().admitted(&definition, &revision);
            start = session.engine.compute(&session.tenant, admit).await??;
        }
        let seen = match start.key.clone() {
            Some(key) => Box::pin(session.take_key(&key, start, self.await_key, self.wait)).await?,
            None => session.drive(&id, Request::new(Command::Start(Box::new(start))).probably_new(), self.wait).await?,
        };
        Ok(StartedCase { case: view(&seen)?, reused: !seen.changed })
    }
}

impl StartCase {
    fn fingerprint(&self) -> String {
        let (namespace, version) =
            (self.namespace.as_deref().unwrap_or_default(), self.version.as_deref().unwrap_or_default());
        let content =
            self.fingerprint.clone().unwrap_or_else(|| Json::from(self.context.clone()).canonical().to_string());
        digest(&[&self.name, namespace, version, &content])
    }
}

/// Gives a case, with its context.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetCase {
    /// The id, or a unique start of it.
    pub id: String,
    /// Holds the answer for up to this long, until the case ends or waits for something outside.
    pub wait: Option<Interval>,
}

impl Operation for GetCase {
    type Output = CaseView;
    const ROUTE: Route = Route::new("getCase", Method::Get, "/cases/{id}", Need::Read);

    async fn perform(self, session: &Session) -> Result<CaseView> {
        match self.wait {
            None => view(&session.read_case(&self.id).await?),
            wait => view(&session.drive(&session.case_id(&self.id).await?, Request::look(), wait).await?),
        }
    }
}

/// Lists cases, the newest first, without their contexts.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListCases {
    #[serde(flatten)]
    pub filter: CaseFilter,
    /// Default 100; at most 1000.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    pub after: Option<String>,
}

impl Operation for ListCases {
    type Output = Page<CaseSummary>;
    const ROUTE: Route = Route::new("listCases", Method::Get, "/cases", Need::Read);

    async fn perform(self, session: &Session) -> Result<Self::Output> {
        session.page(filter::query(&self.filter, session.engine.now())?, self.limit, self.after, |_| 0).await
    }
}

pub(crate) fn no_such_case() -> Problem {
    Problem::not_found("there is no such case")
}

pub(crate) fn world(seen: &Seen<Case>) -> Result<&World> {
    (*seen.world).as_ref().filter(|_| seen.state.exists()).ok_or_else(no_such_case)
}

pub(crate) fn view(seen: &Seen<Case>) -> Result<CaseView> {
    Ok(seen.state.view(world(seen)?))
}

pub(crate) fn patience(wait: Option<Interval>) -> Duration {
    wait.map_or(Duration::ZERO, |wait| wait.0.min(WAIT_MAX))
}

impl Session {
    /// The whole id that `start` begins. A whole id is not looked up.
    pub(crate) async fn case_id(&self, start: &str) -> Result<CaseId> {
        if start.is_empty() || start.len() > CaseId::LENGTH || !start.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(no_such_case());
        }
        let start = &*start.to_ascii_lowercase();
        if start.len() == CaseId::LENGTH {
            return Ok(start.into());
        }
        let first = Case::address(start);
        match &self.engine.store.streams(&self.tenant.id, first.clone()..first + "~", 2).await?[..] {
            [] => Err(no_such_case()),
            [only] => Ok(only[Case::address("").len()..].into()),
            _ => Err(Problem::new(409, format_args!("more than one case has an id that starts with `{start}`"))),
        }
    }

    pub(crate) async fn read_case(&self, id: &str) -> Result<Seen<Case>> {
        let seen = self.engine.read(&self.tenant, &self.case_id(id).await?).await?;
        world(&seen)?;
        Ok(seen)
    }

    /// Sends a case a request, and holds the answer as `wait` asks.
    pub(crate) async fn drive(
        &self,
        id: &CaseId,
        request: Request<Case>,
        wait: Option<Interval>,
    ) -> Result<Seen<Case>> {
        let (engine, tenant) = (&self.engine, &self.tenant);
        let settled = |case: &Case| case.status() != Status::Running;
        let held = |request: Request<Case>| match wait {
            Some(_) => request.until(settled, patience(wait)),
            None => request.until(|case| !case.is_opening(), OPENING_MAX),
        };
        if engine.options.serving {
            return Ok(engine.send(tenant, id, held(request)).await?);
        }
        // With no server, whatever a crash left undone in the case's family is only taken up here.
        let first = engine.send(tenant, id, request).await?;
        engine.take_up(tenant, &first.state).await?;
        if settled(&first.state) && first.state.kin().next().is_none() {
            return Ok(first);
        }
        let later = engine.send(tenant, id, held(Request::look())).await?;
        Ok(Seen { changed: first.changed, ..later })
    }
}
