use serde::{Deserialize, Serialize};

use crate::call::Lines;

/// Where to look, checked against the repository and quoted from it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Answer {
    #[cfg_attr(feature = "schema", schema(inline))]
    pub status: Status,
    /// The policy's estimate, from 0 to 1, that the first file is right.
    pub confidence: f64,
    /// The budget that ended the search early, if one did: `deadline`, `turns` or `tokens`.
    #[cfg_attr(feature = "schema", schema(value_type = Option<String>, required))]
    pub stopped: Option<Stopped>,
    /// The short list, best first.
    #[cfg_attr(feature = "schema", schema(inline))]
    pub files: Vec<FileLocation>,
    /// The runners-up, best first.
    #[cfg_attr(feature = "schema", schema(inline))]
    pub alternatives: Vec<Alternative>,
    /// Tests that cover the first file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<String>,
    /// What was searched: the folder that paths start at, a URL, or a server's name for it.
    #[serde(default)]
    pub root: String,
    /// The id of the commit that was searched, if one was and not a folder's own files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Otherwise, the id of the commit that is checked out there. The files may differ from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head: Option<String>,
    #[cfg_attr(feature = "schema", schema(inline))]
    pub policy: PolicyId,
    #[cfg_attr(feature = "schema", schema(inline))]
    pub usage: Usage,
    /// What went wrong without ending the run. It may quote a model server's error.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// `found` is sure enough to act on. `uncertain` is a guess that may well be wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Sure enough to give to a coding agent.
    Found,
    /// The best guesses, which may well be wrong.
    Uncertain,
    #[default]
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stopped {
    Deadline,
    Turns,
    Tokens,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct FileLocation {
    pub path: String,
    pub score: f64,
    #[cfg_attr(feature = "schema", schema(inline))]
    pub spans: Vec<Span>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "schema", schema(inline))]
    pub evidence: Vec<Evidence>,
}

/// A line that makes its file a candidate.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Evidence {
    pub line: u32,
    /// `frame`, `message`, `quote`, `definition`, `name` or `words`.
    #[cfg_attr(feature = "schema", schema(value_type = String))]
    pub reason: Reason,
    /// The line without its indentation, if the budget for code reaches.
    pub text: String,
}

/// What a line has to do with the query.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// A stack trace or a pasted error gives it.
    Frame,
    /// It has the text of an error.
    Message,
    /// The query quotes it.
    Quote,
    /// It defines a name of the query.
    Definition,
    /// It uses such a name.
    Name,
    #[default]
    Words,
}

/// Lines `start` to `end` inclusive, counted from 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Span {
    pub start: u32,
    pub end: u32,
    /// The definition that holds these lines.
    #[cfg_attr(feature = "schema", schema(required))]
    pub symbol: Option<String>,
    /// The code, as far as the budget for code reaches.
    pub text: String,
    /// `text` stops before `end`, or has only a window of a very long line.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Alternative {
    pub path: String,
    pub score: f64,
    /// Of these, only the heading is quoted.
    #[serde(default)]
    #[cfg_attr(feature = "schema", schema(inline))]
    pub spans: Vec<Span>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "schema", schema(inline))]
    pub evidence: Vec<Evidence>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct PolicyId {
    pub name: String,
    /// `sha256:` and the hash of the component.
    pub digest: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Usage {
    pub turns: u32,
    pub calls: u32,
    /// The replies of a language model.
    #[serde(default)]
    pub model_calls: u32,
    pub prompt_tokens: u32,
    pub completion_tokens: u32,
    pub elapsed_ms: u64,
}

/// An answer as the policy gave it, not yet checked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    pub status: Status,
    pub confidence: f64,
    pub stopped: Option<Stopped>,
    pub files: Vec<DraftFile>,
    pub alternatives: Vec<DraftFile>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DraftFile {
    pub path: String,
    pub score: f64,
    pub spans: Vec<Lines>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<(u32, Reason)>,
}
