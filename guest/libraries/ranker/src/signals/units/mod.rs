//! The evidence for each definition of the shortlisted files. One table holds them all, with a
//! group for each file.

mod body;
mod name;
mod shape;

use crate::context::{Context, Reading};
use crate::parsed::{Parsed, Unit};
use crate::table::Table;

/// A row of the table.
pub(crate) struct Entry<'a> {
    /// The file's place in the shortlist.
    pub(crate) place: usize,
    pub(crate) file: &'a Parsed,
    pub(crate) unit: &'a Unit,
    pub(crate) own: Reading<'a>,
    pub(crate) owner: Reading<'a>,
}

pub(crate) fn entries<'a>(context: &Context<'a>, files: &'a [Parsed]) -> Vec<Entry<'a>> {
    let mut entries = Vec::<Entry>::with_capacity(files.iter().map(|it| it.units.len()).sum());
    for (place, file) in files.iter().enumerate() {
        for unit in &file.units {
            let sibling = entries.last().filter(|last| last.unit.owner() == unit.owner());
            let owner = sibling.map_or_else(|| context.read(unit.owner()), |it| it.owner.clone());
            entries.push(Entry { place, file, unit, own: context.read(unit.own_name()), owner });
        }
    }
    entries
}

pub(super) fn table(context: &Context, files: &[Parsed], entries: &[Entry]) -> Table {
    let mut table = Table::of_groups(files.iter().map(|file| file.units.len()));
    body::add(&mut table, context, files, entries);
    name::add(&mut table, context, files, entries);
    name::add_frames(&mut table, context, entries);
    shape::add(&mut table, files, entries);
    table
}
