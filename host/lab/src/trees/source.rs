//! Where repositories come from.

use std::fmt;
use std::path::{Path, PathBuf};

use codegrep::support::system::RealPath;

use crate::git::Git;
use crate::tasks::check_repo;
use crate::{At, Result, input_error, repository_error};

/// Where to find a task's repository. A source is only ever read.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// A URL with `{repo}`, `{owner}` or `{name}` in it, or that of the only repository.
    Url(String),
    /// A folder of clones, or the only repository.
    Folder(PathBuf),
}

/// One repository of a source.
#[derive(Debug)]
pub(crate) enum Origin {
    Url(String),
    Local(LocalRepository),
}

impl Source {
    pub const GITHUB: &str = "https://github.com/{owner}/{name}.git";

    pub fn new(place: &Path) -> Result<Self> {
        if place.is_dir() {
            return Ok(Self::Folder(place.real().at(place)?));
        }
        let text = place.to_string_lossy();
        if text.contains([':', '{']) && !text.starts_with('-') {
            return Ok(Self::Url(text.into_owned()));
        }
        Err(input_error(format!("the source `{text}` is neither a folder nor a URL")))
    }

    pub(super) fn locate(&self, repo: &str) -> Result<Origin> {
        check_repo(repo).map_err(input_error)?;
        let (owner, name) = repo.rsplit_once('/').unwrap_or(("", repo));
        match self {
            Self::Url(template) if owner.is_empty() && template.contains("{owner}") => {
                Err(repository_error(format!(
                    "`{repo}` has no owner to put in {template}; give its folder as the source"
                )))
            }
            Self::Url(template) => Ok(Origin::Url(
                template.replace("{repo}", repo).replace("{owner}", owner).replace("{name}", name),
            )),
            Self::Folder(folder) => {
                let joined = ["/", "__", "_", "-", "+"].map(|joint| repo.replace('/', joint));
                let names = joined.iter().map(String::as_str).chain([name]);
                let found = names
                    .flat_map(|name| [folder.join(name), folder.join(format!("{name}.git"))])
                    .chain([folder.clone()])
                    .find_map(|place| git_dir(&place))
                    .ok_or_else(|| {
                        let folder = folder.display();
                        repository_error(format!("{folder} holds no clone of `{repo}`"))
                    })?;
                LocalRepository::open(found).map(Origin::Local)
            }
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // A password or token must not reach a report.
            Self::Url(url) => match url.split_once("://").zip(url.rsplit_once('@')) {
                Some(((scheme, _), (_, place))) => write!(f, "{scheme}://{place}"),
                None => f.write_str(url),
            },
            Self::Local(local) => local.git_dir.display().fmt(f),
        }
    }
}

/// A repository on this machine. Only `git rev-parse` is ever run in it, which neither writes nor
/// starts a program that its configuration names.
#[derive(Debug)]
pub(crate) struct LocalRepository {
    git_dir: PathBuf,
    /// Where the objects are; not `git_dir`, in a linked worktree.
    pub(super) common_dir: PathBuf,
    pub(super) object_format: String,
}

impl LocalRepository {
    /// The repository that holds `folder`, and its top folder.
    pub(crate) fn around(folder: &Path) -> Result<(Self, PathBuf)> {
        let folder = folder.real().at(folder)?;
        let found = folder.ancestors().find_map(|top| Some((git_dir(top)?, top.to_owned())));
        let (git_dir, top) = found.ok_or_else(|| {
            repository_error(format!("{} is not in a Git repository", folder.display()))
        })?;
        Ok((Self::open(git_dir)?, top))
    }

    fn open(git_dir: PathBuf) -> Result<Self> {
        let questions = ["--show-object-format", "--path-format=absolute", "--git-common-dir"];
        let answers = Git::new(&git_dir, "rev-parse").args(questions).run()?;
        let (format, common_dir) = answers.trim_end().split_once('\n').unwrap_or_default();
        let common_dir = Path::new(common_dir).real().at(&git_dir)?;
        Ok(Self { git_dir, common_dir, object_format: format.to_owned() })
    }

    pub(crate) fn head(&self) -> Result<String> {
        let head = Git::new(&self.git_dir, "rev-parse").args(["--verify", "HEAD"]).run();
        let empty = |_| repository_error(format!("{} has no commit", self.git_dir.display()));
        Ok(head.map_err(empty)?.trim().to_owned())
    }
}

/// The Git folder of a clone, bare or not. Git also takes a `.git` file that points to one.
fn git_dir(clone: &Path) -> Option<PathBuf> {
    let is_bare = || clone.join("HEAD").is_file() && clone.join("objects").is_dir();
    Some(clone.join(".git"))
        .filter(|inner| inner.exists())
        .or_else(|| is_bare().then(|| clone.into()))
}
