//! Which messages hold each word, for a process that is asked about one history again and again.

use codegrep_core::call::{Commits, MessageTerms, Term};
use codegrep_core::{CallError, Cancel};
use rustc_hash::FxHashMap;

use super::Log;
use crate::count;
use crate::room::Room;
use crate::terms::word_keys;

pub(super) struct Concordance {
    /// What it covers.
    pub(super) commits: Commits,
    /// The result of a call with no terms.
    plain: MessageTerms,
    holders: FxHashMap<u64, Vec<u32>>,
}

impl Concordance {
    pub(super) fn of(log: &mut Log, commits: Commits) -> Result<Self, CallError> {
        let (mut plain, mut holders) = (MessageTerms::default(), FxHashMap::<_, Vec<_>>::default());
        plain.cut = log.each_message(&commits, &Cancel::default(), |message| {
            let (at, words) = (count(plain.words.len()), word_keys(message.text));
            plain.words.push(count(words.len()));
            plain.merges.extend(message.is_merge.then_some(at));
            for word in words {
                let holders = holders.entry(word).or_default();
                holders.extend((holders.last() != Some(&at)).then_some(at));
            }
            true
        })?;
        Ok(Self { commits, plain, holders })
    }

    /// All but the references. `None` unless every spelling is one word that may stand anywhere,
    /// and the result fits.
    pub(super) fn count(
        &self,
        terms: &[Term],
        room: Room,
        cancel: &Cancel,
    ) -> Option<MessageTerms> {
        let mut found = self.plain.clone();
        let mut bytes = 0;
        for term in terms {
            let spellings: Vec<_> = term.spellings.iter().map(|it| word_keys(it)).collect();
            if term.whole || cancel.is_cancelled() || spellings.iter().any(|it| it.len() > 1) {
                return None;
            }
            let mut words = spellings.concat();
            words.sort_unstable();
            words.dedup();
            let lists = words.iter().filter_map(|word| self.holders.get(word));
            let mut holders: Vec<_> = lists.flatten().copied().collect();
            holders.sort();
            holders.dedup();
            bytes += size_of_val(&holders[..]);
            found.holders.push(room.holds(found.words.len(), bytes).then_some(holders)?);
        }
        room.holds(found.words.len(), bytes).then_some(found)
    }
}
