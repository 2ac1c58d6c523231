//! One caller, in one tenant.

use std::sync::Arc;

use casehive_core::access::{Caller, Role, Token};
use casehive_core::{TenantId, digest};
use casehive_engine::{Engine, Reader, Tenant};

use crate::{Need, OPERATIONS, Operation, Problem, Result};

/// How every token that is not the operator's begins, so that a leaked one can be searched for.
pub const TOKEN_PREFIX: &str = "chv_";

/// Who a token belongs to.
#[derive(Clone, Debug)]
pub enum Grant {
    Operator,
    Token(Token),
}

#[derive(Clone)]
pub struct Session {
    pub engine: Arc<Engine>,
    pub tenant: Arc<Tenant>,
    pub grant: Grant,
}

/// Tokens are long and random, so a fast hash is enough.
pub fn hash_token(token: &str) -> String {
    digest(&["token", token]) + &digest(&[token])
}

/// 192 bits from the operating system, in hexadecimal.
pub fn new_secret() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes)
        .map_err(|error| Problem::new(500, format_args!("there is no source of randomness: {error}")))?;
    Ok(hex::encode(bytes))
}

impl Session {
    /// Only the operator chooses a tenant; any other token has its own.
    pub async fn open(engine: &Arc<Engine>, grant: Grant, tenant: Option<TenantId>) -> Result<Self> {
        let tenant = match (&grant, tenant) {
            (Grant::Operator, tenant) => tenant.unwrap_or_default(),
            (Grant::Token(token), Some(other)) if other != token.tenant => {
                return Err(Problem::new(403, format_args!("this token belongs to the tenant `{}`", token.tenant)));
            }
            (Grant::Token(token), _) => token.tenant.clone(),
        };
        Ok(Self { engine: engine.clone(), tenant: engine.tenant(&tenant).await?, grant })
    }

    pub async fn call<O: Operation>(&self, request: O) -> Result<O::Output> {
        self.permit(O::ROUTE.need)?;
        let operation = OPERATIONS.iter().find(|it| it.route.name == O::ROUTE.name).expect("every operation is listed");
        let output = (operation.perform)(self, Box::new(request)).await?;
        Ok(*output.downcast().expect("an operation gives its own output"))
    }

    pub fn permit(&self, need: Need) -> Result<()> {
        let needed = match need {
            _ if need.is_met_by(self.role()) => return Ok(()),
            Need::Read => "a token with the role `read` or `write`",
            Need::Write => "a token with the role `write`",
            Need::Agent => "a token with the role `agent`",
            Need::Operator => "the operator's token",
        };
        Err(Problem::new(403, format_args!("this needs {needed}")))
    }

    pub(crate) fn reader(&self) -> Reader<'_> {
        self.engine.reader(&self.tenant)
    }

    pub(crate) fn role(&self) -> Option<Role> {
        if let Grant::Token(token) = &self.grant { Some(token.role) } else { None }
    }

    pub fn caller(&self) -> Caller {
        match &self.grant {
            Grant::Operator => Caller::operator(),
            Grant::Token(token) => Caller { name: token.name.clone(), groups: token.groups.clone(), operator: false },
        }
    }
}
