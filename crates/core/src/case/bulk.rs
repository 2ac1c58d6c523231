//! One action on many cases. It tells a few at a time by message, and each reports back by message, so a crash neither
//! skips a case nor tells it twice.

use std::collections::BTreeSet;
use std::sync::Arc;

use casehive_expr::{Json, Object};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::audit::AuditEntry;
use crate::case::{self, Case, Renames, Status};
use crate::{CaseId, Refusal, Row, Stream, Time, Turn, digest, lists};

/// How many cases have been told and have yet to report, at most.
const WINDOW: usize = 256;
const REFUSED_LISTED_MAX: usize = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum BulkAction {
    Cancel,
    Retry,
    Upgrade,
    #[default]
    Suspend,
    Resume,
}

impl BulkAction {
    /// Those that it is for, if a filter names no status.
    pub fn statuses(self) -> &'static [Status] {
        match self {
            Self::Cancel | Self::Upgrade => &[Status::Running, Status::Waiting, Status::Suspended],
            Self::Retry => &[Status::Faulted],
            Self::Suspend => &[Status::Running, Status::Waiting],
            Self::Resume => &[Status::Suspended],
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    pub id: String,
    /// The same for the same request.
    pub fingerprint: String,
    pub action: BulkAction,
    pub renames: Renames,
    pub reason: String,
    pub by: String,
    pub dry_run: bool,
    pub cases: Arc<[CaseId]>,
    /// Those that matched too, and are not even asked.
    pub refused: Vec<Refused>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Refused {
    pub case_id: CaseId,
    pub reason: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bulk {
    order: Order,
    /// How many have been told.
    told: usize,
    pub unheard: BTreeSet<CaseId>,
    done: usize,
    refused_count: usize,
    refused: Vec<Refused>,
    changed_at: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Command {
    Begin(Box<Order>),
    Report { case: CaseId, refusal: Option<String> },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Event {
    BulkBegan(Box<Order>),
    CaseReported { case: CaseId, refusal: Option<String> },
}

/// How far a bulk action has come.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Bulk")]
pub struct BulkView {
    pub id: String,
    pub action: BulkAction,
    pub dry_run: bool,
    pub finished: bool,
    pub matched: usize,
    /// In a dry run, how many would be.
    pub done: usize,
    pub refused_count: usize,
    /// The first 1,000.
    pub refused: Vec<Refused>,
}

impl Bulk {
    pub fn is_finished(&self) -> bool {
        self.unheard.is_empty()
    }

    /// None if there is no such bulk action.
    pub fn view(&self) -> Option<BulkView> {
        let Order { id, action, dry_run, cases, refused, .. } = &self.order;
        (!id.is_empty()).then(|| BulkView {
            id: id.clone(),
            action: *action,
            dry_run: *dry_run,
            finished: self.is_finished(),
            matched: cases.len() + refused.len(),
            done: self.done,
            refused_count: self.refused_count,
            refused: self.refused.clone(),
        })
    }

    fn command_for(&self, case: &CaseId) -> case::Command {
        let Order { id, action, renames, reason, by, dry_run, .. } = &self.order;
        let command = Box::new(match action {
            BulkAction::Cancel => case::Command::Cancel { reason: reason.clone() },
            BulkAction::Retry => case::Command::Retry(renames.clone()),
            BulkAction::Upgrade => case::Command::Upgrade(renames.clone()),
            BulkAction::Suspend => case::Command::Suspend,
            BulkAction::Resume => case::Command::Resume,
        });
        let entry = AuditEntry {
            id: digest(&[id, case]),
            by: by.clone(),
            action: format!("{}Case", Json::of(action).to_text()),
            detail: Object::default().with("bulk", &**id),
            ..AuditEntry::default()
        };
        let command = Box::new(case::Command::Audited { entry: Box::new(entry), command });
        case::Command::InBulk { bulk: id.clone(), case: case.clone(), dry_run: *dry_run, command }
    }

    fn fill_window(&mut self) {
        let untold = self.order.cases[self.told..].iter().take(WINDOW - self.unheard.len());
        self.told += untold.len();
        self.unheard.extend(untold.cloned());
    }

    fn refuse(&mut self, refused: Refused) {
        self.refused_count += 1;
        self.refused.extend((self.refused.len() < REFUSED_LISTED_MAX).then_some(refused));
    }
}

impl Stream for Bulk {
    const KIND: &'static str = "bulk";
    const LISTS: &'static [&'static str] = &[lists::BULKS, lists::IDLE];
    const IS_IN_FEED: bool = false;

    type Command = Command;
    type Event = Event;
    type World = ();

    fn decide(turn: &mut Turn<Self>, command: Command, (): &()) -> Result<(), Refusal> {
        let told = turn.told;
        match command {
            Command::Begin(order) if turn.order.id.is_empty() => turn.record(Event::BulkBegan(order)),
            Command::Report { case, refusal } if turn.unheard.contains(&case) => {
                turn.record(Event::CaseReported { case, refusal })
            }
            Command::Begin(_) | Command::Report { .. } => {}
        }
        for case in &turn.order.cases.clone()[told..turn.told] {
            turn.send::<Case>(case, &turn.command_for(case));
        }
        Ok(())
    }

    fn apply(&mut self, event: &Event, at: Time) {
        self.changed_at = at;
        match event {
            Event::BulkBegan(order) => {
                self.order = Order::clone(order);
                order.refused.iter().for_each(|refused| self.refuse(refused.clone()));
            }
            Event::CaseReported { case, refusal } => {
                self.unheard.remove(case);
                match refusal.clone() {
                    Some(reason) => self.refuse(Refused { case_id: case.clone(), reason }),
                    None => self.done += 1,
                }
            }
        }
        self.fill_window();
    }

    fn rows(&self, (): &()) -> Vec<Row> {
        match self.is_finished() {
            _ if self.order.id.is_empty() => Vec::new(),
            true => vec![lists::idle_from(self.changed_at)],
            false => vec![Row { list: lists::BULKS, name: self.order.fingerprint.clone(), ..Row::default() }],
        }
    }
}
