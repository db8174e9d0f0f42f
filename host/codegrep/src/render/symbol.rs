//! The lines that have a name.

use codegrep_core::text::one_line;

use super::{Look, fenced, place, warned};
use crate::{Symbol, SymbolLine};

const CAVEAT: &str = "Names are matched, not types: a reference may be to anything of this name.";
/// How many definitions, references and mentions an agent is shown.
const FOR_AGENT: [usize; 3] = [30, 60, 5];

/// Every line, as `path:line`, in ANSI styles.
pub fn symbol_text(symbol: &Symbol) -> String {
    let look = Look::of_terminal(&symbol.root, symbol.commit.as_deref());
    let aside = look.aside;
    let lists = lists(symbol, [usize::MAX; 3], look);
    format!("{lists}{aside}{}. {CAVEAT}{aside:#}\n", searched(symbol))
}

/// The result of an agent's call of a tool. It says how many lines it leaves out.
pub fn symbol_result(symbol: &Symbol) -> String {
    let block = format!("{}\n{}", searched(symbol), lists(symbol, FOR_AGENT, Look::default()));
    format!("{CAVEAT}\n{}{}", warned(&symbol.warnings), fenced(&block))
}

fn searched(symbol: &Symbol) -> String {
    place(&symbol.root, symbol.commit.as_deref(), symbol.head.as_deref())
}

fn lists(symbol: &Symbol, most: [usize; 3], look: Look) -> String {
    let (mut out, Look { number, strong, aside, .. }) = (String::new(), look);
    let lists = [
        ("Definitions", "", &symbol.definitions),
        ("References", "in ", &symbol.references),
        ("In comments, strings and other text", "", &symbol.mentions),
    ];
    for ((title, relation, lines), most) in lists.into_iter().zip(most) {
        out += &format!("{strong}{title}: {}{strong:#}\n", lines.len());
        for SymbolLine { path, line, symbol, test, text } in lines.iter().take(most) {
            let symbol = symbol.as_ref().map(|name| format!(" {relation}{}", one_line(name)));
            let (symbol, test) = (symbol.unwrap_or_default(), if *test { " (test)" } else { "" });
            let (path, text) = (look.path(path), one_line(text));
            out +=
                &format!("{path}:{number}{line}{number:#}{aside}{symbol}{test}{aside:#}: {text}\n");
        }
        if lines.len() > most {
            out += &format!("... and {} more; a `path` narrows the search\n", lines.len() - most);
        }
    }
    out
}
