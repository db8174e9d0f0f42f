//! Secrets stay in, by whichever way text leaves the host.

use std::os::unix::fs::PermissionsExt;

use super::*;

const SECRET: &str = "Vk4nT9xQ2mLp7Rw3";

#[test]
fn a_credential_file_is_never_read() {
    let text = format!("ticket_gateway {SECRET}\n");
    let names = ["web/.npmrc", "ops/.aws/credentials", "ops/live.env", "infra/live.auto.tfvars"];
    let account = format!(r#"{{"type": "service_account", "private_key": "{SECRET}"}}"#);
    let mut files = names.map(|name| (name, text.as_str())).to_vec();
    files.push(("ops/box-office-41.json", &account));
    let folder = project(&files);
    for (name, _) in files {
        let read = folder.run(&["read", name]);
        assert!(read.code == 2 && read.stdout.is_empty(), "{read:?}");
    }
    assert_eq!(folder.run(&["grep", "ticket_gateway|service_account"]).code, 1);
    assert_first(
        &project(&[("office/credentials.py", SEATS)]),
        SEATS_ISSUE,
        "office/credentials.py",
    );
}

#[test]
fn a_secret_is_masked_in_answers_results_and_traces() {
    let settings = format!("queue:\n  url: amqp://office:{SECRET}@mq/\n  prefetch-count: 20\n");
    let folder = project(&[("config/queue.yml", &settings)]);
    folder.commit(&format!("Set the queue's prefetch count\n\nTry it with password={SECRET}"));
    let query = format!("where is prefetch-count configured? api_key={SECRET}");
    let found = folder.run(&["find", &query, "--json", "--trace=run.jsonl"]);
    let span = &found.json()["files"][0]["spans"][0];
    assert!(span["text"].as_str().unwrap().contains("prefetch-count: 20"), "{found:?}");

    let trace = folder.path().join("run.jsonl");
    assert_eq!(trace.metadata().unwrap().permissions().mode() & 0o077, 0);
    let trace = std::fs::read_to_string(trace).unwrap();
    assert!(trace.contains("amqp://office:[REDACTED]") && !trace.contains(SECRET));
    assert!(!trace.to_lowercase().contains("rw3"));
    let lines = folder.run(&["grep", "amqp|prefetch", "--glob=*.yml"]).stdout;
    let expected = "config/queue.yml:2:  url: amqp://office:[REDACTED]@mq/\n\
        config/queue.yml:3:  prefetch-count: 20\n";
    assert_eq!(lines, expected);
}

#[test]
fn a_pattern_cannot_guess_a_secret() {
    let folder = project(&[("app.ini", &format!("password = {SECRET}\n"))]);
    for (right, wrong) in [("= V", "= W"), ("= V|REDACTED", "= W|REDACTED")] {
        assert_eq!(folder.run(&["grep", right]).stdout, folder.run(&["grep", wrong]).stdout);
    }
}

#[test]
fn a_deny_glob_works_as_meant_or_is_an_error() {
    let folder = project(&[("staff/pay/rates.py", "DAY_RATE = 1\n")]);
    for glob in [r"staff\pay\*.py", "staff/** ", "a/**, staff/**", "'staff'"] {
        assert_eq!(folder.run(&["grep", "DAY_RATE", "--deny", glob]).code, 1, "{glob}");
    }
    let refused = folder.run(&["grep", "DAY_RATE", "--deny", "../staff"]);
    assert!(refused.code == 2 && refused.stderr.contains("from the repository's root"));
}
