//! The lines of code that a query points at, as a compiler, a linter or a panic does.

use codegrep_guest::words;

use super::Field;
use super::mentions::{as_path, is_frame, leading_number, tokens};

/// With more words in its sentences, a query tells a story, whose cause is often elsewhere.
const MAX_TOLD_WORDS: usize = 30;
/// Tools print shorter lines, or start them with a mark.
const SENTENCE_WORDS: usize = 6;
const MAX_SPOTS: usize = 400;

#[derive(Debug, PartialEq)]
pub(crate) struct Spot {
    pub(crate) path: String,
    pub(crate) line: u32,
    pub(crate) kind: Kind,
    /// It comes from a tool that read the file, and did not run it.
    pub(crate) is_static: bool,
    /// What the query quotes as that line.
    pub(crate) text: Option<String>,
}

/// The most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Error,
    Remark,
    Warning,
    /// How the compiler got to another spot.
    Note,
    /// A link, or a mention by a person or a log. It counts only in a query of one line.
    Aside,
}

#[derive(Default)]
pub(super) struct Reader {
    spots: Vec<Spot>,
    /// Rust says what is wrong above the spot.
    kind_above: Option<Kind>,
    /// ESLint lists spots below their path.
    path_above: Option<String>,
    told_words: usize,
    has_error: bool,
    has_stack: bool,
    /// Little is told before a line that says, as runners of tests do, that something failed.
    pub(super) has_failure: bool,
}

impl Reader {
    /// `is_call` if the line above names a frame's function.
    pub(super) fn read(&mut self, line: &str, field: Field, is_call: bool) {
        if self.told_words > MAX_TOLD_WORDS || self.spots.len() >= MAX_SPOTS {
            return;
        }
        if let Some((number, text)) = quotation(line) {
            if let Some(spot) = self.spots.last_mut().filter(|it| it.line == number) {
                spot.text = Some(text.to_owned());
            }
            return;
        }
        let (known, mut said) = (self.spots.len(), line.to_ascii_lowercase());
        let paths: Vec<_> = tokens(line).filter_map(|it| Some((it, as_path(it)?))).collect();
        paths.iter().for_each(|(token, _)| said = said.replace(&token.to_ascii_lowercase(), ""));
        let kind = kind_of(&said);
        self.has_failure |= is_of_a_failed_test(line);
        self.has_error |= kind == Kind::Error && field == Field::Message;
        let kind_above = self.kind_above.replace(kind).filter(|_| line.starts_with("--> "));

        let path_above = self.path_above.take();
        if let Some((path, number)) = path_above.zip(number_before_column(line)) {
            self.path_above = Some(path.clone());
            self.spots.push(Spot { path, line: number, kind, is_static: true, text: None });
            return;
        }
        for (token, (path, number)) in paths {
            let Some((before, after)) = line.split_once(token) else { continue };
            let bracketed = bracketed_number(after);
            let Some(number) = number.or(bracketed).or_else(|| stated_number(before, after)) else {
                self.path_above = (line == token).then_some(path);
                continue;
            };
            if is_call || (kind != Kind::Note && is_of_a_stack(line, before, after)) {
                self.has_stack = true;
                continue;
            }
            let has_column = bracketed.is_some() || ends_in_column(token);
            let is_a_tool_s = has_column || is_laid_out_by_a_tool(kind, before, after);
            let is_aside = !is_a_tool_s || token.starts_with("http");
            let kind = if is_aside { Kind::Aside } else { kind_above.unwrap_or(kind) };
            let is_static = has_column && !said.contains("panicked");
            self.spots.push(Spot { path, line: number, kind, is_static, text: None });
        }
        let is_told = matches!(field, Field::Title | Field::Prose);
        if is_told && self.spots.len() == known && line.starts_with(char::is_alphabetic) {
            self.told_words += sentence_words(line);
        }
    }

    pub(super) fn finish(mut self, lines: usize) -> Vec<Spot> {
        let matters = |spot: &Spot| match spot.kind {
            Kind::Warning => !self.has_error && !self.has_stack,
            Kind::Aside => lines == 1,
            _ => spot.is_static || !self.has_stack,
        };
        self.spots.retain(|spot| self.told_words <= MAX_TOLD_WORDS && matters(spot));
        self.spots.sort_by_key(|spot| spot.kind);
        self.spots
    }
}

/// `12 | let a = b;`
fn quotation(line: &str) -> Option<(u32, &str)> {
    let (number, text) = line.split_once(" | ")?;
    // Rust draws in the margin, and shortens long lines.
    let parts = text.trim_start_matches(['/', '|', ' ', '\t']).split("...");
    Some((number.trim().parse().ok()?, parts.max_by_key(|part| part.len())?))
}

/// `said` is a line in lower case, without its paths.
fn kind_of(said: &str) -> Kind {
    let has = |words: &[&str]| words.iter().filter_map(|word| said.find(word)).min();
    let error = has(&["error", "exception", "fatal", "panicked"]);
    let kinds = [
        (error.or(said.starts_with("e: ").then_some(0)), Kind::Error),
        (has(&["warning", "[warn]"]).or(said.starts_with("w: ").then_some(0)), Kind::Warning),
        (has(&["note:", "included from", "required from", "::: "]), Kind::Note),
        (matches!(said.trim_end_matches(','), "from ").then_some(0), Kind::Note),
    ];
    let first = kinds.into_iter().filter_map(|(at, kind)| Some((at?, kind))).min();
    first.map_or(Kind::Remark, |(_, kind)| kind)
}

fn is_of_a_failed_test(line: &str) -> bool {
    let count = line.strip_suffix(" failing").and_then(leading_number);
    count.is_some() || ["FAIL", "Failure:", "Failure/"].iter().any(|mark| line.contains(mark))
}

/// A stack's frames have signals of their own.
fn is_of_a_stack(line: &str, before: &str, after: &str) -> bool {
    let after = after.trim_start();
    let names_a_call = line.contains(":in ") || after.starts_with("in ") || after.starts_with('+');
    let is_bare = after.is_empty() && (line.ends_with(':') || line.contains('@'));
    is_frame(line) && (!matches!(before, "" | "--> ") || names_a_call || is_bare)
}

/// `a.py:12: ...`, `[javac] A.java:12: error` or `Parse error in a.php on line 12`. A log, which
/// says where it was written, is none of these.
fn is_laid_out_by_a_tool(kind: Kind, before: &str, after: &str) -> bool {
    let is_introduced = [" in ", " at ", "from "].iter().any(|word| before.ends_with(word));
    matches!(before, "" | "In ")
        || after.starts_with(" error:")
        || (kind != Kind::Remark && is_introduced)
}

/// `a.c:12:7`
fn ends_in_column(token: &str) -> bool {
    let last = token.trim_end_matches([':', '.']).rsplit(':').take(2);
    last.filter(|part| part.parse::<u32>().is_ok()).count() == 2
}

/// `12:7  error  Unexpected`
fn number_before_column(line: &str) -> Option<u32> {
    leading_number(line.split(' ').next().filter(|it| ends_in_column(it))?)
}

/// After a path: `(12)`, `(12,7)`, `[12,7]` or ` (12, 7)`.
fn bracketed_number(after: &str) -> Option<u32> {
    let inside = after.trim_start().strip_prefix(['(', '['])?;
    inside.split_once([',', ')', ']'])?.0.parse().ok()
}

/// `a.php on line 12`, `a.py, line 12` or `line 12 of a.py`.
fn stated_number(before: &str, after: &str) -> Option<u32> {
    let is_line = |word: &str| word.eq_ignore_ascii_case("line");
    let words =
        |text| str::split(text, [' ', ',', '"', '\'', '`', '(']).filter(|it| !it.is_empty());
    let mut next = words(after).skip_while(|word| matches!(*word, "on" | "at"));
    if next.next().is_some_and(is_line) {
        return leading_number(next.next()?);
    }
    let mut last = words(before).rev();
    let (link, number, word) = (last.next()?, last.next()?, last.next()?);
    leading_number(number).filter(|_| matches!(link, "of" | "in") && is_line(word))
}

fn sentence_words(line: &str) -> usize {
    let is_unspaced = line.contains(words::is_unspaced);
    let words = if is_unspaced { super::length(line) } else { line.split_whitespace().count() };
    if words >= SENTENCE_WORDS { words } else { 0 }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Kind::{self, *};
    use crate::issue::Issue;

    fn spots(query: &str) -> Vec<(String, u32, Kind)> {
        Issue::parse(query).spots.into_iter().map(|it| (it.path, it.line, it.kind)).collect()
    }

    #[test]
    fn each_tool_has_its_way_to_give_a_line() {
        for (query, path, kind) in [
            ("io.h:12:7: error: too many operands", "io.h", Error),
            ("src/error.c:12:7: warning: unused value [-Werror]", "src/error.c", Warning),
            (r"C:\app\io.cpp(12): error C2143: syntax [C:\app\a.vcxproj]", "C:/app/io.cpp", Error),
            ("src/io.ts(12,7): error TS2322: not assignable", "src/io.ts", Error),
            ("src/io.ts:12:7 - error TS2322: not assignable", "src/io.ts", Error),
            ("[ERROR] /app/Io.java:[12,7] incompatible types", "/app/Io.java", Error),
            ("e: /app/Io.kt: (12, 7): Type mismatch", "/app/Io.kt", Error),
            ("error[E0308]: mismatched types\n  --> src/io.rs:12:7", "src/io.rs", Error),
            ("thread 'main' panicked at src/io.rs:12:7:\noverflow", "src/io.rs", Error),
            ("/app/io.js\n  12:7  error  Unexpected console  no-console", "/app/io.js", Error),
            ("PHP Parse error: syntax in /app/Io.php on line 12", "/app/Io.php", Error),
            ("2026-01-02T10:20:30.5Z src/io.c:12:7: error: no type", "src/io.c", Error),
            ("store/io.go:12:7: declared and not used: x", "store/io.go", Remark),
            ("pkg/io.py:12: DeprecationWarning: old", "pkg/io.py", Warning),
            ("What does line 12 of `pkg/io.py` do?", "pkg/io.py", Aside),
            ("In bin/io.sh line 12:\necho $1", "bin/io.sh", Remark),
            ("warning: unused\n --> io.rs:12:7\n12 | let error: u8;", "io.rs", Warning),
            ("/app/io.js\n 12:7  warning  Unused\n1 problem (0 errors)", "/app/io.js", Warning),
            ("pkg/io.py:12", "pkg/io.py", Remark),
        ] {
            assert_eq!(spots(query), [(path.to_owned(), 12, kind)], "{query}");
        }
    }

    #[test]
    fn frames_logs_asides_and_stories_have_no_spots() {
        let story = "I changed the settings yesterday and it has been slow since then.\n".repeat(3);
        for query in [
            "File \"pkg/io.py\", line 12, in load",
            "at Store.load (/app/io.js:12:7)",
            "lib/io.rb:12:in `load': undefined method (NoMethodError)",
            "pkg/io.py:12: in load\npkg/check.py:7: ValueError",
            "store.load(...)\n\t/app/store/io.go:12",
            "#0 /app/src/Io.php(12): load()",
            "It stops\nE0102 10:20:30.123 7 server.go:12] error: no port",
            "It stops\nmake: *** [Makefile:12: all] Error 1",
            "Loading is slow\nSee line 12 of pkg/io.py.",
            "Loading is slow\nhttps://example.invalid/o/r/blob/main/pkg/io.py#L12",
            "pkg/io.py\n12:    return load(name)",
            "pkg/io.py (2 places) has 12 lines",
            "pkg/io.py:12: DeprecationWarning: old\nValueError: bad",
            &format!("{story}src/io.c:12:7: error: no type"),
        ] {
            assert_eq!(spots(query), [], "{query}");
        }
    }

    #[test]
    fn an_error_comes_before_what_led_to_it() {
        let query = "In file included from a.h:1,\n     from b.c:2:\nc.h:3:9: error: no type\n   \
            3 |   lnog n;\nd.h:4:1: note: declared here";
        let found = Issue::parse(query).spots;
        let lines: Vec<_> = found.iter().map(|it| (it.line, it.kind)).collect();
        assert_eq!(lines, [(3, Error), (1, Note), (2, Note), (4, Note)]);
        assert_eq!(found[0].text.as_deref(), Some("lnog n;"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_spot_is_written_in_the_query(
            text in r"(a/é\.py|b\.c|:|\(|\[|,|12|7| |line |of | \| |--> |error|\n){0,40}"
        ) {
            for (path, line, _) in spots(&text) {
                prop_assert!(text.contains(&path) && text.contains(&line.to_string()));
            }
        }
    }
}
