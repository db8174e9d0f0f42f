//! Answers from `rank` when that is confident, and otherwise gives its candidates to the CodeGrep
//! agent as a start. Whatever becomes of the model, `rank`'s answer is the least that comes back.

use agent::Outcome;
use agent::codegrep::{Agent, Candidate};
use codegrep_guest::{Answer, Budget, Failure, Request, Status, log};

const CANDIDATES: usize = 6;

codegrep_guest::policy!(find);

fn find(request: &Request) -> Result<Answer, Failure> {
    let agent = Agent::new(request)?;
    let ranking = ranker::rank(request)?;
    let ranked = ranking.to_answer();
    if ranking.status == Status::Found {
        return Ok(ranked);
    }
    ranked.submit();

    let candidates = ranking.locations.into_iter().take(CANDIDATES).map(|location| Candidate {
        path: location.path,
        spans: location.spans,
        symbols: location.symbols,
    });
    match agent.search(&candidates.collect::<Vec<_>>()) {
        answered @ Outcome::Answered(_) => return answered.into_answer(),
        Outcome::Exhausted { budget, .. } => ranked.ran_out_of(budget),
        Outcome::TooLong(cause) => {
            log::write(&format!("answering from rank: {cause}"));
            ranked.ran_out_of(Budget::Tokens);
        }
        // The host adds the model's failure to the answer's warnings.
        Outcome::Failed(cause) => log::write(&format!("answering from rank: {cause}")),
    }
    Ok(ranked)
}
