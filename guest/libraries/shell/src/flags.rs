//! The flag parser that the commands share. It reads arguments as GNU's `getopt_long` does.

use std::str::FromStr;

use crate::failure::Refusal;

/// A command's flags. Each entry lists one flag's spellings, and the first is its name.
pub(crate) struct Spec {
    pub(crate) switches: &'static [&'static str],
    /// A value is optional for a flag with the spelling `=`, and `-NUM` lets `-5` stand for it.
    pub(crate) valued: &'static [&'static str],
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Arguments {
    /// Names and values, in the order given.
    pub(crate) flags: Vec<(&'static str, String)>,
    pub(crate) operands: Vec<String>,
}

fn entry(entries: &[&'static str], spelling: &str) -> Option<&'static str> {
    entries.iter().copied().find(|entry| entry.split(' ').any(|known| known == spelling))
}

fn name(entry: &str) -> &str {
    entry.split(' ').next().unwrap_or(entry)
}

type Words<'a> = std::slice::Iter<'a, String>;

impl Spec {
    /// Takes flags from anywhere before `--`.
    pub(crate) fn parse(&self, words: &[String]) -> Result<Arguments, Refusal> {
        self.parse_while(words, |_| true)
    }

    /// Takes flags only before the first operand.
    pub(crate) fn parse_leading(&self, words: &[String]) -> Result<Arguments, Refusal> {
        self.parse_while(words, |arguments| arguments.operands.is_empty())
    }

    fn parse_while(
        &self,
        words: &[String],
        takes_flags: fn(&Arguments) -> bool,
    ) -> Result<Arguments, Refusal> {
        let mut arguments = Arguments::default();
        let mut words = words.iter();
        while takes_flags(&arguments)
            && let Some(word) = words.next().filter(|word| *word != "--")
        {
            if word.starts_with("--") {
                arguments.flags.push(self.long(word, &mut words)?);
            } else if let Some(mut letters) = word.strip_prefix('-').filter(|l| !l.is_empty()) {
                while !letters.is_empty() {
                    arguments.flags.push(self.short(&mut letters, &mut words)?);
                }
            } else {
                arguments.operands.push(word.clone());
            }
        }
        arguments.operands.extend(words.cloned());
        Ok(arguments)
    }

    fn long(&self, word: &str, rest: &mut Words) -> Result<(&'static str, String), Refusal> {
        let (flag, attached) = word.split_once('=').map_or((word, None), |(f, v)| (f, Some(v)));
        match (entry(self.switches, flag), entry(self.valued, flag), attached) {
            (Some(switch), _, None) => Ok((name(switch), String::new())),
            (_, Some(valued), _) => with_value(valued, attached, rest),
            _ => Err(self.unsupported(word)),
        }
    }

    /// Takes one flag from the front of a cluster such as `rnA3`.
    fn short(
        &self,
        letters: &mut &str,
        rest: &mut Words,
    ) -> Result<(&'static str, String), Refusal> {
        let digits = letters.bytes().take_while(u8::is_ascii_digit).count();
        if let Some(valued) = entry(self.valued, "-NUM").filter(|_| digits > 0) {
            let number = letters[..digits].to_owned();
            *letters = &letters[digits..];
            return Ok((name(valued), number));
        }
        let (letter, after) = letters.split_at(letters.ceil_char_boundary(1));
        let flag = format!("-{letter}");
        if let Some(switch) = entry(self.switches, &flag) {
            *letters = after;
            return Ok((name(switch), String::new()));
        }
        *letters = "";
        let valued = entry(self.valued, &flag).ok_or_else(|| self.unsupported(&flag))?;
        with_value(valued, Some(after).filter(|after| !after.is_empty()), rest)
    }

    fn unsupported(&self, flag: &str) -> Refusal {
        let names: Vec<_> = self.switches.iter().chain(self.valued).map(|e| name(e)).collect();
        Refusal::new(format!("unsupported option '{flag}'; these work: {}", names.join(" ")))
    }
}

fn with_value(
    entry: &'static str,
    attached: Option<&str>,
    rest: &mut Words,
) -> Result<(&'static str, String), Refusal> {
    let optional = entry.ends_with(" =").then_some("");
    let value = attached.or(optional).or_else(|| rest.next().map(String::as_str));
    let missing = || Refusal::new(format!("option '{}' requires an argument", name(entry)));
    Ok((name(entry), value.ok_or_else(missing)?.to_owned()))
}

impl Arguments {
    pub(crate) fn has(&self, name: &str) -> bool {
        self.value(name).is_some()
    }

    /// The last value given.
    pub(crate) fn value(&self, name: &str) -> Option<&str> {
        self.flags.iter().rfind(|flag| flag.0 == name).map(|flag| flag.1.as_str())
    }

    pub(crate) fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.flags.iter().filter(move |flag| flag.0 == name).map(|flag| flag.1.as_str())
    }

    /// Which of some flags that override each other came last.
    pub(crate) fn last_of(&self, names: &[&str]) -> Option<&'static str> {
        self.flags.iter().map(|flag| flag.0).rfind(|name| names.contains(name))
    }

    pub(crate) fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, Refusal> {
        let invalid = |value| Refusal::new(format!("invalid number for {name}: '{value}'"));
        self.value(name).map(|value| value.parse().map_err(|_| invalid(value))).transpose()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    const SPEC: Spec = Spec {
        switches: &["-i --ignore-case", "-n"],
        valued: &["-e --regexp", "-C -NUM", "--color ="],
    };

    fn parse(words: &[&str]) -> Result<Arguments, Refusal> {
        SPEC.parse(&Vec::from_iter(words.iter().map(|word| word.to_string())))
    }

    #[test]
    fn flags_may_follow_operands_until_two_dashes() {
        let arguments = parse(&["a", "-12n", "--color", "-", "--", "-i"]).unwrap();
        assert_eq!(arguments.operands, ["a", "-", "-i"]);
        assert_eq!(arguments.number("-C"), Ok(Some(12)));
        assert!(arguments.has("-n") && !arguments.has("-i"));
    }

    #[test]
    fn an_unknown_flag_lists_the_known_ones() {
        let message = parse(&["-iß"]).unwrap_err().message;
        assert_eq!(message, "unsupported option '-ß'; these work: -i -n -e -C --color");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn every_spelling_of_a_value_is_the_same(value in "[-=a-zé ]{1,6}") {
            let expected = parse(&["-i", "-e", &value]).unwrap();
            prop_assert_eq!(expected.value("-e"), Some(value.as_str()));
            prop_assert_eq!(&parse(&[&format!("-ie{value}")]).unwrap(), &expected);
            prop_assert_eq!(&parse(&["--ignore-case", &format!("--regexp={value}")]).unwrap(), &expected);
        }
    }
}
