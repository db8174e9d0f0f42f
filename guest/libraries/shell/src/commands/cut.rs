//! `cut`.

use std::ops::RangeInclusive;

use super::lines;
use crate::failure::{Exit, Failure};
use crate::flags::Spec;
use crate::operands::plainly;
use crate::session::Session;

const CUT: Spec = Spec {
    switches: &["-s --only-delimited", "--complement"],
    valued: &["-d --delimiter", "-f --fields", "-c --characters -b --bytes"],
};

pub(super) fn cut(session: &mut Session, words: &[String]) -> Exit {
    let arguments = CUT.parse(words)?;
    let (list, by_field) = match (arguments.value("-f"), arguments.value("-c")) {
        (Some(list), None) => (list, true),
        (None, Some(list)) => (list, false),
        _ => return Err(Failure::error(1, "give one list, of fields (-f) or of characters (-c)")),
    };
    let ranges: Option<Vec<_>> = list.split(',').map(range).collect();
    let invalid = || Failure::error(1, format!("invalid list '{list}'; write it like 1,3-5,7-"));
    let ranges = ranges.ok_or_else(invalid)?;
    let delimiter = arguments.value("-d").unwrap_or("\t");
    if delimiter.len() != 1 {
        return Err(Failure::error(1, "the delimiter must be a single character"));
    }
    let (complement, only_delimited) = (arguments.has("--complement"), arguments.has("-s"));
    let chosen = |position| ranges.iter().any(|range| range.contains(&position)) != complement;

    let (text, problem) = session.read_lines(&arguments.operands, plainly)?;
    for line in lines(&text) {
        if !by_field {
            // GNU's -c counts bytes too.
            let bytes = line.bytes().zip(1..).filter_map(|(byte, at)| chosen(at).then_some(byte));
            session.streams.print_line(&String::from_utf8_lossy(&Vec::from_iter(bytes)));
        } else if line.contains(delimiter) {
            let fields = line.split(delimiter).zip(1..).filter(|(_, at)| chosen(*at));
            for (index, (field, _)) in fields.enumerate() {
                session.streams.print(if index == 0 { "" } else { delimiter });
                session.streams.print(field);
            }
            session.streams.print("\n");
        } else if !only_delimited {
            session.streams.print_line(line);
        }
    }
    Ok(i32::from(problem.is_some()))
}

fn range(text: &str) -> Option<RangeInclusive<u64>> {
    let (first, last) = match text.split_once('-').unwrap_or((text, text)) {
        ("", last) => (1, last.parse().ok()?),
        (first, "") => (first.parse().ok()?, u64::MAX),
        (first, last) => (first.parse().ok()?, last.parse().ok()?),
    };
    (0 < first && first <= last).then_some(first..=last)
}
