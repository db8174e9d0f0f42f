//! The `messages` call, which spares a policy reading thousands of them.

use codegrep_core::call::{MessageTerms, Messages};
use codegrep_core::{CallError, Cancel};
use rustc_hash::FxHashSet;

use super::log::Message;
use super::{History, Log};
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
        let found = self.with_log(root, cache, |log| {
            log.counted = [log.counted[1].take(), Some(call.commits.clone())];
            let room = Room::new(root.limits().result_bytes);
            let concordance = log.concordance.as_ref().filter(|it| it.commits == call.commits);
            let Some(mut found) = concordance.and_then(|it| it.count(&call.terms, room, cancel))
            else {
                return scan(log, call, room, cancel);
            };
            if !call.references.is_empty() {
                let (references, mut positions) = (References::new(&call.references), 0..);
                log.each_message(&call.commits, cancel, |message| {
                    let at = positions.next().filter(|_| references.mean(&message));
                    found.referenced.extend(at);
                    true
                })?;
            }
            Ok(found)
        });
        Ok(found?.unwrap_or_else(|| nothing(call)))
    }
}

fn nothing(call: &Messages) -> MessageTerms {
    MessageTerms { holders: vec![Vec::new(); call.terms.len()], ..Default::default() }
}

fn scan(
    log: &mut Log,
    call: &Messages,
    mut room: Room,
    cancel: &Cancel,
) -> Result<MessageTerms, CallError> {
    let lexicon = Lexicon::new(&call.terms, cancel)?;
    let mut counter = Counter::new(&lexicon, call.terms.len(), cancel);
    let (references, mut found) = (References::new(&call.references), nothing(call));
    found.cut = log.each_message(&call.commits, cancel, |message| {
        let (at, (words, terms)) = (count(found.words.len()), counter.terms_in(message.text));
        if !room.take(size_of_val(terms)) {
            return false;
        }
        found.words.push(words);
        terms.iter().for_each(|&term| found.holders[term as usize].push(at));
        found.merges.extend(message.is_merge.then_some(at));
        found.referenced.extend(references.mean(&message).then_some(at));
        true
    })?;
    Ok(found)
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

    fn mean(&self, Message { id, text, .. }: &Message) -> bool {
        let has_number = || {
            let mut numbers = text
                .split('#')
                .skip(1)
                .filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next());
            numbers.any(|number| self.numbers.contains(number))
        };
        let has_id = || {
            let mut hex = gix_hash::Kind::hex_buf();
            let id = id.hex_to_buf(&mut hex);
            self.lengths
                .iter()
                .filter_map(|&end| id.get(..end))
                .any(|start| self.ids.contains(start))
        };
        (!self.numbers.is_empty() && has_number()) || (!self.ids.is_empty() && has_id())
    }
}
