//! The files that the issue names outright: by path, by module, or in a stack trace.

use std::cmp::Reverse;

use codegrep_guest::{paths, words};
use rustc_hash::FxHashMap;

use crate::copies::Standing;
use crate::corpus::{Corpus, module_name, module_path, stem};
use crate::issue::{Field, Issue, PathMention};
use crate::parsed::Unit;
use crate::signals::tested;
use crate::table::Table;

/// A path of the issue, matched to a file.
pub(crate) struct Pointer<'a> {
    pub(crate) row: usize,
    pub(crate) mention: &'a PathMention,
    /// Up to 1: less when other files fit as well, or the folders differ.
    pub(crate) fit: f32,
    /// The mention's line, unless that is of a copy of the file.
    pub(crate) line: Option<u32>,
    /// For a stack frame, how many frames of this repository lie deeper.
    pub(crate) depth: Option<usize>,
}

impl Pointer<'_> {
    /// Lines move from one version to the next, so a function's name counts for more.
    pub(crate) fn is_in(&self, unit: &Unit) -> bool {
        match &self.mention.function {
            Some(function) => function == unit.own_name(),
            None => self.line.is_some_and(|line| unit.holds(line)),
        }
    }
}

/// The names of files and folders that must be seen, whatever they hold: those that the issue may
/// mean, and the licences that mark vendored code.
pub(crate) fn names(issue: &Issue) -> Vec<String> {
    let files = issue.mentions.paths.iter().map(|mention| paths::file_name(&mention.path));
    let modules = issue.mentions.chains.iter().flat_map(|(chain, _)| chain).map(String::as_str);
    let subjects = files.clone().filter(|_| issue.is_test_report).filter_map(tested::subject);
    let names = files.map(stem).chain(modules).chain(subjects);
    names.chain(["license", "licence", "copying"]).map(str::to_owned).collect()
}

pub(crate) fn pointers<'a>(corpus: &Corpus, issue: &'a Issue) -> Vec<Pointer<'a>> {
    if issue.mentions.paths.is_empty() {
        return Vec::new();
    }
    let by_name = corpus.rows_by(paths::file_name);
    let (mut mentions, outermost_first): (Vec<_>, Vec<_>) =
        issue.mentions.paths.iter().partition(|mention| mention.innermost_first);
    mentions.sort_by_key(|mention| Reverse(mention.cause));
    let (mut pointers, mut frames) = (Vec::new(), 0);
    for mention in outermost_first.into_iter().rev().chain(mentions) {
        let found = fitting(corpus, &by_name, &mention.path, mention.is_package);
        let Some((rows, fit)) = found else { continue };
        let depth = (mention.field == Field::Trace).then_some(frames);
        let is_own =
            |&row: &usize| matches!(corpus.standings[row], Standing::Own | Standing::CopyOf(_));
        frames += usize::from(depth.is_some() && fit == 1.0 && rows.iter().any(is_own));
        let fit = fit / rows.len() as f32;
        pointers.extend(rows.into_iter().map(|row| match corpus.standings[row] {
            Standing::CopyOf(row) => Pointer { row, mention, fit, line: None, depth },
            _ => Pointer { row, mention, fit, line: mention.line, depth },
        }));
    }
    pointers
}

/// The rows that a path may mean, and how surely. `by_name` has all rows by their files' names.
pub(crate) fn fitting(
    corpus: &Corpus,
    by_name: &FxHashMap<&str, Vec<usize>>,
    path: &str,
    is_package: bool,
) -> Option<(Vec<usize>, f32)> {
    let name = paths::file_name(path);
    let respelled = || by_name.iter().find(|(own, _)| is_same(own, name)).map(|(_, rows)| rows);
    let rows = by_name.get(name).or_else(|| (!name.is_ascii()).then(respelled)?)?;
    // A .NET project's folder has the dots of its namespace.
    let marks: &[char] = if is_package { &['/', '.'] } else { &['/'] };
    let parts: Vec<_> =
        path.split(marks).filter(|part| !matches!(*part, "" | "." | "..")).collect();
    let (rows, shared) = closest(corpus, rows, &parts, marks, |path| path);
    let own = &corpus.files[rows[0]].path;
    let own_parts = own.split(marks).count();
    // Only Java's tools insist on a folder for each part of a package.
    let is_free = is_package && !(own.ends_with(".java") && own.contains("java/"));
    let whole = is_free
        || shared == parts.len()
        || shared == own_parts
        || (shared >= 2 && shared + 1 == own_parts);
    Some((rows, if whole { 1.0 } else { 0.1 * shared.min(5) as f32 }))
}

fn is_same(name: &str, other: &str) -> bool {
    name == other || (!name.is_ascii() && words::fold(name) == words::fold(other))
}

/// Of `rows`, those whose `key` ends in the most of `parts`, and how many that is.
fn closest(
    corpus: &Corpus,
    rows: &[usize],
    parts: &[&str],
    marks: &[char],
    key: fn(&str) -> &str,
) -> (Vec<usize>, usize) {
    let shared = |row: usize| {
        let own = key(&corpus.files[row].path)
            .rsplit(marks)
            .filter(|part| *part != "src" || parts.contains(part));
        let count =
            own.zip(parts.iter().rev()).take_while(|(own, part)| is_same(own, part)).count();
        (count, corpus.sought[row])
    };
    let best = rows.iter().map(|&row| shared(row)).max().unwrap_or_default();
    (rows.iter().copied().filter(|&row| shared(row) == best).collect(), best.0)
}

pub(crate) fn add(table: &mut Table, corpus: &Corpus, issue: &Issue, pointers: &[Pointer]) {
    let as_line = table.add_empty("named.line");
    let as_module = table.add_empty("named.module");
    let as_module_in_code = table.add_empty("named.module_in_code");
    let as_module_in_title = table.add_empty("named.module_in_title");
    let as_package = table.add_empty("named.package");
    let as_path = table.add_empty("named.path");
    let as_path_alone = table.add_empty("named.path_alone");
    let as_path_in_code = table.add_empty("named.path_in_code");
    let trace_any = table.add_empty("trace.any");
    let trace_depth = table.add_empty("trace.depth");
    let trace_near = table.add_empty("trace.near");
    let mut raise = |column, row, value| table.raise(column, row, value);

    let mut fits = FxHashMap::<usize, f32>::default();
    for pointer in pointers.iter().filter(|pointer| pointer.depth.is_none()) {
        let fit = fits.entry(pointer.row).or_default();
        *fit = fit.max(pointer.fit);
    }
    let named_files = fits.values().sum::<f32>().max(1.0);
    for &Pointer { row, mention, fit, depth, .. } in pointers {
        if let Some(depth) = depth {
            raise(trace_any, row, fit);
            raise(trace_depth, row, fit / (1.0 + depth as f32));
            raise(trace_near, row, fit * 0.8_f32.powi(depth as i32));
            // A panic's top frame is its place, just as Rust's `panicked at` names one.
            if depth == 0 && mention.path.ends_with(".go") {
                raise(as_line, row, fit);
                raise(as_path_alone, row, fit);
            }
        } else {
            let in_prose = matches!(mention.field, Field::Title | Field::Prose);
            raise(if in_prose { as_path } else { as_path_in_code }, row, fit);
            raise(as_path_alone, row, fit / named_files);
            raise(as_line, row, fit * f32::from(mention.line.is_some()));
        }
    }

    let by_module = corpus.rows_by(module_name);
    for (chain, field) in &issue.mentions.chains {
        let chain: Vec<_> = chain.iter().map(String::as_str).collect();
        let matches = (1..=chain.len()).filter_map(|end| {
            Some(closest(
                corpus,
                by_module.get(chain[end - 1])?,
                &chain[..end],
                &['/'],
                module_path,
            ))
        });
        let Some((rows, shared)) = matches.max_by_key(|(_, shared)| *shared) else { continue };
        let fit = if shared >= 2 { 1.0 } else { 0.25 } / rows.len() as f32;
        let in_prose = matches!(field, Field::Title | Field::Prose);
        for &row in &rows {
            let row =
                if let Standing::CopyOf(source) = corpus.standings[row] { source } else { row };
            raise(if in_prose { as_module } else { as_module_in_code }, row, fit);
            raise(as_module_in_title, row, fit * f32::from(*field == Field::Title));
        }
        if let ([row], 2..) = (&rows[..], shared) {
            let package = format!("{}/", module_path(&corpus.files[*row].path));
            let first = corpus.files.partition_point(|file| file.path < package);
            let members = corpus.files[first..]
                .iter()
                .take_while(|file| file.path.starts_with(&package))
                .count();
            for member in first..first + members {
                raise(as_package, member, 1.0 / (members as f32).powf(0.3));
            }
        }
    }
}
