//! What makes a definition likely to be changed, whatever the issue says.

use super::Entry;
use crate::math::{ln_1p, most};
use crate::parsed::{Parsed, Unit};
use crate::table::Table;

const CONSTRUCTORS: [&str; 6] = ["__init__", "__new__", "new", "constructor", "initialize", "init"];

pub(super) fn add(table: &mut Table, files: &[Parsed], entries: &[Entry]) {
    let mut flag = |name, holds: fn(&Unit) -> bool| {
        table.add_flag(name, entries.iter().map(|it| holds(it.unit)));
    };
    flag("unit.function", |unit| unit.is_function);
    flag("unit.member", |unit| !unit.owner().is_empty());
    flag("unit.private", |it| it.own_name().starts_with('_') && !it.own_name().ends_with('_'));
    flag("unit.special", |unit| unit.own_name().ends_with("__"));
    flag("unit.constructor", |it| {
        CONSTRUCTORS.contains(&it.own_name()) || it.own_name() == it.owner()
    });
    flag("unit.test", |unit| {
        [&unit.name, unit.owner(), unit.own_name()].iter().any(|part| part.starts_with("test"))
    });
    flag("unit.tiny", |unit| unit.lines() <= 3.0);

    table.add("unit.size", entries.iter().map(|it| ln_1p(it.unit.lines() - 1.0) / 5.0));
    let longest: Vec<_> = files.iter().map(|it| most(it.units.iter().map(Unit::lines))).collect();
    table.add("unit.size_relative", entries.iter().map(|it| it.unit.lines() / longest[it.place]));
    let position = |it: &Entry| it.unit.span.start as f32 / it.file.last_line();
    table.add("unit.position", entries.iter().map(position));
    table.add("unit.rivals", entries.iter().map(|it| ln_1p(it.file.units.len() as f32) / 5.0));
}
