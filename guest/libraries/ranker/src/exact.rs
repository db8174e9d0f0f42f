//! Answers "where is X defined" and "who calls X" from the name's occurrences, with no guessing.

use codegrep_guest::paths::{self, Role};
use codegrep_guest::terms::{FileOccurrences, Occurrences};
use codegrep_guest::{Batch, Span, Status, words};

use crate::{Location, Ranking};

/// The host takes no more files, or spans in one.
const MAX_ITEMS: usize = 100;
/// These say nothing of what is asked.
const PADDING: &str = "a all an are being class constant do does enum every find for from function \
    gets is list macro me method module of please s show struct symbol the to trait type variable";
/// What is left of each question without the padding. `_` is the name.
const OF_DEFINITIONS: &str = "where _ defined|where _ declared|where _ implemented|_ defined|\
    where _|definition _|definitions _|_ definition|declaration _|where definition _|go definition _|\
    who defines _|what defines _|which file defines _";
const OF_REFERENCES: &str = "who calls _|what calls _|who uses _|what uses _|who references _|\
    which functions call _|which files use _|where _ called|where _ used|where _ referenced|\
    where _ invoked|where we call _|where we use _|callers _|_ callers|calls _|call sites _|\
    uses _|usages _|_ usages|references _";

#[derive(Debug, PartialEq)]
pub(crate) struct Exact {
    name: String,
    seeks_uses: bool,
    /// It is written as code, and so cannot be a plain word for some subject.
    is_code: bool,
}

impl Exact {
    pub(crate) fn read(query: &str) -> Option<Self> {
        let query = query.trim().trim_end_matches(['?', '.', '!', ' ']);
        let words: Vec<_> =
            query.split([' ', '\'', '’', '"']).filter(|it| !it.is_empty()).take(16).collect();
        // A name may be a word of the padding too, so each is tried, and an article last.
        let mut places: Vec<_> = (0..words.len()).collect();
        places.sort_by_key(|&at| words::is_filler(&words[at].to_ascii_lowercase()));
        places.into_iter().find_map(|at| {
            let others = words.iter().enumerate().map(|(place, word)| match place == at {
                true => "_".to_owned(),
                false => word.to_ascii_lowercase(),
            });
            let kept = others.filter(|word| !PADDING.split(' ').any(|it| it == word));
            let form = kept.collect::<Vec<_>>().join(" ");
            let is_among = |forms: &str| forms.split('|').any(|it| it == form);
            let name = words[at].trim_matches('`').trim_end_matches("()");
            let is_name = name.chars().all(|c| words::is_identifier_char(c) || ".:#$".contains(c));
            let is_code =
                name != words[at] || words::split(name).nth(1).is_some() || name.contains('_');
            // In "where is retrying", nothing says that a name is meant.
            let is_clear = is_code || form != "where _";
            let seeks_uses = is_among(OF_REFERENCES);
            (is_name
                && is_clear
                && !paths::is_code(name)
                && (seeks_uses || is_among(OF_DEFINITIONS)))
            .then(|| Self { name: name.to_owned(), seeks_uses, is_code })
        })
    }

    /// `None` if the question is better ranked, as one about a word that nothing defines is.
    pub(crate) fn answer(&self) -> Option<Ranking> {
        let batch = Batch::new();
        let call = Occurrences::new(&batch, &self.name);
        let mut files = batch.run().and_then(|()| call.outcome()).ok()?;
        let is_defined = files.iter().any(|file| !file.definitions.is_empty());
        let is_used = files.iter().any(|file| !file.references.is_empty());
        if !(self.is_code || is_defined || self.seeks_uses && is_used) {
            return None;
        }
        files.sort_by_key(|file| paths::role(&file.path) != Role::Source);
        let mut ranking = Self::ranking(&files, self.seeks_uses, 1.0);
        // An outline does not know every way to define a name, and the line that does is a use.
        if ranking.locations.is_empty() && !self.seeks_uses {
            ranking = Self::ranking(&files, true, 0.3);
        }
        ranking.is_cut = call.cut();
        Some(ranking)
    }

    fn ranking(files: &[FileOccurrences], of_uses: bool, score: f64) -> Ranking {
        let locations = files.iter().map(|file| {
            let uses = file
                .references
                .iter()
                .map(|&line| ((line, "name"), Span { start: line, end: line }));
            let definitions =
                file.definitions.iter().map(|&(line, span)| ((line, "definition"), span));
            let (mut evidence, spans): (Vec<_>, _) = match of_uses {
                true => uses.take(MAX_ITEMS).unzip(),
                false => definitions.take(MAX_ITEMS).unzip(),
            };
            // A sure answer quotes its spans anyway.
            evidence.truncate(if score < 1.0 { 3 } else { 0 });
            Location { path: file.path.clone(), score, spans, definitions: Vec::new(), evidence }
        });
        let locations: Vec<_> =
            locations.filter(|it| !it.spans.is_empty()).take(MAX_ITEMS).collect();
        let status = match score {
            _ if locations.is_empty() => Status::None,
            1.0 => Status::Found,
            _ => Status::Uncertain,
        };
        let chosen = locations.len();
        Ranking { status, is_exact: true, chosen, locations, ..Ranking::of_nothing() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_question_about_one_name_is_exact() {
        for (query, expected) in [
            ("Where is `Parser.feed()` defined?", Some(("Parser.feed", false))),
            ("where's the function parse_header", Some(("parse_header", false))),
            ("find all callers of Cart::total", Some(("Cart::total", true))),
            ("Who calls the find method?", Some(("find", true))),
            ("where is list used", Some(("list", true))),
            ("where is retrying", None),
            ("where is setup.py", None),
            ("where is the retry delay defined?", None),
            ("who calls feed\nwhen it crashes?", None),
        ] {
            let read = Exact::read(query);
            assert_eq!(read.as_ref().map(|it| (&*it.name, it.seeks_uses)), expected, "{query}");
        }
    }
}
