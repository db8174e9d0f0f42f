//! The `messages` call, which spares a policy reading thousands of them.

use codegrep_conventions::words::fold;
use codegrep_core::call::{MessageTerms, Messages};
use codegrep_core::{CallError, Cancel};
use gix_hash::ObjectId;
use rustc_hash::FxHashSet;

use super::History;
use crate::cache::Cache;
use crate::count;
use crate::room::Room;
use crate::root::Root;
use crate::terms::{Counter, Lexicon};

impl History {
    pub(crate) fn messages(
        &self,
        root: &Root,
        cache: Option<&Cache>,
        call: &Messages,
        cancel: &Cancel,
    ) -> Result<MessageTerms, CallError> {
        let mut found =
            MessageTerms { holders: vec![Vec::new(); call.terms.len()], ..Default::default() };
        self.with_log(root, cache, |log| {
            let lexicon = Lexicon::new(&call.terms, cancel)?;
            let mut counter = Counter::new(&lexicon, call.terms.len(), cancel);
            let references = References::new(&call.references);
            let mut room = Room::new(root.limits().result_bytes);
            let max_bytes = call.commits.max_message_bytes as usize;
            while let at = found.words.len()
                && let Some((entry, message)) = log.with_message(at, max_bytes, cancel)?
            {
                let counted = counter.count("", fold(&message).as_bytes(), 0);
                let at = count(at);
                if at == call.commits.max_commits
                    || !room.take(counted.hits.len() * size_of::<u32>())
                {
                    found.cut = true;
                    return Ok(());
                }
                found.words.push(counted.words);
                counted.hits.iter().for_each(|&(term, _)| found.holders[term as usize].push(at));
                found.merges.extend(entry.is_merge.then_some(at));
                found.referenced.extend(references.mean(entry.id, &message).then_some(at));
            }
            found.cut = log.has_unread_commits();
            Ok(())
        })?;
        Ok(found)
    }
}

struct References<'a> {
    numbers: FxHashSet<&'a str>,
    ids: FxHashSet<&'a str>,
    /// The lengths that `ids` have.
    lengths: FxHashSet<usize>,
}

impl<'a> References<'a> {
    fn new(all: &'a [String]) -> Self {
        let numbers = all.iter().filter_map(|it| it.strip_prefix('#')).collect();
        let is_id =
            |it: &&str| !it.starts_with('#') && it.len() <= gix_hash::Kind::longest().len_in_hex();
        let ids: FxHashSet<_> = all.iter().map(String::as_str).filter(is_id).collect();
        Self { numbers, lengths: ids.iter().map(|id| id.len()).collect(), ids }
    }

    fn mean(&self, id: ObjectId, message: &str) -> bool {
        let has_number = || {
            let mut numbers = message
                .split('#')
                .skip(1)
                .filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next());
            numbers.any(|number| self.numbers.contains(number))
        };
        let has_id = || {
            let id = id.to_string();
            self.lengths
                .iter()
                .filter_map(|&end| id.get(..end))
                .any(|start| self.ids.contains(start))
        };
        (!self.numbers.is_empty() && has_number()) || (!self.ids.is_empty() && has_id())
    }
}
