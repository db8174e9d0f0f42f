//! The terms that an issue is searched by, and how much each field of it stresses them.

use codegrep_guest::history::Messages;
use codegrep_guest::terms::Count;
use codegrep_guest::words;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::forms::Forms;
use crate::issue::{Field, Issue, length};

const MAX_WORD_BYTES: usize = 64;
const PHRASE_WORDS: usize = 4;
/// How many words of prose, after the title, count as the issue's opening.
const LEAD_WORDS: usize = 50;
/// What stands before a name where it is defined.
const DEFINERS: &[&str] = &[
    "def",
    "class",
    "fn",
    "function",
    "func",
    "fun",
    "struct",
    "enum",
    "trait",
    "interface",
    "prototype",
    "macro_rules",
];
const BRANCHES: &str = "if elif else return raise throw catch except while continue";
/// Stems that issues use whatever they are about.
const CHATTER: &[&str] = &[
    "actual",
    "add",
    "appear",
    "behavi",
    "behaviour",
    "below",
    "bug",
    "cas",
    "caus",
    "chang",
    "cod",
    "correct",
    "correctl",
    "current",
    "currentl",
    "descript",
    "err",
    "error",
    "exampl",
    "expect",
    "fail",
    "featur",
    "fin",
    "fix",
    "follow",
    "get",
    "giv",
    "happen",
    "incorrect",
    "incorrectl",
    "instead",
    "issu",
    "last",
    "lik",
    "look",
    "mak",
    "modifi",
    "need",
    "new",
    "now",
    "one",
    "output",
    "possibl",
    "problem",
    "python",
    "reproduc",
    "result",
    "run",
    "see",
    "step",
    "support",
    "tri",
    "try",
    "use",
    "used",
    "using",
    "version",
    "want",
    "work",
    "wrong",
];
/// Words that questions use whatever they are about.
const ASKING: &str = "defined definition describes documentation documented explains file find \
    function handled handles implementation implemented locate logic show test tests";
const CHATTER_WEIGHT: f32 = 0.3;
/// In a script without spaces, about every second pair of letters is no word.
const UNSPACED_WEIGHT: f32 = 0.6;
/// Such a script has terms of its own to fill, so that it cannot crowd out the names in code.
const MAX_UNSPACED_TERMS: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// Any form of one word, anywhere in an identifier.
    Word,
    /// A whole identifier that the issue writes as code.
    Name,
    /// The definition of an identifier.
    Definition,
    /// Two words that follow each other.
    Pair,
    /// Several words that follow each other, as in an error message.
    Phrase,
    /// The keywords of control flow, which tell logic from declarations and comments.
    Branch,
}

impl Kind {
    /// `text` is lower-case words, separated by spaces.
    fn spellings(self, text: &str) -> Vec<String> {
        match self {
            Kind::Word => words::forms(text),
            Kind::Name | Kind::Phrase => vec![text.to_owned()],
            Kind::Definition => {
                DEFINERS.iter().map(|definer| format!("{definer} {text}")).collect()
            }
            Kind::Branch => text.split(' ').map(str::to_owned).collect(),
            Kind::Pair => {
                let singular = text.trim_end_matches('s');
                vec![
                    text.to_owned(),
                    singular.to_owned(),
                    format!("{singular}s"),
                    text.replace(' ', ""),
                ]
            }
        }
    }

    fn max_terms(self) -> usize {
        match self {
            Kind::Word | Kind::Phrase => 300,
            Kind::Name | Kind::Definition | Kind::Pair => 150,
            Kind::Branch => 1,
        }
    }
}

pub(crate) struct Term {
    pub(crate) kind: Kind,
    spellings: Vec<String>,
    counts: [f32; Field::COUNT],
    pub(crate) in_lead: bool,
    /// The title or the prose has this word inside a name that it writes as code.
    pub(crate) in_name: bool,
    /// It has several words.
    pub(crate) is_compound: bool,
    /// It is a pair that the issue joins with a hyphen, as settings are named.
    is_hyphenated: bool,
    /// It is in a script without spaces.
    pub(crate) is_unspaced: bool,
    /// How far the term's form alone makes it worth following, up to 1.
    salience: f32,
}

/// The number of the one [`Kind::Branch`] term.
pub(crate) const BRANCH_TERM: u32 = 0;

pub(crate) fn is_of_the_issue(term: u32) -> bool {
    term != BRANCH_TERM
}

/// One way to weigh a term.
pub(crate) type Measure = fn(&Term) -> f32;

impl Term {
    pub(crate) fn in_title(&self) -> f32 {
        self.stress(Field::Title)
    }

    /// The term's weight in one field. Repeating it adds less and less.
    pub(crate) fn stress(&self, field: Field) -> f32 {
        let count = self.counts[field as usize];
        self.salience * 2.5 * count / (count + 1.5)
    }

    /// A file does not hold it by chance.
    pub(crate) fn is_exact(&self) -> bool {
        match self.kind {
            Kind::Name | Kind::Definition | Kind::Phrase => self.is_compound,
            Kind::Pair => self.is_hyphenated,
            Kind::Word | Kind::Branch => false,
        }
    }

    /// Its weight as something that the issue names or quotes, and is therefore about.
    pub(crate) fn as_anchor(&self) -> f32 {
        let told = 2.0 * self.in_title() + self.stress(Field::Prose) + self.stress(Field::Message);
        match self.kind {
            // One message makes several phrases.
            Kind::Phrase if self.is_unspaced => told / 3.0,
            Kind::Phrase => self.stress(Field::Message) / 2.0,
            Kind::Definition if !self.is_compound => told * f32::from(self.salience > 0.5),
            _ => told * f32::from(self.is_exact()),
        }
    }

    /// The term's weight in the whole issue.
    pub(crate) fn weight(&self) -> f32 {
        2.0 * self.stress(Field::Title)
            + self.stress(Field::Prose) * if self.in_lead { 1.0 } else { 0.7 }
            + 0.5 * self.stress(Field::Message)
            + 0.4 * self.stress(Field::Code)
            + 0.2 * self.stress(Field::Trace)
    }
}

#[derive(Default)]
pub(crate) struct Vocabulary {
    pub(crate) terms: Vec<Term>,
    /// For each kind, the terms by their keys: a word's stem, or else the text.
    index: [FxHashMap<String, usize>; 6],
    /// For each kind, how many of its terms are in a script without spaces.
    unspaced: [usize; 6],
    /// The identifiers that the issue writes as code, in their own case.
    written: FxHashSet<String>,
    pub(crate) forms: Forms,
}

impl Vocabulary {
    pub(crate) fn of(issue: &Issue) -> Self {
        let mut vocabulary = Self::default();
        vocabulary.add(Kind::Branch, BRANCHES, Field::Code, false, 0.0);
        let mut prose_words = 0;
        // The fields that say most go first, so that they get their terms when the issue is long.
        for field in [Field::Title, Field::Message, Field::Prose, Field::Code, Field::Trace] {
            for line in issue.lines.iter().filter(|line| line.field == field) {
                let in_lead = field == Field::Prose && prose_words < LEAD_WORDS;
                let added = vocabulary.read(&line.text, field, in_lead);
                prose_words += if field == Field::Prose { added } else { 0 };
            }
        }
        vocabulary.mark_words_of_names();
        if let (Some(_), Some(question)) = (&issue.question, issue.lines.first()) {
            vocabulary.play_down_asking(&question.text);
        }
        vocabulary
    }

    fn mark_words_of_names(&mut self) {
        for (name, &at) in &self.index[Kind::Name as usize] {
            if self.terms[at].in_title() + self.terms[at].stress(Field::Prose) > 0.0 {
                for word in self.forms.terms_in(name) {
                    self.terms[word].in_name = true;
                }
            }
        }
    }

    fn play_down_asking(&mut self, question: &str) {
        // A "handler" or a "finder" is a thing in the code, though it has such a word's stem.
        let mut nouns = words::keys(question);
        nouns.retain(|word| ["er", "or"].iter().any(|it| word.trim_end_matches('s').ends_with(it)));
        for stem in ASKING.split(' ').map(words::stem) {
            if let Some(at) = self.number(Kind::Word, stem)
                && !self.terms[at].in_name
                && !nouns.iter().any(|noun| words::stem(noun) == stem)
            {
                self.terms[at].salience = CHATTER_WEIGHT;
            }
        }
    }

    /// Adds a line's terms, and returns how many words it has.
    fn read(&mut self, line: &str, field: Field, in_lead: bool) -> usize {
        let is_prose = matches!(field, Field::Title | Field::Prose);
        let code =
            marked_identifiers(line).filter(|(_, is_code)| *is_code || field != Field::Prose);
        self.written.extend(code.map(|(identifier, _)| identifier.to_owned()));
        let mut add = |kind, text: &str, salience| self.add(kind, text, field, in_lead, salience);
        let fitting = words::split(line).filter(|word| word.len() <= MAX_WORD_BYTES);
        let line_words: Vec<_> = fitting.map(str::to_ascii_lowercase).collect();

        let is_unspaced = |word: &str| word.starts_with(words::is_unspaced);
        for word in words::keys(line) {
            if word.len() <= MAX_WORD_BYTES && !words::is_filler(&word) {
                add(
                    Kind::Word,
                    &word,
                    if is_unspaced(&word) { UNSPACED_WEIGHT } else { salience(&word) },
                );
            }
        }
        for (identifier, is_code) in marked_identifiers(line) {
            let name = name_key(identifier);
            if words::is_filler(&name) || is_unspaced(&name) {
                continue;
            }
            let salience = salience(&name) * if name.contains(' ') { 1.0 } else { 0.7 };
            if is_code || !is_prose {
                add(Kind::Name, &name, salience);
                add(Kind::Definition, &name, salience);
            } else if field == Field::Title || in_lead {
                add(Kind::Definition, &name, salience * 0.4);
            }
        }
        if field != Field::Trace {
            let is_no_word = |word: &String| words::is_filler(word) || is_unspaced(word);
            for pair in line_words.windows(2).filter(|pair| !pair.iter().any(is_no_word)) {
                add(Kind::Pair, &pair.join(" "), 1.0);
            }
        }
        for phrase in line_words.windows(PHRASE_WORDS) {
            if phrase.iter().filter(|word| !words::is_filler(word)).count() >= 2 {
                add(Kind::Phrase, &phrase.join(" "), 1.0);
            }
        }
        self.mark_hyphenated(line);
        length(line)
    }

    fn mark_hyphenated(&mut self, line: &str) {
        for (at, _) in line.match_indices('-') {
            let before = line[..at].rsplit(|c: char| !c.is_ascii_alphanumeric()).next();
            let after = line[at + 1..].split(|c: char| !c.is_ascii_alphanumeric()).next();
            let pair = format!("{} {}", before.unwrap_or_default(), after.unwrap_or_default());
            if let Some(term) = self.number(Kind::Pair, &pair.to_ascii_lowercase()) {
                self.terms[term].is_hyphenated = true;
            }
        }
    }

    fn add(&mut self, kind: Kind, text: &str, field: Field, in_lead: bool, salience: f32) {
        let key = if kind == Kind::Word { words::stem(text) } else { text };
        let index = &mut self.index[kind as usize];
        let (unspaced, is_unspaced) =
            (&mut self.unspaced[kind as usize], text.contains(words::is_unspaced));
        let has_room = match is_unspaced {
            true => *unspaced < MAX_UNSPACED_TERMS,
            false => index.len() - *unspaced < kind.max_terms(),
        };
        if !index.contains_key(key) && has_room {
            *unspaced += usize::from(is_unspaced);
            index.insert(key.to_owned(), self.terms.len());
            let spellings = kind.spellings(text);
            if kind == Kind::Word {
                self.forms.add(text, &spellings, self.terms.len());
            }
            let counts = [0.0; Field::COUNT];
            self.terms.push(Term {
                kind,
                spellings,
                counts,
                in_lead,
                in_name: false,
                is_compound: text.contains(' '),
                is_hyphenated: false,
                is_unspaced,
                salience,
            });
        }
        if let Some(&at) = index.get(key) {
            let term = &mut self.terms[at];
            term.counts[field as usize] += 1.0;
            term.in_lead |= in_lead;
            term.salience = term.salience.max(salience);
        }
    }

    /// Adds every term to a call, so that their numbers there are their places in `terms`.
    pub(crate) fn add_to(&self, count: &Count) {
        for term in &self.terms {
            count.add_term(
                &term.spellings,
                matches!(term.kind, Kind::Name | Kind::Definition | Kind::Branch),
            );
        }
    }

    /// The terms that are single words.
    pub(crate) fn words(&self) -> impl Iterator<Item = &Term> {
        self.terms.iter().filter(|term| term.kind == Kind::Word)
    }

    pub(crate) fn add_words_to(&self, messages: &Messages) {
        self.words().for_each(|term| messages.add_term(&term.spellings, false));
    }

    /// What each term counts for when the host chooses which files to return.
    pub(crate) fn weights(&self) -> Vec<f32> {
        let weight = |term: &Term| match term.kind {
            Kind::Definition => 2.0 * term.weight(),
            Kind::Word | Kind::Name => term.weight(),
            Kind::Pair | Kind::Phrase => 0.3 * term.weight(),
            Kind::Branch => 0.0,
        };
        self.terms.iter().map(weight).collect()
    }

    /// The term for an identifier, given as a [`name_key`].
    pub(crate) fn find(&self, kind: Kind, key: &str) -> Option<&Term> {
        self.number(kind, key).map(|at| &self.terms[at])
    }

    pub(crate) fn number(&self, kind: Kind, key: &str) -> Option<usize> {
        self.index[kind as usize].get(key).copied()
    }

    pub(crate) fn has_written(&self, identifier: &str) -> bool {
        self.written.contains(identifier)
    }
}

/// An identifier as its lower-case words, so that all styles of writing it are equal.
pub(crate) fn name_key(identifier: &str) -> String {
    let mut key = String::with_capacity(identifier.len() + 4);
    for word in words::split(&words::fold(identifier)) {
        key.push_str(if key.is_empty() { "" } else { " " });
        key.push_str(word);
    }
    key.make_ascii_lowercase();
    key
}

fn salience(text: &str) -> f32 {
    if CHATTER.contains(&words::stem(text)) { CHATTER_WEIGHT } else { 1.0 }
}

/// The identifiers of a line, each with whether its shape or its surroundings show it to be code.
fn marked_identifiers(line: &str) -> impl Iterator<Item = (&str, bool)> {
    let (mut position, mut quoted) = (0, false);
    let marked = words::identifiers(line).map(move |identifier| {
        let start = position + line[position..].find(identifier).unwrap_or(0);
        quoted ^= line[position..start].split(|c| c != '`').filter(|run| !run.is_empty()).count()
            % 2
            == 1;
        position = start + identifier.len();
        let (before, after) = (&line[..start], &line[position..]);
        let joined = |side: Option<&str>| {
            side.is_some_and(|rest| rest.starts_with(words::is_identifier_char))
        };
        let in_sentence = before.ends_with(' ') && !before.ends_with(". ");
        let is_code = quoted
            || identifier.contains('_')
            || words::split(identifier).nth(1).is_some()
            || (in_sentence && identifier.starts_with(|c: char| c.is_ascii_uppercase()))
            || after.starts_with(['(', '='])
            || joined(after.strip_prefix('.').or(after.strip_prefix("::")))
            || before.ends_with(['.', '@'])
            || before.ends_with("::")
            || before.ends_with("--");
        (identifier, is_code)
    });
    marked.filter(|(identifier, _)| identifier.len() <= MAX_WORD_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_in_prose_is_told_from_plain_words() {
        let line = "Calling `load` or save() on a QuerySet drops max_size quietly";
        let code: Vec<_> = marked_identifiers(line)
            .filter(|(_, is_code)| *is_code)
            .map(|(name, _)| name)
            .collect();
        assert_eq!(code, ["load", "save", "QuerySet", "max_size"]);
    }

    #[test]
    fn the_title_counts_for_more_than_code() {
        let vocabulary = Vocabulary::of(&Issue::parse("get_user fails\n```\nset_user()\n```"));
        let weight = |name| vocabulary.find(Kind::Name, &name_key(name)).unwrap().weight();
        assert!(weight("getUser") > 2.0 * weight("set_user"));
    }

    #[test]
    fn a_question_s_own_wording_counts_for_less_but_not_a_noun_of_the_same_stem() {
        let weight = |question| {
            let vocabulary = Vocabulary::of(&Issue::parse(question));
            vocabulary.find(Kind::Word, words::stem("handler")).unwrap().in_title()
        };
        assert_eq!(weight("where are signals handled?"), CHATTER_WEIGHT);
        assert_eq!(weight("where are the signal handlers?"), 1.0);
    }

    #[test]
    fn a_huge_issue_makes_a_bounded_number_of_terms() {
        let text: String =
            (0..20_000).map(|n| format!("word{n} other{n} name_{n} more{n}\n")).collect();
        assert!(Vocabulary::of(&Issue::parse(&text)).terms.len() <= 1051);
    }
}
