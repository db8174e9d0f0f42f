//! Past a limit comes a refusal that names it, under a cap on memory and on processor time.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::{QUERY, bash};
use crate::sandbox::rig::repository;

/// The time is many times what an unoptimised build needs, so only a runaway reaches it.
const CAPS: &str = "ulimit -d 1000000 -t 240";

/// 8 GiB that start as text. The rest is sparse, so it takes no room.
fn write_huge_text(path: &Path) {
    let mut file = File::create(path).unwrap();
    file.write_all("text\n".repeat(20_000).as_bytes()).unwrap();
    file.set_len(8 << 30).unwrap();
}

#[test]
fn endless_or_huge_input_is_refused() {
    let repo = repository();
    // Sparse, so it takes no room.
    File::create(repo.path().join("huge")).unwrap().set_len(8 << 30).unwrap();
    write_huge_text(&repo.path().join("huge.txt"));
    for (line, words) in [
        ("yes | codegrep find --issue -", "query_bytes"),
        ("codegrep find --issue huge", "query_bytes"),
        ("codegrep find q --policy huge", "component_bytes"),
        ("codegrep find q --set prompt=@huge", "over 16 MiB"),
        ("codegrep find q --set prompt=@/dev/zero", "over 16 MiB"),
        ("codegrep read huge", "binary file"),
        ("codegrep read huge.txt", "file_bytes"),
        ("codegrep grep $(printf %05000d 0)", "pattern_bytes"),
        ("codegrep glob $(printf %05000d 0)", "pattern_bytes"),
        ("codegrep grep '((a{999}){999}){999}'", "size limit"),
        ("codegrep read $(printf %05000d 0)", "longer than 4096 bytes"),
        ("codegrep replay huge", "not a codegrep trace"),
        ("codegrep eval huge", "huge:1: not valid JSON"),
        ("codegrep find q --limit files=2", "the limit `files`"),
    ] {
        let ran = bash(&repo, &format!("{CAPS}; {line}"));
        assert!(ran.code == 2 && ran.stderr.contains(words), "{line}: {ran:?}");
    }
}

#[test]
fn a_huge_file_or_ignore_file_does_not_stop_a_search() {
    let repo = repository();
    for name in ["huge.py", ".ignore"] {
        repo.write(name, "");
    }
    repo.commit("Start");
    for name in ["huge.py", ".ignore"] {
        write_huge_text(&repo.path().join(name));
    }
    let ran = bash(&repo, &format!("{CAPS}; codegrep find '{QUERY}' --format paths"));
    assert_eq!((ran.code, &*ran.stdout), (0, "src/parser.py\n"), "{ran:?}");
    assert!(ran.stderr.contains("ignore_file_bytes"), "{ran:?}");
    assert!(ran.stderr.contains("skipped 2 files; for example, `.ignore` is larger"), "{ran:?}");
}
