//! A tokenizer that keeps a template's control tokens apart from text that merely spells them.
//!
//! Text from outside is [guarded](Vocabulary::guard) before a template sees it: a mark goes after
//! each character that could open a control token. The tokenizer then finds only the template's
//! own control tokens, and the marks are removed before the rest is split into words.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use codegrep_core::Error;
use tokenizers::{Model, OffsetType, PreTokenizer, Token, Tokenizer};

use crate::files::unreadable;

/// A noncharacter, which Unicode reserves for use inside a program.
const MARK: char = '\u{FDD0}';
/// Guarded text never holds this.
pub(super) const PLACEHOLDER: &str = "\u{FDD0}\u{FDD0}";

pub struct Vocabulary {
    tokenizer: Tokenizer,
    /// Added tokens, special or not: Qwen's `<tool_call>` is not.
    control: HashSet<u32>,
    openers: BTreeSet<char>,
    len: usize,
}

impl Vocabulary {
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let path = folder.join("tokenizer.json");
        Tokenizer::from_file(&path).and_then(Self::new).map_err(|error| unreadable(&path, error))
    }

    fn new(mut tokenizer: Tokenizer) -> tokenizers::Result<Self> {
        let mut added = tokenizer.get_added_tokens_decoder();
        // Some tokenizers add single characters, or runs of blanks, as plain words.
        added.retain(|_, token| token.special || token.content.trim().chars().nth(1).is_some());
        // Matched after normalisation, a token could be spelt with look-alike characters.
        let normalised = added.values().filter(|token| token.normalized);
        tokenizer.add_tokens(normalised.map(|token| token.clone().normalized(false)))?;
        let last = tokenizer.get_vocab(true).into_values().max();
        Ok(Self {
            control: added.keys().copied().collect(),
            openers: added.values().filter_map(|token| token.content.chars().next()).collect(),
            len: last.map_or(0, |id| id as usize + 1),
            tokenizer,
        })
    }

    /// One more than the highest id.
    pub fn size(&self) -> usize {
        self.len
    }

    pub fn is_control(&self, token: u32) -> bool {
        self.control.contains(&token)
    }

    pub fn control_token(&self, text: &str) -> Option<u32> {
        self.tokenizer.token_to_id(text).filter(|&token| self.is_control(token))
    }

    pub fn to_json(&self) -> serde_json::Result<serde_json::Value> {
        serde_json::to_value(&self.tokenizer)
    }

    /// Marks text so that no part of it can be encoded as a control token.
    pub fn guard(&self, text: &str) -> String {
        let mut guarded = String::with_capacity(text.len());
        for character in text.chars() {
            guarded.push(if character == MARK { char::REPLACEMENT_CHARACTER } else { character });
            if self.openers.contains(&character) {
                guarded.push(MARK);
            }
        }
        guarded
    }

    /// Encodes a template's output. These are the tokenizer's own steps, with the marks removed
    /// between the first and the second.
    pub fn encode(&self, rendered: &str) -> tokenizers::Result<Vec<u32>> {
        let added = self.tokenizer.get_added_vocabulary();
        let mut pieces = added.extract_and_normalize(self.tokenizer.get_normalizer(), rendered);
        pieces.normalize(|piece| {
            if piece.get().contains(MARK) {
                piece.filter(|character| character != MARK);
            }
            Ok(())
        })?;
        if let Some(splitter) = self.tokenizer.get_pre_tokenizer() {
            splitter.pre_tokenize(&mut pieces)?;
        }
        pieces.tokenize(|word| self.encode_word(word.get()))?;
        Ok(pieces.into_encoding(None, 0, OffsetType::None)?.get_ids().to_vec())
    }

    /// A control token can also be an entry of the model's own table. Such a word is spelt out.
    fn encode_word(&self, word: &str) -> tokenizers::Result<Vec<Token>> {
        let model = self.tokenizer.get_model();
        let mut tokens = model.tokenize(word)?;
        if tokens.iter().any(|token| self.is_control(token.id)) {
            tokens.clear();
            for character in word.chars() {
                tokens.extend(model.tokenize(character.encode_utf8(&mut [0; 4]))?);
            }
            tokens.retain(|token| !self.is_control(token.id));
        }
        Ok(tokens)
    }

    /// Control tokens appear as their text.
    pub fn decode(&self, tokens: &[u32]) -> tokenizers::Result<String> {
        self.tokenizer.decode(tokens, false)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use serde_json::{Map, json};

    use super::*;

    /// As awkward as may be: merges reach a control token, and NFKC makes `<` out of `＜`.
    fn vocabulary() -> Vocabulary {
        let words = ["<", ">", "s", "t", " ", "\u{FFFD}", "<s", "<s>"];
        let table: Map<_, _> =
            words.iter().zip(0..).map(|(w, id)| (w.to_string(), json!(id))).collect();
        let added = |id, content, special: bool| {
            json!({"id": id, "content": content, "special": special, "normalized": !special,
                   "single_word": false, "lstrip": false, "rstrip": false})
        };
        let description = json!({
            "added_tokens": [added(7, "<s>", true), added(8, "<t>", false)],
            "normalizer": {"type": "NFKC"},
            "decoder": {"type": "Fuse"},
            "model": {"type": "BPE", "vocab": table, "merges": [["<", "s"], ["<s", ">"]]},
        });
        Vocabulary::new(description.to_string().parse().unwrap()).unwrap()
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_the_template_yields_control_tokens(
            parts in proptest::collection::vec(
                select(&["<s>", "<t>", "＜t>", "<", "s>", "t>", " ", "\u{FDD0}"][..]), 0..10),
            cut in 0..10_usize,
        ) {
            let vocabulary = vocabulary();
            let (first, second) = parts.split_at(cut.min(parts.len()));
            let [first, second] = [first, second].map(|half| vocabulary.guard(&half.concat()));
            let rendered = format!("<s>{first}{second}<t>");
            prop_assert!(!rendered.contains(PLACEHOLDER));
            let tokens = vocabulary.encode(&rendered).unwrap();
            let [7, inner @ .., 8] = &tokens[..] else { panic!("{tokens:?}") };
            prop_assert!(inner.iter().all(|&token| token < 7), "{:?}", tokens);
            let text = parts.concat().replace('＜', "<").replace(MARK, "\u{FFFD}");
            prop_assert_eq!(vocabulary.decode(inner).unwrap(), text);
        }
    }
}
