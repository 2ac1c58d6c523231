//! CloudEvents' HTTP binding: either mode becomes the event's JSON form.

use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use base64::prelude::{BASE64_STANDARD, Engine};
use casehive_api::{Problem, Result};
use casehive_spec::Limits;
use percent_encoding::percent_decode;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::auth::header;
use crate::request::{json, object};

pub(crate) fn read(headers: &HeaderMap, body: &[u8], limits: &Limits) -> Result<Map<String, Value>> {
    let content_type = header(headers, CONTENT_TYPE).unwrap_or_default().to_ascii_lowercase();
    if content_type.starts_with("application/cloudevents-batch") {
        return Err(Problem::new(415, "batches of CloudEvents are not taken; send each by itself"));
    }
    let attributes = headers.iter().filter_map(|(name, value)| {
        Some((
            name.as_str().strip_prefix("ce-")?.to_owned(),
            percent_decode(value.as_bytes()).decode_utf8_lossy().into(),
        ))
    });
    let mut event: Map<String, Value> = attributes.collect();
    if event.is_empty() || content_type.starts_with("application/cloudevents") {
        event = object(body, limits)?;
        if let Some(encoded) = event.shift_remove("data_base64") {
            let data = encoded.as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
            put_data(&mut event, &data.ok_or_else(|| Problem::invalid("`data_base64` is not base64"))?, limits)?;
        }
    } else if !body.is_empty() {
        event.extend((!content_type.is_empty()).then(|| ("datacontenttype".into(), content_type.into())));
        put_data(&mut event, body, limits)?;
    }
    Ok(event)
}

/// Expressions find JSON and text under `data`. Anything else stays encoded, under `data_base64`.
fn put_data(event: &mut Map<String, Value>, bytes: &[u8], limits: &Limits) -> Result<()> {
    let media_type = event.get("datacontenttype").and_then(Value::as_str).and_then(|it| it.split(';').next());
    let (key, data) = match str::from_utf8(bytes) {
        _ if media_type.is_some_and(|it| it.trim().ends_with("json")) => ("data", json(bytes, limits)?),
        // The official SDKs send JSON so, and read it so.
        Ok(_) if media_type.is_none() && serde_json::from_slice::<IgnoredAny>(bytes).is_ok() => {
            ("data", json(bytes, limits)?)
        }
        Ok(text) => ("data", text.into()),
        Err(_) => ("data_base64", BASE64_STANDARD.encode(bytes).into()),
    };
    event.insert(key.into(), data);
    Ok(())
}
