//! The `occurrences` call: where a name is defined, used and mentioned.

mod kinds;
#[cfg(test)]
mod tests;

use codegrep_conventions::words;
use codegrep_core::call::{
    Call, Definition, FileOccurrences, Occurrence, OccurrenceKind, OccurrenceList, Occurrences,
    Outcome, Selection, Term, Terms,
};
use codegrep_core::{CallError, Cancel};
use tree_sitter::Parser;

use crate::opener::Opener;
use crate::room::Room;
use crate::{Repo, invalid, outline, parallel};

const MAX_NAME_BYTES: usize = 256;
/// How much of a line is quoted before the name, and after.
const MARGIN_BYTES: usize = 120;

/// What is sought, as in `Parser.feed`.
struct Name {
    own: String,
    /// With dots, as an outline has it.
    qualified: String,
}

impl Name {
    fn read(given: &str) -> Result<Self, CallError> {
        let bare = given.trim().trim_matches('`').trim_end_matches("()");
        let qualified = bare.replace("::", ".").replace("->", ".").replace('#', ".");
        let own = qualified.rsplit('.').next().unwrap_or_default().to_owned();
        let is_odd = |c: char| c.is_whitespace() || c.is_control();
        if given.len() > MAX_NAME_BYTES || bare.contains(is_odd) || !own.contains(kinds::is_word) {
            return Err(invalid(format!(
                "give one name of at most {MAX_NAME_BYTES} bytes, such as `feed` or `Parser.feed`"
            )));
        }
        Ok(Self { own, qualified })
    }

    fn is_own(&self, definition: &Definition) -> bool {
        ends_in(&definition.name, &self.own)
    }
}

fn ends_in(name: &str, parts: &str) -> bool {
    name.strip_suffix(parts).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

pub(crate) fn run(
    repo: &Repo,
    call: &Occurrences,
    cancel: &Cancel,
) -> Result<OccurrenceList, CallError> {
    let name = Name::read(&call.name)?;
    let (paths, mut cut) = holders(repo, &name.own, cancel)?;
    let Repo { root, files, .. } = repo;
    let (mut room, mut found) = (Room::new(root.limits().result_bytes), Vec::new());
    for wave in paths.chunks(1024) {
        let start_thread = || (Opener::new(root), Parser::new());
        let done = parallel::map(wave, start_thread, |(opener, parser), path| {
            let text = opener.text(path).ok().filter(|_| !cancel.is_cancelled())?;
            let definitions = || {
                outline::recalled(root, files, path)
                    .unwrap_or_else(|| outline::made(root, files, path, text, parser, cancel))
            };
            let lines = in_file(path, text, &name, definitions);
            (!lines.is_empty()).then(|| FileOccurrences { path: path.clone(), lines })
        });
        let mut done: Vec<_> = done.into_iter().flatten().collect();
        let is_full = room.cut(&mut done, FileOccurrences::bytes);
        found.extend(done);
        if is_full {
            files.warn_of_cut("a list of occurrences");
            cut = true;
            break;
        }
    }
    keep_qualified(&mut found, &name);
    Ok(OccurrenceList { files: found, cut })
}

/// The files that may hold the name, which the cache knows without reading them.
fn holders(repo: &Repo, name: &str, cancel: &Cancel) -> Result<(Vec<String>, bool), CallError> {
    let spelling = words::split(name).collect::<Vec<_>>().join(" ").to_ascii_lowercase();
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !is_plain || spelling.is_empty() {
        let all = repo.files.select(&repo.root, &Selection::default(), cancel)?;
        return Ok((all.files.iter().map(|path| path.to_string()).collect(), false));
    }
    let terms = vec![Term { spellings: vec![spelling], whole: true }];
    let Outcome::Terms(counts) =
        repo.run(&[Call::Terms(Terms { terms, ..Terms::default() })], cancel).remove(0)?
    else {
        unreachable!("a call has the outcome of its own name")
    };
    let holders = counts.files.into_iter().filter(|file| !file.hits.is_empty());
    Ok((holders.map(|file| file.path).collect(), counts.cut))
}

/// One occurrence for each line that has the name.
fn in_file(
    path: &str,
    text: &str,
    name: &Name,
    definitions: impl FnOnce() -> Vec<Definition>,
) -> Vec<Occurrence> {
    let spots = kinds::spots(path, text, &name.own);
    let definitions =
        if spots.iter().any(|spot| spot.is_code) { definitions() } else { Vec::new() };
    let (mut waiting, mut open) =
        (definitions.iter().peekable(), Vec::<(&Definition, bool)>::new());
    let lines = spots.chunk_by(|a, b| a.number == b.number).map(|spots| {
        let spot = spots.iter().find(|spot| spot.is_code).unwrap_or(&spots[0]);
        while let Some(next) = waiting.next_if(|next| next.lines.start <= spot.number) {
            open.push((next, name.is_own(next)));
        }
        open.retain(|(definition, _)| spot.number <= definition.lines.end);
        // A definition is on the first of its lines that has its name.
        let may_define = spot.is_code && !kinds::is_ornament(spot.line);
        let defined = open.iter_mut().rev().find(|(_, is_due)| *is_due && may_define);
        let defined = defined.map(|(definition, is_due)| (*is_due = false, *definition).1);
        let (kind, definition) = match defined {
            Some(defined) if !kinds::is_extension(spot.line) => {
                (OccurrenceKind::Definition, Some(defined))
            }
            _ if spot.is_code => (OccurrenceKind::Reference, open.last().map(|it| it.0)),
            _ => (OccurrenceKind::Mention, None),
        };
        let from = spot.line.floor_char_boundary(spot.column.saturating_sub(MARGIN_BYTES));
        let to = spot.line.floor_char_boundary(spot.column + name.own.len() + MARGIN_BYTES);
        let text = spot.line[from..to].trim().to_owned();
        Occurrence { line: spot.number, kind, definition: definition.cloned(), text }
    });
    lines.collect()
}

/// Drops the definitions with another owner than the name gives, unless that is all of them, as
/// when the owner is a module. Whose a reference is, only types could tell.
fn keep_qualified(files: &mut Vec<FileOccurrences>, name: &Name) {
    let is_definition = |it: &Occurrence| it.kind == OccurrenceKind::Definition;
    let fits = |it: &Occurrence| it.definition.iter().any(|it| ends_in(&it.name, &name.qualified));
    if files.iter().flat_map(|file| &file.lines).any(|it| is_definition(it) && fits(it)) {
        files.iter_mut().for_each(|file| file.lines.retain(|it| !is_definition(it) || fits(it)));
        files.retain(|file| !file.lines.is_empty());
    }
}
