//! A shortlisted file: its definitions, and where the issue's terms are in it.

use codegrep_guest::Span;
use codegrep_guest::outline::Definition;
use codegrep_guest::terms::Place;

use crate::math::most;

/// A file with no definitions is cut into pieces of this many lines.
const PIECE_LINES: u32 = 30;
/// Matches the line on which a list of parameters ends, in most languages that have one.
pub(crate) const END_OF_PARAMETERS: &str = r"\).*[:{]\s*$";
const MAX_SIGNATURE_LINES: u32 = 30;
/// Only minified code starts more definitions on one line. Each would hold all of that line's
/// places, at a cost that grows with the square of its length.
const MAX_DEFINITIONS_ON_A_LINE: usize = 32;

/// What an answer can point at: a function, a value, or a type that has no members of its own.
pub(crate) struct Unit {
    /// Qualified; empty for a piece of a file that has no definitions.
    pub(crate) name: String,
    pub(crate) span: Span,
    pub(crate) is_function: bool,
    /// Where the last two parts of the name start.
    owner_start: usize,
    own_start: usize,
}

impl Unit {
    fn new(name: String, span: Span, is_function: bool) -> Self {
        let last_part =
            |text: &str| text.bytes().rposition(|byte| byte == b'.').map_or(0, |at| at + 1);
        let own_start = last_part(&name);
        let owner_start = last_part(&name[..own_start.saturating_sub(1)]);
        Self { name, span, is_function, owner_start, own_start }
    }

    pub(crate) fn own_name(&self) -> &str {
        &self.name[self.own_start..]
    }

    pub(crate) fn owner(&self) -> &str {
        &self.name[self.owner_start..self.own_start.saturating_sub(1)]
    }

    pub(crate) fn lines(&self) -> f32 {
        (self.span.end + 1).saturating_sub(self.span.start).max(1) as f32
    }

    pub(crate) fn holds(&self, line: u32) -> bool {
        (self.span.start..=self.span.end).contains(&line)
    }
}

/// The last part of a qualified name.
pub(crate) fn own_name(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

/// A shortlisted file, parsed.
pub(crate) struct Parsed {
    pub(crate) row: usize,
    pub(crate) definitions: Vec<Definition>,
    pub(crate) units: Vec<Unit>,
    /// Where the issue's terms are, by line.
    pub(crate) places: Vec<Place>,
    /// The lines that match [`END_OF_PARAMETERS`], in order.
    parameter_ends: Vec<u32>,
}

impl Parsed {
    pub(crate) fn new(
        row: usize,
        mut definitions: Vec<Definition>,
        places: Vec<Place>,
        parameter_ends: Vec<u32>,
    ) -> Self {
        let mut by_line = definitions.chunk_by(|a, b| a.span.start == b.span.start);
        if by_line.any(|line| line.len() > MAX_DEFINITIONS_ON_A_LINE) {
            definitions.clear();
        }
        let mut units = units(&definitions);
        if units.is_empty() {
            let pieces = places.chunk_by(|a, b| a.line / PIECE_LINES == b.line / PIECE_LINES);
            let spans =
                pieces.map(|piece| Span { start: piece[0].line, end: piece[piece.len() - 1].line });
            units.extend(spans.map(|span| Unit::new(String::new(), span, false)));
        }
        Self { row, definitions, units, places, parameter_ends }
    }

    pub(crate) fn places_of(&self, unit: &Unit) -> &[Place] {
        places_in(&self.places, unit.span)
    }

    /// The last line that is known of.
    pub(crate) fn last_line(&self) -> f32 {
        let lines = [self.units.last().map(|it| it.span.end), self.places.last().map(|it| it.line)];
        lines.into_iter().flatten().fold(1, u32::max) as f32
    }

    /// The places in a function's name and parameters, or in its first line if they have no clear
    /// end.
    pub(crate) fn signature(&self, unit: &Unit) -> &[Place] {
        if !unit.is_function {
            return &[];
        }
        let Span { start, end } = unit.span;
        let next =
            self.parameter_ends.get(self.parameter_ends.partition_point(|&line| line < start));
        let end = next.filter(|&&line| line <= end.min(start + MAX_SIGNATURE_LINES));
        places_in(&self.places, Span { start, end: end.copied().unwrap_or(start) })
    }
}

fn units(definitions: &[Definition]) -> Vec<Unit> {
    let mut has_members = vec![false; definitions.len()];
    let mut is_local = vec![false; definitions.len()];
    for (at, definition) in definitions.iter().enumerate() {
        if let Some(parent) = definition.parent.map(|parent| parent as usize) {
            has_members[parent] = true;
            is_local[at] = is_local[parent] || definitions[parent].kind == "function";
        }
    }
    let units = definitions.iter().enumerate().filter_map(|(at, definition)| {
        let is_function = definition.kind == "function";
        let unit = || Unit::new(definition.name.clone(), definition.span, is_function);
        (!is_local[at] && (is_function || !has_members[at])).then(unit)
    });
    units.collect()
}

/// The places from line `start` to line `end`.
pub(crate) fn places_in(places: &[Place], span: Span) -> &[Place] {
    let from = places.partition_point(|place| place.line < span.start);
    &places[from..places.partition_point(|place| place.line <= span.end).max(from)]
}

/// Counts the terms of many stretches of places, with one piece of memory.
#[derive(Default)]
pub(crate) struct Tally {
    counts: Vec<(usize, f32)>,
    /// For each term, where in `counts` it was last put.
    slots: Vec<usize>,
}

impl Tally {
    /// Each term of `places` once, with its count.
    pub(crate) fn count<'a>(
        &mut self,
        places: impl IntoIterator<Item = &'a Place>,
    ) -> &[(usize, f32)] {
        self.counts.clear();
        for term in places.into_iter().map(|place| place.term as usize) {
            if term >= self.slots.len() {
                self.slots.resize(term + 1, 0);
            }
            match self.counts.get_mut(self.slots[term]) {
                Some((counted, count)) if *counted == term => *count += 1.0,
                _ => {
                    self.slots[term] = self.counts.len();
                    self.counts.push((term, 1.0));
                }
            }
        }
        &self.counts
    }

    /// What the distinct terms of `places` are worth.
    pub(crate) fn worth(&mut self, places: &[Place], worths: &[f32]) -> f32 {
        self.count(places).iter().map(|&(term, _)| worths[term]).sum()
    }

    /// The most that those of a few neighbouring lines are worth.
    pub(crate) fn best_passage(&mut self, places: &[Place], lines: u32, worths: &[f32]) -> f32 {
        let passages = places.chunk_by(|a, b| a.line / lines == b.line / lines);
        most(passages.map(|passage| self.worth(passage, worths)))
    }
}
