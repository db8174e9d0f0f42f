//! The flags that name a judge and its cache.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Context;
use codegrep::support::{digest, folders};
use codegrep_lab::mine::Judge;

use crate::model::ModelArgs;

const HELP: &str = "The model that judges each view: a name, a folder, or a server's URL";

#[derive(clap::Args)]
#[command(mut_arg("model", |model| model.long("judge").help(HELP)))]
pub(super) struct JudgeArgs {
    #[command(flatten)]
    judge: ModelArgs,

    /// Keep the judge's verdicts in this file [default: in the cache folder]
    #[arg(long, value_name = "FILE", requires = "model")]
    cache: Option<PathBuf>,

    /// Verdicts to ask for at once
    #[arg(long, short, value_name = "N", default_value = "8")]
    jobs: NonZeroUsize,
}

impl JudgeArgs {
    pub(super) async fn load(&self) -> anyhow::Result<Option<Judge>> {
        let Some(choice) = self.judge.choice() else { return Ok(None) };
        let model = self.judge.load().await?.language();
        let model = model.context("the judge must be a language model, not an embedding model")?;
        let identity = choice.identify().await?;
        let name = digest(identity.to_string().as_bytes()).replace("sha256:", "") + ".jsonl";
        let cache =
            self.cache.clone().or_else(|| Some(folders::cache()?.join("verdicts").join(name)));
        let cache = cache.context("there is no cache folder; give --cache")?;
        Ok(Some(Judge::new(model, identity, &cache, self.jobs)?))
    }
}
