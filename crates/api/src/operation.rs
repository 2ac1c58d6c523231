use std::any::Any;

use casehive_core::access::Role;
use casehive_expr::{Json, to_json};
use futures_util::future::BoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::operations::given;
use crate::{Problem, Result, Session};

/// A request. Its fields are all of its input, whether they travel in a path, a query, a header or a body.
pub trait Operation: Serialize + DeserializeOwned + JsonSchema + Send + 'static {
    type Output: Serialize + DeserializeOwned + JsonSchema + Send + 'static;
    const ROUTE: Route;
    /// Whether the request, as it is, goes into the audit trail once it has succeeded. Others write their own entries.
    const IS_AUDITED: bool = false;

    fn perform(self, session: &Session) -> impl Future<Output = Result<Self::Output>> + Send;
}

#[derive(Clone, Copy, Debug)]
pub struct Route {
    pub name: &'static str,
    pub method: Method,
    /// `{field}` stands for a field of the request.
    pub path: &'static str,
    pub need: Need,
    /// The status of a success.
    pub status: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Get,
    Post,
    Put,
    Delete,
}

/// The weakest token that will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Read,
    Write,
    Agent,
    Operator,
}

impl Need {
    /// With no role, it is the operator's.
    pub fn is_met_by(self, role: Option<Role>) -> bool {
        matches!(
            (self, role),
            (_, None)
                | (Self::Read, Some(Role::Read | Role::Write))
                | (Self::Write, Some(Role::Write))
                | (Self::Agent, Some(Role::Agent))
        )
    }
}

impl Route {
    pub(crate) const fn new(name: &'static str, method: Method, path: &'static str, need: Need) -> Self {
        Self { name, method, path, need, status: 200 }
    }

    pub(crate) const fn answering(self, status: u16) -> Self {
        Self { status, ..self }
    }
}

pub(crate) type Erased = Box<dyn Any + Send>;

/// An operation with its types erased. Other crates reach it only through this, so its code is compiled once.
pub struct Described {
    pub route: Route,
    pub input: fn(&mut SchemaGenerator) -> Schema,
    pub output: fn(&mut SchemaGenerator) -> Schema,
    /// From the request's own type to its output's.
    pub(crate) perform: for<'a> fn(&'a Session, Erased) -> BoxFuture<'a, Result<Erased>>,
    /// Makes a request of its fields.
    pub read: fn(serde_json::Value) -> Result<Erased>,
    write: fn(&Erased) -> String,
}

impl Described {
    pub(crate) const fn of<O: Operation>() -> Self {
        Self {
            route: O::ROUTE,
            input: O::json_schema,
            output: SchemaGenerator::subschema_for::<O::Output>,
            perform: perform::<O>,
            read: |input| Ok(Box::new(serde_path_to_error::deserialize::<_, O>(input).map_err(Problem::invalid)?)),
            write: |output| to_json(output.downcast_ref::<O::Output>().expect("an operation gives its own output")),
        }
    }

    /// From JSON to JSON text.
    pub async fn invoke(&self, session: &Session, input: serde_json::Value) -> Result<Vec<u8>> {
        self.answer(session, (self.read)(input)?).await
    }

    /// From what `read` gave to JSON text.
    pub fn answer<'a>(&'a self, session: &'a Session, request: Erased) -> BoxFuture<'a, Result<Vec<u8>>> {
        Box::pin(async move {
            session.permit(self.route.need)?;
            let (output, write) = ((self.perform)(session, request).await?, self.write);
            Ok(session.engine.compute(&session.tenant, move || write(&output)).await?.into_bytes())
        })
    }
}

fn perform<O: Operation>(session: &Session, request: Erased) -> BoxFuture<'_, Result<Erased>> {
    let request: O = *request.downcast().expect("an operation is found by its request's name");
    let detail = O::IS_AUDITED.then(|| given(&Json::of(&request))).filter(|detail| !detail.contains_key("dryRun"));
    Box::pin(async move {
        let output = request.perform(session).await?;
        if let Some(detail) = detail.filter(|_| O::IS_AUDITED) {
            Box::pin(session.audit(session.audit_entry(O::ROUTE, detail))).await;
        }
        Ok(Box::new(output) as Erased)
    })
}
