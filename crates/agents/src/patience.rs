//! Timeouts that blame an agent only for time in which casehive was listening.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

/// A timer that fires this late shows that the process was stopped, or starved.
const STALL_MIN: Duration = Duration::from_millis(50);
const EXTENSIONS_MAX: usize = 3;

/// None if the time runs out. After a stall the time that was lost is given back, so a reply that has come is read.
pub(crate) async fn within<T>(limit: Duration, future: impl Future<Output = T>) -> Option<T> {
    let mut future = pin!(future);
    let mut allowed = limit;
    for _ in 0..=EXTENSIONS_MAX {
        let Some(deadline) = Instant::now().checked_add(allowed) else { return Some(future.await) };
        if let Ok(value) = timeout_at(deadline, &mut future).await {
            return Some(value);
        }
        let stall = deadline.elapsed();
        if stall < STALL_MIN {
            break;
        }
        allowed = stall.min(limit);
    }
    None
}
