use std::borrow::Cow;
use std::fs::File;
use std::io::ErrorKind::{QuotaExceeded, StorageFull};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use codegrep_core::system::lock;
use codegrep_core::{Answer, Error, ErrorKind};
use serde::Serialize;

use super::{Header, Step};

/// Writes a trace as the run goes, so that even a killed run leaves one. The default writes nothing.
#[derive(Clone, Default)]
pub(crate) struct Recorder(Option<Arc<Mutex<Writer>>>);

struct Writer {
    path: PathBuf,
    /// The first failure ends the writing.
    file: io::Result<BufWriter<File>>,
}

impl Recorder {
    /// A wrong path is an error. A full disk is not, since the search can do without its trace.
    pub(crate) fn create(path: &Path, header: &Header) -> Result<Self, Error> {
        let mut options = File::options();
        // A trace holds the repository's text, which other users may have no right to.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = match options.write(true).create(true).truncate(true).open(path) {
            Err(error) if !matches!(error.kind(), StorageFull | QuotaExceeded) => {
                return Err(Error::new(ErrorKind::Io, unwritten(path, &error)));
            }
            file => file.map(|file| BufWriter::with_capacity(1 << 16, file)),
        };
        let mut writer = Writer { path: path.to_owned(), file };
        writer.write(header);
        Ok(Self(Some(Arc::new(Mutex::new(writer)))))
    }

    pub(crate) fn write<'a>(&self, step: impl FnOnce() -> Step<'a>) {
        if let Some(writer) = &self.0 {
            lock(writer).write(&step());
        }
    }

    /// Records how the run ended. The answer warns of a trace that is not whole.
    pub(crate) fn finish(&self, ended: Result<Answer, Error>) -> Result<Answer, Error> {
        self.write(|| match &ended {
            Ok(answer) => Step::Answer(Cow::Borrowed(answer)),
            Err(error) => Step::Error(error.clone()),
        });
        let mut answer = ended?;
        if let Some(writer) = &self.0
            && let Writer { path, file: Err(error) } = &*lock(writer)
        {
            answer.warnings.push(unwritten(path, error));
        }
        Ok(answer)
    }
}

impl Writer {
    fn write(&mut self, line: &impl Serialize) {
        let Ok(file) = &mut self.file else { return };
        let written = serde_json::to_writer(&mut *file, line)
            .map_err(io::Error::from)
            .and_then(|()| file.write_all(b"\n"))
            .and_then(|()| file.flush());
        if let Err(error) = written {
            self.file = Err(error);
        }
    }
}

fn unwritten(path: &Path, error: &io::Error) -> String {
    format!("cannot write the trace {}: {error}", path.display())
}
