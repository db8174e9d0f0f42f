//! `--path` and `--glob`, and exact questions.

use serde_json::{Value, json};

use crate::support::Folder;

const ISSUE: &str = "`charge_card` takes the money twice";

fn shop() -> Folder {
    let card = "def charge_card(card):\n    return take(card.money)\n";
    let order = "from api.card import charge_card\n\nclass Order:\n    def pay(self):\n        \
        # charge_card may fail\n        charge_card(self.card)\n";
    Folder::with(&[
        ("api/card.py", card),
        ("api/order.py", order),
        ("api2/card.js", "function charge_card(card) {\n  take(card.money)\n}\n"),
        ("tests/test_card.py", "def test_once():\n    assert charge_card(1)\n"),
        ("api/refund.py", "def refund_card(card):\n    \"\"\"Calls the bank.\"\"\"\n"),
    ])
}

fn listed(answer: &Value) -> Vec<&str> {
    let all = ["files", "alternatives"].iter().flat_map(|list| answer[list].as_array().unwrap());
    all.map(|file| file["path"].as_str().unwrap()).collect()
}

#[test]
fn only_files_within_the_paths_and_globs_are_named() {
    let folder = shop();
    folder.commit("Start");
    for (flags, first, start) in [
        (&["--path=./api/"][..], "api/card.py", "api/"),
        (&["--path=api2", "--rev=HEAD"], "api2/card.js", "api2/"),
        (&["--path=api", "--path=api2", "--glob=!*.py"], "api2/card.js", "api2/"),
        (&["--glob=*.js", "--policy=bm25"], "api2/card.js", "api2/"),
    ] {
        let answer = folder.run(&[&["find", ISSUE, "--json"], flags].concat()).json();
        let listed = listed(&answer);
        assert!(listed[0] == first && listed.iter().all(|it| it.starts_with(start)), "{listed:?}");
    }
    for (flag, cause) in [
        ("--path=gone", "does not exist"),
        ("--path=..", "outside"),
        ("--glob=*.go", "no file is within"),
    ] {
        let ran = folder.run(&["find", ISSUE, flag]);
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{ran:?}");
    }
}

#[test]
fn symbol_tells_definitions_uses_and_comments_apart() {
    let folder = shop();
    let symbol = folder.run(&["symbol", "charge_card", "--json"]).json();
    let brief = |list: &str| -> Value {
        let lines = symbol[list].as_array().unwrap().iter();
        lines.map(|it| json!([it["path"], it["line"], it["symbol"], it["test"]])).collect()
    };
    let defined = json!([
        ["api/card.py", 1, "charge_card", false],
        ["api2/card.js", 1, "charge_card", false]
    ]);
    assert_eq!(brief("definitions"), defined);
    let used = json!([
        ["api/order.py", 1, null, false],
        ["api/order.py", 6, "Order.pay", false],
        ["tests/test_card.py", 2, "test_once", true],
    ]);
    assert_eq!(brief("references"), used);
    assert_eq!(brief("mentions"), json!([["api/order.py", 5, null, false]]));

    let text = folder.run(&["symbol", "Order.pay", "--path=api"]).stdout;
    assert!(text.contains("api/order.py:4 Order.pay") && text.contains("not types"), "{text}");
    assert_eq!(folder.run(&["symbol", "charge"]).code, 1);
    assert_eq!(folder.run(&["symbol", "charge card"]).code, 2);
}

#[test]
fn an_exact_question_gets_the_same_places_and_no_others() {
    let folder = shop();
    let places = |query: &str| {
        let answer = folder.run(&["find", query, "--json"]).json();
        let spans = answer["files"].as_array().unwrap().iter().flat_map(|file| {
            file["spans"]
                .as_array()
                .unwrap()
                .iter()
                .map(|span| json!([file["path"], span["start"]]))
        });
        json!([answer["status"], spans.collect::<Value>()])
    };
    let used = json!([["api/order.py", 1], ["api/order.py", 6], ["tests/test_card.py", 2]]);
    assert_eq!(places("Who calls charge_card?"), json!(["found", used]));
    assert_eq!(places("where is pay defined"), json!(["found", [["api/order.py", 4]]]));
    for query in ["who calls refund_card", "who calls refundCard?", "where is charge_cart defined"]
    {
        assert_eq!(places(query), json!(["none", []]), "{query}");
    }
    assert_ne!(places("who calls refund")[0], "found");
}
