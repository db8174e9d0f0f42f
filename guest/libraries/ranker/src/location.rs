//! What an answer shows of one file.

use crate::parsed::Parsed;
use crate::search::Survey;
use crate::{Location, Settings, evidence, spans};

/// For each rank, the most spans and lines of evidence.
const DETAIL: [(usize, usize); 6] = [(3, 3), (3, 2), (3, 2), (2, 2), (2, 2), (1, 0)];

/// Without a score. Of the `likeliest` units, `units` are worth a span.
pub(crate) fn of(
    survey: &Survey,
    file: &Parsed,
    rank: usize,
    units: &[(usize, f32)],
    likeliest: &[(usize, f32)],
    settings: &Settings,
) -> Location {
    let (most, lines) = DETAIL[rank.min(DETAIL.len() - 1)];
    let lines = if settings.explains_all { lines.max(2) } else { lines };
    let named = |unit: usize| (file.units[unit].span, file.units[unit].name.clone());
    let given = survey.target(file.row).map_or(&[][..], |target| &target.lines);
    let (mut definitions, evidence) = if given.is_empty() {
        let context = survey.context();
        let mut units: Vec<_> = units.iter().take(most).map(|&(unit, _)| unit).collect();
        spans::include_frame(file, &mut units, context.pointers);
        (units.iter().copied().map(named).collect(), evidence::of(&context, file, &units, lines))
    } else {
        let mut evidence: Vec<_> = given.iter().take(lines).map(|&line| (line, "frame")).collect();
        evidence.sort_unstable();
        (spans::around(file, given), evidence)
    };
    let spans: Vec<_> = definitions.iter().map(|&(span, _)| span).collect();
    let others = likeliest.iter().map(|&(unit, _)| named(unit));
    definitions.extend(others.filter(|(span, _)| !spans.contains(span)));
    let path = survey.corpus.files[file.row].path.clone();
    Location { path, score: 0.0, spans, definitions, evidence }
}
