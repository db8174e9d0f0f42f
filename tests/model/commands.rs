//! `--model`, `model` and `doctor`, as a user runs them.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use super::{library, model};
use crate::support::{Finished, Folder, codegrep, installed};

/// A user who has installed nothing, in a folder that holds a small repository.
pub(super) struct User(pub(super) Folder);

impl User {
    pub(super) fn new() -> Self {
        Self(Folder::with(&[
            ("repo/parser.py", "def parse_header(line):\n    return line.split(':')\n"),
            ("repo/paint.py", "def draw_circle(canvas):\n    canvas.fill('red')\n"),
        ]))
    }

    /// `line` is split at spaces, and `@name` is a test model.
    pub(super) fn command(&self, line: &str) -> Command {
        let word = |word: &str| word.strip_prefix('@').map_or(word.into(), model);
        let mut command = codegrep();
        command.args(line.split(' ').map(word)).current_dir(self.0.path());
        command.env("XDG_DATA_HOME", self.path("data")).env_remove("ORT_DYLIB_PATH");
        command.env("CODEGREP_PYTHON", installed("python/bin/python"));
        command
    }

    fn without_runtime(&self, line: &str) -> Finished {
        self.command(line).output().unwrap().into()
    }

    pub(super) fn run(&self, line: &str) -> Finished {
        self.command(line).env("ORT_DYLIB_PATH", library()).output().unwrap().into()
    }

    pub(super) fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub(super) fn entries(&self, folder: &str) -> Vec<String> {
        let entries = self.path(folder).read_dir().unwrap();
        let mut names: Vec<_> =
            entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// A stand-in for Python.
    fn script(&self, name: &str, body: &str) {
        // `cp` writes it, since a handle of ours that leaked into another test's child would keep
        // it from running.
        let source = self.0.write("source", format!("#!/bin/sh\n{body}\n"));
        assert!(Command::new("cp").args([source, self.path(name)]).status().unwrap().success());
        std::fs::set_permissions(self.path(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
}

#[track_caller]
pub(super) fn assert_refused(finished: &Finished, cause: &str) {
    assert!(finished.code == 2 && finished.stderr.contains(cause), "{cause}: {finished:?}");
}

#[test]
fn without_the_library_only_local_models_fail_and_doctor_says_why() {
    let user = User::new();
    let found = user.without_runtime("find parse_header --repo repo --policy bm25 --format paths");
    assert!(found.stdout.starts_with("parser.py"), "{found:?}");
    let with_model = "find header --repo repo --policy codegrep --model @qwen3";
    assert_refused(&user.without_runtime(with_model), "run `codegrep model runtime`");
    let not_a_library = user.command(with_model).env("ORT_DYLIB_PATH", "repo/paint.py").output();
    assert_refused(&not_a_library.unwrap().into(), "cannot load ONNX Runtime from repo/paint.py");

    let report = user.without_runtime("doctor --python missing-python").stdout;
    for line in [
        "missing  ONNX Runtime: ",
        "missing  GPU: ",
        "cannot run missing-python",
        "missing  models",
    ] {
        assert!(report.contains(line), "{report}");
    }
    let report = user.run("doctor").stdout;
    for line in ["ok       ONNX Runtime: ", "built without CUDA", "ok       Python for exporting"] {
        assert!(report.contains(line), "{report}");
    }
}

#[test]
fn the_device_is_named_and_cuda_is_refused_with_the_reason() {
    let user = User::new();
    let find = |flags: &str| user.run(&format!("find header --repo repo --threads 1 {flags}"));
    let found = find("--policy dense --model @minilm --format paths");
    assert!(found.stdout.starts_with("parser.py"), "{found:?}");
    assert!(
        found.stderr.contains("runs on cpu (this ONNX Runtime is built without CUDA"),
        "{found:?}"
    );
    for (flags, cause) in [
        (
            "--model @qwen3-fp16 --device cuda:1",
            "cannot use cuda:1: this ONNX Runtime is built without",
        ),
        ("--model @minilm --device cuda", "model runtime --gpu"),
        ("--device tpu", "auto, cpu, cuda or cuda:N"),
        ("--kv-memory 0", "above 0"),
        ("--model @qwen3 --kv-memory 1e-9", "too few for a KV cache"),
        ("--model Qwen3-14B", "run `codegrep model pull qwen3-14b`"),
        ("--model nothing", "neither a folder nor an installed model"),
        ("--model repo", "holds no model"),
        ("--model repo/paint.py", "Not a directory"),
        ("--model @qwen3-checkpoint", "convert it with `codegrep model export"),
        ("--model @qwen3 --model-name a", "is for a server"),
    ] {
        assert_refused(&find(flags), cause);
    }
    assert_refused(&user.run("model check"), "cannot use cuda:0");
}

#[test]
fn an_exported_checkpoint_runs_by_name_and_its_tokens_reach_the_trace() {
    let user = User::new();
    let exported = user.run("model export @qwen3-checkpoint");
    assert_eq!(exported.code, 0, "{exported:?}");
    assert_eq!(user.entries("data/codegrep/models"), ["qwen3-checkpoint"]);
    assert_eq!(
        PathBuf::from(exported.stdout.trim()),
        user.path("data/codegrep/models/qwen3-checkpoint")
    );
    assert!(user.run("model list").stdout.contains(exported.stdout.trim()));
    assert!(user.run("model export @qwen3-checkpoint").stderr.contains("up to date"));
    assert_refused(
        &user.run("model export @qwen3-checkpoint --precision int4"),
        "holds something else",
    );

    let found = user.run(
        "find header --repo repo --policy codegrep --model qwen3-checkpoint --threads 1 --json \
         --trace trace",
    );
    assert!(found.json()["usage"]["completion_tokens"].as_u64().unwrap() > 0, "{found:?}");
    assert!(std::fs::read_to_string(user.path("trace")).unwrap().contains("log_probabilities"));
}

#[test]
fn a_failed_export_says_why_and_leaves_nothing() {
    let user = User::new();
    user.0.write("gpt2/config.json", r#"{"architectures": ["GPT2LMHeadModel"]}"#);
    user.script("bare", "echo torch onnx");
    user.script(
        "failing",
        r#"[ "$1" = -c ] || { echo half >"$3/model.onnx"; echo disk full; exit 1; }"#,
    );
    user.script("killed", r#"[ "$1" = -c ] || kill -9 $$"#);
    let before = user.entries("");
    for (arguments, cause) in [
        ("gpt2 --out out", "names GPT2LMHeadModel, and only Qwen3ForCausalLM"),
        ("repo --out out", "is not a checkpoint"),
        ("./missing --out out", "is not a folder"),
        ("@qwen3-checkpoint --out repo", "holds something else"),
        ("@qwen3-checkpoint --out repo/paint.py", "holds something else"),
        ("@qwen3-checkpoint --out out --device cuda --precision fp32", "choose fp16, bf16 or"),
        ("@qwen3-checkpoint --out out --device cpu --precision bf16", "no attention in bf16"),
        ("@qwen3-checkpoint --out out --python ./absent", "cannot run ./absent"),
        (
            "@qwen3-checkpoint --out out --python ./bare",
            "lacks the packages torch onnx. Exporting needs",
        ),
        (
            "@qwen3-checkpoint --out out --python ./failing",
            "disk full\ncodegrep: the conversion failed",
        ),
        ("@qwen3-checkpoint --out out --python ./killed", "for want of memory"),
    ] {
        assert_refused(&user.run(&format!("model export {arguments}")), cause);
        assert_eq!(user.entries(""), before, "{arguments}");
    }
    assert_eq!(user.entries("repo"), ["paint.py", "parser.py"]);
}

#[test]
fn the_runtime_is_installed_whole_or_not_at_all() {
    let user = User::new();
    let install = format!(
        r#"echo "$@"; [ "$3" = install ] || exit 0
        while [ "$1" != --target ]; do shift; done
        mkdir -p "$2/onnxruntime/capi" && ln -s '{}' "$2/onnxruntime/capi/""#,
        library().display()
    );
    user.script("pip", &install);
    user.script("offline", r#"[ "$3" != install ]"#);
    let installed = user.without_runtime("model runtime --python ./pip");
    assert!(installed.code == 0 && installed.stderr.contains(" onnxruntime==1."), "{installed:?}");
    let gpu = user.without_runtime("model runtime --gpu --python ./pip");
    assert!(gpu.stderr.contains(" onnxruntime-gpu[cuda,cudnn]==1."), "{gpu:?}");
    assert!(gpu.stderr.contains("models will run on the CPU"), "{gpu:?}");

    let failed = user.without_runtime("model runtime --python ./offline");
    assert_refused(&failed, "installing ONNX Runtime failed");
    assert_eq!(user.entries("data/codegrep"), ["runtime"]);
    assert!(user.without_runtime("doctor").stdout.contains("ok       ONNX Runtime"));
}

#[test]
fn the_gpu_check_runs_on_a_cpu_too() {
    let checked =
        User::new().run("model check --device cpu --shape tiny --tokens 1500 --threads 1");
    assert_eq!(checked.code, 0, "{checked:?}");
    for line in ["for 1500 tokens", "codegrep     prefill ", "Transformers prefill ", "memory 0."] {
        assert!(checked.stdout.contains(line), "{checked:?}");
    }
    assert!(checked.stdout.contains("logits       agree with PyTorch's"), "{checked:?}");
}

#[test]
fn the_check_fails_if_one_side_forgets_the_start_of_a_long_conversation() {
    let (user, python) = (User::new(), installed("python/bin/python"));
    let forget = "import json, sys; job = json.load(open(sys.argv[1])); del job['turns'][0]; \
                  json.dump(job, open(sys.argv[1], 'w'))";
    user.script(
        "forgetful",
        &format!(
            r#"case $1 in *reference.py) {python:?} -c "{forget}" "$3";; esac; exec {python:?} "$@""#
        ),
    );
    let mut check = user.command("model check --device cpu --shape tiny --tokens 1500 --threads 1");
    check.env("ORT_DYLIB_PATH", library()).env("CODEGREP_PYTHON", user.path("forgetful"));
    // One cache holds one random model at a time.
    let checked = Finished::from(check.env("XDG_CACHE_HOME", user.path("cache")).output().unwrap());
    assert!(checked.code == 1 && checked.stdout.contains("DISAGREE"), "{checked:?}");
}

#[test]
fn a_given_model_is_checked_against_the_cpu() {
    let checked =
        User::new().run("model check --device cpu --model @qwen3 --tokens 256 --threads 1");
    assert!(checked.code == 0 && checked.stdout.contains("agree with the CPU's"), "{checked:?}");
}

#[test]
fn a_folder_of_a_later_version_is_refused() {
    let user = User::new();
    user.0.write("later/codegrep.json", r#"{"version": 2}"#);
    let finished = user.run("find header --repo repo --policy codegrep --model later");
    assert_refused(&finished, "codegrep.json: it has version 2; this build reads 1");
}
