use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::json;

use crate::support::{Finished, Folder, checkout, codegrep, installed, scratch};

fn with_project() -> Folder {
    let folder = Folder::new();
    let made = folder.run(&["policy", "new", "My Policy"]);
    assert_eq!((made.code, made.stdout.as_str()), (0, ""), "{made:?}");
    folder
}

/// Runs a command with the Rust that targets WebAssembly.
fn with_rust(mut command: Command, folder: &Path, arguments: &[&str]) -> Finished {
    let mut path = OsString::from(installed("wasm/bin"));
    path.extend([":".into(), env::var_os("PATH").unwrap()]);
    command.env("PATH", path).env_remove("RUSTC").env("CARGO_TARGET_DIR", scratch("projects"));
    command.current_dir(folder).args(arguments).output().unwrap().into()
}

fn assert_refused(finished: &Finished, cause: &str) {
    assert_eq!((finished.code, finished.stdout.as_str()), (2, ""), "{finished:?}");
    assert!(finished.stderr.contains(cause), "{finished:?}");
}

/// One test, since the builds share a target folder.
#[test]
fn a_new_project_passes_its_tests_builds_and_searches() {
    let folder = with_project();
    let project = folder.path().join("My Policy");
    // A workspace around the project must not claim it.
    folder.write("Cargo.toml", "[workspace]\n");
    let build = || with_rust(codegrep(), folder.path(), &["policy", "build", "My Policy"]);

    let built = build();
    assert_eq!(built.code, 0, "{built:?}");
    assert!(!built.stderr.contains("warning"), "{built:?}");
    let wasm = built.stdout.strip_suffix('\n').unwrap();

    // The release profile has the SDK's macros compiled already.
    let tested = with_rust(Command::new("cargo"), &project, &["test", "--release"]);
    assert!(tested.code == 0 && tested.stdout.contains("2 passed"), "{tested:?}");

    let report = folder.run(&["policy", "check", wasm, "--json"]).json();
    assert_eq!(report["name"], "my_policy");
    assert_eq!(report["capabilities"], json!(["terms", "log"]));
    assert_eq!(report["sample"]["answer"]["files"][0]["path"], report["sample"]["expected"]);

    let repo = Folder::with(&[("a.go", "var cache int"), ("b.go", "func evictCaches() {}")]);
    let find = |setting| {
        repo.run(&["find", "cache eviction", "--policy", wasm, "--format=paths", "--set", setting])
    };
    assert_eq!(find("files=2").stdout, "b.go\na.go\n");
    assert_eq!(find("files=1").stdout, "b.go\n");
    assert_refused(&find("files=many"), "setting `files=many`");

    // Without its Cargo configuration, a project still makes a component.
    fs::remove_dir_all(project.join(".cargo")).unwrap();
    assert_eq!(build().stdout, built.stdout);
    assert_eq!(folder.run(&["policy", "check", wasm]).code, 0);

    fs::write(project.join("src/lib.rs"), "fn broken() -> u8 { nowhere }").unwrap();
    assert_refused(&build(), "cannot find value `nowhere`");

    let plain = Folder::with(&[
        ("Cargo.toml", "[package]\nname = 'plain'\nedition = '2024'\n"),
        ("src/lib.rs", ""),
    ]);
    assert_refused(&with_rust(codegrep(), plain.path(), &["policy", "build"]), "cdylib");
}

#[test]
fn a_project_has_the_whole_sdk_as_it_is_today() {
    let folder = with_project();
    let sdk = folder.path().join("My Policy/sdk");
    for (part, source) in [("src", "guest/sdk/src"), ("wit", "wit")] {
        for original in fs::read_dir(checkout(source)).unwrap().flatten() {
            let copy = sdk.join(part).join(original.file_name());
            assert!(copy.is_file() && !copy.is_symlink(), "{} is missing", copy.display());
            let original = fs::read_to_string(original.path()).unwrap();
            assert_eq!(fs::read_to_string(copy).unwrap(), original.replace("../../wit", "wit"));
        }
    }
    let bindgen = |manifest: &Path| {
        let text = fs::read_to_string(manifest).unwrap();
        text.lines().find(|line| line.starts_with("wit-bindgen")).unwrap().to_owned()
    };
    assert_eq!(bindgen(&sdk.join("Cargo.toml")), bindgen(&checkout("guest/Cargo.toml")));
}

#[test]
fn the_folder_gives_a_name_that_cargo_takes() {
    for (path, name) in [
        ("deep/er/by_name/", "by_name"),
        ("2nd try", "policy-2nd-try"),
        ("a\"b.c", "a-b-c"),
        ("検索", "policy"),
        ("codegrep_guest", "policy-codegrep_guest"),
    ] {
        let folder = Folder::new();
        assert_eq!(folder.run(&["policy", "new", path]).code, 0);
        let manifest = fs::read_to_string(folder.path().join(path).join("Cargo.toml")).unwrap();
        assert!(manifest.contains(&format!("name = \"{name}\"\n")), "{manifest}");
    }
}

#[test]
fn new_takes_an_empty_clone_and_never_overwrites() {
    let folder = Folder::new();
    folder.git(&["init", "-q"]);
    assert_eq!(folder.run(&["policy", "new", "."]).code, 0);

    let source = folder.write("src/lib.rs", "mine");
    assert_refused(&folder.run(&["policy", "new", "."]), "is not empty");
    assert_refused(&folder.run(&["policy", "new", "src"]), "src is not empty");
    assert_refused(&folder.run(&["policy", "new", "src/lib.rs"]), "is a file");
    assert_refused(&folder.run(&["policy", "new", "src/lib.rs/x"]), "cannot make a project");
    assert_eq!(fs::read_to_string(source).unwrap(), "mine");
    assert_eq!(fs::read_dir(folder.path().join("src")).unwrap().count(), 1);
}

#[test]
fn build_outside_a_project_says_how_to_make_one() {
    assert_refused(&Folder::new().run(&["policy", "build"]), "codegrep policy new");
}

#[cfg(unix)]
#[test]
fn build_says_how_to_get_cargo_and_the_target() {
    let (folder, tools) = (with_project(), Folder::new());
    let build = || {
        let mut command = codegrep();
        command.env("PATH", tools.path()).env_remove("RUSTC").current_dir(folder.path());
        Finished::from(command.args(["policy", "build", "My Policy"]).output().unwrap())
    };
    assert_refused(&build(), "cargo is not on PATH; install Rust");

    // Like a Rust without the target, `echo` prints a folder that is not there.
    std::os::unix::fs::symlink("/bin/echo", tools.path().join("rustc")).unwrap();
    assert_refused(&build(), "rustup target add wasm32-unknown-unknown");
}
