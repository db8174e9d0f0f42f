use codegrep_guest::{Batch, files, history, outline, terms};

use crate::report;

/// Runs one batch with a call for each `KIND:ARGUMENT`, and reports how much each returned.
pub(crate) fn each(words: &[&str]) {
    let batch = Batch::new();
    let reports: Vec<_> = words.iter().map(|word| add(&batch, word)).collect();
    let _ = batch.run();
    reports.into_iter().for_each(|report| report());
}

fn add(batch: &Batch, word: &str) -> Box<dyn FnOnce()> {
    let (kind, argument) = word.split_once(':').unwrap_or((word, ""));
    match kind {
        "grep" => {
            let call = files::Grep::new(batch, argument);
            Box::new(move || report(call.outcome().map(|files| (files.len(), call.selected()))))
        }
        "glob" => {
            let call = files::Glob::new(batch, argument);
            Box::new(move || report(call.outcome().map(|entries| entries.len())))
        }
        "read" => {
            let call = files::Read::new(batch, argument);
            Box::new(move || report(call.outcome().map(|excerpt| excerpt.total_lines)))
        }
        "terms" => {
            let call = terms::Count::new(batch);
            call.add_term(&[argument.to_owned()], false);
            let hits = |files: Vec<terms::FileTerms>| files.iter().flat_map(|f| &f.hits).count();
            Box::new(move || report(call.outcome().map(hits)))
        }
        "outline" => {
            let call = outline::Definitions::new(batch, &[argument.to_owned()]);
            let count = |mut files: Vec<Result<Vec<_>, _>>| files.remove(0).map(|all| all.len());
            Box::new(move || report(call.outcome().and_then(count)))
        }
        "commits" => {
            let call = history::Commits::new(batch, 10);
            Box::new(move || report(call.outcome().map(|commits| commits.len())))
        }
        "changes" => {
            let call = history::Changes::new(batch, &[0]);
            Box::new(move || report(call.outcome().map(|changes| changes[0].paths.len())))
        }
        _ => panic!("no such call: {word}"),
    }
}

/// Uses a batch or a call at the wrong time.
pub(crate) fn misuse(how: &str) {
    let batch = Batch::new();
    let glob = files::Glob::new(&batch, "*");
    let outcome = || report(glob.outcome().map(drop));
    if how == "early-outcome" {
        return outcome();
    }
    drop(files::Glob::new(&batch, "dropped"));
    let _ = batch.run();
    match how {
        "second-run" => report(batch.run()),
        "second-outcome" => (0..2).for_each(|_| outcome()),
        "late-option" => glob.set_max_entries(1),
        "late-call" => drop(files::Glob::new(&batch, "*")),
        _ => panic!("no such misuse: {how}"),
    }
}

/// Reads a file many times, and leaves every outcome with the host.
pub(crate) fn hoard(path: &str, count: u32) {
    let batch = Batch::new();
    let _held: Vec<_> = (0..count).map(|_| files::Read::new(&batch, path)).collect();
    let _ = batch.run();
}
