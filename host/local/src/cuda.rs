//! Loads NVIDIA's libraries, and asks them about a GPU.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libloading::{Library, library_filename};
use ort::ep::cuda::{CUDA_DYLIBS, CUDNN_DYLIBS};

use super::kernels::{Capability, Kernels};
use codegrep_core::failure::causes;

/// `cudaDevAttrComputeCapabilityMajor` and `Minor`.
const CAPABILITY_ATTRIBUTES: [c_int; 2] = [75, 76];

#[derive(Clone, Copy, Debug)]
pub struct GpuMemory {
    pub free: usize,
    pub total: usize,
}

/// The memory of a GPU that the runtime's build can use.
pub(super) fn memory(runtime_library: &Path, index: u16) -> Result<GpuMemory, String> {
    static CUDART: OnceLock<Result<Library, String>> = OnceLock::new();
    static KERNELS: OnceLock<Option<Kernels>> = OnceLock::new();
    let provider = runtime_library.with_file_name(library_filename("onnxruntime_providers_cuda"));
    if !provider.exists() {
        return Err(format!("ONNX Runtime's CUDA provider is missing: {}", provider.display()));
    }
    let kernels = KERNELS.get_or_init(|| Kernels::read(&provider));
    let cudart = CUDART.get_or_init(|| load(runtime_library)).as_ref()?;
    let missing = |error: libloading::Error| causes(&error);
    // SAFETY: these are the signatures in cuda_runtime_api.h, the pointers outlive the calls,
    // and the description is a static string, even for an unknown code.
    unsafe {
        let select = cudart
            .get::<unsafe extern "system" fn(c_int) -> c_int>(b"cudaSetDevice")
            .map_err(missing)?;
        let measure = cudart
            .get::<unsafe extern "system" fn(*mut usize, *mut usize) -> c_int>(b"cudaMemGetInfo")
            .map_err(missing)?;
        let ask = cudart
            .get::<unsafe extern "system" fn(*mut c_int, c_int, c_int) -> c_int>(
                b"cudaDeviceGetAttribute",
            )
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
        let mut capability = 0;
        for attribute in CAPABILITY_ATTRIBUTES {
            let mut digit = 0;
            check(ask(&raw mut digit, attribute, index.into()))?;
            capability = 10 * capability + u64::from(digit.unsigned_abs());
        }
        kernels.iter().try_for_each(|kernels| kernels.check(Capability(capability)))?;
        check(measure(&raw mut memory.free, &raw mut memory.total))?;
        Ok(memory)
    }
}

/// Loads the CUDA runtime. NVIDIA's wheels lie beside ONNX Runtime's, where the system's loader
/// does not look, so their libraries are loaded first, by path.
fn load(runtime_library: &Path) -> Result<Library, String> {
    let folders = wheel_folders(runtime_library);
    let find = |name: &&str| folders.iter().map(|folder| folder.join(name)).find(|p| p.exists());
    for path in CUDA_DYLIBS.iter().filter_map(find) {
        ort::util::preload_dylib(&path).map_err(|error| causes(&error))?;
    }
    // No decoder needs cuDNN, and ONNX Runtime names it when another graph does.
    for path in CUDNN_DYLIBS.iter().filter_map(find) {
        let _ = ort::util::preload_dylib(&path);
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
