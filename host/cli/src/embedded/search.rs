//! The arguments of `find` and `symbol` in the packages.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use codegrep::support::is_url;
use codegrep::{Capability, Error, ErrorKind, Request, Source};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Search {
    query: String,
    /// The caller's working directory, which may have changed since this process began.
    cwd: PathBuf,
    repo: String,
    rev: Option<String>,
    paths: Vec<PathBuf>,
    globs: Vec<String>,
    pub(super) policy: u64,
    settings: BTreeMap<String, String>,
    without: Vec<Capability>,
    timeout: Option<f64>,
    code_bytes: Option<usize>,
    seed: u64,
    trace: Option<PathBuf>,
}

impl Search {
    pub(super) fn request(self) -> Result<Request, Error> {
        let mut source = match is_url(&self.repo) {
            true => Source::url(self.repo),
            false => self.cwd.join(self.repo).into(),
        };
        source = self.rev.into_iter().fold(source, Source::at);
        source = self.globs.iter().fold(self.paths.iter().fold(source, Source::path), Source::glob);
        let mut request = Request::new(self.query, source).seed(self.seed);
        if let Some(seconds) = self.timeout {
            let time = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
            let wrong = || Error::new(ErrorKind::Input, "`timeout` is a number of seconds above 0");
            request = request.timeout(time.ok_or_else(wrong)?);
        }
        for (name, value) in self.settings {
            request = request.setting(name, value);
        }
        request = self.without.into_iter().fold(request, Request::without);
        request = self.code_bytes.into_iter().fold(request, Request::code_bytes);
        Ok(self.trace.map(|file| self.cwd.join(file)).into_iter().fold(request, Request::trace))
    }
}
