//! A Jupyter notebook as the source of its cells, on the lines where the file has it.

use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Deserialize)]
struct Notebook<'a> {
    #[serde(borrow)]
    cells: Vec<Cell<'a>>,
}

#[derive(Deserialize)]
struct Cell<'a> {
    cell_type: String,
    /// A list of lines, or one string.
    #[serde(borrow)]
    source: &'a RawValue,
}

/// All other lines are empty, and prose is made a comment. `None` if it is no notebook.
pub(crate) fn source(json: &str) -> Option<String> {
    let notebook: Notebook = serde_json::from_str(json).ok()?;
    let (mut source, mut done) = (String::new(), 0);
    let mut go_on_to = |source: &mut String, offset: usize| {
        source.extend(json[done..offset].matches('\n'));
        done = offset;
    };
    for cell in &notebook.cells {
        let pieces = serde_json::from_str(cell.source.get()).unwrap_or_else(|_| vec![cell.source]);
        for piece in pieces {
            go_on_to(&mut source, piece.get().as_ptr() as usize - json.as_ptr() as usize);
            let text: String = serde_json::from_str(piece.get()).ok()?;
            if !source.is_empty() && !source.ends_with('\n') {
                source.push(' ');
            } else if cell.cell_type != "code" {
                source.push_str("# ");
            }
            source.push_str(&text.trim_end().replace(['\n', '\r'], " "));
        }
    }
    go_on_to(&mut source, json.len());
    // A space keeps the last line a line.
    source.extend((!json.ends_with('\n')).then_some(' '));
    Some(source)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_line_of_source_stands_where_the_file_has_it(
            lines in prop::collection::vec(" {0,4}[a-c\"\\\\é]{1,8}\n", 0..5),
        ) {
            let cell = json!({"cell_type": "code", "outputs": [{"text": ["out"]}], "source": lines});
            let saved = format!("{:#}", json!({"cells": [cell, cell]}));
            let source = source(&saved).unwrap();
            prop_assert_eq!(source.lines().count(), saved.lines().count());
            let kept = source.lines().zip(saved.lines()).filter(|(line, _)| !line.trim().is_empty());
            prop_assert_eq!(kept.clone().count(), 2 * lines.len());
            for (line, stored) in kept {
                let line = json!(format!("{line}\n")).to_string();
                prop_assert_eq!(line, stored.trim().trim_end_matches(','));
            }
        }
    }
}
