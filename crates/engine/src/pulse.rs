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

struct Chore {
    name: &'static str,
    /// Whether it goes by what this node alone knows. If not, one node does it for a tenant.
    is_local: bool,
    interval: fn(&Project) -> Duration,
    run: for<'a> fn(&'a Arc<Engine>, &'a Arc<Tenant>) -> BoxFuture<'a, Result<()>>,
}

const CHORES: &[Chore] = &[
    Chore {
        name: "tick",
        is_local: false,
        interval: |project| project.evolution.interval.0,
        run: |engine, tenant| Box::pin(async { engine.evolution_tick(tenant).await.map(drop) }),
    },
    Chore {
        name: "alarm",
        is_local: true,
        interval: |_| RESOLUTION,
        run: |engine, tenant| Box::pin(engine.watch_for_an_outage(tenant)),
    },
    Chore {
        name: "round",
        is_local: false,
        interval: |project| project.society.interval.0,
        run: |engine, tenant| Box::pin(engine.society_round(tenant)),
    },
    Chore {
        name: "capacity",
        is_local: true,
        interval: |project| {
            if project.groups.iter().any(|it| it.provision.is_some()) { RESOLUTION } else { Duration::MAX }
        },
        run: |engine, tenant| Box::pin(engine.watch_capacity(tenant)),
    },
];

/// Each chore has a task of its own, so a slow one delays neither the others nor another tenant's.
pub(crate) async fn run(engine: Arc<Engine>) {
    let mut last = HashMap::new();
    while tokio::time::timeout(RESOLUTION, engine.stopping()).await.is_err() {
        for tenant in engine.tenants().into_iter().filter(|tenant| tenant.current().number > 0) {
            for chore in CHORES.iter().filter(|chore| chore.is_local || engine.nodes().has_lot(&tenant.id)) {
                let (began, task) = last.entry((tenant.id.clone(), chore.name)).or_insert((Instant::now(), None));
                let is_due = began.elapsed() >= (chore.interval)(&tenant.current().revision.project);
                if is_due && task.as_ref().is_none_or(JoinHandle::is_finished) {
                    (*began, *task) =
                        (Instant::now(), Some(tokio::spawn(carry_out(chore, engine.clone(), tenant.clone()))));
                }
            }
        }
    }
}

async fn carry_out(chore: &Chore, engine: Arc<Engine>, tenant: Arc<Tenant>) {
    if let Some(error) = (chore.run)(&engine, &tenant).await.err().filter(|_| !engine.is_stopping()) {
        tracing::error!(tenant = %tenant.id, chore = chore.name, %error, "a chore failed");
    }
}
