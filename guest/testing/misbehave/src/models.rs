use codegrep_guest::embed;
use codegrep_guest::model::{Conversation, Message, Options, Role};

use crate::report;

/// Holds one conversation with a turn for each word.
pub(crate) fn chat(words: &[&str]) {
    let conversation = Conversation::new(&["{}".to_owned()]);
    for word in words {
        conversation.append(&Message { role: Role::User, content: (*word).to_owned() });
        report(conversation.generate(&Options::new()).map(|reply| reply.text()));
    }
}

pub(crate) fn chat_at(temperature: f32) {
    let options = Options::new();
    options.set_temperature(temperature);
    report(Conversation::new(&[]).generate(&options).map(|reply| reply.text()));
}

pub(crate) fn embed(words: &[&str]) {
    report(embed::texts(&words.iter().map(|&word| word.to_owned()).collect::<Vec<_>>()));
}
