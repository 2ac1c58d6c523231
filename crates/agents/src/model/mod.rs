//! An agent that is a language model. Each provider's wire format has a file; the conversation is the same for all.

mod anthropic;
mod assembly;
mod attachment;
mod exchange;
mod extract;
mod gemini;
mod message;
mod ollama;
mod openai;
mod prompt;
mod responses;
mod schema;
mod stream;
mod toolbox;
mod tools;
mod wire;

use casehive_expr::{Json, Object};
use casehive_spec::{Busy, LanguageModel, Method, Outcome, ResultSchema, Tokens, Usage};
use reqwest::StatusCode;

use crate::mcp::Connections;
use crate::web::{Response, Web, header};
use crate::{Call, Ended, failed, lasting};
use exchange::OpenExchange;
use extract::ThinkingFilter;
use message::Message;
use prompt::{Prompt, run, wanted_schema};
use stream::Streamed;
use toolbox::Toolbox;
use wire::{Counted, Request, Said, Trouble, Wire};

/// Of English. It is less for most other text.
const BYTES_A_TOKEN: usize = 4;

pub(crate) async fn call(model: &LanguageModel, call: &Call<'_>, web: &Web, servers: &Connections) -> Ended {
    let provider = model.provider().ok_or_else(|| lasting("the agent names no model"))?;
    let schema = wanted_schema(model, call);
    let toolbox = Toolbox::of(call, web, servers).await?;
    let mut prompt = Prompt::new(model, provider, schema.as_ref().map(ResultSchema::json), toolbox, call)?;
    let answer = loop {
        let text = ask(&mut prompt, model, call, web).await?;
        let read = match &schema {
            None if model.messages.is_some() => extract::chat_reply(&text, call.limits),
            schema => extract::answer(&text, schema.as_ref(), call.limits),
        };
        match read {
            Ok(answer) => break answer,
            Err(error) if !prompt.correction.is_empty() => {
                return Err(Outcome::Unfit(format!("asked twice, and {error}; it said: {text}")));
            }
            Err(error) => {
                let wanted = if schema.is_some() { "the JSON" } else { "your final answer" };
                let again = format!("That cannot be used: {error}. Answer again, with {wanted} and nothing else.");
                prompt.correction = vec![Message::model(text), Message::user(again)];
                call.listener.inspect(|listener| listener.start_over());
            }
        }
    };
    let project = |output: &Json| {
        if model.output_projection.is_some() {
            call.recording.lock().output = output.clone();
        }
        run("outputProjection", &model.output_projection, output.clone(), call)
    };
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

async fn ask(prompt: &mut Prompt<'_>, model: &LanguageModel, call: &Call<'_>, web: &Web) -> Result<String, Outcome> {
    let (response, body) = loop {
        let (response, body) = send(prompt, model, call, web).await?;
        if response.status.is_success() {
            break (response, body);
        }
        if !(response.status.is_client_error() && openai::adapt(prompt, &complaint(&response, &body))) {
            return Err(setback(prompt, &response, &body, call));
        }
    };
    let (said, tokens) = (Wire::of(prompt.provider, prompt.api).success)(&body);
    let output_bytes = match &said {
        Said::Text(text) => Some(text.len()),
        Said::Nothing => None,
        _ => Some(response.body.len()),
    };
    call.note_usage(usage(tokens, output_bytes, prompt, model));
    if let Said::Text(text) = &said
        && prompt.streams
        && !stream::is_stream(&response)
    {
        call.say(ThinkingFilter::default().next(text));
    }
    match said {
        Said::Text(text) if text.trim().is_empty() => Err(failed("the model's answer is empty")),
        Said::Text(text) => Ok(text),
        Said::Calls(turn, calls) if call.coordinates() || !model.tools.is_empty() => {
            Err(tools::delegate(call, prompt, turn, calls))
        }
        Said::Calls(..) => Err(failed("the model called a tool, and it has none")),
        Said::Refused(why) => Err(Outcome::Declined(format!("the model refused: {why}"))),
        Said::CutOff(why) => Err(failed(format_args!(
            "the answer was cut off ({why}); raise `maxTokens`, which counts thinking too, or send less"
        ))),
        Said::Slipped(why) => Err(failed(format_args!("the model did not finish its answer ({why})"))),
        Said::Nothing => Err(failed(format_args!(
            "this is no answer in the format of {}: {}",
            prompt.provider.key(),
            response.describe()
        ))),
    }
}

/// Some gateways answer 200, and give the real status in the body.
async fn send(
    prompt: &Prompt<'_>,
    model: &LanguageModel,
    call: &Call<'_>,
    web: &Web,
) -> Result<(Response, Json), Outcome> {
    let wire = Wire::of(prompt.provider, prompt.api);
    let Request { url, headers, body } = (wire.request)(prompt);
    let headers =
        headers.into_iter().filter_map(|(name, value)| Some(header(name, &value?))).collect::<Result<_, _>>()?;
    let body = if prompt.extra.is_null() { body.into() } else { wire::with_extra(&body.into(), &prompt.extra) };
    let request = web.request(Method::Post, url, Some(&body))?.headers(headers).headers(prompt.headers.clone());
    let exchange = OpenExchange::begin(prompt, &body, call);
    let incoming = web.send(request, call).await?;
    let mut response = if prompt.streams && stream::is_stream(&incoming.head) {
        let Streamed { response, spoken_bytes, ending } = stream::read(incoming, wire, call).await;
        if let Err(end) = ending {
            // What has been written is paid for, though the count of it never came.
            exchange.note_response(&response);
            call.note_usage(usage(Counted::default(), (spoken_bytes > 0).then_some(spoken_bytes), prompt, model));
            return Err(end);
        }
        response
    } else {
        incoming.read(call).await?.in_utf8().await
    };
    exchange.note_response(&response);
    let body =
        if response.status.is_success() { response.json(call)? } else { response.json(call).unwrap_or_default() };
    let inner = body["error"]["code"].to_text().parse::<StatusCode>().ok();
    if let Some(status) = inner.filter(|status| response.status.is_success() && status.as_u16() >= 400) {
        response.status = status;
    }
    Ok((response, body))
}

/// `output_bytes` is None if the model has not answered at all.
fn usage(counted: Counted, output_bytes: Option<usize>, prompt: &Prompt, model: &LanguageModel) -> Usage {
    let estimated = counted.input == 0 && counted.output == 0 && output_bytes.is_some();
    let estimate = |bytes: usize| bytes.div_ceil(BYTES_A_TOKEN) as u64;
    let tokens = match estimated {
        true => Tokens { input: estimate(prompt.bytes()), output: estimate(output_bytes.unwrap_or(0)) },
        false => Tokens { input: counted.input, output: counted.output },
    };
    let cached_tokens = counted.cached.min(tokens.input);
    Usage { cost: model.price().map_or(0.0, |price| price.of(tokens, cached_tokens)), tokens, cached_tokens, estimated }
}

/// A failure, in the provider's words.
fn complaint(response: &Response, body: &Json) -> String {
    let message = [&body["error"]["message"], &body["message"], &body["error"]].into_iter().find_map(Json::as_str);
    message.map_or_else(|| response.describe(), |message| format!("HTTP {}: {message}", response.status.as_u16()))
}

fn setback(prompt: &Prompt, response: &Response, body: &Json, call: &Call) -> Outcome {
    let (who, reason) = (prompt.provider.key(), complaint(response, body));
    match ((Wire::of(prompt.provider, prompt.api).trouble)(response, body), response.status.as_u16()) {
        (Some(Trouble::Busy(retry_after)), _) => Outcome::Busy(Busy { reason, retry_after, is_outage: false }),
        (Some(Trouble::QuotaSpent), _) => {
            lasting(format_args!("the {who} quota is spent; see the account's billing and limits ({reason})"))
        }
        (Some(Trouble::BadKey), _) => {
            lasting(format_args!("{who} refused the API key; see the agent's `apiKey` ({reason})"))
        }
        (Some(Trouble::Filtered), _) => Outcome::Declined(format!("the model refused: content_filter ({reason})")),
        (Some(Trouble::TooLarge), _) => {
            lasting(format_args!("the request is over the account's limit for one minute; send less ({reason})"))
        }
        (None, 408 | 500..) => Outcome::Busy(Busy { reason, retry_after: response.retry_after(), is_outage: true }),
        (None, 300..400) => response.setback(call),
        (None, _) => {
            let hint = hint(&reason, prompt).unwrap_or_default();
            lasting(format_args!("{who} refused the request for `{}` ({reason}){hint}", prompt.model))
        }
    }
}

/// The setting that may mend a refused request.
fn hint(reason: &str, prompt: &Prompt) -> Option<String> {
    let settings = [("temperature", "temperature"), ("top_p", "topP"), ("top_k", "topK")];
    if let Some((_, ours)) = settings.into_iter().find(|(theirs, _)| reason.contains(theirs)) {
        return Some(format!("; newer models take no `{ours}`"));
    }
    let names_format = ["schema", "format", "grammar"].iter().any(|word| reason.to_lowercase().contains(word));
    (names_format && prompt.schema.is_some()).then(|| "; try `responseFormat: json`, or `none`".into())
}
