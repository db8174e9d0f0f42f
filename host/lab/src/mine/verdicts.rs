//! The judge's cache: a header line, and then a line for each verdict as it comes.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use codegrep::support::system::lock;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{At, Result, input_error};

const FORMAT: &str = "codegrep-verdicts";
const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verdict {
    Relevant,
    NotRelevant,
    Unclear,
}

#[derive(Serialize, Deserialize)]
struct Line {
    key: String,
    verdict: Verdict,
}

/// Runs may share a file, since each line is appended in one write.
pub(super) struct Verdicts {
    known: Mutex<HashMap<String, Verdict>>,
    file: File,
    path: PathBuf,
}

impl Verdicts {
    pub(super) fn open(path: &Path) -> Result<Self> {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder).at(folder)?;
        }
        let file = File::options().read(true).append(true).create(true).open(path).at(path)?;
        let refuse = |cause: String| input_error(format!("{} {cause}", path.display()));
        if !file.metadata().at(path)?.is_file() {
            return Err(refuse("is not a regular file".into()));
        }
        // Two runs that start together must not both write the header.
        file.lock().at(path)?;
        let header = format!("{}\n", json!({"format": FORMAT, "version": VERSION}));
        let (mut reader, mut line) = (BufReader::new(&file), Vec::new());
        reader.read_until(b'\n', &mut line).at(path)?;
        let mut known = HashMap::new();
        if let Some(missing) = header.as_bytes().strip_prefix(&line[..]) {
            (&file).write_all(missing).at(path)?;
        } else {
            check_header(&line).map_err(refuse)?;
        }
        let mut is_torn = false;
        line.clear();
        while reader.read_until(b'\n', &mut line).at(path)? > 0 {
            // What a kill tore is just asked again.
            if let Ok(Line { key, verdict }) = serde_json::from_slice(&line) {
                known.entry(key).or_insert(verdict);
            }
            is_torn = !line.ends_with(b"\n");
            line.clear();
        }
        if is_torn {
            (&file).write_all(b"\n").at(path)?;
        }
        file.unlock().at(path)?;
        Ok(Self { known: Mutex::new(known), file, path: path.to_owned() })
    }

    pub(super) fn get(&self, key: &str) -> Option<Verdict> {
        self.known().get(key).copied()
    }

    /// Returns the first verdict on this key, which is the one that a resumed run would use.
    pub(super) fn add(&self, key: String, verdict: Verdict) -> Result<Verdict> {
        match self.known().entry(key) {
            Entry::Occupied(first) => Ok(*first.get()),
            Entry::Vacant(entry) => {
                let line = format!("{}\n", json!(Line { key: entry.key().clone(), verdict }));
                (&self.file).write_all(line.as_bytes()).at(&self.path)?;
                Ok(*entry.insert(verdict))
            }
        }
    }

    fn known(&self) -> MutexGuard<'_, HashMap<String, Verdict>> {
        lock(&self.known)
    }
}

fn check_header(line: &[u8]) -> Result<(), String> {
    let header: Value = serde_json::from_slice(line).unwrap_or_default();
    if header["format"] != FORMAT {
        return Err("is not a cache of verdicts, and was left as it is".into());
    }
    if header["version"] != VERSION {
        return Err(format!("has version {}; this build reads {VERSION}", header["version"]));
    }
    Ok(())
}
