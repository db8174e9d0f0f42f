//! From the paths that a command is given to files and their text.

use std::fmt;
use std::rc::Rc;

use crate::failure::Refusal;
use crate::session::Session;
use crate::streams::{Input, MAX_PIPE_BYTES};
use crate::tree::Node;

pub(crate) const NULL_DEVICE: &str = "/dev/null";

/// Why one operand cannot be used. The command goes on with the others.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Problem {
    Missing,
    NotAFolder,
    IsAFolder,
    /// The host gives no text for it.
    Unreadable(String),
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Problem::Missing => "No such file or directory",
            Problem::NotAFolder => "Not a directory",
            Problem::IsAFolder => "Is a directory",
            Problem::Unreadable(why) => why,
        })
    }
}

#[derive(Clone)]
pub(crate) enum Source {
    Node(Node),
    Stream(Rc<str>),
    Bad(Problem),
}

pub(crate) struct Operand {
    /// As written; `-` for standard input.
    pub(crate) name: String,
    pub(crate) source: Source,
}

impl Session {
    /// Finds a path in the repository, and refuses one that ends outside it.
    pub(crate) fn locate(&mut self, path: &str) -> Result<Result<Node, Problem>, Refusal> {
        self.look_up(path)?.ok_or_else(|| {
            let root = &self.root;
            Refusal::new(format!("{path}: Permission denied; only paths under {root} can be read"))
        })
    }

    /// Finds a path in the repository; `None` if it ends outside.
    pub(crate) fn look_up(&mut self, path: &str) -> Result<Option<Result<Node, Problem>>, Refusal> {
        let tree = self.repository.tree()?;
        let root: Vec<_> = self.root.split('/').filter(|name| !name.is_empty()).collect();
        let start = if path.starts_with('/') { "" } else { &self.cwd };
        let mut names: Vec<_> = start.split('/').filter(|name| !name.is_empty()).collect();
        let node = |names: &[&str]| Some(tree.find(&names.strip_prefix(&root[..])?.join("/")));
        let mut problem = path.is_empty().then_some(Problem::Missing);
        for name in path.split('/') {
            // As in a real file system, `missing/..` and `file/` are errors.
            problem = problem.or_else(|| match node(&names)? {
                None => Some(Problem::Missing),
                Some(node) => (!node.is_folder).then_some(Problem::NotAFolder),
            });
            match name {
                "" | "." => {}
                ".." => drop(names.pop()),
                _ => names.push(name),
            }
        }
        Ok(node(&names).map(|node| problem.map_or(node.ok_or(Problem::Missing), Err)))
    }

    /// Opens each name, or standard input if there is none.
    pub(crate) fn open(&mut self, names: &[String]) -> Result<Vec<Operand>, Refusal> {
        if names.is_empty() {
            return Ok(vec![Operand { name: "-".to_owned(), source: self.take_input()? }]);
        }
        let open_one = |name: &String| {
            let source = match name.as_str() {
                "-" => self.take_input()?,
                NULL_DEVICE => Source::Stream(Rc::from("")),
                path => self.locate(path)?.map_or_else(Source::Bad, Source::Node),
            };
            Ok(Operand { name: name.clone(), source })
        };
        names.iter().map(open_one).collect()
    }

    /// Like [`Self::open`], for a command that will read every operand.
    pub(crate) fn open_to_read(&mut self, names: &[String]) -> Result<Vec<Operand>, Refusal> {
        let operands = self.open(names)?;
        self.repository.expect(operands.iter().filter_map(|operand| match operand.source {
            Source::Node(node) => Some(node),
            _ => None,
        }));
        Ok(operands)
    }

    pub(crate) fn read(&mut self, operand: &Operand) -> Result<Result<Rc<str>, Problem>, Refusal> {
        Ok(match &operand.source {
            Source::Node(node) if node.is_folder => Err(Problem::IsAFolder),
            Source::Node(file) => self.repository.read(*file)?.map_err(Problem::Unreadable),
            Source::Stream(text) => Ok(Rc::clone(text)),
            Source::Bad(problem) => Err(problem.clone()),
        })
    }

    /// The lines of all the operands, and the last problem met. `describe` words a problem.
    pub(crate) fn read_lines(
        &mut self,
        names: &[String],
        describe: fn(&str, &Problem) -> String,
    ) -> Result<(String, Option<Problem>), Refusal> {
        let (mut all, mut last_problem) = (String::new(), None);
        for operand in self.open_to_read(names)? {
            match self.read(&operand)? {
                Ok(text) if all.len() + text.len() > MAX_PIPE_BYTES => {
                    return Err(Refusal::new("too much input; name fewer files, or use rg"));
                }
                Ok(text) => {
                    let unended = !all.is_empty() && !all.ends_with('\n');
                    all.extend([if unended { "\n" } else { "" }, &text]);
                }
                Err(problem) => {
                    self.complain_of(&problem, &describe(&operand.name, &problem));
                    last_problem = Some(problem);
                }
            }
        }
        Ok((all, last_problem))
    }

    /// Reports a problem where it cannot be hidden, if the real program would not have had it.
    pub(crate) fn complain_of(&mut self, problem: &Problem, message: &str) {
        match problem {
            Problem::Unreadable(_) => {
                self.streams.notice_of_file(&format!("{}: {message}", self.program()))
            }
            _ => self.complain(message),
        }
    }

    fn take_input(&mut self) -> Result<Source, Refusal> {
        let source = match &self.streams.input {
            Input::Terminal => {
                return Err(Refusal::new(
                    "would wait for input; name a file, or pipe text into it",
                ));
            }
            Input::Null => return Ok(Source::Stream(Rc::from(""))),
            Input::File(file) => Source::Node(*file),
            Input::Pipe(text) => Source::Stream(Rc::clone(text)),
        };
        self.streams.input = Input::Pipe(Rc::from(""));
        Ok(source)
    }
}

/// How most programs word a problem.
pub(crate) fn plainly(name: &str, problem: &Problem) -> String {
    format!("{name}: {problem}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{Memory, seeded};

    fn session() -> Session {
        Session::new("/w/repo/", Box::new(Memory::new([("a/a/f", ""), ("a/f", ""), ("f", "")])))
    }

    #[test]
    fn a_path_may_leave_the_root_only_to_come_back() {
        let mut session = session();
        assert_eq!(session.locate("../repo/a/f"), session.locate("a/f"));
        for outside in ["..", "/", "/w", "/w/repo2/f", "a/../../f", "missing/../../../etc"] {
            assert!(session.locate(outside).is_err(), "{outside}");
        }
    }

    #[test]
    fn every_step_of_a_path_must_be_a_folder() {
        let mut session = session();
        assert_eq!(session.locate("missing/../f"), Ok(Err(Problem::Missing)));
        assert_eq!(session.locate("f/"), Ok(Err(Problem::NotAFolder)));
        assert_eq!(session.locate(""), Ok(Err(Problem::Missing)));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_path_is_refused_exactly_if_it_ends_outside(path in "/?((\\.\\.?|a|w|repo)//?){0,6}f") {
            let mut end = std::path::PathBuf::from("/");
            for part in std::path::Path::new("/w/repo").join(&path).iter() {
                if part == ".." { end.pop(); } else { end.push(part); }
            }
            let mut session = session();
            let located = session.locate(&path);
            prop_assert_eq!(located.is_ok(), end.starts_with("/w/repo"));
            if let Ok(Ok(node)) = located {
                let found = format!("/w/repo/{}", session.repository.tree().unwrap().path(node));
                prop_assert_eq!(end.to_str().unwrap(), found);
            }
        }
    }
}
