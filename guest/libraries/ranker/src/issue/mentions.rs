//! The files, modules, stack frames and commits that an issue names.

use codegrep_guest::{paths, words};

use super::{Field, frames};

/// Each list stops growing here, so that a pasted log cannot make the search slow.
const MAX_MENTIONS: usize = 400;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Mentions {
    pub(crate) paths: Vec<PathMention>,
    /// Dotted names such as `package.module.Class`, in parts.
    pub(crate) chains: Vec<(Vec<String>, Field)>,
    /// Commit ids, and numbers of issues or pull requests with their `#`.
    pub(crate) citations: Vec<String>,
    /// How many exceptions so far were the cause of the one before.
    causes: u32,
    /// A trace has said that it ends with its innermost frame, as Ruby's may.
    ends_innermost: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) struct PathMention {
    pub(crate) path: String,
    /// The path was put together from a package, which the folders need not follow.
    pub(crate) is_package: bool,
    pub(crate) field: Field,
    pub(crate) line: Option<u32>,
    /// The function of a stack frame.
    pub(crate) function: Option<String>,
    /// The frame belongs to a trace that lists its innermost frame first.
    pub(crate) innermost_first: bool,
    /// Higher in the trace of a deeper cause.
    pub(crate) cause: u32,
}

impl Mentions {
    /// `function` is what the line above says of a frame in this one.
    pub(super) fn read(&mut self, line: &str, field: Field, function: Option<String>) {
        self.causes += u32::from(line.starts_with("Caused by: "));
        self.ends_innermost |= line.contains("most recent call last");
        let (cause, in_trace) = (self.causes, field == Field::Trace);
        if let Some(frame) = frames::of_virtual_machine(line).filter(|_| in_trace) {
            let frames::Frame { path, is_package, line, function } = frame;
            if !path.is_empty() {
                let innermost_first = true;
                let mention =
                    PathMention { path, is_package, field, line, function, innermost_first, cause };
                push_bounded(&mut self.paths, mention);
            }
            return;
        }
        if let Some((module, names)) =
            line.split_once("from ").and_then(|(_, rest)| rest.split_once(" import "))
        {
            for name in words::identifiers(names).take(8) {
                self.add_chain(&format!("{module}.{name}"), field);
            }
        }
        for token in tokens(line) {
            self.add_citation(token);
            if let Some((path, number)) = as_path(token) {
                let innermost_first = match paths::extension(&path) {
                    "py" | "pyx" | "pxi" | "ipynb" => false,
                    "rb" => !self.ends_innermost,
                    _ => true,
                };
                push_bounded(
                    &mut self.paths,
                    PathMention {
                        path,
                        is_package: false,
                        field,
                        line: number.or_else(|| line_after(line, token)),
                        function: in_trace
                            .then(|| function.clone().or_else(|| frame_function(line)))
                            .flatten(),
                        innermost_first,
                        cause,
                    },
                );
            }
            if field != Field::Trace && !token.contains("://") {
                self.add_chain(token, field);
            }
        }
    }

    fn add_chain(&mut self, token: &str, field: Field) {
        let parts: Vec<_> =
            token.split(['.', ':', '/', '\\', '#']).filter(|part| !part.is_empty()).collect();
        let is_name = |part: &&str| part.chars().all(|c| words::is_identifier_char(c) || c == '-');
        if (2..=12).contains(&parts.len()) && parts.iter().all(is_name) {
            let chain = (parts.into_iter().map(str::to_owned).collect(), field);
            push_bounded(&mut self.chains, chain);
        }
    }

    fn add_citation(&mut self, token: &str) {
        let token = token.trim_end_matches(['.', ':']);
        let (before, last) = token.rsplit_once(['/', '#']).unwrap_or(("", token));
        let numbered = token.starts_with('#')
            || ["/pull", "/issues", "/ticket"].iter().any(|end| before.ends_with(end));
        let is_hex = last.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_number = last.bytes().all(|byte| byte.is_ascii_digit());
        if numbered && is_number && last.len() >= 2 {
            push_bounded(&mut self.citations, format!("#{last}"));
        } else if is_hex && !is_number && (7..=40).contains(&last.len()) {
            push_bounded(&mut self.citations, last.to_ascii_lowercase());
        }
    }
}

fn push_bounded<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if list.len() < MAX_MENTIONS && !list.contains(&item) {
        list.push(item);
    }
}

pub(super) fn tokens(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| c.is_whitespace() || "\"'`()[]{}<>,;=*|?!".contains(c))
        .filter(|token| token.len() > 2)
}

/// Splits `a/b.py:12:3` or `a/b.py#L12` into a path and a line.
pub(super) fn as_path(token: &str) -> Option<(String, Option<u32>)> {
    let token = token.trim_end_matches(['.', ':']);
    let name_at = token.rfind(['/', '\\']).map_or(0, |at| at + 1);
    let end = token[name_at..].find([':', '#']).map_or(token.len(), |at| name_at + at);
    let path = token[..end].replace('\\', "/");
    let extension = paths::extension(&path);
    let plausible = (1..=6).contains(&extension.len())
        && extension.starts_with(|c: char| c.is_ascii_alphabetic())
        && extension.chars().all(|c| c.is_ascii_alphanumeric());
    let name = paths::file_name(&path);
    // `Dockerfile` and `Makefile`; `.dockerignore` and `.eslintrc`.
    let is_bare_name =
        (name.len() > 6 && name.ends_with("file") && name.starts_with(char::is_uppercase))
            || (name.starts_with('.') && (name.ends_with("ignore") || name.ends_with("rc")));
    (plausible || is_bare_name)
        .then(|| (path, leading_number(token[end..].trim_start_matches([':', '#', 'L']))))
}

pub(super) fn leading_number(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// The number in `"a.py", line 12` or `a.php(12)`.
fn line_after(line: &str, path: &str) -> Option<u32> {
    let rest = line.split_once(path)?.1;
    let stated = line.split_once(", line ");
    let bracketed = || rest.strip_prefix('(').filter(|_| is_numbered(line));
    leading_number(stated.map(|(_, number)| number).or_else(bracketed)?)
}

/// PHP, debuggers and sanitizers start each frame with `#0`, `#1` and so on.
fn is_numbered(line: &str) -> bool {
    let number = line.strip_prefix('#').and_then(|rest| rest.split_once(' '));
    number.is_some_and(|(number, _)| number.parse::<u8>().is_ok())
}

/// Whether the line is one frame of a stack trace, in any common language's layout.
pub(super) fn is_frame(line: &str) -> bool {
    if frames::of_virtual_machine(line).is_some() {
        return true;
    }
    // These put the place after a function and its arguments, however long those are.
    if is_numbered(line) {
        return tokens(line).any(|token| {
            as_path(token).is_some_and(|(_, number)| number.or(line_after(line, token)).is_some())
        });
    }
    let Some((path, number)) = tokens(line).take(5).filter_map(as_path).find(|(path, number)| {
        path.contains('/') || number.is_some() || line.starts_with("File \"")
    }) else {
        return false;
    };
    // Elixir starts with the application, and Firefox with the function.
    if number.is_some()
        && ((line.starts_with('(') && path.ends_with(".ex"))
            || (path.contains('@') && !line.contains(' ')))
    {
        return true;
    }
    let leads = tokens(line).next().and_then(as_path).is_some_and(|(first, _)| first == path);
    let introduced = ["File ", "at ", "from "].iter().any(|start| line.starts_with(start));
    let located = number.is_some() || line.contains(", line ");
    !path.contains("://") && leads && (located || line.contains(" in ")) || introduced && located
}

fn frame_function(line: &str) -> Option<String> {
    let named = match line.strip_prefix("at ") {
        Some(rest) => rest.split_once('(')?.0,
        None if line.contains(".ex:") => line.rsplit_once('/')?.0,
        None if !line.contains(' ') => {
            line.split_once('@').filter(|(name, _)| !name.contains('/'))?.0
        }
        // PHP names the function that a line calls, not the one that holds it.
        None if line.contains(".php(") => return None,
        None if is_numbered(line) => {
            line.split_once(" in ").map_or(line, |(_, call)| call).split(['(', '/']).next()?
        }
        None => line.rsplit_once("in ")?.1.split('(').next()?,
    };
    words::identifiers(named).last().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str, field: Field) -> Mentions {
        let mut mentions = Mentions::default();
        mentions.read(line, field, None);
        mentions
    }

    #[test]
    fn frames_of_several_languages_give_path_line_and_function() {
        for (line, path, number, function) in [
            (
                r#"File "C:\env\pkg\io.py", line 12, in load"#,
                "C:/env/pkg/io.py",
                Some(12),
                Some("load"),
            ),
            ("~/env/pkg/io.py in load(self, name)", "~/env/pkg/io.py", None, Some("load")),
            ("pkg/io.py:12: in load", "pkg/io.py", Some(12), Some("load")),
            ("at Store.load (/app/lib/io.js:12:7)", "/app/lib/io.js", Some(12), Some("load")),
            ("at org.pkg.Store.load(Store.java:12)", "org/pkg/Store.java", Some(12), Some("load")),
            ("at ./src/io.rs:12:7", "./src/io.rs", Some(12), None),
        ] {
            assert!(is_frame(line), "{line}");
            let mentions = read(line, Field::Trace);
            let frame = mentions.paths.last().unwrap();
            assert_eq!(
                (&*frame.path, frame.line, frame.function.as_deref()),
                (path, number, function)
            );
        }
        assert!(!is_frame("The bug is in pkg/io.py:12, I think"));
    }

    #[test]
    fn only_python_lists_its_innermost_frame_last() {
        for (line, path, function) in [
            ("/app/store/io.go:12 +0x1d", "/app/store/io.go", None),
            ("lib/io.rb:12:in `load'", "lib/io.rb", Some("load")),
            ("from /app/lib/io.rb:12:in 'Store#load'", "/app/lib/io.rb", Some("load")),
            ("#0 /app/src/Io.php(12): App\\Store->load('a')", "/app/src/Io.php", None),
            ("#1 0x55d0 in load /app/src/io.c:12:7", "/app/src/io.c", Some("load")),
            (
                "#2  0x0040 in Store::load (this=0x1, n=2) at src/io.cc:12",
                "src/io.cc",
                Some("load"),
            ),
            ("#0  load (n=2) at io.c:12", "io.c", Some("load")),
            (
                "at App.Store.Load(Int32 a, Int32 b) in /app/Io.cs:line 12",
                "/app/Io.cs",
                Some("Load"),
            ),
        ] {
            assert!(is_frame(line), "{line}");
            let mentions = read(line, Field::Trace);
            let frame = mentions.paths.last().unwrap();
            assert_eq!(
                (&*frame.path, frame.line, frame.function.as_deref(), frame.innermost_first),
                (path, Some(12), function, true)
            );
        }
        assert!(!read("pkg/io.py:12: in load", Field::Trace).paths[0].innermost_first);
        assert!(!is_frame("#12 broke pkg/io.c again"));
    }

    #[test]
    fn a_link_gives_its_path_line_and_citation() {
        let mentions =
            read("https://example.invalid/o/r/blob/main/pkg/io.py#L7-L9 since #123.", Field::Prose);
        assert!(mentions.paths[0].path.ends_with("/pkg/io.py"));
        assert_eq!(mentions.paths[0].line, Some(7));
        assert_eq!(mentions.citations, ["#123"]);
    }

    #[test]
    fn an_import_names_a_chain() {
        let mentions = read("from pkg.io import load", Field::Code);
        assert_eq!(mentions.chains[0].0, ["pkg", "io", "load"]);
    }
}
