use std::sync::{Arc, Mutex, MutexGuard};

use codegrep_core::system::lock;

use crate::services::{Notice, Services};

/// A policy's log, standard output and standard error, within one allowance. What does not fit is
/// dropped, and the policy runs on.
#[derive(Clone)]
pub(crate) struct Output(Arc<Mutex<Lines>>);

struct Lines {
    services: Arc<dyn Services>,
    /// `None` once the allowance is spent and the log has said so.
    bytes_left: Option<usize>,
    unfinished: Vec<u8>,
}

impl Output {
    pub(crate) fn new(services: Arc<dyn Services>, max_bytes: usize) -> Self {
        let lines = Lines { services, bytes_left: Some(max_bytes), unfinished: Vec::new() };
        Self(Arc::new(Mutex::new(lines)))
    }

    pub(crate) fn write(&self, bytes: &[u8]) {
        let mut lines = self.lock();
        let Some(left) = lines.bytes_left else { return };
        for part in bytes[..bytes.len().min(left)].split_inclusive(|&byte| byte == b'\n') {
            lines.unfinished.extend(part);
            if part.ends_with(b"\n") {
                lines.send();
            }
        }
        lines.bytes_left = left.checked_sub(bytes.len());
        if lines.bytes_left.is_none() {
            lines.send();
            lines.services.notice(Notice::Log("[the log is cut here (limit output_bytes)]".into()));
        }
    }

    /// Passes on a last line that has no line ending.
    pub(crate) fn finish(&self) {
        self.lock().send();
    }

    fn lock(&self) -> MutexGuard<'_, Lines> {
        lock(&self.0)
    }
}

impl Lines {
    fn send(&mut self) {
        if !self.unfinished.is_empty() {
            let line = self.unfinished.strip_suffix(b"\n").unwrap_or(&self.unfinished);
            self.services.notice(Notice::Log(String::from_utf8_lossy(line).into_owned()));
            self.unfinished.clear();
        }
    }
}
