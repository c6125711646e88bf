//! Errors, as the stages raise them and as users and editors get them.

use std::{fmt, ops::Range};

use bevy::platform::collections::HashSet;
use codespan_reporting::{
    diagnostic as report,
    files::{Files, SimpleFiles},
    term,
};
use serde::{Deserialize, Serialize};

use super::{limits, sources::File, syntax::Span};

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// The file's name.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The character in that line, from 1.
    pub column: usize,
    /// The bytes of the file's text that are meant.
    pub bytes: Range<usize>,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// One error in a source file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    /// The cause.
    pub message: String,
    /// Where it is.
    pub location: Location,
    /// Other places that play a part, each with the part that it plays.
    pub related: Vec<(Location, String)>,
    /// Explanations and suggestions.
    pub notes: Vec<String>,
    /// All of that as text for a terminal, with the source lines.
    pub report: String,
}

/// Every error of one compilation, in the order of the source. It prints as their reports.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reports: Vec<_> = self.0.iter().map(|error| error.report.trim_end()).collect();
        f.write_str(&reports.join("\n\n"))?;
        if self.0.len() >= limits::ERRORS {
            write!(f, "\n\nstopped after {} errors", limits::ERRORS)?;
        }
        Ok(())
    }
}

/// The same as `Display`, so that `unwrap` shows the source lines.
impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Diagnostics {}

/// An error whose spans are not yet lines and columns.
#[derive(Debug)]
pub(super) struct Problem {
    span: Span,
    message: String,
    labels: Vec<(Span, String)>,
    notes: Vec<String>,
}

impl Problem {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self {
            span,
            message: message.into(),
            labels: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        if span != self.span && span != Span::default() {
            self.labels.push((span, text.into()));
        }
        self
    }

    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }
}

/// The errors so far. One that a function's calls repeat is kept once.
#[derive(Default)]
pub(super) struct Problems {
    list: Vec<Problem>,
    seen: HashSet<(Span, String)>,
    /// How many names suggestions have been compared with.
    compared: usize,
}

impl Problems {
    pub fn push(&mut self, problem: Problem) {
        if !self.is_full() && self.seen.insert((problem.span, problem.message.clone())) {
            self.list.push(problem);
        }
    }

    /// Adds a problem about the misspelt word `wrong`, with the closest of `known` as a suggestion.
    pub fn push_misspelt<'a>(
        &mut self,
        mut problem: Problem,
        wrong: &str,
        known: impl Iterator<Item = &'a str>,
    ) {
        if self.is_full() || self.seen.contains(&(problem.span, problem.message.clone())) {
            return;
        }
        let tolerance = (wrong.chars().count() / 3).clamp(1, 3);
        // Thousands of errors among thousands of names must not take their product in time.
        let known = known.take(200_000_usize.saturating_sub(self.compared));
        let closest = known
            .inspect(|_| self.compared += 1)
            .filter(|name| name.len().abs_diff(wrong.len()) <= 3 && name.len() < 64)
            .map(|name| match name.eq_ignore_ascii_case(wrong) {
                true => (0, name),
                false => (strsim::osa_distance(wrong, name), name),
            })
            .filter(|&(distance, name)| distance <= tolerance && distance < name.len())
            .min();
        if let Some((_, name)) = closest {
            problem.notes.insert(0, format!("did you mean `{name}`?"));
        }
        self.push(problem);
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.list.len() >= limits::ERRORS
    }

    pub fn into_diagnostics(mut self, files: &[File]) -> Diagnostics {
        let mut database = SimpleFiles::new();
        for file in files {
            database.add(file.name.as_str(), file.text.as_str());
        }
        self.list.sort_by_key(|problem| problem.span);
        let renderer = Renderer { files, database };
        Diagnostics(self.list.into_iter().map(|p| renderer.render(p)).collect())
    }
}

/// Lines longer than this, in bytes, are quoted in part.
const LONG_LINE: usize = 400;

struct Renderer<'a> {
    files: &'a [File],
    database: SimpleFiles<&'a str, &'a str>,
}

impl Renderer<'_> {
    /// The file that holds a span, the place, and the bytes of its first line.
    fn locate(&self, span: Span) -> (usize, Location, Range<usize>) {
        let index = self.files.partition_point(|file| file.base <= span.start);
        let index = index.saturating_sub(1);
        let file = &self.files[index];
        let offset = |at: u32| (at.saturating_sub(file.base) as usize).min(file.text.len());
        let bytes = offset(span.start)..offset(span.end);
        let line = self.database.line_index(index, bytes.start).unwrap_or(0);
        let line_bytes = self.database.line_range(index, line).unwrap_or(0..0);
        let location = Location {
            file: file.name.clone(),
            line: line + 1,
            column: file.text[line_bytes.start..bytes.start].chars().count() + 1,
            bytes,
        };
        (index, location, line_bytes)
    }

    fn render(&self, problem: Problem) -> Diagnostic {
        let mut shown = report::Diagnostic::error().with_message(&problem.message);
        let mut places = Vec::new();
        let spans = [(problem.span, String::new())].into_iter();
        for (span, text) in spans.chain(problem.labels) {
            let (file, location, line) = self.locate(span);
            let source = self.files[file].text.as_str();
            let start = location.bytes.start;
            // Only the first line of a span is marked, which keeps reports short.
            let line_end = line.start + source[line.clone()].trim_end().len();
            let marked = start..location.bytes.end.min(line_end).max(start);
            if line.len() > LONG_LINE {
                let from = source.floor_char_boundary(start.saturating_sub(30).max(line.start));
                let to = source.floor_char_boundary((start + 70).min(line_end).max(from));
                let excerpt = &source[from..to];
                shown
                    .notes
                    .push(format!("{location}: ...{excerpt}... {text}"));
            } else if places.is_empty() {
                shown.labels.push(report::Label::primary(file, marked));
            } else {
                let label = report::Label::secondary(file, marked);
                shown.labels.push(label.with_message(&text));
            }
            places.push((location, text));
        }
        shown.notes.extend(problem.notes.iter().cloned());
        let (location, _) = places.remove(0);
        let report = term::emit_into_string(&term::Config::default(), &self.database, &shown)
            .unwrap_or_else(|_| format!("error: {}\n  {location}", problem.message));
        Diagnostic {
            message: problem.message,
            location,
            related: places,
            notes: problem.notes,
            // A source line must not be able to steer the terminal that shows it.
            report: report.replace(|c: char| c.is_control() && c != '\n', " "),
        }
    }
}
