//! Shows how an installation is getting on.

use std::cell::RefCell;

use codegrep::support::install::Progress;
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

use crate::exit::note;

/// A line for each step and file, and on a terminal a bar for the file in hand.
#[derive(Default)]
pub(super) struct Reporter {
    current: RefCell<Option<(String, ProgressBar)>>,
}

impl Progress for Reporter {
    fn step(&self, message: &str) {
        note(message);
    }

    fn download(&self, file: &str, done: u64, total: u64) {
        let mut current = self.current.borrow_mut();
        current.take_if(|(shown, _)| shown != file);
        let (_, bar) = current.get_or_insert_with(|| {
            note(format_args!("downloading {file} ({})", HumanBytes(total)));
            let style = ProgressStyle::with_template("{wide_bar} {bytes} {bytes_per_sec} {eta}");
            let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
            (file.to_owned(), ProgressBar::new(total).with_style(style).with_position(done))
        });
        bar.set_position(done);
        if done >= total {
            bar.finish_and_clear();
        }
    }
}
