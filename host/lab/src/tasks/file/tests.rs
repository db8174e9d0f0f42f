use std::path::Component;
use std::sync::Arc;

use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tempfile::TempDir;

use super::*;

const PATCH: &str = "diff --git a/src/a.py b/src/a.py\n--- a/src/a.py\n+++ b/src/a.py\n\
                     @@ -4,3 +4,3 @@\n x\n-y\n+z\n x\n\
                     diff --git a/b.py b/b.py\nnew file mode 100644\n";

fn row(id: &str) -> Value {
    json!({
        "instance_id": id, "repo": "acme/tool", "base_commit": "0123abc",
        "problem_statement": "It breaks.", "gold_files": ["src/a.py"],
        "added_files": ["b.py"], "gold_hunks": {"src/a.py": [[5, 5]]},
    })
}

fn row_with(column: &str, value: Value) -> Value {
    let mut row = row("b");
    row[column] = value;
    row
}

/// An error comes without the scratch folder's path.
fn loaded(content: impl AsRef<[u8]>) -> Result<Vec<Task>, String> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("tasks");
    std::fs::write(&path, content).unwrap();
    let folder = format!("{}/", folder.path().display());
    load(&[path]).map_err(|error| error.to_string().replace(&folder, ""))
}

fn parquet(columns: &[(&str, &str)]) -> Vec<u8> {
    let fields = columns.iter().map(|(name, _)| format!("required binary {name} (UTF8);"));
    let schema = parse_message_type(&format!("message m {{ {} }}", fields.collect::<String>()));
    let mut bytes = Vec::new();
    let mut writer =
        SerializedFileWriter::new(&mut bytes, Arc::new(schema.unwrap()), Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    for &(_, value) in columns {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<ByteArrayType>().write_batch(&[ByteArray::from(value)], None, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.close().unwrap();
    bytes
}

#[test]
fn damaged_parquet_is_an_error_that_names_the_file() {
    let whole = parquet(&[("instance_id", "a"), ("repo", "acme/tool")]);
    for index in 4..whole.len() {
        let mut bytes = whole.clone();
        bytes[index] ^= 2;
        assert!(loaded(bytes).unwrap_err().starts_with("tasks"), "byte {index}");
    }
}

#[test]
fn swe_benchs_columns_give_the_same_task_as_ours() {
    let columns = [
        ("repo", "acme/tool"),
        ("instance_id", "a"),
        ("base_commit", "0123abc"),
        ("patch", PATCH),
        ("test_patch", "diff --git a/test_a.py b/test_a.py\n"),
        ("problem_statement", "It breaks."),
        ("version", "4.2"),
    ];
    let ours = json!(loaded(row("a").to_string()).unwrap());
    assert_eq!(ours[0]["language"], "python");
    assert_eq!(json!(loaded(parquet(&columns)).unwrap()), ours);
    assert_eq!(json!(loaded(Value::from_iter(columns).to_string()).unwrap()), ours);

    let lacking = loaded(parquet(&columns[..2])).unwrap_err();
    assert_eq!(lacking, "tasks, row 1: `base_commit` is missing");
    assert!(loaded(&parquet(&columns)[..200]).unwrap_err().starts_with("tasks: Parquet error"));
}

#[test]
fn a_bad_row_names_its_file_line_and_cause() {
    let cases = [
        (row("a").to_string(), "the id `a` is already used at tasks:1"),
        (r#"{"instance_id": "b",}"#.into(), "not valid JSON: trailing comma at line 3, column 21"),
        ("7".into(), "a task must be a JSON object"),
        ("[".into(), "this array never ends"),
        (row_with("repo", Value::Null).to_string(), "`repo` is missing"),
        (row_with("repo", json!("../up")).to_string(), "`repo` is `../up`, not"),
        (row_with("repo", json!("--bare")).to_string(), "`repo` is `--bare`, not"),
        (row_with("base_commit", json!("--help")).to_string(), "`base_commit` is `--help`, not"),
        (row_with("gold_files", json!("a.py")).to_string(), "`gold_files`: invalid type"),
        (row_with("gold_files", json!(["../a"])).to_string(), "`../a` is not a path inside"),
        (row_with("gold_files", Value::Null).to_string(), "it has neither `gold_files` nor"),
        (row_with("gold_hunks", json!({"a": [[3, 2]]})).to_string(), "the hunk [3, 2] of `a`"),
        (row_with("mined_files", json!({"a": -1})).to_string(), "the weight -1 of `a` is negative"),
        (row_with("format_version", json!(2)).to_string(), "its format is version 2"),
    ];
    for (bad, cause) in cases {
        let error = loaded(format!("{}\r\n\r\n{bad}\r\n", row("a"))).unwrap_err();
        assert!(error.starts_with(&format!("tasks:3: {cause}")), "{error}");
    }
    assert_eq!(loaded("\n[]\n").unwrap_err(), "tasks holds no task");
}

#[test]
fn spelling_that_changes_no_meaning_is_accepted() {
    let typed = json!({
        "Instance_ID": " a ", "REPO": "acme/tool ", "base_commit": "0123ABC", "language": "Python",
        "problem_statement": "It breaks.", "gold_files": ["./src/a.py", "src\\a.py"],
        "added_files": ["b.py"], "gold_hunks": {"src\\a.py": [[5, 5]], "c.py": null},
        "created_at": null,
    });
    assert_eq!(loaded(typed.to_string()).unwrap(), loaded(row("a").to_string()).unwrap());
}

#[test]
fn mined_files_keep_their_weights() {
    let mined = row_with("mined_files", json!({"./src/b.py": 0.5, "c.py": null, "d.py": 0}));
    let tasks = loaded(format!("{}\n{mined}", row("a"))).unwrap();
    assert_eq!(tasks[0].mined_files, None);
    assert_eq!(json!(tasks[1].mined_files), json!({"d.py": 0.0, "src/b.py": 0.5}));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn every_layout_and_encoding_gives_the_same_tasks(
        issues in prop::collection::vec("(\\PC|[\r\n\\[\\],\u{FEFF}\u{2028}]){0,20}", 1..4),
        between in "(\r?\n *){1,3}",
        (array, mark, utf16) in any::<(bool, bool, bool)>(),
    ) {
        let rows = issues.iter().enumerate().map(|(id, issue)| {
            let mut row = row(&id.to_string());
            row["problem_statement"] = json!(issue);
            row
        });
        let text = if array {
            format!("{:#}", Value::from_iter(rows)).replace('\n', &between)
        } else {
            rows.map(|row| format!("{row}{between}")).collect()
        };
        let text = if mark || utf16 { format!("\u{FEFF}{text}") } else { text };
        let wide = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let tasks = loaded(if utf16 { wide } else { text.into_bytes() }).unwrap();
        let read: Vec<_> = tasks.into_iter().map(|task| task.problem_statement).collect();
        prop_assert_eq!(read, issues);
    }

    #[test]
    fn a_file_cut_short_is_an_error_and_never_fewer_tasks(cut in 1..150_usize) {
        let text = format!("{}\n{}", row("a"), row("b"));
        prop_assert!(loaded(&text[..text.len() - cut]).unwrap_err().starts_with("tasks:2: "));
    }

    #[test]
    fn no_accepted_name_leaves_its_folder_or_is_an_option(name in "[a./\\\\:@ -]{0,6}") {
        for (column, value) in [("repo", json!(name)), ("gold_files", json!([name]))] {
            let Ok(task) = row::task(row_with(column, value)) else { continue };
            prop_assert!(!task.repo.split('/').any(|part| part.starts_with('-')));
            prop_assert!(!task.repo.contains([':', '@', '\\']));
            for path in [&task.repo, &task.gold_files[0]] {
                prop_assert!(Path::new(path).components().all(|c| matches!(c, Component::Normal(_))));
            }
        }
    }
}

#[test]
fn a_version_and_a_language_may_be_spelled_as_a_spreadsheet_does() {
    for version in [json!(1), json!(1.0), json!("1"), json!(" 1.0")] {
        let mut row = row_with("format_version", version);
        row["language"] = json!("Python ");
        assert_eq!(row::task(row).unwrap().language, "python");
    }
}
