//! What the first release built and stored, in `tests/fixtures/v1`, which every later one must load.
//!
//! Those files are never made again or edited. A new version of a format gets a new sample, in `v2`.

mod guests;
mod server;
mod stored;

use std::fs;
use std::path::Path;

use crate::support::{Finished, Folder, checkout};

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy(&from, &to);
        } else {
            fs::copy(from, to).unwrap();
        }
    }
}

/// A copy of the samples, since some commands write to what they open.
fn samples() -> Folder {
    let folder = Folder::new();
    copy(&checkout("tests/fixtures/v1"), folder.path());
    folder
}

/// Changes the first `version 1` of a sample, in whatever syntax, to version 99.
fn from_the_future(folder: &Folder, file: &str) {
    let text = fs::read_to_string(folder.path().join(file)).unwrap();
    let forms = ["version\":1", "version\": 1", "version = 1"];
    let form = forms.iter().find(|form| text.contains(*form)).expect("the sample has a version");
    folder.write(file, text.replacen(form, &form.replace('1', "99"), 1));
}

#[track_caller]
fn assert_names_the_version(ran: &Finished) {
    let named = ["version 99", "version is 99"].iter().any(|words| ran.stderr.contains(words));
    assert!(ran.code == 2 && named, "{ran:?}");
}
