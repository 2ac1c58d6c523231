//! OpenTelemetry's standard variables.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::HeaderMap;

const USUAL_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Settings {
    pub url: Url,
    pub headers: HeaderMap,
    pub timeout: Duration,
    pub resource: Vec<(String, String)>,
}

impl Settings {
    /// None if no traces are wanted.
    pub fn read() -> Result<Option<Self>, String> {
        let is_off = variable("OTEL_SDK_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true"))
            || variable("OTEL_TRACES_EXPORTER").is_some_and(|it| it == "none");
        let general = || Some(format!("{}/v1/traces", variable("OTEL_EXPORTER_OTLP_ENDPOINT")?.trim_end_matches('/')));
        let Some(url) = variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").or_else(general).filter(|_| !is_off) else {
            return Ok(None);
        };
        let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("OTEL_EXPORTER_OTLP_ENDPOINT must be an http or https URL")?;
        if let Some(other) = setting("PROTOCOL").filter(|protocol| protocol != "http/protobuf") {
            return Err(format!("OTEL_EXPORTER_OTLP_PROTOCOL is `{other}`, and casehive speaks only `http/protobuf`"));
        }
        let headers = pairs(setting("HEADERS")).map(|(name, value)| name.parse().ok().zip(value.parse().ok()));
        let headers = headers
            .collect::<Option<_>>()
            .ok_or("OTEL_EXPORTER_OTLP_HEADERS has characters that HTTP does not allow")?;
        let millis = setting("TIMEOUT").map(|millis| millis.parse()).transpose();
        let millis = millis.map_err(|_| "OTEL_EXPORTER_OTLP_TIMEOUT must be a number of milliseconds")?;
        Ok(Some(Self {
            url,
            headers,
            timeout: millis.map_or(USUAL_TIMEOUT, Duration::from_millis),
            resource: resource(),
        }))
    }
}

fn resource() -> Vec<(String, String)> {
    let mut attributes = std::collections::BTreeMap::from([("service.name".to_owned(), "casehive".to_owned())]);
    attributes.extend(pairs(variable("OTEL_RESOURCE_ATTRIBUTES")));
    attributes.extend(variable("OTEL_SERVICE_NAME").map(|name| ("service.name".into(), name)));
    attributes.into_iter().collect()
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The one for traces comes before the one for all signals.
fn setting(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}")).or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

fn pairs(list: Option<String>) -> impl Iterator<Item = (String, String)> {
    let decode = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
    let pairs = list.iter().flat_map(|list| list.split(',')).filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (decode(name), decode(value))).collect::<Vec<_>>().into_iter()
}
