//! `wc`.

use crate::failure::Exit;
use crate::flags::Spec;
use crate::operands::{Problem, Source, plainly};
use crate::session::Session;

const WC: Spec =
    Spec { switches: &["-l --lines", "-w --words", "-m --chars", "-c --bytes"], valued: &[] };

/// The least width of a column if some input's size is not known beforehand.
const STREAM_WIDTH: usize = 7;

pub(super) fn wc(session: &mut Session, words: &[String]) -> Exit {
    let arguments = WC.parse(words)?;
    let mut columns = vec!["-l", "-w", "-m", "-c"];
    columns.retain(|&c| if arguments.flags.is_empty() { c != "-m" } else { arguments.has(c) });
    let operands = session.open_to_read(&arguments.operands)?;
    let tree = session.repository.tree()?;
    let size = |source: &Source| match source {
        Source::Node(node) if !node.is_folder => Some(tree.bytes(*node)),
        _ => None,
    };

    let sources = operands.iter().map(|operand| &operand.source);
    let mut width = sources.clone().filter_map(size).sum::<u64>().to_string().len();
    if operands.len() == 1 && columns.len() == 1 {
        width = 1;
    } else if sources.into_iter().any(|s| size(s).is_none() && !matches!(s, Source::Bad(_))) {
        width = width.max(STREAM_WIDTH);
    }
    let row = |counts: &[u64], name: Option<&str>| {
        let cells = counts.iter().map(|count| format!("{count:width$}"));
        Vec::from_iter(cells.chain(name.map(str::to_owned))).join(" ")
    };

    let mut status = 0;
    let mut totals = vec![0; columns.len()];
    for operand in &operands {
        let bytes = size(&operand.source);
        let needs_text = bytes.is_none() || columns != ["-c"];
        let text = match if needs_text { session.read(operand)? } else { Ok("".into()) } {
            Ok(text) => text,
            Err(problem) => {
                session.complain_of(&problem, &plainly(&operand.name, &problem));
                status = 1;
                if problem != Problem::IsAFolder {
                    continue;
                }
                "".into()
            }
        };
        let count = |&column: &&str| match column {
            "-l" => text.bytes().filter(|&byte| byte == b'\n').count() as u64,
            "-w" => text.split_whitespace().count() as u64,
            "-m" => text.chars().count() as u64,
            _ => bytes.unwrap_or(text.len() as u64),
        };
        let counts: Vec<_> = columns.iter().map(count).collect();
        totals.iter_mut().zip(&counts).for_each(|(total, count)| *total += count);
        let name = (!arguments.operands.is_empty()).then_some(operand.name.as_str());
        session.streams.print_line(&row(&counts, name));
    }
    if operands.len() > 1 {
        session.streams.print_line(&row(&totals, Some("total")));
    }
    Ok(status)
}
