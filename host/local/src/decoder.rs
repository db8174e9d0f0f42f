//! Runs a decoder graph from onnxruntime-genai's builder over rows of the KV cache.

use std::ops::Range;
use std::path::Path;

use codegrep_core::Error;
use half::f16;
use half::slice::HalfFloatSliceExt;
use ort::memory::{AllocationDevice, Allocator, AllocatorType, MemoryInfo, MemoryType};
use ort::session::{IoBinding, RunOptions, Session};
use ort::value::{DynValue, Shape, Tensor, TensorElementType};

use super::folder::GenaiConfig;
use super::kv::{Filled, KvCache, KvShape, Storage};
use super::rows::MAX_ROWS;
use super::runtime::without_tiled_attention;
use super::{Placement, Runtime, Settings};
use codegrep_chat::files::unreadable;
use codegrep_core::failure::failure;
use codegrep_core::model::Device;

const GIB: usize = 1 << 30;
const CPU_KV_BYTES: usize = 8 * GIB;
/// Left free on a GPU, for activations and the kernels' workspaces.
const GPU_RESERVE_BYTES: usize = 2 * GIB;
/// A CPU keeps a score for each head, new token and place in the row, in at most so much memory.
const CPU_SCORE_BYTES: usize = GIB / 4;
/// The input and output that `convert.py` adds, for the logits of more than the last token.
const POSITIONS: &str = "logit_positions";
const POSITION_LOGITS: &str = "position_logits";

/// How many tokens an engine can hold.
#[derive(Clone, Copy, Debug)]
pub(super) struct Room {
    /// In all conversations together.
    pub(super) tokens: usize,
    /// In one conversation.
    pub(super) context: usize,
    /// The context that the model itself allows.
    pub(super) model_context: usize,
    pub(super) token_bytes: usize,
}

pub(super) struct Decoder {
    binding: IoBinding,
    /// The rows of the cache that `binding` holds.
    bound: Option<Range<usize>>,
    cache: KvCache,
    /// The past and present names of each block of the cache.
    names: Vec<(String, String)>,
    takes_positions: bool,
    /// The most new tokens of one pass, times the capacity of their row.
    max_pairs: usize,
    /// Whether it gives the logits of several tokens of a row.
    pub(super) can_verify: bool,
    session: Session,
}

impl Decoder {
    pub(super) fn load(
        runtime: &Runtime,
        folder: &Path,
        config: &GenaiConfig,
        settings: &Settings,
    ) -> Result<(Self, Placement, Room), Error> {
        let graph = folder.join(&config.model.decoder.filename);
        let (session, placement) =
            without_tiled_attention(|| runtime.open(&graph, config.exported_for_cuda(), settings))?;
        let names = block_names(config.model.decoder.num_hidden_layers);
        let shape = kv_shape(&session, config, &names).map_err(|why| unreadable(&graph, why))?;

        let kv_bytes = match (settings.kv_bytes, placement.device) {
            (Some(bytes), _) => bytes,
            (None, Device::Cuda(index)) => {
                runtime.gpu_memory(index)?.free.saturating_sub(GPU_RESERVE_BYTES) / 10 * 9
            }
            (None, _) => CPU_KV_BYTES,
        };
        let (model_context, token_bytes) = (config.model.context_length, shape.token_bytes());
        let usable = model_context.saturating_mul(MAX_ROWS).min(settings.kv_tokens);
        let tokens = usable.min(kv_bytes / token_bytes);
        if tokens < 2 {
            return Err(failure(format!(
                "{kv_bytes} bytes on {} are too few for a KV cache that takes {token_bytes} a token",
                placement.device
            )));
        }
        let room = Room { tokens, context: tokens.min(model_context), model_context, token_bytes };

        let allocate = || -> ort::Result<_> {
            let cache = KvCache::new(allocator(&session, placement.device)?, shape, tokens)?;
            Ok((cache, session.create_binding()?))
        };
        let (cache, binding) = allocate().map_err(|error| {
            failure(format!("cannot allocate the KV cache (--kv-memory sets its size): {error}"))
        })?;
        let takes_positions = session.inputs().iter().any(|input| input.name() == "position_ids");
        let can_verify = session.outputs().iter().any(|output| output.name() == POSITION_LOGITS);
        let max_pairs = match placement.device {
            Device::Cuda(_) => usize::MAX,
            _ => CPU_SCORE_BYTES / size_of::<f32>() / config.model.decoder.num_attention_heads,
        };
        let bound = None;
        let decoder =
            Self { binding, bound, cache, names, takes_positions, max_pairs, can_verify, session };
        Ok((decoder, placement, room))
    }

    /// How many tokens of a prompt one pass may take.
    pub(super) fn longest_chunk(&self) -> usize {
        (self.max_pairs / self.cache.capacity()).max(1)
    }

    /// Appends an equal share of `tokens` to each of the rows from `first_row` on, which now hold
    /// `lengths` tokens. Returns the logits after each of a row's last `wanted` tokens, row after row.
    pub(super) fn extend(
        &mut self,
        first_row: usize,
        lengths: &[usize],
        tokens: &[u32],
        wanted: usize,
        options: &RunOptions,
    ) -> ort::Result<Vec<f32>> {
        let rows = lengths.len();
        let added = tokens.len() / rows;
        let longest = lengths.iter().max().map_or(0, |length| length + added);
        assert!(longest <= self.cache.capacity(), "a row must have room for its tokens");
        self.bind_rows(first_row..first_row + rows)?;

        // The graph takes each row's length from the sum of its mask.
        let mut mask = vec![0_i64; rows * longest];
        for (row, length) in mask.chunks_mut(longest).zip(lengths) {
            row[..length + added].fill(1);
        }
        let ids: Vec<i64> = tokens.iter().map(|&token| token.into()).collect();
        self.binding.bind_input("input_ids", &Tensor::from_array(([rows, added], ids))?)?;
        self.binding.bind_input("attention_mask", &Tensor::from_array(([rows, longest], mask))?)?;
        if self.takes_positions {
            let positions = lengths.iter().flat_map(|&length| length..length + added);
            let positions: Vec<i64> = positions.map(|position| position as i64).collect();
            let positions = Tensor::from_array(([rows, added], positions))?;
            self.binding.bind_input("position_ids", &positions)?;
        }
        assert!(wanted == 1 || self.can_verify, "this graph has only the last token's logits");
        if self.can_verify {
            let from_the_end: Vec<i64> = (-(wanted as i64)..0).collect();
            self.binding.bind_input(POSITIONS, &Tensor::from_array(([wanted], from_the_end))?)?;
        }
        let logits = if self.can_verify { POSITION_LOGITS } else { "logits" };
        self.binding.bind_output_to_device(logits, &MemoryInfo::default())?;
        self.binding.synchronize_inputs()?;
        let outputs = self.session.run_binding_with_options(&self.binding, options)?;
        last_logits(&outputs[logits], rows, wanted)
    }

    #[allow(unsafe_code)]
    fn bind_rows(&mut self, rows: Range<usize>) -> ort::Result<()> {
        if self.bound.as_ref() == Some(&rows) {
            return Ok(());
        }
        self.unbind();
        // SAFETY: only the binding keeps the tensors. It is cleared before the cache is reshaped,
        // and dropped before the cache is.
        let blocks = unsafe { self.cache.batch(rows.clone()) }?;
        for (block, (past, present)) in blocks.into_iter().zip(&self.names) {
            self.binding.bind_input(past, &block)?;
            self.binding.bind_output(present, block)?;
        }
        self.bound = Some(rows);
        Ok(())
    }

    fn unbind(&mut self) {
        self.bound = None;
        self.binding.clear();
    }
}

impl Storage for Decoder {
    fn copy(&mut self, from: Filled, to: usize) -> ort::Result<()> {
        self.cache.copy(from, to)
    }

    fn swap(&mut self, first: Filled, second: Filled) -> ort::Result<()> {
        self.cache.swap(first, second)
    }

    fn reshape(&mut self, capacity: usize, kept: &[Filled]) -> ort::Result<()> {
        self.unbind();
        self.cache.reshape(capacity, kept)
    }
}

fn block_names(layers: usize) -> Vec<(String, String)> {
    let names = |layer, part| {
        (format!("past_key_values.{layer}.{part}"), format!("present.{layer}.{part}"))
    };
    (0..layers).flat_map(|layer| [names(layer, "key"), names(layer, "value")]).collect()
}

/// Checks that the graph has the inputs and outputs that the engine binds, and no other inputs.
fn kv_shape(
    session: &Session,
    config: &GenaiConfig,
    names: &[(String, String)],
) -> Result<KvShape, String> {
    let input = |name: &str| {
        let found = session.inputs().iter().find(|input| input.name() == name);
        found.ok_or_else(|| format!("the graph has no input {name}"))
    };
    let pasts = names.iter().map(|(past, _)| past.as_str());
    let needed: Vec<_> = pasts.chain(["input_ids", "attention_mask"]).collect();
    for name in &needed {
        input(name)?;
    }
    let mut offered = session.inputs().iter().map(|input| input.name());
    if let Some(name) = offered.find(|name| !needed.contains(name) && *name != "position_ids") {
        return Err(format!("the graph needs an input that codegrep does not have: {name}"));
    }
    for name in names.iter().map(|(_, present)| present.as_str()).chain(["logits"]) {
        if !session.outputs().iter().any(|output| output.name() == name) {
            return Err(format!("the graph has no output {name}"));
        }
    }
    let (element, element_bytes) = match input(&names[0].0)?.dtype().tensor_type() {
        Some(element @ TensorElementType::Float32) => (element, 4),
        Some(element @ (TensorElementType::Float16 | TensorElementType::Bfloat16)) => (element, 2),
        _ => return Err("its KV cache is not fp32, fp16 or bf16".to_owned()),
    };
    let decoder = &config.model.decoder;
    let (heads, head_size) = (decoder.num_key_value_heads, decoder.head_size);
    Ok(KvShape { blocks: names.len(), heads, head_size, element, element_bytes })
}

fn allocator(session: &Session, device: Device) -> ort::Result<Allocator> {
    let Device::Cuda(index) = device else { return Ok(Allocator::default()) };
    let (kind, memory) = (AllocatorType::Device, MemoryType::Default);
    Allocator::new(session, MemoryInfo::new(AllocationDevice::CUDA, index.into(), kind, memory)?)
}

/// A graph that was exported without `prune_lm_head` gives logits for every position.
fn last_logits(logits: &DynValue, rows: usize, wanted: usize) -> ort::Result<Vec<f32>> {
    fn last<'a, T>(
        (shape, values): (&Shape, &'a [T]),
        rows: usize,
        wanted: usize,
    ) -> impl Iterator<Item = &'a [T]> + use<'a, T> {
        let count = wanted * shape.last().map_or(1, |&size| size as usize);
        values.chunks(values.len() / rows).map(move |row| &row[row.len() - count..])
    }
    if logits.dtype().tensor_type() == Some(TensorElementType::Float16) {
        let rows = last(logits.try_extract_tensor::<f16>()?, rows, wanted);
        return Ok(rows.flat_map(|row| row.to_f32_vec()).collect());
    }
    // A graph in bf16 gives its logits in fp32.
    Ok(last(logits.try_extract_tensor::<f32>()?, rows, wanted).collect::<Vec<_>>().concat())
}
