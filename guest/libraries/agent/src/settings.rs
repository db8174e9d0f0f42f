//! The operator's settings for a model policy.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use codegrep_guest::model::Options;
use codegrep_guest::{Failure, Request};

const ISSUE: &str = "{issue}";

/// When replies are held to the protocol's form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constrain {
    On,
    Off,
    /// After the first reply that neither calls a tool nor gives a usable answer.
    Auto,
}

/// What a protocol uses where the operator sets nothing.
pub struct Defaults {
    /// In both prompts, `{turns}`, `{calls}` and `{root}` are filled in.
    pub prompt: &'static str,
    /// The first user message, with `{issue}` where the query goes.
    pub task_prompt: &'static str,
    /// Where the model is told that the repository is.
    pub root: &'static str,
    pub turns: u32,
    pub calls: u32,
    pub max_tokens: u32,
    pub constrain: Constrain,
    pub temperature: f32,
    pub top_p: f32,
    pub top_k: u32,
}

pub struct Settings {
    pub(crate) prompt: String,
    pub(crate) before_issue: String,
    pub(crate) after_issue: String,
    pub(crate) root: &'static str,
    pub(crate) turns: u32,
    pub(crate) calls: u32,
    pub(crate) max_tokens: u32,
    pub(crate) constrain: Constrain,
    temperature: f32,
    top_p: f32,
    top_k: u32,
    thinking: bool,
}

impl Settings {
    /// Fails on a bad value, and if the operator has given no model or no files to search.
    pub fn read(request: &Request, defaults: &Defaults) -> Result<Self, Failure> {
        if !request.granted("model") {
            return Err("this policy needs a language model; give one with --model".into());
        }
        if !request.granted("files") {
            return Err("this policy needs the `files` capability".into());
        }
        let turns = number(request, "turns", defaults.turns, 1..=100)?;
        let calls = number(request, "calls", defaults.calls, 1..=64)?.min(request.calls_per_turn());
        let prompt = |name: &str, default: &str| {
            let text = request.setting(name).unwrap_or_else(|| default.to_owned());
            if text.trim().is_empty() {
                return Err(Failure::from(format!("setting `{name}` is empty")));
            }
            let text = text.trim_end().replace("{root}", defaults.root);
            Ok(text.replace("{turns}", &turns.to_string()).replace("{calls}", &calls.to_string()))
        };
        let task = prompt("task-prompt", defaults.task_prompt)?;
        let (before_issue, after_issue) = task
            .split_once(ISSUE)
            .filter(|(_, after)| !after.contains(ISSUE))
            .ok_or("setting `task-prompt` must hold `{issue}` once, where the query goes")?;

        let constrain = request.setting_or("constrain", defaults.constrain)?;
        let Switch(thinking) = request.setting_or("thinking", Switch(false))?;
        let constrain = match (thinking, constrain, request.setting("constrain")) {
            (true, Constrain::On, None) => Constrain::Auto,
            (true, Constrain::On, Some(_)) => {
                return Err("setting `constrain=on` leaves no room for `thinking=on`".into());
            }
            _ => constrain,
        };
        Ok(Self {
            prompt: prompt("prompt", defaults.prompt)?,
            before_issue: before_issue.to_owned(),
            after_issue: after_issue.to_owned(),
            root: defaults.root,
            turns,
            calls,
            max_tokens: number(request, "max-tokens", defaults.max_tokens, 1..=1 << 20)?,
            constrain,
            temperature: number(request, "temperature", defaults.temperature, 0.0..=2.0)?,
            top_p: number(request, "top-p", defaults.top_p, 0.01..=1.0)?,
            top_k: request.setting_or("top-k", defaults.top_k)?,
            thinking,
        })
    }

    pub(crate) fn options(&self, constrained: bool) -> Options {
        let options = Options::new();
        options.set_max_tokens(self.max_tokens);
        options.set_temperature(self.temperature);
        options.set_top_p(self.top_p);
        options.set_top_k(self.top_k);
        if self.thinking && !constrained {
            options.allow_thinking();
        }
        options
    }
}

fn number<T>(
    request: &Request,
    name: &str,
    default: T,
    range: RangeInclusive<T>,
) -> Result<T, Failure>
where
    T: FromStr<Err: Display> + PartialOrd + Display,
{
    let value = request.setting_or(name, default)?;
    if range.contains(&value) {
        return Ok(value);
    }
    let (least, most) = range.into_inner();
    Err(format!("setting `{name}={value}`: it must be from {least} to {most}").into())
}

struct Switch(bool);

impl FromStr for Switch {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "on" | "true" => Ok(Switch(true)),
            "off" | "false" => Ok(Switch(false)),
            _ => Err("it must be `on` or `off`"),
        }
    }
}

impl FromStr for Constrain {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse() {
            Ok(Switch(true)) => Ok(Constrain::On),
            Ok(Switch(false)) => Ok(Constrain::Off),
            Err(_) if text == "auto" => Ok(Constrain::Auto),
            Err(_) => Err("it must be `on`, `off` or `auto`"),
        }
    }
}
