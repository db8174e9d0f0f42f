//! Which GPUs a build of ONNX Runtime has machine code for, read from its CUDA provider's file.
//!
//! On any other, the first run would fail with no more than "no kernel image is available".

use std::collections::BTreeSet;
use std::fmt;
use std::fs::File;
use std::path::Path;

use object::{Object, ObjectSection, ReadCache, ReadRef};

const BUNDLE_MAGIC: u64 = 0xBA55_ED50;
const PTX: u64 = 1;
/// As for `sm_90a`, which runs on no later GPU.
const ONE_CHIP_ONLY: u64 = 1 << 20;

/// A compute capability, as in 86 for 8.6.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Capability(pub(super) u64);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Target {
    capability: Capability,
    is_exact: bool,
    /// The driver compiles it for the GPU at hand.
    is_source: bool,
}

pub(super) struct Kernels(BTreeSet<Target>);

impl Kernels {
    /// `None` if the file does not say.
    pub(super) fn read(provider: &Path) -> Option<Self> {
        let data = &ReadCache::new(File::open(provider).ok()?);
        let file = object::File::parse(data).ok()?;
        // Windows cuts a section's name to eight letters.
        let section = [".nv_fatbin", ".nv_fatb"].iter().find_map(|it| file.section_by_name(it))?;
        let (start, length) = section.file_range()?;
        Self::of_bundles(data, start, start + length)
    }

    /// Each bundle is a header, and then a header and code for each target.
    fn of_bundles<'a>(data: impl ReadRef<'a>, mut at: u64, end: u64) -> Option<Self> {
        let number = |at: u64, bytes| {
            let bytes = data.read_bytes_at(at, bytes).ok()?;
            Some(bytes.iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte)))
        };
        let mut targets = BTreeSet::new();
        while at < end && number(at, 4)? == BUNDLE_MAGIC {
            let length = number(at + 8, 8)?;
            at += number(at + 6, 2)?.max(16);
            let bundle_end = at.checked_add(length)?;
            while at < bundle_end {
                targets.insert(Target {
                    capability: Capability(number(at + 28, 4)?),
                    is_exact: number(at + 40, 8)? & ONE_CHIP_ONLY != 0,
                    is_source: number(at, 2)? == PTX,
                });
                at = (at + number(at + 4, 4)?.max(48)).checked_add(number(at + 8, 8)?)?;
            }
        }
        (!targets.is_empty()).then_some(Self(targets))
    }

    pub(super) fn check(&self, gpu: Capability) -> Result<(), String> {
        let runs = |&Target { capability, is_exact, is_source }: &Target| match is_exact {
            true => capability == gpu,
            false => capability <= gpu && (is_source || capability.0 / 10 == gpu.0 / 10),
        };
        if self.0.iter().any(runs) {
            return Ok(());
        }
        let mut built: Vec<_> = self.0.iter().map(|it| it.capability.to_string()).collect();
        built.dedup();
        Err(format!(
            "the GPU has compute capability {gpu}, and this ONNX Runtime has code only for {}; \
             name another build with ORT_DYLIB_PATH, or serve the model with vLLM",
            built.join(", ")
        ))
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0 / 10, self.0 % 10)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Of targets that are each a kind, a capability and flags.
    fn bundle(targets: &[(u8, u8, u64)]) -> Vec<u8> {
        let mut bytes =
            [BUNDLE_MAGIC | 16 << 48, 72 * targets.len() as u64].map(u64::to_le_bytes).concat();
        for &(kind, capability, flags) in targets {
            let mut entry = [0; 72];
            (entry[0], entry[4], entry[8], entry[28]) = (kind, 64, 8, capability);
            entry[40..48].copy_from_slice(&flags.to_le_bytes());
            bytes.extend(entry);
        }
        bytes
    }

    fn read(bytes: &[u8]) -> Option<Kernels> {
        Kernels::of_bundles(bytes, 0, bytes.len() as u64)
    }

    #[test]
    fn code_runs_on_its_own_generation_and_source_on_all_later_ones() {
        let bytes = [bundle(&[(2, 75, 0), (2, 80, 0)]), bundle(&[(2, 120, ONE_CHIP_ONLY)])];
        let built = read(&bytes.concat()).unwrap();
        let runs = [70, 75, 89, 90, 120, 121].map(|gpu| built.check(Capability(gpu)).is_ok());
        assert_eq!(runs, [false, true, true, false, true, false]);
        let refusal = built.check(Capability(100)).unwrap_err();
        assert!(refusal.contains("10.0, and") && refusal.contains("7.5, 8.0, 12.0"), "{refusal}");

        let source = read(&bundle(&[(1, 90, 0)])).unwrap();
        assert_eq!([89, 121].map(|gpu| source.check(Capability(gpu)).is_ok()), [false, true]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_damaged_file_gives_no_more_targets_than_it_has_room_for(at in 0..160_usize, byte: u8) {
            let mut bytes = bundle(&[(2, 75, 0), (2, 80, 0)]);
            bytes[at] = byte;
            prop_assert!(read(&bytes).is_none_or(|kernels| kernels.0.len() <= 3));
        }
    }
}
