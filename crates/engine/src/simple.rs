//! The streams that need little of the shell.

use std::sync::Arc;

use casehive_core::access::{Access, Change};
use casehive_core::audit::Audit;
use casehive_core::case::bulk::{self, Bulk};
use casehive_core::case::{Case, CaseKey, EarlyEvents};
use casehive_core::health::{HealthLog, Observations};
use casehive_core::receipt::Receipt;
use casehive_core::society::Transcript;
use casehive_core::{Stream, TenantId};

use crate::runner::{Driven, Outlook, Place};
use crate::{Engine, Result};

impl Engine {
    pub async fn change_access(self: &Arc<Self>, change: Change) -> Result<()> {
        let system = self.tenant(&TenantId::system()).await?;
        self.send::<Access>(&system, Access::ID, crate::Request::new(change)).await.map(drop)
    }

    /// The tokens, which every request needs, and so are kept in memory.
    pub async fn access(self: &Arc<Self>) -> Result<Arc<Access>> {
        if let Some(access) = &*self.access.lock() {
            return Ok(access.clone());
        }
        let stored = self.read::<Access>(&self.tenant(&TenantId::system()).await?, Access::ID).await?.state;
        Ok(self.access.lock().get_or_insert(stored).clone())
    }
}

impl Driven for Access {
    type Local = ();
    type Hint = ();
    const IS_KEPT: bool = true;

    async fn world(&self, _: &Arc<Place>, _: Option<&[&Change]>) -> Result<()> {
        Ok(())
    }

    fn keep(self: &Arc<Self>, place: &Place) {
        let mut access = place.engine.access.lock();
        if access.as_ref().is_none_or(|known| known.version < self.version) {
            *access = Some(self.clone());
        }
    }
}

impl Driven for Bulk {
    /// Whether it has acted since it came into memory.
    type Local = bool;
    type Hint = ();

    async fn world(&self, _: &Arc<Place>, _: Option<&[&bulk::Command]>) -> Result<()> {
        Ok(())
    }

    /// With no server, nothing else would have the cases read what a crash has left them.
    fn act(&self, has_acted: &mut bool, place: &Arc<Place>, (): &(), _: u64) {
        if !std::mem::replace(has_acted, true) && !place.engine.options.serving {
            self.unheard.iter().for_each(|case| place.engine.wake(&place.tenant, &Case::address(case)));
        }
    }

    fn outlook(&self, _: &bool) -> Outlook {
        if self.is_finished() { Outlook::Over } else { Outlook::Pending }
    }
}

macro_rules! needs_nothing {
    ($($stream:ty { erasable: $is_erasable:literal }),*) => {$(
        impl Driven for $stream {
            type Local = ();
            type Hint = ();
            const IS_ERASABLE: bool = $is_erasable;

            async fn world(&self, _: &Arc<Place>, _: Option<&[&Self::Command]>) -> Result<()> {
                Ok(())
            }
        }
    )*};
}

needs_nothing!(
    Audit { erasable: false },
    CaseKey { erasable: false },
    EarlyEvents { erasable: false },
    Receipt { erasable: false },
    HealthLog { erasable: false },
    Observations { erasable: true },
    Transcript { erasable: true }
);
