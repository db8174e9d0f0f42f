//! The programming languages that codegrep knows, one line each.

use crate::paths;

/// Hands the table to the macro `$read`, so that the host can link grammars and a policy need not.
///
/// A line has the language's name and its extensions, and may go on with:
/// - `run_by`: the interpreter that a script with no extension names in its first line;
/// - `tests`: words that start or end a test file's name, besides `test` and `spec`;
/// - `outline`: its `Outliner` in `host/repo/src/outline/`. Without one, indentation is followed.
///
/// A dialect with another outline takes a further line under the same name.
#[doc(hidden)]
#[macro_export]
macro_rules! languages {
    ($read:ident) => {
        $read! {
            "c": "c" | "h", outline c_family::C;
            "clojure": "clj";
            "coffeescript": "coffee";
            "cpp": "cc" | "cpp" | "cxx" | "c++" | "hh" | "hpp" | "hxx" | "h++" | "inl" | "ipp"
                | "tcc" | "cu" | "cuh", outline c_family::C;
            "csharp": "cs", outline java_like::C_SHARP;
            "dart": "dart", outline braced::DART;
            "elixir": "ex" | "exs", outline ended::ELIXIR;
            "erlang": "erl";
            "fsharp": "fs";
            "go": "go", outline go::GO;
            "groovy": "groovy";
            "haskell": "hs", outline haskell::HASKELL;
            "java": "java", outline java_like::JAVA;
            "javascript": "js" | "jsx" | "mjs" | "cjs", run_by "node", outline javascript::SCRIPT;
            "julia": "jl";
            "kotlin": "kt" | "kts", outline braced::KOTLIN;
            "lua": "lua", run_by "lua", outline ended::LUA;
            "nim": "nim";
            "objective-c": "m" | "mm";
            "ocaml": "ml";
            "perl": "pl" | "pm";
            "php": "php" | "phtml", run_by "php", outline java_like::PHP;
            "python": "py" | "pyi" | "pyw" | "ipynb", run_by "python", tests "conftest",
                outline python::PYTHON;
            "python": "pyx";
            "r": "r" | "R";
            "ruby": "rb" | "rake" | "gemspec" | "rakefile", run_by "ruby", outline ruby::RUBY;
            "rust": "rs", outline rust::RUST;
            "scala": "scala", outline braced::SCALA;
            "shell": "sh" | "bash" | "bats" | "zsh", run_by "sh", outline shell::SHELL;
            "solidity": "sol";
            "svelte": "svelte", outline embedded::SCRIPTS;
            "swift": "swift", outline braced::SWIFT;
            "typescript": "ts" | "mts" | "cts", outline javascript::TYPESCRIPT;
            "typescript": "tsx", outline javascript::TSX;
            "visual-basic": "vb";
            "vue": "vue", outline embedded::SCRIPTS;
            "zig": "zig", outline braced::ZIG;
        }
    };
}

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Language {
    pub name: &'static str,
    pub test_words: &'static [&'static str],
}

macro_rules! by_extension {
    ($($name:literal: $($extension:literal)|+ $(, run_by $_interpreter:literal)?
        $(, tests $($word:literal)|+)? $(, outline $_syntax:path)?;)*) => {
        /// The language of the file, by its extension.
        pub fn of(path: &str) -> Option<Language> {
            match paths::extension(path) {
                $($($extension)|+ => Some(Language { name: $name, test_words: &[$($($word),+)?] }),)*
                _ => None,
            }
        }
    };
}

languages!(by_extension);
