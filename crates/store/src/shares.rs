//! A pool that no tenant can use up.
//!
//! A tenant is served only while it holds less than is free. So one by itself gets half, two get a third each, and there
//! is room for a newcomer. What is asked for is given whole, so the pool may be overdrawn by one request.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

#[derive(Clone)]
pub struct Shares(Arc<Mutex<Pool>>);

/// Part of a pool. Dropping it gives it back.
pub struct Share {
    shares: Shares,
    account: usize,
    amount: usize,
}

#[derive(Default)]
struct Pool {
    size: usize,
    /// No share counts for more.
    share_max: usize,
    taken: usize,
    numbers: HashMap<String, usize, foldhash::fast::RandomState>,
    accounts: Vec<Account>,
    /// The accounts that have a queue.
    waiting: BTreeSet<usize>,
    tickets: u64,
}

#[derive(Default)]
struct Account {
    held: usize,
    queue: VecDeque<Waiter>,
}

struct Waiter {
    ticket: u64,
    amount: usize,
    grant: oneshot::Sender<Share>,
}

impl Pool {
    fn account(&mut self, tenant: &str) -> usize {
        if let Some(number) = self.numbers.get(tenant) {
            return *number;
        }
        self.numbers.insert(tenant.to_owned(), self.accounts.len());
        self.accounts.push(Account::default());
        self.accounts.len() - 1
    }

    fn has_room(&self, account: usize) -> bool {
        self.accounts[account].held + self.taken < self.size
    }

    fn is_open_to(&self, account: usize) -> bool {
        self.has_room(account) && self.accounts[account].queue.is_empty()
    }

    /// The first in the queue of whoever holds least.
    fn next_waiter(&mut self) -> Option<(usize, Waiter)> {
        let rank = |number: &usize| {
            let Account { held, queue } = &self.accounts[*number];
            (*held, queue.front().map(|waiter| waiter.ticket))
        };
        let account = self.waiting.iter().copied().min_by_key(rank).filter(|account| self.has_room(*account))?;
        let queue = &mut self.accounts[account].queue;
        if queue.len() == 1 {
            self.waiting.remove(&account);
        }
        Some((account, queue.pop_front()?))
    }
}

impl Shares {
    pub fn new(size: usize) -> Self {
        Self(Arc::new(Mutex::new(Pool { size, share_max: usize::MAX, ..Pool::default() })))
    }

    /// A pool in which a share counts for a quarter at most, so that one huge value does not shut the others out.
    pub fn of_memory(bytes: usize) -> Self {
        Self(Arc::new(Mutex::new(Pool { size: bytes, share_max: bytes / 4, ..Pool::default() })))
    }

    pub async fn take(&self, tenant: &str, amount: usize) -> Share {
        let granted = {
            let mut pool = self.0.lock();
            let account = pool.account(tenant);
            if pool.is_open_to(account) {
                return self.give(&mut pool, account, amount);
            }
            let (grant, granted) = oneshot::channel();
            pool.tickets += 1;
            let ticket = pool.tickets;
            pool.accounts[account].queue.push_back(Waiter { ticket, amount, grant });
            pool.waiting.insert(account);
            granted
        };
        granted.await.expect("a waiter is kept until it is served")
    }

    pub fn try_take(&self, tenant: &str, amount: usize) -> Option<Share> {
        let mut pool = self.0.lock();
        let account = pool.account(tenant);
        pool.is_open_to(account).then(|| self.give(&mut pool, account, amount))
    }

    /// Counts what is in use already, whether or not there is room.
    pub fn charge(&self, tenant: &str, amount: usize) -> Share {
        let mut pool = self.0.lock();
        let account = pool.account(tenant);
        self.give(&mut pool, account, amount)
    }

    /// How many of the tenant's requests wait.
    pub fn backlog(&self, tenant: &str) -> usize {
        let pool = self.0.lock();
        pool.numbers.get(tenant).map_or(0, |account| pool.accounts[*account].queue.len())
    }

    fn give(&self, pool: &mut Pool, account: usize, amount: usize) -> Share {
        let amount = amount.min(pool.share_max);
        pool.accounts[account].held += amount;
        pool.taken += amount;
        Share { shares: self.clone(), account, amount }
    }
}

impl Share {
    /// For when the real size is known. It never waits.
    pub fn resize(&mut self, amount: usize) {
        let mut pool = self.shares.0.lock();
        let amount = amount.min(pool.share_max);
        self.change(&mut pool, amount);
        self.amount = amount;
        while let Some((account, waiter)) = pool.next_waiter() {
            // A share that is dropped takes the lock, unless it is empty.
            if let Err(mut unwanted) = waiter.grant.send(self.shares.give(&mut pool, account, waiter.amount)) {
                unwanted.change(&mut pool, 0);
                unwanted.amount = 0;
            }
        }
    }

    fn change(&self, pool: &mut Pool, amount: usize) {
        pool.taken = pool.taken - self.amount + amount;
        let held = &mut pool.accounts[self.account].held;
        *held = *held - self.amount + amount;
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        if self.amount > 0 {
            self.resize(0);
        }
    }
}
