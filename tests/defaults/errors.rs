//! What a compiler or a runner of tests printed leads to the code, whatever else it mentions.

use super::*;

const MAKEFILE: &str = "all:\n\tgcc -c src/main.c || echo 'the build fails with an error'\n";
const SEATS_H: &str =
    "int first(void) { return 1; }\n\nint second(int n) {\n  if (n) return m;\n  return 0;\n}\n";

fn c_project() -> Folder {
    project(&[
        ("Makefile", MAKEFILE),
        ("src/main.c", "#include \"arm/seats.h\"\nint main(void) { return second(1); }\n"),
        ("src/arm/seats.h", SEATS_H),
        ("src/x86/seats.h", "int first(void) { return 1; }\n"),
        ("tests/seats_test.c", "#include <assert.h>\nvoid test_it(void) {\n  assert(m);\n}\n"),
    ])
}

fn symbols(answer: &Value) -> Vec<&str> {
    let spans = answer["files"][0]["spans"].as_array().unwrap();
    spans.iter().map(|span| span["symbol"].as_str().unwrap_or("")).collect()
}

#[test]
fn an_error_leads_to_its_function_and_not_to_the_build() {
    let folder = c_project();
    for printed in [
        "gcc -c src/main.c\nIn file included from src/main.c:1:\n\
         src/arm/seats.h:4:17: error: 'm' undeclared\n    4 |   if (n) return m;\n\
         make: *** [Makefile:2: all] Error 1",
        r"C:\work\box\src\arm\seats.h(4,17): error C2065: 'm': undeclared identifier",
        // Only one of the two has such a line.
        "seats.h:4:17: error: more than 30 operands in 'asm'",
        "\x1b[01m\x1b[Ksrc/arm/seats.h:4:17:\x1b[m\x1b[K \x1b[01;31merror: \x1b[m'm' undeclared",
    ] {
        for query in [printed.to_owned(), format!("The build fails\n\n```\n{printed}\n```")] {
            let answer = find(&folder, &query);
            assert_eq!(paths(&answer), ["src/arm/seats.h"], "{query}");
            assert_eq!(symbols(&answer), ["second"], "{query}");
            assert_eq!(answer["files"][0]["evidence"][0]["line"], 4, "{query}");
        }
    }
}

#[test]
fn each_file_with_an_error_is_listed_and_none_with_only_a_warning() {
    let printed = "src/x86/seats.h:1:5: warning: unused function\n\
        tests/seats_test.c:3:10: error: 'm' undeclared\nsrc/main.c:1:10: fatal error: no such file";
    let answer = find(&c_project(), printed);
    assert_eq!(paths(&answer), ["tests/seats_test.c", "src/main.c"]);
    assert_eq!(answer["status"], "uncertain");
    let outside_functions = &answer["files"][1]["spans"][0];
    assert_eq!([&outside_functions["start"], &outside_functions["end"]], [1, 1]);
}

#[test]
fn a_line_alone_gives_its_function_even_if_nothing_may_be_read() {
    let folder = c_project();
    assert_eq!(symbols(&assert_first(&folder, "src/arm/seats.h:4", "src/arm/seats.h")), ["second"]);
    let answer = folder.run(&["find", "--json", "src/arm/seats.h:5", "--without", "files"]).json();
    let span = &answer["files"][0]["spans"][0];
    assert_eq!([&span["start"], &span["end"]], [3, 6]);
}

#[test]
fn the_reporter_s_own_file_is_not_its_namesake_here() {
    let folder = project(&[
        ("src/main.rs", "fn main() {\n    serve();\n}\n"),
        (
            "src/derive.rs",
            "fn seat_map() {\n    fail(\"cannot derive a seat map for a union\");\n}\n",
        ),
    ]);
    let printed =
        |line| format!("error: cannot derive a seat map for a union\n --> src/main.rs:{line}");
    for line in ["2:1\n  |\n2 | union Hall {", "40:1"] {
        assert_first(&folder, &printed(line), "src/derive.rs");
    }
    assert_first(&folder, &printed("2:1\n  |\n2 |     serve();"), "src/main.rs");
}

#[test]
fn a_failed_test_leads_to_the_code_that_it_tests() {
    let folder = project(&[
        ("hall/rows.go", "package hall\n\nfunc count(n int) int {\n\treturn n + 1\n}\n"),
        ("hall/doors.go", "package hall\n\nfunc open() bool {\n\treturn true\n}\n"),
        (
            "hall/rows_test.go",
            "package hall\n\nfunc TestEmptyHallHasNone(t *testing.T) {\n\tif count(0) != 0 {\n\
             \t\tt.Error(\"an empty hall has some\")\n\t}\n}\n",
        ),
        ("tests/test_prices.py", "def test_total():\n    assert total(1) == 3\n"),
    ]);
    for (printed, code, test) in [
        (
            "--- FAIL: TestEmptyHallHasNone (0.00s)\n    rows_test.go:5: an empty hall has some\nFAIL",
            "hall/rows.go",
            "hall/rows_test.go",
        ),
        (
            "FAILED tests/test_prices.py::test_total - assert 1 == 3",
            "office/prices.py",
            "tests/test_prices.py",
        ),
    ] {
        for query in [printed.to_owned(), format!("A test fails\n\n```\n{printed}\n```")] {
            let answer = find(&folder, &query);
            assert_eq!(paths(&answer), [code], "{query}");
            assert_eq!(answer["tests"][0], test, "{query}");
        }
    }
}

#[test]
fn a_failed_test_does_not_lead_to_the_settings_that_run_it() {
    let folder = project(&[
        (".github/workflows/ci.yml", "env:\n  RUST_BACKTRACE: 1\nsteps:\n  - run: cargo test\n"),
        (
            "src/compare.rs",
            "pub fn is_adjacent(a: Seat, b: Seat) -> bool {\n    a.row != b.row\n}\n",
        ),
        ("tests/test_all.rs", "#[test]\nfn neighbours() {\n    assert!(is_adjacent(A1, A2));\n}\n"),
    ]);
    let printed = "test neighbours ... FAILED\n\n\
        thread 'neighbours' panicked at tests/test_all.rs:3:5:\n\
        assertion failed: is_adjacent(A1, A2)\n\
        note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace";
    assert_eq!(paths(&find(&folder, printed)), ["src/compare.rs"]);
}
