//! One file of patterns, such as a `.gitignore`, and the folder that they start from.
//!
//! The `ignore` crate's own walker would open these by path, whatever their kind or size, so only
//! its matcher is used.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, Read};

use codegrep_core::{Limits, text};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::{filter, names};

pub(crate) struct IgnoreFile {
    matcher: Gitignore,
    base: Base,
}

/// The folder that a file's patterns start from.
#[derive(Clone, Debug)]
pub(crate) enum Base {
    /// Its path from the root.
    Inside(String),
    /// The root's path from it.
    Above(String),
}

impl Base {
    /// A path from the root, as seen from this folder.
    pub(crate) fn to<'a>(&self, path: &'a str) -> Option<Cow<'a, str>> {
        match self {
            Base::Inside(folder) => names::below(folder, path).map(Cow::Borrowed),
            Base::Above(to_root) if path.is_empty() => Some(to_root.clone().into()),
            Base::Above(to_root) => Some(names::join(to_root, path).into()),
        }
    }
}

/// Warnings reach a server's tenants, so they hold no absolute path.
impl fmt::Display for Base {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Base::Inside(folder) if folder.is_empty() => f.write_str("the root"),
            Base::Inside(folder) => write!(f, "`{folder}`"),
            Base::Above(_) => f.write_str("a folder above the root"),
        }
    }
}

impl IgnoreFile {
    /// `None` if there are no patterns.
    pub(crate) fn new(
        patterns: impl Iterator<Item = String>,
        base: &Base,
        limits: &Limits,
    ) -> io::Result<Option<Self>> {
        let mut builder = GitignoreBuilder::new(".");
        for pattern in patterns.filter(|pattern| filter::check_size(pattern, limits).is_ok()) {
            // As in Git, a broken pattern matches nothing and the rest still hold.
            let _ = builder.add_line(None, &pattern);
        }
        let matcher = builder.build().map_err(io::Error::other)?;
        Ok((!matcher.is_empty()).then(|| Self { matcher, base: base.clone() }))
    }

    /// Whether the patterns take `path` in, if they say anything about it.
    pub(crate) fn matches(&self, path: &str, is_folder: bool) -> Option<bool> {
        let matched = self.matcher.matched(&*self.base.to(path)?, is_folder);
        (!matched.is_none()).then(|| matched.is_ignore())
    }

    /// The same, by way of a folder above it too.
    pub(crate) fn covers(&self, path: &str, is_folder: bool) -> Option<bool> {
        let matched = self.matcher.matched_path_or_any_parents(&*self.base.to(path)?, is_folder);
        (!matched.is_none()).then(|| matched.is_ignore())
    }
}

pub(crate) fn read(file: impl Read, limits: &Limits) -> io::Result<String> {
    let limit = limits.ignore_file_bytes;
    let mut bytes = Vec::new();
    file.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        let message = format!("it is larger than {limit} bytes (the limit `ignore_file_bytes`)");
        return Err(io::Error::other(message));
    }
    Ok(text::decode(&bytes).into_owned())
}

/// To Git a brace is a letter, as in a template's `{{name}}/`. To the matcher it opens a choice.
pub(crate) fn with_plain_braces(pattern: &str) -> String {
    let mut plain = String::with_capacity(pattern.len());
    let (mut is_escaped, mut in_class) = (false, false);
    for c in pattern.chars() {
        match c {
            _ if is_escaped => {}
            '{' | '}' if !in_class => plain.push('\\'),
            '[' | ']' => in_class = c == '[',
            _ => {}
        }
        is_escaped = !is_escaped && c == '\\';
        plain.push(c);
    }
    plain
}
