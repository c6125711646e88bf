//! Drops what a program does not use. Constants were folded and work was shared while recording.

use super::{Id, Inst, Program, Steady, Surface};

impl Program {
    /// Keeps what the outputs need. Of several promises about one value the last is kept, and of
    /// several names the first.
    pub(crate) fn optimised(mut self) -> Self {
        let used = self.needed_by(self.outputs());
        self.steady.reverse();
        self.steady.retain(|steady| used[steady.value.index()]);
        self.steady.sort_by_key(|steady| steady.value);
        self.steady.dedup_by_key(|steady| steady.value);
        self.names.retain(|(id, _)| used[id.index()]);
        self.names.sort_by_key(|(id, _)| *id);
        self.names.dedup_by_key(|(id, _)| *id);

        let points = self.steady.iter().flat_map(|steady| steady.point);
        let kept = self.needed_by(self.outputs().chain(points));
        let mut moved = Vec::with_capacity(kept.len());
        let mut insts = Vec::new();
        for (inst, kept) in self.insts.iter().zip(kept) {
            moved.push(Id(insts.len() as u32));
            if kept {
                insts.push(Inst::new(inst.op, inst.gather(&moved)));
            }
        }

        let moved = |id: Id| moved[id.index()];
        for Steady { value, point } in &mut self.steady {
            (*value, *point) = (moved(*value), point.map(moved));
        }
        for (id, _) in &mut self.names {
            *id = moved(*id);
        }
        Self {
            insts,
            distance: moved(self.distance),
            surface: self.surface.map(moved),
            part: moved(self.part),
            ..self
        }
    }

    /// A program that computes only `root`, as its distance. Its other outputs mean nothing.
    pub fn extract(&self, root: Id) -> Self {
        let cone = self.cone(&[root]);
        let moved = |id: &Id| Id(cone.partition_point(|other| other < id) as u32);
        let copy = |&id: &Id| Inst::new(self[id].op, self[id].args().iter().map(moved));
        let promise = |value: &Id| {
            let point = self.steady_in(*value)?;
            let present = point.iter().all(|id| cone.binary_search(id).is_ok());
            present.then(|| Steady {
                value: moved(value),
                point: point.each_ref().map(moved),
            })
        };
        let distance = moved(&root);
        Self {
            insts: cone.iter().map(copy).collect(),
            distance,
            surface: Surface::PLAIN.map(|_| distance),
            part: distance,
            flat: self.flat,
            steady: cone.iter().filter_map(promise).collect(),
            names: Vec::new(),
        }
    }
}
