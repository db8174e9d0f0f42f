//! The common file types of `rg -t`. A test compares each with `rg --type-list`.

use crate::failure::Refusal;

/// A type's names, and its globs.
const TYPES: &[(&str, &str)] = &[
    ("asm", "*.S *.asm *.s"),
    ("c", "*.[chH] *.[chH].in *.cats"),
    ("clojure", "*.clj *.cljc *.cljs *.cljx"),
    ("cmake", "*.cmake CMakeLists.txt"),
    ("config", "*.cfg *.conf *.config *.ini"),
    (
        "cpp",
        "*.[ChH] *.[ChH].in *.[ch]pp *.[ch]pp.in *.[ch]xx *.[ch]xx.in *.cc *.cc.in *.hh \
         *.hh.in *.inl",
    ),
    ("cs csharp", "*.cs"),
    ("css", "*.css *.scss"),
    ("csv", "*.csv"),
    ("cuda", "*.cu *.cuh"),
    ("cython", "*.pxd *.pxi *.pyx"),
    ("dart", "*.dart"),
    ("docker", "*Dockerfile*"),
    ("elixir", "*.eex *.ex *.exs *.heex *.leex *.livemd"),
    ("erlang", "*.erl *.hrl"),
    ("fortran", "*.F *.F77 *.F90 *.F95 *.f *.f77 *.f90 *.f95 *.pfo"),
    ("go", "*.go"),
    ("gradle", "*.gradle *.gradle.kts gradle-wrapper.* gradle.properties gradlew gradlew.bat"),
    ("graphql", "*.graphql *.graphqls"),
    ("groovy", "*.gradle *.groovy"),
    ("h", "*.h *.hh *.hpp"),
    ("haskell", "*.c2hs *.cpphs *.hs *.hsc *.lhs"),
    ("html", "*.ejs *.htm *.html"),
    ("java", "*.java *.jsp *.jspx *.properties"),
    ("jinja", "*.j2 *.jinja *.jinja2"),
    ("js", "*.cjs *.js *.jsx *.mjs *.vue"),
    ("json", "*.json *.sarif composer.lock"),
    ("julia", "*.jl"),
    ("jupyter", "*.ipynb *.jpynb"),
    ("kotlin", "*.kt *.kts"),
    ("less", "*.less"),
    ("lua", "*.lua"),
    (
        "make",
        "*.mak *.mk Makefile.* [Gg][Nn][Uu]makefile [Gg][Nn][Uu]makefile.am \
         [Gg][Nn][Uu]makefile.in [Mm]akefile [Mm]akefile.am [Mm]akefile.in",
    ),
    ("markdown md", "*.markdown *.md *.mdown *.mdwn *.mdx *.mkd *.mkdn"),
    ("objc", "*.h *.m"),
    ("ocaml", "*.ml *.mli *.mll *.mly"),
    ("perl", "*.PL *.perl *.pl *.plh *.plx *.pm *.t"),
    ("php", "*.php *.php3 *.php4 *.php5 *.php7 *.php8 *.pht *.phtml"),
    ("po", "*.po"),
    ("proto protobuf", "*.proto"),
    ("py python", "*.py *.pyi"),
    ("r", "*.R *.Rmd *.Rnw *.r *.rmd *.rnw"),
    ("readme", "*README README*"),
    ("rst", "*.rst"),
    ("ruby", "*.gemspec *.rake *.rb *.rbw .irbrc Gemfile Rakefile config.ru"),
    ("rust", "*.rs"),
    ("sass", "*.sass *.scss"),
    ("scala", "*.sbt *.scala"),
    (
        "sh",
        "*.bash *.bashrc *.csh *.cshrc *.env *.ksh *.kshrc *.sh *.tcsh *.zsh .bash_login \
         .bash_logout .bash_profile .bashrc .cshrc .env .kshrc .login .logout .profile .tcshrc \
         .zlogin .zlogout .zprofile .zshenv .zshrc bash_login bash_logout bash_profile bashrc \
         profile zlogin zlogout zprofile zshenv zshrc",
    ),
    ("sql", "*.psql *.sql"),
    ("svelte", "*.svelte *.svelte.ts"),
    ("swift", "*.swift"),
    ("tex", "*.bib *.cls *.dtx *.ins *.ltx *.sty *.tex"),
    ("toml", "*.toml Cargo.lock"),
    ("ts typescript", "*.cts *.mts *.ts *.tsx"),
    ("txt", "*.txt"),
    ("vue", "*.vue"),
    ("xml", "*.dtd *.rng *.sch *.xhtml *.xjb *.xml *.xml.dist *.xsd *.xsl *.xslt"),
    ("yaml", "*.yaml *.yml"),
    ("zig", "*.zig"),
];

pub(super) fn globs(name: &str) -> Result<impl Iterator<Item = &'static str>, Refusal> {
    let known = TYPES.iter().find(|(names, _)| names.split(' ').any(|known| known == name));
    known.map(|(_, globs)| globs.split(' ')).ok_or_else(|| {
        Refusal::new(format!("unrecognized file type: {name}; use -g '*.EXT', or see --type-list"))
    })
}

pub(super) fn listing() -> impl Iterator<Item = String> {
    TYPES.iter().flat_map(|(names, globs)| {
        names.split(' ').map(|name| format!("{name}: {}", globs.replace(' ', ", ")))
    })
}
