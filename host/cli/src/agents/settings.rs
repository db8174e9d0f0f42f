//! A client's file of settings, edited so that all else in it stays as it was written.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use codegrep::support::system::RealPath;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;
use toml_edit::{DocumentMut, Item};

use super::client::NAME;

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(super) struct Settings {
    path: PathBuf,
    mark: &'static str,
    document: Document,
}

enum Document {
    /// Comments are allowed.
    Json(CstRootNode),
    Toml(DocumentMut),
}

impl Settings {
    /// A file that is not there is empty.
    pub(super) fn read(path: &Path) -> anyhow::Result<Self> {
        let read = || {
            let text = match fs::read_to_string(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
                read => read?,
            };
            let mark = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
            let text = &text[mark.len()..];
            let document = match path.extension().is_some_and(|it| it == "toml") {
                true => Document::Toml(text.parse()?),
                false => Document::Json(CstRootNode::parse(text, &ParseOptions::default())?),
            };
            anyhow::Ok(Self { path: path.to_owned(), mark, document })
        };
        read().with_context(|| format!("cannot read {}, which is left as it is", path.display()))
    }

    pub(super) fn has_server(&self, list: &str) -> bool {
        match &self.document {
            Document::Json(root) => object_at(root, list).is_some_and(|it| it.get(NAME).is_some()),
            Document::Toml(root) => root.get(list).is_some_and(|it| it.get(NAME).is_some()),
        }
    }

    pub(super) fn add_server(&mut self, list: &str, server: &Value) -> anyhow::Result<()> {
        match &mut self.document {
            Document::Json(root) => drop(object_made_at(root, list)?.append(NAME, input(server))),
            Document::Toml(root) => {
                let mut table = toml_edit::Table::new();
                table["command"] = server["command"].as_str().unwrap_or_default().into();
                let args =
                    server["args"].as_array().into_iter().flatten().filter_map(Value::as_str);
                table["args"] = toml_edit::value(toml_edit::Array::from_iter(args));
                let mut servers = toml_edit::Table::new();
                servers.set_implicit(true);
                let servers = root.entry(list).or_insert(servers.into()).as_table_like_mut();
                servers
                    .with_context(|| format!("`{list}` is no table"))?
                    .insert(NAME, table.into());
            }
        }
        Ok(())
    }

    pub(super) fn remove_server(&mut self, list: &str) {
        match &mut self.document {
            Document::Json(root) => {
                object_at(root, list)
                    .and_then(|it| it.get(NAME))
                    .into_iter()
                    .for_each(|it| it.remove());
                remove_if_empty(root.object_value(), list);
            }
            Document::Toml(root) => {
                root.get_mut(list).and_then(Item::as_table_like_mut).map(|it| it.remove(NAME));
            }
        }
    }

    pub(super) fn has_hook(&self, event: &str) -> bool {
        self.hook_lists(event).iter().any(|(_, hooks)| hooks.elements().iter().any(is_our_hook))
    }

    pub(super) fn add_hook(&mut self, event: &str, group: &Value) -> anyhow::Result<()> {
        let Document::Json(root) = &self.document else { bail!("hooks are kept as JSON") };
        let groups = object_made_at(root, "hooks")?.array_value_or_create(event);
        groups.with_context(|| format!("`{event}` is no list"))?.append(input(group));
        Ok(())
    }

    pub(super) fn remove_hook(&mut self, event: &str) {
        for (group, hooks) in self.hook_lists(event) {
            let ours: Vec<_> = hooks.elements().into_iter().filter(is_our_hook).collect();
            match ours.len() {
                0 => {}
                count if count == hooks.elements().len() => group.remove(),
                _ => ours.into_iter().for_each(CstNode::remove),
            }
        }
        if let Document::Json(root) = &self.document {
            remove_if_empty(object_at(root, "hooks"), event);
            remove_if_empty(root.object_value(), "hooks");
        }
    }

    /// Each group of hooks for the event, with its list.
    fn hook_lists(&self, event: &str) -> Vec<(CstNode, CstArray)> {
        let Document::Json(root) = &self.document else { return Vec::new() };
        let groups = object_at(root, "hooks").and_then(|hooks| hooks.array_value(event));
        let with_list =
            |group: CstNode| Some((group.clone(), group.as_object()?.array_value("hooks")?));
        groups.iter().flat_map(CstArray::elements).filter_map(with_list).collect()
    }

    /// Replaces the file in one step, behind any link to it and with its permissions.
    pub(super) fn write(&self) -> anyhow::Result<()> {
        let write = || {
            let path = self.path.real().unwrap_or(self.path.clone());
            let folder = path.parent().context("it has no folder")?;
            fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            match &self.document {
                Document::Json(root) => write!(file, "{}{root}", self.mark)?,
                Document::Toml(root) => write!(file, "{}{root}", self.mark)?,
            }
            if let Ok(old) = fs::metadata(&path) {
                anyhow::ensure!(!old.permissions().readonly(), "it is read-only");
                file.as_file().set_permissions(old.permissions())?;
            }
            file.as_file().sync_all()?;
            anyhow::Ok(file.persist(path).map(drop)?)
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }
}

fn object_at(root: &CstRootNode, key: &str) -> Option<CstObject> {
    root.object_value()?.object_value(key)
}

fn object_made_at(root: &CstRootNode, key: &str) -> anyhow::Result<CstObject> {
    let object = root.object_value_or_create().and_then(|all| all.object_value_or_create(key));
    object.with_context(|| format!("`{key}` is not an object in an object"))
}

/// One that holds a comment stays.
fn remove_if_empty(object: Option<CstObject>, key: &str) {
    let is_blank = |value: CstNode| value.to_string().chars().all(|c| "{}[] \t\r\n".contains(c));
    let entry = object.and_then(|object| object.get(key));
    entry.filter(|it| it.value().is_some_and(is_blank)).into_iter().for_each(|it| it.remove());
}

/// Whether it runs `codegrep hook`, from any folder and with any flags.
fn is_our_hook(hook: &CstNode) -> bool {
    let command =
        || hook.as_object()?.get("command")?.value()?.as_string_lit()?.decoded_value().ok();
    let words = command().and_then(|command| shlex::split(&command)).unwrap_or_default();
    let own = std::env::current_exe().unwrap_or_default();
    let is_ours =
        |program: &Path| program.file_stem().is_some_and(|it| it == NAME) || program == own;
    matches!(&words[..], [program, verb, ..] if verb == "hook" && is_ours(program.as_ref()))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, it)| (key.clone(), input(it))).collect())
        }
    }
}
