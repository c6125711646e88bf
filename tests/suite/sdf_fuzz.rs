//! Random source either builds soundly or gets errors. `PROPTEST_CASES` makes the search longer,
//! and different each time.

use bevy::math::{Vec3, Vec4};
use bevy_strata::sdf::{
    Operators, Sources,
    ir::{Hit, Op},
    ops::{Input, Kind, Operator},
};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use crate::{
    sdf_language::{RING, evaluator},
    trace_reference::Random,
};

fn config(cases: u32) -> ProptestConfig {
    let mut config = ProptestConfig {
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        (config.cases, config.rng_seed) = (cases, RngSeed::Fixed(5));
    }
    config
}

/// Whether it builds. Panics if the compiler finds a fault of its own, or makes a distance that
/// needs a hit.
fn builds(source: &str, operators: &Operators) -> bool {
    let mut sources = Sources::new("random.sdf", source.as_bytes());
    while sources.wanted().is_some() {
        sources.supply(Ok::<_, String>("v = 1\nfn g(s, n) = s"));
    }
    let shape = match sources.compile(operators) {
        Ok(shape) => shape,
        Err(errors) => {
            let text = errors.to_string();
            let is_ours = text.contains("the compiler made") || text.contains("the operator gives");
            assert!(!errors.0.is_empty() && !is_ours, "{source}\n{text}");
            return false;
        }
    };
    for id in shape.program.cone(&[shape.program.distance]) {
        let op = shape.program[id].op;
        let needs_hit = op.is_input() && !matches!(op, Op::Position(_) | Op::Time | Op::Param(_));
        assert!(!needs_hit, "{op:?} in the distance of {source}");
    }
    evaluator(&shape).surface(&Hit::new(Vec3::ONE, Vec3::Y), &|_, _| Vec4::ONE);
    true
}

/// Sources that between them use all the syntax and every operator, cut into tokens.
fn seeds() -> Vec<Vec<String>> {
    let language = "use \"a.sdflib\" as a\nparam k = (1, 2) in 0..1\nfn f(x, y) = { t = torus(x, t.angle); t |> a.g(y) }
        m = f(k.x, y: -time % 2 >= 1)\nrender select(m, box(a.v), !p.y) |> material(color: m.angle * normal)";
    let examples = Operators::default()
        .iter()
        .map(Operator::example_source)
        .collect::<Vec<_>>();
    let is_word = |c: &char| c.is_alphanumeric() || *c == '_';
    let tokens = |source: String| {
        let chars: Vec<_> = source.chars().collect();
        chars
            .chunk_by(|a, b| is_word(a) && is_word(b))
            .map(String::from_iter)
            .collect()
    };
    let whole = std::iter::repeat_n([language.to_owned(), RING.to_owned()], 20).flatten();
    whole.chain(examples).map(tokens).collect()
}

const ODD_TOKENS: [&str; 24] = [
    "0",
    "-1",
    "1e38",
    "1e-45",
    "4096",
    "p",
    "time",
    "(",
    ")",
    "[]",
    "\"\"",
    "\n",
    "\r",
    "\0",
    "é",
    "..",
    ".",
    "|>",
    "{",
    "render",
    "fn",
    "=",
    "normal",
    "(p + 1e38 * 9)",
];

fn damage(tokens: &mut Vec<String>, (kind, place, from): (u8, Index, Index), other: &[String]) {
    let at = place.index(tokens.len());
    match kind % 6 {
        0 => tokens[at].clear(),
        1 => tokens[at] = from.get(&ODD_TOKENS).to_string(),
        2 => tokens[at] = from.get(other).clone(),
        3 => _ = tokens.splice(at..at, other[from.index(other.len())..].iter().cloned()),
        // This keeps the syntax whole, so as to reach the later stages.
        _ => {
            let is_number = |token: &&mut String| token.parse::<u32>().is_ok();
            if let Some(number) = tokens[at..].iter_mut().find(is_number) {
                *number = from.get(&ODD_TOKENS[..7]).to_string();
            }
        }
    }
}

#[test]
fn damaged_source_builds_or_gets_errors() {
    let (seeds, operators) = (seeds(), Operators::default());
    let edits = prop::collection::vec(any::<((u8, Index, Index), Index)>(), 1..5);
    proptest!(config(3000), |(seed: Index, edits in edits)| {
        let mut tokens = seed.get(&seeds).clone();
        for (edit, other) in edits {
            damage(&mut tokens, edit, other.get::<Vec<_>>(&seeds));
        }
        builds(&tokens.concat(), &operators);
    });
}

/// Writes graphs whose types are right, and whose references to variables may or may not be.
struct Author<'a> {
    random: Random,
    operators: &'a [&'static Operator],
    /// Every node that has been begun, with its type once it is finished.
    nodes: Vec<(&'static Operator, Option<Kind>)>,
    source: String,
}

impl Author<'_> {
    fn below(&mut self, count: usize) -> usize {
        (self.random.between(0.0, count as f32) as usize).min(count - 1)
    }

    fn pick<T: Copy>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let items = Vec::from_iter(items);
        (!items.is_empty()).then(|| items[self.below(items.len())])
    }

    fn node(&mut self, kind: Kind, depth: u32) -> String {
        let finished = (0..self.nodes.len()).filter(|&index| self.nodes[index].1 == Some(kind));
        if let Some(shared) = self
            .pick(Vec::from_iter(finished))
            .filter(|_| self.below(5) == 0)
        {
            return format!("n{shared}");
        }
        // Few operators read what is inside their shapes, so those are favoured.
        let wants_reader = depth > 0 && kind.is_shape() && self.below(3) == 0;
        let fits = |operator: &&'static Operator| {
            let has = |test: fn(&Input) -> bool| operator.inputs.iter().any(test);
            (operator.output == kind || operator.output == Kind::Shape && kind.is_shape())
                && (depth > 0 || !has(|input| input.kind.is_shape()))
                && (!wants_reader || has(|input| input.after.is_some()))
        };
        let operator = self
            .pick(self.operators.iter().copied().filter(fits))
            .unwrap();
        let (index, mut arguments) = (self.nodes.len(), Vec::new());
        self.nodes.push((operator, None));
        for input in operator.inputs {
            if input.solid_only && kind == Kind::Flat
                || input.default.is_some() && self.below(2) == 0
            {
                continue;
            }
            let mut one = || self.input(input, kind, depth.saturating_sub(1));
            arguments.push(match input.list {
                true => format!("{}: [{}, {}, {}]", input.name, one(), one(), one()),
                false => format!("{}: {}", input.name, one()),
            });
        }
        self.nodes[index].1 = Some(kind);
        self.source += &format!("n{index} = {}({})\n", operator.name, arguments.join(", "));
        format!("n{index}")
    }

    fn input(&mut self, input: &Input, owner: Kind, depth: u32) -> String {
        match (input.kind, self.below(24)) {
            (Kind::Count, more) => (input.range.0 + more as u32 % 2).to_string(),
            (Kind::Choice, _) => format!("{:?}", self.pick(input.choices()).unwrap()),
            (Kind::ImagePath, _) => "\"a.png\"".into(),
            (Kind::Shape, _) if !owner.is_shape() => self.node(Kind::Solid, depth),
            (Kind::Shape, _) => self.node(owner, depth),
            (Kind::Solid | Kind::Flat, _) => self.node(input.kind, depth),
            (_, 0) => self.node(Kind::Number, depth),
            (_, luck) if luck == 1 || input.after.is_some() => {
                let nodes = self.nodes.iter().enumerate();
                let variables = nodes.flat_map(|(index, (operator, _))| {
                    operator
                        .variables
                        .iter()
                        .map(move |variable| (index, variable.name))
                });
                let read = self.pick(Vec::from_iter(variables));
                read.map_or("1".into(), |(index, name)| {
                    format!("length(n{index}.{name})")
                })
            }
            (_, luck) => ["0", "1", "-2", "0.3", "k", "p.x", "time", "1e30"][luck % 8].into(),
        }
    }
}

#[test]
fn random_graphs_build_soundly_or_get_errors() {
    let (operators, built) = (Operators::default(), std::cell::Cell::new(0));
    let listed = Vec::from_iter(operators.iter());
    let config = config(600);
    let cases = config.cases;
    proptest!(config, |(seed: u64, depth in 1..5_u32)| {
        let mut author = Author {
            random: Random(seed),
            operators: &listed,
            nodes: Vec::new(),
            source: "param k = 0.5\n".into(),
        };
        let root = author.node(Kind::Solid, depth);
        built.update(|count| count + u32::from(builds(&format!("{}render {root}", author.source), &operators)));
    });
    assert!((cases / 5..cases).contains(&built.get()), "{built:?}");
}
