//! Streams the rows of JSON Lines and Parquet files.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::iter;
use std::path::{Path, PathBuf};

use codegrep::support::text::decode;
use encoding_rs_io::DecodeReaderBytesBuilder;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::reader::{ReaderIter, TreeBuilder};
use parquet::schema::types::{SchemaDescPtr, SchemaDescriptor, Type};
use serde_json::Value;

use super::{Run, row};
use crate::{At, Result, guarded, input_error};

/// Keeps a file without line ends from filling the memory.
const MAX_LINE_BYTES: usize = 64 << 20;
/// A batch keeps every page that its values are on, and one message can fill a page.
const BATCH_VALUES: usize = 64;

/// A row, by its file and number, and either its run or why it is not one.
#[derive(Debug)]
pub struct Entry {
    pub place: String,
    pub run: Result<Run, String>,
}

type Entries = Box<dyn Iterator<Item = Result<Entry>>>;

/// The rows of some files, in order. An error is about a whole file.
pub struct Trajectories(Entries);

impl Trajectories {
    /// `-` is standard input. The content decides the format, not the name.
    pub fn open(files: &[PathBuf]) -> Result<Self> {
        // Reading can take days with a judge, so a misspelled last name must not wait its turn.
        for path in files.iter().filter(|path| !is_stdin(path)) {
            path.metadata().at(path)?;
        }
        let files: Vec<PathBuf> = files.into();
        Ok(Self(Box::new(files.into_iter().flat_map(|path| {
            entries(&path).unwrap_or_else(|error| Box::new(iter::once(Err(error))))
        }))))
    }
}

impl Iterator for Trajectories {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next()
    }
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn entries(path: &Path) -> Result<Entries> {
    let (path, mut input): (_, Box<dyn Read>) = if is_stdin(path) {
        (Path::new("standard input"), Box::new(io::stdin()))
    } else {
        (path, Box::new(File::open(path).at(path)?))
    };
    let refuse = |cause: &str| input_error(format!("{} {cause}", path.display()));
    let mut start = Vec::new();
    input.by_ref().take(4).read_to_end(&mut start).at(path)?;
    match start[..] {
        [b'P', b'A', b'R', b'1'] if path.is_file() => {
            let reader = ParquetFile::open(File::open(path).at(path)?);
            Ok(reader.map_err(|error| refuse(&format!("is unreadable: {error}")))?.entries(path))
        }
        [b'P', b'A', b'R', b'1'] => Err(refuse("is Parquet, which cannot be read from a pipe")),
        [0x1F, 0x8B, ..] | [0x28, 0xB5, 0x2F, 0xFD] => {
            Err(refuse("is compressed; unpack it into a pipe, and name `-` instead"))
        }
        [b'[', ..] => Err(refuse("is a JSON array; `jq -c '.[]'` turns it into JSON Lines")),
        _ => Ok(json_lines(path.to_owned(), Cursor::new(start).chain(input))),
    }
}

fn json_lines(path: PathBuf, input: impl Read + 'static) -> Entries {
    let utf8 = DecodeReaderBytesBuilder::new().utf8_passthru(true).build(input);
    let mut reader = BufReader::with_capacity(1 << 16, utf8);
    let (mut line, mut number) = (Vec::new(), 0);
    let mut next = move || loop {
        line.clear();
        number += 1;
        let mut limited = reader.by_ref().take(MAX_LINE_BYTES as u64);
        let row = match limited.read_until(b'\n', &mut line).at(&path)? {
            0 => return Ok(None),
            MAX_LINE_BYTES if !line.ends_with(b"\n") => {
                reader.skip_until(b'\n').at(&path)?;
                Err(format!("the line is longer than {} MiB", MAX_LINE_BYTES >> 20))
            }
            _ => match decode(&line).trim_end() {
                "" => continue,
                text => serde_json::from_str(text).map_err(syntax_error),
            },
        };
        let place = format!("{}:{number}", path.display());
        return Ok(Some(Entry { place, run: row.and_then(row::run) }));
    };
    Box::new(iter::from_fn(move || next().transpose()))
}

fn syntax_error(error: serde_json::Error) -> String {
    format!("not valid JSON: {error}").replace(" at line 1 column ", " at column ")
}

struct ParquetFile {
    reader: SerializedFileReader<File>,
    /// Only those that are needed: the tools and the patch are much of each row.
    columns: SchemaDescPtr,
}

impl ParquetFile {
    fn open(file: File) -> Result<Self, ParquetError> {
        let reader = guarded(|| SerializedFileReader::new(file))?;
        let schema = reader.metadata().file_metadata().schema();
        let mut columns = schema.get_fields().to_vec();
        if !columns.iter().any(|column| row::MESSAGE_COLUMNS.contains(&column.name())) {
            return Err(ParquetError::General(row::NO_MESSAGES.into()));
        }
        columns.retain(|column| row::is_read(column.name()));
        let needed = Type::group_type_builder(schema.name()).with_fields(columns).build()?;
        Ok(Self { columns: SchemaDescriptor::new(needed.into()).into(), reader })
    }

    fn entries(self, path: &Path) -> Entries {
        let path = path.to_owned();
        let rows = (0..self.reader.num_row_groups()).flat_map(move |group| self.rows(group));
        Box::new((1u64..).zip(rows).map(move |(number, row)| {
            let place = format!("{}, row {number}", path.display());
            Ok(Entry { place, run: row.and_then(row::run) })
        }))
    }

    /// After damage the columns are out of step, so the rest of that group is lost too.
    fn rows(&self, group: usize) -> impl Iterator<Item = Result<Value, String>> + use<> {
        let damaged = |error: ParquetError| format!("its row group is damaged: {error}");
        let mut rows = guarded(|| self.row_reader(group)).map_err(damaged);
        (0..self.reader.metadata().row_group(group).num_rows()).map(move |_| {
            let reader = rows.as_mut().map_err(|cause| cause.clone())?;
            let ended = || Err(ParquetError::EOF("too few rows".into()));
            let row = guarded(|| reader.next().unwrap_or_else(ended)).map_err(damaged);
            row.map(|row| row.to_json_value()).inspect_err(|cause| rows = Err(cause.clone()))
        })
    }

    fn row_reader(&self, group: usize) -> Result<ReaderIter, ParquetError> {
        let group = self.reader.get_row_group(group)?;
        TreeBuilder::new().with_batch_size(BATCH_VALUES).as_iter(self.columns.clone(), &*group)
    }
}

#[cfg(test)]
mod tests;
