//! The files that no call may reach.

use std::borrow::Cow;
use std::fmt::Display;
use std::path::Path;

use codegrep_conventions::paths;
use codegrep_core::{Error, ErrorKind, Limits};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use unicode_normalization::UnicodeNormalization;

use crate::secrets::files::is_named_as_credentials;
use crate::{filter, names};

/// These hold every version of every file.
const VERSION_CONTROL: &[&str] = &[".bzr", ".git", ".hg", ".jj", ".pijul", ".sl", ".svn", "_darcs"];

pub(crate) struct Deny {
    /// In the [`plain`] form, like the paths that they are matched with.
    operator_globs: Gitignore,
    /// Files and folders, by their exact paths.
    hidden: Vec<String>,
}

impl Deny {
    /// `roots` are the spellings of the root that an absolute glob may start with.
    pub(crate) fn new(globs: &[String], roots: [&Path; 2], limits: &Limits) -> Result<Self, Error> {
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false);
        for typed in globs {
            let unusable = |cause: &dyn Display| {
                Error::new(ErrorKind::Input, format!("cannot deny the files of `{typed}`: {cause}"))
            };
            filter::check_size(typed, limits).map_err(|error| unusable(&error))?;
            let mut added = Err(unusable(&"the glob is empty"));
            for glob in readings(typed) {
                check(&glob).map_err(|cause| unusable(&cause))?;
                let root = roots.into_iter().find(|root| Path::new(&glob).starts_with(root));
                let rule = filter::as_rule(&glob, root.unwrap_or(roots[0]), limits);
                let rule = rule.map_err(|error| unusable(&error))?;
                // `app/[id]` is as likely to be a folder's name as a class of letters.
                let _ = builder.add_line(None, &plain(&rule.replace('[', r"\[")));
                let outcome = builder.add_line(None, &plain(&rule));
                added = added.or(outcome.map(drop).map_err(|error| unusable(&error)));
            }
            added?;
        }
        let operator_globs = builder.build().map_err(|error| {
            Error::new(ErrorKind::Input, format!("cannot use the globs of files to deny: {error}"))
        })?;
        Ok(Self { operator_globs, hidden: Vec::new() })
    }

    /// Whether `path` is denied, given that the folders above it are not.
    pub(crate) fn covers(&self, path: &str, is_folder: bool) -> bool {
        let plain = plain(path);
        VERSION_CONTROL.contains(&paths::file_name(&plain))
            || is_named_as_credentials(&plain, is_folder)
            || self.is_requested(&plain, is_folder)
    }

    /// Like [`Deny::covers`], for what is denied beyond the built-in rules.
    pub(crate) fn covers_on_request(&self, path: &str, is_folder: bool) -> bool {
        self.has_requests() && self.is_requested(&plain(path), is_folder)
    }

    pub(crate) fn has_requests(&self) -> bool {
        !self.hidden.is_empty() || !self.operator_globs.is_empty()
    }

    pub(crate) fn hidden(&self) -> &[String] {
        &self.hidden
    }

    pub(crate) fn hide(&mut self, path: &str) {
        self.hidden.push(plain(path).into_owned());
    }

    fn is_requested(&self, plain: &str, is_folder: bool) -> bool {
        self.hidden.iter().any(|hidden| hidden == plain)
            || self.operator_globs.matched(plain, is_folder).is_ignore()
    }
}

/// Some file systems open a name in any case and composition.
fn plain(path: &str) -> Cow<'_, str> {
    if !path.is_ascii() {
        path.to_lowercase().nfc().collect()
    } else if path.bytes().any(|byte| byte.is_ascii_uppercase()) {
        path.to_ascii_lowercase().into()
    } else {
        path.into()
    }
}

/// Every glob that a person may have meant by `typed`. All are denied, since a file that is kept
/// out by mistake costs less than one that gets out.
fn readings(typed: &str) -> Vec<String> {
    let spaced: Vec<_> = typed.split_whitespace().collect();
    let is_spaced_list = spaced.iter().all(|glob| glob.contains(['*', '/', '\\', '.']));
    let mut depth = 0_usize;
    let listed = typed.split(|c| {
        depth = (depth + usize::from(c == '{')).saturating_sub(usize::from(c == '}'));
        depth == 0 && matches!(c, ',' | ';' | '|' | '\n')
    });
    let items =
        [typed].into_iter().chain(listed).chain(spaced.into_iter().filter(|_| is_spaced_list));
    let mut readings = Vec::new();
    for item in items.map(|item| item.trim().trim_matches(['"', '\''])).filter(|it| !it.is_empty())
    {
        let tight = item.replace(", ", ",").replace("{ ", "{").replace(" }", "}");
        let mut slashed = tight.replace('\\', "/");
        while slashed.contains("//") || slashed.contains("/./") {
            slashed = slashed.replace("//", "/").replace("/./", "/");
        }
        readings.extend([item.to_owned(), slashed]);
    }
    readings.dedup();
    readings
}

/// Refuses what no path in the repository could match.
fn check(glob: &str) -> Result<(), &'static str> {
    let has_drive =
        matches!(glob.as_bytes(), [letter, b':', b'/', ..] if letter.is_ascii_alphabetic());
    if glob.starts_with('!') {
        Err("it makes an exception with `!`")
    } else if glob.starts_with("~/") || has_drive || glob.split('/').any(|name| name == "..") {
        Err("give the path from the repository's root, with no `..`, `~` or drive")
    } else if glob.starts_with('^') || glob.ends_with('$') || glob.contains(r".*\.") {
        Err("it looks like a regular expression; give a glob, such as `*.sql`")
    } else if names::has_lost_bytes(glob) {
        Err("it is not UTF-8")
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn deny(globs: &[&str]) -> Result<Deny, Error> {
        let globs: Vec<_> = globs.iter().map(|&glob| glob.to_owned()).collect();
        Deny::new(&globs, ["/repo", "/link"].map(Path::new), &Limits::default())
    }

    #[test]
    fn secrets_are_denied_and_their_namesakes_are_not() {
        let deny = deny(&[]).unwrap();
        for path in [".GIT", "a/.Env.local", "id_rsa", "id_ed25519_work", "A.PEM", "tls.key.bak"] {
            assert!(deny.covers(path, false), "{path}");
        }
        for path in ["keys.py", "id_rsa.pub", "id_rsa_test.go", ".gitignore", "env.py", "key"] {
            assert!(!deny.covers(path, false), "{path}");
        }
        assert!(!deny.covers("org.example.keystore", true));
    }

    #[test]
    fn operator_globs_ignore_case_and_may_be_anchored() {
        let deny = deny(&["*.SQL", "./Über/", "/repo/private", "#notes"]).unwrap();
        assert!(deny.covers("db/dump.sql", false));
        assert!(deny.covers("ÜBER", true) && deny.covers("u\u{308}ber", true));
        assert!(!deny.covers("a/über", true));
        assert!(deny.covers("private", true));
        assert!(deny.covers("#notes", false));
    }

    #[test]
    fn a_glob_works_as_it_was_meant() {
        for glob in [
            r"hr\[id]\**",
            r".\hr\*\*.csv",
            r"hr/\[id\]/*",
            " hr/** ",
            "'hr/**'",
            "docs/**, hr/**",
            "docs/**;hr/**",
            "*.sql *.csv",
            "*.{sql, csv}",
            "hr//./[id]/*",
            "/link/hr/**",
        ] {
            let deny = deny(&[glob]).unwrap();
            assert!(deny.covers("hr/[id]/pay.csv", false), "{glob}");
            assert!(!deny.covers("src/pay.py", false), "{glob}");
        }
        assert!(!deny(&["my plans/**"]).unwrap().covers("my", true));
    }

    #[test]
    fn a_glob_that_would_deny_nothing_is_an_error() {
        for glob in
            ["!.env", "a,!b", " ", "[a", "{a", "../a", "~/a", r"C:\a", r".*\.sql", "caf\u{FFFD}/"]
        {
            let kind = deny(&[glob]).err().map(|error| error.kind());
            assert_eq!(kind, Some(ErrorKind::Input), "{glob}");
        }
    }
}
