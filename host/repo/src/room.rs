//! The bytes that one result may still take.

/// What an item costs besides its text: about the size of its record.
const ITEM_BYTES: usize = 32;

#[derive(Clone, Copy)]
pub(crate) struct Room(usize);

impl Room {
    pub(crate) fn new(bytes: usize) -> Self {
        Self(bytes)
    }

    /// Makes room for an item that holds `bytes`. Nothing fits after an item that did not, so a
    /// cut result is always the start of the whole one.
    pub(crate) fn take(&mut self, bytes: usize) -> bool {
        let left = self.0.checked_sub(bytes.saturating_add(ITEM_BYTES));
        self.0 = left.unwrap_or(0);
        left.is_some()
    }

    /// Like [`Room::take`], for a thread that fills a result which is cut again later. It lets in
    /// the item that overflows too, so that the later cut finds that there was more.
    pub(crate) fn admits(&mut self, bytes: usize) -> bool {
        let had_room = self.0 > 0;
        self.take(bytes);
        had_room
    }

    /// Drops the items that do not fit, and says whether there were any.
    pub(crate) fn cut<T>(&mut self, items: &mut Vec<T>, bytes: impl Fn(&T) -> usize) -> bool {
        let all = items.len();
        items.truncate(items.iter().take_while(|item| self.take(bytes(item))).count());
        items.len() < all
    }

    /// Whether this many items fit, which hold `bytes` together.
    pub(crate) fn holds(self, items: usize, bytes: usize) -> bool {
        items * ITEM_BYTES + bytes <= self.0
    }

    pub(crate) fn left(self) -> usize {
        self.0
    }
}
