//! What a server does for each tenant at intervals, beside its cases.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use casehive_spec::Project;
use futures_util::future::BoxFuture;
use tokio::task::JoinHandle;
use tokio::time::Instant;

use crate::{Engine, Result, Tenant};

/// How often the intervals are looked at, and so the shortest that one can be.
const RESOLUTION: Duration = Duration::from_millis(100);

struct Job {
    name: &'static str,
    /// Whether it goes by what this node alone knows. If not, one node does it for a tenant.
    is_local: bool,
    interval: fn(&Project) -> Duration,
    run: for<'a> fn(&'a Arc<Engine>, &'a Arc<Tenant>) -> BoxFuture<'a, Result<()>>,
}

const JOBS: &[Job] = &[
    Job {
        name: "tick",
        is_local: false,
        interval: |project| project.evolution.interval.0,
        run: |engine, tenant| Box::pin(async { engine.evolution_tick(tenant).await.map(drop) }),
    },
    Job {
        name: "alarm",
        is_local: true,
        interval: |_| RESOLUTION,
        run: |engine, tenant| Box::pin(engine.watch_for_an_outage(tenant)),
    },
    Job {
        name: "round",
        is_local: false,
        interval: |project| project.society.interval.0,
        run: |engine, tenant| Box::pin(engine.society_round(tenant)),
    },
    Job {
        name: "capacity",
        is_local: true,
        interval: |project| {
            if project.groups.iter().any(|it| it.provision.is_some()) { RESOLUTION } else { Duration::MAX }
        },
        run: |engine, tenant| Box::pin(engine.watch_capacity(tenant)),
    },
];

/// Each job has a task of its own, so a slow one delays neither the others nor another tenant's.
pub(crate) async fn run(engine: Arc<Engine>) {
    let mut last = HashMap::new();
    while tokio::time::timeout(RESOLUTION, engine.stopping()).await.is_err() {
        for tenant in engine.tenants().into_iter().filter(|tenant| tenant.current().number > 0) {
            for job in JOBS.iter().filter(|job| job.is_local || engine.nodes().is_assigned(&tenant.id)) {
                let (began, task) = last.entry((tenant.id.clone(), job.name)).or_insert((Instant::now(), None));
                let is_due = began.elapsed() >= (job.interval)(&tenant.current().revision.project);
                if is_due && task.as_ref().is_none_or(JoinHandle::is_finished) {
                    (*began, *task) =
                        (Instant::now(), Some(engine.spawn(carry_out(job, engine.clone(), tenant.clone()))));
                }
            }
        }
    }
}

async fn carry_out(job: &Job, engine: Arc<Engine>, tenant: Arc<Tenant>) {
    if let Some(error) = (job.run)(&engine, &tenant).await.err().filter(|_| !engine.is_stopping()) {
        tracing::error!(tenant = %tenant.id, job = job.name, %error, "a periodic job failed");
    }
}
