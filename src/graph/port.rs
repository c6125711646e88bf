//! Typed ports, and how a node declares them.

use std::{
    any::{Any, TypeId, type_name},
    fmt,
    marker::PhantomData,
    sync::Arc,
};

use smallvec::SmallVec;

/// A value that can travel along an edge. Any type that is cheap to clone will do.
pub trait Data: Any + Clone + Send + Sync {}

impl<T: Any + Clone + Send + Sync> Data for T {}

/// The type of a port, for the checks that the Rust compiler cannot make.
#[derive(Clone, Copy)]
pub struct DataType {
    id: TypeId,
    path: fn() -> &'static str,
}

impl PartialEq for DataType {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for DataType {}

impl fmt::Debug for DataType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str((self.path)())
    }
}

impl DataType {
    /// The run-time form of `T`.
    pub fn of<T: Any>() -> Self {
        Self {
            id: TypeId::of::<T>(),
            path: type_name::<T>,
        }
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let path = (self.path)();
        let before_arguments = path.split('<').next().unwrap_or_default();
        let start = before_arguments.rfind(':').map_or(0, |colon| colon + 1);
        f.write_str(&path[start..])
    }
}

macro_rules! port {
    ($(#[$doc:meta])* $port:ident) => {
        $(#[$doc])*
        pub struct $port<N, T> {
            name: &'static str,
            types: PhantomData<fn(N) -> T>,
        }

        impl<N, T> $port<N, T> {
            /// A port with this name. Keep it in an associated constant of `N`.
            pub const fn new(name: &'static str) -> Self {
                Self { name, types: PhantomData }
            }

            /// The name that messages, plans and graph files use.
            pub const fn name(self) -> &'static str {
                self.name
            }
        }

        impl<N, T> Clone for $port<N, T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<N, T> Copy for $port<N, T> {}
    };
}

port! {
    /// An input of node type `N` that takes a `T`.
    Input
}
port! {
    /// An output of node type `N` that gives a `T`.
    Output
}

/// How many edges an input takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Arity {
    One,
    Optional,
    Many,
}

/// The texture, if any, that stands behind an output. `S` describes a texture.
pub enum Storage<S> {
    /// None: the output is only a value.
    Value,
    /// None, but later nodes can derive their textures from this description.
    Describes(S),
    /// A texture that lives from this node to its last reader, and shares memory outside that time.
    Transient(S),
    /// As [`Transient`](Self::Transient), described by a function of what the named input carries.
    Derived(&'static str, Arc<dyn Fn(&S) -> S + Send + Sync>),
    /// The texture of the named input, after this node has drawn into it. If that input is
    /// optional and has no edge, the fallback is used.
    InPlace(&'static str, Option<Box<Storage<S>>>),
    /// Something outside the graph, such as a window. Equal descriptions are the same thing, and a
    /// node that draws into it is never dropped.
    Imported(S),
}

impl<S> Storage<S> {
    /// [`Storage::Derived`] from `input`.
    pub fn derived<N, T>(
        input: Input<N, T>,
        shape: impl Fn(&S) -> S + Send + Sync + 'static,
    ) -> Self {
        Self::Derived(input.name, Arc::new(shape))
    }
}

pub(super) struct InputPort {
    pub name: &'static str,
    pub data: DataType,
    pub arity: Arity,
    pub usage: u32,
}

pub(super) struct OutputPort<S> {
    pub name: &'static str,
    pub data: DataType,
    pub storage: Storage<S>,
    pub usage: u32,
}

/// All that the compiler knows of a node. Made by [`Ports::declare`].
pub struct Declaration<S> {
    pub(super) kind: DataType,
    pub(super) inputs: SmallVec<[InputPort; 2]>,
    pub(super) outputs: SmallVec<[OutputPort<S>; 1]>,
    pub(super) always_runs: bool,
    pub(super) rank: u32,
}

/// Collects the ports of a node of type `N`.
pub struct Ports<N, S> {
    declaration: Declaration<S>,
    last_was_input: bool,
    node: PhantomData<fn(N)>,
}

impl<N: Any, S> Ports<N, S> {
    /// The declaration that `declare` makes.
    pub fn declare(declare: impl FnOnce(&mut Self)) -> Declaration<S> {
        let mut ports = Self {
            declaration: Declaration {
                kind: DataType::of::<N>(),
                inputs: SmallVec::new(),
                outputs: SmallVec::new(),
                always_runs: false,
                rank: 0,
            },
            last_was_input: false,
            node: PhantomData,
        };
        declare(&mut ports);
        ports.declaration
    }

    /// An input that needs exactly one edge.
    pub fn input<T: Data>(&mut self, port: Input<N, T>) -> &mut Self {
        self.push_input(port, Arity::One)
    }

    /// An input that takes one edge or none.
    pub fn optional<T: Data>(&mut self, port: Input<N, T>) -> &mut Self {
        self.push_input(port, Arity::Optional)
    }

    /// An input that takes any number of edges, in the order in which they were made.
    pub fn many<T: Data>(&mut self, port: Input<N, T>) -> &mut Self {
        self.push_input(port, Arity::Many)
    }

    /// An output that is only a value.
    pub fn output<T: Data>(&mut self, port: Output<N, T>) -> &mut Self {
        self.stored(port, Storage::Value)
    }

    /// An output with a texture behind it.
    pub fn stored<T: Data>(&mut self, port: Output<N, T>, storage: Storage<S>) -> &mut Self {
        self.declaration.outputs.push(OutputPort {
            name: port.name,
            data: DataType::of::<T>(),
            storage,
            usage: 0,
        });
        self.last_was_input = false;
        self
    }

    /// An input that the node draws into, and the output that hands on the result. Other readers
    /// of the input run first. If the node fails, the input is handed on as it is.
    pub fn in_place<T: Data>(&mut self, input: Input<N, T>, output: Output<N, T>) -> &mut Self {
        self.input(input)
            .stored(output, Storage::InPlace(input.name, None))
    }

    /// Adds usage bits to the port declared last. A texture gets those of all the ports it passes.
    pub fn usage_bits(&mut self, bits: u32) -> &mut Self {
        let Declaration {
            inputs, outputs, ..
        } = &mut self.declaration;
        let usage = if self.last_was_input {
            inputs.last_mut().map(|port| &mut port.usage)
        } else {
            outputs.last_mut().map(|port| &mut port.usage)
        };
        if let Some(usage) = usage {
            *usage |= bits;
        }
        self
    }

    /// Keeps the node even if nothing reads its outputs, because it has effects outside the graph.
    pub fn always_runs(&mut self) -> &mut Self {
        self.declaration.always_runs = true;
        self
    }

    /// Places this node, and all that depends on it, after every node of a lower rank. The default
    /// is 0.
    pub fn rank(&mut self, rank: u32) -> &mut Self {
        self.declaration.rank = rank;
        self
    }

    fn push_input<T: Data>(&mut self, port: Input<N, T>, arity: Arity) -> &mut Self {
        self.declaration.inputs.push(InputPort {
            name: port.name,
            data: DataType::of::<T>(),
            arity,
            usage: 0,
        });
        self.last_was_input = true;
        self
    }
}
