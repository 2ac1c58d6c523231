use casehive_core::access::Role;
use futures_util::future::BoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Problem, Result, Session};

/// A request. Its fields are all of its input, whether they travel in a path, a query, a header or a body.
pub trait Operation: Serialize + DeserializeOwned + JsonSchema + Send + 'static {
    type Output: Serialize + DeserializeOwned + JsonSchema + Send;
    const ROUTE: Route;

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

/// An operation with its types erased, for whatever serves them all alike.
#[derive(Clone, Copy)]
pub struct Described {
    pub route: Route,
    pub input: fn(&mut SchemaGenerator) -> Schema,
    pub output: fn(&mut SchemaGenerator) -> Schema,
    /// From JSON to JSON text.
    pub invoke: for<'a> fn(&'a Session, serde_json::Value) -> BoxFuture<'a, Result<Vec<u8>>>,
}

impl Described {
    pub(crate) const fn of<O: Operation>() -> Self {
        Self {
            route: O::ROUTE,
            input: O::json_schema,
            output: SchemaGenerator::subschema_for::<O::Output>,
            invoke: invoke::<O>,
        }
    }
}

fn invoke<O: Operation>(session: &Session, input: serde_json::Value) -> BoxFuture<'_, Result<Vec<u8>>> {
    Box::pin(async move {
        let request: O = serde_path_to_error::deserialize(input).map_err(Problem::invalid)?;
        serde_json::to_vec(&session.call(request).await?).map_err(|error| Problem::new(500, error))
    })
}
