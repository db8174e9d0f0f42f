//! The candidates of an answer, each with its places and the lines that speak for it.

use codegrep_core::text::one_line;
use codegrep_core::{Answer, Evidence, Reason, Span, Status};

use super::{Look, SHOWN_FILES};
use crate::check::heading;

/// How many candidates are shown with source lines.
const EXPLAINED_FILES: usize = 5;
/// More of a line says little about whether its file is the right one.
const LINE_CHARS: usize = 80;

pub(super) fn of(answer: &Answer, look: Look) -> String {
    let (mut out, aside) = (String::new(), look.aside);
    let files = answer.files.iter().map(|it| (&it.path, it.score, &it.spans, &it.evidence));
    let others = answer.alternatives.iter().map(|it| (&it.path, it.score, &it.spans, &it.evidence));
    let shown = SHOWN_FILES.max(answer.files.len());
    let is_quoted = |place| answer.status == Status::Found && place < answer.files.len();
    for (place, (path, score, spans, evidence)) in files.chain(others).take(shown).enumerate() {
        if place == answer.files.len() {
            out += &format!("{aside}Less likely:{aside:#}\n");
        }
        out += &(look.path(path) + &places(spans, look));
        if place >= EXPLAINED_FILES {
            out += "\n";
            continue;
        }
        out += &format!(" {aside}[{score:.2}]{aside:#}\n");
        // Without evidence, a signature says the most about a guess.
        let signature = spans.first().filter(|_| evidence.len() < 2 && !is_quoted(place));
        let signature = signature.and_then(|span| {
            let (line, text) = (span.start..).zip(heading(span).lines()).last()?;
            evidence.iter().all(|it| it.line != line).then_some((line, text.trim()))
        });
        if let Some((line, text)) = signature {
            out += &source_line(line, "", text, look);
        }
        for Evidence { line, reason, text, .. } in evidence.iter().filter(|it| !it.text.is_empty())
        {
            out += &source_line(*line, label(*reason), text, look);
        }
    }
    if !answer.tests.is_empty() {
        let tests: Vec<_> = answer.tests.iter().map(|path| look.path(path)).collect();
        out += &format!("{aside}Tests:{aside:#} {}\n", tests.join(", "));
    }
    for file in answer.files.iter().filter(|_| answer.status == Status::Found) {
        let code: String = file.spans.iter().map(|span| code(span, &file.evidence, look)).collect();
        if !code.is_empty() {
            out += &format!("\nFrom {}:\n{code}", look.path(&file.path));
        }
    }
    out
}

/// As in `:10-42 Parser.feed, 50 LIMIT`.
fn places(spans: &[Span], Look { number, strong, .. }: Look) -> String {
    let places = spans.iter().enumerate().map(|(at, Span { start, end, symbol, .. })| {
        let lines = if start == end { start.to_string() } else { format!("{start}-{end}") };
        // The owner of the span before goes without saying.
        let before = spans[..at].last().and_then(|it| it.symbol.as_ref()?.rsplit_once('.'));
        let name = symbol.as_ref().map(|name| match (name.rsplit_once('.'), before) {
            (Some((owner, _)), Some((same, _))) if owner == same => &name[owner.len()..],
            _ => name,
        });
        let name = name.map(|name| format!(" {strong}{}{strong:#}", one_line(name)));
        let mark = if at == 0 { ":" } else { ", " };
        format!("{mark}{number}{lines}{number:#}{}", name.unwrap_or_default())
    });
    places.collect()
}

fn label(reason: Reason) -> &'static str {
    match reason {
        Reason::Frame => " frame",
        Reason::Message => " message",
        Reason::Quote => " quote",
        Reason::Definition => " definition",
        Reason::Name => " name",
        _ => " words",
    }
}

fn source_line(line: u32, label: &str, text: &str, Look { aside, .. }: Look) -> String {
    let mut chars = text.chars();
    let start: String = chars.by_ref().take(LINE_CHARS).collect();
    let gap = if chars.next().is_some() { "…" } else { "" };
    format!("  {aside}{line}{label}{aside:#}: {}{gap}\n", one_line(&start))
}

fn code(span: &Span, evidence: &[Evidence], look: Look) -> String {
    let (mut out, aside, width) = (String::new(), look.aside, span.end.to_string().len());
    for (number, line) in (span.start..).zip(span.text.lines()) {
        let space = if line.is_empty() { "" } else { " " };
        let is_evidence = evidence.iter().any(|it| it.line == number);
        let style = if is_evidence { look.strong } else { Default::default() };
        out += &format!(
            "{aside}{number:>width$} |{aside:#}{space}{style}{}{style:#}\n",
            one_line(line)
        );
    }
    if !out.is_empty() && span.text.lines().count() <= (span.end - span.start) as usize {
        out += &format!("{aside}{:width$} | ... to line {}{aside:#}\n", "", span.end);
    }
    out
}
