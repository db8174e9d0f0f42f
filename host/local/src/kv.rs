//! The memory of the KV cache, on the model's device.
//!
//! There is one block for the keys and one for the values of each layer. Every block has room for
//! the same number of tokens, laid out as `[row, head, capacity, head size]`, so neighbouring rows
//! are a batch that the graph can update in place. Changing the capacity trades the number of rows
//! for their length without asking the device for more.
#![allow(unsafe_code)]

use std::ops::Range;
use std::ptr::{self, NonNull};

use ort::memory::{Allocator, MemoryInfo};
use ort::value::{DynTensor, Tensor, TensorElementType};
use ort::{AsPointer, ortsys};

/// A vector load that straddles two of these costs as much as two loads.
const CACHE_LINE_BYTES: usize = 64;

#[derive(Clone, Copy, Debug)]
pub(super) struct KvShape {
    pub(super) blocks: usize,
    pub(super) heads: usize,
    pub(super) head_size: usize,
    pub(super) element: TensorElementType,
    pub(super) element_bytes: usize,
}

impl KvShape {
    /// What one token takes, with its share of the spare block.
    pub(super) fn token_bytes(&self) -> usize {
        (self.blocks + 1) * self.block_bytes(1)
    }

    fn block_bytes(&self, tokens: usize) -> usize {
        tokens * self.heads * self.head_size * self.element_bytes
    }
}

/// The start of a row: the part that holds tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Filled {
    pub(super) row: usize,
    pub(super) tokens: usize,
}

/// Moves keys and values between rows.
pub(super) trait Storage {
    fn copy(&mut self, from: Filled, to: usize) -> ort::Result<()>;
    fn swap(&mut self, first: Filled, second: Filled) -> ort::Result<()>;
    /// Gives rows a new capacity. Those that are kept become rows 0, 1 and so on.
    fn reshape(&mut self, capacity: usize, kept: &[Filled]) -> ort::Result<()>;
}

pub(super) struct KvCache {
    shape: KvShape,
    tokens: usize,
    capacity: usize,
    blocks: Vec<Block>,
    spare: Block,
    allocator: Allocator,
}

/// Zeroed at first: a GPU kernel may read past a row's end, and a stray NaN survives masking.
enum Block {
    /// The system commits its pages as they are written. It has room to start at a cache line.
    Host(Vec<u64>),
    Device(DynTensor),
}

/// A row of a block that is laid out with some capacity.
#[derive(Clone, Copy)]
struct Place {
    block: Region,
    capacity: usize,
    row: usize,
}

#[derive(Clone, Copy)]
struct Region {
    start: *mut u8,
    bytes: usize,
}

impl Block {
    fn new(allocator: &Allocator, shape: KvShape, tokens: usize) -> ort::Result<Self> {
        let words = shape.block_bytes(tokens).div_ceil(size_of::<u64>());
        if allocator.memory_info().is_cpu_accessible() {
            let words = words + CACHE_LINE_BYTES / size_of::<u64>();
            // `vec!` aborts where the system refuses, so ask first.
            Vec::<u64>::new()
                .try_reserve_exact(words)
                .map_err(|e| ort::Error::new(e.to_string()))?;
            return Ok(Block::Host(vec![0; words]));
        }
        let mut block = Tensor::<i64>::new(allocator, [words])?;
        Tensor::from_array(([words], vec![0_i64; words]))?.copy_into(&mut block)?;
        Ok(Block::Device(block.upcast()))
    }

    fn region(&mut self) -> Region {
        match self {
            Block::Host(words) => {
                let start = words.as_ptr().align_offset(CACHE_LINE_BYTES);
                let aligned = &mut words[start..];
                Region { start: aligned.as_mut_ptr().cast(), bytes: size_of_val(aligned) }
            }
            Block::Device(tensor) => Region {
                start: tensor.data_ptr_mut().cast(),
                bytes: tensor.shape().num_elements() * size_of::<u64>(),
            },
        }
    }

    fn row(&mut self, capacity: usize, row: usize) -> Place {
        Place { block: self.region(), capacity, row }
    }
}

impl KvCache {
    /// A cache for `tokens` tokens in all. It has no rows until it is reshaped.
    pub(super) fn new(allocator: Allocator, shape: KvShape, tokens: usize) -> ort::Result<Self> {
        let spare = Block::new(&allocator, shape, tokens)?;
        let block = || match &spare {
            Block::Host(_) => Block::new(&allocator, shape, tokens),
            // A copy within the device is far faster than another upload of zeros.
            Block::Device(zeros) => {
                let words = zeros.shape().num_elements();
                let mut block = Tensor::<i64>::new(&allocator, [words])?.upcast();
                zeros.copy_into(&mut block)?;
                Ok(Block::Device(block))
            }
        };
        let blocks = (0..shape.blocks).map(|_| block()).collect::<ort::Result<_>>()?;
        Ok(Self { shape, tokens, capacity: 0, blocks, spare, allocator })
    }

    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    /// Each block's `rows`, as tensors that share its memory.
    ///
    /// # Safety
    ///
    /// The tensors must not be read or written after the cache is reshaped or dropped.
    pub(super) unsafe fn batch(&mut self, rows: Range<usize>) -> ort::Result<Vec<DynTensor>> {
        let KvShape { heads, head_size, .. } = self.shape;
        let offset = rows.start * self.shape.block_bytes(self.capacity);
        let dimensions = [rows.len(), heads, self.capacity, head_size];
        let regions: Vec<_> = self.blocks.iter_mut().map(Block::region).collect();
        // SAFETY: each region is a live block, and the caller answers for how long it is used.
        regions.into_iter().map(|block| unsafe { self.view(block, offset, &dimensions) }).collect()
    }

    /// Copies through ONNX Runtime, so that one piece of code serves every device.
    fn transfer(&self, from: Place, to: Place, tokens: usize) -> ort::Result<()> {
        if tokens == 0 {
            return Ok(());
        }
        let KvShape { heads, head_size, element_bytes, .. } = self.shape;
        // Each copy waits for a GPU, which costs more than moving the gaps between the heads too.
        let on_gpu = !self.allocator.memory_info().is_cpu_accessible();
        let (pieces, tokens) = if on_gpu && from.capacity == to.capacity {
            (1, (heads - 1) * from.capacity + tokens)
        } else {
            (heads, tokens)
        };
        for head in 0..pieces {
            let view = |place: Place| {
                let offset =
                    (place.row * heads + head) * place.capacity * head_size * element_bytes;
                // SAFETY: places are made from live blocks, and the view ends with this iteration.
                unsafe { self.view(place.block, offset, &[tokens * head_size]) }
            };
            view(from)?.copy_into(view(to)?)?;
        }
        Ok(())
    }

    /// A tensor over part of a block. ort's own views will not do: binding one copies it.
    ///
    /// # Safety
    ///
    /// The block must live for as long as the tensor is read or written.
    unsafe fn view(
        &self,
        block: Region,
        offset: usize,
        dimensions: &[usize],
    ) -> ort::Result<DynTensor> {
        let bytes = dimensions.iter().product::<usize>() * self.shape.element_bytes;
        assert!(offset + bytes <= block.bytes, "a view must lie within its block");
        let dimensions: Vec<i64> = dimensions.iter().map(|&size| size as i64).collect();
        let memory: &MemoryInfo<'_> = self.allocator.memory_info();
        let mut value = ptr::null_mut();
        ortsys![unsafe CreateTensorWithDataAsOrtValue(
            memory.ptr(),
            block.start.wrapping_add(offset).cast(),
            bytes,
            dimensions.as_ptr(),
            dimensions.len(),
            self.shape.element.into(),
            &raw mut value,
        )?];
        let value = NonNull::new(value).ok_or_else(|| ort::Error::new("no tensor was made"))?;
        // SAFETY: the value is a new tensor. Releasing it leaves the block's memory alone.
        Ok(unsafe { DynTensor::from_ptr(value, Some(&self.allocator)) })
    }
}

impl Storage for KvCache {
    fn copy(&mut self, from: Filled, to: usize) -> ort::Result<()> {
        for index in 0..self.blocks.len() {
            let source = self.blocks[index].row(self.capacity, from.row);
            self.transfer(source, Place { row: to, ..source }, from.tokens)?;
        }
        Ok(())
    }

    fn swap(&mut self, first: Filled, second: Filled) -> ort::Result<()> {
        let aside = self.spare.row(self.capacity, 0);
        for index in 0..self.blocks.len() {
            let one = self.blocks[index].row(self.capacity, first.row);
            let other = Place { row: second.row, ..one };
            self.transfer(one, aside, first.tokens)?;
            self.transfer(other, one, second.tokens)?;
            self.transfer(aside, other, first.tokens)?;
        }
        Ok(())
    }

    fn reshape(&mut self, capacity: usize, kept: &[Filled]) -> ort::Result<()> {
        let old_capacity = std::mem::replace(&mut self.capacity, capacity);
        for index in 0..self.blocks.len() {
            for (row, filled) in kept.iter().enumerate() {
                let from = self.blocks[index].row(old_capacity, filled.row);
                let to = self.spare.row(capacity, row);
                self.transfer(from, to, filled.tokens)?;
            }
            std::mem::swap(&mut self.blocks[index], &mut self.spare);
            if let Block::Host(_) = self.spare {
                // Hands back the pages that the old layout touched.
                self.spare = Block::new(&self.allocator, self.shape, self.tokens)?;
            }
        }
        Ok(())
    }
}
