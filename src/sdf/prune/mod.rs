//! Cuts a shape down, region by region, to the part of it that can matter there.
//!
//! The booleans of a [`Program`] become a [`Tape`]: a list of steps that each combine one
//! *term* with a running distance. Terms that differ only in their numbers share one WGSL
//! function, and the numbers go in a [`Table`]. On the GPU, each cell of a [`Grid`] then keeps the
//! few steps that can move the surface inside it. On the CPU, [`narrowed`] does the like for one
//! box at a time.

mod emit;
mod envelope;
mod grid;
mod narrow;
mod steps;
mod table;
mod template;

use std::sync::Arc;

pub(crate) use envelope::{Envelope, Envelopes};
pub(crate) use grid::Grid;
pub(crate) use narrow::{Side, narrowed};
pub(crate) use table::Table;

use super::{
    Compiled,
    ir::{Program, Uniforms},
};
use steps::Step;

/// A compiled shape, arranged for pruning.
pub(crate) struct Tape {
    pub compiled: Arc<Compiled>,
    steps: Vec<Step>,
    /// A record for each step: what it does, and the numbers of its term.
    pub terms: Table,
    /// A record for each distinct material.
    pub surfaces: Table,
    /// The WGSL that fills a grid, but for its bindings and entry points.
    pub build_wgsl: String,
    /// The WGSL that evaluates a cell's steps and materials, likewise.
    pub march_wgsl: String,
}

impl Tape {
    pub fn new(compiled: Arc<Compiled>) -> Self {
        let program = &compiled.program;
        let (steps, terms, surfaces) = steps::flatten(program);
        let (mut terms, term_functions) = terms.into_table(program, 4);
        let (surfaces, surface_functions) = surfaces.into_table(program, 1);
        for (index, step) in steps.iter().enumerate() {
            let surface = step.surface.map_or(0, |index| surfaces.record(index));
            let header = terms.header_mut(index);
            header[0] = header[0] << 8 | step.code();
            header[1] = surface;
            header[3] = step.mixing;
        }
        let shared = emit::terms(program, &steps, &term_functions);
        Self {
            build_wgsl: shared.clone() + &emit::ranges(&term_functions),
            march_wgsl: shared + &emit::surfaces(&surface_functions, surfaces.len()),
            compiled,
            steps,
            terms,
            surfaces,
        }
    }

    pub fn program(&self) -> &Program {
        &self.compiled.program
    }

    pub fn step_count(&self) -> u32 {
        self.steps.len() as u32
    }

    /// The start of the GPU's pool, laid out as the constants in `tape.wgsl` say: the whole tape,
    /// each step's owner, and a bit for each step that is [always](Step::always) needed.
    pub fn pool_head(&self) -> Vec<u32> {
        // Nothing has sampled the whole tape's slope, so it allows for a steep one.
        let program = self.program();
        let slope = if program.is_steady(program.distance) {
            1
        } else {
            4
        };
        let mut words = vec![0, 0, 0, 0, 0, self.step_count() | (slope * 64) << 18];
        words.extend((0..self.steps.len()).map(|index| self.terms.record(index)));
        words.extend(self.steps.iter().map(|step| step.owner));
        words.extend(self.steps.chunks(32).map(|steps| {
            let bits = steps.iter().rev().map(|step| u32::from(step.always));
            bits.fold(0, |word, bit| word << 1 | bit)
        }));
        words
    }
}

/// A shape at one moment: a tape with values for its parameters and its clock.
#[derive(Clone)]
pub(crate) struct Field {
    pub tape: Arc<Tape>,
    pub params: Arc<[f32]>,
    pub time: f32,
    pub envelope: Arc<Envelope>,
}

impl Field {
    pub fn uniforms(&self) -> Uniforms<'_> {
        Uniforms {
            params: &self.params,
            time: self.time,
        }
    }

    /// The contents of the tape's table of terms.
    pub fn terms(&self) -> Vec<u32> {
        let table = &self.tape.terms;
        let mut words = table.fill(self.uniforms());
        for (index, limit) in self.envelope.limits.iter().enumerate() {
            words[table.record(index) as usize * 4 + 2] = limit.to_bits();
        }
        words
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shaders_do_not_grow_with_the_number_of_shapes() {
        let text = |boolean: &str, count: usize| {
            let shape = |index| {
                format!(
                    "sphere(0.{index}1) |> translate(({index}.5, 1, 2)) |> material(color: 0.{index}1)"
                )
            };
            let shapes = Vec::from_iter((1..=count).map(shape)).join(", ");
            let source = format!(
                "param size = 1\nrender subtract({}, box(9)) |> twist(0.1) |> scale(size)",
                boolean.replace('#', &shapes)
            );
            let tape = Tape::new(Arc::new(crate::sdf::compile(&source).unwrap()));
            assert!(tape.steps.len() > count);
            tape.build_wgsl + &tape.march_wgsl
        };
        for boolean in [
            "union(#, smooth: 0.1)",
            "union_chamfer(#, size: 0.1)",
            "morph(union(#), union(#) |> twist(1), size)",
            "switch(torus(1, 0.1), union(#), box(1), index: size)",
        ] {
            assert_eq!(text(boolean, 10), text(boolean, 1000), "{boolean}");
        }
    }
}
