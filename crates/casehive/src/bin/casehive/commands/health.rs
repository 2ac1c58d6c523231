use anyhow::Result;
use casehive_api::{GetHealth, GetReadiness};
use casehive_spec::{Interval, Level};

use super::{Exit, apply};
use crate::client::Intent;
use crate::home::Options;
use crate::show::{self, health};

#[derive(clap::Args)]
pub struct Health {
    /// Exactly this far back, such as 1h [default: health.window, and further for an area with few samples]
    #[arg(long, value_name = "DURATION")]
    window: Option<Interval>,
    /// Only the cases of this definition
    #[arg(long, value_name = "NAME")]
    definition: Option<String>,
}

impl Health {
    pub async fn run(self, options: &Options) -> Result<Exit> {
        let client = apply::connect(options, Intent::Read).await?;
        let report = client.call(GetHealth { window: self.window, definition: self.definition }).await?;
        show::answer(options, &report, health::report);
        Ok(Exit::Done)
    }
}

#[derive(clap::Args)]
pub struct Readiness {
    /// The level to check for: L0, L1, L2 or L3
    #[arg(long, default_value = "L2", value_name = "LEVEL")]
    target: Level,
}

impl Readiness {
    pub async fn run(self, options: &Options) -> Result<Exit> {
        let client = apply::connect(options, Intent::Read).await?;
        let readiness = client.call(GetReadiness { target: Some(self.target) }).await?;
        show::answer(options, &readiness, health::readiness);
        Ok(if readiness.passed { Exit::Done } else { Exit::No })
    }
}

#[derive(clap::Args)]
pub struct Observe {
    /// The id of an area that is a ratio, or of one under health.areas
    area: String,
    #[arg(long, default_value_t, value_name = "N")]
    good: u64,
    #[arg(long, default_value_t, value_name = "N")]
    bad: u64,
    /// The definition that they are about
    #[arg(long, value_name = "NAME")]
    definition: Option<String>,
}

impl Observe {
    pub async fn run(self, options: &Options) -> Result<Exit> {
        let (Self { area: id, good, bad, definition }, client) = (self, apply::connect(options, Intent::Write).await?);
        let area = client.call(casehive_api::Observe { id, good, bad, definition }).await?;
        client.finish().await;
        show::answer(options, &area, |area| health::areas(std::slice::from_ref(area), area.window));
        Ok(Exit::Done)
    }
}
