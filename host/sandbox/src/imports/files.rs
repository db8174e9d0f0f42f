use std::mem::take;

use codegrep_core::call::{Entry, FileMatches, Glob, Grep, Line, Origin, Origins, Read};
use wasmtime::Result;
use wasmtime::component::Resource;

use super::batch::{Batch, Handle};
use super::wit::{files, types};
use super::{Answered, convert};
use crate::state::State;

type GrepCall = Resource<Handle<Grep>>;
type GlobCall = Resource<Handle<Glob>>;
type ReadCall = Resource<Handle<Read>>;
type OriginsCall = Resource<Handle<Origins>>;

impl files::Host for State {}

impl files::HostGrep for State {
    fn new(&mut self, batch: Resource<Batch>, pattern: String) -> Result<GrepCall> {
        self.charge(pattern.len())?;
        self.add_call(&batch, Grep::new(pattern))
    }

    fn set_globs(&mut self, call: GrepCall, globs: Vec<String>) -> Result<()> {
        self.charge_texts(&globs)?;
        self.set(&call, |grep| grep.selection.globs = globs)
    }

    fn set_paths(&mut self, call: GrepCall, paths: Vec<String>) -> Result<()> {
        self.charge_texts(&paths)?;
        self.set(&call, |grep| grep.selection.paths = paths)
    }

    fn ignore_case(&mut self, call: GrepCall) -> Result<()> {
        self.set(&call, |grep| grep.ignore_case = true)
    }

    fn fixed_string(&mut self, call: GrepCall) -> Result<()> {
        self.set(&call, |grep| grep.fixed_string = true)
    }

    fn whole_word(&mut self, call: GrepCall) -> Result<()> {
        self.set(&call, |grep| grep.whole_word = true)
    }

    fn invert(&mut self, call: GrepCall) -> Result<()> {
        self.set(&call, |grep| grep.invert = true)
    }

    fn set_context(&mut self, call: GrepCall, before: u32, after: u32) -> Result<()> {
        self.set(&call, |grep| (grep.before, grep.after) = (before, after))
    }

    fn set_max_matches(&mut self, call: GrepCall, count: u32) -> Result<()> {
        self.set(&call, |grep| grep.max_matches = (count > 0).then_some(count))
    }

    fn set_max_per_file(&mut self, call: GrepCall, count: u32) -> Result<()> {
        self.set(&call, |grep| grep.max_per_file = Some(count))
    }

    fn set_max_line_bytes(&mut self, call: GrepCall, count: u32) -> Result<()> {
        self.set(&call, |grep| grep.max_line_bytes = (count > 0).then_some(count))
    }

    fn outcome(&mut self, call: GrepCall) -> Answered<Vec<files::FileMatches>> {
        self.take(&call, |matches| convert(take(&mut matches.files)))
    }

    fn cut(&mut self, call: GrepCall) -> Result<bool> {
        self.flag(&call, |matches| matches.cut)
    }

    fn selected(&mut self, call: GrepCall) -> Result<u32> {
        self.flag(&call, |matches| matches.selected)
    }

    fn skipped(&mut self, call: GrepCall) -> Result<u32> {
        self.flag(&call, |matches| matches.skipped)
    }

    fn drop(&mut self, call: GrepCall) -> Result<()> {
        self.drop_call(call)
    }
}

impl files::HostGlob for State {
    fn new(&mut self, batch: Resource<Batch>, pattern: String) -> Result<GlobCall> {
        self.charge(pattern.len())?;
        self.add_call(&batch, Glob::new(pattern))
    }

    fn set_paths(&mut self, call: GlobCall, paths: Vec<String>) -> Result<()> {
        self.charge_texts(&paths)?;
        self.set(&call, |glob| glob.paths = paths)
    }

    fn set_max_entries(&mut self, call: GlobCall, count: u32) -> Result<()> {
        self.set(&call, |glob| glob.max_entries = Some(count))
    }

    fn outcome(&mut self, call: GlobCall) -> Answered<Vec<files::Entry>> {
        self.take(&call, |found| convert(take(&mut found.entries)))
    }

    fn cut(&mut self, call: GlobCall) -> Result<bool> {
        self.flag(&call, |found| found.cut)
    }

    fn drop(&mut self, call: GlobCall) -> Result<()> {
        self.drop_call(call)
    }
}

impl files::HostRead for State {
    fn new(&mut self, batch: Resource<Batch>, path: String) -> Result<ReadCall> {
        self.charge(path.len())?;
        self.add_call(&batch, Read { path, lines: None })
    }

    fn set_span(&mut self, call: ReadCall, span: types::Span) -> Result<()> {
        self.set(&call, |read| read.lines = Some(span.into()))
    }

    fn outcome(&mut self, call: ReadCall) -> Answered<files::Excerpt> {
        self.take(&call, |excerpt| files::Excerpt {
            span: excerpt.lines.into(),
            text: take(&mut excerpt.text),
            total_lines: excerpt.total_lines,
        })
    }

    fn cut(&mut self, call: ReadCall) -> Result<bool> {
        self.flag(&call, |excerpt| excerpt.cut)
    }

    fn drop(&mut self, call: ReadCall) -> Result<()> {
        self.drop_call(call)
    }
}

impl files::HostOrigins for State {
    fn new(&mut self, batch: Resource<Batch>) -> Result<OriginsCall> {
        self.add_call(&batch, Origins::default())
    }

    fn set_globs(&mut self, call: OriginsCall, globs: Vec<String>) -> Result<()> {
        self.charge_texts(&globs)?;
        self.set(&call, |origins| origins.selection.globs = globs)
    }

    fn outcome(&mut self, call: OriginsCall) -> Answered<Vec<files::Origin>> {
        self.take(&call, |found| convert(take(&mut found.files)))
    }

    fn cut(&mut self, call: OriginsCall) -> Result<bool> {
        self.flag(&call, |found| found.cut)
    }

    fn drop(&mut self, call: OriginsCall) -> Result<()> {
        self.drop_call(call)
    }
}

impl From<Origin> for files::Origin {
    fn from(Origin { path, kind, sources }: Origin) -> Self {
        Self { path, kind: kind.name().to_owned(), sources }
    }
}

impl From<FileMatches> for files::FileMatches {
    fn from(FileMatches { path, count, lines }: FileMatches) -> Self {
        Self { path, count, lines: convert(lines) }
    }
}

impl From<Line> for files::Line {
    fn from(Line { number, text, matched, cut }: Line) -> Self {
        Self { number, text, matched, cut }
    }
}

impl From<Entry> for files::Entry {
    fn from(Entry { path, bytes }: Entry) -> Self {
        Self { path, bytes }
    }
}
