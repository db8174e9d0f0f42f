//! From words to arguments: braces, then file name patterns.

use super::braces;
use super::word::{Letter, Word, text};
use crate::failure::Refusal;
use crate::pattern::Glob;
use crate::session::Session;

const MAX_ARGUMENT_BYTES: usize = 4 << 20;

#[derive(Default)]
struct List {
    items: Vec<String>,
    bytes: usize,
}

impl List {
    fn push(&mut self, item: String) -> Result<(), Refusal> {
        self.bytes += item.len() + size_of::<String>();
        if self.bytes > MAX_ARGUMENT_BYTES {
            return Err(Refusal::new("Argument list too long; name a folder, or use rg -g"));
        }
        self.items.push(item);
        Ok(())
    }
}

pub(crate) fn expand(session: &mut Session, words: &[Word]) -> Result<Vec<String>, Refusal> {
    let mut arguments = List::default();
    for word in words {
        for letters in braces::expand(&word.letters)? {
            let paths = matching_paths(session, &letters)?;
            if paths.is_empty() && (word.has_quotes || !letters.is_empty()) {
                arguments.push(text(&letters))?;
            }
            paths.into_iter().try_for_each(|path| arguments.push(path))?;
        }
    }
    Ok(arguments.items)
}

/// Nothing outside the root matches. The word then stays as it is, for its command to refuse.
fn matching_paths(session: &mut Session, word: &[Letter]) -> Result<Vec<String>, Refusal> {
    if Glob::new(word).is_literal() {
        return Ok(Vec::new());
    }
    let tree = session.repository.tree()?;
    let mut paths = vec![String::new()];
    for (index, part) in word.split(|letter| letter.value == '/').enumerate() {
        let (glob, written) = (Glob::new(part), text(part));
        let mut longer = List::default();
        session.spend(paths.len())?;
        for path in paths {
            let folder = if index == 0 { path } else { path + "/" };
            if glob.is_literal() {
                longer.push(folder + &written)?;
            } else if let Some(Ok(node)) = session.look_up(&format!("{folder}."))? {
                for name in tree.children(node).map(|child| tree.name(child)) {
                    session.spend(1)?;
                    if glob.matches(name) && (written.starts_with('.') || !name.starts_with('.')) {
                        longer.push(format!("{folder}{name}"))?;
                    }
                }
            }
        }
        paths = longer.items;
    }
    paths.retain(|path| matches!(session.look_up(path), Ok(Some(Ok(_)))));
    paths.sort();
    Ok(paths)
}
