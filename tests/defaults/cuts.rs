//! What a search did not see, it says.

use std::process::Command;

use super::*;
use crate::support::{Finished, scratch};

fn crowded() -> Folder {
    let folder = Folder::with(&[("zone/map.py", SEATS)]);
    for n in 0..300 {
        folder.write(
            format!("app/m{n}.py"),
            "def seat(hold):\n    # an hour later\n    return hold\n",
        );
    }
    folder
}

#[test]
fn a_count_that_is_cut_goes_on_in_the_next_turn() {
    let folder = crowded();
    for policy in ["rank", "bm25"] {
        let find =
            |limit| folder.run(&["find", SEATS_ISSUE, "--json", "--policy", policy, limit]).json();
        let (whole, paged) = (find("--limit=turns=8"), find("--limit=result_bytes=8K"));
        assert_eq!(paths(&whole)[0], "zone/map.py");
        assert_eq!((&paged["files"], paged.get("warnings")), (&whole["files"], None));
        assert!(paged["usage"]["turns"].as_u64() > whole["usage"]["turns"].as_u64());

        let partial = find("--limit=result_bytes=1K");
        assert_ne!(partial["status"], "found");
        assert_warns(&partial, "result_bytes");
    }
}

#[test]
fn a_match_in_a_very_long_line_is_quoted_as_a_window() {
    let filler = "'é', 'seat', ".repeat(20_000);
    let line = format!("NOTES = [{filler}'hold_expired_banner', {filler}]\n");
    let answer = assert_first(
        &project(&[("office/notes.py", &line)]),
        "hold_expired_banner is misspelt",
        "office/notes.py",
    );
    let span = &answer["files"][0]["spans"][0];
    let text = span["text"].as_str().unwrap();
    assert!(text.contains("hold_expired_banner") && text.len() < 500 && span["cut"] == true);
}

#[test]
fn a_nul_in_code_hides_nothing() {
    for padding in [0, 100_000] {
        let code = format!("{}END = '\0'\n{SEATS}", "\n".repeat(padding));
        assert_first(&project(&[("office/map.py", &code)]), SEATS_ISSUE, "office/map.py");
    }
}

#[test]
fn an_index_is_read_when_split_and_named_when_its_checksum_is_wrong() {
    let folder = project(&[("lib/map.py", SEATS)]);
    folder.write(".gitignore", "lib/\n");
    let mut index = std::fs::read(folder.path().join(".git/index")).unwrap();
    folder.git(&["update-index", "--split-index"]);
    assert_eq!(assert_first(&folder, SEATS_ISSUE, "lib/map.py").get("warnings"), None);

    let at = index.windows(6).position(|name| name == b"map.py").unwrap();
    index[at] = b'n';
    folder.write(".git/index", index);
    assert_warns(&find(&folder, SEATS_ISSUE), "checksum");
}

#[test]
fn a_checkout_that_lacks_something_says_what() {
    let (origin, work) = (project(&[("lib/map.py", SEATS)]), project(&[]));
    origin.write("lib/more.py", "x = 1\n");
    origin.commit("Add more");
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    let url = format!("file://{}", origin.path().display());
    let find_in = |root: &str| work.run(&["find", SEATS_ISSUE, "--json", "--repo", root]).json();

    work.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", &url, "part"]);
    work.git(&["-C", "part", "sparse-checkout", "set", "lib"]);
    let sparse = find_in("part");
    assert_eq!(
        (paths(&sparse)[0], sparse["warnings"].as_array().unwrap().len()),
        ("lib/map.py", 1)
    );
    assert_warns(&sparse, "sparse checkout");
    work.git(&["submodule", "deinit", "-f", "part"]);
    assert_warns(&find_in("."), "submodule is not checked out");

    work.git(&["clone", "-q", "--filter=tree:0", &url, "treeless"]);
    assert_eq!(paths(&find_in("treeless"))[0], "lib/map.py");
    assert_warns(&find_in("treeless"), "treeless");

    work.write("jj/map.py", SEATS);
    work.write("jj/.jj/repo/store/copy.py", SEATS);
    assert_eq!(paths(&find_in("jj")), ["map.py"]);
    assert_warns(&find_in("jj"), "Jujutsu");
}

#[test]
fn find_works_with_little_address_space() {
    let folder = crowded();
    let mut command = Command::new("sh");
    command.args(["-c", "ulimit -v 2000000 && exec \"$@\"", "sh", env!("CARGO_BIN_EXE_codegrep")]);
    command.args(["find", SEATS_ISSUE, "--format=paths"]).env("XDG_CACHE_HOME", scratch("cache"));
    let ran = Finished::from(command.current_dir(folder.path()).output().unwrap());
    assert_eq!(ran.stdout, "zone/map.py\n", "{ran:?}");
}
