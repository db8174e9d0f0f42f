//! The few lines that best show why a file is a candidate.

use codegrep_guest::terms::Place;

use crate::context::Context;
use crate::issue::Field;
use crate::parsed::{Parsed, Tally, own_name};
use crate::vocabulary::{Kind, Term, name_key};

/// A line outside the answer's definitions is often an import or a comment.
const OUTSIDE_SPANS: f32 = 0.35;
/// A further line must be worth this share of the first.
const MIN_SHARE: f32 = 0.25;
/// How far below a definition's start its name may be.
const HEADING_LINES: u32 = 4;

/// A line, and one of the host's reasons.
pub(crate) type Evidence = (u32, &'static str);

/// At most `count`, in the file's order. `units` are those that the answer names.
pub(crate) fn of(context: &Context, file: &Parsed, units: &[usize], count: usize) -> Vec<Evidence> {
    if count == 0 {
        return Vec::new();
    }
    let Context { vocabulary, corpus, .. } = context;
    let worth = |(term, rarity): (&Term, &f32)| match term.kind {
        Kind::Word => term.weight() * rarity,
        Kind::Branch => 0.0,
        _ => 1.5 * term.weight() * rarity,
    };
    let mut worths: Vec<_> = vocabulary.terms.iter().zip(&corpus.rarity).map(worth).collect();
    let mut chosen: Vec<_> = frame(context, file).map(|line| (line, "frame")).into_iter().collect();
    let (mut tally, mut least) = (Tally::default(), 0.0);
    while chosen.len() < count {
        let lines = file.places.chunk_by(|a, b| a.line == b.line);
        let lines = lines.filter(|line| chosen.iter().all(|it| it.0 != line[0].line));
        let scored = lines.map(|line| {
            let is_inside = units.iter().any(|&unit| file.units[unit].holds(line[0].line));
            (tally.worth(line, &worths) * if is_inside { 1.0 } else { OUTSIDE_SPANS }, line)
        });
        let best = scored.reduce(|best, next| if next.0 > best.0 { next } else { best });
        let Some((score, line)) = best.filter(|&(score, _)| score > least) else { break };
        least = least.max(MIN_SHARE * score);
        chosen.push((line[0].line, reason(context, file, line)));
        // The next line is to show something else.
        line.iter().for_each(|place| worths[place.term as usize] *= 0.2);
    }
    chosen.sort_unstable();
    chosen
}

/// The line of the deepest stack frame in this file, if the file still fits it.
fn frame(context: &Context, file: &Parsed) -> Option<u32> {
    let frames = context.pointers.iter().filter(|it| it.row == file.row && it.depth.is_some());
    frames.filter(|frame| frame.fit >= 0.5).find_map(|frame| {
        let line = frame.line?;
        file.units.iter().any(|unit| unit.holds(line) && frame.is_in(unit)).then_some(line)
    })
}

fn reason(context: &Context, file: &Parsed, line: &[Place]) -> &'static str {
    let terms = || line.iter().map(|place| &context.vocabulary.terms[place.term as usize]);
    let has = |kind| terms().any(|term| term.kind == kind);
    let is_message = |term: &Term| term.kind == Kind::Phrase && term.stress(Field::Message) > 0.0;
    let mut headed = file.definitions.iter().filter(|definition| {
        (definition.span.start..definition.span.start + HEADING_LINES).contains(&line[0].line)
    });
    // Most languages put no keyword before a method's name.
    let defines = |name: &str| {
        let key = name_key(own_name(name));
        let term = context.vocabulary.number(Kind::Name, &key);
        line.iter().any(|place| Some(place.term as usize) == term)
    };
    if terms().any(is_message) {
        "message"
    } else if headed.any(|definition| has(Kind::Definition) || defines(&definition.name)) {
        "definition"
    } else if has(Kind::Phrase) {
        "quote"
    } else if has(Kind::Name) {
        "name"
    } else {
        "words"
    }
}
