//! Numbers as people write them.

use casehive_expr::Json;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Mark {
    #[value(alias = ".")]
    Point,
    #[value(alias = ",")]
    Comma,
}

const SPACES: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

pub struct Number {
    pub value: Json,
    pub has_fraction: bool,
    /// What stands between its thousands, if anything does.
    pub grouping: Option<char>,
    /// A plus sign or a leading zero, as a telephone number or a postcode has.
    pub may_be_code: bool,
}

impl Mark {
    /// None also if it could not be kept exactly.
    pub fn read(self, cell: &str) -> Option<Number> {
        let (decimal, other) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let cell: String = cell.chars().map(narrow).collect();
        let in_brackets = || cell.strip_prefix('(')?.strip_suffix(')');
        // As accountants write it too, but not a dialling code such as `(030)` or `555-`.
        let as_debit = || in_brackets().or(cell.strip_suffix('-')).filter(|rest| rest.contains(['.', ',']));
        let negated = cell.strip_prefix(['-', '−']).or_else(as_debit);
        let (sign, unsigned) = negated.map_or(("", cell.strip_prefix('+').unwrap_or(&cell)), |rest| ("-", rest));
        let exponent_at = unsigned.find(['e', 'E']).filter(|at| unsigned[at + 1..].starts_with(['+', '-']));
        let (digits, exponent) = unsigned.split_at(exponent_at.unwrap_or(unsigned.len()));
        let (whole, fraction) =
            digits.split_once(decimal).map_or((digits, None), |(whole, fraction)| (whole, Some(fraction)));
        let grouping = whole.chars().find(|c| *c == other || SPACES.contains(c));
        let groups: Vec<_> = whole.split(|c| Some(c) == grouping).collect();
        let is_digits = |text: &&str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let is_grouped =
            (1..=3).contains(&groups[0].len()) && !whole.starts_with('0') && groups[1..].iter().all(|it| it.len() == 3);
        let has_whole = groups.iter().all(is_digits) && (grouping.is_none() || is_grouped);
        if !(has_whole || (whole.is_empty() && fraction.is_some())) || !fraction.iter().all(is_digits) {
            return None;
        }
        let joined = groups.concat();
        let significant = Some(joined.trim_start_matches('0')).filter(|it| !it.is_empty()).unwrap_or("0");
        let plain = format!("{sign}{significant}{}{exponent}", fraction.map(|it| format!(".{it}")).unwrap_or_default());
        Some(Number {
            value: casehive_expr::from_slice(plain.as_bytes(), 1).ok()?,
            has_fraction: fraction.is_some(),
            grouping,
            may_be_code: cell.starts_with('+') || (whole.len() > 1 && whole.starts_with('0')),
        })
    }
}

/// The ASCII character that a full-width one stands for.
fn narrow(c: char) -> char {
    if ('！'..='～').contains(&c) { char::from((c as u32 - 0xFEE0) as u8) } else { c }
}
