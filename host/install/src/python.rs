//! Python, which converts checkpoints, and whose packages carry the ONNX Runtime library.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use codegrep_core::{Error, folders};

use super::staging::{self, Staging};
use super::{Progress, unwritable};
use codegrep_core::failure::failure;
use codegrep_local::Runtime;

const REQUIREMENTS: &str = include_str!("../../../models/export/requirements.txt");
const SCRIPTS: [(&str, &str); 4] = [
    ("convert.py", include_str!("../../../models/export/convert.py")),
    ("random_model.py", include_str!("../../../models/export/random_model.py")),
    ("reference.py", include_str!("../../../models/export/reference.py")),
    ("qwen3_style.jinja", include_str!("../../../models/export/qwen3_style.jinja")),
];
/// Prints those of its arguments that are not installed. The working folder is taken off Python's
/// path, since it may be anybody's repository.
const PROBE: &str = "import sys
sys.path[:] = filter(None, sys.path)
import importlib.util
print(*(name for name in sys.argv[1:] if not importlib.util.find_spec(name.replace('-', '_'))))";
const SYSTEM_PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// An interpreter that has the packages for exporting.
pub struct Python(PathBuf);

impl Python {
    /// The named interpreter, or else codegrep's own or the system's. This installs nothing.
    pub fn find(named: Option<&Path>) -> Result<Self, Error> {
        let own = own_environments().into_iter().flatten().find(|folder| {
            fs::read_to_string(folder.join("requirements.txt"))
                .is_ok_and(|text| text == REQUIREMENTS)
        });
        let own = own.map(|folder| interpreter_in(&folder));
        let path = named.map(Path::to_owned).or(own).unwrap_or_else(|| SYSTEM_PYTHON.into());
        let names = REQUIREMENTS.lines().filter_map(|line| line.split(['=', '>']).next());
        let output = Command::new(&path)
            .args(["-c", PROBE])
            .args(names)
            .output()
            .map_err(|error| failure(format!("cannot run {}: {error}", path.display())))?;
        let (shown, missing) = (path.display(), String::from_utf8_lossy(&output.stdout));
        if !output.status.success() {
            let cause = String::from_utf8_lossy(&output.stderr);
            return Err(failure(format!("{shown} is not a working Python 3: {}", cause.trim())));
        }
        if !missing.trim().is_empty() {
            return Err(failure(format!("{shown} lacks the packages {}", missing.trim())));
        }
        Ok(Self(path))
    }

    /// As `find`, but unless an interpreter is named, makes codegrep's own if need be.
    pub(super) fn obtain(
        named: Option<&Path>,
        cuda: bool,
        progress: &dyn Progress,
    ) -> Result<Self, Error> {
        let found = Self::find(named).or_else(|error| match named {
            Some(_) => Err(error),
            None => make_own_environment(cuda, progress).and_then(|()| Self::find(None)),
        });
        found.map_err(|cause| {
            let packages = REQUIREMENTS.lines().map(|line| format!("'{line}'")).collect::<Vec<_>>();
            failure(format!(
                "{cause}. Exporting needs Python 3.11 or later with `pip install {}`; name it with \
                 --python",
                packages.join(" ")
            ))
        })
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Runs one of the built-in scripts.
    pub(super) fn run(&self, script: &str, arguments: &[&OsStr]) -> Result<(), Error> {
        let folder = tempfile::tempdir().map_err(unwritable(&std::env::temp_dir()))?;
        for (name, text) in SCRIPTS {
            fs::write(folder.path().join(name), text).map_err(unwritable(folder.path()))?;
        }
        let mut command = Command::new(&self.0);
        command.arg(folder.path().join(script)).args(arguments);
        command.env("ORT_DISABLE_TELEMETRY", "1").env("PYTHONUNBUFFERED", "1");
        if !io::stderr().is_terminal() {
            command.env("TQDM_DISABLE", "1");
        }
        run(
            &mut command,
            if script == "reference.py" { "the run in PyTorch" } else { "the conversion" },
        )
    }
}

/// Where a virtual environment goes, and where one of conda's does.
fn own_environments() -> Result<[PathBuf; 2], Error> {
    let folder = folders::data().ok_or_else(no_home)?.join("python");
    Ok([folder.clone(), folder.join("conda")])
}

fn interpreter_in(environment: &Path) -> PathBuf {
    environment.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" })
}

/// An environment cannot be moved, so a file that is written last marks it as whole.
///
/// PyTorch's usual wheel brings gigabytes of CUDA. Its makers publish the one for CPUs apart, where
/// a network with only a mirror may not reach; conda-forge has one too.
fn make_own_environment(cuda: bool, progress: &dyn Progress) -> Result<(), Error> {
    let [folder, of_conda] = own_environments()?;
    progress.step(&format!(
        "installing PyTorch and the ONNX model builder, once, in {} (--python names a Python that \
         has them)",
        folder.display()
    ));
    fs::create_dir_all(&folder).map_err(unwritable(&folder))?;
    let _lock = staging::lock(&folder, &folder)?;
    let made = install_with_uv(&folder, cuda).map(|()| &folder).or_else(|error| {
        let conda =
            ["micromamba", "conda"].into_iter().find(|it| works(it.as_ref(), &["--version"]));
        install_with_conda(conda.ok_or(error)?, &of_conda).map(|()| &of_conda)
    })?;
    fs::write(made.join("requirements.txt"), REQUIREMENTS).map_err(unwritable(made))
}

fn install_with_uv(folder: &Path, cuda: bool) -> Result<(), Error> {
    const MAKING: &str = "making a virtual environment";
    let python = interpreter_in(folder);
    let mut uv;
    if works("uv".as_ref(), &["--version"]) {
        let flags = ["venv", "--allow-existing", "--no-project", "--python", ">=3.11"];
        run(tool("uv".as_ref(), &flags).arg(folder).current_dir(folder), MAKING)?;
        uv = tool("uv".as_ref(), &[]);
    } else {
        run(tool(SYSTEM_PYTHON.as_ref(), &["-m", "venv"]).arg(folder).current_dir(folder), MAKING)?;
        run(tool(&python, &["-m", "pip", "install", "uv"]).current_dir(folder), "installing uv")?;
        uv = tool(&python, &["-m", "uv"]);
    }
    let build = if cuda { "--torch-backend=auto" } else { "--torch-backend=cpu" };
    uv.args(["pip", "install", build, "--python"]).arg(&python).args(REQUIREMENTS.lines());
    run(uv.current_dir(folder), "installing the packages")
}

fn install_with_conda(conda: &str, folder: &Path) -> Result<(), Error> {
    let mut create = tool(conda.as_ref(), &["create", "-q", "-y", "-c", "conda-forge", "-p"]);
    // Without a fitting version here, pip would bring the usual wheel after all.
    let torch = REQUIREMENTS.lines().filter_map(|line| line.strip_prefix("torch"));
    create
        .arg(folder)
        .args(["python=3.13", "pip"])
        .args(torch.map(|it| format!("pytorch-cpu{it}")));
    run(&mut create, "making a conda environment")?;
    let mut install = tool(&interpreter_in(folder), &["-m", "pip", "install"]);
    run(install.args(REQUIREMENTS.lines()).current_dir(folder), "installing the packages")
}

/// Installs Microsoft's wheel in place of any earlier one, and returns its library.
pub fn install_runtime(gpu: bool, python: Option<&Path>) -> Result<PathBuf, Error> {
    let folder = Runtime::folder().ok_or_else(no_home)?;
    // The installer runs in another folder, so a relative path has to be resolved first.
    let named = python.map(|path| match path.components().count() {
        1 => path.to_owned(),
        _ => std::path::absolute(path).unwrap_or_else(|_| path.to_owned()),
    });
    let python = named.as_deref().unwrap_or(SYSTEM_PYTHON.as_ref());
    let staging = Staging::new(&folder)?;
    let mut has_pip = tool(python, &["-m", "pip", "--version"]);
    let mut install = if succeeds(has_pip.current_dir(staging.path())) {
        tool(python, &["-m", "pip", "install", "--no-compile", "--no-warn-conflicts"])
    } else if works("uv".as_ref(), &["--version"]) {
        tool("uv".as_ref(), &["pip", "install"])
    } else {
        return Err(failure(format!(
            "installing ONNX Runtime needs uv or pip, and `{} -m pip` does not run; name another \
             Python with --python",
            python.display()
        )));
    };
    let pinned = REQUIREMENTS.lines().find_map(|line| line.strip_prefix("onnxruntime=="));
    let version = pinned.expect("the requirements pin onnxruntime");
    // Only the library is used, so the wheel need not suit this Python.
    install
        .args(["--python-version", "3.12", "--only-binary", ":all:", "--target"])
        .arg(staging.path());
    if gpu {
        install.arg(format!("onnxruntime-gpu[cuda,cudnn]=={version}"));
    } else {
        install.args(["--no-deps", &format!("onnxruntime=={version}")]);
    }
    run(
        install.current_dir(staging.path()).env("PIP_ROOT_USER_ACTION", "ignore"),
        "installing ONNX Runtime",
    )?;

    let library = |folder: &Path| {
        Runtime::library_in(folder)
            .ok_or_else(|| failure("the wheel holds no ONNX Runtime library"))
    };
    library(staging.path())?;
    staging.replace()?;
    library(&folder)
}

fn tool(program: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments);
    command
}

fn works(program: &Path, arguments: &[&str]) -> bool {
    succeeds(&mut tool(program, arguments))
}

fn succeeds(command: &mut Command) -> bool {
    command.output().is_ok_and(|output| output.status.success())
}

/// Runs a command with all that it prints on standard error.
fn run(command: &mut Command, purpose: &str) -> Result<(), Error> {
    let program = command.get_program().display().to_string();
    match command.stdin(Stdio::null()).stdout(io::stderr()).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) if status.code().is_none() => {
            Err(failure(format!("{purpose} was killed ({status}), perhaps for want of memory")))
        }
        Ok(status) => Err(failure(format!("{purpose} failed, as {program} says above ({status})"))),
        Err(error) => Err(failure(format!("{purpose} failed: cannot run {program}: {error}"))),
    }
}

fn no_home() -> Error {
    failure("there is no home folder: set XDG_DATA_HOME")
}
