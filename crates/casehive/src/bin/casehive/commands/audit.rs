use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use casehive_api::{ListAudit, Page};
use casehive_core::audit::AuditEntry;
use casehive_expr::{Json, to_json};

use super::{Exit, done};
use crate::client::{Client, Intent};
use crate::home::Options;
use crate::show::sheet::{delimiter_of, harmless};
use crate::show::{self, brief, count, time};

#[derive(clap::Args)]
pub struct Audit {
    /// Only what this token's holder did, or `operator`
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Only this operation, such as resolveInbox or cancelCase
    #[arg(long)]
    action: Option<String>,
    /// Only about this case, even if it has been pruned
    #[arg(long, value_name = "ID")]
    case: Option<String>,
    /// Part of the case's key or definition's name, or of the title that was shown
    #[arg(short, long, visible_alias = "search", value_name = "TEXT")]
    q: Option<String>,
    /// No earlier than a time, a date in UTC, or so long ago, such as 2h
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Before this
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    #[arg(long, default_value_t = 100, conflicts_with = "out", value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Write all that match to this CSV or TSV file, with what each person was shown
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Audit {
    pub async fn run(self, options: &Options) -> Result<Exit> {
        let Self { by, action, case: case_id, q, since, until, limit, out } = self;
        let request = ListAudit { by, action, case_id, q, since, until, limit: None, after: None };
        let client = Client::connect(options, Intent::Read).await?;
        let Some(path) = out else {
            let page =
                client.list(limit as usize, |after, limit| ListAudit { after, limit, ..request.clone() }).await?;
            return done(options, &page, list);
        };
        let entries =
            write(&client, request, &path).await.with_context(|| format!("cannot write {}", path.display()))?;
        show::note(format_args!("wrote {} to {}", count(entries, "row"), path.display()));
        Ok(Exit::Done)
    }
}

fn list(page: &Page<AuditEntry>) {
    let rows = page.items.iter().map(|it| {
        let detail =
            it.detail.iter().map(|(key, value)| format!("{key}={}", value.to_text())).collect::<Vec<_>>().join(" ");
        let shown = it.shown.as_ref().map(|shown| format!("{} {}", shown.title, shown.input)).unwrap_or_default();
        let case = it.case_id.as_ref().map(|id| id.short().to_owned()).unwrap_or_default();
        [time(it.at), it.by.clone(), it.action.clone(), case, brief(&detail, 60), brief(&shown, 70)]
    });
    show::list(["AT", "BY", "ACTION", "CASE", "DETAIL", "SHOWN"], rows, "there are no such entries");
    page.next.iter().for_each(|_| show::note("there are more: raise --limit, or give --out"));
}

/// The file appears only when it is whole. Gives how many entries it has.
async fn write(client: &Client, mut request: ListAudit, path: &Path) -> Result<usize> {
    let delimiter = delimiter_of(path)?;
    let draft = tempfile::Builder::new()
        .make_in(std::path::absolute(path)?.with_file_name(""), |path| std::fs::File::create_new(path))?;
    let (mut sheet, mut entries) = (csv::WriterBuilder::new().delimiter(delimiter).from_writer(draft), 0);
    sheet.write_record(["at", "by", "action", "caseId", "subject", "outcome", "detail", "title", "shown"])?;
    loop {
        let page = client.call(request.clone()).await?;
        entries += page.items.len();
        for AuditEntry { at, by, action, case_id, subject, detail, shown, .. } in page.items {
            let (title, input) = shown.map(|shown| (shown.title, to_json(&shown.input))).unwrap_or_default();
            let (case, outcome) =
                (case_id.as_deref().unwrap_or_default().into(), detail["outcome"].as_str().unwrap_or_default().into());
            let detail = Json::from(detail).to_string();
            sheet.write_record(
                [at.to_string(), by, action, case, subject.unwrap_or_default(), outcome, detail, title, input]
                    .map(harmless),
            )?;
        }
        request.after = page.next;
        if request.after.is_none() {
            sheet.into_inner().map_err(|error| error.into_error())?.persist(path)?;
            return Ok(entries);
        }
    }
}
