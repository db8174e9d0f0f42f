//! `sort`, in the order of the C locale.

use std::cmp::Ordering;

use super::lines;
use crate::failure::{Exit, Refusal};
use crate::flags::Spec;
use crate::operands::Problem;
use crate::session::Session;

const SORT: Spec = Spec {
    switches: &[
        "-b --ignore-leading-blanks",
        "-f --ignore-case",
        "-n --numeric-sort",
        "-r --reverse",
        "-s --stable",
        "-u --unique",
    ],
    valued: &["-k --key", "-t --field-separator"],
};

const BLANKS: [char; 2] = [' ', '\t'];

pub(super) fn sort(session: &mut Session, words: &[String]) -> Exit {
    let arguments = SORT.parse(words)?;
    let separator = arguments.value("-t");
    if separator.is_some_and(|separator| separator.len() != 1) {
        return Err(Refusal::new("the separator must be a single character").into());
    }
    let global: String = "bfnr".chars().filter(|c| arguments.has(&format!("-{c}"))).collect();
    let mut keys: Vec<_> = arguments.values("-k").collect();
    if keys.is_empty() {
        keys.push("1");
    }
    let keys: Vec<_> = keys.iter().map(|key| Key::parse(key, &global)).collect::<Result<_, _>>()?;

    let (text, problem) =
        session.read_lines(&arguments.operands, |name, problem| match problem {
            Problem::IsAFolder => format!("read failed: {name}: {problem}"),
            _ => format!("cannot read: {name}: {problem}"),
        })?;
    if problem.is_some() {
        return Ok(2);
    }
    let by_keys = |a: &str, b: &str| {
        let mut orders = keys.iter().map(|key| key.compare(a, b, separator));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    };
    let (unique, reverse) = (arguments.has("-u"), arguments.has("-r"));
    let stable = unique || arguments.has("-s");
    let mut lines: Vec<_> = lines(&text).collect();
    lines.sort_by(|a, b| match by_keys(a, b) {
        Ordering::Equal if !stable && reverse => b.cmp(a),
        Ordering::Equal if !stable => a.cmp(b),
        order => order,
    });
    if unique {
        lines.dedup_by(|a, b| by_keys(a, b).is_eq());
    }
    lines.into_iter().for_each(|line| session.streams.print_line(line));
    Ok(0)
}

struct Key {
    /// Fields are counted from 1.
    first: usize,
    last: Option<usize>,
    skip_blanks: bool,
    fold_case: bool,
    numeric: bool,
    reverse: bool,
}

impl Key {
    /// A key with no letters of its own takes the `global` ones.
    fn parse(text: &str, global: &str) -> Result<Self, Refusal> {
        let invalid =
            || Refusal::new(format!("unsupported key '{text}'; write it like 2 or 2,3nr"));
        let (own, fields): (String, String) = text.chars().partition(|c| "bfnr".contains(*c));
        let field = |number: &str| number.parse().ok().filter(|n| *n > 0).ok_or_else(invalid);
        let (first, last) = match fields.split_once(',') {
            Some((first, last)) => (field(first)?, Some(field(last)?)),
            None => (field(&fields)?, None),
        };
        let letters = if own.is_empty() { global } else { &own };
        let [skip_blanks, fold_case, numeric, reverse] =
            ['b', 'f', 'n', 'r'].map(|c| letters.contains(c));
        Ok(Self { first, last, skip_blanks, fold_case, numeric, reverse })
    }

    fn compare(&self, a: &str, b: &str, separator: Option<&str>) -> Ordering {
        let (a, b) = (self.extract(a, separator), self.extract(b, separator));
        let order = if self.numeric {
            leading_number(a).total_cmp(&leading_number(b))
        } else if self.fold_case {
            let upper = |byte: u8| byte.to_ascii_uppercase();
            a.bytes().map(upper).cmp(b.bytes().map(upper))
        } else {
            a.cmp(b)
        };
        if self.reverse { order.reverse() } else { order }
    }

    fn extract<'a>(&self, line: &'a str, separator: Option<&str>) -> &'a str {
        let start = match self.first - 1 {
            0 => 0,
            before => field_end(line, before, separator) + separator.map_or(0, str::len),
        };
        let end = self.last.map_or(line.len(), |last| field_end(line, last, separator));
        let key = line.get(start..end).unwrap_or_default();
        if self.skip_blanks { key.trim_start_matches(BLANKS) } else { key }
    }
}

/// Without a separator, a field is a run of blanks and the word after it.
fn field_end(line: &str, field: usize, separator: Option<&str>) -> usize {
    let end = match separator {
        Some(separator) => line.match_indices(separator).nth(field - 1),
        None => (line.match_indices(BLANKS))
            .filter(|(at, _)| *at > 0 && !line[..*at].ends_with(BLANKS))
            .nth(field - 1),
    };
    end.map_or(line.len(), |(at, _)| at)
}

fn leading_number(text: &str) -> f64 {
    let text = text.trim_start_matches(BLANKS);
    let digits_end =
        |from: usize| from + text[from..].bytes().take_while(u8::is_ascii_digit).count();
    let whole = digits_end(usize::from(text.starts_with('-')));
    let end = if text[whole..].starts_with('.') { digits_end(whole + 1) } else { whole };
    // Adding zero turns -0 into 0.
    text[..end].parse().unwrap_or(0.0) + 0.0
}
