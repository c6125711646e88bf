//! The panel's side of the pictures: asks for them, and says where egui finds them.

use std::{collections::HashMap, mem::discriminant, sync::Arc};

use bevy::prelude::World;
use bevy_egui::{EguiTextureHandle, EguiUserTextures};
use egui::{Rect, TextureId, Vec2, pos2, vec2};

use super::{
    frame::{Frame, State},
    link::{Job, Link, Look, PictureInfo, Reply, Requests, Sheet, Spot, Tap},
    widgets::Sprite,
};

/// Each thumbnail is a render pass, so they take turns.
const REFRESHED_IN_A_PASS: usize = 3;
const STARTED_IN_A_PASS: usize = 8;

#[derive(Default)]
pub(super) struct Previews {
    pub link: Link,
    pub requests: Requests,
    textures: HashMap<Sheet, TextureId>,
    cells: Vec<Cell>,
    /// What this pass has asked to have in the viewer.
    view: Option<(Tap, Job)>,
    pass: u64,
}

struct Cell {
    tap: Tap,
    wanted_in: u64,
    asked_in: Option<u64>,
}

fn is_same((a, first): &(Tap, Job), (b, second): &(Tap, Job)) -> bool {
    a == b && discriminant(first) == discriminant(second)
}

impl Previews {
    pub fn begin(&mut self, world: &mut World) {
        self.pass += 1;
        self.view = None;
        if self.textures.is_empty()
            && let Some(mut textures) = world.get_resource_mut::<EguiUserTextures>()
        {
            let add = |sheet: Sheet| {
                (
                    sheet,
                    textures.add_image(EguiTextureHandle::Weak(sheet.id())),
                )
            };
            self.textures = Sheet::ALL.map(add).into();
            self.link = world.resource::<Link>().clone();
        }
    }

    /// Asks for those of the wanted thumbnails that have waited longest.
    pub fn take_turns(&mut self) {
        let wanted = (0..).zip(&mut self.cells);
        let mut wanted = Vec::from_iter(wanted.filter(|(_, cell)| cell.wanted_in == self.pass));
        wanted.sort_by_key(|(_, cell)| cell.asked_in);
        let new = wanted.partition_point(|(_, cell)| cell.asked_in.is_none());
        wanted.truncate(new.clamp(REFRESHED_IN_A_PASS, STARTED_IN_A_PASS));
        for (index, cell) in wanted {
            cell.asked_in = Some(self.pass);
            self.requests.jobs.push((cell.tap, Job::Thumbnail(index)));
        }
    }

    /// Sends what has been asked for, and what the last pass wants to see whenever it is drawn.
    pub fn send(&mut self, frame: &Frame) {
        let is_cached = |node| frame.state(node) == State::Cached;
        // A cached node may be drawn in just one frame, which its turn would miss.
        let cells = (0..).zip(&self.cells).filter(|(_, cell)| {
            cell.wanted_in == self.pass && frame.position(cell.tap.node).is_some_and(is_cached)
        });
        let thumbnails = cells.map(|(index, cell)| (cell.tap, Job::Thumbnail(index)));
        let mut if_drawn = Vec::from_iter(thumbnails.chain(self.view.clone()));
        if_drawn.retain(|job| !self.requests.jobs.iter().any(|asked| is_same(asked, job)));
        // egui may build the panel twice in a frame.
        let mut exchange = self.link.lock();
        let all = exchange.requests.get_or_insert_default();
        all.jobs.append(&mut self.requests.jobs);
        all.if_drawn = if_drawn;
        all.chores.append(&mut self.requests.chores);
        all.time_gpu |= std::mem::take(&mut self.requests.time_gpu);
    }

    /// Forgets the outputs of nodes that have gone.
    pub fn keep_only(&mut self, frame: &Frame) {
        let seen = &mut self.link.lock().seen;
        seen.retain(|tap, _| frame.position(tap.node).is_some());
    }

    pub fn ask(&mut self, tap: Tap, job: Job) {
        self.requests.jobs.push((tap, job));
    }

    pub fn view(&mut self, tap: Tap, part: usize, look: Look) {
        self.view = Some((tap, Job::View(part, look)));
        self.ask(tap, Job::View(part, look));
    }

    pub fn read(&mut self, tap: Tap, spot: Spot) -> Reply<bevy::math::Vec4> {
        let reply = Reply::default();
        self.ask(tap, Job::Read(spot, reply.clone()));
        reply
    }

    /// What an output held when it was last looked at.
    pub fn seen(&self, tap: Tap) -> Option<Result<Arc<[PictureInfo]>, String>> {
        self.link.lock().seen.get(&tap).cloned()
    }

    /// The first picture in an output, looked up again now and then.
    pub fn describe(&mut self, tap: Tap) -> Option<PictureInfo> {
        let seen = self.seen(tap);
        if seen.is_none() || self.pass.is_multiple_of(16) {
            self.ask(tap, Job::Describe);
        }
        seen?.ok()?.first().cloned()
    }

    /// All of a sheet, which has this many texels.
    pub fn sheet(&self, sheet: Sheet, size: bevy::math::UVec2) -> Option<Sprite> {
        Some(Sprite {
            texture: *self.textures.get(&sheet)?,
            uv: Rect::from_min_max(pos2(0.0, 0.0), pos2(1.0, 1.0)),
            size: vec2(size.x as f32, size.y as f32),
        })
    }

    /// An output's thumbnail, once it has been drawn.
    pub fn thumbnail(&mut self, tap: Tap) -> Option<Sprite> {
        let index = self.cell_for(tap)?;
        self.cells[index].wanted_in = self.pass;
        let index = index as u32;
        (self.link.lock().cells.get(&index) == Some(&tap)).then_some(())?;
        let whole = self.sheet(Sheet::Thumbnails, self.seen(tap)?.ok()?.first()?.size)?;
        let (cell, all) = (Sheet::cell(index), Sheet::CELL * Sheet::CELLS_ACROSS);
        // Half a texel in, so that the filter does not reach the neighbours.
        let [min, max] = [cell.min.as_vec2() + 0.5, cell.max.as_vec2() - 0.5]
            .map(|corner| Vec2::from((corner / all.as_vec2()).to_array()).to_pos2());
        let uv = Rect::from_min_max(min, max);
        Some(Sprite { uv, ..whole })
    }

    fn cell_for(&mut self, tap: Tap) -> Option<usize> {
        if let Some(index) = self.cells.iter().position(|cell| cell.tap == tap) {
            return Some(index);
        }
        let fresh = Cell {
            tap,
            wanted_in: self.pass,
            asked_in: None,
        };
        if self.cells.len() < Sheet::CELLS_ACROSS.pow(2) as usize {
            self.cells.push(fresh);
            return Some(self.cells.len() - 1);
        }
        let unused = |cell: &Cell| cell.wanted_in + 1 < self.pass;
        let index = self.cells.iter().position(unused)?;
        self.cells[index] = fresh;
        Some(index)
    }
}
