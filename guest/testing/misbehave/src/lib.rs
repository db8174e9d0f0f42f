//! A policy for the host's tests. The query is a script: each line names one thing to do, mostly
//! wrong, and then its arguments. What the policy sees goes to the log.

mod calls;
mod models;

use std::hint::black_box;

use codegrep_guest::{Answer, Batch, Budget, Error, Failure, Request, Span, Status, files, log};

codegrep_guest::policy!(find);

fn find(request: &Request) -> Result<Answer, Failure> {
    let mut answer = Answer::new(Status::Found, 0.9);
    for line in request.query().lines() {
        let (command, rest) = line.split_once(' ').unwrap_or((line, ""));
        let words: Vec<&str> = rest.split(' ').collect();
        match (command, &words[..]) {
            ("status", [status, confidence]) => {
                let status = if *status == "none" { Status::None } else { Status::Uncertain };
                answer = Answer::new(status, confidence.parse()?);
            }
            ("file", _) => answer.add_file(&rest.replace("\\n", "\n"), 0.5),
            ("score", [path, score]) => answer.add_file(path, score.parse()?),
            ("span", [start, end]) => {
                answer.add_span(Span { start: start.parse()?, end: end.parse()? });
            }
            ("alternative", _) => answer.add_alternative(rest, 0.1),
            ("evidence", [path, line, reason]) => answer.add_evidence(path, line.parse()?, reason),
            ("test", _) => answer.add_test(rest),
            ("out-of-turns", _) => answer.ran_out_of(Budget::Turns),
            ("submit", _) => answer.submit(),
            ("run", _) => report(request.run_built_in(rest).map(|ran| ran.candidates().len())),
            ("find", _) => add_matches(&answer, rest)?,

            ("log", _) => log::write(rest),
            ("log-query", _) => {
                log::write(&request.query());
                break;
            }
            ("emit", [name, json]) => log::emit(name, json),
            ("setting", _) => log::write(&format!("{:?}", request.setting(rest))),
            ("granted", _) => log::write(&request.granted(rest).to_string()),
            ("budget", _) => {
                let (turns, calls) = (request.turns_left(), request.calls_per_turn());
                log::write(&format!("{turns} {calls} {}", request.tokens_left()));
            }
            ("count-runs", _) => count_runs(),

            ("fail", _) => return Err(rest.to_owned().into()),
            ("panic", _) => panic!("{rest}"),
            ("trap", _) => std::process::abort(),
            ("recurse", _) => log::write(&recurse(0).to_string()),
            ("loop", _) => loop {
                black_box(());
            },
            ("allocate", _) => drop(black_box(vec![1_u8; rest.parse()?])),
            ("send", [times, bytes]) => {
                let json = format!("\"{}\"", "a".repeat(bytes.parse()?));
                (0..times.parse::<u32>()?).for_each(|_| log::emit("padding", &json));
            }
            ("flood-log", _) => (0..100_000).for_each(|_| log::write("123456789")),
            ("hold", _) => {
                drop((0..rest.parse::<u32>()?).map(|_| Batch::new()).collect::<Vec<_>>())
            }
            ("forge-handle", _) => {
                // SAFETY: nothing in this guest relies on the handle, which the host must refuse.
                let _ = unsafe { Batch::from_handle(9999) }.run();
            }

            ("call", _) => calls::each(&words),
            ("misuse", _) => calls::misuse(rest),
            ("hoard", [path, count]) => calls::hoard(path, count.parse()?),
            ("chat", _) => models::chat(&words),
            ("chat-hot", _) => models::chat_at(rest.parse()?),
            ("embed", _) => models::embed(&words),
            _ => return Err(format!("no such command: {line}").into()),
        }
    }
    Ok(answer)
}

/// What a well-behaved policy does: answers with the lines that hold some text.
fn add_matches(answer: &Answer, text: &str) -> Result<(), Failure> {
    let batch = Batch::new();
    let grep = files::Grep::new(&batch, text);
    batch.run()?;
    for file in grep.outcome()? {
        answer.add_file(&file.path, 1.0);
        for line in file.lines {
            answer.add_span(Span { start: line.number, end: line.number });
        }
    }
    Ok(())
}

fn count_runs() {
    use std::sync::atomic::{AtomicU32, Ordering};
    static RUNS: AtomicU32 = AtomicU32::new(1);
    log::write(&RUNS.fetch_add(1, Ordering::Relaxed).to_string());
}

fn recurse(depth: u64) -> u64 {
    if depth == u64::MAX { 0 } else { recurse(depth + 1).rotate_left(3) ^ depth }
}

/// Logs `ok` and the value, or the error's case.
fn report<T: std::fmt::Debug>(result: Result<T, Error>) {
    log::write(&match result {
        Ok(value) => format!("ok {value:?}"),
        Err(Error::NotGranted(_)) => "not-granted".into(),
        Err(Error::Invalid(_)) => "invalid".into(),
        Err(Error::NotFound(_)) => "not-found".into(),
        Err(Error::Denied(_)) => "denied".into(),
        Err(Error::OverBudget(_)) => "over-budget".into(),
        Err(Error::Other(_)) => "other".into(),
    });
}
