use std::fmt;

use casehive_core::Refusal;
use casehive_engine::Error;
use casehive_store::Error as StoreError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Problem>;

/// Why a request failed, as RFC 9457 has it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    #[serde(rename = "type")]
    pub kind: Box<str>,
    pub title: Box<str>,
    pub status: u16,
    pub detail: String,
    /// What is wrong in a project's files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<casehive_spec::Problem>,
}

impl Problem {
    /// Every status that a problem can have.
    pub const TITLES: [(u16, &str); 13] = [
        (400, "Bad Request"),
        (401, "Unauthorized"),
        (403, "Forbidden"),
        (404, "Not Found"),
        (405, "Method Not Allowed"),
        (408, "Request Timeout"),
        (409, "Conflict"),
        (413, "Content Too Large"),
        (415, "Unsupported Media Type"),
        (422, "Unprocessable Content"),
        (429, "Too Many Requests"),
        (500, "Internal Server Error"),
        (503, "Service Unavailable"),
    ];

    pub fn new(status: u16, detail: impl ToString) -> Self {
        let title = Self::TITLES.iter().find(|(code, _)| *code == status).map_or("Error", |(_, title)| title);
        Self {
            kind: "about:blank".into(),
            title: title.into(),
            status,
            detail: detail.to_string(),
            problems: Vec::new(),
        }
    }

    pub fn invalid(detail: impl ToString) -> Self {
        Self::new(422, detail)
    }

    pub fn not_found(detail: impl ToString) -> Self {
        Self::new(404, detail)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Problem {}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match &error {
            Error::Refused(Refusal::NotFound(_)) => 404,
            Error::Refused(Refusal::Conflict(_)) | Error::Store(StoreError::Refused(_)) => 409,
            Error::Refused(Refusal::Forbidden(_)) => 403,
            Error::Refused(Refusal::Invalid(_)) => 422,
            Error::Refused(Refusal::TooLarge(_)) => 413,
            Error::Store(StoreError::Damaged(_) | StoreError::Newer { .. }) | Error::Aborted => 500,
            Error::Store(StoreError::Conflict | StoreError::Unavailable(_) | StoreError::Full) | Error::Stopping => 503,
        };
        Self::new(status, error)
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        Error::Refused(refusal).into()
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        Error::Store(error).into()
    }
}
