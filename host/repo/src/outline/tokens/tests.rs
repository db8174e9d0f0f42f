use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::outline::tests::{check, check_nesting};

#[test]
fn kotlin() {
    let text = r#"/* fun no() { /* nested */ class No */
@Suppress("a")
internal data class Cart(
    val size: Int,
) : Base() {
    private val label = "${names["}"]} {"
    fun <T : Any> List<T>.second(): T =
        this[1]
            .also { val local = '{' }

    companion object {
        @JvmStatic fun `of one`() {}
    }
}
fun interface Sink { fun put() }
"#;
    let expected = "class Cart 2-14, value Cart.label 6-6, function Cart.second 7-9, \
        class Cart.Companion 11-13, function Cart.Companion.of one 12-12, class Sink 15-15, \
        function Sink.put 15-15";
    check("a.kt", text, expected);
}

#[test]
fn a_heading_may_run_over_lines_that_are_not_indented() {
    let kotlin = "class Cart<T>\n@Inject\ninternal constructor(val a: T) {\n  class Empty(val b: T)\n  \
        constructor() {}\n}\n";
    let expected = "class Cart 1-6, class Cart.Empty 4-4, function Cart.constructor 5-5";
    check("a.kt", kotlin, expected);
    let swift =
        "struct Cart<\n  Item\n>: Sendable {\n  init() {}\n}\nextension [Cart] {\n  var n = 1\n}\n";
    let expected = "class Cart 1-5, function Cart.init 4-4, class Array 6-8, value Array.n 7-7";
    check("a.swift", swift, expected);
}

#[test]
fn a_haskell_equation_may_have_its_patterns_on_later_lines() {
    check(
        "a.hs",
        "size a\n  Cart { n = n }\n  b = n\nderive ''Cart\nx = 1\n",
        "function size 1-3, function x 5-5",
    );
}

#[test]
fn swift() {
    let text = r##"extension Net.Session: Sendable
where T: Equatable {
    public private(set) var name = "\(pick("}"))"
    var size: Int { 1 }
    #if DEBUG
    @discardableResult
    override class func make() -> Self {
        let raw = #"\"#
    }
    #endif
    init?(a: Int) {}
}
"##;
    let expected = "class Net.Session 1-12, value Net.Session.name 3-3, \
        function Net.Session.size 4-4, function Net.Session.make 6-9, \
        function Net.Session.init 11-11";
    check("a.swift", text, expected);
}

#[test]
fn scala_with_braces_and_without() {
    let text = r#"final case class Box[A](a: A) {
  private[app] def map[B](f: A => B) = s"${f("}")}"
  def |+|(b: Char) = '}'
}
object Box:
  val empty = {
  }
  def of(a: Int) =
    val local = 'symbol
    a
"#;
    let expected = "class Box 1-4, function Box.map 2-2, function Box.|+| 3-3, class Box 5-10, \
        value Box.empty 6-7, function Box.of 8-10";
    check("a.scala", text, expected);
}

#[test]
fn dart() {
    let text = r#"import 'a.dart';
class Cart<T> extends Base {
  final void Function(int) onAdd;
  Cart.empty()
      : size = 0;
  @override
  Future<Map<String, T>> load<K>(K key) async {
    print('${m['}']}');
  }
  int get size => 1;
}
void main() {}
"#;
    let expected = "class Cart 2-11, value Cart.onAdd 3-3, function Cart.empty 4-5, \
        function Cart.load 6-9, function Cart.size 10-10, function main 12-12";
    check("a.dart", text, expected);
}

#[test]
fn zig() {
    let text = r#"const std = @import("std");
pub const limit = '{';
pub fn List(comptime T: type) type {
    return struct {
        pub inline fn push(self: *@This()) !void {
            const text =
                \\ } fn no() {
            ;
        }
    };
}
const Mode = packed struct { on: bool };
test "push" {}
"#;
    let expected = "value limit 2-2, class List 3-11, function List.push 5-9, class Mode 12-12, \
        function test 13-13";
    check("a.zig", text, expected);
}

#[test]
fn lua() {
    let text = "\
local M = {}
--[==[
function no() ]] end
]==]
function M.store:open(path)
if path then return [[end]] end
for _ in pairs(t) do end
end
M.keys = {
  quit = function() end,
}
";
    let expected = "value M 1-1, function M.store.open 5-8, value M.keys 9-11, \
        function M.keys.quit 10-10";
    check("a.lua", text, expected);
}

#[test]
fn elixir() {
    let text = r#"defmodule App.Cart do
  @doc """
  def no do
  """
  def empty?(%{end: 1} = cart)
      when is_map(cart) do
    Enum.all?(cart, fn c -> c == ?" or c =~ ~r/do"/ end)
  end

  defp size(cart),
    do: "has #{count(cart, "end")}"
end
"#;
    let expected =
        "module App.Cart 1-12, function App.Cart.empty? 5-8, function App.Cart.size 10-11";
    check("a.ex", text, expected);
}

#[test]
fn shell() {
    let text = r#"#!/bin/sh
app-run() {
  case "$(echo "}")" in
    a) echo ${#list} ;; # it's }
  esac
  cat <<'END'
no() {
END
}
function stop
{
  echo $((1 << shift))
}
"#;
    check("bin/app", text, "function app-run 2-9, function stop 10-13");
}

#[test]
fn haskell() {
    let text = r#"module Cart (size) where
import Data.List
data Cart a = Cart
  { items :: [a]
  }
  deriving Show
{- no :: Int -}
size
  :: Cart a -> Int
size (Cart []) = 0
size cart = go' '"'
  where
    go' _ = 1
makeLenses ''Cart
instance Eq a => Semigroup (Cart a) where
  a <> b = a
"#;
    let expected = "class Cart 3-6, function size 8-13, class Cart 15-16, function Cart.<> 16-16";
    check("a.hs", text, expected);
}

const TOKEN: &str = "def |class |fn |fun |func |function |val |do |end |a|B|é|=|::|\\(|\\)|\\{|\\}|\
    \\[|\\]|;|@|#|\"|'|`|\\$|\\\\|\\?|~|<|-|/|\\*| |\n|\n  ";

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), cases: 500, ..Default::default()
    })]

    #[test]
    fn any_text_gives_nested_definitions_inside_the_file(
        tokens in prop::collection::vec(TOKEN, 0..40),
        extension in "kt|swift|scala|dart|zig|lua|ex|sh|hs",
    ) {
        check_nesting(&format!("a.{extension}"), &tokens.concat());
    }
}
