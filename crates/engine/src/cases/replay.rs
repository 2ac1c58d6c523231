//! Going through a case's history again, with the state and the definition that it had at each event.

use std::sync::Arc;

use casehive_core::Stream;
use casehive_core::case::{Case, Event, World};

use crate::{Engine, Recorded, Result, Tenant};

const PAGE: usize = 1000;

impl Engine {
    /// Gives `note` each event just after it is applied. Gives back what that has gathered, and the last state.
    pub async fn replay_case<T: Send + 'static>(
        self: &Arc<Self>,
        tenant: &Arc<Tenant>,
        id: &str,
        mut gathered: T,
        note: fn(&mut T, &Case, &World, &Recorded<Event>),
    ) -> Result<(T, Case)> {
        let (place, mut case, mut seq) = (self.place::<Case>(tenant, id), Case::default(), 0);
        loop {
            let mut page = self.reader(tenant).case_history(id, seq, PAGE).await?.into_iter();
            let Some(first) = page.next() else { return Ok((gathered, case)) };
            // Only the first of a page may change the definition.
            let rest: Vec<_> = page.take_while(|it| !it.event.sets_definition()).collect();
            seq = rest.last().unwrap_or(&first).seq;
            case.apply(&first.event, first.at);
            let Some(world) = super::world::gather(&case, &place, None).await? else { return Ok((gathered, case)) };
            let go_on = move || {
                note(&mut gathered, &case, &world, &first);
                for recorded in &rest {
                    case.apply(&recorded.event, recorded.at);
                    note(&mut gathered, &case, &world, recorded);
                }
                (gathered, case)
            };
            (gathered, case) = self.aside(tenant, go_on).await?;
        }
    }
}
