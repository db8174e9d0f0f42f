use std::os::unix::fs::symlink;

use codegrep::ErrorKind;

use super::*;
use crate::support::Folder;

#[test]
fn an_unusable_root_is_an_error_with_its_path_and_cause() {
    let folder = Folder::with(&[("file", "x"), ("hollow/.env", "x"), ("hollow/a/.git/x", "x")]);
    folder.git(&["init", "-q"]);
    folder.git(&["init", "-q", "--bare", "bare"]);
    folder.git(&["init", "-q", "unborn"]);
    symlink(".git", folder.path().join("link")).unwrap();
    let top = folder.path().canonicalize().unwrap();
    for (given, resolved, cause) in [
        ("missing", "missing", "does not exist"),
        ("file", "file", "not a folder"),
        ("hollow", "hollow", "empty"),
        ("unborn", "unborn", "empty"),
        (".git", ".git", "Git's own folder"),
        ("link/refs", ".git/refs", "Git's own folder"),
        ("bare", "bare", "Git's own folder"),
    ] {
        let error = builder().build().unwrap().open(top.join(given)).unwrap_err();
        let (message, path) = (error.to_string(), top.join(resolved));
        assert_eq!(error.kind(), ErrorKind::Repository);
        assert!(message.contains(path.to_str().unwrap()) && message.contains(cause), "{message}");
    }
}

#[test]
fn a_root_may_be_a_link() {
    let folder = Folder::with(&[("real/deep/a.py", "hit\n")]);
    let link = folder.path().join("link");
    symlink("real", &link).unwrap();
    let tools = Tools::open(&link);
    assert_eq!(tools.0.root(), folder.path().join("real").canonicalize().unwrap());
    assert_eq!(tools.lines("hit"), ["deep/a.py:1:hit"]);
    assert_eq!(tools.read(link.join("deep/a.py").to_str().unwrap()).unwrap().text, "hit\n");
}

#[test]
fn two_requests_at_once_each_see_their_own_repository() {
    std::thread::scope(|scope| {
        for name in ["left", "right"] {
            scope.spawn(move || {
                let folder = Folder::with(&[(name, name)]);
                folder.commit(name);
                for _ in 0..20 {
                    let tools = Tools::open(folder.path());
                    assert_eq!(tools.lines("."), [format!("{name}:1:{name}")]);
                    assert_eq!(tools.messages(), [name]);
                }
            });
        }
    });
}

#[test]
fn folders_may_nest_deeply() {
    let deep = "d/".repeat(300);
    let paths = [format!("{deep}a"), format!("{deep}d/a"), format!("{deep}e/a"), "d/z".into()];
    let folder = Folder::with(&paths.each_ref().map(|path| (path.as_str(), "hit")));
    assert_eq!(Tools::open(folder.path()).lines("hit"), paths.map(|path| path + ":1:hit"));
}
