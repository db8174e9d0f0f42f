//! A count that keeps only some files.

use codegrep::support::call::Outcome;

use super::*;

fn crowd() -> Folder {
    let folder = Folder::with(&[("venue/seats.py", SEATS), ("venue/quiet.py", "LIMIT = 3\n")]);
    for n in 0..600 {
        folder.write(
            format!("app/m{n}.py"),
            "def free(seat):\n    release(seat)\n".repeat(1 + n % 5),
        );
    }
    folder
}

#[test]
fn it_has_the_best_the_rare_and_the_named_and_a_sample_that_stands_for_the_rest() {
    let folder = crowd();
    let repo = Home::new().plain.open(folder.path()).unwrap();
    let count = |files, weights: &[f32]| {
        let terms = ["seat", "map"].map(|word| Term { spellings: vec![word.into()], whole: false });
        let keep = Some(Keep { files, weights: weights.into(), names: vec!["Quiet".into()] });
        let call = Call::Terms(Terms { terms: terms.into(), keep, ..Terms::default() });
        match repo.run(&[call], &Cancel::default()).remove(0)? {
            Outcome::Terms(counts) => Ok(counts),
            _ => unreachable!(),
        }
    };
    let kept: Result<_, codegrep::CallError> = count(80, &[1.0, 0.0]);
    let kept = kept.unwrap();
    let exact = kept.files.iter().zip(&kept.stands_for).filter(|(_, files)| **files == 1);
    let exact: Vec<_> = exact.map(|(file, _)| file.path.as_str()).collect();
    assert_eq!(exact[40..], ["venue/quiet.py", "venue/seats.py"]);
    assert!(exact[..40].iter().all(|path| path.ends_with("4.py") || path.ends_with("9.py")));
    assert_eq!((kept.files.len(), kept.stands_for.iter().sum::<u32>(), kept.cut), (62, 602, false));

    let all = count(602, &[1.0, 0.0]).unwrap();
    assert_eq!((all.files.len(), all.stands_for.len()), (602, 0));
    for (files, weights) in [(0, &[1.0, 1.0][..]), (9, &[1.0]), (9, &[1.0, f32::NAN])] {
        assert_eq!(count(files, weights).unwrap_err().kind, codegrep::CallErrorKind::Invalid);
    }
}

#[test]
fn rank_finds_as_much_among_few_files_as_among_all() {
    let folder = crowd();
    for (issue, wanted) in
        [(ISSUE, "venue/seats.py"), ("Cannot free a seat, see venue/quiet.py", "venue/quiet.py")]
    {
        let find =
            |setting| folder.run(&["find", issue, "--json", "--no-cache", "--set", setting]).json();
        let (few, all) = (find("max-files=40"), find("max-files=9000"));
        assert_eq!((&few["files"][0]["path"], &few["status"]), (&wanted.into(), &all["status"]));
    }
}

#[test]
fn vendored_code_that_matches_better_does_not_crowd_out_the_project_s_own() {
    let folder = Folder::new();
    for n in 0..300 {
        folder.write(format!("vendor/x/m{n}.py"), "def free(seat, hold): pass\n".repeat(9));
        folder.write(format!("app/m{}.py", n % 30), "def free(seat): pass\n");
    }
    folder.write("app/wanted.py", "def free(seat): hold(seat)\n");
    let find = |setting| {
        folder
            .run(&[
                "find",
                "A hold does not free the seat",
                "--json",
                "--no-cache",
                "--set",
                setting,
            ])
            .json()
    };
    let (few, all) = (find("max-files=70"), find("max-files=9000"));
    assert_eq!(
        (&few["files"][0]["path"], &few["status"]),
        (&"app/wanted.py".into(), &all["status"])
    );
}

#[test]
fn the_only_file_with_the_issue_s_name_is_as_sure_among_thousands_as_among_few() {
    let word = |n: usize| {
        format!("w{}o{}x", &"abcdefgh"[n % 80 / 10..][..1], &"abcdefghij"[n % 10..][..1])
    };
    let noise: Vec<_> = (0..80).map(word).collect();
    let issue = format!("Ledger.settle_refund drops the cents\n\n{}", noise.join(" "));
    let ledger =
        "class Ledger:\n    def settle_refund(self, amount):\n        return round(amount)\n";
    let [few, many] = [30_usize, 4000].map(|files| {
        let folder = Folder::with(&[("app/ledger.py", ledger)]);
        for n in 0..files {
            let function = |at: usize| {
                let [verb, noun, result] = [n + at, n / 80 + 7 * at, 3 * n + at].map(word);
                format!("def {verb}_{noun}(amount):\n    return {result}\n")
            };
            folder.write(format!("app/m{n}.py"), (0..4).map(function).collect::<String>());
        }
        let answer = folder.run(&["find", &issue, "--json", "--no-cache"]).json();
        assert_eq!(
            (&answer["files"][0]["path"], &answer["status"]),
            (&"app/ledger.py".into(), &"found".into())
        );
        answer["confidence"].as_f64().unwrap()
    });
    assert!(many > few - 0.02, "{few} among few, {many} among many");
}
