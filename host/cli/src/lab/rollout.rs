//! `rollout`: groups of episodes for a trainer.

use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;
use std::sync::mpsc;

use anyhow::{Context, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use codegrep::Event;
use codegrep::support::text::printable_json;
use codegrep_lab::rollout::{Group, Layer, Play, Played, Reward, Rollout, Rules, Sampling, Scale};
use serde::Deserialize;
use tokio::runtime::Runtime;

use crate::exit::{Exit, note};
use crate::find::search::{Search, SearchArgs};
use crate::lab::task_args::TaskArgs;

pub(crate) const EXAMPLES: &str = "\
Examples:
  codegrep rollout tasks.jsonl --source ~/clones --model ./exported --max-tasks 2 > groups.jsonl
  codegrep rollout step.jsonl --model http://127.0.0.1:8000/v1 --tokenizer ./checkpoint \\
      --top-p 0.9 --top-k 50 --seed 17
  codegrep rollout step.jsonl --model ./exported --policy codescout --reward codescout

It prints one line of JSON for each task. The exit status is 0 if any episode was kept, or else 2.";

const REWARDS: &[(&str, Reward)] =
    &[("v1", Reward::V1), ("v2", Reward::V2), ("v3", Reward::V3), ("codescout", Reward::CodeScout)];
const LAYERS: &[(&str, Layer)] =
    &[("advantage", Layer::Advantage), ("reward", Layer::Reward), ("off", Layer::Off)];
const SCALES: &[(&str, Scale)] = &[("group", Scale::Group), ("none", Scale::None)];

#[derive(clap::Args)]
#[command(
    mut_arg("policy", |policy| policy.default_value("codegrep").help("The policy that is played")),
    mut_arg("model", |model| model.required(true)),
    mut_arg("timeout", |timeout| timeout.default_value("3600").help("Leave out an episode that takes longer")),
    mut_arg("seed", |seed| seed.help("With a task's id and an index, this gives an episode its seed")),
)]
pub(crate) struct RolloutArgs {
    #[command(flatten)]
    tasks: TaskArgs,

    /// Episodes of each task
    #[arg(long, value_name = "N", default_value = "8")]
    group_size: NonZeroUsize,

    /// Tasks to run at once, each with all its episodes
    #[arg(long, short, value_name = "N", default_value = "64")]
    jobs: NonZeroUsize,

    /// One of CodeGrep's three rewards, or CodeScout's
    #[arg(long, default_value = "v3", value_parser = one_of(REWARDS), ignore_case = true)]
    reward: Reward,

    /// What the efficiency factor multiplies [default: as in the reward's paper]
    #[arg(long, value_name = "LAYER", value_parser = one_of(LAYERS), ignore_case = true)]
    efficiency: Option<Layer>,

    /// Divide advantages by the group's deviation, or not [default: as in the reward's paper]
    #[arg(long, value_parser = one_of(SCALES), ignore_case = true)]
    scale: Option<Scale>,

    /// Add 1 to the reward of an episode of exactly N turns
    #[arg(long, value_name = "N")]
    bonus_turns: Option<u32>,

    /// Sample every reply at this temperature; 0 is greedy
    #[arg(long, value_name = "T", default_value_t = 1.0, allow_negative_numbers = true)]
    temperature: f32,

    /// Sample from the likeliest tokens that hold this share of the probability
    #[arg(long, value_name = "P", default_value_t = 1.0, allow_negative_numbers = true)]
    top_p: f32,

    /// Sample from this many tokens; 0 keeps all
    #[arg(long, value_name = "K", default_value_t = 0)]
    top_k: u32,

    /// Keep the policy's constraints on a local model's replies, as for a warm start
    #[arg(long, conflicts_with = "tokenizer")]
    constrained: bool,

    /// Refuse a policy further conversations; with 1, each episode is one sequence
    #[arg(long, value_name = "N")]
    max_conversations: Option<NonZeroUsize>,

    #[command(flatten)]
    search: SearchArgs,
}

impl RolloutArgs {
    pub(crate) fn run(mut self) -> anyhow::Result<Exit> {
        let engine = self.search.for_tasks()?;
        let (rules, sampling) = (self.rules(), self.sampling()?);
        let (tasks, clones) = self.tasks.open()?;
        // Each episode holds a socket and some folders.
        codegrep::support::allow_more_open_files();
        let runtime = Runtime::new()?;
        let search = runtime.block_on(self.search.resolve())?;
        for name in ["temperature", "top-p", "top-k"] {
            ensure!(!search.settings.contains_key(name), "give --{name} in place of --set {name}");
        }
        let described = search.describe();
        ensure!(
            described["model"]["server"].is_null() || !described["model"]["tokenizer"].is_null(),
            "a server gives exact tokens only with --tokenizer DIR, the model's own folder"
        );
        let rollout = Rollout {
            clones: &clones,
            engine: &engine,
            jobs: self.jobs,
            group_size: self.group_size,
            seed: search.seed,
            model: search.loaded.language().context("--model must be a language model")?,
            sampling,
            rules,
            policy: search.policy.id().clone(),
            play: &|episode| runtime.block_on(play(&self.search, &search, episode)),
        };

        let mut out = BufWriter::new(io::stdout().lock());
        let mut tally = Tally::default();
        rollout.run(&tasks, |group| {
            tally.add(&group);
            writeln!(out, "{}", printable_json(&serde_json::to_string(&group)?))?;
            out.flush()
        })?;
        tally.report()
    }

    fn rules(&self) -> Rules {
        let usual = Rules::of(self.reward);
        Rules {
            efficiency: self.efficiency.unwrap_or(usual.efficiency),
            scale: self.scale.unwrap_or(usual.scale),
            bonus_turns: self.bonus_turns,
            ..usual
        }
    }

    fn sampling(&self) -> anyhow::Result<Sampling> {
        let Self { temperature, top_p, top_k, constrained, max_conversations, .. } = *self;
        ensure!((0.0..=2.0).contains(&temperature), "--temperature must be from 0 to 2");
        ensure!(top_p > 0.0 && top_p <= 1.0, "--top-p must be above 0, and at most 1");
        Ok(Sampling { temperature, top_p, top_k, constrained, max_conversations })
    }
}

fn one_of<T: Copy + Send + Sync>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|(name, _)| *name)).map(move |given| {
        let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&given));
        chosen.expect("only these names are let through").1
    })
}

async fn play(flags: &SearchArgs, search: &Search, play: Play<'_>) -> Played {
    let (sender, events) = mpsc::channel();
    let request = search.request(play.issue, play.base).seed(play.seed).code_bytes(0);
    // The receiver outlives the search.
    let request = request.on_event(move |event| drop(sender.send(event)));
    let find =
        async { flags.builder().model(play.model).build()?.find(&search.policy, request).await };
    Played { answer: find.await, calls: calls(events.try_iter()) }
}

/// The model's calls as the policy counts them, or else the policy's own calls on the repository.
/// One shell command is many of those.
fn calls(events: impl Iterator<Item = Event>) -> u32 {
    #[derive(Deserialize)]
    struct ByTurn {
        calls: Vec<u32>,
    }
    let (mut stated, mut made) = (None, 0);
    for event in events {
        match event {
            Event::Searching { calls, .. } => made += calls as u32,
            Event::Record { name, json, .. } if name == "episode" => {
                stated = serde_json::from_str::<ByTurn>(&json).ok().or(stated);
            }
            _ => {}
        }
    }
    stated.map_or(made, |by_turn| by_turn.calls.into_iter().fold(0, u32::saturating_add))
}

#[derive(Default)]
struct Tally {
    kept: usize,
    left_out: usize,
    first_cause: Option<String>,
    first_warning: Option<String>,
}

impl Tally {
    fn add(&mut self, group: &Group) {
        self.kept += group.episodes.len();
        self.left_out += group.left_out.len();
        let id = &group.instance_id;
        if let Some(first) = group.left_out.first() {
            self.first_cause.get_or_insert_with(|| format!("{id}: {}", first.cause));
        }
        if let Some(first) = group.warnings.first() {
            self.first_warning.get_or_insert_with(|| format!("{id}: {first}"));
        }
    }

    fn report(self) -> anyhow::Result<Exit> {
        if let Some(warning) = self.first_warning {
            note(format_args!("there were warnings, such as {warning}"));
        }
        let (left_out, all) = (self.left_out, self.left_out + self.kept);
        match self.first_cause {
            Some(cause) if self.kept == 0 => bail!("every episode was left out, such as {cause}"),
            Some(cause) => {
                note(format_args!("{left_out} of {all} episodes were left out, such as {cause}"));
            }
            None => {}
        }
        Ok(Exit::Results)
    }
}
