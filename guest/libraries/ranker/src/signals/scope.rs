//! How wide a change the issue asks for: a wish tends to touch more files than a crash.

use crate::issue::{Field, Issue};
use crate::math::ln_1p;
use crate::table::Table;
use crate::vocabulary::{Kind, Vocabulary};

const WISH_STEMS: &[&str] =
    &["add", "support", "allow", "implement", "renam", "remov", "refact", "deprec", "featur"];

/// Adds columns that are the same in every row.
pub(crate) fn add(table: &mut Table, issue: &Issue, vocabulary: &Vocabulary) {
    let failure =
        issue.lines.iter().any(|line| matches!(line.field, Field::Trace | Field::Message));
    table.add_constant("scope.failure", f32::from(failure));
    let mut wishes = WISH_STEMS.iter().filter_map(|stem| vocabulary.find(Kind::Word, stem));
    table.add_constant("scope.wish", f32::from(wishes.any(|term| term.in_title() > 0.0)));
    let lines = |field| issue.lines.iter().filter(|line| line.field == field).count() as f32;
    table.add_constant("scope.code", ln_1p(lines(Field::Code)) / 4.0);
    table.add_constant("scope.trace", ln_1p(lines(Field::Trace)) / 4.0);
    let names = vocabulary.terms.iter().filter(|it| it.kind == Kind::Name && it.in_title() > 0.0);
    table.add_constant("scope.title_names", ln_1p(names.count() as f32));
}
