use std::collections::{HashMap, HashSet};

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::*;

#[derive(Clone)]
struct Picture;

#[derive(Clone)]
struct List;

/// A node whose options choose its ports. A texture's shape is a number.
#[derive(Clone, Copy, Debug)]
enum Probe {
    Paint(u8),
    Blur,
    Draw,
    Window(u8),
    Show,
    Cull,
    Ranked(u32),
}

impl Probe {
    const SOURCE: Input<Self, Picture> = Input::new("source");
    const EXTRA: Input<Self, Picture> = Input::new("extra");
    const RESULT: Output<Self, Picture> = Output::new("result");
    const LIST: Output<Self, List> = Output::new("list");
}

impl Body for Probe {
    type Shape = u8;

    fn declare(&self) -> Declaration<u8> {
        Ports::declare(|ports| {
            ports.many(Self::EXTRA).usage_bits(0b100);
            match *self {
                Self::Paint(shape) => ports
                    .stored(Self::RESULT, Storage::Transient(shape))
                    .usage_bits(0b1),
                Self::Blur => ports
                    .input(Self::SOURCE)
                    .usage_bits(0b10)
                    .stored(Self::RESULT, Storage::derived(Self::SOURCE, |shape| *shape)),
                Self::Draw => ports.in_place(Self::SOURCE, Self::RESULT),
                Self::Window(window) => ports.stored(Self::RESULT, Storage::Imported(window)),
                Self::Show => ports.always_runs(),
                Self::Cull => ports.output(Self::LIST),
                Self::Ranked(rank) => ports.rank(rank).always_runs(),
            };
        })
    }
}

impl Holds<Probe> for Probe {
    fn hold(node: Probe) -> Self {
        node
    }

    fn node_mut(&mut self) -> Option<&mut Probe> {
        Some(self)
    }
}

type Handle = NodeHandle<Probe>;

fn fed(graph: &mut Graph<Probe>, name: &str, node: Probe, from: Handle) -> Handle {
    let input = match node {
        Probe::Blur | Probe::Draw => Probe::SOURCE,
        _ => Probe::EXTRA,
    };
    let node = graph.create(name, node);
    graph
        .connect(from.output(Probe::RESULT), node, input)
        .unwrap();
    node
}

fn plan(graph: &Graph<Probe>) -> Plan<u8> {
    graph.compile(CompileOptions::default()).unwrap()
}

fn refusal(graph: &Graph<Probe>) -> String {
    graph
        .compile(CompileOptions::default())
        .unwrap_err()
        .to_string()
}

fn names(plan: &Plan<u8>) -> Vec<&str> {
    plan.steps.iter().map(|step| &*step.name).collect()
}

#[test]
fn a_missing_input_is_named_with_its_type() {
    let mut graph = Graph::<Probe>::default();
    let paint = graph.create("paint", Probe::Paint(0));
    let blur = fed(&mut graph, "blur", Probe::Blur, paint);
    graph.disconnect(paint, blur).unwrap();
    assert_eq!(
        refusal(&graph),
        "input `source` of node `blur` needs a Picture, but nothing is connected to it"
    );
}

#[test]
fn an_edge_by_name_is_refused_with_both_types() {
    let mut graph = Graph::<Probe>::default();
    let (cull, blur) = (
        graph.create("cull", Probe::Cull),
        graph.create("blur", Probe::Blur),
    );
    let mut connect = |output| {
        graph
            .connect_by_name(cull.id(), output, blur.id(), "source")
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        connect("list"),
        "input `source` of node `blur` takes Picture, but output `list` of node `cull` gives List"
    );
    assert_eq!(
        connect("lost"),
        "node `cull` has no output `lost`; its outputs are: list"
    );
}

#[test]
fn new_options_that_remove_a_connected_port_fail_the_compile() {
    let mut graph = Graph::<Probe>::default();
    let paint = graph.create("paint", Probe::Paint(0));
    fed(&mut graph, "show", Probe::Show, paint);
    graph.modify(paint, |node| *node = Probe::Cull).unwrap();
    assert!(refusal(&graph).contains("has no output `result`"));
}

#[test]
fn a_stale_id_never_reaches_the_node_that_took_its_place() {
    let mut graph = Graph::<Probe>::default();
    let old = graph.create("old", Probe::Show);
    graph.destroy(old).unwrap();
    let new = graph.create("new", Probe::Show);
    assert_eq!(graph.order(old, new), Err(GraphError::StaleNode(old.id())));
    let foreign = Graph::<Probe>::default().create("foreign", Probe::Show);
    assert_eq!(
        graph.destroy(foreign),
        Err(GraphError::StaleNode(foreign.id()))
    );
}

#[test]
fn a_cycle_is_named_in_full_and_without_its_tails() {
    let mut graph = Graph::<Probe>::default();
    let [after, a, b, c, before] =
        ["after", "a", "b", "c", "before"].map(|name| graph.create(name, Probe::Show));
    for (first, then) in [(before, a), (a, b), (b, c), (c, a), (a, after)] {
        graph.order(first, then).unwrap();
    }
    assert_eq!(
        refusal(&graph),
        "these nodes form a cycle: a -> b -> c -> a"
    );
}

#[test]
fn two_writers_of_one_target_need_an_order() {
    let mut graph = Graph::<Probe>::default();
    let window = graph.create("window", Probe::Window(1));
    let same_window = graph.create("same window", Probe::Window(1));
    let left = fed(&mut graph, "left", Probe::Draw, window);
    let right = fed(&mut graph, "right", Probe::Draw, same_window);
    assert_eq!(
        refusal(&graph),
        "nodes `left` and `right` both draw into output `result` of node `window`, and no edge orders them"
    );
    graph.order(right, left).unwrap();
    assert_eq!(
        names(&plan(&graph)),
        ["window", "same window", "right", "left"]
    );
}

#[test]
fn readers_run_before_the_node_that_draws_over_their_input() {
    let mut graph = Graph::<Probe>::default();
    let paint = graph.create("paint", Probe::Paint(0));
    let draw = fed(&mut graph, "draw", Probe::Draw, paint);
    fed(&mut graph, "show after", Probe::Show, draw);
    fed(&mut graph, "show before", Probe::Show, paint);
    let plan = plan(&graph);
    assert_eq!(names(&plan), ["paint", "show before", "draw", "show after"]);
    let uses = |step: usize| {
        plan.outputs(&plan.steps[step])[0]
            .texture
            .map(|used| (used.load, used.store))
    };
    assert_eq!(
        [uses(0), uses(2)],
        [Some((false, true)), Some((true, true))]
    );
}

#[test]
fn ranks_come_before_the_order_of_creation_and_pass_downstream() {
    let mut graph = Graph::<Probe>::default();
    let second = graph.create("second", Probe::Ranked(2));
    let follower = graph.create("follower", Probe::Show);
    graph.create("first", Probe::Ranked(1));
    graph.order(second, follower).unwrap();
    let plan = plan(&graph);
    assert_eq!(names(&plan), ["first", "second", "follower"]);
    assert_eq!(plan.steps[2].rank, 2);
}

#[test]
fn a_chain_needs_two_slots_with_the_usage_of_all_its_ports() {
    let mut graph = Graph::<Probe>::default();
    let mut last = graph.create("paint", Probe::Paint(7));
    for _ in 0..16 {
        last = fed(&mut graph, "blur", Probe::Blur, last);
    }
    fed(&mut graph, "show", Probe::Show, last);
    let slots = [0b111, 0b010].map(|usage| Slot { shape: 7, usage });
    assert_eq!(plan(&graph).slots, slots);
    let unshared = CompileOptions {
        share_textures: false,
        ..Default::default()
    };
    assert_eq!(graph.compile(unshared).unwrap().slots.len(), 17);
}

#[test]
fn a_plan_prints_its_reasons_and_keeps_names_as_text() {
    let mut graph = Graph::<Probe>::default();
    let paint = graph.create("paint", Probe::Paint(3));
    fed(&mut graph, r#""]; x [label="\N&lt;"#, Probe::Show, paint);
    let idle = graph.create("idle", Probe::Paint(3));
    fed(&mut graph, "blur", Probe::Blur, idle);
    let plan = plan(&graph);
    let text = plan.to_string();
    for line in [
        "  0  paint [Probe]: needed by ",
        "idle: dropped with its reader blur",
        "blur: dropped, as nothing reads it",
        "texture 0 (paint.result), steps 0 to 1, slot 0: no free 3",
    ] {
        assert!(text.contains(line), "{line} is not in:\n{text}");
    }
    let dot = plan.to_dot();
    assert!(
        dot.contains(r#"s1 [label="1: \"]; x [label=\"\\N&amp;lt;\nProbe"];"#),
        "{dot}"
    );
    assert!(
        dot.contains(r#"s0 -> s1 [label="extra: Picture"];"#),
        "{dot}"
    );
}

#[test]
fn a_rebuild_keeps_the_nodes_that_it_asks_for_again() {
    let mut graph = Graph::<Probe>::default();
    graph.create("fixed", Probe::Show);
    let mut build = |wanted: &[&str]| {
        let ensure_all = |graph: &mut Graph<Probe>| {
            for name in wanted {
                graph.ensure(*name, Probe::Show);
            }
            Ok(())
        };
        graph.rebuild(ensure_all).unwrap();
        let mut log = Vec::new();
        graph.commit(&plan(&graph), |name, _, change| {
            log.push(format!("{change:?} {name}"))
        });
        log
    };
    assert_eq!(
        build(&["a", "b"]),
        ["Activate fixed", "Activate a", "Activate b"]
    );
    assert_eq!(build(&["b", "c"]), ["Disable a", "Activate c"]);
}

#[test]
fn a_long_chain_does_not_overflow_the_stack() {
    let mut graph = Graph::<Probe>::default();
    let mut last = graph.create("window", Probe::Window(0));
    for _ in 0..100_000 {
        last = fed(&mut graph, "draw", Probe::Draw, last);
    }
    assert_eq!(plan(&graph).steps.len(), 100_001);
}

fn seeded() -> Config {
    Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(seeded())]

    /// Each node reads some nodes before it in `recipe`; they are created in reverse.
    #[test]
    fn random_graphs_get_a_valid_order_and_no_two_live_textures_in_a_slot(
        recipe in prop::collection::vec((0..4_u8, prop::collection::vec(any::<usize>(), 0..3)), 1..60),
        shuffle in any::<Option<u64>>(),
    ) {
        let mut graph = Graph::<Probe>::default();
        let kind = |index: usize| if recipe[index].0 == 3 { Probe::Show } else { Probe::Paint(recipe[index].0) };
        let mut nodes: Vec<_> = (0..recipe.len()).rev().map(|index| graph.create(index.to_string(), kind(index))).collect();
        nodes.reverse();
        let mut edges = Vec::new();
        for (to, (_, picks)) in recipe.iter().enumerate().skip(1) {
            for from in picks.iter().map(|pick| pick % to) {
                match kind(from) {
                    Probe::Show => graph.order(nodes[from], nodes[to]),
                    _ => graph.connect(nodes[from].output(Probe::RESULT), nodes[to], Probe::EXTRA),
                }.unwrap();
                edges.push((from, to));
            }
        }
        let options = CompileOptions { shuffle, ..Default::default() };
        let plan = graph.compile(options).unwrap();
        prop_assert_eq!(&plan, &graph.compile(options).unwrap());

        let mut needed: HashSet<_> = (0..recipe.len()).filter(|&index| recipe[index].0 == 3).collect();
        for &(from, to) in edges.iter().rev() {
            if needed.contains(&to) {
                needed.insert(from);
            }
        }
        let step_of: HashMap<usize, usize> =
            plan.steps.iter().enumerate().map(|(at, step)| (step.name.parse().unwrap(), at)).collect();
        prop_assert_eq!(step_of.keys().copied().collect::<HashSet<_>>(), needed);
        let mut last_use = step_of.clone();
        for (from, to) in edges.iter().filter(|edge| step_of.contains_key(&edge.1)) {
            prop_assert!(step_of[from] < step_of[to]);
            last_use.insert(*from, last_use[from].max(step_of[to]));
        }

        let mut busy_until = HashMap::new();
        for (at, step) in plan.steps.iter().enumerate() {
            let node: usize = step.name.parse().unwrap();
            for output in plan.outputs(step) {
                let slot = plan.textures[output.texture.unwrap().texture].slot;
                prop_assert_eq!(plan.slots[slot].shape, recipe[node].0);
                prop_assert!(busy_until.insert(slot, last_use[&node]).is_none_or(|until| until < at));
            }
        }
    }

    #[test]
    fn random_edits_give_one_disable_for_each_activation(
        edits in prop::collection::vec((0..7_u8, any::<usize>(), any::<usize>()), 1..120),
    ) {
        let mut graph = Graph::<Probe>::default();
        let mut nodes = vec![graph.create("first", Probe::Show)];
        let mut running = Plan::default();
        let mut active = HashSet::new();
        let mut commit = |graph: &mut Graph<Probe>, plan: &Plan<u8>| {
            graph.commit(plan, |name, _, change| match change {
                Transition::Activate => assert!(active.insert(name.to_owned())),
                Transition::Disable => assert!(active.remove(name)),
            });
            assert_eq!(active, names(plan).into_iter().map(String::from).collect());
        };
        for (index, (edit, a, b)) in edits.into_iter().enumerate() {
            let (a, b) = (nodes[a % nodes.len()], nodes[b % nodes.len()]);
            // Stale ids and cycles are part of the test, so edits and compiles may fail.
            match edit {
                0 => nodes.push(graph.create(index.to_string(), Probe::Show)),
                1 => nodes.push(graph.create(index.to_string(), Probe::Paint(0))),
                2 => drop(graph.destroy(a)),
                3 => drop(graph.order(a, b)),
                4 => drop(graph.disconnect(a, b)),
                _ => if let Ok(plan) = graph.compile(CompileOptions::default()) {
                    commit(&mut graph, &plan);
                    running = plan;
                },
            }
            prop_assert!(running.steps.iter().all(|step| graph.body_mut(step.node).is_some()));
        }
        commit(&mut graph, &Plan::default());
    }
}
