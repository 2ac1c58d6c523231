//! What must hold once everything has been healed and has come to rest. The journal and the agents check the rest as
//! it happens.

use std::time::Duration;

use casehive_api::{GetCase, Session};
use casehive_core::CaseId;
use casehive_core::case::{CaseView, Event, Status, Wait, WaitKind};
use casehive_expr::Json;
use tokio::time::sleep;

use super::run::{Run, TENANTS};
use super::users::{Action, CAP};

/// How often an idle node's tasks may run in a second: its sweeper, its periodic jobs and its lease.
const IDLE_POLLS_MAX: u64 = 200;

impl Run {
    pub async fn check(&self) {
        if !self.journal.lock().violations.is_empty() {
            return;
        }
        self.check_idle().await;
        self.check_receipts();
        self.count_what_happened();
        for tenant in TENANTS {
            let session = self.nodes[0].session(tenant).await.unwrap();
            let ids: Vec<_> =
                self.journal.lock().cases.iter().filter(|(_, it)| it.tenant == tenant).map(|it| it.0.clone()).collect();
            for id in ids {
                self.check_case(&session, id).await;
            }
            self.check_memory(tenant).await;
        }
        let verification = self.nodes[0].engine.verify().await.unwrap();
        self.demand(verification.faults.is_empty(), || format!("the store is not sound: {:?}", verification.faults));
    }

    fn demand(&self, holds: bool, otherwise: impl FnOnce() -> String) {
        if !holds {
            let violation = otherwise();
            self.journal.lock().violation(violation);
        }
    }

    async fn check_idle(&self) {
        let work = || {
            let journal = self.journal.lock();
            (journal.counts.get("call").copied(), journal.cases.values().map(|it| it.events.len()).sum::<usize>())
        };
        let before = work();
        let polls: Vec<_> = self.nodes.iter().map(|node| node.process.polls()).collect();
        sleep(Duration::from_secs(1)).await;
        self.demand(work() == before, || "an idle node has called an agent or moved a case".into());
        for (node, before) in self.nodes.iter().zip(polls) {
            // A periodic job that looks through the cases may fall in this second, but not in two running.
            let mut polls = node.process.polls() - before;
            if polls > IDLE_POLLS_MAX {
                sleep(Duration::from_millis(500)).await;
                let before = node.process.polls();
                sleep(Duration::from_secs(1)).await;
                polls = node.process.polls() - before;
            }
            self.demand(polls <= IDLE_POLLS_MAX, || format!("an idle node ran {polls} tasks in a second"));
        }
    }

    fn check_receipts(&self) {
        for (id, action) in self.receipts.lock().iter() {
            let is_kept = self.journal.lock().cases.get(id).is_some_and(|history| {
                // To resume a case that somebody else has just resumed records nothing.
                matches!(action, Action::Resume(_))
                    || history.events.iter().any(|(_, event)| action.is_recorded_by(event))
            });
            self.demand(is_kept, || format!("{action:?} was acknowledged, and is lost"));
        }
    }

    async fn check_case(&self, session: &Session, id: CaseId) {
        let case = session.call(GetCase { id: id.to_string(), wait: None }).await.unwrap();
        let summary = &case.summary;
        self.journal.lock().count(summary.status.as_str());
        let has_ended = |id: &CaseId| self.journal.lock().cases.get(id).map(|it| it.case.status().has_ended());
        let is_right = |wait: &Wait| match wait.kind {
            WaitKind::Signal => case.context["go"] == Json::Bool(false),
            WaitKind::SubCase => has_ended(wait.case_id.as_ref().unwrap()) == Some(false),
            WaitKind::Agent => !session.tenant.current().revision.agents().any(|agent| agent.offers("work")),
            _ => false,
        };
        let holds = match summary.status {
            Status::Waiting => !summary.waiting_for.is_empty() && summary.waiting_for.iter().all(is_right),
            Status::Faulted if &*summary.definition.name == "vote" => false,
            status => status.has_ended() && case.children.iter().all(|child| has_ended(child) == Some(true)),
        };
        self.demand(holds, || describe(&case));
        let retry = case.summary.retried_as.as_ref();
        self.demand(retry.is_none_or(|id| has_ended(id).is_some()), || format!("the retry of {id} never started"));
    }

    /// What each node keeps in memory must agree with what was committed, no more and no less.
    async fn check_memory(&self, tenant: &str) {
        let mut committed = 0.0;
        for history in self.journal.lock().cases.values().filter(|it| it.tenant == tenant) {
            committed +=
                history.events.iter().filter_map(|(_, it)| it.attempt()).map(|(_, it)| it.usage.cost).sum::<f64>();
        }
        for node in &self.nodes {
            let Session { engine, tenant, .. } = node.session(tenant).await.unwrap();
            let spent = tenant.cost_cap(&engine, &CAP.into()).await.unwrap();
            self.demand(spent == committed, || format!("a node has {spent} as spent, and the events have {committed}"));
            let stored = engine.read::<casehive_core::config::Config>(&tenant, "project").await.unwrap().state.revision;
            let in_force = tenant.current().number;
            self.demand(in_force == stored, || format!("a node has revision {in_force} in force, and not {stored}"));
        }
    }

    fn count_what_happened(&self) {
        let mut journal = self.journal.lock();
        let name = |(_, event): &(_, Event)| match event {
            Event::AgreementReached { .. } => Some("agreement"),
            Event::TasksQueued { .. } => Some("queued"),
            Event::TaskTakenOver { .. } => Some("taken over"),
            Event::CaseRetried { .. } => Some("retried"),
            Event::HumanTaskCompleted { .. } => Some("answered"),
            _ => None,
        };
        let happened: Vec<_> = journal.cases.values().flat_map(|it| &it.events).filter_map(name).collect();
        for what in happened {
            journal.count(what);
        }
    }
}

fn describe(CaseView { summary, .. }: &CaseView) -> String {
    let waits: Vec<_> = summary.waiting_for.iter().map(|wait| &wait.detail).collect();
    format!("{} is wrongly {:?}: {:?} {waits:?}", summary.id, summary.status, summary.reason)
}
