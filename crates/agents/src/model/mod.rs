//! An agent that is a language model. Each provider's wire format has a file; the conversation is the same for all.

mod anthropic;
mod extract;
mod gemini;
mod openai;
mod schema;
mod tools;

use std::time::Duration;

use casehive_expr::{Jq, Json, Object, TextTemplate};
use casehive_spec::{
    Busy, LanguageModel, Method, ModelSettings, Outcome, Provider, Quantity, ResultSchema, Tokens, Usage,
};
use serde_json::json;

use crate::web::{Response, Web, header, parse_url};
use crate::{Call, Ended, Envelope, failed};
use tools::{Tool, ToolCall};

/// One request to a model, in no provider's terms.
struct Prompt<'a> {
    provider: Provider,
    model: String,
    /// With no `/` at its end.
    base_url: String,
    api_key: Option<String>,
    organization: Option<String>,
    system: String,
    /// The user's and the model's, in turn.
    messages: Vec<String>,
    /// What came between the first of those and the rest, in the provider's own format.
    history: Vec<Json>,
    tools: Vec<Tool>,
    /// None with tools, since few providers take both.
    schema: Option<&'a Json>,
    temperature: Json,
    max_tokens: Json,
    top_p: Json,
    top_k: Json,
}

struct Request {
    url: String,
    headers: Vec<(&'static str, Option<String>)>,
    body: serde_json::Value,
}

/// What a provider's success says.
enum Said {
    Text(String),
    /// Its turn, as it must be sent back, and the calls in it.
    Calls(Json, Vec<ToolCall>),
    Refused(String),
    /// With the provider's word for it.
    CutOff(String),
    Nothing,
}

/// What a provider's failure says.
enum Trouble {
    Busy(Option<Duration>),
    QuotaSpent,
    BadKey,
    Other,
}

struct Wire {
    request: fn(&Prompt) -> Request,
    success: fn(&Json) -> (Said, Tokens),
    trouble: fn(&Response, &Json) -> Trouble,
    /// The messages that answer some tool calls.
    results: fn(&[ToolResult]) -> Vec<serde_json::Value>,
}

type ToolResult = (ToolCall, Result<Json, String>);

/// A provider's format, its default address, and the path under which its API lies.
fn provider_facts(provider: Provider) -> (Wire, &'static str, &'static str) {
    match provider {
        Provider::OpenAi => (openai::WIRE, openai::HOME, "/v1"),
        Provider::Mistral => (openai::WIRE, "https://api.mistral.ai", "/v1"),
        Provider::Ollama => (openai::WIRE, "http://localhost:11434", "/v1"),
        Provider::Anthropic => (anthropic::WIRE, "https://api.anthropic.com", "/v1"),
        Provider::Gemini => (gemini::WIRE, "https://generativelanguage.googleapis.com", "/v1beta"),
    }
}

pub(crate) async fn call(model: &LanguageModel, call: &Call<'_>, web: &Web) -> Ended {
    let (provider, settings) = model.provider().ok_or_else(|| failed("the agent names no model"))?;
    let schema = wanted_schema(model, call);
    let mut prompt = prompt(model, provider, settings, schema.as_ref().map(ResultSchema::json), call)?;
    let answer = loop {
        let text = ask(&prompt, model, call, web).await?;
        match extract::answer(&text, schema.as_ref(), call.limits) {
            Ok(answer) => break answer,
            Err(error) if prompt.messages.len() > 1 => {
                return Err(Outcome::Unfit(format!("asked twice, and {error}; it said: {text}")));
            }
            Err(error) => {
                let text = if text.trim().is_empty() { "(nothing)".into() } else { text };
                prompt.messages.extend([
                    text,
                    format!("That cannot be used: {error}. Answer again, with the JSON and nothing else."),
                ]);
            }
        }
    };
    let project = |output: &Json| run("outputProjection", &model.output_projection, output.clone(), call);
    if !call.speaks_envelope() {
        return project(&answer).map(Outcome::Output);
    }
    // What a model says of its own cost is not taken.
    let mut reply: Object = ["decline", "fail", "deposit", "post", "motion", "state"]
        .into_iter()
        .map(|key| (key, answer[key].clone()))
        .collect();
    reply.extend(
        Some(&answer["output"])
            .filter(|output| !output.is_null())
            .map(project)
            .transpose()?
            .map(|output| ("output", output)),
    );
    Ok(Outcome::Output(reply.into()))
}

/// The capability's schema describes the answer only if nothing reshapes the answer on its way there.
fn wanted_schema(model: &LanguageModel, call: &Call) -> Option<ResultSchema> {
    let offer = call.agent.offer(call.capability);
    let declared = call.declared.filter(|_| offer.is_none_or(|offer| offer.output_projection.is_none()));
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

/// What a model in a group is told of the others. A coordinator has their results in its conversation, unless it has
/// taken over from another.
fn about_group(call: &Call) -> Option<String> {
    let society = call.society.as_ref().filter(|society| society.group.is_some())?;
    if !call.coordinates() {
        let has_heard = !society.messages.is_empty() || !society.pheromones.is_empty();
        let seen = json!({"round": society.round, "messages": society.messages, "pheromones": society.pheromones});
        return match call.speaks_envelope() {
            true => Some(format!("About your group: {}", Json::of(society))),
            false => {
                has_heard.then(|| format!("Others in your group have worked on this too. Weigh what they said: {seen}"))
            }
        };
    }
    let done: Vec<_> =
        society.earlier_results.iter().chain(&society.results).filter(|_| society.state.is_null()).collect();
    let handover = (!done.is_empty()).then(|| format!("This has been done already: {}", Json::of(&done)));
    let last = (society.rounds_left == 0).then(|| "Call no more tools: answer now.".to_owned());
    handover.into_iter().chain(last).reduce(|first, second| format!("{first}\n\n{second}"))
}

fn run(name: &str, jq: &Option<Jq>, value: Json, call: &Call) -> Result<Json, Outcome> {
    let Some(jq) = jq else { return Ok(value) };
    jq.run(&value, &call.scope).map_err(|error| failed(format_args!("the agent's `{name}` failed: {error}")))
}

fn prompt<'a>(
    model: &LanguageModel,
    provider: Provider,
    settings: &ModelSettings,
    schema: Option<&'a Json>,
    call: &Call,
) -> Result<Prompt<'a>, Outcome> {
    let input = run("inputProjection", &model.input_projection, call.input.clone(), call)?;
    let text = |name: &str, template: &Option<TextTemplate>| {
        let rendered = template.as_ref().map(|template| template.render(&input, &call.scope)).transpose();
        rendered.map_err(|error| failed(format_args!("the agent's `{name}` failed: {error}")))
    };
    let setting =
        |template: &Option<TextTemplate>| template.as_ref().map(|template| call.fixed_setting(template)).transpose();
    let number = |name: &str, quantity: &Option<Quantity>| match quantity {
        None => Ok(Json::Null),
        Some(Quantity::Fixed(number)) => Ok(Json::from(*number)),
        Some(Quantity::Computed(jq)) => run(name, &Some(jq.clone()), Json::Null, call),
    };

    let mut system = Vec::from_iter(text("systemPrompt", &model.system_prompt)?);
    system.extend(call.speaks_envelope().then(|| format!("About this task: {}", Json::of(&Envelope::of(call).task))));
    system.extend(about_group(call));
    // Not every server holds a model to a schema, nor to all of one, so the model is also told.
    system.extend(
        schema.map(|schema| format!("Answer with JSON that meets this JSON Schema, and with nothing else: {schema}")),
    );

    let (wire, home, api_path) = provider_facts(provider);
    let hive = call.society.as_ref().filter(|_| call.coordinates());
    let tools = hive.map(|society| tools::offered(call, society)).unwrap_or_default();
    let base = parse_url(&setting(&settings.base_url)?.unwrap_or(home.into()))?;
    Ok(Prompt {
        provider,
        model: call.fixed_setting(&settings.model_name)?,
        base_url: [base.as_str().trim_end_matches('/'), if base.path() == "/" { api_path } else { "" }].concat(),
        api_key: setting(&settings.api_key)?,
        organization: setting(&settings.organization_id)?.filter(|_| provider == Provider::OpenAi),
        system: system.join("\n\n"),
        messages: vec![text("userMessageTemplate", &model.user_message_template)?.unwrap_or_else(|| input.to_text())],
        history: hive.map(|society| tools::history(society, &wire)).unwrap_or_default(),
        schema: schema.filter(|_| tools.is_empty()),
        tools,
        temperature: number("temperature", &settings.temperature)?,
        max_tokens: number("maxTokens", &settings.max_tokens)?,
        top_p: number("topP", &settings.top_p)?,
        top_k: number("topK", &settings.top_k)?,
    })
}

async fn ask(prompt: &Prompt<'_>, model: &LanguageModel, call: &Call<'_>, web: &Web) -> Result<String, Outcome> {
    let ((wire, ..), who) = (provider_facts(prompt.provider), prompt.provider.key());
    let Request { url, headers, body } = (wire.request)(prompt);
    let headers =
        headers.into_iter().filter_map(|(name, value)| Some(header(name, &value?))).collect::<Result<_, _>>()?;
    let response =
        web.exchange(web.request(Method::Post, parse_url(&url)?, Some(&body.into()))?.headers(headers), call).await?;
    let body = response.json(call);
    if !response.status.is_success() {
        let message = [&body["error"]["message"], &body["message"], &body["error"]].into_iter().find_map(Json::as_str);
        let said = message
            .map_or_else(|| response.describe(), |message| format!("HTTP {}: {message}", response.status.as_u16()));
        return Err(match (wire.trouble)(&response, &body) {
            Trouble::Busy(retry_after) => Outcome::Busy(Busy { reason: said, retry_after, is_outage: false }),
            Trouble::QuotaSpent => {
                failed(format_args!("the {who} quota is spent; see the account's billing and limits ({said})"))
            }
            Trouble::BadKey => failed(format_args!("{who} refused the API key; see the agent's `apiKey` ({said})")),
            Trouble::Other => failed(format_args!("{who} refused the request for `{}` ({said})", prompt.model)),
        });
    }
    let (said, tokens) = (wire.success)(&body);
    let cost = model
        .price()
        .map_or(0.0, |price| (tokens.input as f64 * price.input + tokens.output as f64 * price.output) / 1e6);
    *call.used.lock() += Usage { cost, tokens, estimated: false };
    match said {
        Said::Text(text) => Ok(text),
        Said::Calls(turn, calls) if call.coordinates() => {
            Err(tools::delegate(call, &prompt.tools, prompt.history.clone(), turn, calls))
        }
        Said::Calls(..) => Err(failed("the model called a tool, and it has none")),
        Said::Refused(why) => Err(Outcome::Declined(format!("the model refused: {why}"))),
        Said::CutOff(why) => {
            Err(failed(format_args!("the answer was cut off ({why}); raise `maxTokens`, or send less")))
        }
        Said::Nothing => Err(failed(format_args!("this is no answer in the format of {who}: {}", response.describe()))),
    }
}

/// The sum of some counts of tokens, any of which may be missing.
fn count(usage: &Json, keys: &[&str]) -> u64 {
    keys.iter().filter_map(|key| usage[key].as_f64()).sum::<f64>() as u64
}

/// Providers refuse a setting that is null.
fn without_nulls(mut object: serde_json::Value) -> serde_json::Value {
    object.as_object_mut().into_iter().for_each(|entries| entries.retain(|_, value| !value.is_null()));
    object
}

impl Prompt<'_> {
    /// The conversation, given the provider's name for the model's role and its way to write a message.
    fn turns(&self, model: &str, write: fn(&str, &str) -> serde_json::Value) -> Vec<serde_json::Value> {
        let mut messages =
            ["user", model].into_iter().cycle().zip(&self.messages).map(|(role, text)| write(role, text));
        messages.next().into_iter().chain(self.history.iter().map(Json::to_value)).chain(messages).collect()
    }

    /// None if there is no tool, since providers refuse an empty list.
    fn tools(&self, write: fn(&Tool) -> serde_json::Value) -> Option<Vec<serde_json::Value>> {
        (!self.tools.is_empty()).then(|| self.tools.iter().map(write).collect())
    }
}
