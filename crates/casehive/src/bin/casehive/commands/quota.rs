use anyhow::Result;
use casehive_api::{ListQuotas, Page, QuotaView};

use super::{Exit, apply, done};
use crate::client::Intent;
use crate::home::Options;
use crate::show;

#[derive(clap::Subcommand)]
pub enum Quota {
    /// List the quotas, each with how many tasks wait for it
    List,
}

impl Quota {
    pub async fn run(self, options: &Options) -> Result<Exit> {
        done(options, &apply::connect(options, Intent::Read).await?.call(ListQuotas {}).await?, list)
    }
}

fn list(page: &Page<QuotaView>) {
    let rows = page.items.iter().map(|it| {
        [
            it.name.to_string(),
            it.rate.clone().unwrap_or_default(),
            it.max_concurrent.map(|most| most.to_string()).unwrap_or_default(),
            it.per.clone().unwrap_or_default(),
            it.agents.join(", "),
            it.waiting.to_string(),
        ]
    });
    show::list(["NAME", "RATE", "AT ONCE", "PER", "AGENTS", "WAITING"], rows, "casehive.yaml has no `quotas`");
}
