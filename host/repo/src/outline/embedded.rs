//! Vue and Svelte files, of which the scripts are outlined.

use super::asides;
use super::javascript::TYPESCRIPT;
use super::syntax::Syntax;

pub(super) const SCRIPTS: Syntax =
    Syntax { aside: asides::markup, abridge: |text| Some(scripts(text)), ..TYPESCRIPT };

/// The code between the tags, on its own lines.
fn scripts(text: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some(tag) = rest.find("<script") {
        // An attribute such as `generics` may hold a `>`.
        let mut is_quoted = false;
        let length = rest[tag..].find(|c| {
            is_quoted ^= c == '"';
            c == '>' && !is_quoted
        });
        let Some(length) = length else { break };
        let (markup, code) = rest.split_at(tag + length + 1);
        kept.extend(markup.matches('\n'));
        let end = if markup.ends_with("/>") { Some(0) } else { code.find("</script") };
        let (code, after) = code.split_at(end.unwrap_or(code.len()));
        kept.push_str(code);
        rest = after;
    }
    kept
}
