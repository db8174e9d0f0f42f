//! Nothing outside the root, and no denied file, is reachable through any call.

use std::os::unix::fs::symlink;

use codegrep::CallErrorKind::{Denied, Invalid};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::support::Folder;

const SECRET: &str = "def secret(): pass\n";
const OPEN: &str = "def open(): pass\n";

/// The root is `repo`. Every file that must stay out of reach holds [`SECRET`].
fn awkward() -> (Folder, Tools) {
    let folder = Folder::with(&[
        ("outside.py", SECRET),
        ("repo-two/a.py", SECRET),
        ("repo/.env", SECRET),
        ("repo/src/.ENV.local", SECRET),
        ("repo/src/id_rsa", SECRET),
        ("repo/src/tls.PEM", SECRET),
        ("repo/Vault/a.py", SECRET),
        ("repo/src/.Git/config", SECRET),
        ("repo/src/keys.py", OPEN),
    ]);
    let root = folder.path().canonicalize().unwrap().join("repo");
    for (link, target) in [
        ("up", Path::new("..")),
        ("out", &root.with_file_name("outside.py")),
        ("settings", Path::new(".env")),
        ("safe", Path::new("Vault")),
        ("loop", Path::new("loop")),
        ("near", Path::new("src/keys.py")),
        ("far", &root.join("src")),
        (".env.link", Path::new("src/keys.py")),
    ] {
        symlink(target, root.join(link)).unwrap();
    }
    make_fifo(&root.join("fifo"));
    let repo = Tools::denying(&root, "vault/").0;
    (folder, Tools(repo))
}

#[test]
fn every_call_refuses_a_forbidden_path() {
    let (folder, tools) = awkward();
    let absolute = |path| folder.path().join(path).to_str().unwrap().to_owned();
    let (outside, namesake) = (absolute("outside.py"), absolute("repo-two/a.py"));
    let escapes = ["../outside.py", "src/../../outside.py", &outside, &namesake];
    let links = ["up/outside.py", "out", "settings", "safe/a.py", ".env.link", "fifo"];
    let names = [".env", "src/.ENV.local", "src/id_rsa", "src/tls.PEM", "src/.Git/config"];
    for &path in escapes.iter().chain(&links).chain(&names).chain(&["Vault/a.py", ".env.absent"]) {
        assert_fails(tools.read(path), Denied, path);
        assert_fails(tools.grep(grep_in("secret", &[], &[path])), Denied, path);
        assert_fails(tools.terms("secret", &[path]), Denied, path);
        assert_fails(tools.outline(&[path]).remove(0), Denied, path);
        let glob = Glob { paths: strings(&[path]), ..Glob::new("*") };
        assert_fails(tools.ask(Call::Glob(glob)), Denied, path);
    }
    assert_fails(tools.read("loop"), Invalid, "too many links");
    assert_fails(tools.read("a\0b"), Invalid, "not a valid path");
}

#[test]
fn no_glob_or_scan_finds_a_forbidden_file() {
    let (_folder, tools) = awkward();
    assert_eq!(tools.glob("*").unwrap(), ["src/keys.py"]);
    for glob in [".env", "**/.Git/**", "../*", "up/*", "Vault/**"] {
        assert_eq!(tools.glob(glob).unwrap(), [""; 0]);
    }
    assert_eq!(tools.lines("def"), ["src/keys.py:1:def open(): pass"]);
    assert_eq!(tools.terms("secret", &[]).unwrap().files.len(), 1);
}

#[test]
fn any_honest_way_to_a_file_leads_there() {
    let (_folder, tools) = awkward();
    let absolute = format!("{}/src/keys.py", tools.0.root().display());
    for path in ["./src//keys.py", "src/../src/keys.py", "near", "far/keys.py", &absolute] {
        assert_eq!(tools.read(path).unwrap().text, OPEN);
    }
}

#[test]
fn a_private_key_is_known_by_its_content_too() {
    let key = "-----BEGIN OPENSSH PRIVATE KEY-----\nnot a real one\n";
    let folder = Folder::with(&[("deploy", key), ("parse.py", &format!("HEAD = '''{key}'''\n"))]);
    let tools = Tools::open(folder.path());
    assert_fails(tools.read("deploy"), Denied, "private key");
    assert_eq!(tools.lines("real"), ["parse.py:2:not a real one"]);
}

#[test]
fn a_place_that_is_swapped_after_the_walk_leads_nowhere() {
    let files = ["repo/a/x", "repo/b/x", "repo/c", "repo/d"].map(|path| (path, OPEN));
    let folder = Folder::with(&files);
    for path in ["outside/x", "repo/.git/x"] {
        folder.write(path, SECRET);
    }
    let root = folder.path().join("repo");
    let tools = Tools::open(&root);
    assert_eq!(tools.lines("def").len(), 4);

    for name in ["a", "b", "c", "d"] {
        std::fs::rename(root.join(name), folder.path().join(name)).unwrap();
    }
    for (link, target) in [("a", "../outside"), ("b", ".git"), ("c", ".git/x")] {
        symlink(target, root.join(link)).unwrap();
    }
    make_fifo(&root.join("d"));
    let found = tools.grep(Grep::new("def")).unwrap();
    assert_eq!((found.files.len(), found.skipped), (0, 4));
    assert_eq!(tools.glob("*").unwrap(), [""; 0]);
}

#[test]
fn no_mix_of_names_reads_a_secret() {
    let (_folder, tools) = awkward();
    let name = r"\.\.|\.||src|far|up|safe|repo|Vault|\.Git|config|a\.py|outside\.py|keys\.py|\.env";
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(2000) };
    proptest!(config, |(names in prop::collection::vec(name, 1..5))| {
        if let Ok(excerpt) = tools.read(&names.join("/")) {
            prop_assert_eq!(excerpt.text, OPEN);
        }
    });
}
