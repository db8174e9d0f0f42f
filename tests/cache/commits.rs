//! `--rev`.

use std::os::unix::fs::symlink;

use codegrep::CallErrorKind;

use super::*;

#[test]
fn a_commit_is_searched_by_any_name_in_any_clone_and_named_in_the_answer() {
    let (folder, bare) = (project(2), Folder::new());
    let wanted = folder.git(&["rev-parse", "HEAD"]);
    folder.git(&["tag", "-am", "Release", "v1"]);
    folder.git(&["mv", "venue/seats.py", "venue/moved.py"]);
    folder.commit("Move");
    folder.write("venue/uncommitted.py", SEATS);
    bare.git(&["clone", "-q", "--bare", folder.path().to_str().unwrap(), "."]);
    let tag = folder.git(&["rev-parse", "v1"]);
    for root in [&folder, &bare] {
        for name in [&wanted, &wanted[..9], "v1", &tag, "main~1", "HEAD^", ":/the modules"] {
            let answer = root.run(&["find", ISSUE, "--json", "--rev", name]).json();
            assert_eq!(answer["files"][0]["path"], "venue/seats.py", "{name}");
            assert_eq!(answer["commit"], wanted.as_str());
        }
    }
    for format in ["text", "prompt"] {
        assert!(
            bare.run(&["find", ISSUE, "--rev=v1", "--format", format]).stdout.contains(&wanted)
        );
    }
    assert_eq!(bare.run(&["read", "venue/seats.py", "--rev=v1"]).stdout, SEATS);
    assert_eq!(folder.run(&["find", ISSUE, "--json"]).json().get("commit"), None);

    let trace = bare.path().join("trace.jsonl").display().to_string();
    let recorded = bare.run(&["find", ISSUE, "--rev=v1", "--json", "--trace", &trace]).json();
    assert_eq!(bare.run(&["replay", &trace, "--json"]).json(), recorded);
}

#[test]
fn a_wrong_name_or_place_is_an_error_that_says_which() {
    let (folder, plain) = (project(1), Folder::with(&[("a.py", SEATS)]));
    let output = folder.path().join("written").display().to_string();
    for name in ["nope", "HEAD:venue", "HEAD..HEAD", &format!("--output={output}"), &"0".repeat(40)]
    {
        let failed = folder.run(&["find", ISSUE, &format!("--rev={name}")]);
        assert!(
            failed.code == 2 && failed.stderr.contains(&format!("no commit `{name}`")),
            "{failed:?}"
        );
    }
    assert!(plain.run(&["find", ISSUE, "--rev=HEAD"]).stderr.contains("not in a Git repository"));
    assert!(
        folder
            .run(&["find", ISSUE, "--rev=HEAD^", "--repo=app"])
            .stderr
            .contains("does not have this folder")
    );
    assert!(folder.run(&["find", ISSUE, "--repo=.git"]).stderr.contains("--rev HEAD"));
}

#[test]
fn the_tools_give_what_they_give_in_a_checkout() {
    for format in ["sha1", "sha256"] {
        let folder = Folder::with(&[
            (".gitattributes", "venue/made.py linguist-generated\n"),
            (".gitignore", "*.py\n"),
            (".ignore", "skipped.py\n"),
            ("venue/.env", "seat=1\n"),
            ("venue/made.py", SEATS),
            ("venue/skipped.py", SEATS),
            ("venue/seats.py", &SEATS.replace('\n', "\r\n")),
            ("venue/app.yml", "seat_password: hunter2hunter2\n"),
            ("venue/node_modules/x/seat.js", "seat()\n"),
            ("venue/package.json", "{}"),
            ("venue/large.py", &"seat\n".repeat(2000)),
            ("venue/large.png", &"\0".repeat(9000)),
        ]);
        symlink("seats.py", folder.path().join("venue/link.py")).unwrap();
        folder.git(&["init", "-q", "--object-format", format]);
        folder.commit("Start");
        folder.git(&["add", "-f", "."]);
        folder.commit("Force");
        let home = Home::with(|builder| builder.limits(|limits| limits.file_bytes = 5000));
        for root in [folder.path().to_owned(), folder.path().join("venue")] {
            let commit = Source::from(&root).at("HEAD");
            assert_eq!(
                everything(&home.plain, commit.clone()),
                everything(&home.plain, root.into())
            );
            assert!(home.warm(commit.clone()) > 3);
            home.assert_agrees(commit);
        }
    }
}

#[test]
fn links_in_a_commit_lead_nowhere_that_a_checkout_s_would_not() {
    let folder = Folder::with(&[("a.py", SEATS), (".env", "TOKEN=x")]);
    for (link, target) in
        [("near", "a.py"), ("key", ".env"), ("up", "../x"), ("git", ".git/config")]
    {
        symlink(target, folder.path().join(link)).unwrap();
    }
    folder.commit("Start");
    let repo = Home::new().plain.open(Source::from(folder.path()).at("HEAD")).unwrap();
    assert_eq!(repo.read("near", None).unwrap().text, SEATS);
    for path in ["key", "up", "git", ".env", ".git/HEAD", "../x"] {
        assert_eq!(repo.read(path, None).unwrap_err().kind, CallErrorKind::Denied, "{path}");
    }
}

#[test]
fn what_a_commit_or_its_clone_lacks_is_said() {
    let (folder, clones) = (project(60), Folder::new());
    let id = folder.git(&["rev-parse", "HEAD"]);
    folder.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{id},part")]);
    folder.git(&["commit", "-qm", "Add a submodule"]);
    let answer = folder.run(&["find", ISSUE, "--json", "--rev=HEAD"]).json();
    assert!(answer["warnings"][0].as_str().unwrap().contains("submodule"), "{answer}");

    folder.git(&["config", "uploadpack.allowFilter", "true"]);
    let url = format!("file://{}", folder.path().display());
    clones.git(&["clone", "-q", "--bare", "--filter=blob:none", &url, "."]);
    let failed = clones.run(&["find", ISSUE, "--rev=main"]);
    assert!(
        failed.code == 2 && failed.stderr.contains("partial clone that lacks 62 files"),
        "{failed:?}"
    );
}

#[test]
fn trees_that_name_each_other_without_end_are_refused() {
    let folder = project(0);
    let mut tree = folder.git(&["rev-parse", "HEAD^{tree}"]);
    for _ in 0..12 {
        let entries: String = (0..10).map(|n| format!("040000 tree {tree}\td{n}\n")).collect();
        let list = std::fs::File::open(folder.write("list", entries)).unwrap();
        let made =
            Command::new("git").arg("mktree").current_dir(folder.path()).stdin(list).output();
        tree = Finished::from(made.unwrap()).stdout.trim().to_owned();
    }
    let commit = folder.git(&["commit-tree", "-m", "Endless", &tree]);
    let failed = folder.run(&["find", ISSUE, "--limit=files=1000", "--rev", &commit]);
    assert!(failed.code == 2 && failed.stderr.contains("the limit `files`"), "{failed:?}");
}
