//! Parses a `sed` script.

use std::rc::Rc;

use regex::Regex;

use crate::failure::{Failure, Refusal};
use crate::pattern::posix::{Dialect, translate};
use crate::session::Session;
use crate::syntax::word::backslashed;

const MAX_INSTRUCTIONS: usize = 256;

pub(super) struct Instruction {
    pub(super) first: Option<Address>,
    pub(super) last: Option<Address>,
    pub(super) negated: bool,
    pub(super) action: Action,
}

impl Instruction {
    /// `0,/pattern/` may end on the first line.
    pub(super) fn starts_open(&self) -> bool {
        matches!((&self.first, &self.last), (Some(Address::Number(0)), Some(Address::Pattern(_))))
    }
}

pub(super) enum Address {
    Number(u64),
    Every {
        first: u64,
        step: u64,
    },
    Last,
    Pattern(Rc<Regex>),
    /// `+N`, which only ends a range.
    Following(u64),
}

pub(super) enum Action {
    /// `end` is the position of the instruction after the closing brace.
    Block {
        end: usize,
    },
    Print,
    PrintNumber,
    Delete,
    Quit,
    QuitSilently,
    Substitute {
        regex: Rc<Regex>,
        template: String,
        first: usize,
        global: bool,
        print: bool,
    },
}

pub(super) fn parse(
    session: &mut Session,
    text: &str,
    dialect: Dialect,
) -> Result<Vec<Instruction>, Failure> {
    let mut parser = Parser { session, rest: text, dialect, last_regex: None };
    let mut script: Vec<Instruction> = Vec::new();
    let mut open_blocks = Vec::new();
    loop {
        parser.rest = parser.rest.trim_start_matches([' ', '\t', '\n', ';']);
        if parser.rest.is_empty() {
            return if open_blocks.is_empty() { Ok(script) } else { Err(invalid("unmatched `{'")) };
        }
        if parser.skip('}') {
            let start: usize = open_blocks.pop().ok_or_else(|| invalid("unexpected `}'"))?;
            script[start].action = Action::Block { end: script.len() };
            continue;
        }
        if script.len() == MAX_INSTRUCTIONS {
            return Err(Failure::refused("the script is too long"));
        }
        let instruction = parser.instruction()?;
        if matches!(instruction.action, Action::Block { .. }) {
            open_blocks.push(script.len());
        } else if !parser.at_end_of_instruction() {
            return Err(invalid("extra characters after command"));
        }
        script.push(instruction);
    }
}

fn invalid(message: &str) -> Failure {
    Failure::error(1, format!("-e expression: {message}"))
}

struct Parser<'a> {
    session: &'a mut Session,
    rest: &'a str,
    dialect: Dialect,
    /// What an empty pattern stands for.
    last_regex: Option<Rc<Regex>>,
}

impl Parser<'_> {
    fn take(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let value = chars.next();
        self.rest = chars.as_str();
        value
    }

    /// Skips blanks, and then `expected` if it is there.
    fn skip(&mut self, expected: char) -> bool {
        self.rest = self.rest.trim_start_matches([' ', '\t']);
        self.rest.strip_prefix(expected).map(|rest| self.rest = rest).is_some()
    }

    fn at_end_of_instruction(&self) -> bool {
        self.rest.trim_start_matches([' ', '\t']).chars().next().is_none_or(|c| ";\n}".contains(c))
    }

    fn number(&mut self) -> Option<u64> {
        let digits = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        let (number, rest) = self.rest.split_at(digits);
        self.rest = rest;
        (digits > 0).then(|| number.parse().unwrap_or(u64::MAX))
    }

    fn instruction(&mut self) -> Result<Instruction, Failure> {
        let first = self.address()?;
        let mut last = None;
        if first.is_some() && self.skip(',') {
            last = if self.skip('+') {
                self.number().map(Address::Following)
            } else {
                self.address()?
            };
            if last.is_none() {
                return Err(invalid("unexpected `,'"));
            }
        }
        let negated = self.skip('!');
        self.rest = self.rest.trim_start_matches([' ', '\t']);
        let instruction = Instruction { first, last, negated, action: self.action()? };
        if matches!(instruction.first, Some(Address::Number(0))) && !instruction.starts_open() {
            return Err(invalid("invalid usage of line address 0"));
        }
        Ok(instruction)
    }

    fn address(&mut self) -> Result<Option<Address>, Failure> {
        if self.skip('$') {
            return Ok(Some(Address::Last));
        }
        if self.skip('/') {
            let pattern = self.delimited('/', true)?;
            let ignore_case = self.skip('I');
            return Ok(Some(Address::Pattern(self.regex(&pattern, ignore_case)?)));
        }
        let Some(first) = self.number() else { return Ok(None) };
        let step = if self.skip('~') { self.number().filter(|&step| step > 0) } else { None };
        Ok(Some(step.map_or(Address::Number(first), |step| Address::Every { first, step })))
    }

    fn action(&mut self) -> Result<Action, Failure> {
        Ok(match self.take().ok_or_else(|| invalid("missing command"))? {
            '{' => Action::Block { end: 0 },
            'p' => Action::Print,
            '=' => Action::PrintNumber,
            'd' => Action::Delete,
            'q' => Action::Quit,
            'Q' => Action::QuitSilently,
            's' => self.substitution()?,
            'w' | 'W' => return Err(Refusal::write("w").into()),
            other => {
                return Err(Failure::refused(format!(
                    "unsupported command '{other}'; these work: p d q Q = s {{ }}, as in sed -n '1,50p'"
                )));
            }
        })
    }

    fn substitution(&mut self) -> Result<Action, Failure> {
        let delimiter = self.take().ok_or_else(|| invalid("unterminated `s' command"))?;
        let pattern = self.delimited(delimiter, true)?;
        let replacement = self.delimited(delimiter, false)?;
        let (mut first, mut global, mut print, mut ignore_case) = (1, false, false, false);
        while !self.at_end_of_instruction() {
            if let Some(number) = self.number() {
                first = number.try_into().unwrap_or(usize::MAX);
                continue;
            }
            match self.take() {
                Some('g') => global = true,
                Some('p') => print = true,
                Some('i' | 'I') => ignore_case = true,
                Some(' ') => {}
                Some('w') => return Err(Refusal::write("w").into()),
                _ => {
                    return Err(Failure::refused(
                        "unsupported option to `s'; these work: g p I NUM",
                    ));
                }
            }
        }
        let regex = self.regex(&pattern, ignore_case)?;
        let template = template(&replacement, regex.captures_len())?;
        Ok(Action::Substitute { regex, template, first, global, print })
    }

    /// Reads up to `delimiter`, which inside a pattern's brackets is an ordinary character.
    fn delimited(&mut self, delimiter: char, is_pattern: bool) -> Result<String, Failure> {
        let unterminated = || invalid("unterminated pattern or replacement");
        let mut text = String::new();
        let mut bracket_start = None;
        loop {
            match self.take().ok_or_else(unterminated)? {
                value if value == delimiter && bracket_start.is_none() => return Ok(text),
                '\\' => match self.take().ok_or_else(unterminated)? {
                    value if value == delimiter => text.push(value),
                    'n' => text.push('\n'),
                    't' => text.push('\t'),
                    'r' => text.push('\r'),
                    ']' if bracket_start.take().is_some() => text.push_str(r"\]"),
                    value => text.extend(['\\', value]),
                },
                value => {
                    let inside = bracket_start.map(|start: usize| &text[start..]);
                    match (value, inside) {
                        ('[', None) if is_pattern => bracket_start = Some(text.len()),
                        (']', Some("[" | "[^")) => {}
                        (']', Some(inside))
                            if inside.ends_with(':') && inside[1..].contains("[:") => {}
                        (']', Some(_)) => bracket_start = None,
                        _ => {}
                    }
                    text.push(value);
                }
            }
        }
    }

    fn regex(&mut self, pattern: &str, ignore_case: bool) -> Result<Rc<Regex>, Failure> {
        if pattern.is_empty() {
            return self
                .last_regex
                .clone()
                .ok_or_else(|| invalid("no previous regular expression"));
        }
        let pattern = translate(pattern, self.dialect).map_err(|error| error.into_failure(1))?;
        let case = if ignore_case { "(?i)" } else { "" };
        let regex = self.session.regex(&format!("{case}{pattern}"))?;
        let regex = regex.map_err(|error| Failure::refused(error.to_string()))?;
        Ok(Rc::clone(self.last_regex.insert(regex)))
    }
}

/// Rewrites a replacement's `&` and `\1` as the regex crate writes them.
fn template(replacement: &str, groups: usize) -> Result<String, Failure> {
    let mut template = String::new();
    for letter in backslashed(replacement) {
        match (letter.value, letter.quoted) {
            ('&', false) => template.push_str("${0}"),
            ('$', _) => template.push_str("$$"),
            (digit @ '0'..='9', true) if usize::from(digit as u8 - b'0') >= groups => {
                return Err(invalid(&format!("invalid reference \\{digit} on `s' command's RHS")));
            }
            (digit @ '0'..='9', true) => template.push_str(&format!("${{{digit}}}")),
            ('U' | 'L' | 'u' | 'l' | 'E', true) => {
                return Err(Failure::refused("changing case in a replacement is not supported"));
            }
            (value, _) => template.push(value),
        }
    }
    Ok(template)
}
