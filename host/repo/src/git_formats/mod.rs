//! The little that is needed from a reftable, which gix does not read. `None` means that it is
//! damaged.

pub(crate) mod reftable;

/// The bytes that are still to be read.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    /// A big-endian number of this many bytes.
    fn number(&mut self, length: usize) -> Option<usize> {
        Some(self.take(length)?.iter().fold(0, |high, &byte| high << 8 | usize::from(byte)))
    }

    /// A number in the encoding of a pack's offsets: seven bits a byte, and one added at each step.
    fn varint(&mut self) -> Option<usize> {
        let mut high = 0_usize;
        loop {
            let byte = self.number(1)?;
            let value = high.checked_mul(0x80)? | (byte & 0x7F);
            if byte < 0x80 {
                return Some(value);
            }
            high = value.checked_add(1)?;
        }
    }
}
