//! What a path says about a file, by conventions that hold across languages.
//!
//! Every rule that reads a role from a name stands here: for ranking, and for making tasks.

use crate::{languages, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    Source,
    Test,
    /// An example, a demonstration or a benchmark.
    Example,
    /// Somebody else's code, or a build's output.
    Vendored,
    Documentation,
    Changelog,
    Configuration,
}

/// Globs that leave out translations, pictures, recorded data and minified code: much text that
/// no issue is fixed in.
pub fn without_data() -> Vec<String> {
    let endings = "po pot xlf arb svg eps ps afm map min.js min.css csv tsv dat snap golden har \
                   log lock sum pem geojson ndjson jsonl diff patch orig rej bak \
                   mo png jpg jpeg gif ico webp woff woff2 ttf";
    let mut globs: Vec<_> = endings.split(' ').map(|ending| format!("!*.{ending}")).collect();
    globs.push("!*~".to_owned());
    // A glob that ends in one plain extension is tried only on the files that have it.
    globs.extend(["json", "yaml"].map(|ending| format!("!*-lock.{ending}")));
    let folders = "**/{fixtures,testdata,data,locale,locales}/**";
    globs.extend(["json", "xml", "txt"].map(|ending| format!("!{folders}/*.{ending}")));
    globs
}

/// Globs for what [`without_data`] leaves out and people still edit: translations and tables.
pub fn edited_data() -> Vec<String> {
    let folders = "**/{data,locale,locales}/**/*.{json,xml,txt}";
    ["*.{po,pot,xlf,arb,csv,tsv,geojson,ndjson,jsonl,svg}", folders].map(str::to_owned).into()
}

pub fn file_name(path: &str) -> &str {
    last_slash(path).map_or(path, |at| &path[at + 1..])
}

/// The folder that holds the file; empty at the root.
pub fn folder(path: &str) -> &str {
    last_slash(path).map_or("", |at| &path[..at])
}

/// What follows the last dot of the name; empty without one.
pub fn extension(path: &str) -> &str {
    let end = path.bytes().rposition(|byte| matches!(byte, b'.' | b'/'));
    let (before, extension) = path.split_at(end.map_or(0, |at| at + 1));
    let stem = before.trim_end_matches('.');
    if stem.len() == before.len() || stem.is_empty() || stem.ends_with('/') {
        ""
    } else {
        extension
    }
}

/// Names are short, and for those a plain loop is several times as fast as `rfind`.
fn last_slash(text: &str) -> Option<usize> {
    text.bytes().rposition(|other| other == b'/')
}

/// Whether the file is a program in some language, wherever it lies.
pub fn is_code(path: &str) -> bool {
    let is_auxiliary = matches!(
        extension(path),
        "css" | "graphql" | "less" | "proto" | "ps1" | "sass" | "scss" | "sql" | "tf" | "thrift"
    );
    languages::of(path).is_some() || is_auxiliary || is_shell(path)
}

pub fn is_shell(path: &str) -> bool {
    matches!(extension(path), "bash" | "bat" | "bats" | "cmd" | "fish" | "sh" | "zsh")
}

pub fn is_prose(path: &str) -> bool {
    is(extension(path), &["md", "mdx", "markdown", "rst", "txt", "adoc", "rdoc", "org", "tex"])
}

/// Whether the file holds a program's messages in some language.
pub fn is_translation(path: &str) -> bool {
    const FOLDERS: &[&str] = &["i18n", "l10n", "lang", "locale", "locales", "translations"];
    is(extension(path), &["arb", "po", "pot", "strings", "xlf"])
        || (!is_code(path) && folder(path).split('/').any(|name| is(name, FOLDERS)))
}

/// The path of the outermost folder above the file that is named like a build's output.
pub fn build_folder(path: &str) -> Option<&str> {
    #[rustfmt::skip]
    const NAMES: &[&str] = &[
        "_build", "_site", "bin", "build", "cjs", "coverage", "dist", "es", "esm", "gen",
        "generated", "htmlcov", "lib", "obj", "out", "output", "target", "umd",
    ];
    let is_built = |name: &str| is(name, NAMES) || name.starts_with("cmake-build-");
    let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
    folders.into_iter().find(|folder| is_built(file_name(folder)))
}

pub fn is_licence(path: &str) -> bool {
    let first = words::split(file_name(path)).next().unwrap_or_default();
    is(first, &["license", "licence", "copying"]) && !is_code(path)
}

/// Whether a fix changes the file as a matter of routine, or not at all: documents, pictures, lock
/// files and the settings of the project's tools.
pub fn is_incidental(path: &str) -> bool {
    matches!(role(path), Role::Documentation | Role::Changelog)
        || path.starts_with('.')
        || is(extension(path), &["lock", "sum", "po", "png", "jpg", "jpeg", "gif", "svg", "txt"])
        || ["-lock.json", "-lock.yaml"].iter().any(|ending| path.ends_with(ending))
}

fn is(word: &str, list: &[&str]) -> bool {
    list.iter().any(|entry| word.eq_ignore_ascii_case(entry))
}

#[rustfmt::skip]
const VENDOR_FOLDERS: &[&str] = &[
    "node_modules", "site-packages", "vendor", "vendored", "third_party", "thirdparty", "extern",
    "deps", "dist",
];
#[rustfmt::skip]
const TEST_FOLDERS: &[&str] = &[
    "tests", "spec", "specs", "testdata", "test_data", "fixtures", "e2e", "testsuite", "test_suite",
    "mocks", "snapshots",
];
const EXAMPLE_FOLDERS: &[&str] =
    &["example", "examples", "demo", "demos", "samples", "benches", "benchmarks", "stories"];
const CHANGELOG_NAMES: &[&str] =
    &["change", "changelog", "changes", "history", "news", "releases", "whats", "whatsnew"];
const CHANGELOG_FOLDERS: &[&str] =
    &["changelog", "changelog.d", "changes", "news", "newsfragments"];
const NOTICES: &[&str] = &["readme", "license", "licence", "authors", "contributors"];
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    "", "toml", "yaml", "yml", "json", "ini", "cfg", "conf", "xml", "in", "gradle", "properties",
    "dockerfile",
];

/// What the path suggests. It is a hint, which the file's contents may overrule.
pub fn role(path: &str) -> Role {
    role_under(&Folders::above(path), path)
}

/// The [`role`] of each path. It is faster where neighbours share their folder.
pub fn roles<'a>(paths: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = Role> {
    let mut last: Option<(&str, Folders)> = None;
    paths.into_iter().map(move |path| {
        last.take_if(|(other, _)| *other != folder(path));
        role_under(&last.get_or_insert_with(|| (folder(path), Folders::above(path))).1, path)
    })
}

/// What the names of the folders above a file suggest.
struct Folders {
    vendored: bool,
    tests: bool,
    /// The same, for a file of Python.
    python_tests: bool,
    changelog: bool,
    examples: bool,
    documentation: bool,
}

impl Folders {
    fn above(path: &str) -> Self {
        let names: Vec<_> =
            without_packages(path).split('/').map(|it| it.trim_matches('_')).collect();
        let under = |list: &[&str]| names.iter().any(|name| is(name, list));
        let python_tests = under(TEST_FOLDERS) || is_in_test_folder(path, true);
        Self {
            vendored: under(VENDOR_FOLDERS),
            tests: python_tests || is_in_test_folder(path, is_in_main(path)),
            python_tests,
            changelog: under(CHANGELOG_FOLDERS),
            examples: under(EXAMPLE_FOLDERS),
            documentation: under(&["doc", "docs", "documentation"]),
        }
    }
}

fn role_under(folders: &Folders, path: &str) -> Role {
    if folders.vendored {
        return Role::Vendored;
    }
    if folders.python_tests || (folders.tests && !matches!(extension(path), "py" | "pyi")) {
        return Role::Test;
    }
    let name = file_name(path);
    let extension = extension(path);
    let stem = name.strip_suffix(extension).unwrap_or(name);
    let (first, last) = (words::split(stem).next(), words::split(stem).last());
    let starts = |list: &[&str]| first.is_some_and(|word| is(word, list));
    let ends = |list: &[&str]| last.is_some_and(|word| is(word, list));
    let prose = is_prose(path);
    // `LICENSE.MIT` and `readme` are notices, and `license.go` is code.
    let is_notice = starts(NOTICES)
        && (extension.is_empty() || first.is_some_and(|word| word == word.to_ascii_uppercase()));
    let own_words = languages::of(path).map_or(&[][..], |language| language.test_words);
    let is_named_as_test = starts(&["test"])
        || starts(own_words)
        || ends(own_words)
        || ends(&["test", "tests"])
        || (ends(&["spec"]) && first != last)
        || extension == "snap";

    if !prose && is_named_as_test {
        Role::Test
    } else if (prose || extension.is_empty()) && (starts(CHANGELOG_NAMES) || folders.changelog) {
        Role::Changelog
    } else if folders.examples {
        Role::Example
    } else if is(name, &["CMakeLists.txt", "requirements.txt", "setup.py", "go.mod"])
        || name.starts_with("Dockerfile.")
    {
        Role::Configuration
    } else if prose || folders.documentation || is_notice {
        Role::Documentation
    } else if path.starts_with('.')
        || name.starts_with('.')
        || stem.ends_with(".config.")
        || is(extension, SETTINGS)
    {
        Role::Configuration
    } else {
        Role::Source
    }
}

/// The file's folder, less a Java package such as `com/example/demo`, whose names give no role.
fn without_packages(path: &str) -> &str {
    if !is_in_main(path) {
        return folder(path);
    }
    let sources = ["src/main/java/", "src/main/kotlin/", "src/main/scala/"];
    sources.iter().find_map(|start| path.split_once(start)).map_or(folder(path), |(above, _)| above)
}

/// Setting up a search for text takes longer than this.
fn is_in_main(path: &str) -> bool {
    path.as_bytes().array_windows().any(|window| window == b"src/main/")
}

/// Inside a Python package or Java's `main` sources, a `test` or `testing` folder is as often a
/// feature: what the project offers for its users' tests.
fn is_in_test_folder(path: &str, may_be_feature: bool) -> bool {
    let mut parent = "src";
    folder(path).split('/').any(|name| {
        let at_top = std::mem::replace(&mut parent, name) == "src";
        (name == "test" && (at_top || !may_be_feature))
            || (name == "testing" && at_top)
            || (at_top && name.ends_with("Test"))
            || ["Tests", ".Test", "-tests", "_tests"].iter().any(|it| name.ends_with(it))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roles_follow_common_conventions() {
        for (path, expected) in [
            ("src/parser.rs", Role::Source),
            ("src/latest.py", Role::Source),
            ("web/test/client.py", Role::Source),
            ("lib/history.js", Role::Source),
            ("test/helper.rb", Role::Test),
            ("core/src/test/java/Util.java", Role::Test),
            ("packages/core/test/setup.js", Role::Test),
            ("conftest.py", Role::Test),
            ("lib/spec.py", Role::Source),
            ("pkg/server_test.go", Role::Test),
            ("src/Button.spec.tsx", Role::Test),
            ("src/__tests__/button.js", Role::Test),
            ("App.Tests/Parser.cs", Role::Test),
            ("core/src/jvmTest/kotlin/Clock.kt", Role::Test),
            ("AppUITests/Launch.swift", Role::Test),
            ("test_suite/a.rs", Role::Test),
            ("src/ParserTest.java", Role::Test),
            ("src/attest.rs", Role::Source),
            ("Dockerfile.dev", Role::Configuration),
            ("examples/echo.rs", Role::Example),
            ("vendor/zlib/inflate.c", Role::Vendored),
            ("docs/conf.py", Role::Documentation),
            ("README", Role::Documentation),
            ("LICENSE.MIT", Role::Documentation),
            ("pkg/license.go", Role::Source),
            ("src/main/java/com/example/demo/App.java", Role::Source),
            ("samples/src/main/java/App.java", Role::Example),
            ("CHANGELOG.md", Role::Changelog),
            ("ChangeLog", Role::Changelog),
            ("Cargo.toml", Role::Configuration),
            ("vite.config.ts", Role::Configuration),
            ("Makefile", Role::Configuration),
        ] {
            assert_eq!(role(path), expected, "{path}");
            let neighbour = format!("{}other.py", path.trim_end_matches(file_name(path)));
            let all: Vec<_> = roles([&*neighbour, path, "a/b.rs", path]).collect();
            assert_eq!(all, [role(&neighbour), expected, Role::Source, expected]);
        }
    }
}
