//! Git's ignore rules mean what they do to Git, which never applies them to a tracked file.

use super::*;
use crate::support::Folder;

const TRACKED: [&str; 4] = ["lexer.c", "build/keep/é.py", "src/lexer.c", "src/build/deep/a.py"];
const UNTRACKED: [&str; 7] = [
    "made.c",
    "build/keep/made.py",
    "build/out/a",
    "build.py",
    "src/made.c",
    "{{name}}/a",
    "name/a.js",
];

fn project(init: &[&str]) -> Folder {
    let folder = Folder::with(&[(".gitignore", "*.c\nbuild/\n{{name}}/\n*.{js,map}\n!made.py\n")]);
    for path in TRACKED.iter().chain(&UNTRACKED) {
        folder.write(path, "x\n");
    }
    folder.git(&[&["init", "-q"], init].concat());
    folder.git(&[&["add", "-f"], &TRACKED[..]].concat());
    folder
}

#[track_caller]
fn assert_lists_like_git(folder: &Folder, root: &str) {
    let listed = folder.git(&["-C", root, "ls-files", "-z", "-co", "--exclude-standard"]);
    let mut expected: Vec<_> = listed.split_terminator('\0').collect();
    expected.sort_unstable();
    let tools = Tools::open(&folder.path().join(root));
    assert_eq!(tools.glob("*").unwrap(), expected);
    assert_eq!(tools.0.warnings(), [""; 0]);
}

#[test]
fn the_list_is_git_s_with_every_kind_of_index() {
    for init in [&[][..], &["--object-format=sha256"]] {
        let folder = project(init);
        assert_lists_like_git(&folder, ".");
        // This takes version 3, for a second word of flags.
        folder.git(&["add", "-f", "--intent-to-add", "made.c"]);
        assert_lists_like_git(&folder, ".");
        folder.git(&["update-index", "--index-version", "4"]);
        assert_lists_like_git(&folder, ".");
        assert_lists_like_git(&folder, "src");
        folder.git(&["update-index", "--split-index"]);
        folder.git(&["rm", "-qf", "--cached", "lexer.c"]);
        assert_lists_like_git(&folder, ".");
    }
}

#[test]
fn a_linked_worktree_has_an_index_of_its_own() {
    let (folder, work) = (project(&[]), Folder::new());
    folder.commit("Start");
    folder.git(&["worktree", "add", "-q", work.path().join("linked").to_str().unwrap()]);
    work.git(&["-C", "linked", "rm", "-q", "--cached", "lexer.c"]);
    assert_lists_like_git(&work, "linked");
}

#[test]
fn ripgrep_s_ignore_files_hide_tracked_files_too() {
    let folder = project(&[]);
    folder.write(".ignore", "/lexer.c\n");
    assert_eq!(Tools::open(folder.path()).glob("*.c").unwrap(), ["src/lexer.c"]);
}

#[test]
fn an_ignored_folder_that_is_named_gives_only_its_tracked_files() {
    let folder = project(&[]);
    let found = Tools::open(folder.path()).grep(grep_in("x", &[], &["build/keep"])).unwrap();
    assert_eq!(listed(&found), ["build/keep/é.py:1:x"]);
}

#[test]
fn a_damaged_index_is_a_warning() {
    let folder = project(&[]);
    let index = std::fs::read(folder.path().join(".git/index")).unwrap();
    folder.write(".git/index", &index[..100]);
    let tools = Tools::open(folder.path());
    assert_eq!(tools.glob("*.c").unwrap(), [""; 0]);
    assert!(tools.0.warnings()[0].contains(".git/index: it is damaged"));
}
