//! Puts the candidates to the model so that a taste for some place in the list shows.
//!
//! A model that cannot judge them takes the first or the last. So the two least likely stand there,
//! and the others in the order of their paths, which says nothing of their rank.

use agent::Location;
use agent::codegrep::{Agent, Candidate, Choice};
use codegrep_guest::Span;

/// Among fewer, the two ends are likely choices too.
const MIN_FOR_RECOUNT: usize = 5;

pub(crate) struct Ballot<'a> {
    agent: &'a Agent<'a>,
    order: Vec<&'a Candidate>,
}

impl<'a> Ballot<'a> {
    /// `candidates` are best first.
    pub(crate) fn new(agent: &'a Agent, candidates: &'a [Candidate]) -> Self {
        let mut order: Vec<_> = candidates.iter().collect();
        let middle = order.len().saturating_sub(2);
        order[..middle].sort_by_key(|candidate| &candidate.path);
        order.rotate_right(usize::from(candidates.len() > 1));
        Self { agent, order }
    }

    pub(crate) fn once(&self) -> Choice {
        self.on_definitions(self.ask(&self.order))
    }

    /// The choice, and whether it is evidence for its files. One that looks blind is put to the
    /// model again in the reverse order, and must come out the same.
    pub(crate) fn checked(&self) -> (Choice, bool) {
        let choice = self.ask(&self.order);
        let Some(first) = first_of(&choice) else { return (choice, false) };
        let ends = [self.order[0], self.order[self.order.len() - 1]];
        let is_at_end = self.order.len() > 1 && ends.iter().any(|end| end.path == first.path);
        let strays = !first.spans.is_empty() && self.definitions_of(first).is_empty();
        if !(is_at_end || strays) || self.order.len() < MIN_FOR_RECOUNT {
            return (self.on_definitions(choice), !(is_at_end || strays));
        }
        let reversed: Vec<_> = self.order.iter().copied().rev().collect();
        match self.ask(&reversed) {
            again if first_of(&again).is_some_and(|it| it.path == first.path) => {
                (self.on_definitions(choice), !strays)
            }
            Choice::Files(_) => (Choice::Unusable, false),
            fault => (fault, false),
        }
    }

    fn ask(&self, order: &[&Candidate]) -> Choice {
        if order.is_empty() { Choice::Files(Vec::new()) } else { self.agent.choose(order) }
    }

    /// The model saw only the listed definitions, so any other lines are a guess.
    fn on_definitions(&self, mut choice: Choice) -> Choice {
        if let Choice::Files(files) = &mut choice {
            files.iter_mut().for_each(|file| file.spans = self.definitions_of(file));
        }
        choice
    }

    /// For each of the file's spans, the same definition, or else the least that holds it.
    fn definitions_of(&self, file: &Location) -> Vec<Span> {
        let listed = self.order.iter().filter(|candidate| candidate.path == file.path);
        let listed = listed.flat_map(|candidate| &candidate.definitions).map(|&(span, _)| span);
        let mut meant = Vec::new();
        for span in &file.spans {
            let holders = listed.clone().filter(|it| it.start <= span.start && span.end <= it.end);
            meant.extend(
                holders.min_by_key(|it| it.end - it.start).filter(|it| !meant.contains(it)),
            );
        }
        meant
    }
}

fn first_of(choice: &Choice) -> Option<&Location> {
    let Choice::Files(files) = choice else { return None };
    files.first()
}
