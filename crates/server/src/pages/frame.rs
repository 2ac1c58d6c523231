//! What is around every page.

use casehive_api::{OwnInbox, Problem};
use maud::{DOCTYPE, Markup, html};

use super::Page;
use super::kit::{Visit, prose};

/// Each with its icon, as a path in a square of 24.
const SECTIONS: [(&str, &str, &str); 10] = [
    ("/", "Overview", "M3 12h4l3-7 4 14 3-7h4"),
    ("/inbox", "Inbox", "M4 13l3-8h10l3 8v6H4zM4 13h5l1 2h4l1-2h5"),
    ("/cases", "Cases", "M4 8h16v11H4zM9 8V5h6v3"),
    ("/agents", "Agents", "M12 3l8 4.5v9L12 21l-8-4.5v-9zM9.5 12h5"),
    (
        "/society",
        "Society",
        "M12 4a2 2 0 100 4 2 2 0 000-4M5 16a2 2 0 100 4 2 2 0 000-4M19 16a2 2 0 100 4 2 2 0 000-4M11 8l-5 8M13 8l5 8M7 18h10",
    ),
    ("/intake", "Triggers & quotas", "M13 3L5 14h6l-1 7 9-11h-6z"),
    ("/results", "Quality & cost", "M5 20v-7M12 20V5M19 20V10"),
    ("/evolution", "Evolution", "M20 12a8 8 0 11-3-6.2M20 4v5h-5"),
    ("/readiness", "Readiness", "M4 20h4v-5h4v-5h4V5h4"),
    ("/audit", "Audit", "M6 3h9l4 4v14H6zM9 12h7M9 16h7"),
];

pub(super) fn document(title: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · casehive" }
                link rel="icon" href="/assets/icon.svg";
                link rel="stylesheet" href="/assets/page.css";
                script type="module" src="/assets/page.js" {}
            }
            body { (body) }
        }
    }
}

pub(super) fn brand() -> Markup {
    html! { a.brand href="/" { img src="/assets/icon.svg" alt="" width="24" height="24"; "casehive" } }
}

/// What the inbox counts up to.
fn inbox_badge(OwnInbox { total, partial, .. }: &OwnInbox) -> Markup {
    html! { @if *total > 0 { span.count { (total.min(&100)) @if *partial || *total > 100 { "+" } } } }
}

pub(super) fn around(visit: &Visit, waiting: &OwnInbox, Page(title, content): Page) -> Markup {
    let (caller, tenant) = (visit.session.caller(), &visit.session.tenant.id);
    let here = match visit.segment(0) {
        "start" | "bulk" => "cases",
        "channels" => "society",
        other => other,
    };
    let body = html! {
        a.skip href="#content" { "Skip to the content" }
        header.side data-tenant=(tenant) {
            (brand())
            nav #sections aria-label="Sections" {
                @for (section, name, icon) in SECTIONS {
                    a href=(section) aria-current=[(section[1..] == *here).then_some("page")] {
                        svg viewBox="0 0 24 24" aria-hidden="true" { path d=(icon) {} }
                        (name)
                        @if section == "/inbox" { (inbox_badge(waiting)) }
                    }
                }
            }
            div.who {
                span #link role="status" { "Connecting" }
                details {
                    summary { (caller.name) " · " (tenant) }
                    @if caller.operator {
                        form action="/" { label { "Tenant" input name="tenant" value=(tenant) required; } button { "Switch" } }
                    }
                    form action="/sign-out" method="post" { button { "Sign out" } }
                }
            }
        }
        main #content { (content) }
        div #notice role="alert" {}
    };
    document(&title, body)
}

pub(super) fn trouble(problem: &Problem) -> Page {
    let content = html! {
        h1 { (problem.title) }
        section.card { div.empty { strong { (prose(&problem.detail)) } p { a href="/" { "Go to the overview" } } } }
    };
    Page(problem.title.to_string(), content)
}
