//! Parses the tests and actions of `find`.

use std::cmp::Ordering;
use std::rc::Rc;

use regex::Regex;

use crate::failure::{Failure, Refusal};
use crate::pattern::Glob;
use crate::pattern::posix::{Dialect, translate};
use crate::session::Session;

const MAX_DEPTH: usize = 32;
const MAX_WORDS: usize = 1000;
const MAX_COMMANDS: usize = 8;
const SUPPORTED: &str = "-name -iname -path -ipath -regex -iregex -regextype -type -size -empty \
    -maxdepth -mindepth -not -a -o -prune -print -print0 -quit -exec";

pub(super) struct Plan {
    pub(super) expression: Expression,
    pub(super) commands: Vec<Command>,
    pub(super) min_depth: usize,
    pub(super) max_depth: usize,
}

pub(super) struct Command {
    pub(super) words: Vec<String>,
    /// It ended with `{} +`, which `words` lacks.
    pub(super) gathers: bool,
}

pub(super) enum Expression {
    Test(Test),
    Not(Box<Expression>),
    All(Vec<Expression>),
    Any(Vec<Expression>),
    Prune,
    Quit,
    /// Prints the path and then this.
    Print(char),
    /// A position in the plan's commands.
    Run(usize),
}

pub(super) enum Test {
    Always(bool),
    Glob { glob: Glob, whole_path: bool, ignore_case: bool },
    Regex(Rc<Regex>),
    Type(String),
    Size { order: Ordering, count: u64, unit: u64 },
    Empty,
}

const TRUE: Expression = Expression::Test(Test::Always(true));

pub(super) fn parse(session: &mut Session, words: &[String]) -> Result<Plan, Failure> {
    if words.len() > MAX_WORDS {
        return Err(Failure::refused("the expression is too long; quote its patterns"));
    }
    let plan = Plan { expression: TRUE, commands: Vec::new(), min_depth: 0, max_depth: usize::MAX };
    let mut parser = Parser { session, words, plan, dialect: Dialect::Emacs, prints: false };
    let mut expression = if words.is_empty() { TRUE } else { parser.any(0)? };
    if !parser.words.is_empty() {
        return Err(invalid("you have too many ')'"));
    }
    if !parser.prints && parser.plan.commands.is_empty() {
        expression = Expression::All(vec![expression, Expression::Print('\n')]);
    }
    Ok(Plan { expression, ..parser.plan })
}

fn invalid(message: impl Into<String>) -> Failure {
    Failure::error(1, message)
}

struct Parser<'a> {
    session: &'a mut Session,
    words: &'a [String],
    plan: Plan,
    dialect: Dialect,
    prints: bool,
}

impl<'a> Parser<'a> {
    fn next_is(&self, choices: &[&str]) -> bool {
        self.words.first().is_some_and(|word| choices.contains(&word.as_str()))
    }

    fn skip(&mut self, choices: &[&str]) -> bool {
        self.next_is(choices) && self.words.split_off_first().is_some()
    }

    fn value(&mut self, flag: &str) -> Result<&'a str, Failure> {
        let value = self.words.split_off_first().map(String::as_str);
        value.ok_or_else(|| invalid(format!("missing argument to `{flag}'")))
    }

    fn any(&mut self, depth: usize) -> Result<Expression, Failure> {
        let mut choices = vec![self.all(depth)?];
        while self.skip(&["-o", "-or"]) {
            choices.push(self.all(depth)?);
        }
        Ok(Expression::Any(choices))
    }

    fn all(&mut self, depth: usize) -> Result<Expression, Failure> {
        let mut parts = vec![self.one(depth)?];
        while !self.words.is_empty() && !self.next_is(&["-o", "-or", ")"]) {
            self.skip(&["-a", "-and"]);
            parts.push(self.one(depth)?);
        }
        Ok(Expression::All(parts))
    }

    fn one(&mut self, depth: usize) -> Result<Expression, Failure> {
        if depth > MAX_DEPTH {
            return Err(Failure::refused("the expression is too deeply nested"));
        }
        let word = self.words.split_off_first().map_or(")", String::as_str);
        Ok(match word {
            ")" | "-o" | "-or" | "-a" | "-and" => {
                return Err(invalid("invalid expression; an operator lacks its operand"));
            }
            "!" | "-not" => Expression::Not(Box::new(self.one(depth + 1)?)),
            "(" => {
                let inner = self.any(depth + 1)?;
                if !self.skip(&[")"]) {
                    return Err(invalid("invalid expression; a '(' is not closed"));
                }
                inner
            }
            "-prune" => Expression::Prune,
            "-quit" => Expression::Quit,
            "-print" | "-print0" => {
                self.prints = true;
                Expression::Print(if word == "-print" { '\n' } else { '\0' })
            }
            "-exec" => self.command()?,
            "-maxdepth" | "-mindepth" | "-regextype" => self.set_option(word).map(|()| TRUE)?,
            "-delete" | "-fls" | "-fprint" | "-fprint0" | "-fprintf" => {
                return Err(Refusal::write(word).into());
            }
            _ => Expression::Test(self.test(word)?),
        })
    }

    fn set_option(&mut self, flag: &str) -> Result<(), Failure> {
        let value = self.value(flag)?;
        let depth = || {
            value.parse().map_err(|_| invalid(format!("invalid argument `{value}' to `{flag}'")))
        };
        match (flag, value.trim_start_matches("posix-")) {
            ("-maxdepth", _) => self.plan.max_depth = depth()?,
            ("-mindepth", _) => self.plan.min_depth = depth()?,
            (_, "extended" | "egrep" | "awk") => self.dialect = Dialect::Extended,
            (_, "basic" | "grep" | "sed") => self.dialect = Dialect::Basic,
            (_, "emacs") => self.dialect = Dialect::Emacs,
            _ => return Err(Failure::refused("unsupported -regextype; use posix-extended")),
        }
        Ok(())
    }

    fn test(&mut self, flag: &str) -> Result<Test, Failure> {
        let ignore_case = flag.starts_with("-i");
        Ok(match flag {
            "-true" | "-false" => Test::Always(flag == "-true"),
            "-empty" => Test::Empty,
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" | "-iwholename" => {
                let pattern = self.value(flag)?;
                let pattern = if ignore_case { &pattern.to_lowercase() } else { pattern };
                let whole_path = !matches!(flag, "-name" | "-iname");
                Test::Glob { glob: Glob::parse(pattern), whole_path, ignore_case }
            }
            "-regex" | "-iregex" => {
                let pattern =
                    translate(self.value(flag)?, self.dialect).map_err(|e| e.into_failure(1))?;
                let case = if ignore_case { "(?i)" } else { "" };
                let regex = self.session.regex(&format!("{case}^(?:{pattern})$"))?;
                Test::Regex(regex.map_err(|error| Failure::refused(error.to_string()))?)
            }
            "-type" => match self.value(flag)? {
                types if types.split(',').all(|t| matches!(t, "f" | "d")) => {
                    Test::Type(types.into())
                }
                _ => return Err(Failure::refused("only -type f and -type d are supported")),
            },
            "-size" => {
                let value = self.value(flag)?;
                size(value)
                    .ok_or_else(|| invalid(format!("invalid argument `{value}' to `-size'")))?
            }
            _ if flag.starts_with('-') => {
                let message = format!("unsupported predicate `{flag}'; these work: {SUPPORTED}");
                return Err(Failure::refused(message));
            }
            _ => {
                return Err(invalid(format!(
                    "paths must precede expression: `{flag}'; is a pattern not quoted?"
                )));
            }
        })
    }

    fn command(&mut self) -> Result<Expression, Failure> {
        let words = self.words;
        let ends = |&at: &usize| words[at] == ";" || (words[at] == "+" && words[at - 1] == "{}");
        let end =
            (1..words.len()).find(ends).ok_or_else(|| invalid("missing argument to `-exec'"))?;
        if self.plan.commands.len() == MAX_COMMANDS {
            return Err(Failure::refused("too many -exec actions"));
        }
        let gathers = words[end] == "+";
        self.plan
            .commands
            .push(Command { words: words[..end - usize::from(gathers)].to_vec(), gathers });
        self.words = &words[end + 1..];
        Ok(Expression::Run(self.plan.commands.len() - 1))
    }
}

fn size(text: &str) -> Option<Test> {
    let (order, text) = match text.split_at_checked(1)? {
        ("+", rest) => (Ordering::Greater, rest),
        ("-", rest) => (Ordering::Less, rest),
        _ => (Ordering::Equal, text),
    };
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = match &text[digits.len()..] {
        "c" => 1,
        "" | "b" => 512,
        "k" => 1 << 10,
        "M" => 1 << 20,
        "G" => 1 << 30,
        _ => return None,
    };
    Some(Test::Size { order, count: digits.parse().ok()?, unit })
}
