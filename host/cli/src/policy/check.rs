//! Describes a policy, and tries it on the sample.

use std::io::{self, Write};

use anyhow::Context;
use clap::Arg;
use codegrep::support::text::{printable, printable_json};
use codegrep::{Answer, Capability, Error, ErrorKind, Event};
use serde::Serialize;

use super::sample;
use crate::exit::{Exit, note};
use crate::find::search::{Search, SearchArgs};

#[derive(clap::Args)]
#[command(mut_arg("policy", positional))]
pub(crate) struct Check {
    /// Print the report as one line of JSON
    #[arg(long)]
    json: bool,

    #[command(flatten, next_help_heading = "Search")]
    search: SearchArgs,
}

/// What other commands take as `--policy` is the subject here.
fn positional(policy: Arg) -> Arg {
    policy.long(None).required(true).help_heading(None)
}

#[derive(Serialize)]
struct Report<'a> {
    name: &'a str,
    digest: &'a str,
    interface: String,
    capabilities: Vec<Capability>,
    sample: Trial,
}

/// It has either an answer or an error.
#[derive(Serialize)]
struct Trial {
    query: &'static str,
    expected: &'static str,
    answer: Option<Answer>,
    error: Option<Error>,
}

impl Check {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let search = self.search.resolve().await?;
        let policy = &search.policy;
        let report = Report {
            name: &policy.id().name,
            digest: &policy.id().digest,
            interface: policy.interface_version(),
            capabilities: Capability::ALL.iter().copied().filter(|c| policy.imports(*c)).collect(),
            sample: try_sample(&search).await?,
        };
        let json = || serde_json::to_string(&report).map(|it| printable_json(&it).into_owned());
        let text = if self.json { json()? } else { report.text() };
        writeln!(io::stdout(), "{text}")?;

        for warning in report.sample.answer.iter().flat_map(|answer| &answer.warnings) {
            note(format_args!("warning: {warning}"));
        }
        match report.sample.error {
            None => Ok(Exit::Results),
            Some(error) if error.kind() == ErrorKind::PolicyFailed && lacks_model(&search) => {
                note(format_args!("{error}"));
                note("it wants a model, and has none; give --model to try it with one");
                Ok(Exit::NoResults)
            }
            Some(error) => Err(error.into()),
        }
    }
}

async fn try_sample(search: &Search) -> anyhow::Result<Trial> {
    let root = sample::repository().context("cannot write the sample repository")?;
    let request = search.request(sample::QUERY, root.path().into()).on_event(|event| {
        if let Event::Log(line) = event {
            note(format_args!("log: {line}"));
        }
    });
    let (answer, error) = match search.engine.find(&search.policy, request).await {
        Ok(answer) => (Some(answer), None),
        // The message may be the policy's own.
        Err(error) => (None, Some(Error::new(error.kind(), printable(&error.to_string())))),
    };
    Ok(Trial { query: sample::QUERY, expected: sample::EXPECTED, answer, error })
}

fn lacks_model(search: &Search) -> bool {
    let wants = [Capability::Model, Capability::Embed].map(|model| search.policy.imports(model));
    wants.contains(&true) && search.describe()["model"].is_null()
}

impl Report<'_> {
    fn text(&self) -> String {
        let rows = [
            ("name", printable(self.name).into_owned()),
            ("digest", self.digest.to_owned()),
            ("interface", format!("codegrep:policy@{}", self.interface)),
            ("capabilities", list(self.capabilities.iter().map(|wanted| wanted.name()))),
            ("sample", self.sample.query.to_owned()),
            ("expected", self.sample.expected.to_owned()),
            ("answer", self.sample.answer.as_ref().map_or("the run failed".to_owned(), summary)),
        ];
        rows.map(|(label, value)| format!("{label:<14}{value}")).join("\n")
    }
}

fn summary(answer: &Answer) -> String {
    let files = list(answer.files.iter().map(|file| file.path.as_str()));
    let status = format!("{:?}", answer.status).to_lowercase();
    let (confidence, usage) = (answer.confidence, answer.usage);
    format!(
        "{files} (status {status}, confidence {confidence:.2}, turns {}, calls {})",
        usage.turns, usage.calls
    )
}

fn list<'a>(items: impl Iterator<Item = &'a str>) -> String {
    let items: Vec<_> = items.collect();
    if items.is_empty() { "none".to_owned() } else { items.join(", ") }
}
