//! Where a pasted error or a failed test leads. The weights are fitted on issues, of which too few
//! are only that, so a rule puts these files first.

use std::cmp::Reverse;

use codegrep_guest::files::Read;
use codegrep_guest::paths::{self, Role};
use codegrep_guest::{Batch, Error, Span, words};

use crate::Location;
use crate::corpus::{Corpus, module_name};
use crate::issue::{Issue, Spot};
use crate::signals::named::{self, Pointer};
use crate::signals::tested;
use crate::verdict::{MAX_FILES, MAX_GUESS};

/// A bare name that more files have says too little.
const MAX_NAMESAKES: usize = 3;
const MAX_READS: usize = 30;

pub(crate) struct Target {
    pub(crate) row: usize,
    /// Empty if only the file is known.
    pub(crate) lines: Vec<u32>,
    /// Its place in the answer, which it shares with the namesakes that fit its first spot.
    pub(crate) rank: usize,
}

pub(crate) fn of(issue: &Issue, corpus: &Corpus, pointers: &[Pointer]) -> Vec<Target> {
    match of_spots(issue, corpus) {
        targets if targets.is_empty() && issue.is_test_report => of_failed_test(corpus, pointers),
        targets => targets,
    }
}

/// The first locations are the targets. Each is a good guess, but only `found` if the ranking
/// `agrees`: where an error shows is not always where to mend it.
pub(crate) fn raise(locations: &mut [Location], targets: &[Target], agrees: bool) {
    for (location, target) in locations.iter_mut().zip(targets) {
        let namesakes = targets.iter().filter(|it| it.rank == target.rank).count();
        location.score = location.score.max(f64::from(MAX_GUESS) / namesakes as f64);
    }
    let mut most = if agrees { 1.0 } else { MAX_GUESS.into() };
    for location in locations {
        location.score = location.score.min(most);
        most = location.score;
    }
}

/// The file that the one failed test is named after. A trace through the code knows better.
fn of_failed_test(corpus: &Corpus, pointers: &[Pointer]) -> Vec<Target> {
    if pointers.iter().any(|it| corpus.sought[it.row] && it.line.is_some() && it.fit >= 0.5) {
        return Vec::new();
    }
    let mut tests: Vec<_> =
        pointers.iter().filter(|it| corpus.roles[it.row] == Role::Test).collect();
    // The tests that passed are listed too, but without lines.
    if tests.iter().any(|it| it.line.is_some()) {
        tests.retain(|it| it.line.is_some());
    }
    let by_module = corpus.rows_by(module_name);
    let mut subjects = Vec::new();
    for test in tests.iter().map(|it| &*corpus.files[it.row].path) {
        let folder = tested::stems(paths::folder(test));
        let nearness = |row: usize| {
            let own = tested::stems(paths::folder(&corpus.files[row].path));
            (own.intersection(&folder).count(), Reverse(own.len()))
        };
        let subject = tested::subject(test).and_then(|name| by_module.get(name));
        let named = subject.into_iter().flatten().copied();
        subjects.extend(named.filter(|&row| corpus.sought[row]).max_by_key(|&row| nearness(row)));
    }
    subjects.sort_unstable();
    subjects.dedup();
    let name = |&row: &usize| module_name(&corpus.files[row].path);
    if subjects.len() > MAX_NAMESAKES || subjects.iter().any(|it| name(it) != name(&subjects[0])) {
        return Vec::new();
    }
    subjects.into_iter().map(|row| Target { row, lines: Vec::new(), rank: 0 }).collect()
}

/// The files of the most telling kind of spot that is in the repository, in the query's order. It
/// takes a turn, if there are any.
fn of_spots(issue: &Issue, corpus: &Corpus) -> Vec<Target> {
    if issue.spots.is_empty() {
        return Vec::new();
    }
    let checked = with_the_line(possible(issue, corpus), corpus);
    let mut targets = Vec::<Target>::new();
    let by_spot = checked.chunk_by(|a, b| std::ptr::eq(a.0, b.0));
    for (rank, fitting) in by_spot.take_while(|it| it[0].0.kind == checked[0].0.kind).enumerate() {
        for &(spot, row) in fitting {
            match targets.iter_mut().find(|it| it.row == row) {
                Some(target) if target.lines.contains(&spot.line) => {}
                Some(target) => target.lines.push(spot.line),
                None => targets.push(Target { row, lines: vec![spot.line], rank }),
            }
        }
    }
    targets.truncate(MAX_FILES);
    targets
}

/// Each spot, with each row that its path may mean.
fn possible<'a>(issue: &'a Issue, corpus: &Corpus) -> Vec<(&'a Spot, usize)> {
    let seeks_another_kind = issue.question.as_ref().is_some_and(|it| !it.seeks(Role::Source));
    let by_name = corpus.rows_by(paths::file_name);
    let rows_of = |spot: &'a Spot| {
        let (mut rows, fit) = named::fitting(corpus, &by_name, &spot.path, false)?;
        // A test that fails shows a fault of other code. One that does not compile has its own.
        rows.retain(|&row| match corpus.roles[row] {
            _ if corpus.sought[row] => true,
            Role::Vendored => false,
            Role::Test if !spot.is_static => false,
            _ => !seeks_another_kind && spot.path.ends_with(&corpus.files[row].path),
        });
        let most = if spot.path.contains('/') { 1 } else { MAX_NAMESAKES };
        let is_clear = fit == 1.0 && rows.len() <= most;
        is_clear.then(|| rows.into_iter().map(move |row| (spot, row)))
    };
    issue.spots.iter().filter_map(rows_of).flatten().take(MAX_READS).collect()
}

/// Drops those whose file lacks the line, or has another than the quoted one: the reporter's own
/// `src/main.rs` is not this one.
fn with_the_line<'a>(possible: Vec<(&'a Spot, usize)>, corpus: &Corpus) -> Vec<(&'a Spot, usize)> {
    let batch = Batch::new();
    let read = |&(spot, row): &(&Spot, usize)| {
        let read = Read::new(&batch, &corpus.files[row].path);
        read.set_span(Span { start: spot.line, end: spot.line });
        read
    };
    let reads: Vec<_> = possible.iter().map(read).collect();
    if reads.is_empty() || batch.run().is_err() {
        return possible;
    }
    let plain = |text: &str| words::keys(text).join(" ");
    let fits = |((spot, _), read): &((&Spot, usize), Read)| match read.outcome() {
        Ok(line) => spot.text.iter().all(|quoted| plain(&line.text).contains(&plain(quoted))),
        Err(error) => !matches!(error, Error::Invalid(_)),
    };
    possible.into_iter().zip(reads).filter(fits).map(|(it, _)| it).collect()
}
