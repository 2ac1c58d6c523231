//! Prometheus's text format. The operator gets every tenant's figures, and any other token its own tenant's.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::sync::Arc;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use casehive_api::{Grant, Need, Problem};
use casehive_core::TenantId;
use casehive_core::health::{HealthReport, Readiness};
use casehive_engine::Tenant;
use casehive_engine::metrics::{BUCKETS, Series};
use casehive_spec::{Level, Name};

use crate::Server;
use crate::routes::Failure;

/// The lines of each metric, by its name and type: the format wants a metric's lines together.
#[derive(Default)]
struct Exposition(BTreeMap<(&'static str, &'static str), String>);

pub(crate) async fn serve(State(server): State<Arc<Server>>, headers: HeaderMap) -> Result<Response, Failure> {
    let session = server.session(&headers).await?;
    session.permit(Need::Read)?;
    let mut all = Exposition::default();
    let mut tenants = vec![session.tenant];
    if let Grant::Operator = session.grant {
        all.line(("streams_in_memory", "gauge"), "", "", server.engine.resident());
        tenants = server.engine.tenants().into_iter().filter(|tenant| tenant.id != TenantId::system()).collect();
    }
    for tenant in tenants {
        all.line(
            ("http_requests_in_flight", "gauge"),
            "",
            &labels(&tenant, &("", [None, None])),
            server.load.requests(&tenant.id),
        );
        all.tenant(&tenant);
        let (health, readiness) = server.engine.readiness(&tenant, Level::Inert).await.map_err(Problem::from)?;
        all.health(&tenant, &health, &readiness);
    }
    let text: String =
        all.0.iter().map(|((name, kind), lines)| format!("# TYPE casehive_{name} {kind}\n{lines}")).collect();
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response())
}

impl Exposition {
    fn tenant(&mut self, tenant: &Tenant) {
        let readings = tenant.metrics.read();
        for (series, value) in &readings.counters {
            self.line((series.0, "counter"), "", &labels(tenant, series), value);
        }
        for (series, value) in &tenant.gauges() {
            self.line((series.0, "gauge"), "", &labels(tenant, series), value);
        }
        for (series, histogram) in &readings.histograms {
            let (metric, labels) = ((series.0, "histogram"), labels(tenant, series));
            let bounds = BUCKETS.iter().map(f64::to_string).chain(["+Inf".into()]);
            for (bound, count) in bounds.zip(histogram.within.into_iter().chain([histogram.count])) {
                self.line(metric, "_bucket", &format!("{labels},le=\"{bound}\""), count);
            }
            self.line(metric, "_sum", &labels, histogram.sum);
            self.line(metric, "_count", &labels, histogram.count);
        }
    }

    /// An absent score has no line, since any number would be read as a score.
    fn health(&mut self, tenant: &Tenant, health: &HealthReport, readiness: &Readiness) {
        let mut gauge = |name, area: Option<&Name>, value: Option<f64>| {
            let labels = labels(tenant, &("", [area.map(|area| ("area", area.clone())), None]));
            value.into_iter().for_each(|value| self.line((name, "gauge"), "", &labels, value));
        };
        gauge("health_score", None, health.score);
        gauge("health_result_score", None, health.result_score);
        gauge("readiness_level", None, Some(f64::from(readiness.project_level as u8)));
        for area in &health.areas {
            gauge("health_area_score", Some(&area.id), area.measured());
            gauge("health_area_samples", Some(&area.id), Some(area.samples as f64));
            gauge("readiness_area_level", Some(&area.id), Some(f64::from(readiness.level(&area.id) as u8)));
        }
    }

    fn line(&mut self, metric: (&'static str, &'static str), suffix: &str, labels: &str, value: impl Display) {
        let labels = if labels.is_empty() { String::new() } else { format!("{{{labels}}}") };
        writeln!(self.0.entry(metric).or_default(), "casehive_{}{suffix}{labels} {value}", metric.0).ok();
    }
}

fn labels(tenant: &Tenant, (_, labels): &Series) -> String {
    let others = labels
        .iter()
        .flatten()
        .map(|(name, value)| format!(",{name}=\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\"")));
    format!("tenant=\"{}\"{}", tenant.id, others.collect::<String>())
}
