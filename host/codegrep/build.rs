//! Packs the built-in policies to a quarter of their size, and notes their digests, by which a run
//! finds the compiled code without unpacking them.

use std::path::PathBuf;
use std::{env, fs, io};

use sha2::{Digest, Sha256};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=policies");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    for entry in fs::read_dir("policies")? {
        let path = entry?.path();
        if let Some(name) = path.file_stem().filter(|_| path.extension() == Some("wasm".as_ref())) {
            let (wasm, place) = (fs::read(&path)?, out.join(name));
            fs::write(
                place.with_extension("digest"),
                format!("sha256:{:x}", Sha256::digest(&wasm)),
            )?;
            fs::write(
                place.with_extension("packed"),
                miniz_oxide::deflate::compress_to_vec(&wasm, 6),
            )?;
        }
    }
    Ok(())
}
