//! A file and the libraries that it uses, gathered and parsed.

use std::collections::VecDeque;

use bevy::platform::collections::HashMap;

use super::{
    diagnostic::{Problem, Problems},
    limits,
    parse::parse,
    syntax::{Module, Name, Span, Syntax},
};

pub(super) struct File {
    /// Where it is in the asset folder.
    pub path: String,
    /// What messages call it.
    pub name: String,
    pub text: String,
    /// The offset of its first byte among spans.
    pub base: u32,
    pub module: Module,
    /// The file that each `use` brought in, unless it failed.
    pub used: Vec<Option<usize>>,
}

/// A library that some file uses and that has not been read.
struct Request {
    user: usize,
    index: usize,
    path: String,
}

/// The text that a shape is built from. It does no reading itself, so that any kind of storage
/// can feed it:
///
/// ```
/// # use bevy_strata::sdf::{Operators, Sources};
/// let mut sources = Sources::new("rocks/a.sdf", b"use \"parts.sdflib\"\nrender pebble");
/// while let Some(path) = sources.wanted() {
///     assert_eq!(path, "rocks/parts.sdflib");
///     sources.supply(Ok::<_, String>(b"pebble = sphere(0.1)"));
/// }
/// sources.compile(&Operators::default())?;
/// # Ok::<(), bevy_strata::sdf::Diagnostics>(())
/// ```
pub struct Sources {
    pub(super) files: Vec<File>,
    pub(super) syntax: Syntax,
    pub(super) problems: Problems,
    /// Whether a file was too large to look at.
    pub(super) refused: bool,
    requests: VecDeque<Request>,
    by_path: HashMap<String, usize>,
}

impl Sources {
    /// Starts from the file at `path`, which is relative to the asset folder, with `/` between
    /// its parts. The bytes are UTF-8, or UTF-16 with a byte-order mark.
    pub fn new(path: &str, bytes: &[u8]) -> Self {
        Self::named(path, path, bytes)
    }

    /// As [`new`](Self::new), with another `name` for the file in messages.
    pub fn named(path: &str, name: &str, bytes: &[u8]) -> Self {
        let mut sources = Self {
            files: Vec::new(),
            syntax: Syntax::default(),
            problems: Problems::default(),
            refused: false,
            requests: VecDeque::new(),
            by_path: HashMap::default(),
        };
        sources.add(path.into(), name.into(), bytes);
        sources
    }

    /// The path in the asset folder of the next library to [`supply`](Self::supply).
    pub fn wanted(&mut self) -> Option<String> {
        while let Some(request) = self.requests.front().filter(|_| !self.refused) {
            match self.by_path.get(&request.path) {
                Some(&file) => self.files[request.user].used[request.index] = Some(file),
                None => return Some(request.path.clone()),
            }
            self.requests.pop_front();
        }
        None
    }

    /// Hands over the library that was [`wanted`](Self::wanted), or the reason that there is none.
    pub fn supply(&mut self, bytes: Result<impl AsRef<[u8]>, impl std::fmt::Display>) {
        let Some(Request { user, index, path }) = self.requests.pop_front() else {
            return;
        };
        let written = self.files[user].module.uses[index].path;
        let relative = self.syntax.symbols.brief(written.symbol);
        match bytes {
            Ok(bytes) => {
                let user_name = &self.files[user].name;
                let name = match join(user_name, self.syntax.symbols.text(written.symbol)) {
                    Ok(name) if user_name.starts_with('/') => format!("/{name}"),
                    Ok(name) => name,
                    Err(_) => path.clone(),
                };
                self.files[user].used[index] = Some(self.files.len());
                self.add(path, name, bytes.as_ref());
            }
            Err(error) => {
                let message = format!("cannot read `{relative}`: {error}");
                self.problems.push(Problem::new(written.span, message));
            }
        }
    }

    fn add(&mut self, path: String, name: String, bytes: &[u8]) {
        // Offset 0 is left to the span that means nowhere, and files do not touch.
        let last = self.files.last();
        let base = last.map_or(1, |file| file.base + file.text.len() as u32 + 1);
        let refusal = if bytes.len() > limits::FILE_BYTES {
            Some(limits::TOO_LARGE)
        } else {
            (base as usize + bytes.len() > limits::TOTAL_BYTES)
                .then_some(limits::TOO_LARGE_TOGETHER)
        };
        let kept = if refusal.is_some() { 80 } else { bytes.len() };
        let text = encoding_rs::UTF_8.decode(&bytes[..kept.min(bytes.len())]).0;
        let (start, end) = (base, base);
        let module = match refusal {
            None => parse(&text, base, &mut self.syntax, &mut self.problems),
            Some(message) => Err(Problem::new(Span { start, end }, message)),
        };
        let module = module.unwrap_or_else(|refusal| {
            self.problems.push(refusal);
            self.refused = true;
            Module::default()
        });
        let user = self.files.len();
        for (index, import) in module.uses.iter().enumerate() {
            match self.library_path(&path, import.path) {
                Ok(path) => self.requests.push_back(Request { user, index, path }),
                Err(problem) => self.problems.push(problem),
            }
        }
        self.by_path.insert(path.clone(), user);
        self.files.push(File {
            path,
            name,
            text: text.into_owned(),
            base,
            used: vec![None; module.uses.len()],
            module,
        });
    }

    fn library_path(&self, user: &str, written: Name) -> Result<String, Problem> {
        let fail = |message: &str| Problem::new(written.span, message);
        let path = join(user, self.syntax.symbols.text(written.symbol)).map_err(fail)?;
        if path == user {
            return Err(fail("`use` forms a cycle: this file uses itself"));
        }
        if !path.ends_with(".sdflib") {
            return Err(fail("only `.sdflib` files can be used"));
        }
        Ok(path)
    }

    /// Reports each `use` that closes a cycle.
    pub(super) fn report_cycles(&mut self) {
        #[derive(Clone, Copy, PartialEq)]
        enum Visit {
            Ahead,
            Open,
            Done,
        }
        let mut visits = vec![Visit::Ahead; self.files.len()];
        visits[0] = Visit::Open;
        // Each open file, with how many of its uses have been followed.
        let mut trail = vec![(0, 0)];
        while let Some((user, followed)) = trail.last_mut() {
            let (user, index) = (*user, *followed);
            *followed += 1;
            match self.files[user].used.get(index).copied() {
                None => {
                    visits[user] = Visit::Done;
                    trail.pop();
                }
                Some(Some(file)) if visits[file] == Visit::Ahead => {
                    visits[file] = Visit::Open;
                    trail.push((file, 0));
                }
                Some(Some(file)) if visits[file] == Visit::Open && !self.problems.is_full() => {
                    let cycle = trail.iter().map(|&(open, _)| open);
                    let cycle: Vec<_> = cycle
                        .skip_while(|&open| open != file)
                        .chain([file])
                        .collect();
                    let names =
                        super::path_text(cycle.len(), |step| self.files[cycle[step]].name.clone());
                    let span = self.files[user].module.uses[index].path.span;
                    let message = format!("`use` forms a cycle: {names}");
                    self.problems.push(Problem::new(span, message));
                }
                Some(_) => {}
            }
        }
    }
}

/// The path that `relative` means in the file at `user`, which must stay in the asset folder.
pub(super) fn join(user: &str, relative: &str) -> Result<String, &'static str> {
    if relative.starts_with(['/', '\\']) || relative.contains(':') {
        return Err("the path must be relative to this file, and stay in the asset folder");
    }
    let mut parts: Vec<_> = user.split('/').filter(|part| !part.is_empty()).collect();
    parts.pop();
    for part in relative.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => match parts.pop() {
                None | Some(".." | ".") => return Err("this path leaves the asset folder"),
                Some(_) => {}
            },
            _ => parts.push(part),
        }
    }
    if relative.is_empty() || parts.is_empty() {
        return Err("this path names no file");
    }
    Ok(parts.join("/"))
}
