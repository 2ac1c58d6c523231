//! An agent that is a list of steps, each of which gets the output of the one before.

use base64::prelude::{BASE64_STANDARD, Engine};
use casehive_expr::{Json, Object, Template};
use casehive_spec::{Body, CallOutput, Method, Outcome, Steps};

use crate::web::Web;
use crate::{Call, Ended, failed, placed};

pub(crate) fn compute(call: &Call) -> Ended {
    let Body::Steps(steps) = call.agent.body() else { return Err(failed("the agent has no steps")) };
    let mut sets = steps.iter().flatten().filter_map(|(name, step)| Some((name, step.set.as_ref()?)));
    sets.try_fold(call.request(), |data, (name, set)| render(set, &data, call).map_err(|end| in_step(name, end)))
        .map(Outcome::Output)
}

pub(crate) async fn call(steps: &Steps, call: &Call<'_>, web: &Web) -> Ended {
    let (mut data, mut has_written) = (call.request(), false);
    for (index, (name, step)) in steps.iter().flatten().enumerate() {
        let next = match (&step.set, &step.with) {
            (Some(set), _) => render(set, &data, call),
            (None, Some(request)) => fetch(request, index, &data, call, web).await,
            (None, None) => continue,
        };
        // The steps that have been done will be asked for again, which is safe only under the same key.
        data = next.map_err(|end| in_step(name, if has_written { call.unknown(end) } else { end }))?;
        has_written |= step.with.as_ref().is_some_and(|request| request.method() != Method::Get);
    }
    Ok(Outcome::Output(data))
}

fn in_step(name: &str, end: Outcome) -> Outcome {
    placed(format_args!("step `{name}`"), end)
}

fn render(template: &Template, data: &Json, call: &Call) -> Result<Json, Outcome> {
    call.within_limits(template.render(data, &call.scope.clone().with("$input", call.input.clone())).map_err(failed)?)
}

async fn fetch(
    step: &casehive_spec::Call,
    index: usize,
    data: &Json,
    call: &Call<'_>,
    web: &Web,
) -> Result<Json, Outcome> {
    let mut url = web.url(step.endpoint.uri(), data, call)?;
    for (name, value) in &step.query {
        url.query_pairs_mut().append_pair(name, &call.setting(value, data, str::to_owned)?);
    }
    let body = step.body.as_ref().map(|body| render(body, data, call)).transpose()?;
    let method = step.method();
    let asked = Object::default().with("method", format!("{method:?}").to_uppercase()).with("uri", url.as_str());
    let request =
        web.request(method, url, body.as_ref())?.header("idempotency-key", format!("\"{}-{index}\"", call.key));
    let mut response = web.exchange_bytes(request.headers(call.headers(&step.headers, data)?), call).await?;
    if !matches!(step.output, CallOutput::Raw) {
        response = response.in_utf8().await;
    }
    if !(response.status.is_success() || (step.redirect && response.status.is_redirection())) {
        return Err(response.setback(call));
    }
    let text =
        || if response.body.is_empty() { Json::Null } else { String::from_utf8_lossy(&response.body).as_ref().into() };
    let content = || call.json_if_meant(&response.body).map(|json| json.unwrap_or_else(text));
    Ok(match step.output {
        CallOutput::Content => content()?,
        CallOutput::Raw => BASE64_STANDARD.encode(&response.body).into(),
        CallOutput::Response => {
            let headers: Object =
                response.headers.keys().map(|name| (name.as_str(), response.header(name.as_str()))).collect();
            let whole =
                Object::default().with("request", asked).with("statusCode", u32::from(response.status.as_u16()));
            whole.with("headers", headers).with("content", content()?).into()
        }
    })
}
