use std::fmt;
use std::sync::Arc;

use casehive_spec::BadValue;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// 96 bits of a hash of the parts, in hexadecimal. Where one part ends and the next begins matters.
pub fn digest(parts: &[&str]) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_be_bytes());
        hash.update(part);
    }
    hex::encode(&hash.finalize()[..CaseId::LENGTH / 2])
}

/// A case's id: 24 hexadecimal digits, of which any unique start will do.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct CaseId(Arc<str>);

impl CaseId {
    pub const LENGTH: usize = 24;

    /// An id follows from whatever starts the case, so starting it twice reaches the same stream.
    pub fn derive(origin: &[&str]) -> Self {
        Self(digest(origin).into())
    }

    /// Chance in a case follows from its id.
    pub(crate) fn seed(&self) -> u64 {
        self.0.get(..16).and_then(|digits| u64::from_str_radix(digits, 16).ok()).unwrap_or_default()
    }

    /// From 0 to 1.
    pub(crate) fn draw(&self) -> f64 {
        self.seed() as f64 / u64::MAX as f64
    }

    /// The id of the trace of the family that it heads. It ends with the case's own.
    pub(crate) fn as_trace(&self) -> u128 {
        u128::from(self.seed() as u32) << 96 | u128::from_str_radix(&self.0, 16).unwrap_or(1)
    }

    /// Enough of the id to type.
    pub fn short(&self) -> &str {
        self.0.get(..10).unwrap_or(&self.0)
    }
}

impl From<&str> for CaseId {
    fn from(id: &str) -> Self {
        Self(id.into())
    }
}

/// One project, with its own configuration, cases and health.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct TenantId(#[schemars(regex(pattern = "^[a-zA-Z0-9][a-zA-Z0-9._-]{0,63}$"))] Arc<str>);

impl TenantId {
    /// Holds what belongs to the installation, such as tokens. No user can name it.
    pub fn system() -> Self {
        Self("_system".into())
    }

    /// A name that the store gave back.
    pub fn stored(name: &str) -> Self {
        Self(name.into())
    }
}

impl Default for TenantId {
    fn default() -> Self {
        Self("default".into())
    }
}

impl TryFrom<String> for TenantId {
    type Error = BadValue;

    fn try_from(name: String) -> Result<Self, BadValue> {
        let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-'));
        if plain && name.len() <= 64 && name.starts_with(|c: char| c.is_ascii_alphanumeric()) {
            return Ok(Self(name.into()));
        }
        Err(BadValue::Tenant)
    }
}

macro_rules! reads_as_text {
    ($($type:ty),*) => {$(
        impl std::ops::Deref for $type {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

reads_as_text!(CaseId, TenantId);
