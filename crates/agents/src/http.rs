//! An agent that is an HTTP service.

use casehive_expr::Object;
use casehive_spec::{Busy, Http, Method, Outcome};

use crate::web::{Web, exchange};
use crate::{Call, Ended};

pub(crate) async fn call(service: &Http, call: &Call<'_>, web: &Web) -> Ended {
    let method = service.method.unwrap_or(Method::Post);
    let body = (method != Method::Get).then(|| call.request());
    let request = web.request(method, call.url(&service.url, &call.input)?, body.as_ref())?;
    let request = request.header("idempotency-key", format!("\"{}\"", call.key));
    let request = request
        .headers(call.auth_headers(service.auth.as_ref())?)
        .headers(call.headers(&service.headers, &call.input)?);
    let response = exchange(request, call).await?;
    Ok(match response.status.as_u16() {
        200..300 if response.body.is_empty() => Outcome::Output(Object::default().into()),
        200..300 => Outcome::Output(call.json_or_text(&response.body, "body")?),
        422 => Outcome::Declined(response.describe()),
        // The service is still at work on an earlier request with this key.
        409 => Outcome::Busy(Busy { reason: response.describe(), retry_after: response.retry_after(), same_key: true }),
        _ => response.setback(),
    })
}
