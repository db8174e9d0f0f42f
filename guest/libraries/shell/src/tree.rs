//! The repository's files as a tree of folders, made from one flat listing.

use std::cmp::Ordering;

use codegrep_guest::files::Entry;

pub(crate) struct Tree {
    /// In depth-first order, so that each folder is one run of entries.
    entries: Vec<Entry>,
}

/// A file or a folder: the entries at or under it, and how much of their paths names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Node {
    start: usize,
    end: usize,
    path_len: usize,
    pub(crate) is_folder: bool,
}

impl Node {
    pub(crate) fn file_count(self) -> usize {
        self.end - self.start
    }
}

fn depth_first(a: &str, b: &str) -> Ordering {
    let rank = |byte| if byte == b'/' { 0 } else { byte };
    a.bytes().map(rank).cmp(b.bytes().map(rank))
}

impl Tree {
    pub(crate) fn new(mut entries: Vec<Entry>) -> Self {
        entries.sort_by(|a, b| depth_first(&a.path, &b.path));
        Self { entries }
    }

    pub(crate) fn root(&self) -> Node {
        Node { start: 0, end: self.entries.len(), path_len: 0, is_folder: true }
    }

    /// Relative to the root, whose own path is empty.
    pub(crate) fn path(&self, node: Node) -> &str {
        self.entries.get(node.start).map_or("", |entry| &entry.path[..node.path_len])
    }

    pub(crate) fn name(&self, node: Node) -> &str {
        self.path(node).rsplit('/').next().unwrap_or_default()
    }

    /// A folder has the size that it has on most file systems.
    pub(crate) fn bytes(&self, node: Node) -> u64 {
        if node.is_folder { 4096 } else { self.entries[node.start].bytes }
    }

    pub(crate) fn find(&self, path: &str) -> Option<Node> {
        if path.is_empty() {
            return Some(self.root());
        }
        let start = self.entries.partition_point(|entry| depth_first(&entry.path, path).is_lt());
        is_within(&self.entries.get(start)?.path, path).then(|| self.node(start, path.len()))
    }

    /// By name.
    pub(crate) fn children(&self, parent: Node) -> impl Iterator<Item = Node> {
        let name_start = if parent.path_len == 0 { 0 } else { parent.path_len + 1 };
        let child_at = move |start: usize| {
            (parent.is_folder && start < parent.end).then(|| {
                let rest = &self.entries[start].path[name_start..];
                self.node(start, name_start + rest.find('/').unwrap_or(rest.len()))
            })
        };
        std::iter::successors(child_at(parent.start), move |child| child_at(child.end))
    }

    /// Visits `top` and what is under it, each with its depth. `visit` says whether to go inside.
    pub(crate) fn walk<E>(
        &self,
        top: Node,
        mut visit: impl FnMut(Node, usize) -> Result<bool, E>,
    ) -> Result<(), E> {
        let mut open = Vec::new();
        if visit(top, 0)? {
            open.push(self.children(top));
        }
        while let Some(folder) = open.last_mut() {
            match folder.next() {
                Some(node) if visit(node, open.len())? => open.push(self.children(node)),
                Some(_) => {}
                None => drop(open.pop()),
            }
        }
        Ok(())
    }

    /// The path of `node` for a user who wrote `spelling` for `top`, a folder above it.
    pub(crate) fn spell(&self, node: Node, top: Node, spelling: &str) -> String {
        join(spelling, self.path(node)[top.path_len..].trim_start_matches('/'))
    }

    /// The fewest files and folders that hold exactly `files`, which are in order and distinct.
    pub(crate) fn cover(&self, files: &[Node]) -> Vec<Node> {
        let mut cover = Vec::new();
        let Ok(()) = self.walk(self.root(), |node, _| {
            let before = |index| files.partition_point(|file| file.start < index);
            let chosen = before(node.end) - before(node.start);
            if chosen == node.file_count() {
                cover.push(node);
            }
            Ok::<_, std::convert::Infallible>(0 < chosen && chosen < node.file_count())
        });
        cover
    }

    fn node(&self, start: usize, path_len: usize) -> Node {
        let first = &self.entries[start].path;
        let is_folder = path_len < first.len();
        let inside = |entry: &Entry| is_within(&entry.path, &first[..path_len]);
        let count = if is_folder { self.entries[start..].partition_point(inside) } else { 1 };
        Node { start, end: start + count, path_len, is_folder }
    }
}

fn is_within(path: &str, top: &str) -> bool {
    path.strip_prefix(top).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    let bare = folder.is_empty() || name.is_empty() || folder.ends_with('/');
    [folder, name].join(if bare { "" } else { "/" })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn files_under(tree: &Tree, top: Node) -> Vec<Node> {
        let mut files = Vec::new();
        tree.walk(top, |node, _| {
            files.extend((!node.is_folder).then_some(node));
            Ok::<_, ()>(true)
        })
        .unwrap();
        files
    }

    fn tree(paths: &BTreeSet<String>) -> Tree {
        Tree::new(paths.iter().map(|path| Entry { path: path.clone(), bytes: 1 }).collect())
    }

    /// Names that sort on both sides of `/`, and that are prefixes of each other.
    fn paths() -> impl Strategy<Value = BTreeSet<String>> {
        prop::collection::btree_set("(a[-é]?/){0,3}a[-é]?\\.x", 1..20)
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_walk_meets_each_file_once_and_find_agrees(paths in paths()) {
            let tree = tree(&paths);
            let mut met = Vec::new();
            tree.walk(tree.root(), |node, _| {
                prop_assert_eq!(tree.find(tree.path(node)), Some(node));
                met.extend((!node.is_folder).then(|| tree.path(node).to_owned()));
                Ok(true)
            })?;
            met.sort();
            prop_assert_eq!(met, Vec::from_iter(paths));
            prop_assert_eq!(tree.find("a."), None);
        }

        #[test]
        fn a_cover_holds_exactly_its_files(paths in paths(), mask: u32) {
            let tree = tree(&paths);
            let mut chosen = files_under(&tree, tree.root());
            chosen.retain(|file| mask >> file.start & 1 == 1);
            let covered = tree.cover(&chosen).into_iter().flat_map(|top| files_under(&tree, top));
            prop_assert_eq!(Vec::from_iter(covered), chosen);
        }
    }
}
