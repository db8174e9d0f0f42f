//! Whatever befalls the cache, answers are right, and it keeps to itself and to its size.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::thread;

use super::*;

#[test]
fn damage_of_any_kind_changes_nothing_and_is_mended() {
    let (home, folder) = (Home::new(), project(20));
    let damages: [fn(&Path, Vec<u8>); 6] = [
        |path, _| fs::remove_file(path).unwrap(),
        |path, _| fs::write(path, "x").unwrap(),
        |path, bytes| fs::write(path, &bytes[..bytes.len() / 2]).unwrap(),
        |path, bytes| fs::write(path, vec![0; bytes.len()]).unwrap(),
        |path, mut bytes| {
            let middle = bytes.len() / 10..bytes.len() * 8 / 10;
            bytes[middle].iter_mut().step_by(97).for_each(|byte| *byte ^= 1);
            fs::write(path, bytes).unwrap();
        },
        |path, _| fs::set_permissions(path, Permissions::from_mode(0o666)).unwrap(),
    ];
    for damage in damages {
        for kind in ["segment", "view", "history"] {
            assert_eq!(home.warm(folder.path()), 22);
            let stored = home.stored();
            let file = stored.iter().find(|file| file.extension().unwrap() == kind).unwrap();
            damage(file, fs::read(file).unwrap());
            home.assert_agrees(folder.path());
        }
    }
}

#[test]
fn a_cache_that_cannot_be_written_fails_only_a_warm() {
    let (home, folder) = (Home::new(), project(3));
    home.folder.write("codegrep/index", "in the way");
    let found = home.run(&folder, &["find", ISSUE, "--format=paths"]);
    assert_eq!(found.paths_without_complaint(), "venue/seats.py\n");
    let warmed = home.run(&folder, &["cache", "warm"]);
    assert!(warmed.code == 2 && warmed.stderr.contains("cannot fill the cache"), "{warmed:?}");
}

#[test]
fn fills_at_once_and_killed_ones_leave_it_sound() {
    let (home, folder) = (Home::new(), project(60));
    for millis in [0, 60, 90, 150, 250] {
        let mut fill = home.command(&folder, &["cache", "warm"]).spawn().unwrap();
        thread::sleep(std::time::Duration::from_millis(millis));
        fill.kill().and_then(|()| fill.wait()).unwrap();
        home.assert_agrees(folder.path());
    }
    let head = Source::from(folder.path()).at("HEAD");
    thread::scope(|scope| {
        for source in
            [folder.path().into(), head, folder.path().into(), folder.path().join("app").into()]
        {
            let home = &home;
            scope.spawn(move || home.warm(Source::clone(&source)));
            scope.spawn(|| home.assert_agrees(folder.path()));
        }
    });
    assert_eq!(home.warm(folder.path()), 62);
    home.assert_agrees(folder.path());
}

#[test]
fn what_was_used_longest_ago_goes_first() {
    let [old, new] = [40, 41].map(project);
    // Nothing of the one serves the other.
    files_under(&new.path().join("app"))
        .iter()
        .for_each(|it| fs::rename(it, it.with_extension("pyi")).unwrap());
    let roomy = Home::new();
    roomy.warm(old.path());
    let limit = roomy.cache().status().index_bytes * 3 / 2;
    let home = Home::sharing(roomy.folder, |builder| builder.cache_bytes(limit));
    assert_eq!(home.warm(new.path()), 43);
    assert!(home.cache().status().index_bytes <= limit);
    assert_eq!(home.cache().coverage(old.path()).unwrap().cached_files, 0);
    home.assert_agrees(old.path());
}

#[test]
fn a_repository_that_does_not_fit_says_so_and_is_still_searched() {
    let (home, folder) = (Home::with(|builder| builder.cache_bytes(20_000)), project(40));
    let error = home.cache().warm(folder.path(), |_| {}).unwrap_err().to_string();
    assert!(error.contains("more than its 20000 bytes"), "{error}");
    assert!(home.cache().status().index_bytes <= 20_100);
    home.assert_agrees(folder.path());
}

#[test]
fn it_is_private_and_has_nothing_that_is_denied_or_masked() {
    let (home, folder) = (Home::with(|builder| builder.deny("payroll/")), project(1));
    let code = |name: &str| format!("def {name}():\n    pass\n").repeat(200);
    folder.write("app/payroll/wages.py", code("raise_wages"));
    folder.write("app/open.py", code("open_doors"));
    folder.write("app/.env", "TOKEN=x");
    folder.commit("Sign in at https://me:hunter2hunter2@example.invalid");
    assert_eq!(home.warm(folder.path()), 4);

    let stored: Vec<u8> = home.stored().iter().flat_map(|file| fs::read(file).unwrap()).collect();
    let holds = |text: &str| stored.windows(text.len()).any(|bytes| bytes == text.as_bytes());
    assert!(holds("open_doors") && holds("Sign in") && holds("m0.py"));
    assert_eq!(["wages", "payroll", ".env", "hunter2"].map(holds), [false; 4]);

    for file in home.stored() {
        let modes =
            file.ancestors().take(3).map(|it| it.metadata().unwrap().permissions().mode() & 0o777);
        assert_eq!(modes.collect::<Vec<_>>(), [0o600, 0o700, 0o700]);
    }
}

#[test]
fn a_repository_that_lies_about_an_id_misleads_no_other() {
    let (home, honest, liar) = (Home::new(), project(20), project(20));
    let object = |revision: &str| {
        let id = liar.git(&["rev-parse", revision]);
        liar.path().join(".git/objects").join(&id[..2]).join(&id[2..])
    };
    let forged = object("HEAD:venue/seats.py");
    fs::remove_file(&forged).and_then(|()| fs::copy(object("HEAD:app/0/m0.py"), &forged)).unwrap();
    assert_eq!(home.warm(Source::from(liar.path()).at("HEAD")), 21);
    assert_eq!(home.warm(honest.path()), 22);
    home.assert_agrees(honest.path());
}
