//! `rank`, but nothing under `legacy/` counts.

use codegrep_guest::{Answer, Failure, Request, Status};

codegrep_guest::policy!(find);

fn find(request: &Request) -> Result<Answer, Failure> {
    let ranked = request.run_built_in("rank")?;
    let mut kept = ranked.candidates();
    kept.retain(|file| !file.path.starts_with("legacy/"));
    let best = kept.first().filter(|_| ranked.status() != Status::None);
    let Some(best) = best else { return Ok(Answer::new(Status::None, 0.0)) };
    let status = if best.score >= 0.7 { Status::Found } else { Status::Uncertain };
    let answer = Answer::new(status, best.score);
    for file in &kept {
        match file.chosen || file == best {
            true => answer.add_file(&file.path, file.score),
            false => answer.add_alternative(&file.path, file.score),
        }
    }
    answer.take_details(&ranked);
    Ok(answer)
}
