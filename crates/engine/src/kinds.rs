//! Every kind of stream, for whatever must go from a stream's address to its type.

/// Evaluates `$known` with `$S` standing for the type of the stream at an address, and `$id` for its id.
macro_rules! by_kind {
    ($address:expr, |$S:ident, $id:ident| $known:expr, $unknown:expr) => {{
        use casehive_core::*;
        by_kind!(@among $address, $S, $id, $known, $unknown;
            case::Case, config::Config, cap::CostCap, pauses::Pauses, access::Access, receipt::Receipt,
            health::HealthLog, health::Observations, society::Society, society::Trail, society::Transcript,
            evolution::Evolution, evolution::Trial)
    }};
    (@among $address:expr, $S:ident, $id:ident, $known:expr, $unknown:expr; $($kind:ty),*) => {
        match $address.split_once('/') {
            $(Some((<$kind>::KIND, $id)) => {
                type $S = $kind;
                $known
            })*
            _ => $unknown,
        }
    };
}

pub(crate) use by_kind;
