//! What is around every page.

use casehive_api::Problem;
use maud::{DOCTYPE, Markup, html};

use super::parts::empty;
use super::{Page, Visit};

/// Each with its icon, as a path in a square of 24.
const SECTIONS: [(&str, &str, &str); 7] = [
    ("/", "Overview", "M3 12h4l3-7 4 14 3-7h4"),
    ("/readiness", "Readiness", "M4 20h4v-5h4v-5h4V5h4"),
    ("/cases", "Cases", "M4 8h16v11H4zM9 8V5h6v3"),
    ("/agents", "Agents", "M12 3l8 4.5v9L12 21l-8-4.5v-9zM9.5 12h5"),
    (
        "/society",
        "Society",
        "M12 4a2 2 0 100 4 2 2 0 000-4M5 16a2 2 0 100 4 2 2 0 000-4M19 16a2 2 0 100 4 2 2 0 000-4M11 8l-5 8M13 8l5 8M7 18h10",
    ),
    ("/evolution", "Evolution", "M20 12a8 8 0 11-3-6.2M20 4v5h-5"),
    ("/inbox", "Inbox", "M4 13l3-8h10l3 8v6H4zM4 13h5l1 2h4l1-2h5"),
];

fn document(title: &str, body: Markup) -> Markup {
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

fn brand() -> Markup {
    html! { a.brand href="/" { img src="/assets/icon.svg" alt="" width="24" height="24"; "casehive" } }
}

pub(super) fn around(
    visit: &Visit,
    path: &str,
    (waiting, has_more): (usize, bool),
    Page(title, content): Page,
) -> Markup {
    let (caller, tenant) = (visit.session.caller(), &visit.session.tenant.id);
    let is_here = |section: &str| path.split('/').nth(1) == Some(&section[1..]);
    let body = html! {
        a.skip href="#content" { "Skip to the content" }
        header.side {
            (brand())
            nav #sections aria-label="Sections" {
                @for (section, name, icon) in SECTIONS {
                    a href=(section) aria-current=[is_here(section).then_some("page")] {
                        svg viewBox="0 0 24 24" aria-hidden="true" { path d=(icon) {} }
                        (name)
                        @if section == "/inbox" && waiting > 0 {
                            span.count { (waiting) @if has_more { "+" } }
                        }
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
                    a href="/?token=" { "Sign out" }
                }
            }
        }
        main #content { (content) }
        div #notice role="alert" {}
    };
    document(&title, body)
}

pub(super) fn trouble(problem: &Problem) -> Page {
    Page(
        problem.title.to_string(),
        html! { h1 { (problem.title) } section.card { (empty(&problem.detail, html! { a href="/" { "Go to the overview" } })) } },
    )
}

/// It leads on to `next`. If the reader `may_be_known`, the script looks whether that is so.
pub(super) fn sign_in(problem: Option<&Problem>, next: &str, may_be_known: bool) -> Markup {
    let body = html! {
        main.door {
            (brand())
            form.card action="/" data-resume[may_be_known] {
                input type="hidden" name="next" value=(next);
                h1 { "Sign in" }
                p.soft { "Open the link that " code { "casehive serve" } " prints, or paste a token. The operator's is in " code { ".casehive/operator.token" } "." }
                @if let Some(problem) = problem { p.bad role="alert" { (problem.detail) } }
                label { "Token" input type="password" name="token" required autofocus autocomplete="off"; }
                button.primary { "Sign in" }
            }
        }
    };
    document("Sign in", body)
}
