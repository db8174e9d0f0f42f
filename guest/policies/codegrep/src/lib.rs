//! The CodeGrep paper's agent. It lives in the `agent` crate, where `cascade` can reach it too.

use agent::codegrep::Agent;
use codegrep_guest::{Answer, Failure, Request};

codegrep_guest::policy!(find);

fn find(request: &Request) -> Result<Answer, Failure> {
    Agent::new(request)?.search(&[]).into_answer()
}
