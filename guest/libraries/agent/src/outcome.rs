//! How a search ended, and the answer that says so.

use codegrep_guest::{Answer, Budget, Failure, Span, Status};

// A model gives no probabilities, so these only put the three kinds of file in order.
const GROUNDED: f64 = 0.7;
const UNGROUNDED: f64 = 0.3;
const OPENED: f64 = 0.1;
const MAX_ALTERNATIVES: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Answered(Finding),
    /// The model gave no usable answer within a budget. `opened` holds the files that it read.
    Exhausted {
        budget: Budget,
        opened: Vec<String>,
    },
    /// The shortest prompt overflows the model's context, or its answers overflow `max-tokens`.
    TooLong(String),
    /// The model could not be used.
    Failed(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// Checked against the repository. Empty if the model says that no file is relevant.
    pub files: Vec<Location>,
    /// Whether the model was shown every file that it names, and so is not guessing.
    pub grounded: bool,
    /// The budget that made the model answer early.
    pub stopped: Option<Budget>,
    /// The files that the model read, named or not.
    pub opened: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    pub path: String,
    pub spans: Vec<Span>,
}

impl Outcome {
    pub fn into_answer(self) -> Result<Answer, Failure> {
        let (answer, stopped) = match self {
            Outcome::Answered(Finding { files, grounded, stopped, opened }) => {
                (answer(&files, grounded, &opened), stopped)
            }
            Outcome::Exhausted { budget, opened } => (answer(&[], false, &opened), Some(budget)),
            Outcome::TooLong(message) | Outcome::Failed(message) => return Err(message.into()),
        };
        if let Some(budget) = stopped {
            answer.ran_out_of(budget);
        }
        Ok(answer)
    }
}

/// Only the model chooses the short list. Files that it merely read are runners-up.
pub(crate) fn answer(files: &[Location], grounded: bool, opened: &[String]) -> Answer {
    let (status, confidence) = match (files, grounded) {
        ([], _) => (Status::None, 0.0),
        (_, true) => (Status::Found, GROUNDED),
        (_, false) => (Status::Uncertain, UNGROUNDED),
    };
    let answer = Answer::new(status, confidence);
    for file in files {
        answer.add_file(&file.path, confidence);
        file.spans.iter().for_each(|&span| answer.add_span(span));
    }
    let passed_over = opened.iter().filter(|&path| files.iter().all(|file| file.path != *path));
    passed_over.take(MAX_ALTERNATIVES).for_each(|path| answer.add_alternative(path, OPENED));
    answer
}
