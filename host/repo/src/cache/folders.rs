//! The names in folders, by their stamps. Asking for a stamp costs far less than listing.

use std::io;

use rustc_hash::FxHashMap;

use super::stamp::Stamp;
use crate::root::{Kind, Root};
use crate::walk::Listing;
use crate::{names, parallel};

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

    pub(super) fn entries(&self, root: &Root, folder: &str) -> Option<Vec<(String, Kind)>> {
        let stamp = (!self.starts.is_empty()).then(|| Stamp::of(root, folder))??;
        postcard::from_bytes(&self.bytes[*self.starts.get(&stamp.hash)?..]).ok()
    }

    /// The bytes for [`Folders::new`]. A folder with a denied name is left out, name and all.
    pub(super) fn record(root: &Root, listing: &Listing) -> io::Result<Vec<u8>> {
        let folders: Vec<_> = listing.rules.keys().collect();
        let record = |(): &mut (), folder: &&String| {
            let stamp = Stamp::settled(root, folder)?;
            let entries = root.entries(folder).ok()?;
            let is_denied = |(name, kind): &(String, Kind)| {
                root.deny().covers(&names::join(folder, name), *kind == Kind::Folder)
            };
            let is_fit = !entries.iter().any(is_denied) && stamp.still_holds(root, folder);
            is_fit
                .then(|| Some((stamp.hash.to_le_bytes(), postcard::to_allocvec(&entries).ok()?)))?
        };
        let mut records: Vec<_> =
            parallel::map(&folders, || (), record).into_iter().flatten().collect();
        records.sort_unstable();
        let append = |bytes, record| postcard::to_extend(record, bytes);
        records.iter().try_fold(Vec::new(), append).map_err(io::Error::other)
    }
}
