//! jq's operators. Whole numbers stay exact while they fit 64 bits.

use std::collections::BTreeSet;
use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use jaq_core::{Error, ValR};
use serde_json::Number;

use super::value::{cannot, describe};
use crate::Json;
use crate::meter::{allow, allow_size, pay, pay_for_bytes};

fn calculate(a: &Number, b: &Number, whole: fn(i128, i128) -> Option<i128>, float: fn(f64, f64) -> f64) -> Json {
    pay(1);
    let exact = a.as_i128().zip(b.as_i128()).and_then(|(a, b)| whole(a, b)).and_then(Number::from_i128);
    exact.map_or_else(|| a.as_f64().zip(b.as_f64()).map(|(a, b)| float(a, b)).into(), Json::Number)
}

fn divide_exactly(a: i128, b: i128) -> Option<i128> {
    (a % b == 0).then(|| a / b)
}

fn refuse(a: &Json, verb: &str, b: &Json) -> ValR<Json> {
    Err(Error::str(format_args!("{} and {} cannot be {verb}", describe(a), describe(b))))
}

fn build_text(bytes: usize, build: impl FnOnce() -> String) -> Json {
    allow_size(bytes);
    pay_for_bytes(bytes);
    build().into()
}

impl Add for Json {
    type Output = ValR<Json>;

    fn add(self, other: Self) -> ValR<Json> {
        Ok(match (self, other) {
            (Self::Null, value) | (value, Self::Null) => value,
            (Self::Number(a), Self::Number(b)) => calculate(&a, &b, i128::checked_add, f64::add),
            (Self::Text(a), Self::Text(b)) => build_text(a.len() + b.len(), || [a, b].concat()),
            (Self::List(mut a), Self::List(b)) => {
                pay(b.len() + a.copied_by_push() / 4);
                b.iter().for_each(|item| a.push(item.clone()));
                allow(a)
            }
            (Self::Object(mut a), Self::Object(b)) => {
                pay(b.len() + if a.is_shared() { a.len() / 4 } else { 0 });
                a.extend(b.iter().map(|(key, value)| (key.clone(), value.clone())));
                allow(a)
            }
            (a, b) => return refuse(&a, "added", &b),
        })
    }
}

impl Sub for Json {
    type Output = ValR<Json>;

    fn sub(self, other: Self) -> ValR<Json> {
        match (&self, &other) {
            (Self::Number(a), Self::Number(b)) => Ok(calculate(a, b, i128::checked_sub, f64::sub)),
            (Self::List(a), Self::List(b)) => {
                pay(a.len().saturating_add(b.len()));
                #[expect(
                    clippy::mutable_key_type,
                    reason = "what a value remembers of its storage has no part in its order"
                )]
                let unwanted: BTreeSet<_> = b.iter().collect();
                Ok(a.iter().filter(|item| !unwanted.contains(item)).cloned().collect())
            }
            _ => refuse(&self, "subtracted", &other),
        }
    }
}

impl Mul for Json {
    type Output = ValR<Json>;

    fn mul(self, other: Self) -> ValR<Json> {
        match (&self, &other) {
            (Self::Number(a), Self::Number(b)) => Ok(calculate(a, b, i128::checked_mul, f64::mul)),
            (Self::Text(text), Self::Number(times)) | (Self::Number(times), Self::Text(text)) => {
                let times = times.as_f64().filter(|times| *times > 0.0).map(|times| times.ceil() as usize);
                Ok(times
                    .map(|times| build_text(text.len().saturating_mul(times), || text.as_str().repeat(times)))
                    .into())
            }
            (Self::Object(a), Self::Object(b)) => {
                pay(a.len() / 4 + b.len());
                Ok(allow(self.merged(&other)))
            }
            _ => refuse(&self, "multiplied", &other),
        }
    }
}

impl Div for Json {
    type Output = ValR<Json>;

    fn div(self, other: Self) -> ValR<Json> {
        match (&self, &other) {
            (Self::Number(_), Self::Number(b)) if b.as_f64() == Some(0.0) => {
                refuse(&self, "divided, because the divisor is zero", &other)
            }
            (Self::Number(a), Self::Number(b)) => Ok(calculate(a, b, divide_exactly, f64::div)),
            (Self::Text(text), Self::Text(separator)) => {
                pay_for_bytes(text.len());
                let wanted = |part: &&str| !(text.is_empty() || (separator.is_empty() && part.is_empty()));
                Ok(text.split(&**separator).filter(wanted).map(Self::from).collect())
            }
            _ => refuse(&self, "divided", &other),
        }
    }
}

impl Rem for Json {
    type Output = ValR<Json>;

    fn rem(self, other: Self) -> ValR<Json> {
        match (&self, &other) {
            (Self::Number(_), Self::Number(b)) if b.as_f64().map(f64::trunc) == Some(0.0) => {
                refuse(&self, "divided, because the divisor is zero", &other)
            }
            (Self::Number(a), Self::Number(b)) => Ok(calculate(a, b, i128::checked_rem, |a, b| a.trunc() % b.trunc())),
            _ => refuse(&self, "divided", &other),
        }
    }
}

impl Neg for Json {
    type Output = ValR<Json>;

    fn neg(self) -> ValR<Json> {
        match &self {
            Self::Number(number) => Ok(calculate(&0.into(), number, i128::checked_sub, f64::sub)),
            other => Err(cannot("negate", other)),
        }
    }
}
