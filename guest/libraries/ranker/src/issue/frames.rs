//! Stack frames that are known by a function's qualified name, more than by a path.

use codegrep_guest::{paths, words};

/// Their classes are not in a project's repository, whatever namesakes it has.
const PLATFORMS: &[&str] =
    &["java", "javax", "jdk", "sun", "kotlin", "scala", "android", "System", "Microsoft"];

#[derive(Debug, PartialEq)]
pub(super) struct Frame {
    /// Empty for a frame of the platform.
    pub(super) path: String,
    /// The path was put together from a package, which the folders need not follow.
    pub(super) is_package: bool,
    pub(super) line: Option<u32>,
    pub(super) function: Option<String>,
}

/// `at a.b.Type.method(File.java:12)`, or .NET's `at A.Type.Method(Int32 a) in File.cs:line 12`,
/// whose three words are in the user's language.
pub(super) fn of_virtual_machine(line: &str) -> Option<Frame> {
    let (at, rest) = line.split_once(' ')?;
    let (name, rest) = rest.trim_start().split_once('(')?;
    let (arguments, rest) = rest.split_once(')')?;
    // A module or a class loader comes before a `/`.
    let name = name.trim_end().rsplit('/').next()?;
    let is_word = at.chars().count() <= 10 && at.chars().all(char::is_alphabetic);
    if !is_word || !name.contains('.') || name.contains([' ', '=', '"']) {
        return None;
    }
    let name = name.split('[').next()?.replace("..ctor", ".<init>").replace("..cctor", ".<init>");
    let parts: Vec<_> = name.split('.').collect();
    let is_platform = PLATFORMS.contains(&parts[0]);
    let in_package = |package: &[&str], file: &str| match is_platform {
        true => String::new(),
        false => [package, &[file]].concat().join("/"),
    };

    let (file, number) = arguments.split_once(':').unwrap_or((arguments, ""));
    if matches!(paths::extension(file), "java" | "kt" | "scala" | "groovy" | "clj") {
        let (package, [class, method]) = parts.split_last_chunk()?;
        let function = match *method {
            "<init>" => class.rsplit('$').next(),
            _ => method.split('$').find(|part| !matches!(*part, "" | "lambda" | "anonfun")),
        };
        let (path, function) = (in_package(package, file), function.map(str::to_owned));
        return Some(Frame { path, is_package: true, line: number.parse().ok(), function });
    }

    // The compiler names what it makes of a lambda or an `async` method `<Method>b__0`.
    let made = parts.iter().position(|part| part.starts_with('<')).unwrap_or(parts.len() - 1);
    let (class, package) = parts[..made].split_last()?;
    let class = class.split(['`', '+']).next()?;
    let mut written = parts[made..].iter().filter(|part| !part.starts_with("<>"));
    let function = words::identifiers(written.next()?).next()?;
    let function = Some(if function == "init" { class } else { function }.to_owned());
    if let Some((path, line)) = place_in_dotnet(rest) {
        return Some(Frame { path, is_package: false, line: Some(line), function });
    }
    // A release build gives no place, so the class must stand for the file.
    let is_capital = |part: &&str| part.starts_with(char::is_uppercase);
    let is_bare = rest.trim().is_empty() && !arguments.contains(['.', '"', '\'', ':', '/']);
    (is_bare && !package.is_empty() && parts[..made].iter().all(is_capital)).then(|| {
        let path = in_package(package, &format!("{class}.cs"));
        Frame { path, is_package: true, line: None, function }
    })
}

/// The path and the line in ` in C:/a b/File.cs:line 12`, in any language.
fn place_in_dotnet(rest: &str) -> Option<(String, u32)> {
    let (before, after) = rest.rsplit_once(':')?;
    let path = before.trim_end().rsplit(' ').next()?.replace('\\', "/");
    let number = after.split(|c: char| !c.is_ascii_digit()).find(|run| !run.is_empty())?;
    matches!(paths::extension(&path), "cs" | "fs" | "vb").then_some((path, number.parse().ok()?))
}

/// Go and Rust name a frame's function on the line before its place.
pub(super) fn function_above(line: &str, next: &str) -> Option<String> {
    let place = next.trim();
    let name = if place.contains(".go:") && !place.split(".go:").next()?.contains(' ') {
        let call = line.strip_prefix("created by ").or(line.rsplit_once('(').map(|(name, _)| name));
        call?.split(" in ").next().filter(|name| !name.contains(' '))?
    } else if place.starts_with("at ") && place.contains(".rs:") {
        line.split_once(": ").filter(|(number, _)| number.parse::<u16>().is_ok())?.1
    } else {
        return None;
    };
    let is_made_up = |word: &str| {
        let is_hash = word.len() == 17 && word.starts_with('h');
        let number = word.trim_start_matches("func").trim_start_matches("gowrap");
        is_hash || word == "closure" || number.parse::<u16>().is_ok()
    };
    words::identifiers(name).filter(|word| !is_made_up(word)).last().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_gives_its_path_line_and_function() {
        for (line, path, number, function) in [
            ("at app//a.xml.Io$Part.lambda$load$0(Io.java:12)", "a/xml/Io.java", Some(12), "load"),
            ("at a.Io.<init>(Io.kt:12) ~[a.jar:1.0]", "a/Io.kt", Some(12), "Io"),
            ("at java.base/java.util.HashMap.get(HashMap.java:12)", "", Some(12), "get"),
            (
                "at App.Io.Load(Int32 a, Int32 b) in /app/Io.cs:line 12",
                "/app/Io.cs",
                Some(12),
                "Load",
            ),
            ("bei App.Io.Load[T](T a) in C:/my app/Io.cs:Zeile 12.", "app/Io.cs", Some(12), "Load"),
            ("в App.Io.<Load>d__5.MoveNext() в D:/Io.cs:строка 12", "D:/Io.cs", Some(12), "Load"),
            ("場所 App.Io..ctor() 場所 /app/Io.cs: 行 12", "/app/Io.cs", Some(12), "Io"),
            ("à App.Xml.Io`1.<>c.<Load>b__0_0(String a)", "App/Xml/Io.cs", None, "Load"),
        ] {
            let frame = of_virtual_machine(line).unwrap_or_else(|| panic!("{line}"));
            assert_eq!(
                (&*frame.path, frame.line, frame.function),
                (path, number, Some(function.into()))
            );
        }
        for line in
            ["call store.load()", "at Store.load (/app/io.js:12:7)", "return A.B.load(x) + 1"]
        {
            assert_eq!(of_virtual_machine(line), None, "{line}");
        }
    }

    #[test]
    fn a_function_stands_above_its_place() {
        for (line, next) in [
            (
                "example.invalid/a/store.(*Shelf[...]).load.func1(0xc0, {0x1})",
                "\t/a/store/io.go:4 +0x1d",
            ),
            ("created by main.load in goroutine 1", "\t/a/main.go:4"),
            ("3: a::Shelf::load::{{closure}}::h0123456789abcdef", "   at ./src/io.rs:4:7"),
        ] {
            assert_eq!(function_above(line, next).as_deref(), Some("load"));
        }
        assert_eq!(function_above("It fails in load()", "store/io.go:4"), None);
    }
}
