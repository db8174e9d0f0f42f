//! The cache is never stale.

use std::fs::{self, File};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[rustfmt::skip]
const PATHS: &[&str] = &[
    "a.py", "b.py", "lib/a.py", "lib/deep/c.js", "lib/notes.md", "locale/app.yml", "app.yml",
    "venue/seats.py", "new/d.rs",
];
#[rustfmt::skip]
const LINES: &[&str] = &[
    "def release_hold(seat):\n    free(the_seat, now)\n", "class SeatMap: pass\n", "seats = hold\r\n",
    "password: hunter2hunter2\n", "# @generated from a.py\n", "ÉTÉ 库存不足\n", "\0\0\0\0\0\0\0\0",
    "-----BEGIN PRIVATE KEY-----\n", "preReleaseHold\n",
];

#[derive(Clone, Debug)]
enum Step {
    Write(&'static str, String),
    /// Keeps the size and the modification time.
    Disguise(&'static str),
    Rename(&'static str, &'static str),
    RenameFolder,
    Remove(&'static str),
    Ignore(&'static str, &'static str),
    Commit,
    CheckOut(prop::sample::Index),
    Warm,
    WarmCommit,
}

fn step() -> impl Strategy<Value = Step> {
    use prop::sample::select;
    let path = || select(PATHS);
    let text = (prop::collection::vec(select(LINES), 0..5), prop_oneof![Just(1), Just(60)]);
    let rules = (
        select(&[".gitignore", ".ignore", "lib/.ignore", ".git/info/exclude"][..]),
        select(&["", "lib/", "a.py", "*.yml"][..]),
    );
    prop_oneof![
        5 => (path(), text).prop_map(|(path, (lines, n))| Step::Write(path, lines.concat().repeat(n))),
        3 => path().prop_map(Step::Disguise),
        2 => (path(), path()).prop_map(|(from, to)| Step::Rename(from, to)),
        1 => Just(Step::RenameFolder),
        1 => path().prop_map(Step::Remove),
        2 => rules.prop_map(|(file, rule)| Step::Ignore(file, rule)),
        2 => Just(Step::Commit),
        2 => any::<prop::sample::Index>().prop_map(Step::CheckOut),
        4 => Just(Step::Warm),
        1 => Just(Step::WarmCommit),
    ]
}

fn disguise(path: &Path) {
    let Ok(text) = fs::read_to_string(path) else { return };
    let modified = path.metadata().unwrap().modified().unwrap();
    let swapped = text.replace("seat", "\u{1}").replace("hold", "seat").replace('\u{1}', "hold");
    fs::write(path, swapped).unwrap();
    File::open(path).unwrap().set_modified(modified).unwrap();
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), cases: 4, max_shrink_iters: 20, failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn cached_and_uncached_tools_agree_at_every_step(steps in prop::collection::vec(step(), 30)) {
        let (home, folder) = (Home::new(), project(2));
        let at = |path: &str| folder.path().join(path);
        let head = || Source::from(folder.path()).at("HEAD");
        PATHS.iter().zip(LINES).for_each(|(path, line)| drop(folder.write(path, line.repeat(90))));
        let mut commits = vec![folder.commit("Fill")];
        prop_assert!(home.warm(folder.path()) >= PATHS.len());
        for step in steps {
            match step {
                Step::Write(path, text) => drop(folder.write(path, text)),
                Step::Disguise(path) => disguise(&at(path)),
                Step::Rename(from, to) => drop(fs::rename(at(from), at(to))),
                Step::RenameFolder => {
                    drop(fs::rename(at("lib"), at("old")).or_else(|_| fs::rename(at("old"), at("lib"))))
                }
                Step::Remove(path) => drop(fs::remove_file(at(path))),
                Step::Ignore(file, rule) => drop(folder.write(file, rule)),
                Step::Commit => commits.push(folder.commit(&"token=hunter2hunter2 é".repeat(commits.len() * 20))),
                Step::CheckOut(which) => {
                    folder.git(&["checkout", "-qf", "--detach", which.get::<String>(&commits)]);
                    folder.git(&["clean", "-qfdx"]);
                    prop_assert_eq!(everything(&home.plain, head()), everything(&home.plain, folder.path().into()));
                }
                Step::Warm => drop(home.warm(folder.path())),
                Step::WarmCommit => drop(home.warm(head())),
            }
            home.assert_agrees(folder.path());
            home.assert_agrees(head());
        }
    }
}

#[test]
fn an_edit_between_two_turns_is_seen_and_costs_only_that_file() {
    let (home, folder) = (Home::new(), project(3));
    assert_eq!(home.warm(folder.path()), 5);
    let repo = home.cached.open(folder.path()).unwrap();
    let count = |repo: &codegrep::tools::Repository| {
        repo.run(&[Call::Terms(counting(None))], &Cancel::default())
    };
    let before = count(&repo);
    disguise(&folder.path().join("venue/seats.py"));
    assert_ne!(count(&repo), before);
    assert_eq!(count(&repo), count(&home.plain.open(folder.path()).unwrap()));
    assert_eq!(home.cache().coverage(folder.path()).unwrap().cached_files, 4);
}

#[test]
fn a_file_that_changes_all_through_a_fill_is_seen_as_it_ends() {
    let (home, folder) = (Home::new(), project(3));
    for _ in 0..5 {
        let edit = |_: codegrep::cache::Progress| disguise(&folder.path().join("app/0/m0.py"));
        home.cache().warm(folder.path(), edit).unwrap();
        home.assert_agrees(folder.path());
        disguise(&folder.path().join("app/0/m0.py"));
        home.assert_agrees(folder.path());
    }
}

#[test]
fn what_one_search_may_see_does_not_reach_another() {
    let folder = project(3);
    let mut home = Home::new();
    let edits: [fn(EngineBuilder) -> EngineBuilder; 5] = [
        |builder| builder.deny("app/1"),
        |builder| builder,
        |builder| builder.deny("m2.py"),
        |builder| builder.limits(|limits| limits.file_bytes = 200),
        |builder| builder.limits(|limits| limits.result_bytes = 300),
    ];
    for edit in edits {
        home = Home::sharing(home.folder, edit);
        home.assert_agrees(folder.path());
        home.warm(folder.path());
        home.assert_agrees(folder.path());
    }
}

#[test]
fn a_subfolder_has_a_history_of_its_own() {
    let (home, folder) = (Home::new(), project(3));
    folder.write("venue/more.py", SEATS);
    folder.commit("More");
    for root in [folder.path().to_owned(), folder.path().join("venue")] {
        home.warm(&root);
        home.assert_agrees(&root);
    }
}

#[test]
fn worktrees_clones_and_commits_share_what_was_derived() {
    let (home, folder, others) = (Home::new(), project(100), Folder::new());
    home.warm(folder.path());
    let segments = || {
        let mut all = home.stored();
        all.retain(|file| file.extension().is_some_and(|it| it == "segment"));
        all.sort();
        all
    };
    let before = segments();
    let [linked, clone] = ["linked", "clone"].map(|name| others.path().join(name));
    folder.git(&["worktree", "add", "-q", "--detach", linked.to_str().unwrap()]);
    folder.git(&["clone", "-q", ".", clone.to_str().unwrap()]);
    for source in [linked.into(), clone.into(), Source::from(folder.path()).at("HEAD")] {
        assert_eq!(home.warm(source), 102);
    }
    assert_eq!(segments(), before);
}

#[test]
fn a_running_engine_sees_each_rule_that_changes_with_no_folder_changing() {
    let (home, folder) = (Home::new(), project(3));
    let rule_files =
        [".gitignore", ".ignore", "app/0/.gitignore", ".git/info/exclude", ".gitattributes"];
    rule_files.iter().for_each(|file| drop(folder.write(file, "")));
    folder.write("app/0/loose.py", SEATS);
    let root = folder.path().join("app");
    let seen = |change: &dyn Fn()| {
        home.warm(&root);
        let before = everything(&home.cached, (&root).into());
        change();
        assert_ne!(everything(&home.cached, (&root).into()), before);
        home.assert_agrees(&root);
    };
    for file in rule_files {
        let rule =
            if file == ".gitattributes" { "loose.py linguist-generated" } else { "loose.py" };
        seen(&|| drop(folder.write(file, rule)));
        seen(&|| drop(folder.write(file, "")));
    }
    seen(&|| drop(folder.write(".rgignore", "m1.py")));
    seen(&|| drop(folder.git(&["add", "app/0/loose.py"])));
}

#[test]
fn a_running_engine_counts_in_messages_as_a_scan_does() {
    let folder = project(3);
    let messages =
        ["Hold seatMap #12", "ÉTÉ: free 库存 seats", "holds\n\nseat seat", "aaé release_hold"];
    for (number, message) in messages.into_iter().enumerate() {
        folder.write("note.txt", number.to_string());
        folder.commit(message);
    }
    let words = ["seat|seats|Seat", "hold|holds", "été|aa", "库", "12", "", "absent"];
    for result_bytes in [1 << 20, 220, 100] {
        let home = Home::with(|it| it.limits(move |limits| limits.result_bytes = result_bytes));
        home.warm(folder.path());
        for (max_commits, max_message_bytes) in [(99, 300), (4, 3), (0, 9)] {
            // The first two have the engine index the messages, and the last two cannot use that.
            for (more, whole) in
                [("a", false), ("the", false), ("map", false), ("map", true), ("seat map", false)]
            {
                let term = |spellings: &str, whole| Term {
                    spellings: spellings.split('|').map(str::to_owned).collect(),
                    whole,
                };
                let terms = words.iter().map(|it| term(it, false)).chain([term(more, whole)]);
                let calls = [Call::Messages(Messages {
                    commits: Commits { max_commits, max_message_bytes },
                    terms: terms.collect(),
                    references: vec!["#12".into()],
                })];
                let [cached, plain] = [&home.cached, &home.plain].map(|engine| {
                    let repo = engine.open(folder.path()).unwrap();
                    let results = repo.run(&calls, &Cancel::default());
                    repo.remember();
                    results
                });
                assert_eq!(cached, plain);
                assert!(plain[0].is_ok());
            }
        }
    }
}
