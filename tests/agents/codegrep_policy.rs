//! The CodeGrep agent's tools and answers, and the slips that models make with them.

use std::sync::mpsc;

use codegrep::model::Role;
use codegrep::{Event, Status, Stopped};
use serde_json::{Value, json};

use super::rig::{ISSUE, Rig, Step, answer_of, call, paths};

/// What the model is shown for one turn of calls.
async fn results(rig: impl FnOnce(&mut Rig), calls: &[String]) -> Vec<String> {
    let mut search = Rig::new("codegrep", [calls.concat(), answer_of(&[])]);
    rig(&mut search);
    search.find().await;
    search.sent(2, Role::Tool)
}

#[tokio::test]
async fn three_turns_explore_and_the_fourth_answers() {
    let range = json!({"path": "src/parser.py", "start": 8, "end": 9});
    let rig = Rig::new(
        "codegrep",
        [
            call("grep", json!({"pattern": r"def feed\("}))
                + &call("glob", json!({"pattern": "*er.py"})),
            call("read", json!({"path": "src/parser.py", "start_line": 8, "end_line": 9})),
            call("read", json!({"path": "src/writer.py"})),
            format!(
                "<answer>{}</answer>",
                json!({"files": ["src/parser.py"], "line_ranges": [range]})
            ),
        ],
    );
    let (sender, records) = mpsc::channel();
    let keep = move |event| {
        if let Event::Record { json, .. } = event {
            sender.send(json).unwrap();
        }
    };
    let answer = rig.find_with(|request| request.on_event(keep)).await.unwrap();

    assert_eq!((answer.status, answer.stopped, answer.usage.turns), (Status::Found, None, 4));
    assert_eq!(paths(&answer), ["src/parser.py"]);
    assert_eq!(answer.files[0].spans[0].symbol.as_deref(), Some("Parser.feed"));
    assert_eq!(answer.alternatives[0].path, "src/writer.py");
    assert_eq!(records.try_recv().unwrap(), r#"{"calls":[2,1,1,0]}"#);

    assert!(rig.sent(1, Role::User)[0].contains(ISSUE));
    assert_eq!(
        rig.sent(2, Role::Tool),
        ["src/parser.py:8:    def feed(self, chunk):", "src/parser.py\nsrc/writer.py"]
    );
    assert!(
        rig.sent(3, Role::Tool)[0]
            .ends_with("9:        self.chunks.append(chunk)\n[Lines 8-9 of 13.]")
    );
    assert_eq!(rig.reminded(), [false, false, false, true]);
    let constraints = rig.prompts().into_iter().map(|prompt| prompt.options.constraint.unwrap());
    let forms: Vec<_> =
        constraints.map(|form| format!("{} {}", form.max_blocks, form.tag)).collect();
    assert_eq!(forms, ["8 tool_call", "8 tool_call", "8 tool_call", "1 answer"]);
}

#[tokio::test]
async fn output_keeps_to_the_papers_cuts_and_says_so() {
    let fill = |rig: &mut Rig| {
        rig.repository.write("short.txt", "x\n".repeat(300));
        rig.repository.write("wide.txt", format!("{}\n", "é".repeat(5000)).repeat(60));
        (0..60).for_each(|number| drop(rig.repository.write(format!("many/{number}.c"), "")));
    };
    let calls = [
        call("grep", json!({"pattern": "^x$"})),
        call("glob", json!({"pattern": "*.c"})),
        call("read", json!({"path": "short.txt", "start_line": 11})),
        call("read", json!({"path": "wide.txt"})),
        call("grep", json!({"pattern": "é"})),
    ];
    let results = results(fill, &calls).await;

    assert!(results.iter().all(|result| result.chars().count() <= 4096));
    assert_eq!(results[0].matches("short.txt:").count(), 50);
    assert!(results[0].contains("first 50 matches") && results[1].contains("first 50 files"));
    assert!(results[2].ends_with("210:x\n[Lines 11-210 of 300.]"), "{}", results[2]);
    assert!(results[3].contains("[line cut]") && results[3].ends_with("[Lines 1-12 of 60.]"));
    assert!(results[4].contains("[line cut]") && results[4].contains("Only the first"));
}

#[tokio::test]
async fn arguments_are_accepted_where_their_meaning_is_plain() {
    let calls = [
        json!({"path": "src/parser.py", "start_line": "12", "end_line": "13"}),
        json!({"path": "/testbed/src/parser.py", "start_line": 12, "end_line": 9999}),
        json!({"file_path": ".\\src\\parser.py", "offset": 12, "limit": 2}),
        json!({"path": "src/parser.py", "view_range": [12, -1]}),
        json!({"path": "src/parser.py:12-13"}),
    ];
    for result in results(|_| {}, &calls.map(|arguments| call("read", arguments))).await {
        assert!(
            result.starts_with("src/parser.py\n12:def parse") && result.ends_with("12-13 of 13.]")
        );
    }
    let calls = [
        json!({"pattern": "PRINT", "ignore_case": "true", "path": "."}),
        json!({"pattern": "\u{8}print\u{8}", "path": "/work/project/src"}),
        json!({"pattern": "print", "path": "./src/*.py"}),
        json!({"regex": "print", "include": ["/testbed/src/w*"]}),
    ];
    let found = results(|_| {}, &calls.map(|arguments| call("grep", arguments))).await;
    assert_eq!(found, ["src/writer.py:2:    print(text)"; 4]);
}

#[tokio::test]
async fn a_failed_call_never_looks_like_no_matches() {
    let cases = [
        (call("grep", json!({"pattern": "feed("})), "unclosed group"),
        (call("grep", json!({"pattern": "feed", "glob": "*.go"})), "select no file"),
        (call("grep", json!({"pattern": "TOKEN"})), "No matches in 3 files"),
        (call("grep", json!({})), "needs a `pattern`"),
        (call("read", json!({"path": "src/parser.py", "start_line": 99})), "has 13 lines"),
        (call("read", json!({"path": "src/parser.py", "start_line": "top"})), "must be a number"),
        (call("read", json!({"path": ".env"})), "Error: "),
        (call("write", json!({"path": "x"})), "no tool `write`"),
        (call("glob", json!({"pattern": "*"})), "at most 8 calls"),
    ];
    let results = results(|_| {}, &cases.clone().map(|(call, _)| call)).await;
    assert_eq!(results.len(), cases.len());
    for (result, (_, expected)) in results.iter().zip(cases) {
        assert!(result.contains(expected), "{result} lacks {expected}");
    }
}

#[tokio::test]
async fn good_calls_run_beside_broken_ones() {
    let grep =
        |pattern: &str| json!({"name": "grep", "arguments": {"pattern": pattern}}).to_string();
    let calls = [
        format!("<tool_call>{}\n{}</tool_call>", grep("print"), grep("import")),
        r#"<tool_call>{"name": "grep", "arguments": {"pattern: "x"}}</tool_call>"#.to_owned(),
        format!("<tool_call>{}</tool_call>", grep("class").strip_suffix('}').unwrap()),
    ];
    let tagged = results(|_| {}, &calls).await;
    let starts: Vec<_> = tagged.iter().map(|result| &result[..15]).collect();
    assert_eq!(
        starts,
        ["src/writer.py:2", "src/parser.py:1", "Error: this cal", "src/parser.py:4"]
    );

    let bare = results(|_| {}, &[format!("I will search.\n```json\n{}\n```", grep("print"))]).await;
    assert_eq!(bare, tagged[..1]);
}

#[tokio::test]
async fn an_answer_keeps_only_what_is_there() {
    let ranges: Value = json!([
        {"path": "src/parser.py", "start": "12", "end": 500},
        {"path": "src/parser.py", "start": 400, "end": 500},
        {"path": "src/empty.py", "start": 1, "end": 1},
        {"path": "src/writer.py", "start": 1, "end": 1},
    ]);
    let files =
        ["/repo/src/parser.py", "src/ghost.py", "empty.py", "src", ".env", "../x", "parser.py"];
    let reply = format!("<answer>{}</answer>", json!({"files": files, "line_ranges": ranges}));
    let answer = Rig::new("codegrep", [reply]).find().await;

    assert_eq!(paths(&answer), ["src/parser.py", "src/empty.py"]);
    let spans = answer.files.iter().flat_map(|file| &file.spans);
    assert_eq!(spans.map(|span| (span.start, span.end)).collect::<Vec<_>>(), [(12, 13)]);
    assert_eq!(answer.status, Status::Uncertain, "the model saw neither file");
}

#[tokio::test]
async fn an_unusable_answer_goes_back_to_the_model() {
    let steps = [
        answer_of(&["src/ghost.py"]),
        "<answer>{files: parser}</answer>".to_owned(),
        "It is the parser.".to_owned(),
        answer_of(&["src/parser.py"]),
    ];
    let rig = Rig::new("codegrep", steps);
    assert_eq!(paths(&rig.find().await), ["src/parser.py"]);
    assert!(rig.sent(2, Role::User)[0].contains("no file at src/ghost.py"));
    assert!(rig.sent(3, Role::User)[0].contains("invalid JSON"));
    assert!(rig.sent(4, Role::User)[0].contains("neither a tool call nor an answer"));
}

#[tokio::test]
async fn only_an_empty_list_means_that_nothing_is_relevant() {
    let answer = Rig::new("codegrep", [answer_of(&[])]).find().await;
    assert_eq!((answer.status, answer.stopped), (Status::None, None));

    for unusable in [answer_of(&["src/ghost.py"]), "<answer>{".to_owned(), String::new()] {
        let answer = Rig::new("codegrep", [(); 4].map(|()| unusable.clone())).find().await;
        assert_eq!((answer.status, answer.stopped), (Status::None, Some(Stopped::Turns)));
    }
}

#[tokio::test]
async fn a_call_that_was_cut_off_is_refused_and_the_rest_run() {
    let unfinished =
        r#"<tool_call>{"name": "read", "arguments": {"path": "src/parser.py", "end_line": 1"#;
    let reply = Step::CutOff(call("grep", json!({"pattern": "print"})) + unfinished);
    let rig = Rig::new("codegrep", [reply, answer_of(&["src/writer.py"]).into()]);
    assert_eq!(rig.find().await.status, Status::Found);
    assert!(rig.sent(2, Role::Tool)[1].contains("token limit"));
}

#[tokio::test]
async fn a_glob_s_folders_may_start_at_the_path_or_at_the_root() {
    let calls = ["text/*.py", "src/text/*.py"].map(|glob| {
        call("grep", json!({"pattern": "wrap", "path": "src", "glob": glob}))
            + &call("glob", json!({"pattern": glob, "path": "src"}))
    });
    let shown =
        results(|rig| drop(rig.repository.write("src/text/wrap.py", "wrap\n")), &calls).await;
    assert_eq!(shown.len(), 4);
    assert!(shown.iter().all(|text| text.starts_with("src/text/wrap.py")), "{shown:?}");
}
