//! `cat` and `nl`.

use super::lines;
use crate::failure::{Exit, Failure};
use crate::flags::Spec;
use crate::operands::plainly;
use crate::session::Session;

const CAT: Spec =
    Spec { switches: &["-n --number", "-b --number-nonblank", "-s --squeeze-blank"], valued: &[] };

const NL: Spec = Spec {
    switches: &[],
    valued: &[
        "-b --body-numbering",
        "-n --number-format",
        "-s --number-separator",
        "-v --starting-line-number",
        "-w --number-width",
    ],
};

pub(super) fn cat(session: &mut Session, words: &[String]) -> Exit {
    let arguments = CAT.parse(words)?;
    let (all, nonblank, squeeze) = (arguments.has("-n"), arguments.has("-b"), arguments.has("-s"));
    let mut status = 0;
    let mut number = 0_u64;
    // A file's last line runs on into the next file if it has no end.
    let (mut at_line_start, mut after_blank) = (true, false);
    for operand in session.open_to_read(&arguments.operands)? {
        if session.streams.is_full() {
            break;
        }
        let text = match session.read(&operand)? {
            Ok(text) => text,
            Err(problem) => {
                session.complain_of(&problem, &plainly(&operand.name, &problem));
                status = 1;
                continue;
            }
        };
        for line in text.split_inclusive('\n') {
            let blank = at_line_start && line == "\n";
            if std::mem::replace(&mut after_blank, blank) && blank && squeeze {
                continue;
            }
            if at_line_start && if nonblank { !blank } else { all } {
                number += 1;
                session.streams.print(&format!("{number:6}\t"));
            }
            session.streams.print(line);
            at_line_start = line.ends_with('\n');
        }
    }
    Ok(status)
}

pub(super) fn nl(session: &mut Session, words: &[String]) -> Exit {
    let arguments = NL.parse(words)?;
    let is_numbered: fn(&str) -> bool = match arguments.value("-b").unwrap_or("t") {
        "a" => |_| true,
        "t" => |line| !line.is_empty(),
        other => {
            return Err(Failure::refused(format!("unsupported style '{other}'; use -ba or -bt")));
        }
    };
    let format: fn(i64, usize) -> String = match arguments.value("-n").unwrap_or("rn") {
        "ln" => |number, width| format!("{number:<width$}"),
        "rn" => |number, width| format!("{number:width$}"),
        "rz" => |number, width| format!("{number:0width$}"),
        other => {
            return Err(Failure::refused(format!("invalid format '{other}'; use ln, rn or rz")));
        }
    };
    let separator = arguments.value("-s").unwrap_or("\t");
    let width = usize::from(arguments.number::<u8>("-w")?.unwrap_or(6));
    let mut number = i64::from(arguments.number::<i32>("-v")?.unwrap_or(1));
    let (text, problem) = session.read_lines(&arguments.operands, plainly)?;
    for line in lines(&text) {
        if is_numbered(line) {
            session.streams.print(&(format(number, width) + separator));
            number += 1;
        } else {
            session.streams.print(&" ".repeat(width + separator.len()));
        }
        session.streams.print_line(line);
    }
    Ok(i32::from(problem.is_some()))
}
