//! Names the cache after the code that fills it. Masking, words and outlines change from one commit
//! to the next, and a version number that somebody must remember to raise would be forgotten.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use walkdir::WalkDir;

/// A published package has only the first two, and its version stands for the others.
const SOURCES: [&str; 4] = ["src", "Cargo.toml", "../core/src/text.rs", "../../conventions/src"];

fn main() -> std::io::Result<()> {
    let mut hasher = DefaultHasher::new();
    env!("CARGO_PKG_VERSION").hash(&mut hasher);
    for source in SOURCES.into_iter().filter(|source| Path::new(source).exists()) {
        println!("cargo::rerun-if-changed={source}");
        for entry in WalkDir::new(source).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                std::fs::read(entry.path())?.hash(&mut hasher);
            }
        }
    }
    println!("cargo::rustc-env=CODEGREP_CACHE_EDITION={:016x}", hasher.finish());
    Ok(())
}
