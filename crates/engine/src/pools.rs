//! All that the tenants of a node compete for. One tenant by itself gets half of each.

use casehive_store::Shares;

const MIB: usize = 1 << 20;

pub(crate) struct Pools {
    /// The streams that are loading or committing. The rest wait with nothing loaded.
    pub turns: Shares,
    /// Threads for work that is known to be brief.
    pub short_work: Shares,
    /// Threads for work that is not, which must not hold up the other kind.
    pub long_work: Shares,
    /// The bytes of large values that are being read.
    pub values: Shares,
    /// The bytes of large commits that are on their way to the store, ahead of everybody else's.
    pub writes: Shares,
    /// The bytes of idle streams that stay in memory because they may soon be wanted.
    pub lingering: Shares,
}

impl Default for Pools {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from).max(2);
        Self {
            turns: Shares::new(512),
            short_work: Shares::new(2 * cores),
            long_work: Shares::new(cores),
            values: Shares::of_memory(64 * MIB),
            writes: Shares::new(4 * MIB),
            lingering: Shares::of_memory(64 * MIB),
        }
    }
}
