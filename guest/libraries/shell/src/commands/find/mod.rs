//! `find`.

mod expression;

use self::expression::{Expression, Plan, Test};
use super::spawn;
use super::xargs::fill;
use crate::failure::{Exit, Failure};
use crate::session::Session;
use crate::tree::{Node, Tree};

/// A `-exec ... +` command runs when it has gathered this many paths.
const MAX_GATHERED_PATHS: usize = 50_000;

pub(super) fn find(session: &mut Session, words: &[String]) -> Exit {
    // The tree has no links to follow.
    let words = &words[words.iter().take_while(|w| matches!(&***w, "-H" | "-L" | "-P")).count()..];
    let is_path = |word: &&String| !word.starts_with('-') && !matches!(word.as_str(), "(" | "!");
    let (paths, words) = words.split_at(words.iter().take_while(is_path).count());
    let plan = expression::parse(session, words)?;
    let paths = if paths.is_empty() { &[".".to_owned()] } else { paths };
    let mut starts = Vec::new();
    for path in paths {
        starts.push((path, session.locate(path)?));
    }

    let tree = session.repository.tree()?;
    // A rehearsal tells the repository which files the commands will be given.
    let rehearsals: &[bool] = if plan.commands.is_empty() { &[false] } else { &[true, false] };
    let mut status = 0;
    for &rehearsal in rehearsals {
        let mut walk = Walk::new(session, &tree, &plan, rehearsal);
        for (path, start) in &starts {
            match start {
                Ok(top) => walk.visit_all(*top, path)?,
                Err(_) if rehearsal => {}
                Err(problem) => {
                    walk.session.complain(&format!("‘{path}’: {problem}"));
                    walk.failed = true;
                }
            }
        }
        (0..plan.commands.len()).try_for_each(|command| walk.run_gathered(command))?;
        status = i32::from(walk.failed);
    }
    Ok(status)
}

struct Walk<'a> {
    session: &'a mut Session,
    tree: &'a Tree,
    plan: &'a Plan,
    /// Nothing is printed or run.
    rehearsal: bool,
    /// The paths that wait for each command.
    gathered: Vec<Vec<String>>,
    pruned: bool,
    quit: bool,
    failed: bool,
}

impl<'a> Walk<'a> {
    fn new(session: &'a mut Session, tree: &'a Tree, plan: &'a Plan, rehearsal: bool) -> Self {
        let gathered = vec![Vec::new(); plan.commands.len()];
        Self { session, tree, plan, rehearsal, gathered, pruned: false, quit: false, failed: false }
    }

    fn visit_all(&mut self, top: Node, spelling: &str) -> Result<(), Failure> {
        let (tree, plan) = (self.tree, self.plan);
        tree.walk(top, |node, depth| {
            self.session.spend(1)?;
            self.quit |= self.session.streams.is_full();
            self.pruned = false;
            if depth >= plan.min_depth {
                self.holds(&plan.expression, node, &tree.spell(node, top, spelling))?;
            }
            Ok(depth < plan.max_depth && !self.pruned && !self.quit)
        })
    }

    fn holds(&mut self, expression: &Expression, node: Node, path: &str) -> Result<bool, Failure> {
        if self.quit {
            return Ok(false);
        }
        match expression {
            Expression::Test(test) => return Ok(self.passes(test, node, path)),
            Expression::Not(inner) => return Ok(!self.holds(inner, node, path)?),
            Expression::All(parts) | Expression::Any(parts) => {
                let decisive = matches!(expression, Expression::Any(_));
                for part in parts {
                    if self.holds(part, node, path)? == decisive {
                        return Ok(decisive);
                    }
                }
                return Ok(!decisive);
            }
            Expression::Prune => self.pruned = true,
            Expression::Quit => self.quit = !self.rehearsal,
            Expression::Print(_) if self.rehearsal => {}
            Expression::Print(end) => self.session.streams.print(&format!("{path}{end}")),
            Expression::Run(_) if self.rehearsal => self.session.repository.expect([node]),
            Expression::Run(command) => return self.run(*command, path),
        }
        Ok(true)
    }

    fn passes(&self, test: &Test, node: Node, path: &str) -> bool {
        match test {
            Test::Always(outcome) => *outcome,
            Test::Glob { glob, whole_path, ignore_case } => {
                let name = path.rsplit('/').find(|name| !name.is_empty()).unwrap_or(path);
                let text = if *whole_path { path } else { name };
                if *ignore_case { glob.matches(&text.to_lowercase()) } else { glob.matches(text) }
            }
            Test::Regex(regex) => regex.is_match(path),
            Test::Type(letters) => letters.contains(if node.is_folder { 'd' } else { 'f' }),
            Test::Size { order, count, unit } => {
                self.tree.bytes(node).div_ceil(*unit).cmp(count) == *order
            }
            Test::Empty => self.tree.bytes(node) == 0,
        }
    }

    fn run(&mut self, index: usize, path: &str) -> Result<bool, Failure> {
        let command = &self.plan.commands[index];
        if !command.gathers {
            return Ok(spawn(self.session, &fill(&command.words, "{}", path)?)? == 0);
        }
        self.gathered[index].push(path.to_owned());
        if self.gathered[index].len() == MAX_GATHERED_PATHS {
            self.run_gathered(index)?;
        }
        Ok(true)
    }

    fn run_gathered(&mut self, index: usize) -> Result<(), Failure> {
        if !self.gathered[index].is_empty() {
            let mut words = self.plan.commands[index].words.clone();
            words.append(&mut self.gathered[index]);
            self.failed |= spawn(self.session, &words)? != 0;
        }
        Ok(())
    }
}
