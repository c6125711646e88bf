//! What each name means in each file and function.

use bevy::platform::collections::{HashMap, hash_map::Entry};
use petgraph::{algo::kosaraju_scc, graph::DiGraph};

use crate::sdf::lang::{
    diagnostic::{Problem, Problems},
    path_text,
    sources::File,
    syntax::{ExprId, ExprKind, Function, Name, Span, Symbol, Syntax},
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    /// An index among the nodes and parameters of all files, in order.
    Value(u32),
    /// A library brought in with `as`, unless it could not be read.
    Library(Option<usize>),
}

/// Names with their meanings, and where each came from.
pub(super) type Table<T> = HashMap<Symbol, (T, Span)>;

#[derive(Clone, Default)]
pub(super) struct Namespace {
    pub values: Table<Meaning>,
    /// Indices into [`Names::functions`].
    pub functions: Table<u32>,
}

pub(super) struct FileNames {
    /// What the file defines.
    pub own: Namespace,
    /// What its `use` lines bring in.
    pub imported: Namespace,
    /// Whether a library is missing, so that an unknown name may be no mistake.
    pub incomplete: bool,
}

impl FileNames {
    pub fn value(&self, name: Symbol) -> Option<Meaning> {
        let found = (self.own.values.get(&name)).or_else(|| self.imported.values.get(&name));
        found.map(|&(meaning, _)| meaning)
    }

    pub fn function(&self, name: Symbol) -> Option<u32> {
        let found = (self.own.functions.get(&name)).or_else(|| self.imported.functions.get(&name));
        found.map(|&(index, _)| index)
    }
}

pub(super) struct UserFunction<'a> {
    pub syntax: &'a Function,
    pub file: usize,
    /// The places of its parameters, then its local nodes, among the slots of one call.
    pub locals: Table<u32>,
    /// Whether it has an error that rules out calling it.
    pub broken: bool,
}

pub(super) struct Names<'a> {
    pub files: Vec<FileNames>,
    pub functions: Vec<UserFunction<'a>>,
}

struct Definer<'a> {
    syntax: &'a Syntax,
    problems: &'a mut Problems,
}

impl Definer<'_> {
    fn define<T: PartialEq>(&mut self, table: &mut Table<T>, name: Name, meaning: T) {
        match table.entry(name.symbol) {
            Entry::Vacant(entry) => _ = entry.insert((meaning, name.span)),
            Entry::Occupied(entry) if entry.get().0 == meaning => {}
            Entry::Occupied(entry) => self.clash(name, entry.get().1, "is defined twice"),
        }
    }

    fn clash(&mut self, name: Name, other: Span, complaint: &str) {
        let message = format!("`{}` {complaint}", self.syntax.symbols.brief(name.symbol));
        let problem = Problem::new(name.span.max(other), message);
        (self.problems).push(problem.label(name.span.min(other), "the other one"));
    }

    /// Adds what the `use` at `at` brings in.
    fn import<T: PartialEq + Copy>(
        &mut self,
        entries: impl IntoIterator<Item = (Symbol, (T, Span))>,
        at: Span,
        own: &Table<T>,
        imported: &mut Table<T>,
    ) {
        for (symbol, (meaning, span)) in entries {
            let found = *imported.entry(symbol).or_insert((meaning, span));
            let (other, other_span) = own.get(&symbol).copied().unwrap_or(found);
            if other != meaning {
                let name = self.syntax.symbols.brief(symbol);
                let problem = Problem::new(at, format!("`{name}` clashes with another `{name}`"))
                    .label(span, "this is brought in")
                    .label(other_span, "this has the same name")
                    .note(
                        "rename one, or keep the library's names apart with `use \"...\" as name`",
                    );
                self.problems.push(problem);
            }
        }
    }
}

impl<'a> Names<'a> {
    pub fn new(files: &'a [File], syntax: &Syntax, problems: &mut Problems) -> Self {
        let mut definer = Definer { syntax, problems };
        let mut functions = Vec::new();
        let mut values = 0..;
        let mut names = Vec::new();
        for (index, file) in files.iter().enumerate() {
            let mut own = Namespace::default();
            let params = file.module.params.iter().map(|param| &param.definition);
            for (definition, slot) in params.chain(&file.module.nodes).zip(&mut values) {
                definer.define(&mut own.values, definition.name, Meaning::Value(slot));
            }
            for function in &file.module.functions {
                definer.define(&mut own.functions, function.name, functions.len() as u32);
                let mut locals = Table::default();
                let nodes = function.locals.iter().map(|local| &local.name);
                for (&name, slot) in function.parameters.iter().chain(nodes).zip(0..) {
                    definer.define(&mut locals, name, slot);
                }
                functions.push(UserFunction {
                    syntax: function,
                    file: index,
                    locals,
                    broken: function.broken,
                });
            }
            names.push(FileNames {
                own,
                imported: Namespace::default(),
                incomplete: false,
            });
        }
        for (index, file) in files.iter().enumerate() {
            let mut imported = Namespace::default();
            let mut merged = vec![false; files.len()];
            for (import, &library) in file.module.uses.iter().zip(&file.used) {
                let (at, own) = (import.path.span, &names[index].own);
                match (import.alias, library) {
                    (Some(alias), _) => {
                        let entry = (alias.symbol, (Meaning::Library(library), alias.span));
                        definer.import([entry], alias.span, &own.values, &mut imported.values);
                    }
                    (None, Some(library)) if !std::mem::replace(&mut merged[library], true) => {
                        let Namespace { values, functions } = names[library].own.clone();
                        definer.import(values, at, &own.values, &mut imported.values);
                        definer.import(functions, at, &own.functions, &mut imported.functions);
                    }
                    (None, Some(_)) => {}
                    (None, None) => names[index].incomplete = true,
                }
            }
            names[index].imported = imported;
        }
        let mut names = Self {
            files: names,
            functions,
        };
        names.forbid_recursion(syntax, problems);
        names
    }

    /// The function that `callee` names in `file`, if the user wrote one.
    pub fn callee(&self, syntax: &Syntax, callee: ExprId, file: usize) -> Option<u32> {
        match syntax.expr(callee).kind {
            ExprKind::Name(name) => self.files[file].function(name),
            ExprKind::Member(owner, name) => {
                let library = self.library(syntax, owner, file)??;
                let found = self.files[library].own.functions.get(&name.symbol);
                found.map(|&(index, _)| index)
            }
            _ => None,
        }
    }

    /// Whether `expr` is the name of a library, and if so which, unless it could not be read.
    pub fn library(&self, syntax: &Syntax, expr: ExprId, file: usize) -> Option<Option<usize>> {
        match syntax.expr(expr).kind {
            ExprKind::Name(name) => match self.files[file].value(name)? {
                Meaning::Library(library) => Some(library),
                Meaning::Value(_) => None,
            },
            _ => None,
        }
    }

    fn forbid_recursion(&mut self, syntax: &Syntax, problems: &mut Problems) {
        let mut calls = DiGraph::<(), Span>::new();
        let nodes: Vec<_> = self.functions.iter().map(|_| calls.add_node(())).collect();
        for (function, &caller) in self.functions.iter().zip(&nodes) {
            for expr in function
                .syntax
                .body
                .clone()
                .map(|id| syntax.expr(ExprId(id)))
            {
                if let ExprKind::Call(callee, _) = expr.kind
                    && let Some(callee) = self.callee(syntax, callee, function.file)
                {
                    calls.add_edge(caller, nodes[callee as usize], expr.span);
                }
            }
        }
        for mut group in kosaraju_scc(&calls) {
            group.sort_unstable();
            let Some(call) = group
                .iter()
                .find_map(|&from| calls.find_edge(from, group[0]))
            else {
                continue;
            };
            let name = |node: &petgraph::graph::NodeIndex| {
                let symbol = self.functions[node.index()].syntax.name.symbol;
                syntax.symbols.brief(symbol).to_owned()
            };
            let cycle: Vec<_> = group.iter().chain(&group[..1]).copied().collect();
            let message = format!(
                "`{}` calls itself, and recursion is not allowed: {}",
                name(&group[0]),
                path_text(cycle.len(), |step| name(&cycle[step])),
            );
            problems.push(Problem::new(calls[call], message));
            for node in group {
                self.functions[node.index()].broken = true;
            }
        }
    }
}
