//! A command line, from its syntax to its output, on a few files in memory.

#![no_main]

#[path = "../../guest/libraries/shell/src/commands/mod.rs"]
mod commands;
#[path = "../../guest/libraries/shell/src/failure.rs"]
mod failure;
#[path = "../../guest/libraries/shell/src/flags.rs"]
mod flags;
#[path = "../../guest/libraries/shell/src/host.rs"]
mod host;
#[path = "../../guest/libraries/shell/src/interpreter.rs"]
mod interpreter;
#[path = "../../guest/libraries/shell/src/memory.rs"]
mod memory;
#[path = "../../guest/libraries/shell/src/operands.rs"]
mod operands;
#[path = "../../guest/libraries/shell/src/pattern/mod.rs"]
mod pattern;
#[path = "../../guest/libraries/shell/src/repository.rs"]
mod repository;
#[path = "../../guest/libraries/shell/src/session.rs"]
mod session;
#[path = "../../guest/libraries/shell/src/streams.rs"]
mod streams;
#[path = "../../guest/libraries/shell/src/syntax/mod.rs"]
mod syntax;
#[path = "../../guest/libraries/shell/src/terminal.rs"]
mod terminal;
#[path = "../../guest/libraries/shell/src/tree.rs"]
mod tree;

use crate::memory::Memory;
use crate::terminal::Shell;

const FILES: [(&str, &str); 6] = [
    (".hidden", "alpha\n"),
    ("README.md", "# Alpha\n\n10 beta\n2\tgamma\n2\tgamma\n"),
    ("empty", ""),
    ("src/a b.rs", "fn naïve() {}\n"),
    ("src/main.py", "import os\n\nclass A:\n    def run(self):\n        return 'é€'"),
    ("src/sub/é.txt", "a:b:c\n\n\n-x\n"),
];

libfuzzer_sys::fuzz_target!(|line: &str| {
    // This host panics if it is asked to read any path that it did not list.
    let mut shell = Shell::on("/repo", Memory::new(FILES));
    let output = shell.run(line);
    assert!((0..=255).contains(&output.status) && output.text.len() < 2 << 20);
    assert!(matches!(shell.cwd(), "/repo" | "/repo/src" | "/repo/src/sub"));

    // Nothing but the working directory outlasts a line.
    let next = shell.run("cat /repo/.hidden | cat");
    assert_eq!((next.status, next.text.as_str()), (0, "alpha\n"));
});
