use anyhow::Result;
use casehive_api::{FireTrigger, GetCase, ListTriggers, Page, Published, TriggerView};
use casehive_spec::Limits;

use super::{Exit, apply, done, json_argument};
use crate::client::{Intent, WAIT};
use crate::home::Options;
use crate::show::progress::Onlooker;
use crate::show::{self, brief, cases, count, time};

#[derive(clap::Subcommand)]
pub enum Trigger {
    /// List the triggers, each with its next tick and its last refusal
    List,
    /// Give a trigger an event now, as if a delivery or a tick had come
    Fire {
        name: String,
        /// The event's data: JSON, @FILE, or - for stdin
        #[arg(value_name = "DATA")]
        body: Option<String>,
    },
}

impl Trigger {
    pub async fn run(self, options: &Options) -> Result<Exit> {
        let Self::Fire { name, body } = self else {
            return done(options, &apply::connect(options, Intent::Read).await?.call(ListTriggers {}).await?, list);
        };
        let data = body.map(|data| json_argument("the data", &data, options, &Limits::default())).transpose()?;
        let client = apply::connect(options, Intent::Write).await?;
        let onlooker = Onlooker::new(&client, options).await?;
        let published =
            client.call(FireTrigger { name, data: data.unwrap_or_default(), idempotency_key: None }).await?;
        let case = match &published.case_id {
            Some(id) => {
                let settled = client.call(GetCase { id: id.to_string(), wait: WAIT });
                Some(onlooker.during(&client, id, settled).await?)
            }
            None => None,
        };
        client.finish().await;
        done(options, &published, |Published { cases, .. }| match case {
            Some(case) => show::styled_line(cases::standing(&case.summary)),
            None => show::line(format_args!("it reached {}", count(*cases as usize, "case"))),
        })
    }
}

fn list(page: &Page<TriggerView>) {
    let rows = page.items.iter().map(|it| {
        [
            it.name.to_string(),
            it.on.clone(),
            it.start.as_deref().unwrap_or_default().to_owned(),
            it.next_tick.map(time).unwrap_or_default(),
            it.last_refusal.iter().map(|it| format!("{}: {}", time(it.at), brief(&it.reason, 200))).collect(),
        ]
    });
    show::list(["NAME", "ON", "STARTS", "NEXT TICK", "LAST REFUSAL"], rows, "casehive.yaml has no `triggers`");
}
