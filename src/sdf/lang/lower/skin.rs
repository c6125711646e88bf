//! Materials. While distances are lowered, each shape only notes how it was put together; the
//! surface is worked out from those notes at the end, so that no distance depends on a material.

use bevy::platform::collections::HashMap;

use super::variables::Occurrence;
use crate::sdf::{
    ir::{Num, Op, Surface, V3},
    lang::syntax::Symbol,
    ops::Value,
    with_stack,
};

#[derive(Clone, Copy, Debug)]
pub(super) struct SkinId(u32);

/// How two shapes meet.
#[derive(Clone, Copy)]
pub(super) struct Seam {
    pub sides: [SkinId; 2],
    /// Each side's own distance.
    pub distances: [Num; 2],
    /// The weight of the second side.
    pub share: Num,
    /// 1 where the second side is the nearer, else 0.
    pub second_wins: Num,
    /// Whether the second side shows the first's material where it has none of its own.
    pub is_cut: bool,
}

enum Skin {
    Bare,
    Wrapped(SkinId, Wrapper),
    Joined(Box<Seam>),
}

enum Wrapper {
    Name(Symbol),
    /// Properties for what has not set them.
    Paint(Box<Surface<Option<Num>>>),
    /// A surface that hides those inside.
    Cover(Box<Surface<Num>>),
    Attribute(V3),
}

#[derive(Default)]
pub(super) struct Skins {
    /// Each skin, with the ordinal of the last bare one in it.
    skins: Vec<(Skin, u32)>,
    bare: u32,
    parts: HashMap<Symbol, usize>,
}

/// What a shape takes from the operators around it.
struct Inherited<'a> {
    surface: &'a Surface<Num>,
    /// The surface to show instead, on a cutter that has no material.
    cut: Option<&'a Surface<Num>>,
    part: Option<Symbol>,
    finds_parts: bool,
}

impl Skins {
    /// How many shapes that are made of no others there have been.
    pub fn leaves(&self) -> u32 {
        self.bare
    }

    fn add(&mut self, skin: Skin, last_leaf: u32) -> SkinId {
        self.skins.push((skin, last_leaf));
        SkinId(self.skins.len() as u32 - 1)
    }

    fn last_leaf(&self, skin: SkinId) -> u32 {
        self.skins[skin.0 as usize].1
    }

    pub fn or_bare(&mut self, skin: Option<SkinId>) -> SkinId {
        skin.unwrap_or_else(|| {
            self.bare += 1;
            self.add(Skin::Bare, self.bare - 1)
        })
    }

    pub fn named(&mut self, skin: Option<SkinId>, name: Option<Symbol>) -> SkinId {
        match name {
            Some(name) => self.wrapped(skin, Wrapper::Name(name)),
            None => self.or_bare(skin),
        }
    }

    pub fn painted(&mut self, skin: Option<SkinId>, paint: Surface<Option<Num>>) -> SkinId {
        self.wrapped(skin, Wrapper::Paint(Box::new(paint)))
    }

    pub fn covered(&mut self, skin: Option<SkinId>, surface: Surface<Num>) -> SkinId {
        self.wrapped(skin, Wrapper::Cover(Box::new(surface)))
    }

    pub fn attached(&mut self, skin: Option<SkinId>, value: V3) -> SkinId {
        self.wrapped(skin, Wrapper::Attribute(value))
    }

    fn wrapped(&mut self, skin: Option<SkinId>, wrapper: Wrapper) -> SkinId {
        let skin = self.or_bare(skin);
        self.add(Skin::Wrapped(skin, wrapper), self.last_leaf(skin))
    }

    pub fn joined(&mut self, seam: Seam) -> SkinId {
        let [a, b] = seam.sides.map(|side| self.last_leaf(side));
        self.add(Skin::Joined(Box::new(seam)), a.max(b))
    }

    /// The surface of the whole shape, and the index of its part.
    pub fn finish(&mut self, skin: Option<SkinId>) -> (Surface<Num>, Num) {
        let skin = self.or_bare(skin);
        let mut parts = HashMap::default();
        let finished = self.resolve_alone(skin, true, &mut parts);
        self.parts = parts;
        finished
    }

    pub fn surface(&self, skin: SkinId) -> Surface<Num> {
        self.resolve_alone(skin, false, &mut HashMap::default()).0
    }

    fn resolve_alone(
        &self,
        skin: SkinId,
        finds_parts: bool,
        parts: &mut HashMap<Symbol, usize>,
    ) -> (Surface<Num>, Num) {
        let inherited = Inherited {
            surface: &Surface::PLAIN.map(Num::from),
            cut: None,
            part: None,
            finds_parts,
        };
        self.resolve(skin, &inherited, parts)
    }

    /// The outermost attribute of the shape whose surface shows.
    pub fn attribute(&self, skin: SkinId) -> V3 {
        with_stack(|| match &self.skins[skin.0 as usize].0 {
            Skin::Bare => V3::ZERO,
            Skin::Wrapped(_, Wrapper::Attribute(value)) => *value,
            Skin::Wrapped(inner, _) => self.attribute(*inner),
            Skin::Joined(seam) => {
                let [a, b] = seam.sides.map(|side| self.attribute(side));
                a.unless(seam.second_wins, b)
            }
        })
    }

    /// The ordinal of the leaf shape whose surface shows.
    pub fn winner(&self, skin: SkinId) -> Num {
        with_stack(|| match &self.skins[skin.0 as usize] {
            (Skin::Bare, leaf) => (*leaf as f32).into(),
            (Skin::Wrapped(inner, _), _) => self.winner(*inner),
            (Skin::Joined(seam), _) => {
                let [a, b] = seam.sides.map(|side| self.winner(side));
                seam.second_wins.choose(b, a)
            }
        })
    }

    pub fn into_parts(self) -> Vec<Symbol> {
        let mut parts: Vec<_> = self.parts.into_iter().collect();
        parts.sort_unstable_by_key(|&(_, index)| index);
        parts.into_iter().map(|(name, _)| name).collect()
    }

    fn resolve(
        &self,
        skin: SkinId,
        outer: &Inherited,
        parts: &mut HashMap<Symbol, usize>,
    ) -> (Surface<Num>, Num) {
        let mut inner = |skin, inherited| with_stack(|| self.resolve(skin, inherited, parts));
        match &self.skins[skin.0 as usize].0 {
            Skin::Bare => {
                let next = parts.len();
                let part = outer
                    .part
                    .map(|name| *parts.entry(name).or_insert(next) as f32);
                (
                    *outer.cut.unwrap_or(outer.surface),
                    part.unwrap_or(-1.0).into(),
                )
            }
            &Skin::Wrapped(skin, Wrapper::Name(name)) => inner(
                skin,
                &Inherited {
                    part: Some(name),
                    ..*outer
                },
            ),
            Skin::Wrapped(skin, Wrapper::Attribute(_)) => inner(*skin, outer),
            Skin::Wrapped(skin, Wrapper::Cover(surface)) => match outer.finds_parts {
                true => (**surface, inner(*skin, outer).1),
                false => (**surface, Num::ZERO),
            },
            Skin::Wrapped(skin, Wrapper::Paint(paint)) => {
                let surface = &paint.zip(outer.surface, Option::unwrap_or);
                inner(
                    *skin,
                    &Inherited {
                        surface,
                        cut: None,
                        ..*outer
                    },
                )
            }
            Skin::Joined(seam) => {
                let (a, a_part) = inner(seam.sides[0], outer);
                let cut = if seam.is_cut { Some(&a) } else { outer.cut };
                let (b, b_part) = inner(seam.sides[1], &Inherited { cut, ..*outer });
                let surface = a.zip(&b, |a, b| a.mix(b, seam.share));
                (surface, seam.second_wins.choose(b_part, a_part))
            }
        }
    }

    /// Of the values that a variable took within `skin`, the one nearest to the hit. They are in
    /// the order of their leaves, and there is at least one.
    ///
    /// Also gives the distance to the shapes that have them, unless those make up all of `skin`.
    pub fn nearest(&self, mut skin: SkinId, values: &[Occurrence]) -> (Value, Option<Num>) {
        let first = &values[0];
        let seam = loop {
            match &self.skins[skin.0 as usize] {
                (Skin::Wrapped(inner, _), _) => skin = *inner,
                // A provider that holds the whole seam gives one value to both sides.
                (Skin::Joined(seam), last)
                    if values.len() > 1 || !self.spans(first, seam, *last) =>
                {
                    break seam;
                }
                _ => return (first.value, None),
            }
        };
        let [a_end, b_end] = seam.sides.map(|side| self.last_leaf(side));
        let split = values.partition_point(|value| value.leaves.start <= a_end.min(b_end));
        let (early, late) = values.split_at(split);
        let shares = if a_end <= b_end {
            [early, late]
        } else {
            [late, early]
        };
        let [a, b] = [0, 1].map(|side| {
            let search = || with_stack(|| self.nearest(seam.sides[side], shares[side]));
            (!shares[side].is_empty()).then(search)
        });
        let distance = |side: usize, own: Option<Num>| own.unwrap_or(seam.distances[side]);
        let choose = |b_wins: Num, a: Value, b: Value| {
            Value::from_fn(a.width(), |lane| b_wins.choose(b.lane(lane), a.lane(lane)))
        };
        match (a, b) {
            (Some((a, None)), Some((b, None))) => (choose(seam.second_wins, a, b), None),
            (Some((a, to_a)), Some((b, to_b))) => {
                let (to_a, to_b) = (distance(0, to_a).abs(), distance(1, to_b).abs());
                let b_wins = Num::apply(Op::Share, &[to_a, to_b, Num::ZERO]);
                (choose(b_wins, a, b), Some(to_a.min(to_b)))
            }
            (Some((a, to_a)), None) => (a, Some(distance(0, to_a))),
            (None, Some((b, to_b))) => (b, Some(distance(1, to_b))),
            (None, None) => (first.value, None),
        }
    }

    /// Whether an occurrence has leaves on both sides of a seam, whose last leaf is `last`.
    fn spans(&self, occurrence: &Occurrence, seam: &Seam, last: u32) -> bool {
        let boundary = self
            .last_leaf(seam.sides[0])
            .min(self.last_leaf(seam.sides[1]));
        occurrence.leaves.start <= boundary && occurrence.leaves.end > last
    }
}
