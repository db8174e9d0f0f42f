//! What `.gitattributes` says about generated and vendored files, in the words of GitHub's Linguist.

use std::io;
use std::sync::Arc;

use codegrep_core::Limits;

use crate::ignore_file::{Base, IgnoreFile, with_plain_braces};

/// For each attribute, the files from the outermost folder inwards.
#[derive(Clone, Default)]
pub(crate) struct Attributes {
    generated: Vec<Arc<IgnoreFile>>,
    vendored: Vec<Arc<IgnoreFile>>,
}

impl Attributes {
    pub(crate) fn add(&mut self, text: &str, base: &Base, limits: &Limits) -> io::Result<()> {
        for (files, attribute) in
            [(&mut self.generated, "linguist-generated"), (&mut self.vendored, "linguist-vendored")]
        {
            let patterns = text.lines().filter_map(|line| pattern(line, attribute));
            files.extend(IgnoreFile::new(patterns, base, limits)?.map(Arc::new));
        }
        Ok(())
    }

    pub(crate) fn is_generated(&self, path: &str) -> Option<bool> {
        self.generated.iter().rev().find_map(|file| file.covers(path, false))
    }

    pub(crate) fn is_vendored(&self, path: &str) -> Option<bool> {
        self.vendored.iter().rev().find_map(|file| file.covers(path, false))
    }
}

/// The line as one of an ignore file, which matches where the attribute is set.
fn pattern(line: &str, attribute: &str) -> Option<String> {
    let mut fields = line.split_whitespace();
    let pattern = fields.next().filter(|pattern| !pattern.starts_with(['#', '!']))?;
    let sign = fields.find_map(|field| match field.split_once(attribute)? {
        ("", "" | "=true") => Some(""),
        ("-" | "!", "") | ("", "=false") => Some("!"),
        _ => None,
    });
    Some(format!("{}{}", sign?, with_plain_braces(pattern)))
}
