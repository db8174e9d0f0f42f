//! A path or a glob in a call, on a real folder with links, secrets and odd names.

#![no_main]

#[path = "../../host/repo/src/names.rs"]
mod names;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::LazyLock;

use codegrep_core::call::{Call, Glob, Outcome, Read};
use codegrep_core::{Cancel, Limits};
use codegrep_repo::Repo;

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

static REPO: LazyLock<Repo> = LazyLock::new(|| {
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
    Repo::open(&root, None, &Limits::default(), &["vault".into()], &Cancel::default()).unwrap()
});

fn ask(call: Call) -> Option<Outcome> {
    REPO.run(&[call], &Cancel::default()).remove(0).ok()
}

fn listed(call: Glob) -> Vec<String> {
    let Some(Outcome::Glob(found)) = ask(Call::Glob(call)) else { return Vec::new() };
    found.entries.into_iter().map(|entry| entry.path).collect()
}

libfuzzer_sys::fuzz_target!(|name: &[u8]| {
    let path = names::spell(name);
    assert_eq!(names::on_disk(&path).as_os_str().as_encoded_bytes(), name);

    let text = String::from_utf8_lossy(name);
    for asked in [&path, &text].map(|path| path.replace("ROOT", &REPO.root().to_string_lossy())) {
        let under = listed(Glob { paths: vec![asked.clone()], ..Glob::new("*") });
        assert!(under.iter().all(|path| OPEN.contains(&path.as_str())));

        let Ok(file) = REPO.relative(&asked) else { continue };
        assert_eq!(REPO.relative(&file).unwrap(), file);
        if let Ok(real) = REPO.root().join(names::on_disk(&asked)).canonicalize() {
            assert_eq!(real, REPO.root().join(names::on_disk(&file)));
        }
        let read = ask(Call::Read(Read { path: asked, lines: None }));
        assert!(matches!(read, Some(Outcome::Read(excerpt)) if excerpt.text == "open"));
    }

    // Globs are slow to compile, so only text with a wildcard is tried as one.
    if text.contains(['*', '?', '[', '{']) && !text.starts_with('!') {
        let [chosen, others] =
            [text.to_string(), format!("!{text}")].map(|it| listed(Glob::new(it)));
        assert!(chosen.iter().all(|path| OPEN.contains(&path.as_str()) && !others.contains(path)));
    }
});
