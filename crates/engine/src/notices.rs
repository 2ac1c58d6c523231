//! What people may be told of. A notice is a message in the commit of the events that it is about.

use std::sync::Arc;

use casehive_core::case::{self, Case};
use casehive_core::evolution::{self, BreakerState, Evolution, Status};
use casehive_core::inbox::InboxEntry;
use casehive_core::notifier::{Command, Notice, Notifier, World};
use casehive_core::society::{self, Society};
use casehive_core::{TenantId, Turn};
use casehive_expr::Json;
use casehive_spec::{Agent, Occasion};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::runner::{Driven, Input, Outlook, Place};
use crate::{Engine, Request, Result, Tenant};

/// Where `casehive serve` listens, unless it is told otherwise.
const USUAL_SITE: &str = "http://127.0.0.1:7400";
const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// Sends the notices of a turn's events that the project wants.
pub(crate) fn raise<S: Driven>(turn: &mut Turn<S>, place: &Place) {
    let current = place.tenant.current();
    let project = &current.files.project;
    if project.notify.is_empty() {
        return;
    }
    let notices: Vec<_> = turn.recorded().iter().filter_map(|event| turn.notice(event, place)).collect();
    for notice in notices.into_iter().filter(|notice| !project.notified_of(notice.occasion).is_empty()) {
        turn.send::<Notifier>(&Notifier::id(notice.occasion), &Command::Raise(notice));
    }
}

/// A sub-case's fault is its parent's to deal with, and a failed notification must cause no other.
pub(crate) fn of_case(case: &Case, event: &case::Event) -> Option<Notice> {
    let (id, name) = (&case.id, case.key.as_deref().unwrap_or(case.id.short()));
    let notice = match event {
        case::Event::HumanTaskOpened { question, .. }
        | case::Event::OutcomeAsked { question, .. }
        | case::Event::UndoAsked { question, .. } => Notice {
            entry: Some(case.inbox_id(question)),
            ..Notice::new(Occasion::Inbox, &question.title, format!("/inbox?caseId={id}"))
        },
        case::Event::CaseFaulted(ending) if case.system.is_none() && !case.is_awaited() => {
            let title = format!(
                "{} {name} has faulted: {}",
                case.definition.name,
                ending.reason.as_deref().unwrap_or_default()
            );
            Notice::new(Occasion::Faulted, &title, format!("/cases/{id}"))
        }
        _ => return None,
    };
    Some(Notice { case: Some(id.clone()), ..notice })
}

fn of_entry(InboxEntry { id, question, .. }: InboxEntry) -> Notice {
    Notice { entry: Some(id), ..Notice::new(Occasion::Inbox, &question.title, "/inbox".into()) }
}

pub(crate) fn of_society(society: &Society, event: &society::Event) -> Option<Notice> {
    let society::Event::MotionMade { number, .. } = event else { return None };
    society.inbox_entry(*number).map(of_entry)
}

pub(crate) fn of_evolution(before: &Evolution, state: &Evolution, event: &evolution::Event) -> Option<Notice> {
    let ended = |id: &str, how: &str, reason: &str| {
        let title = format!("The improvement {id} to {} is {how}: {reason}", state.get(id)?.target);
        Some(Notice::new(Occasion::Improvement, &title, format!("/evolution/{id}")))
    };
    match event {
        evolution::Event::ApprovalAsked { improvement, .. } => state.get(improvement)?.entry().map(of_entry),
        evolution::Event::BreakerChanged(breaker)
            if breaker.state == BreakerState::Open && before.breaker.state != breaker.state =>
        {
            let title = format!("Evolution's breaker has opened: {}", breaker.reason.as_deref().unwrap_or_default());
            Some(Notice::new(Occasion::Breaker, &title, "/evolution".into()))
        }
        evolution::Event::ImprovementKept { improvement, reason, .. } => ended(improvement, "kept", reason),
        evolution::Event::ImprovementEnded {
            improvement,
            status: status @ (Status::Reverted | Status::Failed),
            reason,
        } => ended(improvement, &Json::of(status).to_text().to_lowercase(), reason),
        _ => None,
    }
}

impl Place {
    /// What routing learns is in no commit, so a crash can lose this notice.
    pub(crate) fn raise_degraded(&self, agent: &Agent, capability: &str) {
        if self.tenant.current().files.project.notified_of(Occasion::Degraded).is_empty() {
            return;
        }
        let page = format!("/agents/{}", utf8_percent_encode(&agent.id, IN_A_PATH));
        let notice = Notice::new(
            Occasion::Degraded,
            &format!("{} keeps failing at {capability}, and is degraded", agent.name),
            page,
        );
        let notifier = self.engine.place::<Notifier>(&self.tenant, &Notifier::id(Occasion::Degraded));
        notifier.post([Input::tell::<Notifier>(Command::Raise(notice))]);
    }
}

impl Engine {
    /// For a command that is about to end, with no server to go on after it.
    pub async fn flush_notices(self: &Arc<Self>, tenant: &Arc<Tenant>) -> Result<()> {
        for occasion in Occasion::ALL {
            if !tenant.current().files.project.notified_of(occasion).is_empty() {
                self.send::<Notifier>(tenant, &Notifier::id(occasion), Request::new(Command::Flush)).await?;
            }
        }
        Ok(())
    }
}

impl Driven for Notifier {
    type Local = ();
    type Hint = ();
    const IS_ERASABLE: bool = true;

    async fn world(&self, place: &Arc<Place>, _: Option<&[&Command]>) -> Result<World> {
        let (current, tenant) = (place.tenant.current(), &place.tenant.id);
        let site = current.files.project.public_url.as_deref().or(place.engine.options.url.as_deref());
        Ok(World {
            site: site.unwrap_or(USUAL_SITE).to_owned(),
            tenant: (*tenant != TenantId::default()).then(|| tenant.to_string()),
            revision: current.files.clone(),
            number: current.number,
        })
    }

    fn outlook(&self, (): &()) -> Outlook {
        Outlook::Idle
    }
}
