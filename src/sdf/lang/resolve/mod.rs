//! Syntax to graph: looks up names and expands functions.

mod calls;
mod names;

use std::f32::consts::{PI, TAU};

use bevy::platform::collections::{HashMap, HashSet};
use smallvec::SmallVec;

use self::names::{Meaning, Names};
use super::{
    diagnostic::{Problem, Problems},
    graph::{Builtin, Edge, Graph, NodeId, NodeKind, Param},
    limits, path_text,
    sources::File,
    syntax::{Arguments, ExprId, ExprKind, Name, Span, Symbol, Syntax},
};
use crate::sdf::{ops::Operators, with_stack};

const CONSTANTS: [(&str, f32); 2] = [("PI", PI), ("TAU", TAU)];
/// How many more expressions than the source has its functions may expand to.
const EXPANSION: usize = 3_000_000;
/// How many expressions may wait on one another: three for each operator that is allowed.
const DEPTH: usize = 310_000;

type Edges = SmallVec<[Edge; 4]>;

/// Where an expression's names are looked up.
#[derive(Clone, Copy)]
struct Scope {
    file: u32,
    /// The function that is being expanded, and the first slot of this call.
    call: Option<(u32, u32)>,
}

/// A name's value. It is worked out when first needed, so the order of definitions is free and an
/// argument that only names a provider makes no cycle.
#[derive(Clone, Copy)]
enum Slot {
    Waiting(ExprId, Scope, Option<Name>),
    /// With its place in [`Resolver::open`].
    Open(u32),
    Done(NodeId),
}

/// `owner.name`, whose owner is looked up once everything else has been.
struct Reference {
    node: NodeId,
    owner: ExprId,
    name: Name,
    scope: Scope,
}

struct Resolver<'a, 's> {
    files: &'a [File],
    syntax: &'s Syntax,
    names: &'a Names<'a>,
    operators: &'a Operators,
    problems: &'a mut Problems,
    graph: Graph<'s>,
    slots: Vec<Slot>,
    /// The names whose values are being worked out, outermost first.
    open: Vec<Name>,
    references: Vec<Reference>,
    /// The node for each default that has been needed, by its text.
    defaults: HashMap<&'static str, NodeId>,
    called: Vec<bool>,
    /// Whether unused functions are being checked, which needs no calls expanded.
    vetting: bool,
    steps_left: usize,
    depth: usize,
    operator_count: u64,
    refused: bool,
}

/// Builds the graph, or gives `None` if it is past a limit.
pub(super) fn resolve<'a>(
    files: &[File],
    syntax: &'a Syntax,
    operators: &Operators,
    problems: &mut Problems,
) -> Option<Graph<'a>> {
    let names = Names::new(files, syntax, problems);
    let mut resolver = Resolver {
        files,
        syntax,
        names: &names,
        operators,
        problems,
        graph: Graph::new(&syntax.symbols),
        slots: Vec::new(),
        open: Vec::new(),
        references: Vec::new(),
        defaults: HashMap::default(),
        called: vec![false; names.functions.len()],
        vetting: false,
        steps_left: syntax.exprs.len() + EXPANSION,
        depth: 0,
        operator_count: 0,
        refused: false,
    };
    resolver.run();
    (!resolver.refused).then_some(resolver.graph)
}

impl Resolver<'_, '_> {
    fn run(&mut self) {
        let scope = |file: usize| Scope {
            file: file as u32,
            call: None,
        };
        let mut params = Vec::new();
        for (index, file) in self.files.iter().enumerate() {
            for param in &file.module.params {
                let name = param.definition.name;
                let node = (self.graph).add(NodeKind::Param(params.len() as u32), name.span, &[]);
                self.graph.nodes[node.index()].name = Some(name.symbol);
                self.slots.push(Slot::Done(node));
                params.push((param, index));
            }
            let nodes = file.module.nodes.iter();
            (self.slots).extend(nodes.map(|n| Slot::Waiting(n.value, scope(index), Some(n.name))));
        }
        let prefixes = self.prefixes();
        let mut taken = HashMap::<String, (usize, Span)>::default();
        for (param, file) in params {
            let Name { symbol, span } = param.definition.name;
            let name = format!("{}{}", prefixes[file], self.syntax.symbols.text(symbol));
            let (other_file, other) = *taken.entry(name.clone()).or_insert((file, span));
            if other_file != file {
                let problem = Problem::new(span, "two parameters clash: they have the same name");
                self.problems.push(problem.label(other, "the other one"));
            }
            let value = self.edge(param.definition.value, scope(file));
            let range = (param.range).map(|ends| ends.map(|end| self.edge(end, scope(file))));
            self.graph.params.push(Param { name, value, range });
        }
        // In the order of the file, a chain of names is usually resolved link by link.
        let settled = self.settle(0);
        self.render(scope(0));
        let settled = self.settle(settled);

        self.vetting = true;
        for index in 0..self.called.len() {
            let function = &self.names.functions[index];
            if !self.called[index] {
                let unknown = function.syntax.parameters.iter();
                let unknown = unknown.map(|_| Slot::Done(NodeId::ERROR)).collect();
                self.expand(index as u32, unknown);
            }
        }
        self.settle(settled);
    }

    /// What goes before the names of each file's parameters: the aliases that lead to it.
    fn prefixes(&self) -> Vec<String> {
        let mut prefixes = vec![String::new(); self.files.len()];
        let mut reached = HashSet::from([0]);
        for (user, file) in self.files.iter().enumerate() {
            for (import, library) in file.module.uses.iter().zip(&file.used) {
                if let Some(library) = library.filter(|&library| reached.insert(library)) {
                    let alias = import
                        .alias
                        .map(|alias| self.syntax.symbols.brief(alias.symbol));
                    let own = alias.map(|alias| format!("{alias}.")).unwrap_or_default();
                    prefixes[library] = format!("{}{own}", prefixes[user]);
                }
            }
        }
        prefixes
    }

    fn render(&mut self, scope: Scope) {
        for file in self.files {
            let mut renders = file.module.renders.iter();
            let is_library = file.path.ends_with(".sdflib");
            let first = if is_library { None } else { renders.next() };
            for &(span, _) in renders {
                self.problems.push(match first {
                    Some(&(first, _)) => Problem::new(span, "a file has exactly one `render`")
                        .label(first, "the first is here"),
                    None => Problem::new(span, "a `.sdflib` file has no `render`"),
                });
            }
            if let Some(&(_, shape)) = first {
                self.graph.root = Some(self.edge(shape, scope));
            } else if !is_library {
                let last_line = file.text.trim_end().rfind('\n').map_or(0, |at| at + 1);
                let start = file.base + last_line as u32;
                let problem = Problem::new(Span { start, end: start }, "the file has no `render`");
                (self.problems).push(problem.note("say which shape to draw: `render sphere(1)`"));
            }
        }
    }

    /// Resolves the slots from `next` on and all references, so that unused ones are checked too.
    fn settle(&mut self, mut next: usize) -> usize {
        while !self.refused {
            if next < self.slots.len() {
                self.slot(next as u32, Span::default());
                next += 1;
            } else if let Some(reference) = self.references.pop() {
                self.link(reference);
            } else {
                break;
            }
        }
        next
    }

    fn report(&mut self, problem: Problem) -> NodeId {
        self.problems.push(problem);
        NodeId::ERROR
    }

    fn refuse(&mut self, span: Span, limit: &str) -> NodeId {
        if !std::mem::replace(&mut self.refused, true) {
            self.problems.push(Problem::new(span, limit));
        }
        NodeId::ERROR
    }

    fn edge(&mut self, expr: ExprId, scope: Scope) -> Edge {
        let span = self.syntax.expr(expr).span;
        let node = if self.refused {
            NodeId::ERROR
        } else if self.steps_left == 0 || self.depth == DEPTH {
            self.refuse(span, limits::TOO_MANY_TERMS)
        } else {
            self.steps_left -= 1;
            self.depth += 1;
            let node = with_stack(|| self.node(expr, scope));
            self.depth -= 1;
            node
        };
        Edge { node, span }
    }

    fn edges(&mut self, run: Arguments, scope: Scope) -> Edges {
        let mut edges = Edges::new();
        for argument in self.syntax.arguments(run) {
            edges.push(self.edge(argument.value, scope));
        }
        edges
    }

    fn node(&mut self, id: ExprId, scope: Scope) -> NodeId {
        let expr = self.syntax.expr(id);
        let (kind, edges) = match expr.kind {
            ExprKind::Error => return NodeId::ERROR,
            ExprKind::Name(name) => return self.name(name, expr.span, scope),
            ExprKind::Member(owner, name) => return self.member(owner, name, expr.span, scope),
            ExprKind::Call(callee, run) => return self.call(callee, run, expr.span, scope),
            ExprKind::Sign(sign, run) => {
                let operands = self.edges(run, scope);
                return self.maths(sign, &operands, expr.span);
            }
            ExprKind::Constant(parts, width) => (NodeKind::Constant(parts, width), Edges::new()),
            ExprKind::Text(text) => (NodeKind::Text(text), Edges::new()),
            ExprKind::Vector(run) => (NodeKind::Vector, self.edges(run, scope)),
            ExprKind::List(run) => (NodeKind::List, self.edges(run, scope)),
        };
        self.graph.add(kind, expr.span, &edges)
    }

    fn slot(&mut self, index: u32, used_at: Span) -> NodeId {
        match self.slots[index as usize] {
            Slot::Done(node) => node,
            Slot::Open(from) => self.cycle(from as usize, used_at),
            Slot::Waiting(expr, scope, name) => {
                self.slots[index as usize] = Slot::Open(self.open.len() as u32);
                self.open.extend(name);
                let node = self.edge(expr, scope).node;
                if let Some(name) = name {
                    self.open.pop();
                    // A call takes the name that its user gave it, not one from inside the function.
                    let is_alias = matches!(self.syntax.expr(expr).kind, ExprKind::Name(_));
                    let known = &mut self.graph.nodes[node.index()];
                    let is_local = !is_alias && known.local && scope.call.is_none();
                    if known.name.is_none() || is_local {
                        (known.name, known.local) = (Some(name.symbol), scope.call.is_some());
                    }
                }
                self.slots[index as usize] = Slot::Done(node);
                node
            }
        }
    }

    #[cold]
    fn cycle(&mut self, from: usize, span: Span) -> NodeId {
        let cycle = &self.open[from..];
        let text = |name: &Name| self.syntax.symbols.brief(name.symbol).to_owned();
        let Some(first) = cycle.first() else {
            return self.report(Problem::new(span, "this argument forms a cycle"));
        };
        let (name, path) = (
            text(first),
            path_text(cycle.len(), |step| text(&cycle[step])),
        );
        let message = format!("`{name}` depends on itself, in the cycle {path} -> {name}");
        self.report(Problem::new(span, message).label(first.span, "defined here"))
    }

    fn local(&self, name: Symbol, scope: Scope) -> Option<u32> {
        let (function, first) = scope.call?;
        let (slot, _) = self.names.functions[function as usize].locals.get(&name)?;
        Some(first + slot)
    }

    fn name(&mut self, name: Symbol, span: Span, scope: Scope) -> NodeId {
        let local = self.local(name, scope).map(Meaning::Value);
        match local.or_else(|| self.names.files[scope.file as usize].value(name)) {
            Some(Meaning::Value(slot)) => self.slot(slot, span),
            Some(Meaning::Library(_)) => self.bare_library(name, span),
            None => match builtin(self.syntax.symbols.text(name)) {
                Some(kind) => self.graph.add(kind, span, &[]),
                None => self.unknown_name(name, span, scope),
            },
        }
    }

    #[cold]
    fn bare_library(&mut self, name: Symbol, span: Span) -> NodeId {
        let name = self.syntax.symbols.brief(name);
        let message = format!("`{name}` is a library; name something in it, as `{name}.part`");
        self.report(Problem::new(span, message))
    }

    #[cold]
    fn unknown_name(&mut self, name: Symbol, span: Span, scope: Scope) -> NodeId {
        let (symbols, file) = (&self.syntax.symbols, &self.names.files[scope.file as usize]);
        if file.incomplete {
            return NodeId::ERROR;
        }
        let text = symbols.brief(name);
        let mut problem = Problem::new(span, format!("unknown name `{text}`"));
        if file.function(name).is_some() || self.operators.get(text).is_some() {
            problem = problem.note(format!("to call the operator, write `{text}(...)`"));
        }
        let function = (scope.call).map(|(function, _)| &self.names.functions[function as usize]);
        let locals = function.into_iter().flat_map(|f| f.locals.keys());
        let defined = locals.chain(file.own.values.keys().chain(file.imported.values.keys()));
        let builtins = Builtin::ALL.map(|(name, _)| name).into_iter();
        let known = builtins.chain(CONSTANTS.map(|(name, _)| name));
        let known = known.chain(defined.map(|&symbol| symbols.text(symbol)));
        self.problems.push_misspelt(problem, text, known);
        NodeId::ERROR
    }

    /// Whether `expr` names a library here, and if so which, unless it could not be read.
    fn library(&self, expr: ExprId, scope: Scope) -> Option<Option<usize>> {
        match self.syntax.expr(expr).kind {
            ExprKind::Name(name) if self.local(name, scope).is_some() => None,
            _ => self.names.library(self.syntax, expr, scope.file as usize),
        }
    }

    fn member(&mut self, owner: ExprId, name: Name, span: Span, scope: Scope) -> NodeId {
        if let Some(library) = self.library(owner, scope) {
            let Some(library) = library else {
                return NodeId::ERROR;
            };
            let values = &self.names.files[library].own.values;
            return match values.get(&name.symbol) {
                Some(&(Meaning::Value(slot), _)) => self.slot(slot, span),
                _ => self.not_in_library(library, name, values.keys()),
            };
        }
        if let Some(kind) = swizzle(self.syntax.symbols.text(name.symbol)) {
            let vector = self.edge(owner, scope);
            return self.graph.add(kind, span, &[vector]);
        }
        let node = (self.graph).add(NodeKind::Variable(NodeId::ERROR, 0), span, &[]);
        self.references.push(Reference {
            node,
            owner,
            name,
            scope,
        });
        node
    }

    #[cold]
    fn not_in_library<'k>(
        &mut self,
        library: usize,
        name: Name,
        known: impl Iterator<Item = &'k Symbol>,
    ) -> NodeId {
        let symbols = &self.syntax.symbols;
        let text = symbols.brief(name.symbol);
        let message = format!("unknown name `{text}` in `{}`", self.files[library].name);
        let known = known.map(|&symbol| symbols.text(symbol));
        (self.problems).push_misspelt(Problem::new(name.span, message), text, known);
        NodeId::ERROR
    }

    /// Points a reference at its provider.
    fn link(&mut self, reference: Reference) {
        let provider = self.edge(reference.owner, reference.scope).node;
        let name = self.syntax.symbols.brief(reference.name.symbol);
        let operator = self.graph.operator(provider);
        let variables = operator.map_or(&[][..], |operator| operator.variables);
        let found = variables
            .iter()
            .position(|variable| variable.names().any(|known| known == name));
        let node = &mut self.graph.nodes[reference.node.index()];
        node.kind = found.map_or(NodeKind::Error, |i| NodeKind::Variable(provider, i as u8));
        if found.is_some() || provider == NodeId::ERROR {
            return;
        }
        let span = node.span;
        let message = format!("`{}` has no variable `{name}`", self.graph.label(provider));
        let known = || variables.iter().map(|variable| variable.name);
        let problem = Problem::new(span, message)
            .label(self.graph.node(provider).span, "the provider")
            .note(match operator {
                Some(operator) if variables.is_empty() => format!(
                    "`{}` provides none, and a name given to a chain names its last operator",
                    operator.name,
                ),
                Some(operator) => format!("`{}` provides {}", operator.name, quoted(known())),
                None => "only operators provide variables; a vector has `.x`, `.y` and `.z`".into(),
            });
        let names = variables.iter().flat_map(|variable| variable.names());
        self.problems.push_misspelt(problem, name, names);
    }
}

/// Whether a name means something without being defined.
pub(crate) fn is_builtin(name: &str) -> bool {
    builtin(name).is_some()
}

fn builtin(name: &str) -> Option<NodeKind> {
    let builtin = Builtin::ALL.iter().find(|(known, _)| *known == name);
    let constant = || CONSTANTS.iter().find(|(known, _)| *known == name);
    (builtin.map(|&(_, builtin)| NodeKind::Builtin(builtin)))
        .or_else(|| constant().map(|&(_, value)| NodeKind::Constant([value; 3], 1)))
}

/// The node for a member such as `x`, `xz` or `rgb`.
fn swizzle(name: &str) -> Option<NodeKind> {
    ["xyz", "rgb"].into_iter().find_map(|letters| {
        let mut lanes = [0; 3];
        for (index, letter) in name.chars().enumerate() {
            *lanes.get_mut(index)? = letters.find(letter)? as u8;
        }
        Some(NodeKind::Swizzle(lanes, name.len() as u8))
    })
}

/// Names in backticks, with commas between them.
pub(super) fn quoted<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    names.join(", ")
}
