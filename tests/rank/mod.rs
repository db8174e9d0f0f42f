//! The policies that need no model, on a small project.

mod evidence;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Finished, Folder, checkout, installed};

const RETRY: &str = "\
import time


class RetryPolicy:
    def __init__(self, attempts):
        self.attempts = attempts

    def backoff_delay(self, attempt):
        if attempt > self.attempts:
            raise RuntimeError('gave up after too many attempts')
        return 2 ** attempt

    def wait(self, attempt):
        time.sleep(self.backoff_delay(attempt))
";

const CLIENT: &str = "\
from fetcher.retry import RetryPolicy


def download(url, attempts=3):
    if not url:
        return None
    return RetryPolicy(attempts).wait(0)
";

pub(crate) fn project() -> Folder {
    Folder::with(&[
        ("fetcher/__init__.py", "from fetcher.client import download\n"),
        ("fetcher/client.py", CLIENT),
        ("fetcher/retry.py", RETRY),
        ("fetcher/cookies.py", "def parse_cookie(header):\n    return header.split(';')\n"),
        ("fetcher/first.py", "def step(value):\n    return value + 1\n"),
        ("fetcher/second.py", "def step(value):\n    return value + 2\n"),
        ("tests/test_retry.py", "def test_backoff_delay():\n    assert backoff_delay(1) == 2\n"),
        ("tests/test_cookies.py", "def test_parse():\n    assert parse_cookie('a;b')\n"),
        ("docs/retries.md", "# Retries\n\nThe backoff delay doubles with each attempt.\n"),
        ("docs/install.md", "# Installing\n\nUse pip.\n"),
    ])
}

const ISSUE: &str = "`RetryPolicy.backoff_delay` grows without a limit\n\n\
    With many attempts, fetcher waits for hours. The backoff delay in fetcher/retry.py needs a cap.";

fn find(folder: &Folder, query: &str, flags: &[&str]) -> Value {
    let finished = folder.run(&[&["find", "--json", query], flags].concat());
    assert!(finished.code < 2, "{finished:?}");
    finished.json()
}

fn first(answer: &Value) -> &Value {
    &answer["files"][0]["path"]
}

#[test]
fn an_issue_leads_to_its_function() {
    let answer = find(&project(), ISSUE, &[]);
    assert_eq!(answer["status"], "found");
    assert_eq!(answer["files"].as_array().unwrap().len(), 1);
    assert_eq!(first(&answer), "fetcher/retry.py");
    let span = &answer["files"][0]["spans"][0];
    assert_eq!(span["symbol"], "RetryPolicy.backoff_delay");
    assert_eq!((&span["start"], &span["end"]), (&json!(8), &json!(11)));
}

#[test]
fn a_stack_trace_tells_twins_apart() {
    for name in ["first", "second"] {
        let issue = format!(
            "step fails on text\n\nTraceback (most recent call last):\n  \
             File \"/env/site-packages/fetcher/{name}.py\", line 2, in step\nTypeError: bad value"
        );
        assert_eq!(first(&find(&project(), &issue, &[])), &format!("fetcher/{name}.py"));
    }
}

#[test]
fn history_tells_twins_apart() {
    for name in ["first", "second"] {
        let (folder, path) = (project(), format!("fetcher/{name}.py"));
        folder.commit("Start");
        folder.write(&path, "def step(value):\n    return value + 3\n");
        folder.commit("Fix the rounding of leap years");
        let issue = "`step` returns the wrong value in leap years";
        assert_eq!(first(&find(&folder, issue, &[])), &path);
    }
}

#[test]
fn a_question_gets_the_kind_of_file_that_it_asks_for() {
    let folder = project();
    for (question, path) in [
        ("where is the backoff delay computed?", "fetcher/retry.py"),
        ("which test covers the backoff delay?", "tests/test_retry.py"),
        ("where is the backoff delay documented?", "docs/retries.md"),
        ("how do I install it?", "docs/install.md"),
    ] {
        assert_eq!(first(&find(&folder, question, &[])), path, "{question}");
    }
}

#[test]
fn a_question_about_a_kind_of_file_that_is_absent_seeks_all_files() {
    let folder = project();
    for (question, path) in [
        ("which example shows parse_cookie splitting a header?", "fetcher/cookies.py"),
        ("which example shows installing with pip?", "docs/install.md"),
    ] {
        assert_eq!(first(&find(&folder, question, &[])), path, "{question}");
    }
}

#[test]
fn a_query_about_something_else_is_never_found() {
    let folder = project();
    for query in [
        "how long should a sourdough loaf prove?",
        "the time of the next ferry to Bergen",
        "???",
        "how do I split a restaurant bill",
        "My parcel is late\n\nI had to wait a long time, and want to return it for its value.",
        "Shader compilation crashes on Vulkan\n\n`compile_spirv` returns a null value in gpu/vk.c",
    ] {
        for policy in ["rank", "bm25"] {
            assert_ne!(find(&folder, query, &["--policy", policy])["status"], "found", "{query}");
        }
    }
}

#[test]
fn a_long_issue_is_answered_even_if_its_file_holds_nothing_of_the_title() {
    let folder = project();
    for number in 0..20 {
        let code = format!("def header{number}(url):\n    return url[{number}]\n");
        folder.write(format!("fetcher/header{number}.py"), code);
    }
    let body = "The download will sleep too long with many attempts. Each attempt has to wait \
        for the backoff, and that delay doubles each time, so the time to wait has no end. ";
    let issue = format!("Nightly import hangs\n\n{body}{body}");
    let answer = find(&folder, &issue, &[]);
    assert_eq!(first(&answer), "fetcher/retry.py");
    assert!(answer["confidence"].as_f64().unwrap() > 0.3, "{answer}");

    let elsewhere = "My parcel is late and the shop does not answer. I had to wait a long time \
        at the post office, and now want to return it for its value. ";
    let complaint = format!("Refund for a late parcel\n\n{elsewhere}{elsewhere}");
    assert_ne!(find(&folder, &complaint, &[])["status"], "found");
}

#[test]
fn the_threshold_moves_the_status_and_nothing_else() {
    let folder = project();
    let (usual, strict) = (find(&folder, ISSUE, &[]), find(&folder, ISSUE, &["--set=threshold=1"]));
    assert_eq!(strict["status"], "uncertain");
    assert_eq!(usual["files"], strict["files"]);
}

#[test]
fn a_bad_setting_is_named() {
    let folder = project();
    for (setting, cause) in [
        ("threshold=high", "threshold=high"),
        ("threshold=2", "from 0 to 1"),
        ("weights={}", "weights cannot be read"),
    ] {
        let finished = folder.run(&["find", ISSUE, "--set", setting]);
        assert_eq!(finished.code, 2);
        assert!(finished.stderr.contains(cause), "{finished:?}");
    }
}

#[test]
fn one_turn_and_terms_alone_are_enough() {
    let folder = project();
    folder.commit("Start");
    folder.commit("Go on");
    for flags in [&["--limit=turns=1"][..], &["--without=history", "--without=outline"]] {
        assert_eq!(first(&find(&folder, ISSUE, flags)), "fetcher/retry.py", "{flags:?}");
    }
}

#[test]
fn a_project_without_source_code_is_searched_too() {
    let folder = Folder::with(&[("soup.md", "Simmer the leeks.\n"), ("tea.md", "Steep it.\n")]);
    for policy in ["rank", "bm25"] {
        let answer = find(&folder, "simmer leeks", &["--policy", policy, "--set=threshold=0"]);
        assert_eq!(first(&answer), "soup.md", "{policy}");
    }
}

#[test]
fn a_minified_bundle_fits_in_the_policys_memory() {
    let function = |n| format!("function f{n}(a){{if(a)return delay(backoff(a));return a}}");
    let folder = project();
    folder.write("static/bundle.js", (0..6000).map(function).collect::<String>());
    // Else it would not even be a candidate.
    folder.write(".gitattributes", "*.js -linguist-generated\n");
    let answer = find(&folder, ISSUE, &[]);
    assert_eq!(first(&answer), "fetcher/retry.py");
    assert!(answer["alternatives"].to_string().contains("static/bundle.js"), "{answer}");
}

#[test]
fn bm25_answers_with_two_files() {
    let answer = find(&project(), ISSUE, &["--policy", "bm25"]);
    let paths: Vec<_> = answer["files"].as_array().unwrap().iter().map(|f| &f["path"]).collect();
    assert_eq!(paths, ["fetcher/retry.py", "fetcher/client.py"]);
}

/// In this project the fix never goes where the words are, but to the table beside it.
#[test]
fn refitted_weights_learn_a_projects_own_habits() {
    let (folder, scratch) = (Folder::new(), Folder::new());
    for n in 0..40 {
        folder.write(format!("app/part{n}.py"), format!("def widget{n}():\n    return {n}\n"));
    }
    folder.write("table.yaml", (0..40).map(|n| format!("widget{n}: on\n")).collect::<String>());
    let commit = folder.commit("Start");
    let issue = |n| format!("`widget{n}` is off\n\nIt should be on.");
    let task = |n| {
        json!({"instance_id": format!("task-{n}"), "repo": "own/app", "base_commit": commit,
               "problem_statement": issue(n), "gold_files": ["table.yaml"]})
    };
    scratch.write("tasks.jsonl", (1..40).map(|n| format!("{}\n", task(n))).collect::<String>());
    assert_eq!(first(&find(&folder, &issue(0), &["--set=threshold=0"])), "app/part0.py");

    let source = folder.path().to_str().unwrap();
    let eval =
        ["eval", "tasks.jsonl", "--set=features=true", "--results=results.jsonl", "--source"];
    let evaluated = scratch.run(&[&eval[..], &[source]].concat());
    assert_eq!(evaluated.code, 0, "{evaluated:?}");
    let mut fit = Command::new(installed("lint/bin/python"));
    fit.arg(checkout("models/rank/fit.py")).args(["results.jsonl", "--out=weights.json"]);
    let fitted = Finished::from(fit.current_dir(scratch.path()).output().unwrap());
    assert_eq!(fitted.code, 0, "{fitted:?}");

    let weights = format!("--set=weights=@{}", scratch.path().join("weights.json").display());
    assert_eq!(first(&find(&folder, &issue(0), &[&weights, "--set=threshold=0"])), "table.yaml");
}

#[test]
fn the_policy_scores_as_the_fitting_code_does() {
    let (folder, scratch) = (project(), Folder::new());
    let first = folder.commit("Start");
    folder.write("fetcher/retry.py", RETRY.replace("2 **", "3 **"));
    let second = folder.commit("Fix the backoff delay");
    let queries = ["The backoff delay is wrong\n\n`download` fails.", "where is the retry delay?"];
    let tasks = [first, second].into_iter().flat_map(|commit| {
        queries.map(|query| {
            let task = json!({"instance_id": format!("{commit}{}", query.len()), "repo": "own/app",
                "base_commit": commit, "problem_statement": query,
                "gold_files": ["fetcher/retry.py"]});
            format!("{task}\n")
        })
    });
    scratch.write("tasks.jsonl", tasks.collect::<String>());
    let source = format!("--source={}", folder.path().display());
    let eval = ["eval", "tasks.jsonl", "--set=features=true", "--results=results.jsonl", &source];
    assert_eq!(scratch.run(&eval).code, 0);

    let mut parity = Command::new(installed("lint/bin/python"));
    parity.arg(checkout("models/rank/parity.py")).arg(scratch.path().join("results.jsonl"));
    let checked = Finished::from(parity.output().unwrap());
    assert_eq!((checked.code, checked.json().as_object().unwrap().len()), (0, 5), "{checked:?}");
}

#[test]
fn the_committed_policies_were_built_from_todays_sources() {
    let listed =
        std::fs::read_to_string(checkout("host/codegrep/policies/sources.sha256")).unwrap();
    assert!(listed.lines().count() > 20);
    for (digest, path) in listed.lines().map(|line| line.split_once("  ").unwrap()) {
        let content = std::fs::read(checkout(path)).unwrap();
        let stale = codegrep::support::digest(&content) != format!("sha256:{digest}");
        assert!(!stale, "{path} has changed: run guest/build");
    }
}
