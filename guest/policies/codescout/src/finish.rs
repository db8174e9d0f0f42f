//! The `localization_finish` tool, and the lines that its names stand for.

use std::collections::{BTreeMap, BTreeSet};

use agent::{Arguments, Location, Reply, Repository, schema};
use codegrep_guest::outline::{Definition, Definitions};
use codegrep_guest::{Batch, Span, log};
use serde_json::{Value, json};

pub(crate) const NAME: &str = "localization_finish";

pub(crate) fn definition() -> String {
    let field = |meaning: &str| json!({"type": "string", "description": meaning});
    let place = json!({
        "file": field("The path from the repository's root"),
        "class_name": field("The class, if the edit is inside one"),
        "function_name": field("The function or method, if the edit is inside one"),
    });
    let locations = json!({
        "type": "array",
        "description": "One entry for each place to edit, with no repeats",
        "items": {"type": "object", "properties": place, "required": ["file"]},
    });
    let properties = json!({"locations": locations});
    schema::tool(
        NAME,
        "Submits the places that must be edited to resolve the issue, and ends the search. Every \
         file, class and function must already exist. A file with edits in several places takes an \
         entry for each. For imports, globals and new top-level code, give the file alone.",
        json!({"type": "object", "properties": properties, "required": ["locations"]}),
    )
}

pub(crate) fn call_schema() -> Value {
    let name = schema::text(100);
    let place = json!({"file": schema::path(), "class_name": name, "function_name": name});
    let locations = schema::list(schema::object(place, &["file"]), 10);
    schema::call(NAME, schema::object(json!({"locations": locations}), &["locations"]))
}

#[derive(Debug, PartialEq)]
pub(crate) struct Place {
    file: String,
    class: Option<String>,
    function: Option<String>,
}

/// The places of a reply's last call of this tool, or of bare JSON with its arguments.
pub(crate) fn read(reply: &Reply) -> Option<Result<Vec<Place>, String>> {
    let called = reply.calls().rfind(|call| call.name == NAME).map(|call| call.arguments.clone());
    let bare = || Arguments::of(&reply.objects().rfind(|json| json.get("locations").is_some())?);
    let entries = called.or_else(bare)?.list(&["locations"]);
    let places: Vec<_> = entries.iter().flatten().filter_map(Place::read).collect();
    Some(match places.is_empty() && entries != Some(Vec::new()) {
        true => Err("`locations` must be a list of objects, each with a `file`".to_owned()),
        false => Ok(places),
    })
}

/// A name that is not defined in its file leaves the file in the answer, without those lines.
pub(crate) fn resolve(
    places: Vec<Place>,
    repository: &mut Repository,
) -> Result<Vec<Location>, String> {
    let paths = repository.identify(places.iter().map(|place| place.file.as_str()));
    let outlines = outlines(paths.iter().flatten().cloned().collect());
    let claims = places.into_iter().zip(paths).map(|(place, path)| {
        let outline = path.and_then(|path| outlines.get(&path));
        let spans = outline.map(|outline| place.spans(outline)).unwrap_or_default();
        Location { path: place.file, spans }
    });
    repository.check(claims.collect())
}

fn outlines(paths: BTreeSet<String>) -> BTreeMap<String, Vec<Definition>> {
    if paths.is_empty() {
        return BTreeMap::new();
    }
    let paths = Vec::from_iter(paths);
    let batch = Batch::new();
    let definitions = Definitions::new(&batch, &paths);
    let outlines = batch.run().and_then(|()| definitions.outcome()).unwrap_or_else(|error| {
        log::write(&format!("the answer has no line ranges: {}", error.message()));
        Vec::new()
    });
    paths
        .into_iter()
        .zip(outlines)
        .filter_map(|(path, outline)| Some((path, outline.ok()?)))
        .collect()
}

impl Place {
    fn read(entry: &Value) -> Option<Self> {
        if let Some(file) = entry.as_str() {
            return Some(Self { file: file.to_owned(), class: None, function: None });
        }
        let fields = Arguments::of(entry)?;
        let name = |names: &[&str]| {
            let text = fields.text(names)?;
            let name = text.split(['(', '<']).next()?.trim().replace("::", ".");
            (!["", "None", "null"].contains(&name.as_str())).then_some(name)
        };
        Some(Self {
            file: fields.text(&["file", "path", "file_path"])?,
            class: name(&["class_name", "class"]),
            function: name(&["function_name", "function", "method"]),
        })
    }

    /// A method that is not in its class is one to be added there, so it means the class.
    fn spans(&self, outline: &[Definition]) -> Vec<Span> {
        let method = self.class.as_ref().zip(self.function.as_ref()).map(|(class, function)| {
            let function = function.strip_prefix(&format!("{class}.")).unwrap_or(function);
            format!("{class}.{function}")
        });
        let names = [&method, &self.class, &self.function].into_iter().flatten();
        names.map(|name| named(outline, name)).find(|spans| !spans.is_empty()).unwrap_or_default()
    }
}

/// Every definition of `name`: a property has two, and a type may have many blocks of methods. A
/// name may lack the names around it, if that leaves no doubt.
fn named(outline: &[Definition], name: &str) -> Vec<Span> {
    let spans_of = |name: &str| -> Vec<Span> {
        outline.iter().filter(|found| found.name == name).map(|found| found.span).collect()
    };
    let exact = spans_of(name);
    let ending = format!(".{name}");
    let names = outline.iter().map(|found| found.name.as_str());
    let longer: BTreeSet<_> = names.filter(|longer| longer.ends_with(&ending)).collect();
    match longer.first() {
        Some(only) if exact.is_empty() && longer.len() == 1 => spans_of(only),
        _ => exact,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first lines of the definitions that an entry names.
    fn starts(class: Option<&str>, function: Option<&str>) -> Vec<u32> {
        let names =
            ["run", "A", "A.run", "A.size", "A.size", "A.stop", "B", "B.stop", "B.Inner.go"];
        let outline = (1..).zip(names).map(|(line, name)| Definition {
            name: name.to_owned(),
            kind: "function".to_owned(),
            span: Span { start: line, end: line },
            parent: None,
        });
        let entry = json!({"file": "a.py", "class_name": class, "function_name": function});
        let spans = Place::read(&entry).unwrap().spans(&outline.collect::<Vec<_>>());
        spans.iter().map(|span| span.start).collect()
    }

    #[test]
    fn names_lead_to_their_definitions() {
        assert_eq!(starts(None, Some("run")), [1]);
        assert_eq!(starts(Some("A"), None), [2]);
        assert_eq!(starts(Some("A"), Some("run()")), [3]);
        assert_eq!(starts(Some("A"), Some("A.run")), [3]);
        assert_eq!(starts(Some("None"), Some("A::run")), [3]);
        assert_eq!(starts(Some("A"), Some("size")), [4, 5]);
        assert_eq!(starts(Some("Inner"), Some("go")), [9]);
        assert_eq!(starts(Some("B"), Some("run")), [7]);
    }

    #[test]
    fn a_doubtful_name_leads_nowhere() {
        for function in [None, Some("stop"), Some("top")] {
            assert!(starts(None, function).is_empty(), "{function:?}");
        }
    }
}
