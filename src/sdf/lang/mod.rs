//! The compiler for `.sdf` source. Each stage is a pure function, and they run in this order:
//!
//! | stage | from | to |
//! |---|---|---|
//! | `lex`, `parse` | text | a syntax tree |
//! | `resolve` | that tree | a graph of operators, with functions expanded |
//! | `check` | the graph | errors of size, type and variables |
//! | `lower` | the graph | instructions, folded and shared as they are recorded |
//! | `ir::optimise` | instructions | those that are used |
//! | `wgsl` | those | a shader module |

mod check;
mod diagnostic;
pub mod explain;
mod graph;
mod lex;
pub mod limits;
mod lower;
mod maths;
mod parse;
mod resolve;
mod sources;
mod syntax;

pub use self::{
    diagnostic::{Diagnostic, Diagnostics, Location},
    lower::{Body, Context, Later, Picture},
    sources::Sources,
};

use self::{
    diagnostic::{Problem, Problems},
    graph::{Edge, Graph},
    syntax::Span,
};
pub(crate) use self::{maths::seeded_hash, resolve::is_builtin};
use super::{Compiled, Parameter, ParameterValue, ops::Operators, wgsl};

/// Compiles source that uses no libraries, with the built-in operators.
///
/// ```
/// let shape = bevy_strata::sdf::compile("param size = 1 in 0..2\nrender sphere(size)")?;
/// assert_eq!(shape.parameters[0].range, Some(0.0..=2.0));
///
/// let errors = bevy_strata::sdf::compile("render spere(1)").unwrap_err();
/// assert_eq!(errors.0[0].location.column, 8);
/// assert_eq!(errors.0[0].notes, ["did you mean `sphere`?"]);
/// # Ok::<(), bevy_strata::sdf::Diagnostics>(())
/// ```
pub fn compile(source: &str) -> Result<Compiled, Diagnostics> {
    Sources::new("source.sdf", source.as_bytes()).compile(&Operators::default())
}

impl Sources {
    /// Builds the shape. A library that is still [`wanted`](Self::wanted) is an error.
    pub fn compile(self, operators: &Operators) -> Result<Compiled, Diagnostics> {
        let origin = explain::Origin::of(&self, operators);
        self.with_graph(operators, |graph| {
            let problem = || Problem::new(Span::default(), "a `.sdflib` file has no shape to draw");
            let built = build(graph, graph.root.ok_or_else(problem)?)?;
            Ok(Compiled { origin, ..built })
        })
    }

    /// Finds the errors that [`compile`](Self::compile) would, and accepts a `.sdflib` file too.
    pub fn check(self, operators: &Operators) -> Result<(), Diagnostics> {
        self.with_graph(operators, |graph| match graph.root {
            Some(root) => build(graph, root).map(drop),
            None => parameters(graph).map(drop),
        })
    }

    fn with_graph<T>(
        mut self,
        operators: &Operators,
        finish: impl FnOnce(&Graph) -> Result<T, Problem>,
    ) -> Result<T, Diagnostics> {
        while self.wanted().is_some() {
            self.supply(Err::<&[u8], _>(
                "this source has no folder to find libraries in",
            ));
        }
        self.report_cycles();
        let mut problems: Problems = self.problems;
        if !self.refused
            && !problems.is_full()
            && let Some(graph) =
                resolve::resolve(&self.files, &self.syntax, operators, &mut problems)
        {
            check::check(&graph, &mut problems);
            if problems.is_empty() {
                match finish(&graph) {
                    Ok(result) => return Ok(result),
                    Err(problem) => problems.push(problem),
                }
            }
        }
        Err(problems.into_diagnostics(&self.files))
    }
}

fn build(graph: &Graph, root: Edge) -> Result<Compiled, Problem> {
    let parameters = parameters(graph)?;
    let slots = parameters
        .iter()
        .map(|p| (p.slot, p.default.components().len() as u8));
    let (program, parts) = lower::lower(graph, root, &slots.collect::<Vec<_>>())?;
    let program = program.optimised();
    let wgsl = wgsl::module(&program);
    wgsl::validate(&wgsl).map_err(|error| {
        Problem::new(root.span, "the compiler made WGSL that is not valid").note(error)
    })?;
    Ok(Compiled {
        program,
        wgsl,
        parameters,
        parts: (parts
            .into_iter()
            .map(|name| graph.symbols.text(name).into()))
        .collect(),
        textures: graph.images.clone(),
        origin: Default::default(),
    })
}

fn parameters(graph: &Graph) -> Result<Vec<Parameter>, Problem> {
    let mut next_slot = 0;
    let describe = |param: &graph::Param| {
        let ([x, y, z], width) = lower::constant(graph, param.value.node);
        let end = |end: Edge| lower::constant(graph, end.node).0[0];
        let range = param.range.map(|[low, high]| end(low)..=end(high));
        if let Some([low, _]) = param.range.filter(|_| range.iter().any(|r| r.is_empty())) {
            return Err(Problem::new(
                low.span,
                "a range runs from the lesser number to the greater",
            ));
        }
        next_slot += u32::from(width);
        Ok(Parameter {
            name: param.name.clone(),
            default: match width {
                1 => ParameterValue::Number(x),
                2 => ParameterValue::Vec2([x, y].into()),
                _ => ParameterValue::Vec3([x, y, z].into()),
            },
            range,
            slot: next_slot - u32::from(width),
        })
    };
    graph.params.iter().map(describe).collect()
}

/// The steps of a path with arrows between them. A long one loses its middle.
fn path_text(length: usize, step: impl Fn(usize) -> String) -> String {
    const SHOWN: usize = 12;
    let steps: Vec<_> = if length <= 2 * SHOWN + 1 {
        (0..length).map(step).collect()
    } else {
        let gap = format!("({} more)", length - 2 * SHOWN);
        let last = (length - SHOWN..length).map(&step);
        (0..SHOWN).map(&step).chain([gap]).chain(last).collect()
    };
    steps.join(" -> ")
}
