use std::collections::BTreeMap;

use anyhow::Result;
use casehive_api::{GetSpend, SpendItem};
use casehive_spec::add_cost;

use super::{Exit, apply, done};
use crate::client::Intent;
use crate::home::Options;
use crate::show;

#[derive(clap::Args)]
pub struct Spend {
    /// What to add the cost up by. --json has all three
    #[arg(long, value_enum, default_value_t)]
    by: By,
    /// How many days, today included
    #[arg(long, default_value_t = 30)]
    days: u32,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum By {
    #[default]
    Agent,
    Definition,
    Day,
}

impl Spend {
    pub async fn run(self, options: &Options) -> Result<Exit> {
        let spend = apply::connect(options, Intent::Read).await?.call(GetSpend { days: Some(self.days) }).await?;
        done(options, &spend, |spend| self.list(spend))
    }

    fn list(&self, spend: &casehive_api::Spend) {
        let (heading, key): (_, fn(&SpendItem) -> &str) = match self.by {
            By::Agent => ("AGENT", |it| &it.agent),
            By::Definition => ("DEFINITION", |it| it.definition.as_deref().unwrap_or("-")),
            By::Day => ("DAY", |it| &it.day),
        };
        let mut sums = BTreeMap::<&str, f64>::new();
        for item in &spend.items {
            let sum = sums.entry(key(item)).or_default();
            *sum = add_cost(*sum, item.cost);
        }
        let total = (sums.len() > 1).then_some(("(all)", spend.cost));
        let row =
            |(name, cost): (&str, f64)| [name.into(), cost.to_string(), format!("{:.0}%", 100.0 * cost / spend.cost)];
        let rows: Vec<_> = sums.into_iter().chain(total).map(row).collect();
        show::list([heading, "COST", "SHARE"], rows.into_iter(), "nothing has been spent in that time");
    }
}
