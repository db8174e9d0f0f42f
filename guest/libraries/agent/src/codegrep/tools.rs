//! The agent's three tools, on the host's `files` capability.

use std::collections::BTreeSet;

use codegrep_guest::files::{Glob, Grep, Read};
use codegrep_guest::{Batch, Error, Span};
use serde_json::{Value, json};

use super::ranges::{self, LINES, PATH};
use super::render::{self, MAX_CHARS, MAX_LINE_CHARS, MAX_LINES, MAX_MATCHES};
use crate::{Arguments, Call, Repository, cut_middle, schema};

const PATTERN: &[&str] = &["pattern", "regex", "query"];
const FOLDER: &[&str] = &["path", "paths", "dir", "directory", "file", "file_path"];

/// The descriptions hold no example values, because a small model copies them into every call.
pub(super) fn definitions() -> Vec<String> {
    let field = |kind: &str, meaning: &str| json!({"type": kind, "description": meaning});
    let tool = |name, description, properties: Value, required: &str| {
        let parameters =
            json!({"type": "object", "properties": properties, "required": [required]});
        schema::tool(name, description, parameters)
    };
    let grep = json!({
        "pattern": field("string", "A regular expression, such as a name from the issue"),
        "path": field("string", "Search only this file or folder"),
        "glob": field("string", "Search only the files that match this glob"),
        "ignore_case": {"type": "boolean"},
    });
    let glob = json!({
        "pattern": field("string", "A glob. Without a slash, it matches names at any depth"),
        "path": field("string", "List only this folder"),
    });
    let read = json!({
        "path": {"type": "string"},
        "start_line": field("integer", "Counted from 1"),
        "end_line": {"type": "integer"},
    });
    vec![
        tool("grep", "Lists up to 50 matching lines as path:line:text.", grep, "pattern"),
        tool("glob", "Lists up to 50 files by their paths.", glob, "pattern"),
        tool("read", "Shows up to 200 numbered lines of a file.", read, "path"),
    ]
}

pub(super) fn call_schema() -> Value {
    let (pattern, path, line) = (schema::text(200), schema::path(), schema::line());
    let flag = json!({"type": "boolean"});
    let grep = json!({"pattern": pattern, "path": path, "glob": path, "ignore_case": flag});
    let glob = json!({"pattern": pattern, "path": path});
    let read = json!({"path": path, "start_line": line, "end_line": line});
    json!({"anyOf": [
        schema::call("grep", schema::object(grep, &["pattern"])),
        schema::call("glob", schema::object(glob, &["pattern"])),
        schema::call("read", schema::object(read, &["path"])),
    ]})
}

#[derive(Default)]
pub(super) struct Tools {
    made: Vec<Call>,
    /// The files of which the model has seen a line.
    pub(super) shown: BTreeSet<String>,
    pub(super) opened: Vec<String>,
}

enum Started {
    Grep(Grep),
    Glob(Glob),
    Read(String, Read),
}

impl Tools {
    /// Runs the calls as one batch.
    pub(super) fn run(&mut self, calls: &[&Call], repository: &mut Repository) -> Vec<String> {
        let batch = Batch::new();
        let started: Vec<_> =
            calls.iter().map(|call| self.start(call, &batch, repository)).collect();
        let ran = if started.iter().any(Result::is_ok) { batch.run() } else { Ok(()) };
        let texts = started.into_iter().map(|started| {
            let outcome = started.and_then(|started| {
                let shown = ran.clone().and_then(|()| self.finish(started, repository));
                shown.map_err(|error| error.message().to_owned())
            });
            let text = outcome.unwrap_or_else(|why| format!("Error: {why}"));
            cut_middle(&text, MAX_CHARS, " [cut] ").into_owned()
        });
        texts.collect()
    }

    fn start(
        &mut self,
        call: &Call,
        batch: &Batch,
        repository: &mut Repository,
    ) -> Result<Started, String> {
        if self.made.contains(call) {
            return Err("you have made this call already. Try another, or answer.".to_owned());
        }
        self.made.push(call.clone());
        match call.name.as_str() {
            "grep" => grep(&call.arguments, batch, repository),
            "glob" => glob(&call.arguments, batch, repository),
            "read" => read(&call.arguments, batch, repository),
            other => Err(format!("there is no tool `{other}`; use grep, glob or read")),
        }
    }

    fn finish(&mut self, started: Started, repository: &mut Repository) -> Result<String, Error> {
        Ok(match started {
            Started::Grep(grep) => {
                let files = grep.outcome()?;
                let (text, shown) = render::matches(&files, grep.cut());
                self.shown.extend(shown.into_iter().map(str::to_owned));
                let text = match (files.is_empty(), grep.selected()) {
                    (false, _) => text,
                    (true, 0) => "The path and glob select no file.".to_owned(),
                    (true, selected) => format!("No matches in {selected} files."),
                };
                match grep.skipped() {
                    0 => text,
                    skipped => format!("{text}\n[{skipped} files were too large or unreadable.]"),
                }
            }
            Started::Glob(glob) => match glob.outcome()?.as_slice() {
                [] => "No file matches.".to_owned(),
                entries => render::entries(entries, glob.cut()),
            },
            Started::Read(path, read) => {
                let excerpt = read.outcome()?;
                let text = render::excerpt(&path, &excerpt);
                repository.note_length(&path, excerpt.total_lines);
                self.shown.insert(path.clone());
                if !self.opened.contains(&path) {
                    self.opened.push(path);
                }
                text
            }
        })
    }
}

fn grep(
    arguments: &Arguments,
    batch: &Batch,
    repository: &mut Repository,
) -> Result<Started, String> {
    let pattern = arguments.text(PATTERN).ok_or("grep needs a `pattern`")?;
    let mut globs = texts(arguments, &["glob", "globs", "include"]);
    let mut paths = Vec::new();
    for path in texts(arguments, FOLDER) {
        if path.contains('*') { &mut globs } else { &mut paths }.push(path);
    }
    let globs: Vec<_> = globs.iter().map(|glob| relative_glob(glob, repository)).collect();
    let paths = relative_paths(&paths, repository);
    let globs: Vec<_> = globs.iter().flat_map(|glob| from_root_and_from(&paths, glob)).collect();

    let grep = Grep::new(batch, &pattern);
    grep.set_globs(&globs);
    grep.set_paths(&paths);
    grep.set_max_matches(MAX_MATCHES);
    grep.set_max_line_bytes(MAX_LINE_CHARS as u32);
    if arguments.flag(&["ignore_case", "case_insensitive", "-i"]) {
        grep.ignore_case();
    }
    Ok(Started::Grep(grep))
}

fn glob(
    arguments: &Arguments,
    batch: &Batch,
    repository: &mut Repository,
) -> Result<Started, String> {
    let pattern = arguments.text(&["pattern", "glob"]).ok_or("glob needs a `pattern`")?;
    let pattern = relative_glob(&pattern, repository);
    let paths = relative_paths(&texts(arguments, FOLDER), repository);
    let mut globs = from_root_and_from(&paths, &pattern);
    let pattern = match globs.len() {
        2.. if !pattern.starts_with('!') => {
            globs.iter_mut().for_each(|glob| *glob = glob.trim_start_matches('/').to_owned());
            format!("{{{}}}", globs.join(","))
        }
        _ => pattern,
    };
    let glob = Glob::new(batch, &pattern);
    glob.set_paths(&paths);
    glob.set_max_entries(MAX_MATCHES);
    Ok(Started::Glob(glob))
}

fn read(
    arguments: &Arguments,
    batch: &Batch,
    repository: &mut Repository,
) -> Result<Started, String> {
    let path = arguments.text(PATH).ok_or("read needs a `path`")?;
    let (path, mut spans) = ranges::split_path(&path);
    spans.extend(arguments.value(LINES).map(ranges::spans).unwrap_or_default());
    let (start, end) = ranges::bounds(arguments)?;
    let start = start.or(spans.first().map(|span| span.start)).unwrap_or(1);
    let end = end.or(spans.first().map(|span| span.end)).unwrap_or(u32::MAX);
    let (start, end) = (start.min(end), start.max(end));

    let path = repository.relative(path);
    let read = Read::new(batch, &path);
    read.set_span(Span { start, end: end.min(start.saturating_add(MAX_LINES - 1)) });
    Ok(Started::Read(path, read))
}

fn texts(arguments: &Arguments, names: &[&str]) -> Vec<String> {
    let items = arguments.list(names).unwrap_or_default();
    items.iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

/// No paths at all if one of them is the root.
fn relative_paths(paths: &[String], repository: &mut Repository) -> Vec<String> {
    let paths: Vec<_> = paths.iter().map(|path| repository.relative(path)).collect();
    if paths.iter().any(String::is_empty) { Vec::new() } else { paths }
}

/// A model may start a glob's folders at the root, or at a path that it gives too.
fn from_root_and_from(paths: &[String], glob: &str) -> Vec<String> {
    let (sign, rest) = glob.split_at(usize::from(glob.starts_with('!')));
    let has_folders = rest.trim_end_matches('/').contains('/') && !rest.starts_with("**/");
    let escaped = |path: &str| -> String {
        path.chars()
            .flat_map(|c| ["*?[]{},".contains(c).then_some('\\'), Some(c)])
            .flatten()
            .collect()
    };
    let rest = rest.trim_start_matches('/');
    let inside =
        paths.iter().filter(|_| has_folders).map(|path| format!("{sign}{}/{rest}", escaped(path)));
    [glob.to_owned()].into_iter().chain(inside).collect()
}

/// Treats the folders before a glob's first wildcard as a path.
fn relative_glob(glob: &str, repository: &mut Repository) -> String {
    let plain = &glob[..glob.find(['*', '?', '[', '{']).unwrap_or(glob.len())];
    match plain.rfind('/').filter(|_| glob.starts_with(['/', '.'])) {
        Some(end) => [&repository.relative(&glob[..end]), &glob[end..]].concat(),
        None => glob.to_owned(),
    }
}
