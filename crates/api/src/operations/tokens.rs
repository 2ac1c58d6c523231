use casehive_core::access::{Caller, Change, Role, Token};
use casehive_core::{TenantId, digest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Method, Need, Operation, Page, Problem, Result, Route, Session, TOKEN_PREFIX, hash_token, new_secret};

/// Makes a token for this tenant. The answer is the only place where it is ever shown.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateToken {
    /// Who holds it, as `candidateUsers` and `completedBy` name them.
    #[schemars(length(min = 1, max = 200))]
    pub name: String,
    pub role: Role,
    /// As `candidateGroups` names them.
    #[serde(default)]
    pub groups: Vec<String>,
    /// For the role `agent`: which one. Default: the name.
    pub agent: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CreatedToken {
    pub token: String,
    #[serde(flatten)]
    pub allows: Token,
}

impl Operation for CreateToken {
    type Output = CreatedToken;
    const ROUTE: Route = Route::new("createToken", Method::Post, "/tokens", Need::Operator).answering(201);
    const IS_AUDITED: bool = true;

    async fn perform(self, session: &Session) -> Result<CreatedToken> {
        if !(1..=200).contains(&self.name.chars().count()) || self.name == Caller::OPERATOR {
            return Err(Problem::invalid("a token's name has 1 to 200 characters, and is not `operator`"));
        }
        if self.agent.is_some() && self.role != Role::Agent {
            return Err(Problem::invalid("only a token with the role `agent` works as an agent"));
        }
        let secret = format!("{TOKEN_PREFIX}{}", new_secret()?);
        let token = Token {
            id: digest(&["id", &secret])[..12].to_owned(),
            agent: (self.role == Role::Agent).then(|| self.agent.unwrap_or(self.name.clone())),
            name: self.name,
            tenant: session.tenant.id.clone(),
            role: self.role,
            groups: self.groups,
            created_at: session.engine.now(),
        };
        session.engine.change_access(Change::TokenCreated { hash: hash_token(&secret), token: token.clone() }).await?;
        Ok(CreatedToken { token: secret, allows: token })
    }
}

/// Says whose token the request has.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetSession {}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Session")]
pub struct SessionView {
    pub name: String,
    /// Null for the operator.
    pub role: Option<Role>,
    pub tenant: TenantId,
    /// That of the tenant's files; 0 if it has none.
    #[serde(default)]
    pub revision: u64,
}

impl Operation for GetSession {
    type Output = SessionView;
    const ROUTE: Route = Route::new("getSession", Method::Get, "/session", Need::Read);

    async fn perform(self, session: &Session) -> Result<SessionView> {
        let (tenant, revision) = (session.tenant.id.clone(), session.tenant.current().number);
        Ok(SessionView { name: session.caller().name, role: session.role(), tenant, revision })
    }
}

/// Lists this tenant's tokens, all on one page.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListTokens {}

impl Operation for ListTokens {
    type Output = Page<Token>;
    const ROUTE: Route = Route::new("listTokens", Method::Get, "/tokens", Need::Operator);

    async fn perform(self, session: &Session) -> Result<Page<Token>> {
        let access = session.engine.access().await?;
        let mut page = Page::whole(access.tokens.values().filter(|token| token.tenant == session.tenant.id).cloned());
        page.items.sort_by_key(|token| token.created_at);
        Ok(page)
    }
}

/// Revokes a token at once, open streams included.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RevokeToken {
    /// Its name, its id, or a unique start of that.
    pub id: String,
}

impl Operation for RevokeToken {
    type Output = Token;
    const ROUTE: Route = Route::new("revokeToken", Method::Delete, "/tokens/{id}", Need::Operator);
    const IS_AUDITED: bool = true;

    async fn perform(self, session: &Session) -> Result<Token> {
        let mut tokens = ListTokens {}.perform(session).await?.items;
        let is_a_name = tokens.iter().any(|token| token.name == self.id);
        tokens.retain(|token| {
            if is_a_name { token.name == self.id } else { !self.id.is_empty() && token.id.starts_with(&self.id) }
        });
        let token = tokens.pop().ok_or_else(|| Problem::not_found("there is no such token"))?;
        if !tokens.is_empty() {
            return Err(Problem::new(409, "that fits more than one token; give the id"));
        }
        session.engine.change_access(Change::TokenRevoked { id: token.id.clone() }).await?;
        Ok(token)
    }
}
