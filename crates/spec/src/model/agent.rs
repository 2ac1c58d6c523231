//! An agent: what it offers, and how it is called.

use std::time::Duration;

use casehive_expr::{Jq, KeyPath, TextTemplate};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{A2a, Auth, CommandLine, Http, Interval, LanguageModel, Mcp, Method, Name, ResultSchema, Step, ToolEntry};

/// Anything that does tasks. It has one of `command`, `http`, `agent`, `mcp`, `a2a` or `do`; with none, it is remote.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    pub name: Name,
    /// Tells apart private agents of the same name; for any other agent it is the name.
    #[serde(skip)]
    pub id: Name,
    /// What its routing evidence is kept under: its id, unless it is a copy on trial.
    #[serde(skip)]
    pub evidence_id: Name,
    /// Changes when its body does.
    #[serde(skip)]
    pub fingerprint: Name,
    /// The same, but for a change of price, which leaves its answers as they were.
    #[serde(skip)]
    pub unpriced_fingerprint: Name,
    pub description: Option<String>,
    /// An MCP agent that only gives a model its tools needs none.
    #[serde(default)]
    pub capabilities: Vec<Offered>,
    /// A program and its arguments, or a line for `sh -c`. JSON goes in on stdin and comes out on stdout.
    pub command: Option<CommandLine>,
    /// More environment for `command` or `mcp.command`.
    #[serde(default)]
    #[schemars(extend("x-variables" = ["$secret"]))]
    pub env: IndexMap<String, TextTemplate>,
    #[schemars(extend("x-variables" = ["$secret"]))]
    pub http: Option<Http>,
    #[serde(rename = "agent")]
    pub model: Option<LanguageModel>,
    #[schemars(extend("x-variables" = ["$secret"]))]
    pub mcp: Option<Mcp>,
    #[schemars(extend("x-variables" = ["$secret"]))]
    pub a2a: Option<A2a>,
    /// Steps, each under a name; each gets the output of the one before.
    #[serde(rename = "do")]
    pub steps: Option<Vec<IndexMap<String, Step>>>,
    /// Default: 60s.
    pub timeout: Option<Interval>,
    pub retries: Option<Retries>,
    /// What each answer costs, unless the agent reports a cost or is a model with a `price`.
    #[schemars(range(min = 0), extend("x-added" = true))]
    pub cost: Option<f64>,
    /// Another way to write `timeout` and `retries`.
    #[serde(default)]
    pub execution_policy: ExecutionPolicy,
    /// The most attempts at once, on all nodes together; further tasks queue. Default: 8 on each node.
    #[schemars(range(min = 1))]
    pub max_concurrent: Option<usize>,
    /// The names of the project's `quotas` that its attempts count against.
    #[serde(default)]
    #[schemars(extend("x-added" = true))]
    pub quotas: Vec<Name>,
    #[serde(default)]
    pub protocol: Protocol,
    /// `false` keeps neither its exchanges with a model nor an output that was projected or refused. Default: true.
    #[schemars(extend("x-added" = true))]
    pub record: Option<bool>,
    /// How long a remote agent may stay silent before it loses a task. Default: 10s.
    pub lease: Option<Interval>,
    /// Its traits, which the router holds against a capability's `cognitiveDemand`.
    #[serde(default)]
    pub personality: Traits,
}

/// A weight for each trait. The names are your own.
pub type Traits = IndexMap<String, f64>;

/// Each step stands under its name.
pub type Steps = [IndexMap<String, Step>];

/// What does an agent's work.
#[derive(Clone, Copy)]
pub enum Body<'a> {
    Command(&'a CommandLine),
    Http(&'a Http),
    Model(&'a LanguageModel),
    Mcp(&'a Mcp),
    A2a(&'a A2a),
    Steps(&'a Steps),
    Remote,
}

impl Body<'_> {
    /// The key that gives an agent this body.
    pub fn key(self) -> &'static str {
        match self {
            Self::Command(_) => "command",
            Self::Http(_) => "http",
            Self::Model(_) => "agent",
            Self::Mcp(_) => "mcp",
            Self::A2a(_) => "a2a",
            Self::Steps(_) => "do",
            Self::Remote => "remote",
        }
    }
}

impl Agent {
    /// A correction has the shape of the capability's output, which must then be the model's own.
    pub fn can_take_examples(&self) -> bool {
        let mut offers = self.capabilities.iter().filter_map(|offered| self.offer(offered.name()));
        self.model.as_ref().is_some_and(|model| model.output_projection.is_none())
            && offers.all(|offer| offer.output_projection.is_none())
    }

    pub fn examples(&self) -> usize {
        self.model.as_ref().and_then(|model| model.examples).filter(|_| self.can_take_examples()).unwrap_or(0) as usize
    }

    pub fn body(&self) -> Body<'_> {
        self.bodies().next().unwrap_or(Body::Remote)
    }

    pub(crate) fn bodies(&self) -> impl Iterator<Item = Body<'_>> {
        (self.command.iter().map(Body::Command))
            .chain(self.http.iter().map(Body::Http))
            .chain(self.model.iter().map(Body::Model))
            .chain(self.mcp.iter().map(Body::Mcp))
            .chain(self.a2a.iter().map(Body::A2a))
            .chain(self.steps.as_deref().map(Body::Steps))
    }

    pub fn offers(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|offered| &**offered.name() == capability)
    }

    /// What it says of a capability beyond the name.
    pub fn offer(&self, capability: &str) -> Option<&Offer> {
        self.capabilities.iter().find_map(|offered| match offered {
            Offered::Described(offer) if &*offer.name == capability => Some(&**offer),
            _ => None,
        })
    }

    /// The secrets that its connection settings read.
    pub fn secrets(&self) -> Vec<KeyPath> {
        let mut texts: Vec<&TextTemplate> = self.env.values().collect();
        let mut auth = None;
        match self.body() {
            Body::Command(_) | Body::Remote => {}
            Body::Http(http) => {
                texts.extend(http.headers.values().chain([&http.url]));
                auth = http.auth.as_ref();
            }
            Body::Mcp(mcp) => {
                texts.extend(&mcp.url);
                auth = mcp.auth.as_ref();
            }
            Body::A2a(a2a) => {
                texts.push(&a2a.endpoint);
                auth = a2a.auth.as_ref();
            }
            Body::Model(model) => {
                for (_, it) in model.providers() {
                    texts.extend([&it.api_key, &it.base_url, &it.organization_id].into_iter().flatten());
                    texts.extend(it.headers.values());
                }
            }
            Body::Steps(steps) => {
                for call in steps.iter().flat_map(IndexMap::values).filter_map(|step| step.with.as_ref()) {
                    texts.extend(call.headers.values().chain(call.query.values()).chain([call.endpoint.uri()]));
                }
            }
        }
        texts.extend(auth.and_then(|auth| auth.token.as_ref()));
        let read = texts.into_iter().flat_map(TextTemplate::expressions).flat_map(|jq| jq.reads_of("$secret"));
        read.cloned().chain(auth.and_then(Auth::token_secret)).collect()
    }

    pub fn reads_briefing(&self) -> bool {
        self.protocol == Protocol::Envelope || matches!(self.body(), Body::Remote | Body::Model(_))
    }

    /// Whether it can delegate, as a hive's coordinator must. A model that has `tools` keeps to those.
    pub fn can_coordinate(&self) -> bool {
        self.reads_briefing() && self.tools().is_empty()
    }

    pub fn tools(&self) -> &[ToolEntry] {
        self.model.as_ref().map_or(&[], |model| &model.tools)
    }

    /// How many turns it has for a task, if it has tools.
    pub fn rounds(&self) -> u32 {
        self.model.as_ref().and_then(|model| model.rounds).unwrap_or(20)
    }

    /// Whether any of its server's tools can be called, named among its capabilities or not.
    pub fn is_whole_server(&self) -> bool {
        self.mcp.as_ref().is_some_and(|server| server.tool.is_none())
    }

    /// Whether it can matter that an attempt is made twice.
    pub fn may_have_effects(&self) -> bool {
        match self.body() {
            Body::Model(_) => false,
            Body::Http(http) => http.method != Some(Method::Get),
            Body::Steps(steps) => {
                let mut calls = steps.iter().flat_map(IndexMap::values).filter_map(|step| step.with.as_ref());
                calls.any(|call| call.method() != Method::Get)
            }
            Body::Command(_) | Body::Mcp(_) | Body::A2a(_) | Body::Remote => true,
        }
    }

    /// Whether it is a `do` with only `set` steps, and so can have no effect outside.
    pub fn only_computes(&self) -> bool {
        self.steps.as_ref().is_some_and(|steps| steps.iter().flatten().all(|(_, step)| step.set.is_some()))
    }

    /// Whether it is a model whose cost cannot be counted.
    pub fn lacks_price(&self) -> bool {
        self.cost.is_none() && self.model.as_ref().is_some_and(|it| it.provider().is_some() && it.price().is_none())
    }

    pub fn has_price(&self) -> bool {
        self.model.as_ref().is_some_and(|model| model.price().is_some())
    }

    /// What an answer costs, where the files say so.
    pub fn fixed_cost(&self) -> Option<f64> {
        self.cost.filter(|_| !self.has_price()).or(self.only_computes().then_some(0.0))
    }

    /// What the files give to go by: its `cost`, or the price of an ordinary request.
    pub fn nominal_cost(&self) -> Option<f64> {
        let price = self.model.as_ref().and_then(LanguageModel::price);
        price.map(|price| price.of(crate::Tokens { input: 1000, output: 250 }, 0)).or(self.fixed_cost())
    }

    /// Whether its cost is in the files, or could be in its replies.
    pub fn can_tell_cost(&self) -> bool {
        let reports = self.model.is_none() && self.reads_briefing();
        reports || self.nominal_cost().is_some()
    }

    pub fn timeout(&self) -> Interval {
        self.timeout.or(self.execution_policy.timeout_ms.map(Interval::millis)).unwrap_or(Interval::seconds(60))
    }

    pub fn retries(&self) -> Retries {
        self.retries.or(self.execution_policy.retries).unwrap_or_default()
    }

    pub fn max_concurrent(&self) -> usize {
        self.max_concurrent.unwrap_or(8)
    }

    pub fn lease(&self) -> Interval {
        self.lease.unwrap_or(Interval::seconds(10))
    }
}

/// A capability's name, or a name with terms.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Offered {
    Named(Name),
    Described(Box<Offer>),
}

impl Offered {
    pub fn name(&self) -> &Name {
        match self {
            Self::Named(name) => name,
            Self::Described(offer) => &offer.name,
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    pub name: Name,
    pub description: Option<String>,
    /// The JSON Schema of its input, for a model that calls it. An MCP tool's is asked of its server.
    pub parameters: Option<ResultSchema>,
    /// The JSON Schema of this agent's own output.
    pub result_schema: Option<ResultSchema>,
    /// jq that turns this agent's output into what the definition expects.
    #[schemars(extend("x-variables" = ["$input"]))]
    pub output_projection: Option<Jq>,
    /// How long an attempt usually takes. One that often takes much longer is demoted.
    pub latency_hint: Option<Interval>,
    /// The same, in milliseconds.
    #[serde(rename = "latencyHintP50Ms")]
    #[schemars(range(min = 1))]
    pub latency_hint_ms: Option<u64>,
    /// Its confidence in each domain.
    #[serde(default)]
    pub epistemic_domains: IndexMap<String, Confidence>,
    /// It never gets a task of these domains.
    #[serde(default)]
    pub excluded_domains: Vec<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Confidence(#[schemars(range(min = 0, max = 1))] f64);

impl Offer {
    pub fn latency_hint(&self) -> Option<Duration> {
        self.latency_hint.map(|hint| hint.0).or(self.latency_hint_ms.map(Duration::from_millis))
    }

    pub fn confidence(&self, domain: Option<&str>) -> Option<f64> {
        self.epistemic_domains.get(domain?).map(|confidence| confidence.0)
    }

    pub fn excludes(&self, domain: Option<&str>) -> bool {
        self.excluded_domains.iter().any(|excluded| Some(excluded.as_str()) == domain)
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExecutionPolicy {
    #[schemars(range(min = 1))]
    pub timeout_ms: Option<u64>,
    pub retries: Option<Retries>,
}

/// Tries on this agent before the task is rerouted.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Retries {
    /// The first included. Default: 1.
    #[schemars(range(min = 1))]
    pub max_attempts: u32,
    pub delay_ms: u64,
}

impl Default for Retries {
    fn default() -> Self {
        Self { max_attempts: 1, delay_ms: 0 }
    }
}

/// `plain` sends the input and expects the output; `envelope` wraps both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    #[default]
    Plain,
    Envelope,
}
