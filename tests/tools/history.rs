use codegrep::CallErrorKind::{Denied, Invalid, Other};

use super::*;
use crate::support::Folder;

/// Three commits, which touch `top`, then `sub`, then both.
fn three_commits() -> Folder {
    let folder = Folder::with(&[("top", "1")]);
    folder.commit("first");
    folder.write("sub/a", "1");
    folder.commit("second");
    folder.write("top", "2");
    folder.write("sub/deep/b", "1");
    folder.commit("third");
    folder
}

fn paths(tools: &Tools, position: u32) -> Vec<String> {
    tools.changes(&[position]).unwrap().remove(0).paths
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

#[test]
fn a_secret_in_a_message_is_masked() {
    let folder = Folder::with(&[("top", "1")]);
    folder.commit("Set the queue\n\nTry it with password=Xk9rw3TqL0vb");
    let messages = Tools::open(folder.path()).messages();
    assert_eq!(messages, ["Set the queue\n\nTry it with password=[REDACTED]"]);
}

#[test]
fn commits_and_changes_agree_with_git() {
    let folder = three_commits();
    folder.git(&["checkout", "-q", "-b", "side", "HEAD~1"]);
    folder.write("sub/side", "1");
    folder.commit("side\n\nWith a body.");
    folder.git(&["checkout", "-q", "main"]);
    folder.git(&["merge", "-q", "--no-ff", "-m", "merge", "side"]);
    folder.git(&["mv", "top", "top.txt"]);
    folder.write("top/now-a-folder", "1");
    folder.write("top-sorts-between", "1");
    folder.commit("file to folder");
    folder.commit("empty");

    for is_packed in [false, true] {
        if is_packed {
            folder.git(&["gc", "-q"]);
        }
        let tools = Tools::open(folder.path());
        let log = tools.commits(7).unwrap();
        let ids: Vec<_> = log.commits.iter().map(|commit| commit.id.as_str()).collect();
        assert_eq!((ids.join("\n"), log.cut), (folder.git(&["rev-list", "HEAD"]), false));
        for (position, commit) in (0..).zip(&log.commits) {
            let show = |options: &[&str]| folder.git(&[&["show", &commit.id], options].concat());
            assert_eq!(commit.message, show(&["-s", "--format=%B"]));
            assert_eq!(commit.merge, commit.message == "merge");
            let names = show(&["--format=", "--name-only", "--no-renames", "--first-parent", "-m"]);
            assert_eq!(paths(&tools, position).join("\n"), names);
        }
        let inside = Tools::open(&folder.path().join("sub")).messages();
        assert_eq!(inside, ["merge", "third", "side\n\nWith a body.", "second"]);
    }
}

#[test]
fn cuts_are_flagged() {
    let folder = three_commits();
    let tools = Tools::open(folder.path());
    let short = Commits { max_commits: 2, max_message_bytes: 3 };
    let Ok(Outcome::Commits(log)) = tools.ask(Call::Commits(short)) else { panic!() };
    assert_eq!((log.cut, log.commits.len(), &*log.commits[1].message), (true, 2, "sec"));
    assert_eq!(tools.messages(), ["third", "second", "first"]);

    let changes = tools.ask(Call::Changes(Changes { positions: vec![2, 0], max_paths: 1 }));
    let change = |path, cut| Change { paths: strings(&[path]), cut };
    assert_eq!(
        changes,
        Ok(Outcome::Changes(vec![change("top", false), change("sub/deep/b", true)]))
    );
    assert_fails(tools.changes(&[0, 3]), Invalid, "position 3");
}

#[test]
fn the_future_is_out_of_reach() {
    let folder = three_commits();
    let [third, second] = ["HEAD", "HEAD~1"].map(|name| folder.git(&["rev-parse", name]));
    folder.git(&["checkout", "-q", &second]);
    folder.write(".git/info/grafts", format!("{second} {third}\n"));
    folder.write(format!(".git/refs/replace/{second}"), format!("{third}\n"));
    let tools = Tools::open(folder.path());
    assert_eq!(tools.messages(), ["second", "first"]);
    assert_eq!(paths(&tools, 0), ["sub/a"]);
}

#[test]
fn denied_files_are_left_out_of_changes() {
    let folder =
        Folder::with(&[(".env", "1"), ("a/ID_RSA", "1"), ("vault/b", "1"), ("keys.py", "1")]);
    folder.commit("Start");
    let tools = Tools::denying(folder.path(), "vault");
    assert_eq!(tools.changes(&[0]).unwrap(), [Change { paths: strings(&["keys.py"]), cut: false }]);
}

#[test]
fn a_subfolder_sees_only_what_concerns_it() {
    let folder = three_commits();
    folder.write("top", "3");
    folder.commit("elsewhere");
    let tools = Tools::open(&folder.path().join("sub"));
    assert_eq!(tools.messages(), ["third", "second"]);
    assert_eq!([paths(&tools, 0), paths(&tools, 1)], [["deep/b"], ["a"]]);

    folder.write("untracked/a", "1");
    assert_eq!(Tools::open(&folder.path().join("untracked")).commits(9), Ok(CommitLog::default()));
}

#[test]
fn without_commits_the_log_is_empty() {
    let folder = Folder::with(&[("a", "1")]);
    assert_eq!(Tools::open(folder.path()).commits(9), Ok(CommitLog::default()));
    folder.git(&["init", "-q"]);
    let unborn = Tools::open(folder.path());
    assert_eq!(unborn.commits(9), Ok(CommitLog::default()));
    assert_eq!(unborn.changes(&[]), Ok(Vec::new()));
    assert_fails(unborn.changes(&[0]), Invalid, "position 0");
}

#[test]
fn every_kind_of_checkout_has_its_history() {
    let (origin, work) = (three_commits(), Folder::with(&[("a", "1")]));
    let (path, url) = (text(origin.path()), format!("file://{}", origin.path().display()));
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    origin.git(&["worktree", "add", "-q", text(&work.path().join("linked")), "HEAD~1"]);
    work.git(&["clone", "-q", "--shared", path, "borrowing"]);
    work.git(&["clone", "-q", "--depth", "2", &url, "shallow"]);
    work.git(&["clone", "-q", "--filter=blob:none", &url, "partial"]);
    work.git(&["init", "-q"]);
    work.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", path, "module"]);
    let open = |name| Tools::open(&work.path().join(name));

    assert_eq!(open("linked").messages(), ["second", "first"]);
    for name in ["borrowing", "partial", "module"] {
        assert_eq!(open(name).messages(), ["third", "second", "first"], "{name}");
        assert_eq!(paths(&open(name), 1), ["sub/a"]);
    }
    let shallow = open("shallow");
    assert_eq!(shallow.messages(), ["third", "second"]);
    assert_eq!(shallow.changes(&[1]).unwrap(), [Change { paths: Vec::new(), cut: true }]);
}

#[test]
fn sha256_repositories_work() {
    let folder = Folder::with(&[("a", "1")]);
    folder.git(&["init", "-q", "--object-format=sha256"]);
    let id = folder.commit("Start");
    let tools = Tools::open(folder.path());
    assert_eq!(tools.commits(9).unwrap().commits[0].id, id);
    assert_eq!(paths(&tools, 0), ["a"]);
}

#[test]
fn references_may_be_in_reftables() {
    for hash in ["sha1", "sha256"] {
        let (folder, work) = (Folder::with(&[("a", "1")]), Folder::new());
        folder.git(&["init", "-q", "-b", "main", "--ref-format=reftable", "--object-format", hash]);
        let messages = || Tools::open(folder.path()).messages();
        assert_eq!(messages(), [""; 0]);
        let first = folder.commit("first");
        // These come before the branch, and fill several blocks.
        folder.git(&["tag", "-a", "-m", "tag", "v1"]);
        let tag = folder.git(&["rev-parse", "v1"]);
        let create = |at: usize| format!("create refs/early/{at} {}\n", [&first, &tag][at % 2]);
        let mut update = std::process::Command::new("git");
        update.args(["update-ref", "--stdin"]).current_dir(folder.path());
        let list = work.write("list", (0..600).map(create).collect::<String>());
        assert!(update.stdin(std::fs::File::open(list).unwrap()).status().unwrap().success());
        folder.git(&["pack-refs", "--all"]);
        assert_eq!(messages(), ["first"]);

        folder.commit("second");
        let linked = work.path().join("linked");
        folder.git(&["worktree", "add", "-q", "-b", "side", text(&linked), &first]);
        assert_eq!(messages(), ["second", "first"]);
        assert_eq!(Tools::open(&linked).messages(), ["first"]);
        folder.git(&["checkout", "-q", &first]);
        assert_eq!(messages(), ["first"]);
        folder.git(&["update-ref", "-d", "refs/heads/side"]);
        assert_eq!(Tools::open(&linked).messages(), [""; 0]);

        folder.write(".git/reftable/tables.list", "../HEAD\n");
        assert_fails(Tools::open(folder.path()).commits(9), Other, "cannot read the Git history");
    }
}

#[test]
fn a_packed_branch_may_have_an_empty_folder_in_its_place() {
    let folder = three_commits();
    folder.git(&["pack-refs", "--all"]);
    std::fs::create_dir_all(folder.path().join(".git/refs/heads/main")).unwrap();
    assert_eq!(Tools::open(folder.path()).messages().len(), 3);
}

#[test]
fn a_fifo_among_the_objects_is_an_error_even_in_a_borrowed_store() {
    let (origin, work) = (three_commits(), Folder::new());
    work.git(&["clone", "-q", "--shared", text(origin.path()), "."]);
    let head = origin.git(&["rev-parse", "HEAD"]);
    let loose = origin.path().join(format!(".git/objects/{}/{}", &head[..2], &head[2..]));
    std::fs::remove_file(&loose).unwrap();
    make_fifo(&loose);
    for folder in [&origin, &work] {
        assert_fails(Tools::open(folder.path()).commits(9), Other, "not a regular file");
    }
}

#[test]
fn a_pointer_must_point_back() {
    let (other, work) = (three_commits(), Folder::with(&[("copy/a", "hit"), ("link/a", "hit")]));
    other.git(&["worktree", "add", "-q", text(&work.path().join("linked"))]);
    let git_folder = other.path().join(".git");
    std::os::unix::fs::symlink(&git_folder, work.path().join("link/.git")).unwrap();
    assert_fails(Tools::open(&work.path().join("link")).commits(9), Denied, "point back");

    for target in [git_folder.join("worktrees/linked"), git_folder] {
        work.write("copy/.git", format!("gitdir: {}\n", target.display()));
        let tools = Tools::open(&work.path().join("copy"));
        assert_fails(tools.commits(9), Denied, "point back");
        assert_eq!(tools.lines("hit"), ["a:1:hit"]);
    }
}

#[test]
fn the_repository_s_configuration_has_no_effect() {
    let folder = three_commits();
    let mark = folder.path().join("ran");
    for setting in ["core.fsmonitor", "core.pager", "diff.external", "core.alternateRefsCommand"] {
        folder.git(&["config", setting, &format!("touch {}", mark.display())]);
    }
    make_fifo(&folder.path().join(".git/included"));
    folder.git(&["config", "include.path", "included"]);
    let tools = Tools::open(folder.path());
    assert_eq!(paths(&tools, 2), ["top"]);
    assert!(!mark.exists());
}

#[test]
fn a_damaged_store_is_an_error_and_spoils_no_other_call() {
    for broken in ["HEAD", "refs/heads/main", "shallow", "objects/info/alternates"] {
        let folder = three_commits();
        let path = folder.write(format!(".git/{broken}"), "");
        std::fs::remove_file(&path).unwrap();
        make_fifo(&path);
        let tools = Tools::open(folder.path());
        assert_fails(tools.commits(9), Other, "not a regular file");
        assert_eq!(tools.lines("2"), ["top:1:2"]);
    }
    let folder = three_commits();
    let first = folder.git(&["rev-parse", "HEAD~2"]);
    let loose = format!(".git/objects/{}/{}", &first[..2], &first[2..]);
    std::fs::remove_file(folder.path().join(loose)).unwrap();
    assert_fails(Tools::open(folder.path()).commits(9), Other, &first);
}

#[test]
fn messages_are_searched_for_terms_and_references_without_being_listed() {
    let folder = Folder::with(&[("a", "")]);
    let first = folder.commit("Add seatMap, for #123");
    folder.commit("Fix #12: free seats");
    folder.commit("Tidy up, and then at last the seat");
    let term = |spellings: &[&str]| Term { spellings: strings(spellings), whole: false };
    let search = |max_commits, references: &[&str]| {
        let commits = Commits { max_commits, max_message_bytes: 21 };
        let terms = vec![term(&["seat", "seats"]), term(&["seat map"])];
        let call = Call::Messages(Messages { commits, terms, references: strings(references) });
        let Ok(Outcome::Messages(found)) = Tools::open(folder.path()).ask(call) else { panic!() };
        found
    };
    let all = search(9, &["#12"]);
    assert_eq!((all.words, all.holders), (vec![5, 4, 5], vec![vec![1, 2], vec![2]]));
    assert_eq!((all.referenced, all.cut), (vec![1], false));
    assert_eq!(search(9, &[&first[..7], "#1"]).referenced, [2]);
    assert_eq!((search(2, &[]).words.len(), search(2, &[]).cut), (2, true));
}
