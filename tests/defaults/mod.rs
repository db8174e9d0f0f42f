//! With no flag given: no leak, no confident wrong answer, and nothing cut in silence.

mod copies;
mod cuts;
mod errors;
mod ignored;
mod names;
mod scripts;
mod secrets;
mod traces;

use serde_json::Value;

use crate::support::Folder;

/// So that no file wins by being the only one.
const OTHERS: [(&str, &str); 4] = [
    ("README.md", "# Box office\n\nSells seats for concerts.\n"),
    (
        "office/venues.py",
        "def capacity(venue):\n    if venue.closed:\n        return 0\n    return len(venue.rows)\n",
    ),
    (
        "office/people.py",
        "def greet(name):\n    if not name:\n        raise KeyError('who?')\n    return name.title()\n",
    ),
    ("office/prices.py", "def with_fee(price):\n    return price + 2 if price else price\n"),
];

const SEATS: &str = "\
class SeatMap:
    def hold_seat(self, seat):
        if seat in self.held:
            raise LookupError('seat is already on hold')
        self.held.add(seat)
";
const SEATS_ISSUE: &str = "SeatMap.hold_seat refuses a seat whose hold ran out\n\n\
    An hour later I still get `LookupError: seat is already on hold`.";

/// A repository in which these files are committed.
fn project(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(&[&OTHERS, files].concat());
    folder.commit("Start");
    folder
}

fn find(folder: &Folder, query: &str) -> Value {
    folder.run(&["find", "--json", query]).json()
}

fn paths(answer: &Value) -> Vec<&str> {
    let files = answer["files"].as_array().unwrap();
    files.iter().map(|file| file["path"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_first(folder: &Folder, query: &str, path: &str) -> Value {
    let answer = find(folder, query);
    assert_eq!(paths(&answer).first(), Some(&path), "{answer:#}");
    answer
}

#[track_caller]
fn assert_warns(answer: &Value, words: &str) {
    assert!(answer["warnings"].to_string().contains(words), "{answer:#}");
}
