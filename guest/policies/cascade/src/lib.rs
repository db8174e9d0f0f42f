//! Answers from `rank` when that is confident. Otherwise a model chooses among its candidates in one
//! call, and only if none fits does the CodeGrep agent search. Whatever becomes of the model,
//! `rank`'s answer is the least that comes back.

mod ballot;
mod revision;

use agent::codegrep::{Agent, Candidate, Choice};
use agent::{Finding, Outcome};
use codegrep_guest::{Answer, Budget, Failure, Request, Status, log};
use ranker::Ranking;

use self::ballot::Ballot;
use self::revision::revise;

/// How many candidates the model chooses among, and how many the agent is told of.
const ON_BALLOT: usize = 10;
const IN_BRIEFING: usize = 6;

codegrep_guest::policy!(find);

fn find(request: &Request) -> Result<Answer, Failure> {
    let agent = Agent::new(request)?;
    let trust = request.setting_or("trust", 5.0)?;
    if !(1.0..=1000.0).contains(&trust) {
        return Err("setting `trust` must be from 1 to 1000".into());
    }
    let is_only_choice = request.setting_or("only-choice", false)?;
    let ranking = ranker::rank_for_review(request)?;
    let candidates = candidates(&ranking);
    let ballot = Ballot::new(&agent, &candidates);
    if is_only_choice {
        return Ok(match ballot.once() {
            Choice::Files(files) if !files.is_empty() => revise(ranking, &files, trust).to_answer(),
            _ => Answer::new(Status::None, 0.0),
        });
    }
    let ranked = ranking.to_answer();
    if ranking.status == Status::Found || ranking.is_exact {
        return Ok(ranked);
    }
    ranked.submit();

    let (files, is_sound, stopped) = match ballot.checked() {
        (Choice::Files(files), is_sound) if !files.is_empty() => (files, is_sound, None),
        (Choice::Files(_), _) => {
            match agent.search(&candidates[..candidates.len().min(IN_BRIEFING)]) {
                Outcome::Answered(Finding { files, grounded, stopped, .. }) => {
                    (files, grounded, stopped)
                }
                Outcome::Exhausted { budget, .. } => return Ok(short_of(budget, ranked)),
                Outcome::TooLong(cause) => {
                    log::write(&cause);
                    return Ok(short_of(Budget::Tokens, ranked));
                }
                // The host adds the model's failure to the answer's warnings.
                Outcome::Failed(_) => return Ok(ranked),
            }
        }
        (Choice::Unusable, _) => {
            request.warn("unusable-reply");
            return Ok(ranked);
        }
        (Choice::TooLong, _) => return Ok(short_of(Budget::Tokens, ranked)),
        (Choice::Failed, _) => return Ok(ranked),
    };

    let best = ranking.locations.first().filter(|_| ranking.status != Status::None);
    match (best, files.first()) {
        (Some(_), None) => request.warn("nothing-chosen"),
        (Some(best), Some(chosen)) if best.path != chosen.path => request.warn("overruled"),
        _ => {}
    }
    let answer = match files.is_empty() {
        true => ranked,
        false => revise(ranking, &files, if is_sound { trust } else { 1.0 }).to_answer(),
    };
    Ok(stopped.into_iter().fold(answer, |answer, budget| short_of(budget, answer)))
}

fn candidates(ranking: &Ranking) -> Vec<Candidate> {
    let candidates = ranking.locations.iter().take(ON_BALLOT).map(|location| Candidate {
        path: location.path.clone(),
        definitions: location.definitions.clone(),
        lines: location.evidence.iter().map(|&(line, _)| line).collect(),
    });
    candidates.collect()
}

fn short_of(budget: Budget, answer: Answer) -> Answer {
    answer.ran_out_of(budget);
    answer
}
