//! Constrained decoding: only tokens that keep a reply well-formed may be picked.

use std::sync::Arc;

use codegrep_core::CallError;
use codegrep_core::model::Constraint;
use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{TokEnv, TokRxInfo, TokTrie, TokenizerEnv};
use llguidance::{Matcher, ParserFactory};
use serde_json::{Value, json};

use codegrep_chat::Vocabulary;
use codegrep_core::failure::{call_failure, invalid};

/// More than any reply has room for. The grammar grows with the count.
const MAX_BLOCKS: u32 = 4096;

/// Compiles constraints for one vocabulary.
pub(super) struct Grammars {
    factory: ParserFactory,
    vocabulary: Arc<Vocabulary>,
}

/// Follows one reply through its grammar.
pub(super) struct Guide(Matcher);

struct Tokens {
    trie: TokTrie,
    vocabulary: Arc<Vocabulary>,
}

impl TokenizerEnv for Tokens {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        self.trie.tokenize_with_greedy_fallback(bytes, |text| {
            // A tokenizer that adds a space or normalises would put other text in the reply.
            let tokens = self.vocabulary.encode(&self.vocabulary.guard(text)).ok();
            let exact = tokens.filter(|tokens| self.trie.decode(tokens) == text.as_bytes());
            exact.unwrap_or_else(|| self.trie.greedy_tokenize(text.as_bytes()))
        })
    }
}

impl Grammars {
    pub(super) fn new(vocabulary: Arc<Vocabulary>, stop_tokens: &[u32]) -> Result<Self, CallError> {
        let unsupported = |cause: String| {
            call_failure(format!("decoding cannot be constrained with this tokenizer: {cause}"))
        };
        let description = vocabulary.to_json().map_err(|error| unsupported(error.to_string()))?;
        let mut texts = llguidance::token_bytes_from_tokenizer_json(&description)
            .map_err(|error| unsupported(error.to_string()))?;
        texts.resize(vocabulary.size(), Vec::new());
        for (token, text) in (0..).zip(&mut texts) {
            let marked = text.first() == Some(&TokTrie::SPECIAL_TOKEN_MARKER);
            if !marked && (vocabulary.is_control(token) || stop_tokens.contains(&token)) {
                text.insert(0, TokTrie::SPECIAL_TOKEN_MARKER);
            }
        }
        let trie = TokTrie::from(&TokRxInfo::new(texts.len() as u32, stop_tokens[0]), &texts)
            .with_eos_tokens(stop_tokens);
        let tokens: TokEnv = Arc::new(Tokens { trie, vocabulary: vocabulary.clone() });
        let mut factory =
            ParserFactory::new_simple(&tokens).map_err(|error| unsupported(error.to_string()))?;
        factory.quiet().limits_mut().verbose_errors = false;
        Ok(Self { factory, vocabulary })
    }

    pub(super) fn guide(&self, constraint: &Constraint) -> Result<Guide, CallError> {
        let unusable = |cause: String| invalid(format!("the constraint is unusable: {cause}"));
        let grammar = TopLevelGrammar::from_lark(self.grammar(constraint).map_err(unusable)?);
        let parser = self.factory.create_parser(grammar).map_err(|e| unusable(e.to_string()))?;
        Ok(Guide(Matcher::new(Ok(parser))))
    }

    /// Blocks laid out as Qwen writes its calls. All whitespace is fixed, since a small model that
    /// may write more of it often never stops.
    fn grammar(&self, constraint: &Constraint) -> Result<String, String> {
        let Constraint { tag, schema, max_blocks, .. } = constraint;
        let mut schema = match serde_json::from_str(schema) {
            Ok(Value::Object(schema)) => schema,
            Ok(_) => return Err("its schema is not a JSON object".to_owned()),
            Err(error) => return Err(format!("its schema is not JSON: {error}")),
        };
        let layout =
            json!({"whitespace_flexible": false, "item_separator": ", ", "key_separator": ": "});
        schema.insert("x-guidance".to_owned(), layout);
        let terminal = |text: String| match self.vocabulary.control_token(&text) {
            Some(token) => format!("<[{token}]>"),
            None => Value::String(text).to_string(),
        };
        let more = match *max_blocks {
            0 => return Err("it must allow at least one block".to_owned()),
            1 => String::new(),
            count => format!(r#"("\n" block){{0,{}}}"#, count.min(MAX_BLOCKS) - 1),
        };
        let (open, close) = (terminal(format!("<{tag}>")), terminal(format!("</{tag}>")));
        Ok([
            format!("start: block {more}"),
            format!(r#"block: {open} "\n" value "\n" {close}"#),
            format!("value: %json {}", Value::Object(schema)),
        ]
        .join("\n"))
    }
}

impl Guide {
    /// The logits, with minus infinity for each token that may not come next.
    pub(super) fn restrict(&mut self, logits: &[f32]) -> Result<Vec<f32>, CallError> {
        let allowed = self.0.compute_mask_or_eos().map_err(broken)?;
        let mut restricted = vec![f32::NEG_INFINITY; logits.len()];
        allowed.iter_set_entries(|token| {
            if let Some(&logit) = logits.get(token) {
                restricted[token] = logit;
            }
        });
        Ok(restricted)
    }

    pub(super) fn accept(&mut self, token: u32) -> Result<(), CallError> {
        self.0.consume_token(token).map_err(broken)
    }
}

fn broken(cause: impl std::fmt::Display) -> CallError {
    call_failure(format!("constrained decoding failed: {cause}"))
}
