//! Stops an expression that takes too many steps, too much stack or too much memory.
//!
//! jaq has no limits and no way to be interrupted, but it asks for its lookup table at every term, and it builds every
//! value through our type. Both pay here, and the one that overdraws leaves by unwinding, which jq's `try` cannot catch.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use jaq_core::data::HasLut;
use jaq_core::{DataT, Lut};

use crate::{JqError, Json};

/// How far one run of one expression may go.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub steps: u64,
    pub stack_bytes: usize,
    /// The size of any one value that it builds.
    pub value_bytes: usize,
}

impl Default for Bounds {
    fn default() -> Self {
        Self { steps: 5_000_000, stack_bytes: 512 << 10, value_bytes: 64 << 20 }
    }
}

/// Copying this many bytes costs as much as a step, so the steps also bound all the memory that a run allocates.
const BYTES_A_STEP: usize = 64;

/// Comparing, printing and dropping a value recurse through it, out of the hook's sight.
pub(crate) const VALUE_DEPTH_MAX: usize = 512;

#[derive(Clone, Copy)]
struct Meter {
    bounds: Bounds,
    stack_start: usize,
}

thread_local! {
    static METER: Cell<Option<Meter>> = const { Cell::new(None) };
    static STEPS: Cell<u64> = const { Cell::new(0) };
    static STEPS_IN_ALL: Cell<u64> = const { Cell::new(0) };
}

/// The steps of all the expressions that this thread has run.
pub fn steps_taken() -> u64 {
    STEPS_IN_ALL.get()
}

pub(crate) fn bounded<T>(bounds: Bounds, run: impl FnOnce() -> T) -> Result<T, JqError> {
    METER.set(Some(Meter { bounds, stack_start: stack_position() }));
    STEPS.set(0);
    let outcome = panic::catch_unwind(AssertUnwindSafe(run));
    METER.set(None);
    STEPS_IN_ALL.set(STEPS_IN_ALL.get() + STEPS.get().min(bounds.steps));
    outcome.map_err(|cause| cause.downcast().map_or_else(|_| JqError("the expression cannot be run".into()), |e| *e))
}

pub(crate) fn pay(steps: usize) {
    let Some(Meter { bounds, stack_start }) = METER.get() else { return };
    STEPS.set(STEPS.get().saturating_add(steps as u64));
    if STEPS.get() > bounds.steps {
        stop(format!("the expression took more than {} steps (limits.expressionSteps)", bounds.steps));
    }
    if stack_start.abs_diff(stack_position()) > bounds.stack_bytes {
        stop(format!("the expression recursed through {} bytes of stack (limits.expressionStack)", bounds.stack_bytes));
    }
}

pub(crate) fn pay_for_bytes(bytes: usize) {
    pay(1 + bytes / BYTES_A_STEP);
}

/// Call before building a value of this size.
pub(crate) fn allow_size(bytes: usize) {
    if let Some(Meter { bounds, .. }) = METER.get()
        && bytes > bounds.value_bytes
    {
        let limit = bounds.value_bytes;
        stop(format!("the expression built a value of {bytes} bytes; the limit is {limit} (limits.expressionMemory)"));
    }
}

/// Passes a value that is within bounds.
pub(crate) fn allow(value: impl Into<Json>) -> Json {
    let value = value.into();
    allow_size(value.size());
    if value.depth() > VALUE_DEPTH_MAX && METER.get().is_some() {
        stop(format!("the expression built a value nested more than {VALUE_DEPTH_MAX} deep"));
    }
    value
}

fn stop(reason: String) -> ! {
    panic::resume_unwind(Box::new(JqError(reason)))
}

fn stack_position() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

pub(crate) struct Metered;

#[derive(Clone)]
pub(crate) struct Hook<'a>(pub &'a Lut<Metered>);

impl DataT for Metered {
    type V<'a> = Json;
    type Data<'a> = Hook<'a>;
}

impl<'a> HasLut<'a, Metered> for Hook<'a> {
    fn lut(&self) -> &'a Lut<Metered> {
        pay(1);
        self.0
    }
}
