//! `ls`, with one name on each line.

use std::cmp::Reverse;

use crate::failure::Exit;
use crate::flags::{Arguments, Spec};
use crate::session::Session;
use crate::tree::{Node, Tree, join};

const LS: Spec = Spec {
    switches: &[
        "-1",
        "-a --all",
        "-A --almost-all",
        "-d --directory",
        "-F --classify -p",
        "-h --human-readable",
        "-l",
        "-r --reverse",
        "-R --recursive",
        "-S",
    ],
    valued: &["--color ="],
};

type Item = (String, Node);

pub(super) fn ls(session: &mut Session, words: &[String]) -> Exit {
    let mut arguments = LS.parse(words)?;
    if arguments.operands.is_empty() {
        arguments.operands.push(".".to_owned());
    }
    let tree = session.repository.tree()?;
    let mut status = 0;
    let mut items = Vec::new();
    for name in &arguments.operands {
        match session.locate(name)? {
            Ok(node) => items.push((name.clone(), node)),
            Err(problem) => {
                session.complain(&format!("cannot access '{name}': {problem}"));
                status = 2;
            }
        }
    }
    sort(&mut items, &tree, &arguments);
    let (mut folders, files): (Vec<_>, Vec<_>) =
        items.into_iter().partition(|(_, node)| node.is_folder && !arguments.has("-d"));
    print(session, &files, &tree, &arguments);

    let recursive = arguments.has("-R");
    let mut gap = if files.is_empty() { "" } else { "\n" };
    folders.reverse();
    while let Some((path, folder)) = folders.pop() {
        if recursive || arguments.operands.len() > 1 {
            session.streams.print_line(&format!("{gap}{path}:"));
            gap = "\n";
        }
        let items = contents(folder, &tree, &arguments);
        session.spend(items.len())?;
        if arguments.has("-l") {
            let bytes =
                items.iter().map(|(_, node)| tree.bytes(*node).next_multiple_of(4096)).sum();
            let total = if arguments.has("-h") { human(bytes) } else { (bytes / 1024).to_string() };
            session.streams.print_line(&format!("total {total}"));
        }
        print(session, &items, &tree, &arguments);
        if recursive {
            let inner = items.iter().filter(|(_, node)| node.is_folder && *node != folder);
            folders.extend(inner.rev().map(|(name, node)| (join(&path, name), *node)));
        }
    }
    Ok(status)
}

fn contents(folder: Node, tree: &Tree, arguments: &Arguments) -> Vec<Item> {
    let hidden = arguments.last_of(&["-a", "-A"]);
    let mut items: Vec<_> = (tree.children(folder))
        .map(|child| (tree.name(child).to_owned(), child))
        .filter(|(name, _)| hidden.is_some() || !name.starts_with('.'))
        .collect();
    if hidden == Some("-a") {
        items.extend([".", ".."].map(|name| (name.to_owned(), folder)));
    }
    sort(&mut items, tree, arguments);
    items
}

fn sort(items: &mut [Item], tree: &Tree, arguments: &Arguments) {
    items.sort();
    if arguments.has("-S") {
        items.sort_by_key(|(_, node)| Reverse(tree.bytes(*node)));
    }
    if arguments.has("-r") {
        items.reverse();
    }
}

fn print(session: &mut Session, items: &[Item], tree: &Tree, arguments: &Arguments) {
    let size = |node| match tree.bytes(node) {
        bytes if arguments.has("-h") => human(bytes),
        bytes => bytes.to_string(),
    };
    let width = items.iter().map(|(_, node)| size(*node).len()).max().unwrap_or(0);
    for (name, node) in items {
        if arguments.has("-l") {
            // The host tells only sizes. The other columns keep the layout that `cut` relies on.
            let mode = if node.is_folder { "dr-xr-xr-x" } else { "-r--r--r--" };
            session
                .streams
                .print(&format!("{mode} 1 user user {:>width$} Jan  1  1970 ", size(*node)));
        }
        session.streams.print(name);
        session.streams.print_line(if node.is_folder && arguments.has("-F") { "/" } else { "" });
    }
}

/// Rounds up, and keeps a decimal below 10.
fn human(bytes: u64) -> String {
    let units = [(1 << 30, 'G'), (1 << 20, 'M'), (1 << 10, 'K')];
    let Some((size, unit)) = units.into_iter().find(|(size, _)| bytes >= *size) else {
        return bytes.to_string();
    };
    match bytes.saturating_mul(10).div_ceil(size) {
        tenths @ ..100 => format!("{}.{}{unit}", tenths / 10, tenths % 10),
        _ => format!("{}{unit}", bytes.div_ceil(size)),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{Memory, shell};

    #[test]
    fn a_long_listing_has_true_sizes_in_the_usual_columns() {
        let mut shell = shell(Memory::new([("a/b", String::new()), ("c", "x".repeat(10_241))]));
        assert_eq!(
            shell.run("ls -lh").text,
            "total 16K\n\
             dr-xr-xr-x 1 user user 4.0K Jan  1  1970 a\n\
             -r--r--r-- 1 user user  11K Jan  1  1970 c\n"
        );
        assert_eq!(shell.run("ls -l c").text, "-r--r--r-- 1 user user 10241 Jan  1  1970 c\n");
    }
}
