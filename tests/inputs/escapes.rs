//! A repository's names and text stay text, in the tools' output and in messages too.

use super::bash;
use crate::support::Folder;

const NAME: &str = "a\x1b]0;title\x07\nforged.py";
const TEXT: &str = "evil \x1b[2J\u{9b}2J\u{202E}\n";

fn steers(c: char) -> bool {
    (c.is_control() && c != '\n') || c == '\u{202E}'
}

#[test]
fn the_tools_send_a_pager_nothing_but_their_own_colours() {
    let repo = Folder::with(&[(NAME, TEXT)]);
    for command in ["grep evil", "grep evil --json", "glob '*'", "read a*"] {
        let ran = bash(&repo, &format!("NO_COLOR= CLICOLOR_FORCE=1 codegrep {command}"));
        let own = ["\x1b[35m", "\x1b[32m", "\x1b[0m"];
        let shown = own.iter().fold(ran.stdout.clone(), |text, colour| text.replace(colour, ""));
        assert!(shown.lines().count() == 1 && !shown.contains(steers), "{command}: {ran:?}");
    }
}

#[test]
fn json_is_safe_to_show_and_still_exact() {
    let ran = Folder::with(&[(NAME, TEXT)]).run(&["grep", "evil", "--json"]);
    let file = &ran.json()["files"][0];
    assert!(!ran.stdout.contains(steers), "{ran:?}");
    assert_eq!(
        (file["path"].as_str(), file["lines"][0]["text"].as_str()),
        (Some(NAME), Some(TEXT.trim_end()))
    );
}

#[test]
fn errors_and_warnings_that_quote_a_repository_send_no_escape() {
    let repo = Folder::with(&[("a.py", "def evil(): pass\n")]);
    repo.write(format!("{NAME}/sub/.ignore"), "#".repeat(1 << 20));
    repo.write(format!("{NAME}/binary"), "\0");
    repo.write(".git", format!("gitdir: {NAME}/.ignore\n"));
    for (command, words) in [
        ("grep evil", "ignore_file_bytes"),
        ("find evil", "ignore_file_bytes"),
        ("read a*/binary", "is a binary file"),
        ("find evil --repo a*/binary", "not a folder"),
        ("replay a*/binary", "not a codegrep trace"),
    ] {
        let ran = bash(&repo, &format!("codegrep {command}"));
        assert!(ran.stderr.contains(words) && !ran.stderr.contains(steers), "{command}: {ran:?}");
        assert!(!ran.stderr.contains("\nforged"), "{command}: {ran:?}");
    }
}
