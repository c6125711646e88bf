//! Writes the WGSL for a tape's templates: their values, their ranges and their surfaces.

use std::fmt::Write;

use super::{
    steps::{Kind, Step},
    table::{Function, Place},
    template::Node,
};
use crate::sdf::{
    ir::{Axis, Op, Program},
    wgsl,
};

/// A term with more nodes than this gets no range, which would take too long to compile and be
/// too loose to use.
const MAX_RANGED_NODES: usize = 1500;
/// How many instructions one ray may spend on one shape.
const RAY_BUDGET: usize = 8_000_000;

/// The constants that describe the tape, the functions of its terms, and `tape.wgsl`, which calls
/// them.
pub(super) fn terms(program: &Program, steps: &[Step], functions: &[Function]) -> String {
    let (mut depth, mut deepest) = (0, 0);
    for step in steps {
        depth += i32::from(step.kind == Kind::Open) - i32::from(step.closes);
        deepest = deepest.max(depth);
    }
    let sizes = functions
        .iter()
        .map(|function| function.template.nodes.len());
    let seams: Vec<_> = functions.iter().map(|f| f.template.seams()).collect();
    let any = |test: fn(&Step) -> bool| steps.iter().any(test);
    let flags = [
        ("NESTED", deepest > 0),
        (
            "SIGNED",
            any(|step| step.negate || step.kind == Kind::Intersect),
        ),
        (
            "ARITHMETIC",
            any(|step| !matches!(step.kind, Kind::Union | Kind::Intersect | Kind::Open)),
        ),
        ("MORPHS", any(|step| step.kind == Kind::Morph)),
        ("FILLETS", any(|step| step.fillet.is_some())),
        ("SEAMS", seams.iter().any(|seams| !seams.is_empty())),
        ("STEADY", program.is_steady(program.distance)),
        ("FLAT", program.flat),
    ];
    let counts = [
        ("DEPTH", deepest.max(1) as usize),
        (
            "MAX_TERMS",
            (RAY_BUDGET / sizes.max().unwrap_or(1)).clamp(64, 1 << 16),
        ),
        // Rounded up, so that adding a shape seldom changes the text.
        (
            "MASK_ROOM",
            (steps.len().div_ceil(32).max(64).next_power_of_two()).min(4000),
        ),
    ];
    let mut text = flags
        .map(|(name, set)| format!("const {name} = {set};\n"))
        .concat()
        + &counts
            .map(|(name, count)| format!("const {name} = {count}u;\n"))
            .concat();

    let signature = "term(function: u32, at: u32, p: vec3f) -> vec2f";
    switch(&mut text, signature, "table", functions, |body, _| {
        let [value, blend] = body.function.pair();
        let [value, blend] = body
            .values("v", "p", &[value, blend])
            .try_into()
            .unwrap_or_default();
        format!("vec2f({value}, {blend})")
    });

    let signature = "term_seam(function: u32, at: u32, p: vec3f, ahead: vec3f) -> f32";
    switch(&mut text, signature, "table", functions, |body, index| {
        let here = body.values("v", "p", &seams[index]);
        let ahead = body.values("w", "ahead", &seams[index]);
        (here.iter().zip(&ahead)).fold("FAR".into(), |gap, (here, ahead)| {
            format!("min({gap}, seam_gap({here}, {ahead}))")
        })
    });

    let signature = "term_fillet(function: u32, at: u32, p: vec3f, sides: vec2f) -> f32";
    switch(&mut text, signature, "table", functions, |body, _| {
        let mut fillet = body.values("v", "p", &body.function.template.roots[2..]);
        fillet.pop().unwrap_or("0f".into())
    });
    text + include_str!("tape.wgsl")
}

/// `term_range`, which bounds a term and its blend over a box.
pub(super) fn ranges(functions: &[Function]) -> String {
    let mut text = include_str!("range.wgsl").to_owned();
    let signature = "term_range(function: u32, at: u32, p: vec3f, half: vec3f) -> vec3f";
    switch(&mut text, signature, "table", functions, |body, _| {
        let template = &body.function.template;
        let [value, blend] = body.function.pair();
        // A ball about the centre is tighter than interval arithmetic wherever a shape is turned.
        let (range, blend) = if template.steady {
            let centre = body.values("v", "p", &[value]).remove(0);
            let range = format!("{centre} + vec2f(-1f, 1f) * length(half)");
            (range, body.ranges(&[blend]).remove(0))
        } else if template.nodes.len() > MAX_RANGED_NODES {
            ("UNKNOWN".into(), body.ranges(&[blend]).remove(0))
        } else {
            let mut ranges = body.ranges(&[value, blend]);
            (ranges.remove(0), ranges.remove(0))
        };
        format!("vec3f({range}, {blend}.y)")
    });
    text
}

/// `term_surface`, which gives a term's material: colour and metallic, roughness and emissive,
/// and the rest. It is that of the first spot; the two beside it choose the mip levels of images.
pub(super) fn surfaces(functions: &[Function], records: usize) -> String {
    let mut text = format!("const ONE_SURFACE = {};\n", records == 1);
    let signature = "term_surface(function: u32, at: u32, spots: array<Spot, 3>) -> mat3x4f";
    switch(&mut text, signature, "surfaces", functions, |body, _| {
        let template = &body.function.template;
        let coordinates = template.nodes.iter().filter_map(|node| match *node {
            Node::Inst(Op::Texture { .. }, [u, v, _]) => Some([u, v]),
            _ => None,
        });
        let coordinates = Vec::from_iter(coordinates.flatten());
        let beside = [1, 2].map(|spot| body.at_spot(spot, &coordinates, None));
        let channels = pick(
            &body.at_spot(0, &template.roots, Some(&beside)),
            &template.roots,
        );
        format!("mat3x4f({}, 0f)", channels.join(", "))
    });
    text
}

impl Function {
    /// The nodes of a step's term and of its blend.
    fn pair(&self) -> [usize; 2] {
        [self.template.roots[0], self.template.roots[1]]
    }
}

/// Writes a function with a case for each template. `result` writes a case and returns its value.
fn switch(
    text: &mut String,
    signature: &str,
    buffer: &str,
    functions: &[Function],
    result: impl Fn(&mut Body, usize) -> String,
) {
    _ = writeln!(text, "fn {signature} {{\nswitch function {{");
    for (index, function) in functions.iter().enumerate() {
        let mut body = Body {
            function,
            lines: String::new(),
            loads: Vec::new(),
        };
        let result = result(&mut body, index);
        _ = match index + 1 == functions.len() {
            true => writeln!(text, "default: {{"),
            false => writeln!(text, "case {index}u: {{"),
        };
        for load in body.loads {
            _ = writeln!(
                text,
                "let n{load} = bitcast<vec4f>({buffer}[at + {load}u]);"
            );
        }
        _ = writeln!(text, "{}return {result};\n}}", body.lines);
    }
    text.push_str("}\n}\n");
}

fn pick(values: &[String], nodes: &[usize]) -> Vec<String> {
    nodes.iter().map(|&node| values[node].clone()).collect()
}

/// The statements of one case.
struct Body<'a> {
    function: &'a Function,
    lines: String,
    /// The groups of four words that it reads from its record.
    loads: Vec<usize>,
}

impl Body<'_> {
    /// Computes `roots` at the point called `position`, in values named from `prefix`.
    fn values(&mut self, prefix: &str, position: &str, roots: &[usize]) -> Vec<String> {
        let names = self.write(prefix, roots, str::to_owned, |op, _, args| match op {
            Op::Position(axis) => format!("{position}[{}]", axis as usize),
            _ => wgsl::expression(op, args),
        });
        pick(&names, roots)
    }

    /// Computes `roots` at one of the `spots`, given the nodes' values at those `beside` it.
    /// Returns the value of each node that they need.
    fn at_spot(
        &mut self,
        spot: usize,
        roots: &[usize],
        beside: Option<&[Vec<String>; 2]>,
    ) -> Vec<String> {
        let read = |field: &str, axis: Axis| format!("spots[{spot}].{field}[{}]", axis as usize);
        let operation = |op, [u, v, _]: [usize; 3], args: &[&str]| match op {
            Op::Position(axis) => read("p", axis),
            Op::WorldPosition(axis) => read("world_p", axis),
            Op::Normal(axis) => read("normal", axis),
            Op::WorldNormal(axis) => read("world_normal", axis),
            Op::ToEye(axis) => read("to_eye", axis),
            Op::Texture { index, channel } => {
                let here = format!("vec2f({}, {})", args[0], args[1]);
                let [across, down] = [0, 1].map(|side| match beside {
                    Some(beside) => format!("vec2f({}, {})", beside[side][u], beside[side][v]),
                    None => here.clone(),
                });
                format!("image_at({index}u, {here}, {across}, {down})[{channel}]")
            }
            _ => wgsl::expression(op, args),
        };
        self.write(["v", "x", "y"][spot], roots, str::to_owned, operation)
    }

    /// Bounds `roots` over the box about `p`.
    fn ranges(&mut self, roots: &[usize]) -> Vec<String> {
        let point = |number: &str| format!("vec2f({number})");
        let names = self.write("r", roots, point, |op, _, args| match op {
            Op::Position(axis) => format!("p[{0}] + vec2f(-1f, 1f) * half[{0}]", axis as usize),
            _ => format!(
                "range_{}({})",
                format!("{op:?}").to_lowercase(),
                args.join(", ")
            ),
        });
        pick(&names, roots)
    }

    /// Returns the value of each node that `roots` need. `operation` is given an instruction's
    /// operands as nodes and as values.
    fn write(
        &mut self,
        prefix: &str,
        roots: &[usize],
        number: impl Fn(&str) -> String,
        operation: impl Fn(Op, [usize; 3], &[&str]) -> String,
    ) -> Vec<String> {
        let template = &self.function.template;
        let mut names: Vec<String> = Vec::with_capacity(template.nodes.len());
        for (node, needed) in template.nodes.iter().zip(template.needed_by(roots)) {
            let name = match *node {
                _ if !needed => String::new(),
                Node::Slot(slot) => number(&self.slot(slot)),
                Node::Side(side) => format!("sides[{side}]"),
                Node::Inst(op, nodes) => {
                    let args = nodes.map(|arg| names.get(arg).map_or("", String::as_str));
                    let name = format!("{prefix}{}", names.len());
                    let value = operation(op, nodes, &args[..op.arity()]);
                    _ = writeln!(self.lines, "let {name} = {value};");
                    name
                }
            };
            names.push(name);
        }
        names
    }

    fn slot(&mut self, slot: usize) -> String {
        match self.function.places[slot] {
            Place::Literal(value) => format!("({})", wgsl::literal(value)),
            Place::Word(word) => {
                if let Err(at) = self.loads.binary_search(&(word / 4)) {
                    self.loads.insert(at, word / 4);
                }
                format!("n{}[{}]", word / 4, word % 4)
            }
        }
    }
}
