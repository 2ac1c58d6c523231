//! Finding the streams that have certain rows. The SQL is the same for both stores, but for a few words.

/// A row that a stream must have. No stream may have two that fit.
#[derive(Clone, Debug, Default)]
pub struct Match {
    pub list: &'static str,
    pub status: Option<String>,
    pub name: Option<String>,
    /// Part of its body.
    pub containing: Option<String>,
    /// Its key is at least this.
    pub from: Option<String>,
    pub before: Option<String>,
}

pub(crate) struct Dialect {
    /// What the number of a parameter follows.
    pub mark: char,
    /// The function that finds one text in another.
    pub position: &'static str,
    /// The condition for a name, given its parameter.
    pub named: fn(&str) -> String,
    /// What follows the table that is gone through in order.
    pub index: fn(&Match) -> &'static str,
}

/// The parameters of a query for rows that come before those of its matches. The first is the tenant, the fifth the
/// `sid` to go on from, and the seventh the limit.
const PARAMETERS_BEFORE: usize = 8;

impl Dialect {
    /// A query for a page of `sid`s, and its further parameters. It goes through the rows of the first match, and
    /// looks the others up.
    pub fn streams_with<'a>(
        &self,
        first: &'a Match,
        others: &'a [Match],
        newest_first: bool,
    ) -> (String, Vec<&'a str>) {
        let (mark, index) = (self.mark, (self.index)(first));
        let (beyond, order) = if newest_first { ("<", "DESC") } else { (">", "ASC") };
        let mut parameters = Vec::new();
        let mut sql = format!("SELECT sid FROM rows d {index} WHERE {}", self.condition(first, &mut parameters));
        for other in others {
            let condition = self.condition(other, &mut parameters);
            sql += &format!(" AND (SELECT true FROM rows WHERE sid = d.sid AND {condition} LIMIT 1)");
        }
        (format!("{sql} AND sid {beyond} {mark}5 ORDER BY sid {order} LIMIT {mark}7"), parameters)
    }

    fn condition<'a>(&self, wanted: &'a Match, parameters: &mut Vec<&'a str>) -> String {
        let mut bind = |value: &'a Option<String>| {
            parameters.push(value.as_deref()?);
            Some(format!("{}{}", self.mark, PARAMETERS_BEFORE + parameters.len()))
        };
        // The list is written out, so that an index of that list alone can be used.
        let mut all = vec![format!("tenant = {}1 AND list = '{}'", self.mark, wanted.list)];
        all.extend(bind(&wanted.status).map(|status| format!("status = {status}")));
        all.extend(bind(&wanted.name).map(|name| (self.named)(&name)));
        all.extend(bind(&wanted.from).map(|from| format!("key >= {from}")));
        all.extend(bind(&wanted.before).map(|before| format!("key < {before}")));
        all.extend(bind(&wanted.containing).map(|part| format!("{}(body, {part}) > 0", self.position)));
        all.join(" AND ")
    }
}
