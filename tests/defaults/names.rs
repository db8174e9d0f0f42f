//! A name is a hint, and evidence overrules it.

use serde_json::json;

use super::*;

const CALLER: (&str, &str) = (
    "office/basket.py",
    "def add(basket, seats, seat):\n    # A seat stays on hold for an hour.\n    if basket.open:\n        seats.hold_seat(seat)\n",
);

#[test]
fn own_code_wins_wherever_it_lies() {
    let folders =
        ["vendor", "deps", "dist", "docs", "spec", "samples", "demo", "stories", ".hidden"];
    let places =
        folders.iter().flat_map(|it| [format!("{it}/map.py"), format!("office/{it}/map.py")]);
    for path in places.chain(["office/load_test.py".into(), "office/test_drive.py".into()]) {
        let answer = assert_first(&project(&[(&path, SEATS), CALLER]), SEATS_ISSUE, &path);
        assert_eq!(answer["status"], "found", "{path}");
    }
}

#[test]
fn own_code_wins_without_a_keyword_that_defines_it() {
    let code = "public class Holds {\n  public void holdSeat(Seat seat) {\n    if (held.contains(seat)) \
        throw new IllegalStateException(\"seat is already on hold\");\n  }\n}\n";
    let path = "samples/Holds.java";
    assert_first(&project(&[(path, code)]), "holdSeat refuses a seat whose hold ran out", path);
}

#[test]
fn a_test_that_repeats_the_issue_does_not_beat_the_code() {
    let test = "def test_expired_hold():\n    stale_seat = SeatMap()\n    assert stale_seat.hold_seat(1)\n";
    let folder = project(&[("office/map.py", SEATS), ("tests/test_map.py", test)]);
    let issue = "test_expired_hold fails: hold_seat refuses stale_seat\n\nSince yesterday.";
    assert_first(&folder, issue, "office/map.py");
}

#[test]
fn a_notebook_is_searched_by_its_source_cells() {
    let cell = |source: &[&str], output: &str| json!({"cell_type": "code", "outputs": [{"text": [output]}], "source": source});
    let notebook = |cell| format!("{:#}\n", json!({"nbformat": 4, "cells": [cell]}));
    let source =
        ["import os\n", "def drop_no_shows(sales):\n", "    return sales[sales.kind != \"gone\"]"];
    let sales = notebook(cell(&source, "1"));
    let printed = notebook(cell(&["print(log)"], "drop_no_shows drops every sale"));
    let folder = project(&[("study/sales.ipynb", &sales), ("study/log.ipynb", &printed)]);
    let answer = assert_first(&folder, "drop_no_shows drops every sale", "study/sales.ipynb");
    let span = &answer["files"][0]["spans"][0];
    let line = sales.lines().position(|line| line.contains("def drop")).unwrap() + 1;
    assert_eq!((&span["symbol"], &span["start"]), (&json!("drop_no_shows"), &json!(line)));
    assert_eq!(span["text"], source[1..].concat() + "\n");
    assert_eq!(folder.run(&["grep", "every sale"]).code, 1);
}

#[test]
fn a_fix_in_configuration_is_found() {
    let folder = project(&[
        (
            "Dockerfile",
            "FROM python:3.12-slim\nRUN apt-get install libpq5\nEXPOSE 8000\nCMD gunicorn office:app\n",
        ),
        (
            ".github/workflows/nightly.yml",
            "on: schedule\njobs:\n  smoke-test:\n    steps:\n      - uses: actions/setup-node@v1\n",
        ),
        ("deploy/compose.yaml", "services:\n  cache:\n    image: valkey\n    mem_limit: 64m\n"),
        ("pyproject.toml", "[project]\nname = \"office\"\nrequires-python = \">=3.13\"\n"),
        ("proxy/site.conf", "server {\n  client_max_body_size 1m;\n}\n"),
    ]);
    for (issue, path) in [
        (
            "The Docker image lacks libpq-dev\n\ngunicorn cannot start, as apt-get only installs libpq5.",
            "Dockerfile",
        ),
        ("Container runs as root\n\nThe Dockerfile should switch to another user.", "Dockerfile"),
        (
            "Nightly job is red\n\n`setup-node@v1` is gone, so smoke-test never starts.",
            ".github/workflows/nightly.yml",
        ),
        ("valkey is killed under load\n\nIts mem_limit is too low.", "deploy/compose.yaml"),
        (
            "Cannot install on 3.12\n\nrequires-python is stricter than it need be.",
            "pyproject.toml",
        ),
        ("Uploads fail with 413\n\nPlease raise client_max_body_size.", "proxy/site.conf"),
    ] {
        assert_first(&folder, issue, path);
    }
}

#[test]
fn data_is_looked_at_before_nothing_is_said_to_fit() {
    let messages = "msgid \"sold_out_banner\"\nmsgstr \"Ausverkauft, leider\"\n";
    let folder = project(&[("locale/de/office.po", messages)]);
    let answer =
        assert_first(&folder, "Typo in sold_out_banner: Ausverkauft", "locale/de/office.po");
    assert_eq!(answer["status"], "uncertain");
}

#[test]
fn another_kind_of_file_than_was_asked_for_is_a_guess() {
    let folder = project(&[("office/map.py", SEATS)]);
    let answer = assert_first(&folder, "which test covers SeatMap.hold_seat?", "office/map.py");
    assert_eq!(answer["status"], "uncertain");
}
