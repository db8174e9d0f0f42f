//! Loads NVIDIA's libraries, and asks them about a GPU.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libloading::Library;
use ort::ep::cuda::{CUDA_DYLIBS, CUDNN_DYLIBS};

use codegrep_core::failure::causes;

#[derive(Clone, Copy, Debug)]
pub struct GpuMemory {
    pub free: usize,
    pub total: usize,
}

pub(super) fn memory(runtime_library: &Path, index: u16) -> Result<GpuMemory, String> {
    static CUDART: OnceLock<Result<Library, String>> = OnceLock::new();
    let cudart = CUDART.get_or_init(|| load(runtime_library)).as_ref()?;
    let missing = |error: libloading::Error| causes(&error);
    // SAFETY: these are the signatures in cuda_runtime_api.h, the two pointers outlive the call,
    // and the description is a static string, even for an unknown code.
    unsafe {
        let select = cudart
            .get::<unsafe extern "system" fn(c_int) -> c_int>(b"cudaSetDevice")
            .map_err(missing)?;
        let measure = cudart
            .get::<unsafe extern "system" fn(*mut usize, *mut usize) -> c_int>(b"cudaMemGetInfo")
            .map_err(missing)?;
        let describe = cudart
            .get::<unsafe extern "system" fn(c_int) -> *const c_char>(b"cudaGetErrorString")
            .map_err(missing)?;
        let check = |code| match code {
            0 => Ok(()),
            _ => Err(format!(
                "no usable NVIDIA GPU and driver for CUDA 13: {}",
                CStr::from_ptr(describe(code)).to_string_lossy()
            )),
        };
        let mut memory = GpuMemory { free: 0, total: 0 };
        check(select(index.into()))?;
        check(measure(&raw mut memory.free, &raw mut memory.total))?;
        Ok(memory)
    }
}

/// Loads the CUDA runtime. NVIDIA's wheels lie beside ONNX Runtime's, where the system's loader
/// does not look, so their libraries are loaded first, by path.
fn load(runtime_library: &Path) -> Result<Library, String> {
    let folders = wheel_folders(runtime_library);
    for name in CUDA_DYLIBS.iter().chain(CUDNN_DYLIBS) {
        if let Some(path) = folders.iter().map(|folder| folder.join(name)).find(|p| p.exists()) {
            ort::util::preload_dylib(&path).map_err(|error| causes(&error))?;
        }
    }
    // SAFETY: NVIDIA's runtime has no initialiser with conditions of its own.
    unsafe { Library::new(CUDA_DYLIBS[0]) }
        .map_err(|error| format!("CUDA 13 is not installed: {}", causes(&error)))
}

fn wheel_folders(runtime_library: &Path) -> Vec<PathBuf> {
    // The library is at PACKAGES/onnxruntime/capi/NAME.
    let packages = runtime_library.ancestors().nth(3);
    let wheels = packages.and_then(|packages| packages.join("nvidia").read_dir().ok());
    let inside: &[&str] = if cfg!(windows) { &["bin/x86_64", "bin"] } else { &["lib"] };
    let wheels = wheels.into_iter().flatten().flatten();
    wheels.flat_map(|wheel| inside.iter().map(move |name| wheel.path().join(name))).collect()
}
