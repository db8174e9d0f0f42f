//! Which crates may use which. A crate can name only what its manifest lists.

use std::process::Command;

use serde_json::Value;

const LIBRARY: &str = "codegrep-engine";
const SURFACES: [&str; 4] = ["codegrep-cli", "codegrep-lab", "codegrep-mcp", "codegrep-server"];

#[test]
fn the_surfaces_reach_the_inner_crates_only_through_the_library() {
    let flags = ["metadata", "--format-version=1", "--no-deps", "--offline"];
    let output = Command::new(env!("CARGO")).args(flags).output().unwrap();
    let workspace: Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut surfaces = 0;
    for package in workspace["packages"].as_array().unwrap() {
        let name = package["name"].as_str().unwrap();
        let is_surface = SURFACES.contains(&name);
        surfaces += usize::from(is_surface);
        let all = package["dependencies"].as_array().unwrap();
        for own in all.iter().filter(|dependency| dependency["path"].is_string()) {
            let own = own["name"].as_str().unwrap();
            let is_outer = own == LIBRARY || SURFACES.contains(&own);
            assert_eq!(is_surface, is_outer, "{name} must not depend on {own}");
        }
    }
    assert_eq!(surfaces, SURFACES.len());
}
