use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn found(path: &str, text: &str) -> Vec<Occurrence> {
    let definitions = || outline::outline(path, text, &mut Parser::new(), &Cancel::default());
    in_file(path, text, &Name::read("feed").unwrap(), definitions)
}

/// A letter for each line: Definition, Reference, Mention, or `.` without the name.
fn letters(path: &str, lines: &[&str]) -> String {
    let mut letters = vec![b'.'; lines.len()];
    for it in found(path, &lines.join("\n")) {
        letters[it.line as usize - 1] = format!("{:?}", it.kind).as_bytes()[0];
    }
    String::from_utf8(letters).unwrap()
}

#[test]
fn code_inside_a_string_is_code_and_a_comment_mark_inside_one_is_not() {
    for (path, lines, expected) in [
        (
            "a.py",
            &[
                "@feed.setter",
                "def feed():",
                "  '''Calls",
                "  feed.'''",
                "  f'{ {1}.x + feed()}'",
                "  '{feed}'",
                "  '#'; feed()",
                "  feeds # feed",
            ][..],
            "RD.MRMRM",
        ),
        (
            "a.tsx",
            &[
                "const r = /`'/",
                "function feed() {}",
                "`a ${feed(`b`)}",
                "feed`",
                "x = <p>it's {feed}</p>",
                "a = 'feed' // feed",
            ],
            ".DRMRM",
        ),
        (
            "a.rs",
            &[
                "struct feed;",
                "impl feed {}",
                "fn f<'a>(c: &'a feed) { '\"';",
                "r#\"\" feed\"#;",
                "println!(\"{feed}\"); }",
            ],
            "DRRMR",
        ),
        ("a.go", &["func (p *P) feed() {", "_ = `\\", "feed`", "p.feed() /* x */", "}"], "D.MR."),
        (
            "a.java",
            &["class A {", "/** {@link feed} */", "@Override void feed() {", "'\"'; feed(); } }"],
            ".MDR",
        ),
        ("a.rb", &["def feed", "  \"#{feed} # x\"", "  'feed' # feed", "end"], "DRM."),
        ("a.kt", &["fun feed() {", "\"$feed\"", "\"feed\" }"], "DRM"),
        ("a.vue", &["<p @click=\"feed()\">", "<!-- feed -->"], "RM"),
        ("a.md", &["feed()"], "M"),
    ] {
        assert_eq!(letters(path, lines), expected, "{path}");
    }
}

#[test]
fn a_reference_has_the_innermost_definition_around_it() {
    let text = "class A:\n  def b(self):\n    feed()\n  c = 1\nfeed()\n";
    let holders = found("a.py", text).into_iter().map(|it| it.definition.map(|it| it.name));
    assert_eq!(holders.collect::<Vec<_>>(), [Some("A.b".into()), None]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn every_line_with_the_word_is_listed_once(
        tokens in prop::collection::vec("feed|def |é|_|\"|'|`|/|\\*|#|\\$|\\{|\\}|\\\\| |\n", 0..40),
        extension in "py|js|rs|c|rb|php|vue|swift|sh|ex|txt",
    ) {
        let text = tokens.concat();
        let has_word = |line: &str| line.split(|c| !kinds::is_word(c)).any(|word| word == "feed");
        let expected = (1..).zip(text.lines()).filter(|(_, line)| has_word(line)).map(|it| it.0);
        let listed = found(&format!("a.{extension}"), &text).into_iter().map(|it| it.line);
        prop_assert_eq!(listed.collect::<Vec<_>>(), expected.collect::<Vec<u32>>());
    }
}
