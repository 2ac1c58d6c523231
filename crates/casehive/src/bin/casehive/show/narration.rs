//! A case's events as lines on stderr, with its agents' text between them as that is written.

use std::io::Write;

use casehive_api::{EventView, StreamItem, TextItem};
use casehive_core::case::PartId;
use casehive_core::{CaseId, Time};
use casehive_expr::Json;

use super::{BAD, DIM, GOOD, PENDING, brief, plain, styled_note};

pub struct Narrator {
    began: Time,
    /// Whose text the line has, unless the line is empty.
    writing: Option<PartId>,
}

impl Narrator {
    pub fn new(began: Time) -> Self {
        Self { began, writing: None }
    }

    pub fn tell_item(&mut self, item: &StreamItem) {
        match item {
            StreamItem::Event(event) => self.tell(event, None),
            StreamItem::TextDelta(delta) => self.write(delta),
            StreamItem::TextAbandoned(TextItem { agent, .. }) => {
                self.end_line();
                styled_note(format_args!("{PENDING}(that text of {} is abandoned){PENDING:#}", plain(agent)));
            }
        }
    }

    fn write(&mut self, TextItem { part, agent, text, .. }: &TextItem) {
        let mut lead = String::new();
        if self.writing.as_ref() != Some(part) {
            self.end_line();
            self.writing = Some(part.clone());
            let item = part.item.map(|item| format!("[{item}]")).unwrap_or_default();
            lead = format!("{DIM}{}{item}:{DIM:#} ", plain(agent));
        }
        write!(anstream::stderr().lock(), "{lead}{}", plain(text)).ok();
    }

    pub fn end_line(&mut self) {
        if self.writing.take().is_some() {
            styled_note("");
        }
    }

    pub fn tell(&mut self, event: &EventView, sub_case: Option<&CaseId>) {
        let Some((style, what)) = describe(event) else { return };
        self.end_line();
        let case = sub_case.map(|id| format!("{} ", id.short())).unwrap_or_default();
        let item = event.fields.get("item").map(|item| format!("[{item}]")).unwrap_or_default();
        let call = event.fields.get("call").map(|call| format!(" call {call}")).unwrap_or_default();
        let binding = event.fields["binding"].as_str().map(|name| format!("{name}{item}{call} ")).unwrap_or_default();
        let seconds = event.at.since(self.began).as_secs_f64();
        styled_note(format_args!("{DIM}{seconds:>7.2}s  {case}{DIM:#}{binding}{style}{what}{style:#}"));
    }
}

fn describe(event: &EventView) -> Option<(anstyle::Style, String)> {
    let field = |name: &str| brief(&event.fields[name].to_text(), 400);
    let (agent, reason) = (field("agent"), field("reason"));
    let call = |call: &Json| brief(&format!("{} {}", call["capability"].to_text(), call["input"]), 120);
    Some(match event.kind.as_str() {
        "TASK_DISPATCHED" => (DIM, format!("→ {agent}")),
        "TASK_COMPLETED" => (GOOD, format!("✓ {agent}")),
        "TOOLS_CALLED" => {
            let calls: Vec<_> = event.fields["calls"].items().iter().map(call).collect();
            (GOOD, format!("{agent} calls {}", brief(&calls.join(", "), 400)))
        }
        "TOOL_CALL_FAILED" => (PENDING, format!("{}: {reason}", field("tool"))),
        "TASK_DECLINED" => (PENDING, format!("{agent} declined: {reason}")),
        "TASK_BUSY" => (PENDING, format!("{agent} is busy: {reason}")),
        "TASK_FAILED" => (BAD, format!("{agent} failed: {reason}")),
        "TASK_EXPIRED" => (BAD, format!("{agent} expired: {reason}")),
        "ITEM_SKIPPED" => (PENDING, "skipped".into()),
        "BINDING_EXHAUSTED" => (BAD, "exhausted".into()),
        "WRITE_REFUSED" => (BAD, format!("may not write `{}`, which is a person's", field("key"))),
        "CONDITION_FAILED" => (BAD, format!("the condition of {} failed: {}", field("subject"), field("error"))),
        "HUMAN_TASK_OPENED" => (PENDING, format!("asks: {}", field("title"))),
        "AGREEMENT_REACHED" => (GOOD, format!("{} agree on {}", field("group"), field("on"))),
        "COORDINATOR_REPLACED" => (PENDING, format!("{} takes over as coordinator: {reason}", field("to"))),
        "ROLE_OVERSTEPPED" => (BAD, format!("{agent} overstepped: {reason}")),
        "GOAL_REACHED" => (GOOD, format!("goal {} reached", field("goal"))),
        "SUB_CASE_STARTED" => (DIM, format!("→ sub-case {}", CaseId::from(field("child").as_str()).short())),
        _ => return None,
    })
}
