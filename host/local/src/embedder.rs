//! An embedding model in sentence-transformers' layout, with an ONNX graph.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use codegrep_core::model::Embedder;
use codegrep_core::system::lock;
use codegrep_core::{CallError, Cancel, Error};
use half::f16;
use half::slice::HalfFloatSliceExt;
use ort::session::Session;
use ort::value::{DynValue, Tensor};
use serde_json::Value;
use tokenizers::{Tokenizer, TruncationParams};

use super::folder::embedding_graph;
use super::vector_cache::VectorCache;
use super::{Placement, Runtime, Settings};
use crate::runtime::run_failure;
use codegrep_chat::files::{optional, unreadable};
use codegrep_core::failure::call_failure;

/// Tokens in one batch, padding included.
const BATCH_TOKENS: usize = 1024;
/// Attention's memory grows with the square of a text's length.
const MAX_TEXT_TOKENS: usize = 8192;
const INPUTS: [&str; 4] = ["input_ids", "attention_mask", "token_type_ids", "position_ids"];

pub struct TextEmbedder(Arc<Encoder>);

struct Encoder {
    session: Mutex<Session>,
    tokenizer: Tokenizer,
    max_tokens: usize,
    pooling: Pooling,
    cache: Option<VectorCache>,
    placement: Placement,
}

/// How the vectors of a text's tokens become one.
#[derive(Clone, Copy, Debug)]
enum Pooling {
    Mean,
    First,
    Last,
}

impl TextEmbedder {
    /// Vectors are kept under `cache`, if there is one.
    pub fn load(
        runtime: &Runtime,
        folder: &Path,
        settings: &Settings,
        cache: Option<&Path>,
    ) -> Result<Self, Error> {
        let graph = embedding_graph(folder).ok_or_else(|| unreadable(folder, "it has no graph"))?;
        let path = folder.join("tokenizer.json");
        let mut tokenizer =
            Tokenizer::from_file(&path).map_err(|error| unreadable(&path, error))?;
        let (max_tokens, pooling) = (max_tokens(folder, &tokenizer)?, pooling(folder)?);
        let truncation = TruncationParams { max_length: max_tokens, ..Default::default() };
        tokenizer
            .with_padding(None)
            .with_truncation(Some(truncation))
            .map_err(|e| unreadable(&path, e))?;
        tokenizer.set_encode_special_tokens(true);

        let (session, placement) = runtime.open(&graph, true, settings)?;
        if let Some(input) = session.inputs().iter().find(|input| !INPUTS.contains(&input.name())) {
            let cause =
                format!("it is not an embedding model: it needs the input {}", input.name());
            return Err(unreadable(&graph, cause));
        }
        let weights = ["onnx_data", "onnx.data"].map(|extension| graph.with_extension(extension));
        let files: Vec<PathBuf> =
            [path, graph].into_iter().chain(weights).filter(|file| file.exists()).collect();
        let cache = cache
            .map(|root| VectorCache::new(root, &files, &format!("{pooling:?} {max_tokens}")))
            .transpose()
            .map_err(|error| unreadable(folder, error))?;
        let session = Mutex::new(session);
        Ok(Self(Arc::new(Encoder { session, tokenizer, max_tokens, pooling, cache, placement })))
    }

    pub fn placement(&self) -> &Placement {
        &self.0.placement
    }
}

#[async_trait]
impl Embedder for TextEmbedder {
    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, CallError> {
        let (encoder, cancel) = (self.0.clone(), Cancel::default());
        let _stop = cancel.on_drop();
        let work = tokio::task::spawn_blocking(move || encoder.embed(&texts, &cancel));
        work.await.map_err(call_failure)?
    }
}

impl Encoder {
    fn embed(&self, texts: &[String], cancel: &Cancel) -> Result<Vec<Vec<f32>>, CallError> {
        let go_on = || if cancel.is_cancelled() { Err(call_failure("cancelled")) } else { Ok(()) };
        let mut vectors: HashMap<&str, Vec<f32>> = HashMap::new();
        let mut missing: Vec<(&str, Vec<u32>)> = Vec::new();
        for text in texts {
            go_on()?;
            if !vectors.contains_key(text.as_str()) {
                let cached = self.cache.as_ref().and_then(|cache| cache.get(text));
                if cached.is_none() {
                    missing.push((text, self.tokenize(text).map_err(call_failure)?));
                }
                vectors.insert(text, cached.unwrap_or_default());
            }
        }

        // Texts of like length share a batch, so that little of it is padding.
        missing.sort_by_key(|(_, tokens)| std::cmp::Reverse(tokens.len()));
        let mut rest = &missing[..];
        while let Some((_, longest)) = rest.first() {
            go_on()?;
            let batch;
            (batch, rest) = rest.split_at((BATCH_TOKENS / longest.len()).clamp(1, rest.len()));
            let rows: Vec<&[u32]> = batch.iter().map(|(_, tokens)| &tokens[..]).collect();
            let computed = self.run(&rows).map_err(|error| run_failure(&error))?;
            for ((text, _), vector) in batch.iter().zip(computed) {
                let vector = unit_length(vector)?;
                if let Some(cache) = &self.cache {
                    // A cache that cannot be written is no reason to fail.
                    let _ = cache.put(text, &vector);
                }
                vectors.insert(text, vector);
            }
        }
        Ok(texts.iter().map(|text| vectors[text.as_str()].clone()).collect())
    }

    /// The tokens that the model takes: at least one. Most of a long text is never looked at.
    fn tokenize(&self, text: &str) -> tokenizers::Result<Vec<u32>> {
        let mut bytes = self.max_tokens * 8;
        loop {
            let start = &text[..text.floor_char_boundary(bytes)];
            let whole = start.len() == text.len();
            let words = start.rsplit_once(char::is_whitespace).filter(|_| !whole);
            let encoding =
                self.tokenizer.encode_fast(words.map_or(start, |(words, _)| words), true)?;
            match encoding.get_ids() {
                [] if whole => return Ok(vec![0]),
                ids if whole || ids.len() >= self.max_tokens => return Ok(ids.to_vec()),
                _ => bytes = bytes.saturating_mul(4),
            }
        }
    }

    /// One vector for each row. The first row is the longest.
    fn run(&self, rows: &[&[u32]]) -> ort::Result<Vec<Vec<f32>>> {
        let width = rows[0].len();
        let cell = |name: &str, row: &[u32], at: usize| match (name, row.get(at)) {
            ("input_ids", Some(&token)) => token.into(),
            ("attention_mask", Some(_)) => 1,
            ("position_ids", _) => at as i64,
            _ => 0,
        };
        let mut session = lock(&self.session);
        let mut inputs = Vec::new();
        for name in session.inputs().iter().map(|input| input.name()) {
            let cells = rows.iter().flat_map(|row| (0..width).map(move |at| cell(name, row, at)));
            let tensor = Tensor::from_array(([rows.len(), width], cells.collect::<Vec<i64>>()))?;
            inputs.push((name.to_owned(), tensor));
        }
        let outputs = session.run(inputs)?;
        let (shape, values) = floats(outputs.get("sentence_embedding").unwrap_or(&outputs[0]))?;
        match shape[..] {
            [count, size @ (1..)] if count == rows.len() => {
                Ok(values.chunks(size).map(<[f32]>::to_vec).collect())
            }
            [count, length, size @ (1..)] if (count, length) == (rows.len(), width) => {
                let texts = values.chunks(width * size).zip(rows);
                Ok(texts
                    .map(|(all, row)| self.pooling.pool(&all[..row.len() * size], size))
                    .collect())
            }
            _ => Err(ort::Error::new(format!("its output has the shape {shape:?}"))),
        }
    }
}

impl Pooling {
    /// The result's length does not matter, so a sum serves for the mean.
    fn pool(self, tokens: &[f32], size: usize) -> Vec<f32> {
        match self {
            Pooling::First => tokens[..size].to_vec(),
            Pooling::Last => tokens[tokens.len() - size..].to_vec(),
            Pooling::Mean => tokens.chunks(size).fold(vec![0.0; size], |mut sums, token| {
                sums.iter_mut().zip(token).for_each(|(sum, value)| *sum += value);
                sums
            }),
        }
    }
}

fn floats(value: &DynValue) -> ort::Result<(Vec<usize>, Vec<f32>)> {
    let (shape, values) = match value.try_extract_tensor::<f16>() {
        Ok((shape, values)) => (shape, values.to_f32_vec()),
        Err(_) => value.try_extract_tensor::<f32>().map(|(shape, all)| (shape, all.to_vec()))?,
    };
    Ok((shape.iter().map(|&size| size as usize).collect(), values))
}

fn unit_length(vector: Vec<f32>) -> Result<Vec<f32>, CallError> {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    if !length.is_normal() {
        return Err(call_failure("the model gave a vector that is zero or not a number"));
    }
    Ok(vector.into_iter().map(|value| value / length).collect())
}

/// The length that the model was tuned for, or failing that the longest that it can take.
fn max_tokens(folder: &Path, tokenizer: &Tokenizer) -> Result<usize, Error> {
    let setting = |file: &str, name: &str| -> Result<_, Error> {
        let config = optional::<Value>(folder, file)?.unwrap_or_default();
        Ok(config[name].as_u64().and_then(|count| usize::try_from(count).ok()))
    };
    let limits = [
        setting("tokenizer_config.json", "model_max_length")?,
        setting("config.json", "max_position_embeddings")?,
    ];
    let count = setting("sentence_bert_config.json", "max_seq_length")?
        .or(tokenizer.get_truncation().map(|truncation| truncation.max_length))
        .or(limits.into_iter().flatten().min());
    Ok(count.unwrap_or(512).clamp(8, MAX_TEXT_TOKENS))
}

fn pooling(folder: &Path) -> Result<Pooling, Error> {
    const FILE: &str = "1_Pooling/config.json";
    let Some(config) = optional::<Value>(folder, FILE)? else { return Ok(Pooling::Mean) };
    [
        (Pooling::Mean, "mean", "pooling_mode_mean_tokens"),
        (Pooling::First, "cls", "pooling_mode_cls_token"),
        (Pooling::Last, "lasttoken", "pooling_mode_lasttoken"),
    ]
    .into_iter()
    .find(|(_, mode, flag)| config["pooling_mode"] == *mode || config[flag] == true)
    .map(|(pooling, ..)| pooling)
    .ok_or_else(|| unreadable(&folder.join(FILE), "only mean, cls and last-token pooling work"))
}
