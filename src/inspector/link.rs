//! What the panel asks of the render world, and what comes back.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
};

use bevy::{asset::uuid::Uuid, prelude::*, render::render_resource::TextureFormat};

use super::Clock;
use crate::graph::NodeId;

/// Held by both worlds.
#[derive(Resource, Clone, Default)]
pub(super) struct Link(Arc<Mutex<Exchange>>);

impl Link {
    pub fn lock(&self) -> MutexGuard<'_, Exchange> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub(super) struct Exchange {
    /// For the next frame. With none, that frame is not watched.
    pub requests: Option<Requests>,
    /// The milliseconds that each node took, a frame to an entry.
    pub times: Vec<(Clock, Vec<(NodeId, f64)>)>,
    /// Whether the device has timestamp queries, once a frame has been watched.
    pub has_timestamps: Option<bool>,
    /// What each output held when it was last looked at, or why it could not be shown.
    pub seen: HashMap<Tap, Result<Arc<[PictureInfo]>, String>>,
    /// The output whose thumbnail each cell of [`Sheet::Thumbnails`] holds.
    pub cells: HashMap<u32, Tap>,
    /// What [`Sheet::View`] holds.
    pub viewed: Option<(Tap, usize)>,
}

#[derive(Default)]
pub(super) struct Requests {
    pub jobs: Vec<(Tap, Job)>,
    /// Jobs that lapse unless their node is drawn in that frame.
    pub if_drawn: Vec<(Tap, Job)>,
    pub time_gpu: bool,
    /// Work for the render thread, once the plan has run.
    pub chores: Vec<Box<dyn FnOnce(&mut World) + Send + Sync>>,
}

/// An output of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tap {
    pub node: NodeId,
    pub port: &'static str,
}

/// An answer that comes some frames later.
pub(super) type Reply<T> = Arc<OnceLock<Result<T, String>>>;

/// What to do with an output, as it is just after its node. An output may hold several pictures,
/// such as colour and depth, which an index picks from.
#[derive(Clone)]
pub(super) enum Job {
    /// Only note what it holds.
    Describe,
    /// Draw it into this cell.
    Thumbnail(u32),
    View(usize, Look),
    Save(usize, Look, PathBuf, Reply<PathBuf>),
    Read(Spot, Reply<Vec4>),
}

impl Job {
    /// The index of the picture that it is about.
    pub fn part(&self) -> usize {
        match *self {
            Self::View(part, _) | Self::Save(part, ..) | Self::Read(Spot::Texel(part, _), _) => {
                part
            }
            _ => 0,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spot {
    /// A texel of one picture.
    Texel(usize, UVec2),
    /// What the first picture puts on this pixel of its target.
    Target(UVec2),
}

/// How values become colours.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Look {
    /// One alone is shown in grey.
    pub channels: [bool; 4],
    /// The values of black and white.
    pub range: [f32; 2],
    pub logarithmic: bool,
}

impl Look {
    pub fn suited_to(format: TextureFormat) -> Self {
        let is_grey = format.has_depth_aspect() || format.components() == 1;
        Self {
            channels: [true, !is_grey, !is_grey, !is_grey],
            range: [0.0, 1.0],
            logarithmic: format.has_depth_aspect(),
        }
    }
}

#[derive(Clone, PartialEq)]
pub(super) struct PictureInfo {
    pub label: String,
    pub size: UVec2,
    pub format: TextureFormat,
    pub samples: u32,
    /// The look that suits it.
    pub look: Look,
}

/// A texture that egui shows. It has an image's id but no asset, so that no scene can be thought
/// to read it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Sheet {
    Thumbnails,
    View,
    Steps,
    Terms,
}

impl Sheet {
    pub const ALL: [Self; 4] = [Self::Thumbnails, Self::View, Self::Steps, Self::Terms];
    /// The thumbnails are a square of this many cells a side.
    pub const CELLS_ACROSS: u32 = 8;
    pub const CELL: UVec2 = UVec2::new(256, 144);

    pub fn id(self) -> AssetId<Image> {
        let uuid = Uuid::from_u128(0x6b1f_52c7_09d4_4e0a_9c35_7a8e_d2f4_1b00 + self as u128);
        AssetId::Uuid { uuid }
    }

    pub fn cell(index: u32) -> URect {
        let place = UVec2::new(index % Self::CELLS_ACROSS, index / Self::CELLS_ACROSS);
        URect::from_corners(place * Self::CELL, (place + 1) * Self::CELL)
    }
}
