//! The files of `deploy/`, against their schemas and this server.

use std::fs;
use std::process::Command;

use super::rig::{Extra, Site};
use crate::support::{Finished, checkout, installed};

fn check(program: &str, arguments: &[&str]) -> String {
    let mut command = Command::new(installed(&format!("deploy/bin/{program}")));
    let checked =
        Finished::from(command.args(arguments).current_dir(checkout("deploy")).output().unwrap());
    assert_eq!(checked.code, 0, "{checked:?}");
    checked.stdout
}

#[test]
fn the_manifests_fit_their_schemas() {
    for file in ["kubernetes.yaml", "vllm.yaml"] {
        let said = check("kubernetes-validate", &["--strict", file]);
        let objects = fs::read_to_string(checkout("deploy").join(file)).unwrap();
        assert_eq!(
            said.matches(" passed for ").count(),
            objects.matches("\nkind: ").count(),
            "{said}"
        );
    }
    assert!(check("docker-compose", &["--profile", "model", "config"]).contains("read_only: true"));
}

#[test]
fn the_configurations_start_a_server() {
    let script = "import yaml; print(next(yaml.safe_load_all(open('kubernetes.yaml')))['data']['codegrep.toml'])";
    let of_compose = fs::read_to_string(checkout("deploy/codegrep.toml")).unwrap();
    for config in [check("python", &["-c", script]), of_compose] {
        let site = Site::new(Extra::default());
        let here = |line: &str| match line.split(' ').next().unwrap() {
            "listen" => "listen = '127.0.0.1:0'\n".to_owned(),
            key @ ("store" | "cache") => format!("{key} = '{key}'\n"),
            _ => line.replace("sha256:...", &codegrep::support::digest(b"operator")) + "\n",
        };
        site.0.write("codegrep.toml", config.lines().map(here).collect::<String>());
        site.serve().add_tenant("acme", serde_json::json!({}));
    }
}
