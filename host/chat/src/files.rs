//! Reads the files of a model's folder.

use std::path::Path;
use std::{fs, io};

use codegrep_core::Error;
use serde::de::DeserializeOwned;

use codegrep_core::failure::failure;

pub fn required<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T, Error> {
    optional(folder, name)?.ok_or_else(|| unreadable(&folder.join(name), "it is missing"))
}

pub fn optional<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<Option<T>, Error> {
    let path = folder.join(name);
    let parse = |text: String| serde_json::from_str(&text).map_err(|e| unreadable(&path, e));
    optional_text(&path)?.map(parse).transpose()
}

pub fn optional_text(path: &Path) -> Result<Option<String>, Error> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(unreadable(path, error)),
    }
}

pub fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    failure(format!("cannot use {}: {cause}", path.display()))
}
