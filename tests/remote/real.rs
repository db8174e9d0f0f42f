//! The model policies against llama.cpp's own server and Ollama, with SmolLM2-135M.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::agents::rig::{ISSUE, VAGUE_ISSUE, repository};
use crate::support::{Finished, Folder, checkout, codegrep, installed};

struct Server {
    process: Child,
    address: String,
    /// For `--model`.
    model: String,
}

impl Server {
    fn start(command: &mut Command, announcement: &str) -> Self {
        let process = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut server = Self { process, address: String::new(), model: String::new() };
        let mut log =
            BufReader::new(server.process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let rest = log.find_map(|line| Some(line.split_once(announcement)?.1.to_owned()));
        let rest = rest.expect("the server ended before it listened");
        server.address = rest.split_whitespace().next().unwrap().to_owned();
        std::thread::spawn(move || log.count());
        server
    }

    fn llama() -> Self {
        let mut command = Command::new(installed("llama/bin/llama-server"));
        command.arg("--model").arg(installed("llama/smollm2.gguf"));
        command.args(["--host", "127.0.0.1", "--port", "0", "--ctx-size", "2048"]);
        // Threads that wait for each other crawl on a machine that is busy with other tests.
        command.args(["--parallel", "1", "--threads", "1"]);
        let mut server = Self::start(&mut command, "listening on ");
        server.model = server.address.clone();
        server
    }

    fn ollama(home: &Folder) -> Self {
        let ollama = |address: &str, arguments: &[&str]| {
            let mut command = Command::new(installed("ollama/bin/ollama"));
            command.env_clear().env("HOME", home.path()).env("OLLAMA_NO_CLOUD", "1");
            command.env("OLLAMA_HOST", address).args(arguments).current_dir(home.path());
            command
        };
        let mut server = Self::start(&mut ollama("127.0.0.1:0", &["serve"]), "Listening on ");
        std::fs::copy(installed("llama/smollm2.gguf"), home.path().join("smollm2.gguf")).unwrap();
        std::fs::copy(checkout("tests/remote/Modelfile"), home.path().join("Modelfile")).unwrap();
        let created = ollama(&server.address, &["create", "smollm2:135m"]).output().unwrap();
        assert!(created.status.success(), "{created:?}");
        server.model = "ollama:smollm2:135m".to_owned();
        server
    }

    /// The answer, and the text of each of the model's replies.
    fn find(&self, policy: &str, issue: &str) -> (Value, Vec<String>) {
        let folder = Folder::new();
        let trace = folder.path().join("trace");
        let mut arguments =
            vec!["find", issue, "--policy", policy, "--model", &self.model, "--json"];
        arguments.extend(["--timeout", "900", "--trace", trace.to_str().unwrap()]);
        for setting in ["turns=2", "calls=1", "max-tokens=700", "constrain=on"] {
            arguments.extend(["--set", setting]);
        }
        let (repository, mut command) = (repository(), codegrep());
        command.args(arguments).current_dir(repository.path()).env("OLLAMA_HOST", &self.address);
        let finished = Finished::from(command.output().unwrap());
        assert!(matches!(finished.code, 0 | 1), "{finished:?}");
        let trace = std::fs::read_to_string(trace).unwrap();
        let steps = trace.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let replies =
            steps.filter_map(|step| Some(step["reply"]["Ok"]["text"].as_str()?.to_owned()));
        (finished.json(), replies.collect())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Killed outright, Ollama would leave the process that runs its model.
        let _ = Command::new("kill").arg(self.process.id().to_string()).status();
        let _ = self.process.wait();
    }
}

/// The JSON in a reply that is one whole block.
fn block(reply: &str, tag: &str) -> Value {
    let inside = reply
        .strip_prefix(&format!("<{tag}>"))
        .and_then(|rest| rest.strip_suffix(&format!("</{tag}>")));
    serde_json::from_str(inside.unwrap_or_else(|| panic!("not one <{tag}>: {reply}"))).unwrap()
}

/// So small a model finds little, so this asks only for well-formed turns and a run that ends well.
fn complete_a_run_of_every_policy(server: &Server) {
    for (policy, issue) in [("codegrep", ISSUE), ("cascade", VAGUE_ISSUE), ("codescout", ISSUE)] {
        let (answer, replies) = server.find(policy, issue);
        assert!(!answer["warnings"].to_string().contains("failed"), "{answer}");
        assert!(answer["usage"]["prompt_tokens"].as_u64().unwrap() > 200, "{answer}");
        let (first, last) = (&replies[0], replies.last().unwrap());
        match policy {
            "cascade" => assert!(block(first, "answer")["files"].is_array()),
            _ => assert!(block(first, "tool_call")["arguments"].is_object()),
        }
        match policy {
            "codescout" => assert_eq!(block(last, "tool_call")["name"], "localization_finish"),
            _ => assert!(block(last, "answer")["files"].is_array()),
        }
    }
}

#[test]
fn llama_cpp_serves_every_policy() {
    complete_a_run_of_every_policy(&Server::llama());
}

#[test]
fn ollama_serves_every_policy() {
    complete_a_run_of_every_policy(&Server::ollama(&Folder::new()));
}
