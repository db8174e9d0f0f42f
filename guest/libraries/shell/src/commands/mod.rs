//! The commands, and how one is started.

mod cat;
mod cut;
mod directory;
mod echo;
mod find;
mod head_tail;
mod ls;
pub(crate) mod search;
mod sed;
mod sort;
mod uniq;
mod wc;
mod xargs;

use crate::failure::{Exit, Failure, Refusal};
use crate::session::Session;
use crate::streams::Input;

/// `find | xargs` inside `find -exec` is as deep as a sensible line goes.
const MAX_NESTED_COMMANDS: usize = 4;
/// What starting a command costs, in the steps of a walk.
const STEPS_PER_COMMAND: usize = 20;

type Program = fn(&mut Session, &[String]) -> Exit;

const PROGRAMS: &[(&str, Program)] = &[
    ("rg", search::rg),
    ("grep", search::grep),
    ("egrep", search::grep),
    ("fgrep", search::grep),
    ("find", find::find),
    ("ls", ls::ls),
    ("cat", cat::cat),
    ("head", head_tail::head),
    ("tail", head_tail::tail),
    ("sed", sed::sed),
    ("wc", wc::wc),
    ("nl", cat::nl),
    ("sort", sort::sort),
    ("uniq", uniq::uniq),
    ("cut", cut::cut),
    ("xargs", xargs::xargs),
    ("echo", echo::echo),
    ("cd", directory::cd),
    ("pwd", directory::pwd),
    ("true", |_, _| Ok(0)),
    ("false", |_, _| Ok(1)),
];

/// Runs the command that the first word names.
pub(crate) fn run(session: &mut Session, words: &[String]) -> Result<i32, Refusal> {
    let Some((name, arguments)) = words.split_first() else { return Ok(0) };
    let Some(&(name, program)) = PROGRAMS.iter().find(|(known, _)| known == name) else {
        let refusal = not_found(name);
        return Err(if session.programs.is_empty() { refusal.by("bash") } else { refusal });
    };
    session.programs.push(name);
    let status = match program(session, arguments) {
        Ok(status) => Ok(status),
        Err(Failure::Error { message, status }) => {
            session.complain(&message);
            Ok(status)
        }
        Err(Failure::Refused(refusal)) => Err(refusal.by(name)),
    };
    session.programs.pop();
    status
}

/// Runs a command for `xargs` or `find -exec`, with nothing on its input.
fn spawn(session: &mut Session, words: &[String]) -> Result<i32, Refusal> {
    if session.programs.len() == MAX_NESTED_COMMANDS {
        return Err(Refusal::new("commands are too deeply nested"));
    }
    session.spend(STEPS_PER_COMMAND + words.len())?;
    let input = std::mem::replace(&mut session.streams.input, Input::Null);
    let status = session.isolated(|session| run(session, words));
    session.streams.input = input;
    status
}

fn not_found(name: &str) -> Refusal {
    let advice = match name {
        "awk" => "Try sed -n 'START,ENDp' or cut. ",
        "git" => "Try rg, or rg --files. ",
        "tree" => "Try find . -maxdepth 2. ",
        "less" | "more" => "Try sed -n 'START,ENDp'. ",
        _ => "",
    };
    let names: Vec<_> = PROGRAMS.iter().map(|(name, _)| *name).collect();
    let names = names.join(", ");
    Refusal {
        message: format!("{name}: command not found\n{advice}This read-only shell has: {names}."),
        status: 127,
    }
}

/// The lines of a text, without their ends. Unlike `str::lines`, it keeps a carriage return.
fn lines(text: &str) -> std::str::SplitTerminator<'_, char> {
    text.split_terminator('\n')
}
