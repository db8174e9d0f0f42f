//! Splits task files into rows: JSON Lines, a JSON array or Parquet.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use codegrep::support::json_lines::{self, Values};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::reader::RowIter;
use parquet::schema::types::Type;
use serde_json::Value;

use super::{Task, row};
use crate::{At, Result, guarded, input_error};

/// The tasks of these files, in order. The content decides the format, not the name.
pub fn load(files: &[PathBuf]) -> Result<Vec<Task>> {
    let mut loaded = Loaded::default();
    for path in files {
        let before = loaded.tasks.len();
        let mut file = File::open(path).at(path)?;
        let mut bytes = Vec::new();
        file.by_ref().take(4).read_to_end(&mut bytes).at(path)?;
        if bytes == b"PAR1" {
            loaded.add_parquet(path, file)?;
        } else {
            let text = json_lines::read(bytes.as_slice().chain(file)).at(path)?;
            loaded.add_json(path, &text)?;
        }
        if loaded.tasks.len() == before {
            return Err(input_error(format!("{} holds no task", path.display())));
        }
    }
    Ok(loaded.tasks)
}

#[derive(Default)]
struct Loaded {
    tasks: Vec<Task>,
    /// Where each id was seen.
    places: HashMap<String, String>,
}

impl Loaded {
    fn add(&mut self, place: String, row: Result<Value, String>) -> Result<()> {
        let task = row.and_then(row::task);
        let task = task.map_err(|cause| input_error(format!("{place}: {cause}")))?;
        let id = &task.instance_id;
        if let Some(first) = self.places.get(id) {
            return Err(input_error(format!("{place}: the id `{id}` is already used at {first}")));
        }
        self.places.insert(id.clone(), place);
        self.tasks.push(task);
        Ok(())
    }

    fn add_json(&mut self, path: &Path, text: &str) -> Result<()> {
        let mut rows = Values::new(text);
        while let Some((line, row)) = rows.read() {
            self.add(format!("{}:{line}", path.display()), row)?;
        }
        Ok(())
    }

    fn add_parquet(&mut self, path: &Path, file: File) -> Result<()> {
        let broken = |error| input_error(format!("{}: {error}", path.display()));
        let mut rows = guarded(|| parquet_rows(file)).map_err(broken)?;
        for number in 1.. {
            let Some(row) = guarded(|| rows.next().transpose()).map_err(broken)? else { break };
            self.add(format!("{}, row {number}", path.display()), Ok(row.to_json_value()))?;
        }
        Ok(())
    }
}

/// Only the columns that are needed: SWE-bench's lists of tests are most of its size.
fn parquet_rows(file: File) -> Result<RowIter<'static>, ParquetError> {
    let reader = SerializedFileReader::new(file)?;
    let schema = reader.metadata().file_metadata().schema();
    let mut columns = schema.get_fields().to_vec();
    columns.retain(|column| row::COLUMNS.contains(&column.name().to_lowercase().as_str()));
    if columns.is_empty() {
        return Err(ParquetError::General("it has none of a task's columns".into()));
    }
    let needed = Type::group_type_builder(schema.name()).with_fields(columns).build()?;
    RowIter::from_file_into(Box::new(reader)).project(Some(needed))
}

#[cfg(test)]
mod tests;
