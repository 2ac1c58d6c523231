//! Every kind of stream, for whatever must go from a stream's address to its type.

use casehive_core::{
    access, allotments, audit, cap, case, config, evolution, health, notifier, pauses, quality, receipt, rests,
    semaphore, society, timetable,
};

use super::Driven;
use super::machine::{Machine, Typed};

pub(crate) struct Kind {
    pub name: &'static str,
    pub lists: &'static [&'static str],
    pub is_kept: bool,
    pub is_erasable: bool,
    pub packs: bool,
    pub is_in_feed: bool,
    pub may_be_lethal: bool,
    pub machine: fn() -> Box<dyn Machine>,
}

static KINDS: &[Kind] = &[
    Kind::of::<case::Case>(),
    Kind::of::<case::CaseKey>(),
    Kind::of::<case::EarlyEvents>(),
    Kind::of::<config::Config>(),
    Kind::of::<cap::CostCap>(),
    Kind::of::<pauses::Pauses>(),
    Kind::of::<rests::Rests>(),
    Kind::of::<allotments::Allotments>(),
    Kind::of::<access::Access>(),
    Kind::of::<audit::Audit>(),
    Kind::of::<case::bulk::Bulk>(),
    Kind::of::<receipt::Receipt>(),
    Kind::of::<timetable::Timetable>(),
    Kind::of::<notifier::Notifier>(),
    Kind::of::<semaphore::Semaphore>(),
    Kind::of::<health::HealthLog>(),
    Kind::of::<health::Observations>(),
    Kind::of::<society::Society>(),
    Kind::of::<society::Trail>(),
    Kind::of::<society::Transcript>(),
    Kind::of::<evolution::Evolution>(),
    Kind::of::<evolution::Trial>(),
    Kind::of::<quality::Scorecard>(),
];

impl Kind {
    const fn of<S: Driven>() -> Self {
        Self {
            name: S::KIND,
            lists: S::LISTS,
            is_kept: S::IS_KEPT,
            is_erasable: S::IS_ERASABLE,
            packs: S::PACKS,
            is_in_feed: S::IS_IN_FEED,
            may_be_lethal: S::MAY_BE_LETHAL,
            machine: || Box::<Typed<S>>::default(),
        }
    }

    pub fn at(address: &str) -> Option<&'static Self> {
        let (name, _) = address.split_once('/')?;
        KINDS.iter().find(|kind| kind.name == name)
    }
}
