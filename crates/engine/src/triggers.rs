//! What the shell does for a tenant's triggers.

use std::collections::BTreeMap;

use casehive_core::Time;
use casehive_store::Checkpoint;

use crate::{Engine, Result, Tenant};

/// What the name of a refusal's checkpoint starts with. Anyone can cause a refusal, so each replaces the one before.
const REFUSAL: &str = "\trefusal\t";
const REASON_BYTES_MAX: usize = 600;

impl Engine {
    pub async fn note_refusal(&self, tenant: &Tenant, trigger: &str, reason: &str) -> Result<()> {
        let body = reason[..reason.floor_char_boundary(REASON_BYTES_MAX)].replace(char::is_control, " ");
        let checkpoint = Checkpoint { name: [REFUSAL, trigger].concat(), version: self.now().millis(), body };
        Ok(self.store.save_checkpoints(&tenant.id, vec![checkpoint]).await?)
    }

    /// By trigger: when it last refused a delivery, and why.
    pub async fn refusals(&self, tenant: &Tenant) -> Result<BTreeMap<String, (Time, String)>> {
        let refusal = |it: Checkpoint| {
            Some((it.name.strip_prefix(REFUSAL)?.to_owned(), (Time::from_millis(it.version), it.body)))
        };
        Ok(self.store.checkpoints(&tenant.id).await?.into_iter().filter_map(refusal).collect())
    }
}
