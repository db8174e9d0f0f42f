//! `echo`, which prints as text whatever is not exactly one of its flags.

use crate::failure::Exit;
use crate::session::Session;
use crate::syntax::word::unescape;

pub(super) fn echo(session: &mut Session, words: &[String]) -> Exit {
    let is_flags = |word: &&String| {
        word.strip_prefix('-')
            .is_some_and(|f| !f.is_empty() && f.chars().all(|c| "neE".contains(c)))
    };
    let (flags, words) = words.split_at(words.iter().take_while(is_flags).count());
    let flags = flags.concat();
    let mut text = words.join(" ");
    if flags.rfind('e') > flags.rfind('E') {
        text = unescape(&text);
    }
    if !flags.contains('n') {
        text.push('\n');
    }
    session.streams.print(&text);
    Ok(0)
}
