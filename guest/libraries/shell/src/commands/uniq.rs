//! `uniq`.

use super::lines;
use crate::failure::{Exit, Refusal};
use crate::flags::Spec;
use crate::operands::plainly;
use crate::session::Session;

const UNIQ: Spec = Spec {
    switches: &["-c --count", "-d --repeated", "-i --ignore-case", "-u --unique"],
    valued: &[],
};

pub(super) fn uniq(session: &mut Session, words: &[String]) -> Exit {
    let arguments = UNIQ.parse(words)?;
    if let Some(output) = arguments.operands.get(1) {
        return Err(Refusal::write(output).into());
    }
    let same = if arguments.has("-i") { str::eq_ignore_ascii_case } else { str::eq };
    let (text, problem) = session.read_lines(&arguments.operands, plainly)?;
    let mut lines = lines(&text).peekable();
    while let Some(line) = lines.next() {
        let count = 1 + std::iter::from_fn(|| lines.next_if(|next| same(line, next))).count();
        if arguments.has(if count == 1 { "-d" } else { "-u" }) {
            continue;
        }
        if arguments.has("-c") {
            session.streams.print(&format!("{count:7} "));
        }
        session.streams.print_line(line);
    }
    Ok(i32::from(problem.is_some()))
}
