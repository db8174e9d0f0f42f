//! A `memcmp` that takes eight bytes at a time. Rust's own for WebAssembly takes one, and the host
//! checks the time at every turn of a loop. Each look-up of a name ends in it.

use std::cmp::Ordering;

/// # Safety
///
/// Both must point at `length` bytes.
#[cfg(target_family = "wasm")]
#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(a: *const u8, b: *const u8, length: usize) -> i32 {
    if length == 0 {
        return 0;
    }
    // SAFETY: the caller answers for both.
    let [a, b] = [a, b].map(|start| unsafe { std::slice::from_raw_parts(start, length) });
    compare(a, b) as i32
}

/// For slices of one length. It must not compare slices itself, which would call `memcmp`.
fn compare(a: &[u8], b: &[u8]) -> Ordering {
    let words = a.as_chunks().0.iter().zip(b.as_chunks().0);
    let same =
        8 * words.take_while(|(a, b)| u64::from_le_bytes(**a) == u64::from_le_bytes(**b)).count();
    let difference = a[same..].iter().zip(&b[same..]).find(|(a, b)| a != b);
    difference.map_or(Ordering::Equal, |(a, b)| a.cmp(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_byte_that_differs_decides() {
        for length in 0..20 {
            let plain = vec![7; length];
            assert_eq!(compare(&plain, &plain), Ordering::Equal);
            for at in 0..length {
                let mut other = plain.clone();
                other[at..].fill(0);
                other[at] = 200;
                assert_eq!(compare(&plain, &other), Ordering::Less);
                assert_eq!(compare(&other, &plain), Ordering::Greater);
            }
        }
    }
}
