//! Who is asking, and the tokens that say so.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Refusal, Stream, TenantId, Time, Turn};

/// Whoever gives a case a command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Caller {
    pub name: String,
    pub groups: Vec<String>,
    /// The operator is trusted like a shell.
    pub operator: bool,
}

impl Caller {
    pub const OPERATOR: &str = "operator";

    pub fn operator() -> Self {
        Self { name: Self::OPERATOR.into(), groups: Vec::new(), operator: true }
    }
}

/// `read` looks; `write` also starts, signals and answers; `agent` does one remote agent's tasks and nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Read,
    Write,
    Agent,
}

/// What a token allows. The token itself is shown once, and only its hash is kept.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    pub id: String,
    /// Who holds it, as human tasks name people.
    pub name: String,
    pub tenant: TenantId,
    pub role: Role,
    pub groups: Vec<String>,
    /// The agent that a token with the role `agent` works as.
    pub agent: Option<String>,
    pub created_at: Time,
}

/// A browser that has signed in. It may do what its token may, for as long as that is valid.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SignIn {
    pub token_hash: String,
    pub expires_at: Time,
}

/// The installation's tokens and sign-ins, by hash. It is a stream of the system tenant.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Access {
    pub tokens: BTreeMap<String, Token>,
    #[serde(default)]
    pub sign_ins: BTreeMap<String, SignIn>,
    /// How many events there have been.
    pub version: u64,
}

impl Access {
    pub const ID: &str = "tokens";
    /// Beyond this, a token's oldest is ended.
    const SIGN_INS_A_TOKEN: usize = 100;

    fn sign_in(&mut self, hash: &str, new: &SignIn, now: Time) {
        self.sign_ins.retain(|_, it| it.expires_at > now);
        let own = self.sign_ins.iter().filter(|(_, it)| it.token_hash == new.token_hash);
        if own.clone().count() >= Self::SIGN_INS_A_TOKEN {
            let oldest = own.min_by_key(|(_, it)| it.expires_at).map(|(hash, _)| hash.clone());
            self.sign_ins.remove(&oldest.unwrap_or_default());
        }
        self.sign_ins.insert(hash.into(), new.clone());
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Change {
    TokenCreated { hash: String, token: Token },
    TokenRevoked { id: String },
    SignedIn { hash: String, session: SignIn },
    SignedOut { hash: String },
}

impl Stream for Access {
    const KIND: &'static str = "access";
    type Command = Change;
    type Event = Change;
    type World = ();

    fn decide(turn: &mut Turn<Self>, change: Change, (): &()) -> Result<(), Refusal> {
        match &change {
            Change::TokenRevoked { id } if turn.tokens.values().all(|token| token.id != *id) => {
                return Err(Refusal::NotFound("there is no such token".into()));
            }
            Change::SignedOut { hash } if !turn.sign_ins.contains_key(hash) => {}
            _ => turn.record(change),
        }
        Ok(())
    }

    fn apply(&mut self, change: &Change, at: Time) {
        self.version += 1;
        match change {
            Change::TokenCreated { hash, token } => drop(self.tokens.insert(hash.clone(), token.clone())),
            Change::TokenRevoked { id } => self.tokens.retain(|_, token| token.id != *id),
            Change::SignedIn { hash, session } => self.sign_in(hash, session, at),
            Change::SignedOut { hash } => drop(self.sign_ins.remove(hash)),
        }
    }
}
