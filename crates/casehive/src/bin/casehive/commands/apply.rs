use anyhow::Result;
use casehive_api::{ApplyProject, GetCase, ListCases, Problem, Survey};
use casehive_core::case::{CaseFilter, Status, WaitKind};
use casehive_spec::{PROJECT_FILE, Sources};

use super::Exit;
use crate::client::{Client, Intent, WAIT};
use crate::home::Options;
use crate::show::{self, count};

#[derive(clap::Args)]
pub struct Apply {
    /// Only say what would change
    #[arg(long)]
    dry_run: bool,
}

impl Apply {
    pub async fn run(self, options: &Options) -> Result<Exit> {
        let home = options.home()?;
        home.require_project()?;
        let sources = Sources::read(&home.folder, &[])?;
        let client =
            Client::connect_at(options, &home, if self.dry_run { Intent::Read } else { Intent::Write }).await?;
        let applied = client.call(ApplyProject { survey: true, ..ApplyProject::new(sources, self.dry_run) }).await?;
        show::answer(options, &applied, |applied| {
            show::problems(&applied.problems);
            applied.changes.iter().for_each(|change| show::line(format_args!("{:<8} {}", change.change, change.what)));
            show::line(match (applied.changed, applied.dry_run) {
                (false, _) => format!("no change: revision {} stands", applied.revision),
                (true, true) => format!("nothing was applied: revision {} stands", applied.revision),
                (true, false) => format!("revision {} is in force", applied.revision),
            });
            applied.open_cases.iter().filter(|survey| survey.older > 0).for_each(open_cases);
        });
        if !applied.dry_run {
            heal(&client).await?;
        }
        Ok(Exit::Done)
    }
}

fn open_cases(Survey { older, has_more, stranded_count, stranded }: &Survey) {
    let (more, cases) = (if *has_more { "more than " } else { "" }, count(*older, "open case"));
    show::line(format_args!("{more}{cases} on an older definition; `casehive case upgrade --name NAME` moves them"));
    if *stranded_count > 0 {
        show::line(format_args!("{stranded_count} of them would be stranded there:"));
        show::cases::refusals(stranded.iter().map(|it| (&it.case_id, &*it.reason)), *stranded_count);
    }
}

/// Connects for a command whose answer depends on casehive.yaml. With no server, an edit to that is applied first, as
/// `run` would apply it; a server's revision is only ever replaced on request.
pub async fn connect(options: &Options, intent: Intent) -> Result<Client> {
    let (home, client) = (options.home()?, Client::connect(options, intent).await?);
    let Some(sources) = home.is_project.then(|| Sources::read(&home.folder, &[]).ok()).flatten() else {
        return Ok(client);
    };
    match (client.call(ApplyProject::new(sources.clone(), true)).await, client.is_shared()) {
        (Ok(plan), _) if plan.changes.iter().all(|change| change.what != PROJECT_FILE) => {}
        (Ok(_), false) => {
            drop(client);
            let client = Client::connect(options, Intent::Write).await?;
            client.call(ApplyProject::new(sources, false)).await?;
            return heal(&client).await.map(|()| client);
        }
        (Ok(_), true) => show::note("casehive.yaml differs from the server's; `casehive apply` sends it"),
        (Err(Problem { status: 422, .. }), _) => {
            show::note("the files have errors, and are not in force; see `casehive check`")
        }
        (Err(_), _) => {}
    }
    Ok(client)
}

/// For a command that takes cases on to the revision in force, by which the user may mean the files.
pub async fn note_unapplied(client: &Client, options: &Options) -> Result<()> {
    let home = options.home()?;
    if let Some(sources) = home.is_project.then(|| Sources::read(&home.folder, &[]).ok()).flatten()
        && client.call(ApplyProject::new(sources, true)).await.is_ok_and(|plan| plan.changed)
    {
        show::note("the files differ from the revision in force, which is used; `casehive apply` sends them");
    }
    Ok(())
}

/// A server offers waiting tasks to agents that have become available by itself. With none, this command does.
pub async fn heal(client: &Client) -> Result<()> {
    if client.is_shared() {
        return Ok(());
    }
    let waiting = client
        .list(usize::MAX, |after, limit| ListCases {
            filter: CaseFilter { status: Some(Status::Waiting), ..CaseFilter::default() },
            limit,
            after,
        })
        .await?;
    let mut healed = 0;
    for case in waiting
        .items
        .iter()
        .filter(|case| case.waiting_for.iter().any(|wait| matches!(wait.kind, WaitKind::Agent | WaitKind::Budget)))
    {
        let after = client.settle_family(client.call(GetCase { id: case.id.to_string(), wait: WAIT }).await?).await?;
        healed += usize::from(after.summary.waiting_for != case.waiting_for);
    }
    client.finish().await;
    if healed > 0 {
        show::note(format_args!("{} that lacked an agent or a budget went on", count(healed, "case")));
    }
    Ok(())
}
