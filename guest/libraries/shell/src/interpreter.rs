//! Runs a parsed command line: lists, pipelines and redirections.

use std::rc::Rc;

use crate::commands;
use crate::failure::Refusal;
use crate::operands::NULL_DEVICE;
use crate::session::Session;
use crate::streams::{Input, Sink};
use crate::syntax::{Body, Command, Condition, Redirect, Script, Stream, expand};

pub(crate) fn run(session: &mut Session, script: &Script) -> i32 {
    let mut status = 0;
    for step in script {
        let runs = match step.condition {
            Condition::Always => true,
            Condition::AfterSuccess => status == 0,
            Condition::AfterFailure => status != 0,
        };
        if runs {
            status = match run_pipeline(session, &step.pipeline) {
                Ok(status) if step.negated => i32::from(status == 0),
                Ok(status) => status,
                Err(refusal) => session.report(refusal),
            };
        }
    }
    status
}

/// Runs the commands one after another, each on all the output of the one before.
fn run_pipeline(session: &mut Session, commands: &[Command]) -> Result<i32, Refusal> {
    if let [command] = commands {
        return run_command(session, command);
    }
    let (input, output) = (session.streams.input.clone(), session.streams.output);
    let mut status = Ok(0);
    let mut input_was_cut = false;
    for (index, command) in commands.iter().enumerate() {
        let is_last = index + 1 == commands.len();
        session.streams.output = if is_last { output } else { session.streams.open_pipe() };
        session.streams.input_sufficed = false;
        status = session.isolated(|session| run_command(session, command));
        if input_was_cut && !session.streams.input_sufficed {
            session
                .streams
                .notice("bash: a pipe was cut, so the result is partial; narrow the search");
        }
        if !is_last {
            let pipe = session.streams.close_pipe();
            input_was_cut = pipe.cut;
            session.streams.input = Input::Pipe(Rc::from(pipe.text));
        }
        if status.is_err() {
            break;
        }
    }
    (session.streams.input, session.streams.output) = (input, output);
    status
}

fn run_command(session: &mut Session, command: &Command) -> Result<i32, Refusal> {
    let input = session.streams.input.clone();
    let sinks = (session.streams.output, session.streams.errors);
    let status = redirect_and_run(session, command);
    (session.streams.output, session.streams.errors) = sinks;
    if command.redirects.iter().any(|redirect| matches!(redirect, Redirect::Input(_))) {
        session.streams.input = input;
    }
    status
}

fn redirect_and_run(session: &mut Session, command: &Command) -> Result<i32, Refusal> {
    for redirect in &command.redirects {
        match redirect {
            Redirect::Input(path) if path == NULL_DEVICE => session.streams.input = Input::Null,
            Redirect::Input(path) => match session.locate(path).map_err(|r| r.by("bash"))? {
                Ok(node) => session.streams.input = Input::File(node),
                Err(problem) => {
                    session.complain(&format!("{path}: {problem}"));
                    return Ok(1);
                }
            },
            Redirect::Discard(stream) => *sink(session, *stream) = Sink::Null,
            Redirect::Join { from, to } => *sink(session, *from) = *sink(session, *to),
        }
    }
    match &command.body {
        Body::Simple(words) => {
            let words = expand(session, words).map_err(|refusal| refusal.by("bash"))?;
            session.repository.expect_nothing();
            commands::run(session, &words)
        }
        Body::Group(script) => Ok(run(session, script)),
        Body::Subshell(script) => Ok(session.isolated(|session| run(session, script))),
    }
}

fn sink(session: &mut Session, stream: Stream) -> &mut Sink {
    match stream {
        Stream::Output => &mut session.streams.output,
        Stream::Errors => &mut session.streams.errors,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::testing::{Memory, seeded, shell};

    #[test]
    fn a_cut_pipe_is_reported_unless_head_had_enough() {
        let mut shell = shell(Memory::new([("big", "0123456789\n".repeat(500_000))]));
        assert_eq!(shell.run("cat big big | head -1").text, "0123456789\n");
        assert!(shell.run("cat big big | wc -l").text.contains("a pipe was cut"));
        assert!(shell.run("cat big big | tail -2 | head -1").text.contains("a pipe was cut"));
    }

    const WORDS: &str = "rg grep find ls cat head tail sed wc nl sort uniq cut xargs echo cd | | ; \
        && ( ) ! -n -c -A1 -o -v -r -e -I{} -d -f2- -k2,1n -t py -name -exec {} \\; + -size -1 0 \
        4294967296 . .. a a/é.py * {a,é} é '' '\\(' '[' s/./é&/g 2,1p $p 2>&1 < \" \\ $'\\x'";

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, ..seeded() })]

        #[test]
        fn no_line_panics_or_leaves_the_root(
            command in prop::sample::select(Vec::from_iter(WORDS.split(' ').take(16))),
            words in prop::collection::vec(prop::sample::select(Vec::from_iter(WORDS.split(' '))), 0..7),
        ) {
            let mut shell = shell(Memory::new([("a/é.py", "é a\n\n1 é"), ("b", "")]));
            shell.run(&format!("cat a/* | {command} {0}\n{command} {0}", words.join(" ")));
            prop_assert!(matches!(shell.cwd(), "/repo" | "/repo/a"));
        }
    }
}
