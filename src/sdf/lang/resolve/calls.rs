//! Matches the arguments of a call with the inputs of what is called.

use smallvec::{SmallVec, smallvec};

use super::{Edges, Resolver, Scope, Slot, builtin, quoted};
use crate::sdf::{
    lang::{
        diagnostic::Problem,
        graph::{Edge, NodeId, NodeKind, Space},
        limits,
        maths::Function,
        sources::join,
        syntax::{Argument, Arguments, ExprId, ExprKind, Name, Span},
    },
    ops::{self, Input, Kind, Operator},
};

/// What each input was given.
type Bound<T> = SmallVec<[Option<T>; 8]>;

impl Resolver<'_, '_> {
    pub(super) fn call(
        &mut self,
        callee: ExprId,
        run: Arguments,
        span: Span,
        scope: Scope,
    ) -> NodeId {
        match self.names.callee(self.syntax, callee, scope.file as usize) {
            Some(function) => self.call_function(function, run, span, scope),
            None => {
                let edges = self.edges(run, scope);
                self.call_builtin(callee, self.syntax.arguments(run), &edges, span, scope)
            }
        }
    }

    // Not inlined, so that the recursion through arguments keeps a small frame.
    #[inline(never)]
    fn call_builtin(
        &mut self,
        callee: ExprId,
        arguments: &[Argument],
        edges: &[Edge],
        span: Span,
        scope: Scope,
    ) -> NodeId {
        let callee = self.syntax.expr(callee);
        let ExprKind::Name(symbol) = callee.kind else {
            return self.unknown_member_call(callee.kind, callee.span, scope);
        };
        let name = self.syntax.symbols.text(symbol);
        let label = arguments.iter().find_map(|argument| argument.label);
        let operator = self.operators.get(name);
        // `reflect` is both, and is the operator when it is given a shape.
        let first_is_shape = edges.first().is_some_and(|&edge| self.is_shape(edge));
        let as_operator = operator.filter(|_| first_is_shape || label.is_some());
        let function = || Function::find(name, edges.len());
        match (
            as_operator.or(operator.filter(|_| function().is_none())),
            label,
        ) {
            (Some(operator), _) => self.call_operator(operator, arguments, edges, span, scope),
            (None, _) if function().is_none() => {
                let span = callee.span;
                self.unknown_operator(Name { symbol, span }, scope)
            }
            (None, None) => self.maths(name, edges, span),
            (None, Some(label)) => {
                let message = format!("`{name}` takes its arguments by position, not by name");
                self.report(Problem::new(label.span, message))
            }
        }
    }

    fn is_shape(&self, edge: Edge) -> bool {
        self.graph.node(edge.node).shape.is_some()
    }

    #[cold]
    fn unknown_member_call(&mut self, callee: ExprKind, span: Span, scope: Scope) -> NodeId {
        let ExprKind::Member(owner, name) = callee else {
            return NodeId::ERROR;
        };
        match self.library(owner, scope) {
            Some(Some(library)) => {
                let known = self.names.files[library].own.functions.keys();
                self.not_in_library(library, name, known)
            }
            Some(None) => NodeId::ERROR,
            None => {
                let name = self.syntax.symbols.brief(name.symbol);
                let problem = Problem::new(span, "only a library's functions are called with `.`");
                self.report(problem.note(format!("to chain operators, write `a |> {name}(...)`")))
            }
        }
    }

    #[cold]
    fn unknown_operator(&mut self, name: Name, scope: Scope) -> NodeId {
        let (symbols, file) = (&self.syntax.symbols, &self.names.files[scope.file as usize]);
        let text = symbols.brief(name.symbol);
        let mut problem = Problem::new(name.span, format!("unknown operator `{text}`"));
        if matches!(text, "vec2" | "vec3" | "vec2f" | "vec3f") {
            problem = problem.note("write a vector as `(1, 2)` or `(1, 2, 3)`");
        } else if file.value(name.symbol).is_some() {
            problem = problem.note(format!("`{text}` is a node, and is used without brackets"));
        }
        let defined = (file.own.functions.keys()).chain(file.imported.functions.keys());
        let builtins = self.operators.iter().map(|operator| operator.name);
        let known = builtins
            .chain(Function::names())
            .map(|name| -> &str { name });
        let known = known.chain(defined.map(|&symbol| symbols.text(symbol)));
        if !file.incomplete {
            self.problems.push_misspelt(problem, text, known);
        }
        NodeId::ERROR
    }

    /// A sign or a maths function, or what it stands for when it is given shapes.
    #[inline(never)]
    pub(super) fn maths(&mut self, name: &str, edges: &[Edge], span: Span) -> NodeId {
        match (name, edges) {
            ("+", &[shape, by]) | ("+", &[by, shape]) if self.is_shape(shape) => {
                return self.add_operator(&ops::PLUS, &[shape, by], span);
            }
            ("-", &[shape, by]) if self.is_shape(shape) => {
                return self.add_operator(&ops::MINUS, &[shape, by], span);
            }
            ("select", &[no, _, _]) if self.is_shape(no) => {
                return self.add_operator(&ops::SELECT, edges, span);
            }
            _ => {}
        }
        let Some(function) = Function::find(name, edges.len()) else {
            return NodeId::ERROR;
        };
        let (least, most) = function.arity;
        if !(least..=most).contains(&edges.len()) {
            let wanted = count(most, "argument");
            let message = format!("`{name}` takes {wanted}, and has {}", edges.len());
            return self.report(Problem::new(span, message));
        }
        self.graph.add(NodeKind::Maths(function), span, edges)
    }

    fn add_operator(&mut self, operator: &'static Operator, edges: &[Edge], span: Span) -> NodeId {
        self.operator_count += u64::from(!self.vetting);
        if self.operator_count > limits::OPERATORS {
            return self.refuse(span, limits::TOO_MANY_OPERATORS);
        }
        self.graph.add(NodeKind::Call(operator), span, edges)
    }

    /// Puts each argument at its input. `positions` are the inputs that unnamed ones fill.
    fn bind<T: Copy>(
        &mut self,
        callee: &str,
        inputs: &[&str],
        mut positions: impl Iterator<Item = usize>,
        arguments: impl Iterator<Item = (Option<Name>, Span, T)>,
    ) -> (Bound<T>, bool) {
        let mut bound: Bound<T> = smallvec![None; inputs.len()];
        let mut sound = true;
        let listed = || format!("its inputs are {}", quoted(inputs.iter().copied().take(20)));
        for (label, span, value) in arguments {
            let text = label.map(|label| self.syntax.symbols.text(label.symbol));
            let index = match text {
                Some(text) => inputs.iter().position(|&input| input == text),
                None => positions.next(),
            };
            let span = label.map_or(span, |label| label.span);
            match (index, label) {
                (Some(index), _) if bound[index].replace(value).is_none() => continue,
                (Some(index), _) => {
                    let message = format!("`{}` is given twice", inputs[index]);
                    self.problems.push(Problem::new(span, message));
                }
                (None, Some(label)) => {
                    let text = self.syntax.symbols.brief(label.symbol);
                    let problem = Problem::new(span, format!("`{callee}` has no input `{text}`"));
                    let known = inputs.iter().copied();
                    (self.problems).push_misspelt(problem.note(listed()), text, known);
                }
                (None, None) => {
                    let problem = Problem::new(span, format!("too many inputs for `{callee}`"));
                    self.problems.push(problem.note(listed()));
                    return (bound, false);
                }
            }
            sound = false;
        }
        (bound, sound)
    }

    fn missing(&mut self, callee: &str, input: &str, span: Span) -> NodeId {
        let message = format!("`{callee}` is missing its input `{input}`");
        self.report(Problem::new(span, message))
    }

    fn call_function(&mut self, index: u32, run: Arguments, span: Span, scope: Scope) -> NodeId {
        let slots = self.function_arguments(index, run, span, scope);
        if self.vetting || self.names.functions[index as usize].broken {
            self.slots.extend(slots);
            return NodeId::ERROR;
        }
        self.expand(index, slots)
    }

    #[inline(never)]
    fn function_arguments(
        &mut self,
        index: u32,
        run: Arguments,
        span: Span,
        scope: Scope,
    ) -> Vec<Slot> {
        let (syntax, function) = (self.syntax, self.names.functions[index as usize].syntax);
        let arguments = syntax.arguments(run).iter();
        let waiting = |expr| Slot::Waiting(expr, scope, None);
        if function.broken {
            return arguments.map(|argument| waiting(argument.value)).collect();
        }
        let callee = syntax.symbols.brief(function.name.symbol);
        let inputs = function.parameters.iter();
        let inputs: SmallVec<[_; 8]> = inputs.map(|p| syntax.symbols.text(p.symbol)).collect();
        let arguments = arguments.map(|a| (a.label, syntax.expr(a.value).span, a.value));
        let (bound, sound) = self.bind(callee, &inputs, 0..inputs.len(), arguments);
        let slot = |(expr, input): (Option<ExprId>, &str)| match expr {
            Some(expr) => waiting(expr),
            None if sound => Slot::Done(self.missing(callee, input, span)),
            None => Slot::Done(NodeId::ERROR),
        };
        bound.into_iter().zip(inputs).map(slot).collect()
    }

    /// Makes new nodes for a function's body.
    pub(super) fn expand(&mut self, index: u32, arguments: Vec<Slot>) -> NodeId {
        let function = &self.names.functions[index as usize];
        let scope = Scope {
            file: function.file as u32,
            call: Some((index, self.slots.len() as u32)),
        };
        self.called[index as usize] = true;
        let locals = function.syntax.locals.iter();
        let before = self.slots.len();
        self.slots.extend(arguments);
        (self.slots)
            .extend(locals.map(|local| Slot::Waiting(local.value, scope, Some(local.name))));
        self.steps_left = self
            .steps_left
            .saturating_sub((self.slots.len() - before) / 2);
        self.edge(function.syntax.result, scope).node
    }

    fn call_operator(
        &mut self,
        operator: &'static Operator,
        arguments: &[Argument],
        edges: &[Edge],
        span: Span,
        scope: Scope,
    ) -> NodeId {
        let labels = arguments.iter().map(|argument| argument.label);
        let mut given: SmallVec<[_; 8]> = labels.zip(edges.iter().copied()).collect();
        if operator.inputs.first().is_some_and(Input::is_variadic) {
            self.gather_shapes(&mut given);
        }
        let shape = given
            .iter()
            .find_map(|(_, edge)| self.graph.node(edge.node).shape);
        let skips = |input: &Input| input.solid_only && shape == Some(Space::Flat);
        let inputs: SmallVec<[_; 8]> = operator.inputs.iter().map(|input| input.name).collect();
        let positions = (0..inputs.len()).filter(|&index| !skips(&operator.inputs[index]));
        let given = given.iter().map(|&(label, edge)| (label, edge.span, edge));
        let (bound, sound) = self.bind(operator.name, &inputs, positions, given);

        let shape_is_wrong = shape.is_none() && bound.first().is_some_and(Option::is_some);
        let mut edges = Edges::new();
        for (input, edge) in operator.inputs.iter().zip(bound) {
            let node = match (edge, input.default) {
                (Some(edge), _) if skips(input) => {
                    let message = format!("`{}` has no `{}` in 2D", operator.name, input.name);
                    self.report(Problem::new(edge.span, message))
                }
                (Some(edge), _) if input.kind == Kind::ImagePath => self.image(edge, scope),
                (Some(edge), _) => edge.node,
                (None, _) if skips(input) => NodeId::ABSENT,
                (None, Some(default)) => self.default(default),
                // With no shape to go by, it is unknown which inputs there should be.
                (None, None) if !sound || (shape_is_wrong && has_solid_only(operator)) => {
                    NodeId::ERROR
                }
                (None, None) => self.missing(operator.name, input.name, span),
            };
            let span = edge.map_or(span, |edge| edge.span);
            edges.push(Edge { node, span });
        }
        self.add_operator(operator, &edges, span)
    }

    /// Replaces the shapes of `union(a, b, ...)` with one list of them.
    fn gather_shapes(&mut self, given: &mut SmallVec<[(Option<Name>, Edge); 8]>) {
        let symbols = &self.syntax.symbols;
        let mut shapes = Vec::new();
        let mut named = [None; 2];
        let mut unnamed = given.iter().filter(|(label, _)| label.is_none()).count();
        let mut has_list = false;
        given.retain(|&mut (label, edge)| {
            let node = self.graph.node(edge.node);
            let place = match label.map(|label| symbols.text(label.symbol)) {
                Some("a") => 0,
                Some("b") => 1,
                Some(_) => return true,
                None => {
                    unnamed -= 1;
                    let is_list = matches!(node.kind, NodeKind::List);
                    // What follows the shapes and is none itself belongs to the next input.
                    let may_end = (shapes.len() >= 2 || has_list) && unnamed < 3;
                    if may_end && node.shape.is_none() && !is_list && edge.node != NodeId::ERROR {
                        return true;
                    }
                    match is_list {
                        true => shapes.extend(self.graph.edges(edge.node)),
                        false => shapes.push(edge),
                    }
                    has_list |= is_list;
                    return false;
                }
            };
            named[place].replace(edge).is_some()
        });
        for (place, edge) in named.into_iter().enumerate() {
            if let Some(edge) = edge {
                shapes.insert(place.min(shapes.len()), edge);
            }
        }
        self.steps_left = self.steps_left.saturating_sub(shapes.len() / 2);
        if let Some(first) = shapes.first() {
            let span = first.span;
            let node = self.graph.add(NodeKind::List, span, &shapes);
            given.insert(0, (None, Edge { node, span }));
        }
    }

    /// Turns a string into a path in the asset folder. Anything else is left for the type check.
    fn image(&mut self, edge: Edge, scope: Scope) -> NodeId {
        let Some(text) = self.graph.text(edge.node) else {
            return edge.node;
        };
        // A path is relative to the file that spells it, which a function's caller may be.
        let written = self.graph.node(edge.node).span.start;
        let file = self.files.iter().rfind(|file| file.base <= written);
        let path = match join(&file.unwrap_or(&self.files[scope.file as usize]).path, text) {
            Ok(path) => path,
            Err(message) => return self.report(Problem::new(edge.span, message)),
        };
        let images = &mut self.graph.images;
        let index = images.iter().position(|known| *known == path);
        let index = index.unwrap_or(images.len());
        if index == limits::TEXTURES {
            return self.report(Problem::new(edge.span, limits::TOO_MANY_TEXTURES));
        } else if index == images.len() {
            images.push(path);
        }
        self.graph
            .add(NodeKind::Image(index as u16), edge.span, &[])
    }

    /// The node for a default as an operator's definition spells it.
    fn default(&mut self, text: &'static str) -> NodeId {
        let graph = &mut self.graph;
        *self.defaults.entry(text).or_insert_with(|| {
            let parts = text.trim_matches(['(', ')']).split(',');
            let parts: Result<Vec<f32>, _> = parts.map(|x| x.replace(' ', "").parse()).collect();
            let kind = match parts.as_deref() {
                _ if text == "none" => return NodeId::ABSENT,
                Ok(&[x]) => NodeKind::Constant([x; 3], 1),
                Ok(&[x, y]) => NodeKind::Constant([x, y, 0.0], 2),
                Ok(&[x, y, z]) => NodeKind::Constant([x, y, z], 3),
                _ => builtin(text).unwrap_or(NodeKind::DefaultText(text.trim_matches('"'))),
            };
            graph.add(kind, Span::default(), &[])
        })
    }
}

fn has_solid_only(operator: &Operator) -> bool {
    operator.inputs.iter().any(|input| input.solid_only)
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
