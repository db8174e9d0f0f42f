//! `sed`, with the commands that select, change and print lines.

mod script;

use std::borrow::Cow;

use self::script::{Action, Address, Instruction};
use crate::failure::{Exit, Failure, Refusal};
use crate::flags::Spec;
use crate::operands::Problem;
use crate::pattern::posix::Dialect;
use crate::pattern::replace;
use crate::session::Session;
use crate::streams::Streams;

const SED: Spec = Spec {
    switches: &["-n --quiet --silent", "-E -r --regexp-extended", "-s --separate"],
    valued: &["-e --expression"],
};

pub(super) fn sed(session: &mut Session, words: &[String]) -> Exit {
    let edits = |word: &String| match word.strip_prefix('-') {
        Some(flags) => {
            flags.starts_with("-in-place")
                || flags.trim_start_matches(['n', 'E', 'r', 's']).starts_with('i')
        }
        None => false,
    };
    if words.iter().any(edits) {
        return Err(Refusal::write("-i").into());
    }
    let mut arguments = SED.parse(words)?;
    let text = if arguments.has("-e") {
        Vec::from_iter(arguments.values("-e")).join("\n")
    } else if arguments.operands.is_empty() {
        return Err(Failure::error(1, "a script is required, as in sed -n '1,50p' FILE"));
    } else {
        arguments.operands.remove(0)
    };
    let dialect = if arguments.has("-E") { Dialect::Extended } else { Dialect::Basic };
    let script = script::parse(session, &text, dialect)?;

    let files = &arguments.operands;
    let separate = arguments.has("-s") && !files.is_empty();
    let inputs = if separate { files.chunks(1).collect() } else { vec![&files[..]] };
    let mut editor = Editor { script: &script, quiet: arguments.has("-n"), owes_line_end: false };
    let mut status = 0;
    for names in inputs {
        let (text, problem) = session.read_lines(names, |name, problem| match problem {
            Problem::IsAFolder => format!("read error on {name}: {problem}"),
            _ => format!("can't read {name}: {problem}"),
        })?;
        if let Some(problem) = problem {
            status = if problem == Problem::IsAFolder { 4 } else { 2 };
        }
        if editor.edit(&mut session.streams, &text)? == Flow::Quit {
            break;
        }
    }
    Ok(status)
}

#[derive(PartialEq)]
enum Flow {
    Continue,
    Quit,
}

struct Line<'a> {
    text: Cow<'a, str>,
    number: u64,
    is_last: bool,
    has_end: bool,
}

struct Editor<'a> {
    script: &'a [Instruction],
    quiet: bool,
    /// The last thing printed was a line that had no end in the input.
    owes_line_end: bool,
}

impl Editor<'_> {
    fn edit(&mut self, streams: &mut Streams, text: &str) -> Result<Flow, Refusal> {
        // For each instruction, the line at which its open range began.
        let mut ranges: Vec<_> = self.script.iter().map(|i| i.starts_open().then_some(0)).collect();
        let mut lines = text.split_inclusive('\n').zip(1..).peekable();
        while let Some((whole, number)) = lines.next() {
            let text = whole.strip_suffix('\n');
            let (is_last, has_end) = (lines.peek().is_none(), text.is_some());
            let line = Line { text: text.unwrap_or(whole).into(), number, is_last, has_end };
            if self.edit_line(streams, line, &mut ranges)? == Flow::Quit || streams.is_full() {
                return Ok(Flow::Quit);
            }
        }
        Ok(Flow::Continue)
    }

    fn edit_line(
        &mut self,
        streams: &mut Streams,
        mut line: Line,
        ranges: &mut [Option<u64>],
    ) -> Result<Flow, Refusal> {
        let mut flow = Flow::Continue;
        let mut next = 0;
        while flow == Flow::Continue
            && let Some(instruction) = self.script.get(next)
        {
            let applies = selects(instruction, &line, &mut ranges[next]) != instruction.negated;
            next += 1;
            match &instruction.action {
                Action::Block { end } if !applies => next = *end,
                Action::Block { .. } => {}
                _ if !applies => {}
                Action::Print => self.print(streams, &line.text, line.has_end),
                Action::PrintNumber => self.print(streams, &line.number.to_string(), true),
                Action::Delete => return Ok(Flow::Continue),
                Action::Quit => flow = Flow::Quit,
                Action::QuitSilently => return Ok(Flow::Quit),
                Action::Substitute { regex, template, first, global, print } => {
                    let chosen = |nth| nth == *first || (*global && nth > *first);
                    if let Some(changed) = replace(regex, &line.text, template, chosen)? {
                        line.text = changed.into();
                        if *print {
                            self.print(streams, &line.text, line.has_end);
                        }
                    }
                }
            }
        }
        if !self.quiet {
            self.print(streams, &line.text, line.has_end);
        }
        Ok(flow)
    }

    fn print(&mut self, streams: &mut Streams, text: &str, with_end: bool) {
        if std::mem::replace(&mut self.owes_line_end, !with_end) {
            streams.print("\n");
        }
        streams.print(text);
        streams.print(if with_end { "\n" } else { "" });
    }
}

fn selects(instruction: &Instruction, line: &Line, range: &mut Option<u64>) -> bool {
    let Some(first) = &instruction.first else { return true };
    let Some(last) = &instruction.last else { return matches(first, line) };
    let began = match *range {
        Some(began) => began,
        None if matches(first, line) => line.number,
        None => return false,
    };
    let last_number = match *last {
        Address::Number(number) => Some(number),
        Address::Following(count) => Some(began.saturating_add(count)),
        _ => None,
    };
    // A pattern never ends a range on the line that began it.
    let ends = last_number
        .map_or_else(|| began < line.number && matches(last, line), |n| n <= line.number);
    *range = (!ends).then_some(began);
    // The range's last line may have been deleted before this instruction saw it.
    began == line.number || last_number.is_none_or(|number| line.number <= number)
}

fn matches(address: &Address, line: &Line) -> bool {
    match *address {
        Address::Number(number) => line.number == number,
        Address::Every { first, step } => {
            line.number.checked_sub(first).is_some_and(|since| since.is_multiple_of(step))
        }
        Address::Last => line.is_last,
        Address::Pattern(ref regex) => regex.is_match(&line.text),
        Address::Following(_) => false,
    }
}
