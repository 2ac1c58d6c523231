//! What a server does for each tenant at intervals, beside its cases.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use casehive_core::evolution::Command;
use casehive_spec::Project;
use futures_util::future::BoxFuture;
use tokio::task::JoinHandle;
use tokio::time::Instant;

use crate::{Engine, Result, Tenant};

/// How often the intervals are looked at, and so the shortest that one can be.
const RESOLUTION: Duration = Duration::from_millis(100);

/// A cost cap leaves memory after between one and two of these without a use. It is far longer than any turn.
const CAPS_IDLE: Duration = Duration::from_secs(600);

const RETENTION_LOOK: Duration = Duration::from_secs(600);

struct Job {
    name: &'static str,
    /// Whether it goes by what this node alone knows. If not, one node does it for a tenant.
    is_local: bool,
    /// None while there is nothing for it to do.
    interval: fn(&Tenant, &Project) -> Option<Duration>,
    run: for<'a> fn(&'a Arc<Engine>, &'a Arc<Tenant>) -> BoxFuture<'a, Result<()>>,
}

static JOBS: [Job; 7] = [
    Job {
        name: "retention",
        is_local: false,
        interval: |_, project| Some((project.retention.shortest()? / 10).clamp(Duration::from_secs(1), RETENTION_LOOK)),
        run: |engine, tenant| Box::pin(engine.apply_retention(tenant)),
    },
    Job {
        name: "revision",
        is_local: true,
        interval: |tenant, _| (tenant.reviewed.load(Ordering::Relaxed) < tenant.current().number).then_some(RESOLUTION),
        run: |engine, tenant| Box::pin(follow_revision(engine, tenant)),
    },
    Job {
        name: "caps",
        is_local: true,
        interval: |_, _| Some(CAPS_IDLE),
        run: |_, tenant| {
            Box::pin(async {
                tenant.forget_idle_caps();
                Ok(())
            })
        },
    },
    Job {
        name: "tick",
        is_local: false,
        interval: |_, project| Some(project.evolution.interval.0),
        run: |engine, tenant| Box::pin(async { engine.evolution_tick(tenant).await.map(drop) }),
    },
    Job {
        name: "alarm",
        is_local: true,
        interval: |tenant, _| tenant.has_new_outage().then_some(RESOLUTION),
        run: |engine, tenant| Box::pin(async { engine.evolve(tenant, Command::Review).await.map(drop) }),
    },
    Job {
        name: "round",
        is_local: false,
        interval: |_, project| Some(project.society.interval.0),
        run: |engine, tenant| Box::pin(engine.society_round(tenant)),
    },
    Job {
        name: "capacity",
        is_local: true,
        interval: |_, project| project.groups.iter().any(|it| it.provision.is_some()).then_some(RESOLUTION),
        run: |engine, tenant| Box::pin(engine.watch_capacity(tenant)),
    },
];

/// Each job has a task of its own, so a slow one delays neither the others nor another tenant's.
pub(crate) async fn run(engine: Arc<Engine>) {
    let mut runs = HashMap::new();
    while tokio::time::timeout(RESOLUTION, engine.stopping()).await.is_err() {
        let (nodes, now) = (engine.nodes(), Instant::now());
        for tenant in engine.tenants().into_iter().filter(|_| !engine.is_full()) {
            let (current, is_assigned) = (tenant.current(), nodes.is_assigned(&tenant.id));
            if current.number == 0 {
                continue;
            }
            let latest = runs.entry(tenant.id.clone()).or_insert_with(|| JOBS.each_ref().map(|_| (now, None)));
            for (job, (began, task)) in JOBS.iter().zip(latest).filter(|(job, _)| job.is_local || is_assigned) {
                let is_due = (job.interval)(&tenant, &current.revision.project).is_some_and(|it| now - *began >= it);
                if is_due && task.as_ref().is_none_or(JoinHandle::is_finished) {
                    (*began, *task) = (now, Some(engine.spawn(carry_out(job, engine.clone(), tenant.clone()))));
                }
            }
        }
    }
}

async fn follow_revision(engine: &Arc<Engine>, tenant: &Arc<Tenant>) -> Result<()> {
    let number = tenant.current().number;
    engine.review_timetable(tenant).await?;
    engine.review_semaphores(tenant).await?;
    tenant.reviewed.store(number, Ordering::Relaxed);
    Ok(())
}

async fn carry_out(job: &Job, engine: Arc<Engine>, tenant: Arc<Tenant>) {
    if let Some(error) = (job.run)(&engine, &tenant).await.err().filter(|_| !engine.is_stopping()) {
        tracing::error!(tenant = %tenant.id, job = job.name, %error, "a periodic job failed");
    }
}
