//! The text of a file, as it is masked and as a notebook is read.

#![no_main]

#[path = "../../host/repo/src/notebook.rs"]
mod notebook;
#[path = "../../host/repo/src/secrets/mod.rs"]
mod secrets;

use codegrep_conventions::words;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let lines = |text: &str| text.matches('\n').count();
    for path in ["a.py", "a.yml", "a.md"] {
        secrets::files::holds_only_credentials(path, text);
        assert_eq!(lines(&secrets::mask_file(path, text)), lines(text));
    }
    assert!(notebook::source(text).is_none_or(|source| lines(&source) == lines(text)));
    assert_eq!(lines(&words::fold(text)), lines(text));
});
