//! Sends spans to a collector, as OTLP over HTTP. A collector that is slow or down costs only the spans.

mod settings;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use casehive_core::TenantId;
use casehive_core::trace::Span;
use casehive_engine::Exporter;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use reqwest::header::CONTENT_TYPE;

use settings::Settings;

const INTERVAL: Duration = Duration::from_millis(200);
const BATCH_MAX: usize = 2048;
const WAITING_MAX: usize = 16 * BATCH_MAX;
const FLUSH_MAX: Duration = Duration::from_secs(1);

struct Otlp {
    settings: Settings,
    http: reqwest::Client,
    waiting: Mutex<Vec<(TenantId, Span)>>,
    /// Whether the last request failed. It is held while spans are on their way.
    is_failing: tokio::sync::Mutex<bool>,
}

/// None unless the environment names a collector. Call it within the runtime.
pub fn exporter() -> Result<Option<Arc<dyn Exporter>>, String> {
    let Some(settings) = Settings::read()? else { return Ok(None) };
    let mut http = reqwest::Client::builder().timeout(settings.timeout).redirect(reqwest::redirect::Policy::none());
    if settings.url.scheme() == "http" {
        http = http.tls_certs_only([]).no_proxy();
    }
    let http = http.build().map_err(|error| format!("cannot set up HTTP: {error}"))?;
    let otlp = Arc::new(Otlp { settings, http, waiting: Mutex::default(), is_failing: Default::default() });
    let sender = Arc::downgrade(&otlp);
    tokio::spawn(async move {
        while let Some(otlp) = sender.upgrade() {
            tokio::time::sleep(INTERVAL).await;
            otlp.send_waiting().await;
        }
    });
    Ok(Some(otlp))
}

impl Otlp {
    async fn send_waiting(&self) {
        let mut is_failing = self.is_failing.lock().await;
        let mut spans = std::mem::take(&mut *self.waiting.lock()).into_iter();
        while spans.len() > 0 {
            let body = wire::request(&self.settings.resource, spans.by_ref().take(BATCH_MAX));
            let request = self.http.post(self.settings.url.clone()).headers(self.settings.headers.clone());
            let sent = request.header(CONTENT_TYPE, "application/x-protobuf").body(body).send().await;
            let failure = sent.and_then(reqwest::Response::error_for_status).err().map(reqwest::Error::without_url);
            let was_failing = std::mem::replace(&mut *is_failing, failure.is_some());
            if let Some(error) = failure {
                if !was_failing {
                    tracing::error!(%error, "the collector takes no spans, so they are dropped until it does");
                }
                return;
            }
        }
    }
}

impl Exporter for Otlp {
    fn export(&self, tenant: &TenantId, spans: Vec<Span>) {
        let mut waiting = self.waiting.lock();
        let room = WAITING_MAX - waiting.len();
        waiting.extend(spans.into_iter().take(room).map(|span| (tenant.clone(), span)));
    }

    fn flush(&self) -> BoxFuture<'_, ()> {
        Box::pin(async { tokio::time::timeout(FLUSH_MAX, self.send_waiting()).await.unwrap_or_default() })
    }
}
