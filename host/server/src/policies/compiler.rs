//! Compiles a tenant's component in a child process, which can be capped and killed.
//!
//! The child is this program again. It reads the component from standard input and leaves machine
//! code in the tenant's cache, so the server never runs the compiler on a tenant's bytes.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Mutex;
use std::time::Duration;

use codegrep::support::system::lock;
use codegrep::{Engine, ErrorKind};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Semaphore;

use crate::config::Server;
use crate::failure::{Failure, Kind};
use crate::name::Name;

/// The hidden subcommand that must pass its one argument to [`run_child`].
pub const SUBCOMMAND: &str = "compile-for-server";

/// An error can quote the component's own names, at any length.
const MAX_MESSAGE_BYTES: usize = 2000;

pub(crate) struct Compiler {
    /// The most time and memory for one component.
    caps: Mutex<(Duration, u64)>,
    /// One for each child that may run at once.
    slots: Semaphore,
}

#[derive(Serialize, Deserialize)]
struct Job {
    name: String,
    cache: PathBuf,
    cpu_seconds: u64,
    memory_bytes: u64,
}

/// What the child prints.
type Verdict = Result<(), codegrep::Error>;

impl Compiler {
    pub(crate) fn new(at_once: usize) -> Self {
        Self { caps: Mutex::default(), slots: Semaphore::new(at_once) }
    }

    pub(crate) fn configure(&self, server: &Server) {
        *lock(&self.caps) = (server.compile_seconds.0, server.compile_memory_bytes.get());
    }

    /// Dropping the future kills the child.
    pub(super) async fn compile(
        &self,
        name: &Name,
        component: &[u8],
        cache: &Path,
        threads: usize,
    ) -> Result<(), Failure> {
        let _slot = self.slots.acquire().await;
        let (time, memory_bytes) = *lock(&self.caps);
        let job = Job {
            name: name.to_string(),
            cache: cache.to_owned(),
            cpu_seconds: (time.as_secs() + 2) * threads as u64,
            memory_bytes,
        };
        let refused = |cause: String| {
            let message = format!("cannot load the policy {name}: {cause}");
            Failure::new(Kind::Library(ErrorKind::Policy), message)
        };
        let Ok(printed) = tokio::time::timeout(time, run(&job, component, threads)).await else {
            let seconds = time.as_secs_f64();
            return Err(refused(format!("compiling it took over {seconds} s (compile_seconds)")));
        };
        let printed =
            printed.map_err(|error| Failure::internal("cannot run the compiler", error))?;
        match serde_json::from_slice::<Verdict>(&printed) {
            Ok(verdict) => Ok(verdict?),
            Err(_) => Err(refused(format!(
                "the compiler died, most likely for want of more than {memory_bytes} bytes \
                 (compile_memory_bytes)"
            ))),
        }
    }
}

async fn run(job: &Job, component: &[u8], threads: usize) -> io::Result<Vec<u8>> {
    // On Linux this is the running program, even after an upgrade has replaced its file.
    let program =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let needed =
        ["LD_LIBRARY_PATH", "SYSTEMROOT"].map(|name| Some((name, std::env::var_os(name)?)));
    let mut command = Command::new(program);
    command
        .args([SUBCOMMAND, &serde_json::to_string(job)?])
        .env_clear()
        .envs(needed.into_iter().flatten())
        .env("RAYON_NUM_THREADS", threads.to_string())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true);
    // Ctrl-C at a terminal asks the server to finish its requests, and must not end the child.
    #[cfg(unix)]
    command.process_group(0);
    let mut child = command.spawn()?;
    if let Some(mut input) = child.stdin.take() {
        // A child that stops reading has died, which the lack of a verdict shows.
        let _ = input.write_all(component).await;
    }
    Ok(child.wait_with_output().await?.stdout)
}

/// The whole life of the child.
pub fn run_child(job: &str) -> anyhow::Result<()> {
    let job: Job = serde_json::from_str(job)?;
    #[cfg(unix)]
    cap(&job);
    let mut component = Vec::new();
    io::stdin().read_to_end(&mut component)?;
    // The server has checked the size.
    let engine = Engine::builder()
        .cache(Some(job.cache))
        .limits(|limits| limits.component_bytes = usize::MAX)
        .build()?;
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let loaded = runtime.block_on(engine.load_bytes(job.name, component));
    let verdict: Verdict = loaded.map(drop).map_err(|error| {
        let message = error.to_string();
        let end = message.floor_char_boundary(MAX_MESSAGE_BYTES);
        // Whatever its kind, even a panic of the compiler, the error is the component's doing.
        codegrep::Error::new(ErrorKind::Policy, &message[..end])
    });
    Ok(serde_json::to_writer(io::stdout(), &verdict)?)
}

/// The cap on processor time ends a child whose server was killed.
#[cfg(unix)]
fn cap(job: &Job) {
    use rustix::process::{Resource, Rlimit, nice, setrlimit};
    // Searches come first.
    let _ = nice(5);
    for (resource, most) in
        [(Resource::Data, job.memory_bytes), (Resource::Cpu, job.cpu_seconds), (Resource::Core, 0)]
    {
        // This fails where a lower cap holds already, or the system has no such cap.
        let _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    }
}
