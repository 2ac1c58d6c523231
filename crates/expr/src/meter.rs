//! Counts the work that a thread does on values, and stops what goes too far.
//!
//! jaq has no limits and no way to be interrupted, but it asks for its lookup table at every term, and it builds every
//! value through our type. Both pay here, and the one that overdraws leaves by unwinding, which jq's `try` cannot catch.
//!
//! There are two ceilings. An expression that passes its [`Bounds`] fails. Any work that passes its thread's allowance
//! is only given up, so that it can be done again where it keeps nobody waiting.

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

/// A tick is the price of looking at one value.
pub const TICKS_A_STEP: u64 = 16;

/// Comparing, printing and dropping a value recurse through it, out of the hook's sight.
pub(crate) const VALUE_DEPTH_MAX: usize = 512;

#[derive(Clone, Copy)]
struct Meter {
    bounds: Bounds,
    stack_start: usize,
    ticks_left: u64,
}

/// What unwinds out of work that has passed its allowance.
struct Overdrawn;

thread_local! {
    static METER: Cell<Option<Meter>> = const { Cell::new(None) };
    static TICKS: Cell<u64> = const { Cell::new(0) };
    static ALLOWED_TICKS: Cell<u64> = const { Cell::new(u64::MAX) };
}

/// All the work that this thread has done.
pub fn steps_taken() -> u64 {
    TICKS.get() / TICKS_A_STEP
}

/// None if the work would take more than `steps`. It has then been left at some point in the middle.
pub fn within<T>(steps: u64, work: impl FnOnce() -> T) -> Option<T> {
    let outer = ALLOWED_TICKS.replace(TICKS.get().saturating_add(steps.saturating_mul(TICKS_A_STEP)));
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    ALLOWED_TICKS.set(outer);
    match outcome {
        Ok(done) => Some(done),
        Err(cause) if cause.is::<Overdrawn>() => None,
        Err(cause) => panic::resume_unwind(cause),
    }
}

/// Runs an expression, or anything else that is held to an expression's bounds.
pub fn bounded<T>(bounds: Bounds, run: impl FnOnce() -> T) -> Result<T, JqError> {
    let ticks_left = bounds.steps.saturating_mul(TICKS_A_STEP);
    METER.set(Some(Meter { bounds, stack_start: stack_position(), ticks_left }));
    let outcome = panic::catch_unwind(AssertUnwindSafe(run));
    METER.set(None);
    outcome.map_err(|cause| match cause.downcast() {
        Ok(error) => *error,
        Err(cause) if cause.is::<Overdrawn>() => panic::resume_unwind(cause),
        Err(_) => JqError("the expression cannot be run".into()),
    })
}

/// Counts work against the thread's allowance, and not against an expression's bounds.
pub fn strain(ticks: u64) {
    let total = TICKS.get().saturating_add(ticks);
    if total > ALLOWED_TICKS.get() {
        // What is dropped on the way out must not unwind again.
        ALLOWED_TICKS.set(u64::MAX);
        panic::resume_unwind(Box::new(Overdrawn));
    }
    TICKS.set(total);
}

pub fn pay_ticks(ticks: u64) {
    if let Some(meter) = METER.get() {
        let Bounds { steps, stack_bytes, .. } = meter.bounds;
        let Some(ticks_left) = meter.ticks_left.checked_sub(ticks) else {
            stop(format!("the expression took more than {steps} steps (limits.expressionSteps)"));
        };
        if meter.stack_start.abs_diff(stack_position()) > stack_bytes {
            stop(format!("the expression recursed through {stack_bytes} bytes of stack (limits.expressionStack)"));
        }
        METER.set(Some(Meter { ticks_left, ..meter }));
    }
    strain(ticks);
}

pub(crate) fn pay(steps: usize) {
    pay_ticks((steps as u64).saturating_mul(TICKS_A_STEP));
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
