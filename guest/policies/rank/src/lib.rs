//! The default policy. All of its logic is in `ranker`, which `cascade` shares.

use codegrep_guest::{Answer, Failure, Request};

codegrep_guest::policy!(find);

fn find(request: &Request) -> Result<Answer, Failure> {
    Ok(ranker::rank(request)?.to_answer())
}
