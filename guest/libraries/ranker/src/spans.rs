//! Which definitions of the ranked files to point at.

use codegrep_guest::Span;

use crate::math::softmax;
use crate::model::Model;
use crate::parsed::Parsed;
use crate::signals::Shortlist;
use crate::signals::named::Pointer;
use crate::table::best_rows;

/// How many of a file's units are ranked a second time.
const CANDIDATES: usize = 24;
const MAX_SPANS: usize = 3;
/// How many are kept, for whoever takes a second look.
const LIKELIEST: usize = 4;
/// How many definitions a fix changes, as a rule.
const USUAL_CHANGES: f32 = 2.0;

/// The likelier units of the file at this place, and their rows in the table.
pub(crate) fn candidates(shortlist: &Shortlist, place: usize) -> (Vec<usize>, Vec<usize>) {
    let group = &shortlist.units.groups[place];
    let units = best_rows(&shortlist.unit_scores[group.clone()], CANDIDATES, |_| true);
    let rows = units.iter().map(|unit| group.start + unit).collect();
    (units, rows)
}

/// The best units of the file at this place, each with its share of the file's chance.
pub(crate) fn best(
    shortlist: &Shortlist,
    place: usize,
    second_look: Option<&Model>,
) -> Vec<(usize, f32)> {
    let (units, rows) = candidates(shortlist, place);
    let shares = softmax(&match second_look {
        Some(model) => model.score(&shortlist.units.select(&rows)),
        None => rows.iter().map(|&row| shortlist.unit_scores[row]).collect(),
    });
    best_rows(&shares, LIKELIEST, |_| true).into_iter().map(|at| (units[at], shares[at])).collect()
}

/// Keeps the first unit of each file, and those others that raise the F-score that is to be
/// expected of them all. Each file has its own share before it.
pub(crate) fn trim(files: &mut [(f32, &mut Vec<(usize, f32)>)], beta: f32) {
    let chances = |skipped, taken| {
        let units = files.iter().flat_map(move |(share, units)| {
            units.iter().skip(skipped).take(taken).map(move |(_, own)| share * own)
        });
        units.collect::<Vec<_>>()
    };
    let (firsts, mut others) = (chances(0, 1), chances(1, MAX_SPANS - 1));
    let (mut hits, mut size) = (firsts.iter().sum::<f32>(), firsts.len() as f32);
    size += beta * beta * USUAL_CHANGES;
    others.sort_by(|a, b| b.total_cmp(a));
    for chance in others {
        if chance > hits / size {
            (hits, size) = (hits + chance, size + 1.0);
        }
    }
    for (share, units) in files {
        let worthwhile = units.iter().filter(|(_, own)| *share * own > hits / size).count();
        units.truncate(worthwhile.max(1));
    }
}

/// Makes sure that the unit of the deepest stack frame in this file is among `units`.
pub(crate) fn include_frame(file: &Parsed, units: &mut Vec<usize>, pointers: &[Pointer]) {
    let is_frame = |it: &&Pointer| it.row == file.row && it.depth.is_some() && it.fit >= 0.5;
    let unit = pointers.iter().filter(is_frame).find_map(|pointer| {
        let fit = |&at: &usize| {
            let unit = &file.units[at];
            let holds_line = unit.is_function && pointer.line.is_some_and(|line| unit.holds(line));
            (pointer.is_in(unit), holds_line, units.contains(&at))
        };
        // The line alone must do for a lambda or a local function, whose name no unit has.
        (0..file.units.len()).rev().max_by_key(fit).filter(|at| fit(at).0 || fit(at).1)
    });
    if let Some(unit) = unit.filter(|unit| !units.contains(unit)) {
        units.truncate(MAX_SPANS - 1);
        units.push(unit);
    }
}

/// The units that hold the first of these lines, and their names. A line in none stands alone.
pub(crate) fn around(file: &Parsed, lines: &[u32]) -> Vec<(Span, String)> {
    let mut found = Vec::new();
    for &line in lines {
        let holder = file.units.iter().rfind(|unit| unit.holds(line));
        let alone = (Span { start: line, end: line }, String::new());
        let next = holder.map_or(alone, |unit| (unit.span, unit.name.clone()));
        if found.len() < MAX_SPANS && !found.contains(&next) {
            found.push(next);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_likely_file_gets_a_second_span_before_an_unlikely_one_does() {
        let [mut first, mut second] = [(); 2].map(|()| vec![(0, 0.5), (1, 0.4), (2, 0.05)]);
        trim(&mut [(0.6, &mut first), (0.25, &mut second)], 1.0);
        assert_eq!((first.len(), second.len()), (2, 1));
    }
}
