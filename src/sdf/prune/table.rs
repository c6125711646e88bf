//! Lays out the numbers of templates' uses as records in a buffer.

use bevy::platform::collections::HashMap;

use super::template::{Source, Template, Templates};
use crate::sdf::ir::{Id, Op, Program, Uniforms};

/// Where a shader finds the number for a slot.
#[derive(Clone, Copy)]
pub(super) enum Place {
    /// In its own text, since every use has the same.
    Literal(f32),
    /// In this word of the record.
    Word(usize),
}

/// A template, and where its slots are.
pub(super) struct Function {
    pub template: Template,
    pub places: Vec<Place>,
}

/// Records that each start at a multiple of four words, with a header whose first word is the
/// number of the record's function.
#[derive(Default)]
pub(crate) struct Table {
    words: Vec<u32>,
    /// The first word of each record, over four.
    records: Vec<u32>,
    /// The words that depend on parameters or the clock, and the register that each copies.
    live: Vec<[u32; 2]>,
    /// The constants, inputs and results of `code`.
    registers: Vec<f32>,
    inputs: Vec<(Op, u32)>,
    /// Operations on registers. The results go in the last registers, in order.
    code: Vec<(Op, [u32; 3])>,
}

impl Templates {
    /// Gives each use a record with `header` words in front of its numbers.
    pub fn into_table(self, program: &Program, header: usize) -> (Table, Vec<Function>) {
        let mut templates: Vec<_> = self.indices.into_iter().collect();
        templates.sort_by_key(|(_, index)| *index);
        let mut uses = vec![Vec::new(); templates.len()];
        for used in &self.uses {
            uses[used.template].push(&used.slots);
        }

        // For each template, the slots that its records hold.
        let mut stored = vec![Vec::new(); templates.len()];
        let functions = templates.into_iter().map(|(template, index)| {
            let mut columns = HashMap::new();
            let place = |slot: usize| {
                let column: Vec<Source> = uses[index].iter().map(|slots| slots[slot]).collect();
                match column[0] {
                    Source::Literal(bits) if column.iter().all(|other| *other == column[0]) => {
                        Place::Literal(bits.get())
                    }
                    _ => Place::Word(*columns.entry(column).or_insert_with(|| {
                        stored[index].push(slot);
                        header + stored[index].len() - 1
                    })),
                }
            };
            let places = (0..uses[index][0].len()).map(place).collect();
            Function { template, places }
        });
        let functions = functions.collect();

        let mut table = Table::default();
        let mut live = Vec::new();
        for used in &self.uses {
            let words = &mut table.words;
            table.records.push(words.len() as u32 / 4);
            words.push(used.template as u32);
            words.resize(words.len() + header - 1, 0);
            for &slot in &stored[used.template] {
                words.push(match used.slots[slot] {
                    Source::Literal(bits) => bits.get().to_bits(),
                    Source::Value(id) => {
                        live.push((words.len() as u32, id));
                        0
                    }
                });
            }
            words.resize(words.len().next_multiple_of(4), 0);
        }
        table.compute_live(program, &live);
        (table, functions)
    }
}

impl Table {
    /// Extracts the arithmetic that these words need.
    fn compute_live(&mut self, program: &Program, live: &[(u32, Id)]) {
        let needed = program.needed_by(live.iter().map(|&(_, id)| id));
        let mut registers = vec![0; needed.len()];
        for operations in [false, true] {
            for (index, inst) in program.insts.iter().enumerate() {
                if !needed[index] || inst.args().is_empty() == operations {
                    continue;
                }
                registers[index] = self.registers.len() as u32;
                self.registers.push(inst.constant().unwrap_or(0.0));
                if operations {
                    let register = |at| {
                        inst.args()
                            .get(at)
                            .map_or(0, |id: &Id| registers[id.index()])
                    };
                    self.code.push((inst.op, std::array::from_fn(register)));
                } else if inst.op.is_input() {
                    self.inputs.push((inst.op, registers[index]));
                }
            }
        }
        let copy = |&(word, id): &(u32, Id)| [word, registers[id.index()]];
        self.live = live.iter().map(copy).collect();
    }

    pub(super) fn len(&self) -> usize {
        self.records.len()
    }

    /// Where a record starts, in units of four words.
    pub(super) fn record(&self, index: usize) -> u32 {
        self.records[index]
    }

    pub(super) fn header_mut(&mut self, index: usize) -> &mut [u32] {
        &mut self.words[self.records[index] as usize * 4..]
    }

    pub fn word_count(&self) -> u32 {
        self.words.len() as u32
    }

    /// The parameters and the clock, as far as the table reads them.
    pub(super) fn inputs(&self) -> impl Iterator<Item = Op> {
        self.inputs.iter().map(|&(op, _)| op)
    }

    /// Equal for any two sets of uniforms that fill the table alike.
    pub fn key(&self, uniforms: Uniforms) -> Vec<u32> {
        (self.inputs().map(|op| read(op, uniforms).to_bits())).collect()
    }

    pub fn fill(&self, uniforms: Uniforms) -> Vec<u32> {
        let mut registers = self.registers.clone();
        for &(op, register) in &self.inputs {
            registers[register as usize] = read(op, uniforms);
        }
        let results = registers.len() - self.code.len();
        for (result, &(op, [a, b, c])) in (results..).zip(&self.code) {
            let args = [
                registers[a as usize],
                registers[b as usize],
                registers[c as usize],
            ];
            registers[result] = op.apply(args);
        }
        let mut words = self.words.clone();
        for &[word, register] in &self.live {
            let value = registers[register as usize];
            // Finite parameters can still overflow, and shaders may assume finite numbers.
            let finite = if value.is_nan() {
                0.0
            } else {
                value.clamp(-1e18, 1e18)
            };
            words[word as usize] = finite.to_bits();
        }
        words
    }
}

/// The value of the clock or of a parameter.
pub(super) fn read(input: Op, uniforms: Uniforms) -> f32 {
    match input {
        Op::Param(slot) => uniforms.params.get(slot as usize).copied().unwrap_or(0.0),
        _ => uniforms.time,
    }
}
