//! Calls on a repository and their outcomes. `wit/repository.wit` says what each one means.

use serde::{Deserialize, Serialize};

use crate::{CallError, Capability};

pub type CallResult = Result<Outcome, CallError>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    Grep(Grep),
    Glob(Glob),
    Read(Read),
    Origins(Origins),
    Terms(Terms),
    Occurrences(Occurrences),
    Outline(Outline),
    Commits(Commits),
    Messages(Messages),
    Changes(Changes),
}

impl Call {
    pub fn capability(&self) -> Capability {
        match self {
            Call::Grep(_) | Call::Glob(_) | Call::Read(_) | Call::Origins(_) => Capability::Files,
            Call::Terms(_) | Call::Occurrences(_) => Capability::Terms,
            Call::Outline(_) => Capability::Outline,
            Call::Commits(_) | Call::Messages(_) | Call::Changes(_) => Capability::History,
        }
    }
}

/// The outcome of the [`Call`] of the same name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Grep(Matches),
    Glob(Entries),
    Read(Excerpt),
    Origins(OriginList),
    Terms(TermCounts),
    Occurrences(OccurrenceList),
    Outline(Vec<Result<Vec<Definition>, CallError>>),
    Commits(CommitLog),
    Messages(MessageTerms),
    Changes(Vec<Change>),
}

/// Lines `start` to `end` inclusive, counted from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lines {
    pub start: u32,
    pub end: u32,
}

/// The files that a call looks at: those under one of `paths` that pass `globs`. An empty list
/// narrows nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    pub globs: Vec<String>,
    pub paths: Vec<String>,
    /// Only the files whose paths sort after this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grep {
    pub pattern: String,
    pub selection: Selection,
    pub ignore_case: bool,
    pub fixed_string: bool,
    pub whole_word: bool,
    pub invert: bool,
    pub before: u32,
    pub after: u32,
    pub max_matches: Option<u32>,
    pub max_per_file: Option<u32>,
    pub max_line_bytes: Option<u32>,
}

impl Grep {
    pub const DEFAULT_MAX_MATCHES: u32 = 200;

    pub fn new(pattern: impl Into<String>) -> Self {
        Self {
            pattern: pattern.into(),
            selection: Selection::default(),
            ignore_case: false,
            fixed_string: false,
            whole_word: false,
            invert: false,
            before: 0,
            after: 0,
            max_matches: Some(Self::DEFAULT_MAX_MATCHES),
            max_per_file: None,
            max_line_bytes: Some(400),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Matches {
    pub files: Vec<FileMatches>,
    pub cut: bool,
    pub selected: u32,
    pub skipped: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileMatches {
    pub path: String,
    pub count: u32,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub number: u32,
    pub text: String,
    pub matched: bool,
    pub cut: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Glob {
    pub pattern: String,
    pub paths: Vec<String>,
    pub max_entries: Option<u32>,
}

impl Glob {
    pub fn new(pattern: impl Into<String>) -> Self {
        Self { pattern: pattern.into(), paths: Vec::new(), max_entries: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entries {
    pub entries: Vec<Entry>,
    pub cut: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub path: String,
    pub bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Read {
    pub path: String,
    pub lines: Option<Lines>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub lines: Lines,
    pub text: String,
    pub total_lines: u32,
    pub cut: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origins {
    pub selection: Selection,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OriginList {
    pub files: Vec<Origin>,
    pub cut: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub path: String,
    pub kind: OriginKind,
    pub sources: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OriginKind {
    Installed,
    Vendored,
    Generated,
    Untracked,
}

impl OriginKind {
    pub fn name(self) -> &'static str {
        match self {
            OriginKind::Installed => "installed",
            OriginKind::Vendored => "vendored",
            OriginKind::Generated => "generated",
            OriginKind::Untracked => "untracked",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub terms: Vec<Term>,
    pub selection: Selection,
    pub with_places: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keep: Option<Keep>,
}

/// Which files to return, if there are more than `files`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Keep {
    pub files: u32,
    /// By term.
    pub weights: Vec<f32>,
    pub names: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Term {
    pub spellings: Vec<String>,
    pub whole: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TermCounts {
    pub files: Vec<FileTerms>,
    pub cut: bool,
    pub skipped: u32,
    /// By file. Empty if each stands for itself alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stands_for: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileTerms {
    pub path: String,
    pub words: u32,
    /// `(term, count)`, by term.
    pub hits: Vec<(u32, u32)>,
    /// `(term, line)`, by line.
    pub places: Vec<(u32, u32)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Occurrences {
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OccurrenceList {
    pub files: Vec<FileOccurrences>,
    pub cut: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileOccurrences {
    pub path: String,
    pub lines: Vec<Occurrence>,
}

impl FileOccurrences {
    /// Roughly the memory that it holds.
    pub fn bytes(&self) -> usize {
        let name = |it: &Occurrence| it.definition.as_ref().map_or(0, |it| it.name.len());
        let line = |it: &Occurrence| size_of::<Occurrence>() + it.text.len() + name(it);
        self.path.len() + self.lines.iter().map(line).sum::<usize>()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Occurrence {
    pub line: u32,
    pub kind: OccurrenceKind,
    /// What it defines, or the innermost definition around a reference.
    pub definition: Option<Definition>,
    /// A policy is not given this.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OccurrenceKind {
    Definition,
    Reference,
    Mention,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub name: String,
    pub kind: DefinitionKind,
    pub lines: Lines,
    pub parent: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DefinitionKind {
    Function,
    Class,
    Module,
    Value,
}

impl DefinitionKind {
    pub fn name(self) -> &'static str {
        match self {
            DefinitionKind::Function => "function",
            DefinitionKind::Class => "class",
            DefinitionKind::Module => "module",
            DefinitionKind::Value => "value",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commits {
    pub max_commits: u32,
    pub max_message_bytes: u32,
}

impl Commits {
    pub fn new(max_commits: u32) -> Self {
        Self { max_commits, max_message_bytes: 1000 }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CommitLog {
    pub commits: Vec<Commit>,
    pub cut: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    pub message: String,
    pub merge: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Messages {
    pub commits: Commits,
    pub terms: Vec<Term>,
    pub references: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MessageTerms {
    /// By commit.
    pub words: Vec<u32>,
    /// By term.
    pub holders: Vec<Vec<u32>>,
    pub merges: Vec<u32>,
    pub referenced: Vec<u32>,
    pub cut: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    pub positions: Vec<u32>,
    pub max_paths: u32,
}

impl Changes {
    pub fn new(positions: Vec<u32>) -> Self {
        Self { positions, max_paths: 100 }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub paths: Vec<String>,
    pub cut: bool,
}
