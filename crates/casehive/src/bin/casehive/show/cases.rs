//! Cases, their events and their inbox entries, for a person to read.

use anstyle::Style;
use casehive_api::{EventView, Explanation, Page};
use casehive_core::case::{CaseSummary, CaseView, Feedback, Status, Wait, WaitKind};
use casehive_core::counter::Record;
use casehive_core::inbox::InboxEntry;
use casehive_core::routing::{Decision, Scored};
use casehive_expr::Json;

use super::{BAD, BOLD, DIM, GOOD, PENDING, brief, list as show_list, note, plain, styled_line, table, time};

pub fn style(status: Status) -> Style {
    match status {
        Status::Completed => GOOD,
        Status::Faulted | Status::Cancelled => BAD,
        Status::Running | Status::Waiting | Status::Suspended => PENDING,
    }
}

/// Why a case ended, or the first thing that it waits for.
pub fn gist(case: &CaseSummary) -> String {
    case.reason
        .clone()
        .or(case.waiting_for.first().map(|wait| format!("waits for {}", wait.detail)))
        .unwrap_or_default()
}

/// Where a case stands, and what can be done about it.
pub fn standing(case: &CaseSummary) -> String {
    let (style, id) = (style(case.status).bold(), case.id.short());
    let mut text = format!("{style}{}{style:#} {} {id}", case.status.as_str(), case.definition.name);
    text.extend(case.undoing.then_some(", undoing its work"));
    text.extend((case.usage.cost > 0.0).then(|| format!(", cost {}", case.usage.cost)));
    text.extend(case.reason.iter().map(|reason| format!("\n  {}", plain(reason))));
    for wait in &case.waiting_for {
        text += &format!("\n  waits for {}", plain(&wait.detail));
        text.extend(next_step(wait, id).map(|step| format!("\n    {DIM}{}{DIM:#}", plain(&step))));
    }
    text
}

fn next_step(wait: &Wait, id: &str) -> Option<String> {
    Some(match wait.kind {
        WaitKind::HumanTask => {
            let entry = short_entry_id(wait.inbox_id.as_deref()?);
            format!("casehive inbox show {entry}, and then casehive inbox resolve {entry} OUTCOME")
        }
        WaitKind::SubCase => format!("casehive case show {}", wait.case_id.as_ref()?.short()),
        WaitKind::Signal => format!("casehive case why {id}, or casehive case signal {id} PATH VALUE"),
        WaitKind::Budget => {
            format!("raise `budget` in casehive.yaml and apply it, or casehive case resume {id} --max-cost COST")
        }
        WaitKind::Resume => format!("casehive case resume {id}"),
        WaitKind::Quota => "casehive quota list".into(),
        WaitKind::Timer => {
            format!("`casehive serve` keeps timers; with no server, casehive case resume {id} once it is due")
        }
        WaitKind::Agent | WaitKind::Attempt | WaitKind::Queue | WaitKind::Backoff | WaitKind::CloudEvent => {
            return None;
        }
    })
}

fn short_entry_id(id: &str) -> String {
    id.split_once('-')
        .filter(|(case, _)| case.len() == casehive_core::CaseId::LENGTH)
        .map_or(id.to_owned(), |(case, number)| format!("{}-{number}", casehive_core::CaseId::from(case).short()))
}

fn fields(case: &CaseSummary) -> String {
    case.shown_fields().iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}

pub fn list(page: &Page<CaseSummary>) {
    let rows = page.items.iter().map(|case| {
        [
            case.id.short().into(),
            case.definition.name.to_string(),
            case.status.as_str().into(),
            time(case.started_at),
            brief(&fields(case), 60),
            brief(&gist(case), 70),
        ]
    });
    show_list(["ID", "NAME", "STATUS", "STARTED", "FIELDS", ""], rows, "there are no such cases");
    page.next.iter().for_each(|next| note(format_args!("there are more: --after {next}")));
}

pub fn one(case: &CaseView) {
    let summary = &case.summary;
    styled_line(standing(summary));
    let ids = |ids: &[casehive_core::CaseId]| ids.iter().map(|id| id.short()).collect::<Vec<_>>().join(", ");
    let facts = [
        ("id", summary.id.to_string()),
        ("definition", format!("{}, revision {}", summary.definition, case.revision)),
        ("key", summary.key.clone().unwrap_or_default()),
        ("started", time(summary.started_at)),
        ("ended", summary.ended_at.map(time).unwrap_or_default()),
        ("goals", case.goals.join(", ")),
        ("parent", ids(summary.parent_id.as_slice())),
        ("sub-cases", brief(&ids(&case.children), 200)),
        ("retry of", ids(case.retry_of.as_slice())),
        ("retried as", ids(case.summary.retried_as.as_slice())),
        ("rerun of", ids(case.rerun_of.as_slice())),
        ("rerun as", ids(case.rerun_as.as_slice())),
    ];
    styled_line("");
    super::facts(&facts);
    if !case.agents.is_empty() {
        styled_line(format_args!("\n{}", agents(&case.agents)));
    }
    scores(case);
    styled_line(format_args!("\n{:#}", Json::from(case.context.clone())));
}

pub fn scores(case: &CaseView) {
    let rows = case.scores.iter().map(|it| {
        let Feedback { score, binding, expected, note } = &it.feedback;
        let expected = if expected.is_null() { String::new() } else { brief(&expected.to_string(), 60) };
        let binding = binding.as_deref().unwrap_or("(all)").into();
        [binding, score.to_string(), it.by.clone(), expected, brief(note.as_deref().unwrap_or_default(), 60)]
    });
    if !case.scores.is_empty() {
        styled_line(format_args!("\n{}", super::table(["SCORED", "SCORE", "BY", "EXPECTED", "NOTE"], rows)));
    }
}

/// Each reason once, with a few of its cases. There are `count` in all.
pub fn refusals<'a>(listed: impl Iterator<Item = (&'a casehive_core::CaseId, &'a str)>, count: usize) {
    let mut by_reason = indexmap::IndexMap::<_, Vec<_>>::new();
    listed.for_each(|(id, reason)| by_reason.entry(reason).or_default().push(id.short()));
    for (reason, ids) in &by_reason {
        super::line(format_args!("  {reason}\n    {}", brief(&ids.join(", "), 118)));
    }
    let unlisted = count - by_reason.values().map(Vec::len).sum::<usize>();
    if unlisted > 0 {
        super::line(format_args!("  and {unlisted} more"));
    }
}

pub fn agents(records: &[Record]) -> String {
    let rows = records.iter().map(|it| {
        let [completed, declined, failed, expired] =
            [it.completed, it.declined, it.failed, it.expired].map(|count| count.to_string());
        let tokens = it.usage.tokens.input.saturating_add(it.usage.tokens.output);
        let about = if it.usage.estimated { "about " } else { "" };
        [
            it.name.to_string(),
            completed,
            declined,
            failed,
            expired,
            format!("{about}{tokens}"),
            format!("{about}{}", it.usage.cost),
        ]
    });
    table(["AGENT", "COMPLETED", "DECLINED", "FAILED", "EXPIRED", "TOKENS", "COST"], rows)
}

pub fn event_row(event: &EventView) -> [String; 4] {
    let shown = event
        .fields
        .iter()
        .filter(|(key, value)| !value.is_null() && !["routing", "fingerprint", "caseId"].contains(&&***key));
    let fields: Vec<_> = shown
        .map(|(key, value)| format!("{key}={}", brief(&value.to_text(), if &**key == "reason" { 300 } else { 80 })))
        .collect();
    [event.seq.to_string(), event.at.to_string(), event.kind.clone(), fields.join(" ")]
}

pub fn events(rows: Vec<[String; 4]>) {
    show_list(["SEQ", "AT", "TYPE", ""], rows.into_iter(), "");
}

pub fn why(Explanation { why, choices }: &Explanation) {
    let detail = |label: &str, text: &str| {
        if !text.is_empty() {
            styled_line(format_args!("    {DIM}{label}{DIM:#}{}", plain(text)));
        }
    };
    styled_line(standing(&why.summary));
    for binding in &why.bindings {
        let style = [("COMPLETED", GOOD), ("EXHAUSTED", BAD), ("WORKING", PENDING)]
            .into_iter()
            .find(|it| it.0 == binding.state)
            .map_or(DIM, |it| it.1);
        let times = if binding.firings > 1 { format!(", fired {} times", binding.firings) } else { String::new() };
        styled_line(format_args!(
            "\n{BOLD}{}{BOLD:#}  {style}{}{style:#}{times}",
            binding.name,
            binding.state.to_lowercase().replace('_', " ")
        ));
        detail("", &binding.because);
        detail("lacks ", &binding.lacks.join(", "));
        detail("its condition failed: ", binding.error.as_deref().unwrap_or_default());
        for choice in choices.iter().filter(|choice| choice.binding == binding.name) {
            let item = choice.item.map(|item| format!("item {item}, ")).unwrap_or_default();
            detail(
                &format!("{item}attempt {}: ", choice.attempt),
                &format!("{}, because {}", choice.agent, choice.routing.reason),
            );
            detail("  among ", &field(&choice.routing));
        }
    }
    for goal in &why.goals {
        let (style, state) = if goal.reached { (GOOD, "reached") } else { (DIM, "not reached") };
        styled_line(format_args!("\ngoal {BOLD}{}{BOLD:#}  {style}{state}{style:#}", goal.name));
        detail("", if goal.reached { "" } else { &goal.condition });
        detail("lacks ", &goal.lacks.join(", "));
        detail("its condition failed: ", goal.error.as_deref().unwrap_or_default());
    }
}

/// The agents that a choice was made among; nothing if there was only one.
fn field(decision: &Decision) -> String {
    let figures = |it: &Scored| format!("{} {} ({})", it.agent, Json::of(&it.health).to_text(), it.figures());
    let candidates = decision.candidates.iter().map(figures);
    let all: Vec<_> =
        candidates.chain(decision.passed_over.iter().map(|it| format!("{} {}", it.agent, it.status))).collect();
    match decision.worth {
        Some(worth) => format!(
            "{}; a right answer is worth {worth}, and a gain is drawn at random and counts later tries",
            brief(&all.join(", "), 1200)
        ),
        None if all.len() > 1 => brief(&all.join(", "), 600),
        None => String::new(),
    }
}

pub fn entry(InboxEntry { id, version, question, .. }: &InboxEntry) {
    styled_line(format_args!("{BOLD}{}{BOLD:#}\n\n{:#}\n", plain(&question.title), question.input));
    if !question.result_schema.is_null() {
        styled_line(format_args!("The answer's data must meet {:#}\n", question.result_schema));
    }
    let any = ["OUTCOME".to_owned()];
    for outcome in if question.outcomes.is_empty() { &any[..] } else { &question.outcomes } {
        let word = shlex::try_quote(outcome).unwrap_or_default();
        super::line(format_args!("casehive inbox resolve {} {word} --if-version {version}", short_entry_id(id)));
    }
}

pub fn inbox(page: &Page<InboxEntry>) {
    let rows = page.items.iter().map(|InboxEntry { id, version, question, .. }| {
        let candidates = [&question.candidate_users[..], &question.candidate_groups].concat().join(", ");
        let expires = question.expires_at.map(time).unwrap_or_default();
        [
            short_entry_id(id),
            brief(&question.title, 70),
            question.outcomes.join(", "),
            candidates,
            expires,
            brief(&question.input.to_string(), 60),
            version.clone(),
        ]
    });
    show_list(["ID", "TITLE", "OUTCOMES", "FOR", "EXPIRES", "INPUT", "VERSION"], rows, "the inbox is empty");
    page.next.iter().for_each(|_| note("there are more: raise --limit"));
}
