//! A model with random weights, and what PyTorch makes of the same weights.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use codegrep_core::failure::failure;
use codegrep_core::{Error, folders};
use codegrep_local::catalog::Precision;
use serde_json::Value;

use super::staging::Staging;
use super::{Export, Progress, Python, unwritable};

/// A Qwen3 with random weights, which is deleted with this value, or after a crash by the next.
pub struct RandomModel {
    folder: Staging,
    python: Python,
    pub precision: Precision,
}

impl RandomModel {
    /// `shape` is one that `random_model.py` knows.
    pub fn new(
        export: &Export<'_>,
        shape: &str,
        layers: Option<u16>,
        progress: &dyn Progress,
    ) -> Result<Self, Error> {
        let precision = export.precision_for(None)?;
        let python = Python::obtain(export.python, export.cuda, progress)?;
        // The system's temporary folder is often in memory, and too small.
        let parent = folders::cache().unwrap_or_else(std::env::temp_dir);
        let folder = Staging::new(&parent.join("random-model"))?;
        progress.step(&format!("writing random weights to {}", folder.path().display()));
        let layers = layers.map(|count| format!("--layers={count}"));
        let mut arguments = vec![folder.path().as_os_str(), "--shape".as_ref(), shape.as_ref()];
        arguments
            .extend(export.flags(precision).into_iter().chain(layers.as_deref().map(OsStr::new)));
        python.run("random_model.py", &arguments)?;
        Ok(Self { folder, python, precision })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The result of a job, both as `reference.py` describes them.
    pub fn in_pytorch(&self, job: &Value) -> Result<Value, Error> {
        let file = self.path().join("job.json");
        fs::write(&file, job.to_string()).map_err(unwritable(&file))?;
        self.python.run("reference.py", &[self.path().as_os_str(), file.as_os_str()])?;
        let result = fs::read(&file).map_err(failure)?;
        serde_json::from_slice(&result).map_err(failure)
    }
}
