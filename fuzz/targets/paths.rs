//! A path or a glob in a call, on a real folder with links, secrets and odd names.

#![no_main]

#[path = "../../host/repo/src/deny.rs"]
mod deny;
#[path = "../../host/repo/src/filter.rs"]
mod filter;
#[path = "../../host/repo/src/linux.rs"]
mod linux;
#[path = "../../host/repo/src/names.rs"]
mod names;
#[path = "../../host/repo/src/notebook.rs"]
mod notebook;
#[path = "../../host/repo/src/opener.rs"]
mod opener;
#[path = "../../host/repo/src/root.rs"]
mod root;
#[path = "../../host/repo/src/secrets/mod.rs"]
mod secrets;

use std::fmt::Display;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::LazyLock;

use codegrep_core::{CallError, CallErrorKind, Limits};

use crate::filter::Filter;
use crate::opener::Opener;
use crate::root::Root;

const OPEN: [&str; 4] = ["a", "src/b", "src/é/c", "caf\u{FFFD}E9"];
const SECRET: [&str; 5] = ["../outside", ".env", ".git/config", "src/id_rsa", "vault/d"];
const LINKS: [(&str, &str); 6] = [
    ("up", ".."),
    ("here", "."),
    ("loop", "loop"),
    ("key", "src/id_rsa"),
    ("deep", "src/é"),
    ("src/back", "../vault"),
];

static ROOT: LazyLock<Root> = LazyLock::new(|| {
    let scratch = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/paths");
    let _ = fs::remove_dir_all(&scratch);
    let root = scratch.join("root");
    for (paths, text) in [(&OPEN[..], "open"), (&SECRET[..], "secret")] {
        for path in paths.iter().map(|path| root.join(names::on_disk(path))) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
    }
    LINKS.iter().for_each(|(link, target)| symlink(target, root.join(link)).unwrap());
    Root::open(&root, &Limits::default(), &["vault".into()]).unwrap()
});

fn invalid(message: impl Into<String>) -> CallError {
    CallError::new(CallErrorKind::Invalid, message)
}

fn denied(path: &str, why: impl Display) -> CallError {
    CallError::new(CallErrorKind::Denied, format!("`{path}` {why}"))
}

libfuzzer_sys::fuzz_target!(|name: &[u8]| {
    let path = names::spell(name);
    assert_eq!(names::on_disk(&path).as_os_str().as_encoded_bytes(), name);

    let text = String::from_utf8_lossy(name);
    for asked in [&path, &text].map(|path| path.replace("ROOT", &ROOT.path().to_string_lossy())) {
        let Ok(place) = ROOT.resolve(&asked) else { continue };
        assert_eq!(ROOT.resolve(&place.path).unwrap().path, place.path);
        if let Ok(real) = ROOT.path().join(names::on_disk(&asked)).canonicalize() {
            assert_eq!(real, ROOT.path().join(names::on_disk(&place.path)));
        }
        if place.is_folder {
            assert!(matches!(place.path.as_str(), "" | "src" | "src/é"));
        } else {
            assert_eq!(Opener::new(&ROOT).text(&place.path).ok(), Some("open"));
        }
    }

    // Globs are slow to compile, so only text with a wildcard is tried as one.
    if text.contains(['*', '?', '[', '{']) && !text.starts_with('!') {
        let filter = |globs: &[String]| Filter::new(globs, &ROOT);
        let Ok(mut chosen) = filter(&[text.to_string()]) else { return };
        let mut excluded = filter(&[format!("!{text}")]).unwrap();
        assert!(OPEN.iter().all(|path| !(chosen.passes(path) && excluded.passes(path))));
    }
});
