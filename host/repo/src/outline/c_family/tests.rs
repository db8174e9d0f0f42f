use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::outline::tests::{check, check_nesting};

#[test]
fn c() {
    let text = "\
#define GUARD
#define MAX 3
#define TWICE(x) (2 * (x))
typedef struct { int n; } Box;
struct node { int n; };
static const char *names[] = { 0 };
int prototype(void);
#ifdef X
static char *
copy(struct node *n) {
  int local = 1;
}
#endif
";
    let expected = "value MAX 2-2, function TWICE 3-3, class Box 4-4, class node 5-5, \
        value names 6-6, function copy 9-12";
    check("a.c", text, expected);
    check("a.c", "typedef struct node { int n; } node;\n", "class node 1-1");
}

#[test]
fn cpp() {
    let text = "\
namespace a::b {
template <class T>
class Vec {
  static const int N = 1;
  T &at(int i) { return d[i]; }
  operator bool() const { return 1; }
  virtual void later() = 0;
};
}
template <class T>
Vec<T>::~Vec() {}
bool A::B::operator==(const B &o) const {}
class EXPORT Widget {
  void draw() {}
};
";
    let expected = "module a.b 1-9, class a.b.Vec 2-8, value a.b.Vec.N 4-4, \
        function a.b.Vec.at 5-5, function a.b.Vec.operator bool 6-6, function Vec.~Vec 10-11, \
        function A.B.operator== 12-12, class Widget 13-15, function Widget.draw 14-14";
    check("a.hpp", text, expected);
}

#[test]
fn macros_around_a_class_do_not_name_it() {
    let text = "\
LIB_BEGIN
namespace lib {
class LIB_API Error : public std::runtime_error {
 public:
  Error() : code{0}, text(\"{\") {}
  LIB_DECLARE(Error)
  int size() const LOCKS(mutex) { return 0; }
};
class pool_t LIB_FINAL : public base_t<pool_t> {};
struct LOCKABLE ALIGNED(8) Mutex final {};
class DEPRECATED(\"no\") URL : Base {};
}
";
    let expected = "module lib 2-12, class lib.Error 3-8, function lib.Error.Error 5-5, \
        function lib.Error.size 7-7, class lib.pool_t 9-9, class lib.Mutex 10-10, \
        class lib.URL 11-11";
    check("a.h", text, expected);
}

#[test]
fn a_function_is_named_whatever_stands_around_its_name() {
    for (heading, name) in [
        ("int ZEXPORT inflate(stream s)", "inflate"),
        ("static void printflike(1, 2) say(const char *, ...)", "say"),
        ("__attribute__((cold)) void __fail(int) __releases(lock)", "__fail"),
        ("API(int) MD5(const char *text)", "MD5"),
        ("struct node *PRIVATE(first)(void)", "first"),
        ("struct node first(void)", "first"),
        ("void (*handler(int signal))(int)", "handler"),
        ("int old(a, b) int a; char *b;", "old"),
        ("INLINE Pool::Pool(int n) noexcept(true) : Base<int>{n}, size(n)", "Pool.Pool"),
        ("template <class T = A<B>> auto Map<T>::at(T key) -> Ref<T(int)>", "Map.at"),
        ("template <class T> requires requires(T a) { a.b; } void use(T)", "use"),
        ("template <int N> enable_if_t<N >= 1 << 8, int> wide()", "wide"),
        ("decltype(*it) next() LOCKS(&mutex) override", "next"),
        ("char (&letters())[2]", "letters"),
        ("std::function<void(int)> bind()", "bind"),
        ("Stream &operator << (Stream &, int)", "operator<<"),
        ("int Less::operator()(int a) const", "Less.operator()"),
        ("void *operator new[](size_t)", "operator new[]"),
    ] {
        check("a.cc", &format!("{heading} {{\n}}\n"), &format!("function {name} 1-2"));
    }
}

#[test]
fn a_struct_of_c_may_have_a_keyword_of_cpp_for_its_name() {
    for name in ["class", "namespace", "operator", "template", "concept"] {
        let text = format!(
            "struct {name} {{}};\nstruct {name} *find(void) {{ int a = 1; }}\nstruct {name} *last = 0;\n"
        );
        check("a.c", &text, &format!("class {name} 1-1, function find 2-2, value last 3-3"));
    }
}

#[test]
fn branches_that_each_open_a_brace_are_read_once() {
    let text = "\
void first(void) { if (ready &&
#if A
  a) {
#elif B
  b) {
#else
  c) {
#endif
  }
}
#ifdef WINDOWS
int twice(void) { return 1; }
#else
int twice(void) { return 2; }
#endif
#if 0 /* it's dead */
int dead(void) {
#else
int alive(void) {
#endif
}
";
    let expected =
        "function first 1-10, function twice 12-12, function twice 14-14, function alive 19-21";
    check("a.c", text, expected);
    check("a.c", &text.replace('\n', "\r\n"), expected);
}

#[test]
fn types_and_values_are_told_from_prototypes() {
    let text = r#"extern "C" {
typedef int (WINAPI *Callback)(int);
typedef struct row_s {
  int cells[2];
} PACKED_ROW, *RowPointer;
using Rows = std::map<int, Row>;
enum class Side : int { LEFT = 1 };
int prototype(int a = 1) LOCKS(2);
int count __read_mostly = 1, plain, *__other = f(1, 2);
void (*hook)(int) = 0;
Flag verbose("verbose");
const char *Row::NAME{R"x(}")x"};
Row::Row() = default;
#define FIELDS /* of a row,
  and more */ int a; \
  struct b {
void risky() try {
} catch (...) {
}
}
"#;
    let expected = "class Callback 2-2, class row_s 3-5, class PACKED_ROW 3-5, class Rows 6-6, \
        class Side 7-7, value count 9-9, value __other 9-9, value hook 10-10, \
        value verbose 11-11, value Row.NAME 12-12, function Row.Row 13-13, \
        value FIELDS 14-16, function risky 17-19";
    check("a.h", text, expected);
}

const TOKEN: &str = "class |struct |typedef |namespace |operator|template|using |catch|a |B |é|1|\
    =|::|:|;|,|<|>|~|\\*|\\(|\\)|\\{|\\}|\\[|\\]|R\"|\"|'|/\\*|//|\\\\|\n|\n#if 0\n|\n#if a\n|\
    \n#else\n|\n#endif\n|\n#define a ";

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), cases: 3000, ..Default::default()
    })]

    #[test]
    fn any_text_gives_nested_definitions_inside_the_file(
        tokens in prop::collection::vec(TOKEN, 0..30),
    ) {
        check_nesting("a.cpp", &tokens.concat());
    }
}
