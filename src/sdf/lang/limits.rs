//! How much a file may ask for. Past any of these the compiler refuses at once.

/// The size of one file, in bytes.
pub const FILE_BYTES: usize = 16 << 20;
/// The size of a file and all its libraries together, in bytes.
pub const TOTAL_BYTES: usize = 64 << 20;
/// Operators, once functions, shared nodes and copies are expanded.
pub const OPERATORS: u64 = 100_000;
/// Steps of arithmetic and items of lists between those operators, expanded likewise.
pub const TERMS: u64 = 2_000_000;
/// Names, numbers and signs in a file and its libraries.
pub const TOKENS: usize = 5_000_000;
/// Instructions that the operators may record.
pub const INSTRUCTIONS: usize = 4_000_000;
/// An instruction that equals an earlier one takes no room, but still takes time.
pub(crate) const REPEATS_TO_AN_INSTRUCTION: usize = 2;
/// Brackets inside one another.
pub const BRACKET_DEPTH: usize = 256;
/// Different images in one shape.
pub const TEXTURES: usize = 8;
/// Errors reported in one run.
pub const ERRORS: usize = 1000;

pub(super) const TOO_LARGE: &str = "the file is larger than the limit of 16 MiB";
pub(super) const TOO_LARGE_TOGETHER: &str =
    "the file and its libraries are larger than the limit of 64 MiB";
pub(super) const TOO_MANY_OPERATORS: &str = "this is past the limit of 100,000 operators, \
    once functions, shared nodes and copies are expanded";
pub(super) const TOO_MANY_TERMS: &str = "this is past the limit of 100,000 operators with \
    2,000,000 steps of arithmetic, once functions, shared nodes and copies are expanded";
pub(super) const TOO_MANY_TOKENS: &str =
    "this is past the limit of 100,000 operators written in 5,000,000 names, numbers and signs";
pub(super) const TOO_MANY_INSTRUCTIONS: &str =
    "these operators are past the limit of 4,000,000 instructions";
pub(super) const TOO_DEEP: &str = "brackets are nested past the limit of 256 deep";
pub(super) const TOO_MANY_TEXTURES: &str = "this is past the limit of 8 images in one shape";
