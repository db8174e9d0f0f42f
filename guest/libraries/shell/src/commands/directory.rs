//! `cd` and `pwd`.

use crate::failure::Exit;
use crate::flags::Spec;
use crate::operands::Problem;
use crate::session::Session;
use crate::tree::join;

/// The tree has no links, so these change nothing.
const FLAGS: Spec = Spec { switches: &["-L", "-P"], valued: &[] };

pub(super) fn cd(session: &mut Session, words: &[String]) -> Exit {
    let operands = FLAGS.parse_leading(words)?.operands;
    let goes_back = operands == ["-"];
    let path = match (&operands[..], &session.previous_cwd) {
        ([], _) => session.root.clone(),
        (_, Some(previous)) if goes_back => previous.clone(),
        (_, None) if goes_back => return fail(session, "OLDPWD not set"),
        ([path], _) => path.clone(),
        _ => return fail(session, "too many arguments"),
    };
    let folder = match session.locate(&path)? {
        Ok(node) if node.is_folder => node,
        Ok(_) => return fail(session, &format!("{path}: {}", Problem::NotAFolder)),
        Err(problem) => return fail(session, &format!("{path}: {problem}")),
    };
    let cwd = join(&session.root, session.repository.tree()?.path(folder));
    session.previous_cwd = Some(std::mem::replace(&mut session.cwd, cwd));
    if goes_back {
        session.streams.print_line(&session.cwd);
    }
    Ok(0)
}

fn fail(session: &mut Session, message: &str) -> Exit {
    session.streams.print_error(&format!("bash: cd: {message}"));
    Ok(1)
}

pub(super) fn pwd(session: &mut Session, words: &[String]) -> Exit {
    FLAGS.parse(words)?;
    session.streams.print_line(&session.cwd);
    Ok(0)
}
