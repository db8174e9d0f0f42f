//! The names in folders, by their stamps. Asking for a stamp costs far less than listing.

use std::io;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::stamp::Stamp;
use crate::root::{Kind, Root};
use crate::rules::{Rules, Verdict};
use crate::walk::Listing;
use crate::{names, parallel};

#[derive(Serialize, Deserialize)]
pub(crate) struct KnownFolder {
    /// None of them is denied by a built-in rule.
    pub(crate) entries: Vec<(String, Kind)>,
    /// The digest of rules that ignore none of them.
    pub(crate) all_listed_by: Option<u64>,
}

#[derive(Default)]
pub(super) struct Folders {
    bytes: Vec<u8>,
    /// Where each folder's entries start.
    starts: FxHashMap<u64, usize>,
}

impl Folders {
    /// `bytes` hold, for each folder, its stamp and then its entries with their length.
    pub(super) fn new(bytes: Vec<u8>) -> Self {
        let (mut starts, mut rest) = (FxHashMap::default(), &bytes[..]);
        while let Ok(((stamp, entries), after)) =
            postcard::take_from_bytes::<([u8; 8], &[u8])>(rest)
        {
            starts.insert(u64::from_le_bytes(stamp), bytes.len() - after.len() - entries.len());
            rest = after;
        }
        Self { bytes, starts }
    }

    /// Empty if no folder at all is known.
    pub(super) fn get(&self, root: &Root, folders: &[&str]) -> Vec<Option<KnownFolder>> {
        if self.starts.is_empty() {
            return Vec::new();
        }
        let known = |stamp: Option<Stamp>| {
            postcard::from_bytes(&self.bytes[*self.starts.get(&stamp?.hash)?..]).ok()
        };
        Stamp::of_all(root, folders).map(known).collect()
    }

    /// The bytes for [`Folders::new`]. A folder with a denied name is left out, name and all.
    pub(super) fn record(root: &Root, listing: &Listing) -> io::Result<Vec<u8>> {
        let folders: Vec<_> = listing.rules.iter().collect();
        let record = |(): &mut (), &(folder, rules): &(&String, &Arc<Rules>)| {
            let stamp = Stamp::settled(root, folder)?;
            let entries = root.entries(folder).ok()?;
            let places = || {
                entries
                    .iter()
                    .map(|(name, kind)| (names::join(folder, name), *kind == Kind::Folder))
            };
            if places().any(|(path, is_folder)| root.deny().covers(&path, is_folder))
                || !stamp.still_holds(root, folder)
            {
                return None;
            }
            let is_listed = |(path, is_folder): (String, bool)| {
                rules.judge(&path, is_folder, &mut Vec::new()) == Verdict::Listed
            };
            let all_listed_by = rules.digest().filter(|_| places().all(is_listed));
            let known = postcard::to_allocvec(&KnownFolder { entries, all_listed_by }).ok()?;
            Some((stamp.hash.to_le_bytes(), known))
        };
        let mut records: Vec<_> =
            parallel::map(&folders, || (), record).into_iter().flatten().collect();
        records.sort_unstable();
        let append = |bytes, record| postcard::to_extend(record, bytes);
        records.iter().try_fold(Vec::new(), append).map_err(io::Error::other)
    }
}
