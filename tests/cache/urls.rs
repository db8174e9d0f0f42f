//! `--repo URL`.

use std::fs;
use std::io::{Read as _, Write as _};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use super::*;

fn url(folder: &Folder) -> String {
    format!("file://{}", folder.path().display())
}

#[test]
fn a_name_is_always_asked_for_and_a_whole_id_only_once() {
    let (home, server, elsewhere) = (Home::new(), project(2), Folder::new());
    let url = url(&server);
    let commit = |rev: &[&str]| {
        let found =
            home.run(&elsewhere, &[&["find", ISSUE, "--json", "--repo", &url], rev].concat());
        found.json()["commit"].as_str().unwrap().to_owned()
    };
    let first = server.git(&["rev-parse", "HEAD"]);
    assert_eq!(commit(&[]), first);

    let second = server.commit("Go on");
    assert_eq!([commit(&[]), commit(&["--rev=main"])], [second.as_str(); 2]);
    server.git(&["checkout", "-qb", "trunk"]);
    let third = server.commit("Change the default branch");
    assert_eq!([commit(&[]), commit(&["--rev=HEAD^"])], [third.as_str(), &second]);

    let pulled = server.git(&["commit-tree", "-m", "Propose", "HEAD^{tree}"]);
    server.git(&["update-ref", "refs/pull/1/head", &pulled]);
    assert_eq!(commit(&["--rev=pull/1/head"]), pulled);
    server.git(&["branch", "-D", "main"]);
    let gone = home.run(&elsewhere, &["find", ISSUE, "--repo", &url, "--rev=main"]);
    assert!(gone.stderr.contains("no commit `main`"), "{gone:?}");

    drop(server);
    assert_eq!(commit(&["--rev", &first]), first);
    let offline = home.run(&elsewhere, &["find", ISSUE, "--repo", &url]);
    assert!(offline.code == 2 && offline.stderr.contains(&url), "{offline:?}");

    assert_eq!(home.cache().status().mirrors, 1);
    home.run(&elsewhere, &["cache", "clear", "--repo", &url]);
    assert_eq!(home.cache().status().mirrors, 0);
}

#[test]
fn the_user_s_own_ssh_is_used_and_progress_is_shown() {
    let (home, server, user) = (Home::new(), project(2), Folder::new());
    let ssh = user.write("ssh", "#!/bin/sh\nfor last; do :; done\nexec sh -c \"$last\"\n");
    fs::set_permissions(&ssh, fs::Permissions::from_mode(0o755)).unwrap();
    let settings = user.write("config", format!("[core]\nsshCommand = {}\n", ssh.display()));
    let url = format!("git@example.invalid:{}", server.path().display());
    let mut find = home.command(&user, &["find", ISSUE, "--format=paths", "--repo", &url]);
    find.env("GIT_CONFIG_GLOBAL", settings).env_remove("GIT_SSH_COMMAND");
    let found = Finished::from(find.output().unwrap());
    assert_eq!(found.stdout, "venue/seats.py\n", "{found:?}");
    assert!(found.stderr.contains("objects: 100%"), "{found:?}");
}

#[test]
fn a_password_is_neither_shown_nor_kept() {
    let (home, served, user) = (Home::new(), project(2), Folder::new());
    served.git(&["update-server-info"]);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, files) = (listener.local_addr().unwrap(), served.path().to_owned());
    // Git's plain protocol needs only files.
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut request = [0; 4096];
            let length = stream.read(&mut request).unwrap();
            let request = String::from_utf8_lossy(&request[..length]).into_owned();
            let body = fs::read(files.join(&request.split([' ', '?']).nth(1).unwrap()[1..]));
            let (status, body) = body.map_or((404, Vec::new()), |body| (200, body));
            let head = format!("HTTP/1.0 {status} \r\nContent-Length: {}\r\n\r\n", body.len());
            stream.write_all(&[head.as_bytes(), &body].concat()).unwrap();
        }
    });
    for (path, password, code) in
        [(".git", "hunter2", 0), (".git", "hunter3", 0), ("nope", "hunter4", 2)]
    {
        let url = format!("http://me:{password}@{address}/{path}");
        let mut find = home.command(&user, &["find", ISSUE, "--trace=trace", "--repo", &url]);
        let found = Finished::from(find.env("no_proxy", "*").output().unwrap());
        assert!(found.code == code && !format!("{found:?}").contains("hunter"), "{found:?}");
        let kept = files_under(&home.folder.path().join("codegrep/mirrors"));
        for file in kept.into_iter().chain([user.path().join("trace")]) {
            assert!(
                !String::from_utf8_lossy(&fs::read(&file).unwrap()).contains("hunter"),
                "{file:?}"
            );
        }
    }
    assert_eq!(home.cache().status().mirrors, 1);
}

#[test]
fn a_url_cannot_name_a_program() {
    let (home, user) = (Home::new(), Folder::new());
    let settings = user.write("config", "[protocol \"ext\"]\nallow = always\n");
    let mut find = home.command(&user, &["find", ISSUE, "--repo", "ext::touch ran"]);
    let failed = Finished::from(find.env("GIT_CONFIG_GLOBAL", settings).output().unwrap());
    assert!(failed.code == 2 && failed.stderr.contains("not allowed"), "{failed:?}");
    assert!(!user.path().join("ran").exists());
}

#[test]
fn a_mirror_is_mended_and_is_evicted_only_when_it_is_not_in_use() {
    let (home, [one, other]) = (Home::with(|builder| builder.cache_bytes(1)), [1, 2].map(project));
    let open = |server| home.cached.open(Source::url(url(server))).unwrap();
    let mirror = open(&one).root().to_owned();
    fs::write(mirror.join("refs/heads/main.lock"), "").unwrap();
    let later = one.commit("Later");
    assert_eq!(open(&one).commit(), Some(later.clone()));
    fs::remove_dir_all(mirror.join("objects/pack")).unwrap();
    let in_use = open(&one);
    assert_eq!(in_use.commit(), Some(later));

    open(&other);
    assert_eq!(in_use.read("venue/seats.py", None).unwrap().text, SEATS);
    assert!(mirror.exists());
    drop(in_use);
    // A child that another test is starting may hold a copy of the lock for a moment.
    assert!((0..20).any(|_| open(&other).commit().is_some() && !mirror.exists()));
}
