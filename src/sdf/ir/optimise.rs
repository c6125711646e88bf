//! Drops what a program does not use. Constants were folded and work was shared while recording.

use super::{Id, Inst, Join, Program, Steady, Surface, Turn};

impl Steady {
    pub(super) fn ids(&self) -> impl Iterator<Item = Id> + use<> {
        self.point.into_iter().chain([self.value])
    }

    fn renumbered(&self, moved: impl Fn(Id) -> Id) -> Self {
        Self {
            value: moved(self.value),
            point: self.point.map(moved),
            ..*self
        }
    }
}

impl Turn {
    pub(super) fn ids(&self) -> impl Iterator<Item = Id> + use<> {
        self.point.into_iter().chain([self.value, self.length])
    }

    fn renumbered(&self, moved: impl Fn(Id) -> Id) -> Self {
        Self {
            value: moved(self.value),
            length: moved(self.length),
            point: self.point.map(moved),
            ..*self
        }
    }
}

impl Program {
    /// Keeps what the outputs need. Operators record their promises from the inside out, and of
    /// several about one value's slope the outermost is kept.
    pub(crate) fn optimised(mut self) -> Self {
        let used = self.needed_by(self.outputs());
        self.steady.reverse();
        self.steady.retain(|steady| used[steady.value.index()]);
        self.steady.sort_by_key(|steady| steady.value);
        self.steady.dedup_by_key(|steady| steady.value);
        self.turns.reverse();
        self.turns.retain(|turn| used[turn.value.index()]);
        self.turns.sort_by_key(|turn| turn.value);
        let is_whole = |join: &Join| {
            join.operands
                .iter()
                .all(|&id| id < join.value && used[id.index()])
        };
        self.joins
            .retain(|join| used[join.value.index()] && is_whole(join));
        self.joins.sort_by_key(|join| join.value);
        self.names.retain(|(id, _)| used[id.index()]);
        self.names.sort_by_key(|(id, _)| *id);

        let steady = self.steady.iter().flat_map(Steady::ids);
        let turns = self.turns.iter().flat_map(Turn::ids);
        let kept = self.needed_by(self.outputs().chain(steady).chain(turns));
        let mut moved = Vec::with_capacity(kept.len());
        let mut insts = Vec::new();
        for (inst, kept) in self.insts.iter().zip(kept) {
            moved.push(Id(insts.len() as u32));
            if kept {
                insts.push(Inst::new(inst.op, inst.gather(&moved)));
            }
        }
        let moved = |id: Id| moved[id.index()];
        Self {
            insts,
            distance: moved(self.distance),
            surface: self.surface.map(moved),
            part: moved(self.part),
            flat: self.flat,
            steady: self.steady.iter().map(|s| s.renumbered(moved)).collect(),
            turns: self.turns.iter().map(|t| t.renumbered(moved)).collect(),
            joins: Vec::from_iter(self.joins.iter().map(|join| Join {
                value: moved(join.value),
                operands: join.operands.map(moved),
            })),
            names: (self.names.into_iter().map(|(id, name)| (moved(id), name))).collect(),
        }
    }

    /// A program that computes only `root`, as its distance. Its other outputs mean nothing.
    pub fn extract(&self, root: Id) -> Self {
        self.extract_all(&mut [root])
    }

    /// As [`extract`](Self::extract) for the first root, keeping the others too. Each is changed
    /// to its place in the new program.
    pub(super) fn extract_all(&self, roots: &mut [Id]) -> Self {
        let cone = self.cone(roots);
        let moved = |id: Id| Id(cone.partition_point(|&other| other < id) as u32);
        let is_kept = |id: Id| cone.binary_search(&id).is_ok();
        let copy = |&id: &Id| Inst::new(self[id].op, self[id].args.map(moved));
        let steady = cone.iter().filter_map(|&id| self.promise(id));
        let steady = steady.filter(|steady| steady.ids().all(is_kept));
        let turns = cone.iter().flat_map(|&id| self.turns_of(id));
        let turns = turns.filter(|turn| turn.ids().all(is_kept));
        roots.iter_mut().for_each(|root| *root = moved(*root));
        Self {
            insts: cone.iter().map(copy).collect(),
            distance: roots[0],
            surface: Surface::PLAIN.map(|_| roots[0]),
            part: roots[0],
            flat: self.flat,
            steady: steady.map(|steady| steady.renumbered(moved)).collect(),
            turns: turns.map(|turn| turn.renumbered(moved)).collect(),
            joins: Vec::new(),
            names: Vec::new(),
        }
    }
}
