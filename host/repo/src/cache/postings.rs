//! The form of every value in a segment: for each item that has any, its number and some bytes.

/// Seven bits a byte, lowest first.
pub(crate) fn put_number(bytes: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

#[inline]
pub(crate) fn take_number(bytes: &mut &[u8]) -> Option<u32> {
    let mut number = 0;
    for shift in [0, 7, 14, 21, 28] {
        let &byte = bytes.split_off_first()?;
        number |= u32::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// Adds an item that comes `step` after the last.
pub(super) fn put(value: &mut Vec<u8>, step: u32, payload: &[u8]) {
    put_number(value, step);
    put_number(value, crate::count(payload.len()));
    value.extend_from_slice(payload);
}

/// Each item's number and bytes, in order.
#[inline]
pub(crate) fn read(mut value: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    let mut item = 0_u32;
    std::iter::from_fn(move || {
        item = item.wrapping_add(take_number(&mut value)?);
        let length = take_number(&mut value)? as usize;
        Some((item, value.split_off(..length)?))
    })
}
