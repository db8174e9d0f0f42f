//! Checks one row of a task file, in our columns or SWE-bench's.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{FORMAT_VERSION, Hunk, Task, language, patch};
use crate::git::is_object_id;

/// The columns that are read. Any other is ignored.
pub(super) const COLUMNS: &[&str] = &[
    "format_version",
    "instance_id",
    "repo",
    "base_commit",
    "problem_statement",
    "gold_files",
    "secondary_files",
    "root",
    "added_files",
    "gold_hunks",
    "patch",
    "language",
    "created_at",
    "mined_files",
];

pub(super) fn task(row: Value) -> Result<Task, String> {
    let mut row = Row::new(row)?;
    // A spreadsheet or a data frame saves 1 as `"1"` or `1.0`.
    if row.0.contains_key("format_version")
        && let version = row.name("format_version")?
        && version.parse() != Ok(f64::from(FORMAT_VERSION))
    {
        return Err(format!("its format is version {version}; this build reads {FORMAT_VERSION}"));
    }
    let instance_id = row.name("instance_id")?;
    let repo = row.name("repo")?;
    check_repo(&repo)?;
    let base_commit = row.name("base_commit")?.to_ascii_lowercase();
    if !is_object_id(&base_commit) {
        return Err(format!("`base_commit` is `{base_commit}`, not 7 to 64 hexadecimal digits"));
    }
    let problem_statement = row.required("problem_statement")?;
    let gold = gold(&mut row)?;
    let language = row.optional::<String>("language")?.map(|name| name.trim().to_lowercase());
    let language = language.filter(|name| !name.is_empty()).unwrap_or(gold.language);
    // Only ever passed on, so a time in some other form is no reason to refuse a task.
    let created_at = row.optional("created_at").unwrap_or_default();
    let mined_files = row.optional("mined_files")?.map(mined_files).transpose()?;
    let task = Task { instance_id, repo, base_commit, problem_statement, language, ..gold };
    Ok(Task { created_at, mined_files, ..task })
}

fn mined_files(weights: ByPath<f64>) -> Result<BTreeMap<String, f64>, String> {
    let weights = by_inside_path(weights)?;
    match weights.iter().find(|(_, weight)| **weight < 0.0) {
        Some((path, weight)) => Err(format!("the weight {weight} of `{path}` is negative")),
        None => Ok(weights),
    }
}

fn gold(row: &mut Row) -> Result<Task, String> {
    let Some(files) = row.optional("gold_files")? else {
        let text: String =
            row.optional("patch")?.ok_or("it has neither `gold_files` nor `patch`")?;
        let patch = patch::parse(&text).map_err(|cause| format!("`patch` is broken: {cause}"))?;
        if patch.is_empty() {
            return Err("`patch` holds no diff".into());
        }
        let task = Task::fixed_by(patch);
        task.gold_files.iter().try_for_each(|path| inside_path(path).map(drop))?;
        return Ok(task);
    };
    let root = row.optional::<String>("root")?.filter(|root| !matches!(root.trim(), "" | "."));
    let root = root.map(|root| inside_path(&root)).transpose()?;
    let folder = root.as_ref().map(|root| format!("{root}/")).unwrap_or_default();
    // A question's files may be given from its root.
    let rooted = |paths| -> Result<Vec<String>, String> {
        let rooted = |it: &String| [&folder, it.strip_prefix(&folder).unwrap_or(it)].concat();
        inside_paths(inside_paths(paths)?.iter().map(rooted).collect())
    };
    let gold_files = rooted(files)?;
    let secondary_files = rooted(row.optional("secondary_files")?.unwrap_or_default())?;
    let gold_hunks = by_inside_path::<Vec<Hunk>>(row.optional("gold_hunks")?.unwrap_or_default())?;
    for (path, hunks) in &gold_hunks {
        if let Some([start, end]) = hunks.iter().find(|[start, end]| start > end) {
            return Err(format!("the hunk [{start}, {end}] of `{path}` ends before it starts"));
        }
    }
    Ok(Task {
        format_version: FORMAT_VERSION,
        language: language::main_language(&gold_files).to_owned(),
        gold_files,
        secondary_files,
        root,
        added_files: inside_paths(row.optional("added_files")?.unwrap_or_default())?,
        gold_hunks,
        ..Task::default()
    })
}

/// A repository's name becomes part of a path or a URL, so it may hold nothing that steers either.
pub(crate) fn check_repo(repo: &str) -> Result<(), String> {
    let plain = |part: &str| {
        !matches!(part, "" | "." | ".." | ".git")
            && !part.starts_with('-')
            && part.chars().all(|c| c.is_alphanumeric() || matches!(c, '.' | '_' | '-'))
    };
    if repo.split('/').all(plain) {
        return Ok(());
    }
    Err(format!("`repo` is `{repo}`, not OWNER/NAME or NAME in letters, digits, `.`, `_` and `-`"))
}

fn inside_paths(paths: Vec<String>) -> Result<Vec<String>, String> {
    let mut paths = paths.iter().map(|path| inside_path(path)).collect::<Result<Vec<_>, _>>()?;
    paths.sort();
    paths.dedup();
    Ok(paths)
}

/// Saved as Parquet, each row has the paths of all others too, with nulls.
type ByPath<T> = BTreeMap<String, Option<T>>;

fn by_inside_path<T>(values: ByPath<T>) -> Result<BTreeMap<String, T>, String> {
    let present = values.into_iter().filter_map(|(path, value)| Some((path, value?)));
    present.map(|(path, value)| Ok((inside_path(&path)?, value))).collect()
}

/// The path as an answer would spell it.
fn inside_path(path: &str) -> Result<String, String> {
    let parts: Vec<_> = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    if parts.is_empty() || parts.contains(&"..") || path.starts_with(['/', '\\']) {
        return Err(format!("`{path}` is not a path inside a repository"));
    }
    Ok(parts.join("/"))
}

/// A row's values by their lower-case names, without the nulls.
struct Row(Map<String, Value>);

impl Row {
    fn new(row: Value) -> Result<Self, String> {
        let Value::Object(fields) = row else {
            return Err("a task must be a JSON object".into());
        };
        let present = fields.into_iter().filter(|(_, value)| !value.is_null());
        Ok(Self(present.map(|(name, value)| (name.trim().to_lowercase(), value)).collect()))
    }

    fn optional<T: DeserializeOwned>(&mut self, column: &str) -> Result<Option<T>, String> {
        let value = self.0.remove(column).map(serde_json::from_value).transpose();
        value.map_err(|error| format!("`{column}`: {error}"))
    }

    fn required<T: DeserializeOwned>(&mut self, column: &str) -> Result<T, String> {
        self.optional(column)?.ok_or_else(|| format!("`{column}` is missing"))
    }

    fn name(&mut self, column: &str) -> Result<String, String> {
        match self.required(column)? {
            Value::String(name) if !name.trim().is_empty() => Ok(name.trim().to_owned()),
            Value::Number(number) => Ok(number.to_string()),
            _ => Err(format!("`{column}` must be a string with something in it")),
        }
    }
}
