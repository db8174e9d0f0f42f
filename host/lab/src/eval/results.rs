//! The results file: a header line, and then a line for each task as it ends.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use codegrep::PolicyId;
use codegrep::support::json_lines::{self, Values};
use codegrep::support::text;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Record, Row};
use crate::tasks::Task;
use crate::{At, Result, input_error};

const FORMAT: &str = "codegrep-results";
const VERSION: u32 = 1;

/// All that decides a task's result, apart from the task. One file holds one setup.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub policy: PolicyId,
    pub settings: Value,
}

#[derive(Serialize, Deserialize)]
struct Header<S> {
    format: String,
    version: u32,
    #[serde(flatten)]
    setup: S,
}

/// Records can be far larger than all else, so they are written and never read back.
#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    row: &'a Row,
    records: &'a [Record],
}

/// The latest row of each task. The default keeps them in memory only.
#[derive(Debug, Default)]
pub struct Results {
    rows: HashMap<String, Row>,
    file: Option<(File, PathBuf)>,
}

impl Results {
    /// Starts a file, or goes on with one of the same setup. No other run can open it meanwhile.
    pub fn open(path: &Path, setup: &Setup) -> Result<Self> {
        // Windows cannot shorten a file that was opened to append.
        let opened = File::options().read(true).write(true).create(true).truncate(false).open(path);
        let mut file = opened.at(path)?;
        let refuse = |cause: String| input_error(format!("{}{cause}", path.display()));
        if !file.metadata().at(path)?.is_file() {
            return Err(refuse(" is not a regular file".into()));
        }
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                return Err(refuse(" is in use by another run".into()));
            }
            Err(TryLockError::Error(error)) => return Err(error).at(path),
            Ok(()) => {}
        }
        let header = json_line(&Header { format: FORMAT.into(), version: VERSION, setup });
        let (rows, whole_bytes) = resume(&file, path, &header, setup)?;
        // A kill can tear the last line, and only that.
        file.set_len(whole_bytes).and_then(|()| file.seek(SeekFrom::End(0))).at(path)?;
        if whole_bytes == 0 {
            (&file).write_all(&header).at(path)?;
        }
        Ok(Self { rows, file: Some((file, path.to_owned())) })
    }

    /// The rows of a file of any setup, which is left as it is.
    pub fn read(path: &Path) -> Result<Self> {
        let text = File::open(path).and_then(json_lines::read).at(path)?;
        let refuse = |cause: String| input_error(format!("{}{cause}", path.display()));
        let mut values = Values::new(&text);
        setup_in(values.read().and_then(|(_, header)| header.ok())).map_err(refuse)?;
        let (mut rows, torn_line) = (HashMap::new(), text.matches('\n').count() + 1);
        while let Some((line, row)) = values.read::<Row>() {
            match row {
                Ok(row) => drop(rows.insert(row.instance_id.clone(), row)),
                Err(_) if line == torn_line && line > 1 => {}
                Err(cause) => return Err(refuse(format!(":{line}: not a result: {cause}"))),
            }
        }
        Ok(Self { rows, file: None })
    }

    /// By the tasks' ids.
    pub fn rows(&self) -> &HashMap<String, Row> {
        &self.rows
    }

    /// The row of this very task, and not of an earlier one with its id.
    pub fn row(&self, task: &Task) -> Option<&Row> {
        self.rows.get(&task.instance_id).filter(|row| row.task_digest == task.digest())
    }

    /// Whether the policy has had its try at this task.
    pub fn is_done(&self, task: &Task) -> bool {
        self.row(task).is_some_and(|row| !row.failure.as_ref().is_some_and(|f| f.infrastructure))
    }

    pub(super) fn append(&mut self, row: Row, records: &[Record]) -> Result<()> {
        if let Some((file, path)) = &mut self.file {
            file.write_all(&json_line(&Line { row: &row, records })).at(path)?;
        }
        self.rows.insert(row.instance_id.clone(), row);
        Ok(())
    }
}

fn json_line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("every key is a string");
    line.push(b'\n');
    line
}

/// The rows so far, and the length of the lines that are worth keeping.
fn resume(
    file: &File,
    path: &Path,
    header: &[u8],
    setup: &Setup,
) -> Result<(HashMap<String, Row>, u64)> {
    let refuse = |cause: String| input_error(format!("{}{cause}", path.display()));
    let (mut rows, mut read_bytes, mut whole_bytes) = (HashMap::new(), 0, 0);
    let (mut reader, mut line) = (BufReader::new(file), Vec::new());
    for number in 1.. {
        line.clear();
        read_bytes += reader.read_until(b'\n', &mut line).at(path)? as u64;
        let content = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&line).trim_ascii();
        let is_header = whole_bytes == 0;
        let is_torn_header = !line.ends_with(b"\n") && header.starts_with(content);
        if is_header && !content.is_empty() && !is_torn_header {
            check_header(content, setup).map_err(refuse)?;
        }
        if !line.ends_with(b"\n") {
            break;
        }
        if content.is_empty() {
            continue;
        }
        if !is_header {
            let row: Row = serde_json::from_slice(content)
                .map_err(|error| refuse(format!(":{number}: not a result: {error}")))?;
            rows.insert(row.instance_id.clone(), row);
        }
        whole_bytes = read_bytes;
    }
    Ok((rows, whole_bytes))
}

fn setup_in(header: Option<Header<Value>>) -> Result<Setup, String> {
    let foreign = || " is not a results file, and was left as it is".to_owned();
    let header = header.filter(|header| header.format == FORMAT).ok_or_else(foreign)?;
    if header.version != VERSION {
        return Err(format!(" has version {}; this build reads {VERSION}", header.version));
    }
    serde_json::from_value(header.setup).map_err(|_| foreign())
}

fn check_header(line: &[u8], ours: &Setup) -> Result<(), String> {
    let form = text::is_utf16(line).then_some("UTF-16");
    if let Some(form) = form.or(line.starts_with(b"[").then_some("a JSON array")) {
        return Err(format!(" is {form}, and results are added only to JSON Lines in UTF-8"));
    }
    let theirs = setup_in(serde_json::from_slice(line).ok())?;
    let mismatch = if theirs.policy.digest == ours.policy.digest {
        difference("", &theirs.settings, &ours.settings).map(|how| format!("other settings: {how}"))
    } else {
        Some(format!("another policy: {} ({})", theirs.policy.name, theirs.policy.digest))
    };
    mismatch.map_or(Ok(()), |what| Err(format!(" holds results of {what}; name a new file")))
}

/// The first value that differs, by its dotted name.
fn difference(name: &str, theirs: &Value, ours: &Value) -> Option<String> {
    let (Value::Object(left), Value::Object(right)) = (theirs, ours) else {
        return (theirs != ours).then(|| format!("`{name}` was {theirs} and is now {ours}"));
    };
    left.keys().chain(right.keys()).find_map(|key| {
        let name = if name.is_empty() { key.clone() } else { format!("{name}.{key}") };
        difference(&name, &theirs[key], &ours[key])
    })
}
