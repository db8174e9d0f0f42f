//! The `outline` call.

mod abridge;
mod asides;
mod braced;
mod c_family;
mod embedded;
mod ended;
mod go;
mod haskell;
mod java_like;
mod javascript;
mod language;
mod plain;
mod python;
mod ruby;
mod rust;
mod shell;
mod syntax;
#[cfg(test)]
mod tests;
mod tokens;

use std::cmp::Reverse;
use std::sync::Mutex;

use codegrep_core::call::{Definition, DefinitionKind, Lines, Outline};
use codegrep_core::system::lock;
use codegrep_core::{CallError, CallErrorKind, Cancel};
use rustc_hash::FxHashMap;
use tree_sitter::Parser;
use twox_hash::XxHash3_64;

use crate::opener::Opener;
use crate::room::Room;
use crate::root::Root;
use crate::select::Files;
use crate::{count, parallel, unless_cancelled};

/// A syntax tree takes some thirty times the memory of its text. A larger file is nearly always
/// generated, and gets the plain outline.
pub(crate) const MAX_PARSED_BYTES: usize = 1 << 20;
/// How many files are outlined before the size of the result is checked.
const WAVE: usize = 64;
/// A longer qualified name comes from generated code or absurd nesting, and is left out.
const MAX_NAME_BYTES: usize = 256;
const MAX_KNOWN: usize = 32;

type FileOutline = Result<Vec<Definition>, CallError>;

/// A request's first outlines, by path, with the digests of their texts. An answer's files have
/// nearly always been outlined for the policy before the host names their symbols.
#[derive(Default)]
pub(crate) struct Known(Mutex<FxHashMap<String, (u64, Vec<Definition>)>>);

impl Known {
    fn get_or(
        &self,
        path: &str,
        text: &str,
        make: impl FnOnce() -> Vec<Definition>,
    ) -> Vec<Definition> {
        let (digest, all) = (XxHash3_64::oneshot(text.as_bytes()), || lock(&self.0));
        if let Some((_, outline)) = all().get(path).filter(|(known, _)| *known == digest) {
            return outline.clone();
        }
        let outline = make();
        if all().len() < MAX_KNOWN && text.len() <= MAX_PARSED_BYTES {
            all().insert(path.to_owned(), (digest, outline.clone()));
        }
        outline
    }
}

pub(crate) fn run(
    root: &Root,
    files: &Files,
    known: &Known,
    call: &Outline,
    cancel: &Cancel,
) -> Vec<FileOutline> {
    let limit = root.limits().result_bytes;
    let mut room = Room::new(limit);
    let mut outlines = Vec::new();
    for wave in call.paths.chunks(WAVE).take_while(|_| !cancel.is_cancelled()) {
        let mut done = outline_all(root, files, known, wave, cancel);
        let is_full = room.cut(&mut done, |outline| match outline {
            Ok(all) => all.iter().map(|one| one.name.len() + size_of::<Definition>()).sum(),
            Err(error) => error.message.len(),
        });
        outlines.extend(done);
        if is_full {
            break;
        }
    }
    let message = format!("the outlines are larger than {limit} bytes (the limit `result_bytes`)");
    outlines.resize(call.paths.len(), Err(CallError::new(CallErrorKind::Other, message)));
    outlines
}

fn outline_all(
    root: &Root,
    files: &Files,
    known: &Known,
    paths: &[String],
    cancel: &Cancel,
) -> Vec<FileOutline> {
    let mut places: Vec<_> =
        paths.iter().map(|path| files.reach_file(root, path)).enumerate().collect();
    // Largest first, so that no thread is left with a large file at the end.
    places.sort_by_key(|(_, place)| Reverse(place.as_ref().map_or(0, |place| place.bytes)));
    let start_thread = || (Opener::new(root), Parser::new());
    let mut outlines = parallel::map(&places, start_thread, |(opener, parser), (at, place)| {
        let outline = place.as_ref().map_err(CallError::clone).and_then(|place| {
            unless_cancelled(cancel)?;
            let path = &place.path;
            if let Some(outline) = recalled(root, files, path) {
                return Ok(outline);
            }
            let text = opener.text(path).map_err(|refusal| refusal.about(&paths[*at]))?;
            Ok(known.get_or(path, text, || made(root, files, path, text, parser, cancel)))
        });
        (*at, outline)
    });
    outlines.sort_by_key(|&(at, _)| at);
    outlines.into_iter().map(|(_, outline)| outline).collect()
}

pub(crate) fn recalled(root: &Root, files: &Files, path: &str) -> Option<Vec<Definition>> {
    files.recall.as_ref()?.outline(root, path)
}

/// Outlines a file that the cache has not, and tells the cache so.
pub(crate) fn made(
    root: &Root,
    files: &Files,
    path: &str,
    text: &str,
    parser: &mut Parser,
    cancel: &Cancel,
) -> Vec<Definition> {
    files.recall.iter().for_each(|recall| recall.miss_outline(root, path, text.len()));
    outline(path, text, parser, cancel)
}

/// What tells the file's comments and strings from its code, if its language is known.
pub(crate) fn lexicon_of(path: &str, text: &str) -> Option<tokens::lexer::Lexicon> {
    Some(language::outliner_of(path, text)?.lexicon())
}

pub(crate) fn outline(
    path: &str,
    text: &str,
    parser: &mut Parser,
    cancel: &Cancel,
) -> Vec<Definition> {
    let outliner = language::outliner_of(path, text).filter(|_| text.len() <= MAX_PARSED_BYTES);
    let parsed = outliner.and_then(|outliner| outliner.outline(text, parser, cancel));
    parsed.unwrap_or_else(|| plain::outline(text, cancel)).0
}

#[derive(Default)]
struct Definitions(Vec<Definition>);

impl Definitions {
    /// Returns the new definition's index, unless its name is unfit.
    fn add(
        &mut self,
        name: &str,
        kind: DefinitionKind,
        lines: Lines,
        parent: Option<u32>,
    ) -> Option<u32> {
        let outer = parent.map(|parent| self.0[parent as usize].name.as_str());
        let length = outer.map_or(0, |outer| outer.len() + 1) + name.len();
        if name.is_empty() || length > MAX_NAME_BYTES || name.contains('\n') {
            return None;
        }
        let name = outer.map_or_else(|| name.to_owned(), |outer| [outer, ".", name].concat());
        self.0.push(Definition { name, kind, lines, parent });
        Some(count(self.0.len() - 1))
    }
}
