//! Scratch repositories, and the command as a user runs it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

/// A folder that is deleted with this value.
pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self::new();
        for (path, content) in files {
            folder.write(path, content);
        }
        folder
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// Runs Git here, untouched by the user's configuration, and returns what it printed.
    pub(crate) fn git(&self, arguments: &[&str]) -> String {
        let output = Command::new("git")
            .args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"])
            .args(arguments)
            .current_dir(self.path())
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .output()
            .unwrap();
        let finished = Finished::from(output);
        assert_eq!(finished.code, 0, "git {arguments:?}: {}", finished.stderr);
        finished.stdout.trim().to_owned()
    }

    /// Commits everything, in a new repository if need be, and returns the commit's id.
    pub(crate) fn commit(&self, message: &str) -> String {
        if !self.path().join(".git").exists() {
            self.git(&["init", "-q", "-b", "main"]);
        }
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// Runs `codegrep` with this folder as its working directory.
    pub(crate) fn run(&self, arguments: &[&str]) -> Finished {
        codegrep().current_dir(self.path()).args(arguments).output().unwrap().into()
    }
}

#[derive(Debug)]
pub(crate) struct Finished {
    /// -1 after a signal.
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Finished {
    /// What `--format paths` printed, which must have said nothing else but where it searched.
    pub(crate) fn paths_without_complaint(&self) -> &str {
        let said: Vec<_> = self.stderr.lines().collect();
        assert!(matches!(said[..], [line] if line.starts_with("codegrep: In /")), "{self:?}");
        assert_eq!(self.code, 0);
        &self.stdout
    }

    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

/// The command, with the tests' own cache and data folders.
pub(crate) fn codegrep() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_codegrep"));
    command.env("XDG_CACHE_HOME", scratch("cache")).env("XDG_DATA_HOME", scratch("data"));
    command
}

/// A folder that all tests share and that outlives them, so that each policy compiles once.
pub(crate) fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// A path in the checkout.
pub(crate) fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Something that `tests/run` installs, such as `peers/bin/rg`.
pub(crate) fn installed(path: &str) -> PathBuf {
    let path = checkout("target/tools").join(path);
    assert!(path.exists(), "{} is missing: run tests/run, which installs it", path.display());
    path
}
