//! An agent that is an HTTP service.

use casehive_expr::Object;
use casehive_spec::{Http, Method, Outcome};

use reqwest::header::HeaderName;

use crate::web::Web;
use crate::{Call, Ended};

pub(crate) async fn call(service: &Http, call: &Call<'_>, web: &Web) -> Ended {
    let method = service.method.unwrap_or(Method::Post);
    let body = (method != Method::Get).then(|| call.request());
    let mut request = web.request(method, web.url(&service.url, &call.input, call)?, body.as_ref())?;
    request = request.header(const { HeaderName::from_static("idempotency-key") }, ["\"", call.key, "\""].concat());
    if service.auth.is_some() || !service.headers.is_empty() {
        request = request.headers(call.auth_headers(service.auth.as_ref())?);
        request = request.headers(call.headers(&service.headers, &call.input)?);
    }
    let response = web.exchange(request, call).await?;
    Ok(match response.status.as_u16() {
        200..300 if response.body.is_empty() => Outcome::Output(Object::default().into()),
        200..300 => Outcome::Output(call.json_or_text(&response.body, "body")?),
        422 => Outcome::Declined(response.describe()),
        // The service is still at work on an earlier request with this key.
        409 => call.unknown(response.busy()),
        _ => response.setback(call),
    })
}
