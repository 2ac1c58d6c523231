//! One request to a model, in no provider's terms.

use casehive_expr::{Jq, Json, TextTemplate};
use casehive_spec::{
    Api, LanguageModel, ModelSettings, Outcome, Provider, Quantity, ResponseFormat, ResultSchema, Rounds,
};
use reqwest::Url;
use reqwest::header::HeaderMap;
use serde_json::json;

use super::message::{Message, Opening, attachments, example_turns, render};
use super::toolbox::{Tool, Toolbox};
use super::tools::Memory;
use super::wire::{self, Wire};
use crate::web::parse_url;
use crate::{Call, Envelope, failed, lasting};

const LAST_ROUND: &str = "Call no more tools: answer now.";

/// An image or a page usually takes about a thousand tokens.
const ATTACHMENT_AS_BYTES: usize = 4000;

pub(super) struct Prompt<'a> {
    pub provider: Provider,
    pub api: Api,
    pub model: String,
    pub base_url: Url,
    pub api_key: Option<String>,
    pub organization: Option<String>,
    pub api_version: Option<String>,
    /// The user's own, and what is to be merged into the body.
    pub headers: HeaderMap,
    pub extra: Json,
    pub system: String,
    pub messages: Vec<Message>,
    /// Of its rounds with tools, which follow those.
    pub memory: Memory,
    /// Last of all: an answer that would not do, and the request for another.
    pub correction: Vec<Message>,
    pub toolbox: Toolbox,
    /// None with tools, since few providers take both.
    pub schema: Option<&'a Json>,
    pub format: ResponseFormat,
    pub effort: Option<String>,
    /// Whether the limit on tokens goes by OpenAI's newer name, which most other servers do not know.
    pub limits_completion: bool,
    pub streams: bool,
    /// Whether the server is asked to count a stream's tokens, which some refuse.
    pub asks_for_usage: bool,
    pub temperature: Json,
    pub max_tokens: Json,
    pub context_tokens: Option<u32>,
    pub top_p: Json,
    pub top_k: Json,
}

impl<'a> Prompt<'a> {
    pub fn new(
        model: &LanguageModel,
        (provider, settings): (Provider, &ModelSettings),
        schema: Option<&'a Json>,
        toolbox: Toolbox,
        call: &Call,
    ) -> Result<Self, Outcome> {
        let input = run("inputProjection", &model.input_projection, call.input.clone(), call)?;
        let Opening { mut messages, input } = Opening::new(model, &input, call)?;
        messages.splice(..0, example_turns(model, schema.is_some(), call));
        let setting = |template: &Option<TextTemplate>| {
            template.as_ref().map(|template| call.fixed_setting(template)).transpose()
        };
        let number = |name: &str, quantity: &Option<Quantity>| match quantity {
            None => Ok(Json::Null),
            Some(Quantity::Fixed(number)) => Ok(Json::from(*number)),
            Some(Quantity::Computed(jq)) => run(name, &Some(jq.clone()), Json::Null, call),
        };

        let hive = call.society.as_ref().filter(|_| call.coordinates());
        let rounds = hive.map(Rounds::from).or(call.rounds.clone());
        let mut memory = rounds.as_ref().map(|rounds| Memory::of(rounds, provider)).unwrap_or_default();
        let api = memory.api.or(settings.api).filter(|_| provider.has_responses_api()).unwrap_or_default();
        let wire = Wire::of(provider, api);
        attachments(&messages).iter().try_for_each(|it| it.must_suit(provider, api)).map_err(lasting)?;
        rounds.iter().for_each(|rounds| memory.take_results(rounds, wire));

        let mut system = Vec::from_iter(render("systemPrompt", &model.system_prompt, &input, call)?);
        system
            .extend(call.speaks_envelope().then(|| format!("About this task: {}", Json::of(&Envelope::of(call).task))));
        system.extend(about_group(call).into_iter().chain(memory.handover.clone()));
        match rounds.is_some_and(|rounds| rounds.left == 0) {
            true if wire.keeps_system => memory.history.push(json!({"role": "user", "content": LAST_ROUND}).into()),
            true => system.push(LAST_ROUND.into()),
            false => {}
        }
        // Not every server holds a model to a schema, nor to all of one, so the model is also told.
        system
            .extend(schema.map(|schema| {
                format!("Answer with JSON that meets this JSON Schema, and with nothing else: {schema}")
            }));

        let extra = settings.extra.as_ref().map(|extra| extra.render(&input, &call.scope)).transpose();
        let (home, api_path) = wire::home(provider);
        let mut base_url = parse_url(&setting(&settings.base_url)?.unwrap_or(home.into()))?;
        if base_url.path() == "/" {
            base_url.set_path(api_path);
        }
        let is_under = |domain: &str| base_url.host_str().is_some_and(|host| host.ends_with(domain));
        Ok(Self {
            provider,
            api,
            model: call.fixed_setting(&settings.model_name)?,
            limits_completion: provider == Provider::Azure
                || [".openai.com", ".azure.com"].into_iter().any(is_under)
                || base_url.query_pairs().any(|(name, _)| name == "api-version"),
            base_url,
            api_key: setting(&settings.api_key)?,
            organization: setting(&settings.organization_id)?.filter(|_| provider == Provider::OpenAi),
            api_version: setting(&settings.api_version)?.filter(|_| provider == Provider::Azure),
            headers: call.headers(&settings.headers, &input)?,
            extra: extra.map_err(|error| lasting(format_args!("the agent's `extra` failed: {error}")))?.into(),
            system: system.join("\n\n"),
            messages,
            correction: Vec::new(),
            memory,
            schema: schema
                .filter(|_| toolbox.tools.is_empty() && settings.response_format != Some(ResponseFormat::None)),
            toolbox,
            format: settings.response_format.unwrap_or_default(),
            effort: setting(&settings.reasoning_effort)?,
            streams: model.stream,
            asks_for_usage: model.stream && provider != Provider::Mistral,
            temperature: number("temperature", &settings.temperature)?,
            max_tokens: number("maxTokens", &settings.max_tokens)?,
            context_tokens: settings.context_tokens,
            top_p: number("topP", &settings.top_p)?,
            top_k: number("topK", &settings.top_k)?,
        })
    }

    /// An address under the base, whose query stays last.
    pub fn url(&self, path: &str) -> Url {
        let mut url = self.base_url.clone();
        url.set_path(&format!("{}/{path}", self.base_url.path().trim_end_matches('/')));
        url
    }

    /// The schema, if the server is to hold the model to it.
    pub fn enforced_schema(&self) -> Option<&Json> {
        self.schema.filter(|_| self.format == ResponseFormat::Schema)
    }

    /// The conversation, given the provider's way to write a message.
    pub fn turns(&self, write: impl Fn(&Message) -> serde_json::Value) -> Vec<serde_json::Value> {
        let history = self.memory.history.iter().map(Json::to_value);
        self.messages.iter().map(&write).chain(history).chain(self.correction.iter().map(&write)).collect()
    }

    /// None if there is no tool, since providers refuse an empty list.
    pub fn tools(&self, write: fn(&Tool) -> serde_json::Value) -> Option<Vec<serde_json::Value>> {
        Some(self.toolbox.tools.iter().map(write).collect::<Vec<_>>()).filter(|tools| !tools.is_empty())
    }

    /// Of all that the model is to read. An attachment counts as the text that would take as many tokens.
    pub fn bytes(&self) -> usize {
        let tools = self.toolbox.tools.iter().map(|tool| tool.description.len() + tool.parameters.size());
        let size = |message: &Message| message.text.len() + message.attachments.len() * ATTACHMENT_AS_BYTES;
        let messages =
            self.messages.iter().chain(&self.correction).map(size).chain(self.memory.history.iter().map(Json::size));
        self.system.len() + messages.chain(tools).sum::<usize>()
    }
}

/// The capability's schema describes the answer only if nothing reshapes the answer on its way there.
pub(super) fn wanted_schema(model: &LanguageModel, call: &Call) -> Option<ResultSchema> {
    let offer = call.agent.offer(call.capability);
    let declared = call
        .definition
        .capability(call.capability)
        .filter(|_| offer.is_none_or(|offer| offer.output_projection.is_none()));
    let schema =
        offer.and_then(|offer| offer.result_schema.as_ref()).or(declared.and_then(|it| it.result_schema.as_ref()));
    let schema = schema.filter(|_| model.output_projection.is_none());
    if !call.speaks_envelope() {
        return schema.cloned();
    }
    let output = schema.map_or(json!({}), |schema| schema.json().to_value());
    let reason = |when: &str| json!({"type": "string", "description": format!("In place of `output`: why you {when} do the task")});
    let mut wanted = json!({"type": "object", "properties": {"output": output, "decline": reason("will not"), "fail": reason("could not")}, "minProperties": 1});
    if call.society.as_ref().is_some_and(|society| society.group.is_some()) {
        let list = |of: serde_json::Value| json!({"type": "array", "items": {"type": "object", "properties": of}});
        let more = &mut wanted["properties"];
        more["deposit"] = list(json!({"name": {"type": "string"}, "strength": {"type": "number"}}));
        more["post"] = list(json!({"to": {"type": "string"}, "body": {"type": "string"}}));
        more["motion"] = json!({"type": "object", "description": "Seldom: a change for your group, such as {\"topology\": \"mesh\"}"});
    } else {
        wanted["maxProperties"] = 1.into();
    }
    Some(Json::from(wanted).into())
}

/// What a model in a group is told of the others. A coordinator has their results in its conversation.
fn about_group(call: &Call) -> Option<String> {
    let society = call.society.as_ref().filter(|society| society.group.is_some() && !call.coordinates())?;
    let has_heard = !society.messages.is_empty() || !society.pheromones.is_empty();
    let seen = json!({"round": society.round, "messages": society.messages, "pheromones": society.pheromones});
    match call.speaks_envelope() {
        true => Some(format!("About your group: {}", Json::of(society))),
        false => {
            has_heard.then(|| format!("Others in your group have worked on this too. Weigh what they said: {seen}"))
        }
    }
}

pub(super) fn run(name: &str, jq: &Option<Jq>, value: Json, call: &Call) -> Result<Json, Outcome> {
    let Some(jq) = jq else { return Ok(value) };
    jq.run(&value, &call.scope).map_err(|error| failed(format_args!("the agent's `{name}` failed: {error}")))
}
