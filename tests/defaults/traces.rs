//! Stack traces are read in the order of their language.

use super::*;

#[track_caller]
fn assert_blames(folder: &Folder, issue: &str, path: &str, function: &str) {
    let answer = assert_first(folder, issue, path);
    let spans = answer["files"][0]["spans"].as_array().unwrap();
    let is_it = |span: &Value| span["symbol"].as_str().is_some_and(|it| it.ends_with(function));
    assert!(spans.iter().any(is_it), "{answer:#}");
}

#[test]
fn a_go_panic_blames_its_top_frame() {
    let rows = "package hall\n\nfunc (h *Hall) Size() int {\n\tif h == nil {\n\t\treturn 0\n\t}\n\treturn 1\n}\n\n\
        func (h *Hall) last() Row {\n\treturn *h.rows[0]\n}\n";
    let web = "package web\n\nfunc show(h *Hall) {\n\tif h.open {\n\t\th.last()\n\t}\n}\n\nfunc Route() {\n\tshow(nil)\n}\n";
    let issue = "Server dies\n\n```\npanic: runtime error: invalid memory address or nil pointer dereference\n\n\
        goroutine 7 [running]:\npanic({0x6a, 0x9b})\n\t/usr/lib/go/src/runtime/panic.go:770 +0x132\n\
        example.invalid/o/hall.(*Hall).last(...)\n\t/build/hall/rows.go:14\n\
        example.invalid/o/web.show(0x0)\n\t/build/web/route.go:5 +0x25\n\
        example.invalid/o/web.Route()\n\t/build/web/route.go:10 +0x17\n```";
    let folder = project(&[("hall/rows.go", rows), ("web/route.go", web)]);
    assert_blames(&folder, issue, "hall/rows.go", "Hall.last");
}

#[test]
fn a_package_tells_namesakes_apart_and_the_root_cause_comes_first() {
    let class = |package| {
        format!(
            "package org.box.{package};\n\nclass Reader {{\n  int size() {{ return 0; }}\n  Row next() {{ return rows.pop(); }}\n}}\n"
        )
    };
    let path = |package| format!("src/main/java/org/box/{package}/Reader.java");
    let folder = project(&[(&path("ics"), &class("ics")), (&path("pdf"), &class("pdf"))]);
    for (outer, cause) in [("ics", "pdf"), ("pdf", "ics")] {
        let frame =
            |package| format!("\tat app//org.box.{package}.Reader.lambda$next$0(Reader.java:5)");
        let issue = format!(
            "Import fails\n\njava.lang.RuntimeException: import\n{}\nCaused by: java.lang.NullPointerException\n\
             \tat java.base/java.io.Reader.read(Reader.java:2)\n{}",
            frame(outer),
            frame(cause)
        );
        assert_blames(&folder, &issue, &path(cause), "Reader.next");
    }
}

#[test]
fn dotnet_frames_are_read_in_any_language() {
    let class = |space| {
        format!(
            "namespace Box.{space};\n\nclass Reader {{\n  int Size() {{ return 0; }}\n  Row Next() {{ return rows.Pop(); }}\n}}\n"
        )
    };
    let folder =
        project(&[("Box.Ics/Reader.cs", &class("Ics")), ("Box.Pdf/Reader.cs", &class("Pdf"))]);
    for frame in [
        r"at Box.Pdf.Reader.Next() in C:\src\Box.Pdf\Reader.cs:line 5",
        r"bei Box.Pdf.Reader.Next(Int32 a, Int32 b) in C:\my src\Box.Pdf\Reader.cs:Zeile 5.",
        r"à Box.Pdf.Reader.<Next>d__2.MoveNext() dans D:\Box.Pdf\Reader.cs:ligne 5",
        r"在 Box.Pdf.Reader.Next() 位置 D:\Box.Pdf\Reader.cs:行号 5",
        r"в Box.Pdf.Reader.Next()",
    ] {
        let issue = format!("Import fails\n\nSystem.NullReferenceException\n   {frame}");
        assert_blames(&folder, &issue, "Box.Pdf/Reader.cs", "Reader.Next");
    }
}

#[test]
fn the_spans_hold_the_frame_s_function_whatever_else_matches() {
    let code = format!("{SEATS}\n\ndef tidy(x):\n    return x.y\n");
    let issue = format!(
        "{SEATS_ISSUE}\n\nTraceback (most recent call last):\n  File \"office/map.py\", line 9, in tidy"
    );
    assert_blames(&project(&[("office/map.py", &code)]), &issue, "office/map.py", "tidy");
}
