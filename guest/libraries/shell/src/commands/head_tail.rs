//! `head` and `tail`.

use crate::failure::{Exit, Failure};
use crate::flags::{Arguments, Spec};
use crate::operands::Problem;
use crate::session::Session;

const FLAGS: Spec = Spec {
    switches: &["-q --quiet --silent", "-v --verbose"],
    valued: &["-n --lines -NUM", "-c --bytes"],
};

struct Amount {
    count: usize,
    in_bytes: bool,
    sign: Option<char>,
}

impl Amount {
    fn new(arguments: &Arguments) -> Result<Self, Failure> {
        let flag = arguments.last_of(&["-n", "-c"]).unwrap_or("-n");
        let value = arguments.value(flag).unwrap_or("10");
        let in_bytes = flag == "-c";
        let count: u64 = value.strip_prefix('-').unwrap_or(value).parse().map_err(|_| {
            let unit = if in_bytes { "bytes" } else { "lines" };
            Failure::error(1, format!("invalid number of {unit}: ‘{value}’"))
        })?;
        let sign = value.chars().next().filter(|first| !first.is_ascii_digit());
        Ok(Self { count: count.try_into().unwrap_or(usize::MAX), in_bytes, sign })
    }

    /// The offset after the first `count` lines or bytes.
    fn after_first(&self, text: &str, count: usize) -> usize {
        if self.in_bytes {
            return text.floor_char_boundary(count);
        }
        text.split_inclusive('\n').take(count).map(str::len).sum()
    }

    /// The offset before the last lines or bytes.
    fn before_last(&self, text: &str) -> usize {
        if self.in_bytes {
            return text.ceil_char_boundary(text.len().saturating_sub(self.count));
        }
        text.len() - text.split_inclusive('\n').rev().take(self.count).map(str::len).sum::<usize>()
    }
}

pub(super) fn head(session: &mut Session, words: &[String]) -> Exit {
    let arguments = FLAGS.parse(words)?;
    let amount = Amount::new(&arguments)?;
    let mut had_enough = false;
    let status = print_parts(session, &arguments, |text| {
        if amount.sign == Some('-') {
            return &text[..amount.before_last(text)];
        }
        let end = amount.after_first(text, amount.count);
        had_enough = end < text.len();
        &text[..end]
    });
    session.streams.input_sufficed = had_enough && arguments.operands.is_empty();
    status
}

pub(super) fn tail(session: &mut Session, words: &[String]) -> Exit {
    let mut arguments = FLAGS.parse(words)?;
    // The old form, `tail +5`.
    if arguments.flags.is_empty() && words.first().is_some_and(|word| word.starts_with('+')) {
        arguments.flags.push(("-n", arguments.operands.remove(0)));
    }
    let amount = Amount::new(&arguments)?;
    print_parts(session, &arguments, |text| match amount.sign {
        Some('+') => &text[amount.after_first(text, amount.count.saturating_sub(1))..],
        _ => &text[amount.before_last(text)..],
    })
}

fn print_parts(
    session: &mut Session,
    arguments: &Arguments,
    mut part: impl FnMut(&str) -> &str,
) -> Exit {
    let several = arguments.operands.len() > 1;
    let headers = arguments.last_of(&["-q", "-v"]).map_or(several, |flag| flag == "-v");
    let mut gap = "";
    let mut status = 0;
    for operand in session.open_to_read(&arguments.operands)? {
        let name = if operand.name == "-" { "standard input" } else { &operand.name };
        let text = session.read(&operand)?;
        let opened = !matches!(text, Err(Problem::Missing | Problem::NotAFolder));
        if headers && opened {
            session.streams.print_line(&format!("{gap}==> {name} <=="));
            gap = "\n";
        }
        match text {
            Ok(text) => session.streams.print(part(&text)),
            Err(problem) => {
                let message = if opened {
                    format!("error reading '{name}': {problem}")
                } else {
                    format!("cannot open '{name}' for reading: {problem}")
                };
                session.complain_of(&problem, &message);
                status = 1;
            }
        }
    }
    Ok(status)
}
