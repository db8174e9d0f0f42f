//! From a command line to the part of bash's syntax that this shell runs.
//!
//! The whole line is checked before any of it runs.

pub(crate) mod braces;
mod expand;
pub(crate) mod word;

use rable::{ListOperator, Node, NodeKind};

pub(crate) use self::expand::expand;
use self::word::Word;
use crate::failure::Refusal;
use crate::operands::NULL_DEVICE;

const MAX_LINE_BYTES: usize = 16 << 10;
const MAX_OPENERS: usize = 128;
const MAX_SEPARATORS: usize = 256;
const MAX_SUBSTITUTIONS: usize = 8;
/// Each level may hold a full pipe.
const MAX_GROUP_DEPTH: usize = 4;

pub(crate) type Script = Vec<Step>;

pub(crate) struct Step {
    pub(crate) condition: Condition,
    pub(crate) negated: bool,
    pub(crate) pipeline: Vec<Command>,
}

#[derive(Clone, Copy)]
pub(crate) enum Condition {
    Always,
    AfterSuccess,
    AfterFailure,
}

pub(crate) struct Command {
    pub(crate) body: Body,
    pub(crate) redirects: Vec<Redirect>,
}

pub(crate) enum Body {
    Simple(Vec<Word>),
    Group(Script),
    Subshell(Script),
}

pub(crate) enum Redirect {
    Input(String),
    Discard(Stream),
    Join { from: Stream, to: Stream },
}

#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Output,
    Errors,
}

pub(crate) fn parse(line: &str) -> Result<Script, Refusal> {
    check_size(line)?;
    let nodes = rable::parse(line, false).map_err(|error| match error.message() {
        message if message.starts_with("syntax error") => Refusal::new(message),
        message => Refusal::new(format!("syntax error: {message}")),
    })?;
    let mut script = Script::new();
    for node in &nodes {
        add_steps(&mut script, node, Condition::Always, 0)?;
    }
    Ok(script)
}

/// The parser recurses, and parses a substitution again at each level around it. These counts
/// ignore quotes, so they bound its stack and its time however the line is read.
fn check_size(line: &str) -> Result<(), Refusal> {
    const KEYWORDS: [&str; 9] =
        ["if", "elif", "while", "until", "for", "case", "select", "function", "coproc"];
    let count = |parts: &[&str]| parts.iter().map(|part| line.matches(part).count()).sum::<usize>();
    let keywords = line.split(|c: char| !c.is_alphabetic()).filter(|word| KEYWORDS.contains(word));
    // Each operator of an arithmetic expression nests its tree one deeper.
    let arithmetic = ["((", "$["].iter().filter_map(|start| line.find(start)).min();
    let operators =
        line[arithmetic.unwrap_or(line.len())..].matches(|c| "+-*/%~^|<>=?,".contains(c));
    // A backslash before a line break may hide a keyword or a substitution.
    if line.len() > MAX_LINE_BYTES
        || count(&["(", "{", "[", "!", "`", "\\\n"]) + keywords.count() > MAX_OPENERS
        || count(&[";", "&", "||", "\n"]).max(operators.count()) > MAX_SEPARATORS
        || count(&["$(", "${", "$[", "<(", ">(", "$\\\n"]) > MAX_SUBSTITUTIONS
    {
        return Err(Refusal::new("the command line is too long or too deeply nested; split it"));
    }
    Ok(())
}

/// Lists group to the left, so they can be run as a flat sequence.
fn add_steps(
    script: &mut Script,
    node: &Node,
    mut condition: Condition,
    depth: usize,
) -> Result<(), Refusal> {
    if let NodeKind::List { items } = &node.kind {
        for item in items {
            add_steps(script, &item.command, condition, depth)?;
            condition = match item.operator {
                None | Some(ListOperator::Semi) => Condition::Always,
                Some(ListOperator::And) => Condition::AfterSuccess,
                Some(ListOperator::Or) => Condition::AfterFailure,
                Some(ListOperator::Background) => return Err(unsupported("background jobs")),
            };
        }
        return Ok(());
    }
    let (negated, node) = match &node.kind {
        NodeKind::Negation { pipeline } => (true, &**pipeline),
        _ => (false, node),
    };
    let nodes = match &node.kind {
        NodeKind::Pipeline { commands, .. } => commands,
        _ => std::slice::from_ref(node),
    };
    let pipeline = nodes.iter().map(|node| command(node, depth)).collect::<Result<_, _>>()?;
    script.push(Step { condition, negated, pipeline });
    Ok(())
}

fn command(node: &Node, depth: usize) -> Result<Command, Refusal> {
    let nested = |body: &Node| {
        if depth == MAX_GROUP_DEPTH {
            return Err(Refusal::new("groups are too deeply nested; split the command line"));
        }
        let mut script = Script::new();
        add_steps(&mut script, body, Condition::Always, depth + 1).map(|()| script)
    };
    let (body, nodes) = match &node.kind {
        NodeKind::Command { assignments, words, redirects } if assignments.is_empty() => {
            (Body::Simple(words.iter().map(word).collect::<Result<_, _>>()?), redirects)
        }
        NodeKind::Command { .. } => return Err(unsupported("variables")),
        NodeKind::Subshell { body, redirects } => (Body::Subshell(nested(body)?), redirects),
        NodeKind::BraceGroup { body, redirects } => (Body::Group(nested(body)?), redirects),
        _ => return Err(unsupported("loops, conditionals and functions")),
    };
    let mut redirects = Vec::new();
    for node in nodes {
        redirects.extend(redirect(node)?);
    }
    Ok(Command { body, redirects })
}

fn word(node: &Node) -> Result<Word, Refusal> {
    match &node.kind {
        NodeKind::Word { value, .. } => Word::parse(value),
        _ => Err(unsupported("words of this kind")),
    }
}

fn redirect(node: &Node) -> Result<Vec<Redirect>, Refusal> {
    use Stream::{Errors, Output};
    let NodeKind::Redirect { op, target, fd, varfd: None } = &node.kind else {
        return Err(unsupported("here-documents and named descriptors"));
    };
    let target = word(target)?.text();
    // The parser gives -1 where no descriptor was written.
    let from = if *fd == 2 { Errors } else { Output };
    Ok(match (op.as_str(), fd, target.as_str()) {
        ("<", -1 | 0, _) => vec![Redirect::Input(target)],
        (">" | ">>" | ">|", -1 | 1 | 2, NULL_DEVICE) => vec![Redirect::Discard(from)],
        ("&>" | "&>>" | ">&", -1, NULL_DEVICE) => {
            vec![Redirect::Discard(Output), Redirect::Discard(Errors)]
        }
        (">&", -1 | 1 | 2, "1") => vec![Redirect::Join { from, to: Output }],
        (">&", -1 | 1 | 2, "2") => vec![Redirect::Join { from, to: Errors }],
        (">" | ">>" | ">|" | "&>" | "&>>" | "<>", _, path) if path != NULL_DEVICE => {
            return Err(Refusal::write(path));
        }
        _ => return Err(unsupported("redirections other than <, >/dev/null and 2>&1")),
    })
}

fn unsupported(what: &str) -> Refusal {
    Refusal::new(format!(
        "{what} are not supported; join commands with |, &&, || and ;, and repeat one with xargs"
    ))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, ..seeded() })]

        #[test]
        fn any_text_parses_or_is_refused_with_a_reason(line in "[-aé0 \n\\\\'\"`$(){}\\[\\]<>|&;!#=,]{0,24}") {
            if let Err(refusal) = parse(&line) {
                prop_assert!(!refusal.message.is_empty() && refusal.status == 2);
            }
        }
    }
}
