//! `find` answers in every kind of checkout, and has history wherever there is some.

use super::QUERY;
use crate::sandbox::rig::PARSER;
use crate::support::Folder;

#[test]
fn every_kind_of_root_gives_the_answer_and_no_warning() {
    let (origin, work) = (Folder::with(&[("lib/.ci/parser.py", PARSER)]), Folder::new());
    origin.commit("Start");
    origin.write("lib/notes.txt", "one\n");
    origin.commit("Add notes");
    let url = format!("file://{}", origin.path().display());
    origin.git(&["worktree", "add", "-q", work.path().join("linked").to_str().unwrap()]);
    work.git(&["clone", "-q", "--depth", "1", &url, "shallow"]);
    work.write("plain/lib/.ci/parser.py", PARSER);
    std::os::unix::fs::symlink(origin.path(), work.path().join("link")).unwrap();

    for (root, path, commits) in [
        ("link", "lib/.ci/parser.py", 2),
        ("link/lib", ".ci/parser.py", 2),
        ("linked", "lib/.ci/parser.py", 2),
        ("shallow", "lib/.ci/parser.py", 1),
        ("plain", "lib/.ci/parser.py", 0),
    ] {
        let answer = work.run(&["find", QUERY, "--repo", root, "--json", "--trace", "run"]).json();
        assert_eq!(
            (answer["files"][0]["path"].as_str(), answer.get("warnings")),
            (Some(path), None)
        );
        assert_eq!(answer["files"][0]["spans"][0]["symbol"], "Parser.feed", "{root}");
        let trace = std::fs::read_to_string(work.path().join("run")).unwrap();
        let results = trace.lines().find(|line| line.starts_with("{\"results\"")).unwrap();
        let results: serde_json::Value = serde_json::from_str(results).unwrap();
        let lengths = results["results"][2]["Ok"]["messages"]["words"].as_array().unwrap();
        assert_eq!(lengths.len(), commits, "{root}");
    }
}
