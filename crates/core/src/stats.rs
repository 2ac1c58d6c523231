//! What can be said of a ratio, given only so many samples.

/// How many standard deviations wide an interval is on each side: for showing (95%), and for acting on (99%).
pub const LIKELY: f64 = 1.96;
pub const SURELY: f64 = 2.58;

/// Wilson's interval for the share of successes. With no samples it is everything.
pub fn interval(successes: f64, samples: f64, z: f64) -> (f64, f64) {
    if samples <= 0.0 {
        return (0.0, 1.0);
    }
    let (middle, scale) = (successes + z * z / 2.0, samples + z * z);
    let spread = z * (successes * (samples - successes) / samples + z * z / 4.0).sqrt();
    (((middle - spread) / scale).max(0.0), ((middle + spread) / scale).min(1.0))
}

/// The chance of so uneven a split, in either direction, if each pair that differs is as likely to favour one side as the
/// other.
pub fn sign_test(wins: usize, losses: usize) -> f64 {
    let pairs = (wins + losses) as f64;
    let (mut log_chance, mut tail) = (-pairs * 2f64.ln(), 0.0);
    for fewer in 0..=wins.min(losses) {
        tail += log_chance.exp();
        log_chance += ((pairs - fewer as f64) / (fewer as f64 + 1.0)).ln();
    }
    (2.0 * tail).min(1.0)
}

/// To so many decimal places.
pub fn rounded(value: f64, places: i32) -> f64 {
    (value * 10f64.powi(places)).round() / 10f64.powi(places)
}

/// To four digits, for an amount of any size.
pub fn significant(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}
