//! The settings of each kind of agent.

use casehive_expr::{KeyPath, Template, TextTemplate};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::BadValue;

/// Taken as written: neither case data nor `${ }` goes into a command.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum CommandLine {
    Shell(String),
    Program(#[schemars(length(min = 1))] Vec<String>),
}

/// A service that takes the input as JSON and answers with the output.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Http {
    pub url: TextTemplate,
    /// Default: POST.
    pub method: Option<Method>,
    #[serde(default)]
    pub headers: IndexMap<String, TextTemplate>,
    pub auth: Option<Auth>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Method {
    Get,
    Post,
    Put,
    Patch,
    Delete,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Auth {
    #[serde(rename = "type")]
    pub kind: AuthKind,
    /// Such as `${ $secret.crm.token }`.
    pub token: Option<TextTemplate>,
    /// `crm.token` means the same as that.
    pub token_config_key: Option<String>,
    /// The header of an `api-key`. Default: X-API-Key.
    pub header: Option<String>,
}

impl Auth {
    /// The secret that `tokenConfigKey` names.
    pub fn token_secret(&self) -> Option<KeyPath> {
        self.token_config_key.as_ref().map(|key| KeyPath(key.split('.').map(str::to_owned).collect()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AuthKind {
    None,
    Bearer,
    ApiKey,
}

/// A tool on an MCP server, which is either started by `command` or found at `url`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Mcp {
    pub command: Option<CommandLine>,
    pub url: Option<TextTemplate>,
    /// Default: the capability's name.
    pub tool: Option<String>,
    pub auth: Option<Auth>,
}

/// An agent that speaks A2A 1.0.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct A2a {
    /// The address under which its card is published.
    pub endpoint: TextTemplate,
    pub auth: Option<Auth>,
}

/// A step of the Serverless Workflow kinds `set` or `call: http`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Step {
    /// Replaces the data.
    #[schemars(extend("x-variables" = ["$input"]))]
    pub set: Option<Template>,
    pub call: Option<CallKind>,
    pub with: Option<Call>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CallKind {
    Http,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Call {
    /// Default: POST with a body, GET without.
    pub method: Option<Method>,
    #[schemars(extend("x-variables" = ["$input", "$secret"]))]
    pub endpoint: Endpoint,
    #[serde(default)]
    #[schemars(extend("x-variables" = ["$input", "$secret"]))]
    pub headers: IndexMap<String, TextTemplate>,
    #[serde(default)]
    #[schemars(extend("x-variables" = ["$input", "$secret"]))]
    pub query: IndexMap<String, TextTemplate>,
    #[schemars(extend("x-variables" = ["$input"]))]
    pub body: Option<Template>,
    #[serde(default)]
    pub output: CallOutput,
    /// Whether a 3xx status is a success.
    #[serde(default)]
    pub redirect: bool,
}

impl Call {
    pub fn method(&self) -> Method {
        self.method.unwrap_or(if self.body.is_some() { Method::Post } else { Method::Get })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Endpoint {
    Bare(TextTemplate),
    Described { uri: TextTemplate },
}

impl Endpoint {
    pub fn uri(&self) -> &TextTemplate {
        let (Self::Bare(uri) | Self::Described { uri }) = self;
        uri
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CallOutput {
    #[default]
    Content,
    Raw,
    Response,
}

/// The environment variable behind `$secret.openai.apiKey`, which is `OPENAI_API_KEY`.
pub fn secret_variable(path: &[impl AsRef<str>]) -> Result<String, BadValue> {
    let mut name = String::new();
    let mut after_lower = false;
    for c in path.iter().map(AsRef::as_ref).collect::<Vec<_>>().join("_").chars() {
        if after_lower && c.is_ascii_uppercase() {
            name.push('_');
        }
        name.push(if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' });
        after_lower = c.is_ascii_lowercase() || c.is_ascii_digit();
    }
    match name.as_str() {
        "" => Err(BadValue::UnnamedSecret),
        own if own.starts_with("CASEHIVE_") => Err(BadValue::ReservedSecret(name)),
        _ => Ok(name),
    }
}
