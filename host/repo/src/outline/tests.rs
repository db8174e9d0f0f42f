use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::read::line_count;

pub(super) fn definitions(path: &str, text: &str) -> Vec<Definition> {
    outline(path, text, &mut Parser::new(), &Cancel::default())
}

/// `expected` lists each definition as `kind name first-last`.
#[track_caller]
pub(super) fn check(path: &str, text: &str, expected: &str) {
    let show = |Definition { name, kind, lines, .. }| {
        format!("{} {name} {}-{}", kind.name(), lines.start, lines.end)
    };
    let found: Vec<_> = definitions(path, text).into_iter().map(show).collect();
    assert_eq!(found.join(", "), expected);
}

/// Definitions come in order, each inside the file and inside its parent.
pub(super) fn check_nesting(path: &str, text: &str) {
    let found = definitions(path, text);
    assert!(found.is_sorted_by_key(|definition| definition.lines.start));
    for (index, definition) in (0..).zip(&found) {
        let lines = definition.lines;
        assert!(definition.parent.is_none_or(|parent| parent < index));
        assert!(1 <= lines.start && lines.start <= lines.end);
        assert!(lines.end <= line_count(text));
        let parent = definition.parent.map(|parent| found[parent as usize].lines);
        assert!(parent.is_none_or(|it| it.start <= lines.start && lines.end <= it.end));
    }
}

#[test]
fn python() {
    let text = "\
LIMIT = a = 3
@cached
# why
@traced(1)
class Parser(Base):
    size: int = 0
    async def feed(self):
        local = 1
        if local:
            def inner(): pass

try:
    x, y = 1, 2
except E:
    def late(): pass
";
    let expected = "value LIMIT 1-1, value a 1-1, class Parser 2-10, value Parser.size 6-6, \
        function Parser.feed 7-10, function Parser.feed.inner 10-10, value x 13-13, \
        value y 13-13, function late 15-15";
    check("a.py", text, expected);
    check("bin/tool", "#!/usr/bin/env python3\nX = 1\n", "value X 2-2");
}

#[test]
fn javascript() {
    let text = "\
const fs = require('fs'), MAX = 3;
Foo.prototype.bar = function named() {
  const local = 1, helper = () => 2;
};
export const View = memo(() => <p onClick={() => 1} />);
const api = { get() {}, 'put': () => {}, size: 1 };
module.exports.run = async () => {};
module.exports = { stop() {} };
class A { #n = 0; click = () => {}; static *all() {} }
(function () { var hidden = 1; function wrapped() {} })();
export default () => {};
";
    let expected = "value MAX 1-1, function Foo.bar 2-4, function Foo.bar.helper 3-3, \
        function View 5-5, class api 6-6, function api.get 6-6, function api.put 6-6, \
        function run 7-7, function stop 8-8, class A 9-9, value A.#n 9-9, function A.click 9-9, \
        function A.all 9-9, function wrapped 10-10, function default 11-11";
    check("a.jsx", text, expected);
    check("b.js", "// @flow\nfunction f<T>(a: T): T {\n}\n", "function f 2-3");
}

#[test]
fn typescript() {
    let text = "\
@Component({})
export abstract class Box<T> {
  @Input()
  open(): void {}
  abstract shut(): void;
  private size = 1;
}
interface Shape { area(): number }
export type Id = string;
namespace Util { export const id = (<T>(x: T) => x) as Fn; }
enum Colour { Red }
";
    let expected = "class Box 1-7, function Box.open 3-4, function Box.shut 5-5, \
        value Box.size 6-6, class Shape 8-8, function Shape.area 8-8, class Id 9-9, \
        module Util 10-10, function Util.id 10-10, class Colour 11-11";
    check("a.ts", text, expected);
    check("a.tsx", "const App = (p: Props) => <div />;", "function App 1-1");
}

#[test]
fn rust() {
    let text = "\
#[derive(Debug)]
/// Doc.
pub struct Queue<T>(T);
impl<'a, T> Drop for &'a inner::Queue<T> {
    #[inline]
    fn drop(&mut self) { fn nested() {} }
}
macro_rules! twice { () => { fn no() {} }; }
cfg_rt! {
    impl Handle {
        cfg_io! { pub fn spawn() {} }
    }
}
mod outer { const MAX: u8 = 1; trait Run { fn run(); } }
mod elsewhere;
cfg_if! { if #[cfg(unix)] { fn unix() {} } else { fn other() {} } }
";
    let expected = "class Queue 1-3, class Queue 4-7, function Queue.drop 5-6, \
        function Queue.drop.nested 6-6, function twice 8-8, class Handle 10-12, \
        function Handle.spawn 11-11, module outer 14-14, value outer.MAX 14-14, \
        class outer.Run 14-14, function outer.Run.run 14-14, function unix 16-16, \
        function other 16-16";
    check("a.rs", text, expected);
}

#[test]
fn go() {
    let text = "\
package p
const (
\tA, B = 1, 2
)
type List[T any] struct{}
type Reader interface { Read() }
func (l *List[T]) Push(v T) {
\tvar local = 1
}
var hook = func() {}
func main() {}
";
    let expected = "value A 3-3, value B 3-3, class List 5-5, class Reader 6-6, \
        function Reader.Read 6-6, function List.Push 7-9, function hook 10-10, function main 11-11";
    check("a.go", text, expected);
}

#[test]
fn java() {
    let text = "\
@Entity
class User {
  static final int MAX = 1, MIN = 0;
  User() {}
  @Override
  public void run() { int x = 0; new Task() { void go() {} }; }
  record Id(int n) {}
}
";
    let expected = "class User 1-8, value User.MAX 3-3, value User.MIN 3-3, function User.User 4-4, \
        function User.run 5-6, function User.run.go 6-6, class User.Id 7-7";
    check("User.java", text, expected);
}

#[test]
fn ruby() {
    let text = "\
module Shop
  class Cart::Item < Base
    MAX = 3
    def self.build; end
    class << self
      def all; end
    end
    private def empty?
      x = 1
    end
  end
end
";
    let expected = "module Shop 1-12, class Shop.Cart.Item 2-11, value Shop.Cart.Item.MAX 3-3, \
        function Shop.Cart.Item.build 4-4, function Shop.Cart.Item.all 6-6, \
        function Shop.Cart.Item.empty? 8-10";
    check("a.rb", text, expected);
}

#[test]
fn php() {
    let text = "\
<?php
namespace App\\Http;
#[Route]
class Home {
  const MAX = 1;
  private $user;
  public function show() { $x = 1; }
}
function helper() {}
";
    let expected = "class Home 3-8, value Home.MAX 5-5, value Home.user 6-6, \
        function Home.show 7-7, function helper 9-9";
    check("a.php", text, expected);
}

#[test]
fn c_sharp() {
    let text = "\
namespace App {
  [Serializable]
  class Cart {
    const int Max = 1;
    public int Size => 0;
    void Add() { void Check() {} }
    public static Cart operator +(Cart a, Cart b) => a;
  }
}
";
    let expected = "module App 1-9, class App.Cart 2-8, value App.Cart.Max 4-4, \
        function App.Cart.Size 5-5, function App.Cart.Add 6-6, function App.Cart.Add.Check 6-6, \
        function App.Cart.operator+ 7-7";
    check("a.cs", text, expected);
}

#[test]
fn scripts_in_markup() {
    let vue = "\
<template><p @click=\"() => { no() }\">function fake() {}</p></template>
<script src=\"a.js\" />
<script lang=\"ts\" generic=\"T extends Set<string>\">
export default {
  methods: { save(a: number) {} },
}
</script>
<style>a { b: c }</style>
";
    check("a.vue", vue, "class methods 5-5, function methods.save 5-5");
    check("a.svelte", "<p>\n<script>\nfunction go() {\n}\n</script>\n", "function go 3-4");
}

#[test]
fn other_languages_get_a_plain_outline() {
    check("a.pl", "sub run {\n  1;\n}\n", "function run 1-3");
    check("a.proto", "message A {\n  enum B {\n  }\n}\n", "class A 1-4, class A.B 2-3");
    check("a.txt", "class of problems\nfunction properly.\n", "");
}

#[test]
fn a_syntax_error_spoils_little() {
    let found = definitions("a.py", "def a(:\n    ???\n\ndef b():\n    pass\n");
    assert!(found.iter().any(|definition| definition.name == "b"), "{found:?}");
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let text = format!("const deep = {}{};", "[".repeat(20_000), "]".repeat(20_000));
    check("a.js", &text, "value deep 1-1");
}

const TOKEN: &str = "def |class |fn |func |function |impl |struct |end|const |a|B|é|=>|=|::|\
    \\(|\\)|\\{|\\}|:|;|@|#|\"|!| |\n|\n  ";
/// Statements that hide quotes, brackets and headings from a careless reader.
const PYTHON_STATEMENTS: &[&str] = &[
    "x = 1  # it's (",
    "x = '''\ndef no():\n  \\''' '''",
    "x = [1,\n2]",
    "x = 'é\\'(' + \\\n\"#\"",
    "x = f\"{a[\"b\"]}\"\n\n# note",
    "define = classy",
    "def short(): return 1",
];
const PYTHON_HEADINGS: &[&str] = &["def f(a=')'):", "async def g(\n):", "class C:", "if x:"];
const EXTENSION: &str = "py|js|tsx|rs|go|java|c|cpp|rb|php|cs|pl|vue";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn abridging_python_changes_no_definition(
        steps in prop::collection::vec(
            (0..4usize, select(PYTHON_HEADINGS), select(PYTHON_STATEMENTS)),
            0..10,
        ),
    ) {
        let (mut text, mut depth) = (String::from("def first():\n  long_enough = 1\n"), 0);
        for (dedent, heading, statement) in steps {
            depth -= dedent.min(depth);
            let indent = "  ".repeat(depth);
            text += &format!("{indent}{heading}\n{indent}  {statement}\n");
            depth += 1;
        }
        prop_assert!(abridge::abridge(&text).unwrap().len() < text.len());
        let whole = syntax::outline(&python::PYTHON, &text, &mut Parser::new(), &Cancel::default());
        prop_assert_eq!(definitions("a.py", &text), whole.unwrap().0);
    }

    #[test]
    fn any_text_gives_ordered_definitions_inside_the_file(
        tokens in prop::collection::vec(TOKEN, 0..60), extension in EXTENSION,
    ) {
        check_nesting(&format!("a.{extension}"), &tokens.concat());
    }
}
