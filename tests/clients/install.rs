//! With none of the clients' own programs at hand, so that the files are edited.

use std::fs;

use crate::support::{Finished, Folder, codegrep};

const FILES: [(&str, &str); 6] = [
    (".claude.json", "{\n  \"tips\": 1.50,\n  \"name\": \"Zo\\u00eb\"\n}\n"),
    (
        ".claude/settings.json",
        "{\n\t\"hooks\": {\n\t\t\"UserPromptSubmit\": [\n\t\t\t{\"hooks\": [{\"command\": \"mine hook\"}]}\n\t\t]\n\t}\n}",
    ),
    (".codex/config.toml", "# mine\nmodel = 'm'  # why\n\n[mcp_servers.other]\ncommand = 'x'\n"),
    (".gemini/settings.json", "\u{feff}{\r\n  // mine\r\n  \"theme\": \"dark\"\r\n}\r\n"),
    (
        ".config/opencode/opencode.jsonc",
        "{\n  \"mcp\": {\n    /* none */\n    \"other\": {},\n  },\n}\n",
    ),
    (".cursor/mcp.json", "{\n  \"mcpServers\": {\n    \"other\": {\"command\": \"x\"}\n  }\n}\n"),
];

fn run(home: &Folder, arguments: &[&str]) -> Finished {
    codegrep().env_clear().env("HOME", home.path()).args(arguments).output().unwrap().into()
}

fn texts(home: &Folder) -> [String; 6] {
    FILES.map(|(path, _)| fs::read_to_string(home.path().join(path)).unwrap())
}

#[test]
fn every_client_is_found_changed_once_and_left_as_it_was() {
    let (home, before) = (Folder::with(&FILES), FILES.map(|(_, text)| text));
    let rehearsed = run(&home, &["install", "--hook", "--dry-run"]);
    assert_eq!(rehearsed.stdout.matches("would add").count(), 8, "{rehearsed:?}");
    assert_eq!(texts(&home), before);

    assert_eq!(run(&home, &["install", "--hook"]).code, 0);
    let installed = texts(&home);
    assert!(installed.iter().all(|text| text.contains("codegrep")), "{installed:?}");
    assert!(!run(&home, &["install", "--hook"]).stdout.contains(": add to"));
    assert_eq!(texts(&home), installed);

    for _ in 0..2 {
        assert_eq!(run(&home, &["uninstall"]).code, 0);
        assert_eq!(texts(&home), before);
    }
}

#[test]
fn a_broken_file_is_named_and_kept_and_the_other_clients_are_served() {
    let home = Folder::with(&[(".gemini/settings.json", "{\"a\": "), (".cursor/rules", "")]);
    let ran = run(&home, &["install"]);
    assert!(ran.code == 2 && ran.stderr.contains(".gemini/settings.json"), "{ran:?}");
    assert_eq!(fs::read(home.path().join(".gemini/settings.json")).unwrap(), b"{\"a\": ");
    assert!(home.path().join(".cursor/mcp.json").exists());
    assert!(run(&Folder::new(), &["install"]).stderr.contains("no coding agent was found"));
}

#[test]
fn a_linked_file_stays_a_link_and_keeps_its_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let home = Folder::with(&[(".cursor/rules", "")]);
    let (real, link) =
        (home.write("dotfiles/mcp.json", "{}"), home.path().join(".cursor/mcp.json"));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, &link).unwrap();
    assert_eq!(run(&home, &["install", "cursor"]).code, 0);
    assert!(link.is_symlink() && fs::read_to_string(&real).unwrap().contains("codegrep"));
    assert_eq!(fs::metadata(real).unwrap().permissions().mode() & 0o777, 0o640);
}
