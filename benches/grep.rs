//! The measurements behind `benches/grep`. Each is a ratio to a peer, and the two sides take turns,
//! so that other load on the machine slows both alike.

use std::collections::BTreeSet;
use std::error::Error;
use std::io;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use codegrep_core::call::{
    Call, Changes, Commits, Glob, Grep, Outcome, Outline, Read, Selection, Term, Terms,
};
use codegrep_core::{Cancel, Limits, text};
use codegrep_repo::Repo;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// From a rare literal to patterns with no literal at all, and from few lines to very many.
const PATTERNS: [&str; 8] = [
    "get_queryset",
    "import",
    r"class \w+Error\(",
    "(?i)deprecat",
    r"def (save|delete|clean)\(",
    r"\bTODO\b|\bFIXME\b",
    r"^\s*raise \w+",
    r"[A-Z]{4,}_[A-Z]{4,}",
];
const SINGLE_TARGET: f64 = 1.25;
const TURN_TARGET: f64 = 0.5;
const SOURCE_GLOB: &str = "*.{py,js,ts,tsx,rs,go,java,c,cc,cpp,h,rb,php,cs}";

struct Bench {
    checkout: PathBuf,
    codegrep: PathBuf,
    ripgrep: PathBuf,
    rounds: usize,
}

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [checkout, codegrep, ripgrep, rounds] = arguments.as_slice() else {
        return Err("usage: grep-bench CHECKOUT CODEGREP RIPGREP ROUNDS".into());
    };
    let bench = Bench {
        checkout: checkout.into(),
        codegrep: codegrep.into(),
        ripgrep: ripgrep.into(),
        rounds: rounds.parse::<usize>()?.max(1),
    };
    let version = Command::new(ripgrep).arg("--version").output();
    let version = version.map_err(|error| format!("cannot run {ripgrep}: {error}"))?.stdout;
    let version = String::from_utf8(version)?;
    println!("{}; medians of {} rounds\n", version.lines().next().unwrap_or(ripgrep), bench.rounds);
    println!("{:<48}{:>10}{:>10}{:>8}{:>8}", "", "codegrep", "peer", "ratio", "target");

    let met = bench.single_greps()? & bench.turn_of_greps()?;
    bench.other_calls()?;
    Ok(if met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Bench {
    fn single_greps(&self) -> Result<bool> {
        let mut met = true;
        for pattern in PATTERNS {
            let ours = || self.command(&self.codegrep, &["grep", "--max-matches", "0", pattern]);
            let theirs = || self.ripgrep(&["-n", "--no-heading", "-e", pattern]);
            let (our_lines, their_lines) = (sorted_lines(ours())?, sorted_lines(theirs())?);
            // A line with a secret is compared by its place alone.
            let masked: BTreeSet<_> = our_lines
                .iter()
                .filter(|line| line.contains("[REDACTED]"))
                .map(|line| place(line))
                .collect();
            let [our_set, their_set] = [&our_lines, &their_lines].map(|lines| {
                let lines = lines
                    .iter()
                    .map(|line| if masked.contains(place(line)) { place(line) } else { line });
                lines.collect::<BTreeSet<_>>()
            });
            if let Some(line) = our_set.symmetric_difference(&their_set).next() {
                println!("the lines differ, as in {line:?}");
                met = false;
            }
            let label = format!("grep {pattern} ({} lines)", our_lines.len());
            met &= self.compare(&label, Some(SINGLE_TARGET), || run(ours()), || run(theirs()))?;
        }
        Ok(met)
    }

    fn turn_of_greps(&self) -> Result<bool> {
        let uncut =
            |pattern| Grep { max_matches: None, max_line_bytes: None, ..Grep::new(pattern) };
        let calls = PATTERNS.map(|pattern| Call::Grep(uncut(pattern)));
        let theirs = |pattern| run(self.ripgrep(&["-n", "--no-heading", "-e", pattern]));
        self.compare(
            "one turn of all 8, to 8 ripgrep runs",
            Some(TURN_TARGET),
            || self.turn(&calls).map(drop),
            || PATTERNS.into_iter().try_for_each(theirs),
        )
    }

    /// Calls of the size that the default policy makes. They have no target.
    fn other_calls(&self) -> Result<()> {
        let scan = || run(self.ripgrep(&["-c", PATTERNS[0]]));
        let sources = self.sources_by_size()?;
        let terms = [Call::Terms(self.terms_from(&sources)?)];
        self.compare("600 terms, to one rg -c", None, || self.turn(&terms).map(drop), scan)?;

        let paths = sources.iter().step_by(10).take(30).cloned().collect();
        let outline = [Call::Outline(Outline { paths })];
        self.compare(
            "30 large outlines, to one rg -c",
            None,
            || self.turn(&outline).map(drop),
            scan,
        )?;

        let log = [Call::Commits(Commits::new(10_000))];
        let Some(Outcome::Commits(found)) = self.turn(&log)?.pop() else { unreachable!() };
        let commits = u32::try_from(found.commits.len())?;
        if commits == 0 {
            return Ok(());
        }
        let git_log = |options: &[&str]| run(self.command("git", &[&["log"], options].concat()));
        self.compare(
            &format!("{commits} messages, to git log"),
            None,
            || self.turn(&log).map(drop),
            || git_log(&["-10000", "--format=%H%B"]),
        )?;
        let changes = [Call::Changes(Changes::new((0..commits.min(500)).collect()))];
        self.compare(
            &format!("{} changes, to git log --name-only", commits.min(500)),
            None,
            || self.turn(&changes).map(drop),
            || git_log(&["-500", "--format=", "--name-only", "--no-renames"]),
        )?;
        Ok(())
    }

    /// The largest first.
    fn sources_by_size(&self) -> Result<Vec<String>> {
        let Some(Outcome::Glob(mut found)) =
            self.turn(&[Call::Glob(Glob::new(SOURCE_GLOB))])?.pop()
        else {
            unreachable!()
        };
        found.entries.sort_by_key(|entry| std::cmp::Reverse(entry.bytes));
        Ok(found.entries.into_iter().map(|entry| entry.path).collect())
    }

    /// Takes words and phrases from the checkout's own code, so that they hit as an issue's do.
    fn terms_from(&self, sources: &[String]) -> Result<Terms> {
        let mut terms = Vec::new();
        let mut seen = BTreeSet::new();
        for path in sources.iter().skip(20) {
            let read = [Call::Read(Read { path: path.clone(), lines: None })];
            let Some(Outcome::Read(file)) = self.turn(&read)?.pop() else { unreachable!() };
            let words: Vec<_> =
                file.text.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
            let words: Vec<_> = words.into_iter().filter(|word| word.len() > 2).collect();
            for run in words.windows(4).filter(|run| seen.insert(run[0].to_lowercase())) {
                let word = run[0];
                let forms = [format!("{word}s"), format!("{word}ing"), format!("def {word}")];
                let spellings = forms.into_iter().chain([word.to_owned(), run.join(" ")]).collect();
                terms.push(Term { spellings, whole: terms.len() % 2 == 0 });
            }
            if terms.len() >= 600 {
                break;
            }
        }
        terms.truncate(600);
        let selection = Selection { globs: vec![SOURCE_GLOB.to_owned()], ..Selection::default() };
        Ok(Terms { terms, selection, with_places: false, keep: None })
    }

    /// A whole request: nothing is kept from one to the next.
    fn turn(&self, calls: &[Call]) -> Result<Vec<Outcome>> {
        let repo = Repo::open(&self.checkout, None, &Limits::default(), &[], &Cancel::default())?;
        repo.run(calls, &Cancel::default()).into_iter().map(|result| Ok(result?)).collect()
    }

    fn ripgrep(&self, arguments: &[&str]) -> Command {
        self.command(
            &self.ripgrep,
            &[&["--no-config", "--hidden", "-g", "!.git"], arguments].concat(),
        )
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.checkout).stdin(Stdio::null());
        command
    }

    /// Prints one row, and says whether it meets its target.
    fn compare(
        &self,
        label: &str,
        target: Option<f64>,
        ours: impl Fn() -> Result<()>,
        theirs: impl Fn() -> Result<()>,
    ) -> Result<bool> {
        let sides: [&dyn Fn() -> Result<()>; 2] = [&ours, &theirs];
        let mut times = [Vec::new(), Vec::new()];
        for round in 0..self.rounds {
            for side in [round % 2, 1 - round % 2] {
                let start = Instant::now();
                sides[side]()?;
                times[side].push(start.elapsed());
            }
        }
        let [ours, theirs] = times.map(median_milliseconds);
        let ratio = ours / theirs;
        let is_met = target.is_none_or(|target| ratio <= target);
        let target = target.map_or(String::new(), |target| format!("{target:>8.2}"));
        let verdict = if is_met { "" } else { "  MISSED" };
        println!("{label:<48}{ours:>7.1} ms{theirs:>7.1} ms{ratio:>8.2}{target}{verdict}");
        Ok(is_met)
    }
}

fn median_milliseconds(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}

/// Reads the output through a pipe, as a caller would.
fn run(mut command: Command) -> Result<()> {
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    io::copy(&mut child.stdout.take().ok_or("no pipe")?, &mut io::sink())?;
    match child.wait()?.code() {
        Some(0 | 1) => Ok(()),
        _ => Err(format!("{command:?} failed").into()),
    }
}

/// ripgrep prints a file's own bytes and line endings, in no fixed order.
fn sorted_lines(mut command: Command) -> Result<Vec<String>> {
    let output = command.output()?.stdout;
    let mut lines: Vec<_> = text::decode(&output).lines().map(str::to_owned).collect();
    lines.sort();
    Ok(lines)
}

/// The `path:number` that a line starts with.
fn place(line: &str) -> &str {
    &line[..line.match_indices(':').nth(1).map_or(line.len(), |(at, _)| at)]
}
