//! Translates the regular expressions of GNU grep, sed and find to Rust's syntax.

use crate::failure::Failure;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    /// `( ) { } | + ?` are operators only after a backslash.
    Basic,
    Extended,
    /// find's: as basic, but `+` and `?` need no backslash.
    Emacs,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Error {
    /// In GNU's words.
    Invalid(&'static str),
    BackReference,
}

impl Error {
    /// `status` is what the real program exits with for a bad pattern.
    pub(crate) fn into_failure(self, status: i32) -> Failure {
        match self {
            Error::Invalid(message) => Failure::error(status, message),
            Error::BackReference => {
                Failure::refused("back-references are not supported; repeat the group instead")
            }
        }
    }
}

pub(crate) fn translate(pattern: &str, dialect: Dialect) -> Result<String, Error> {
    Ok(read(pattern, dialect)?.output)
}

/// The operators of an extended pattern that have nothing to repeat, as in `*.py` and `(?:a)`.
pub(crate) fn idle_operators(pattern: &str) -> Vec<String> {
    read(pattern, Dialect::Extended).map(|translator| translator.idle).unwrap_or_default()
}

fn read(pattern: &str, dialect: Dialect) -> Result<Translator<'_>, Error> {
    let mut translator = Translator {
        rest: pattern,
        dialect,
        output: String::new(),
        open_groups: Vec::new(),
        atom: None,
        repeated: false,
        idle: Vec::new(),
    };
    while !translator.rest.is_empty() {
        translator.step()?;
    }
    if !translator.open_groups.is_empty() {
        return Err(Error::Invalid(r"Unmatched ( or \("));
    }
    Ok(translator)
}

struct Translator<'a> {
    rest: &'a str,
    dialect: Dialect,
    output: String,
    /// Where in the output each starts.
    open_groups: Vec<usize>,
    /// Where the thing that a `*` would repeat starts; `None` at the start of a branch.
    atom: Option<usize>,
    repeated: bool,
    idle: Vec<String>,
}

impl Translator<'_> {
    fn take(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let value = chars.next();
        self.rest = chars.as_str();
        value
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn step(&mut self) -> Result<(), Error> {
        let escaped = self.skip("\\");
        let value = self.take().ok_or(Error::Invalid("Trailing backslash"))?;
        let extended = self.dialect == Dialect::Extended;
        let needs_backslash = match value {
            '(' | ')' | '{' | '|' => !extended,
            '+' | '?' => self.dialect == Dialect::Basic,
            '.' | '*' | '[' | '^' | '$' => false,
            _ => true,
        };
        let ends_branch =
            self.rest.is_empty() || self.rest.starts_with(r"\)") || self.rest.starts_with(r"\|");
        match value {
            _ if escaped != needs_backslash => self.literal(value),
            '(' => {
                self.open_groups.push(self.output.len());
                self.boundary('(');
            }
            ')' => match self.open_groups.pop() {
                Some(start) => {
                    self.push_atom(")");
                    self.atom = Some(start);
                }
                None if extended => self.literal(value),
                None => return Err(Error::Invalid(r"Unmatched ) or \)")),
            },
            '|' => self.boundary('|'),
            '^' if extended || self.atom.is_none() && !self.output.ends_with('^') => {
                self.boundary('^')
            }
            '$' if extended || ends_branch => self.push_atom("$"),
            '*' | '+' | '?' if extended || self.atom.is_some() => self.repeat(&value.to_string()),
            '{' if extended || self.atom.is_some() => self.interval()?,
            '[' => self.bracket()?,
            '.' => self.push_atom("."),
            'w' | 'W' | 's' | 'S' | 'b' | 'B' | '<' | '>' => self.push_atom(&format!("\\{value}")),
            '`' => self.boundary('^'),
            '\'' => self.push_atom("$"),
            '1'..='9' => return Err(Error::BackReference),
            _ => self.literal(value),
        }
        Ok(())
    }

    fn boundary(&mut self, operator: char) {
        self.output.push(operator);
        self.atom = None;
    }

    fn push_atom(&mut self, atom: &str) {
        self.atom = Some(self.output.len());
        self.repeated = false;
        self.output.push_str(atom);
    }

    fn literal(&mut self, value: char) {
        self.push_atom(&escape(value));
    }

    fn repeat(&mut self, operator: &str) {
        let Some(start) = self.atom else { return self.idle.push(operator.to_owned()) };
        // In Rust's syntax `*?` would be one lazy operator, and not two.
        if std::mem::replace(&mut self.repeated, true) {
            self.output.insert_str(start, "(?:");
            self.output.push(')');
        }
        self.output.push_str(operator);
    }

    fn interval(&mut self) -> Result<(), Error> {
        let extended = self.dialect == Dialect::Extended;
        let parts = self.rest.split_once(if extended { "}" } else { r"\}" });
        let is_bounds = |bounds: &str| {
            !bounds.is_empty()
                && bounds.splitn(2, ',').all(|n| n.bytes().all(|b| b.is_ascii_digit()))
        };
        match parts {
            Some((bounds, rest)) if is_bounds(bounds) => {
                self.rest = rest;
                let zero = if bounds.starts_with(',') { "0" } else { "" };
                self.repeat(&format!("{{{zero}{bounds}}}"));
            }
            _ if extended => self.literal('{'),
            Some(_) => return Err(Error::Invalid(r"Invalid content of \{\}")),
            None => return Err(Error::Invalid(r"Unmatched \{")),
        }
        Ok(())
    }

    /// Inside brackets a backslash is an ordinary character.
    fn bracket(&mut self) -> Result<(), Error> {
        const UNMATCHED: Error = Error::Invalid("Unmatched [, [^, [:, [., or [=");
        const CLASSES: &str =
            "alnum alpha blank cntrl digit graph lower print punct space upper xdigit";
        let is_class = |name| CLASSES.split(' ').any(|class| class == name);
        if self
            .rest
            .strip_prefix(':')
            .and_then(|r| r.split_once(":]"))
            .is_some_and(|r| is_class(r.0))
        {
            return Err(Error::Invalid("character class syntax is [[:space:]], not [:space:]"));
        }
        let opening = if self.skip("^") { "[^" } else { "[" };
        let mut members = String::new();
        while members.is_empty() || !self.skip("]") {
            if self.skip("[:") {
                let (name, rest) = self.rest.split_once(":]").ok_or(UNMATCHED)?;
                if !is_class(name) {
                    return Err(Error::Invalid("Invalid character class name"));
                }
                members.extend(["[:", name, ":]"]);
                self.rest = rest;
                continue;
            }
            let low = self.take().ok_or(UNMATCHED)?;
            members.push_str(&escape(low));
            if !self.rest.starts_with("-]") && self.skip("-") {
                let high = self.take().ok_or(UNMATCHED)?;
                if high < low {
                    return Err(Error::Invalid("Invalid range end"));
                }
                members.extend(["-", &escape(high)]);
            }
        }
        self.push_atom(&format!("{opening}{members}]"));
        Ok(())
    }
}

fn escape(value: char) -> String {
    regex::escape(value.encode_utf8(&mut [0; 4]))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use regex::Regex;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn basic_operators_depend_on_their_place() {
        for (basic, rust) in [
            (r"f(x)|y+", r"f\(x\)\|y\+"),
            (r"*a^b$c$", r"\*a\^b\$c$"),
            (r"\(^a$\|*\)\{,2\}", r"(^a$|\*){0,2}"),
            (r"[]\a-c-]*\?", r"(?:[\]\\a-c\-]*)?"),
        ] {
            assert_eq!(translate(basic, Dialect::Basic).unwrap(), rust);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1000, ..seeded() })]

        #[test]
        fn a_translation_always_compiles(pattern in r"[-aé1,:&~^$.*+?|(){}\[\]\\<b]{0,10}") {
            for dialect in [Dialect::Basic, Dialect::Extended, Dialect::Emacs] {
                if let Ok(translated) = translate(&pattern, dialect) {
                    prop_assert!(Regex::new(&translated).is_ok(), "{}", translated);
                }
            }
        }

        #[test]
        fn both_dialects_can_say_the_same(extended in r"((a|\(a\|b\+\)|\[ab\])(\*|\+|\?|\{1,2\})?){1,4}") {
            let mark = |c| "(){}|+?".contains(c).then_some('\\').into_iter().chain([c]);
            let basic: String = extended.chars().flat_map(mark).collect();
            prop_assert_eq!(&translate(&basic, Dialect::Basic).unwrap(), &extended);
            prop_assert_eq!(&translate(&extended, Dialect::Extended).unwrap(), &extended);
        }

        #[test]
        fn escaped_text_matches_itself(text in "[ -~]{1,12}") {
            let mark = |c| r".*[^$\".contains(c).then_some('\\').into_iter().chain([c]);
            let basic: String = text.chars().flat_map(mark).collect();
            let regex = Regex::new(&translate(&basic, Dialect::Basic).unwrap()).unwrap();
            prop_assert_eq!(regex.find(&text).map(|found| found.len()), Some(text.len()));
        }
    }
}
