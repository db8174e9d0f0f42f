//! Git's reftables.

#![no_main]

#[path = "../../host/repo/src/git_formats/mod.rs"]
mod git_formats;

use crate::git_formats::reftable::{self, Record};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    for name in ["HEAD", "refs/heads/main", "refs/tags/z"].map(str::as_bytes) {
        let record = reftable::find(file, name);
        if let Some(Record::Object(id)) = record {
            assert!(matches!(id.len(), 20 | 32));
        }
        // A table that is cut short gives the same record or an error, never another record.
        let from_start = reftable::find(&file[..file.len() * 3 / 4], name);
        assert!(from_start.is_none() || from_start == record);
    }
});
