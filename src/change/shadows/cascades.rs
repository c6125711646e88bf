//! Brings a camera's cascades up to date with the least drawing.

use bevy::{
    pbr::{Shadow, ShadowView, ViewLightEntities},
    prelude::*,
    render::{
        render_phase::{TrackedRenderPass, ViewBinnedRenderPhases},
        render_resource::*,
        renderer::{PendingCommandBuffers, RenderDevice},
        texture::DepthAttachment,
        view::{ExtractedView, RetainedViewEntity},
    },
};

use super::{
    Map, ShadowCache,
    arrays::Arrays,
    casters_of,
    movers::{Movers, twin_of},
};
use crate::change::Changes;

/// How long a cascade keeps a picture of its still casters after it last needed one.
const WANTED_FRAMES: u32 = 256;

/// Where a cascade's still casters come from.
enum StillCasters {
    /// Bevy draws them, and they are copied to this texture, if there is one.
    Drawn(Option<Texture>),
    Copied(Texture),
}

struct Step {
    view: Entity,
    id: RetainedViewEntity,
    still: StillCasters,
    twin: Option<Entity>,
}

/// What is left to do for a camera's cascades once Bevy has drawn its part.
#[derive(Component)]
struct Unfinished(Vec<Step>);

impl ShadowCache {
    /// Leaves in Bevy's list only the views that it must cull or draw for a camera.
    pub fn plan_cascades(world: &mut World, camera: Entity) {
        let Some(mut views) = world
            .get_mut::<ViewLightEntities>(camera)
            .map(|mut cascades| std::mem::take(&mut cascades.lights))
        else {
            return;
        };
        let is_undisturbed = !world.resource::<Arrays>().disturbed.contains(&camera);
        Self::keep_outdated(world, &mut views, is_undisturbed);
        let steps: Vec<_> = world.resource_scope(|world, mut cache: Mut<Self>| {
            let steps = views.iter().filter_map(|&view| cache.plan(world, view));
            steps.collect()
        });
        let lights = steps.iter().flat_map(|step| {
            let is_drawn = matches!(step.still, StillCasters::Drawn(_));
            is_drawn.then_some(step.view).into_iter().chain(step.twin)
        });
        let lights = lights.collect();
        let mut camera = world.entity_mut(camera);
        camera.insert(ViewLightEntities { lights });
        if (steps.iter())
            .any(|step| step.twin.is_some() || !matches!(step.still, StillCasters::Drawn(None)))
        {
            camera.insert(Unfinished(steps));
        } else {
            camera.remove::<Unfinished>();
        }
    }

    fn plan(&mut self, world: &World, view: Entity) -> Option<Step> {
        let id = world.get::<ExtractedView>(view)?.retained_view_entity;
        let twin = world.resource::<Movers>().twins.get(&id);
        let twin = twin.filter(|twin| !twin.casters.entities_cpu_culling.is_empty());
        let still = self
            .reuse_still_casters(world, id)
            .unwrap_or(StillCasters::Drawn(None));
        self.work.casters += twin.map_or(0, |twin| twin.casters.entities_cpu_culling.len());
        match still {
            StillCasters::Drawn(_) => self.work.casters += self.count_casters(world, id),
            StillCasters::Copied(_) => self.work.copied_maps += 1,
        }
        Some(Step {
            view,
            id,
            still,
            twin: twin.and_then(|twin| twin.view),
        })
    }

    fn reuse_still_casters(
        &mut self,
        world: &World,
        id: RetainedViewEntity,
    ) -> Option<StillCasters> {
        let (changes, arrays) = (world.resource::<Changes>(), world.resource::<Arrays>());
        let map = self.maps.get_mut(&id)?;
        let is_lasting = !changes.incomplete && changes.everything.is_none();
        // They have been drawn, have not changed, and are needed again.
        let is_repeated = std::mem::replace(&mut map.has_drawn_still_casters, is_lasting);
        if is_repeated {
            map.wanted_frames = WANTED_FRAMES;
        }
        let (map, casters) = (&self.maps[&id], self.count_casters(world, id));
        if !arrays.are_ours()
            || changes.settings.verify
            || casters == 0
            || world.resource::<Movers>().is_turning(map.light)
        {
            return None;
        }
        if let Some(texture) = self.stills.get(id) {
            return Some(StillCasters::Copied(texture));
        }
        // What fades with distance looks different to each camera.
        let alike: Vec<_> = (self.maps.iter())
            .filter(|&(&other, _)| other != id && !changes.has_fading_meshes)
            .filter(|&(&other_id, other)| look_alike(world, (id, map), (other_id, other)))
            .map(|(&other, _)| other)
            .collect();
        let shared = alike.iter().find_map(|&other| self.stills.share(id, other));
        let is_wanted = map.wanted_frames > 0 || !alike.is_empty();
        let array = map.placement.texture.clone();
        if !alike.is_empty() {
            self.maps.get_mut(&id)?.wanted_frames = WANTED_FRAMES;
        }
        if let Some(texture) = shared {
            return Some(StillCasters::Copied(texture));
        }
        let room = (
            world.resource::<RenderDevice>(),
            Self::budget_for_stills(world),
        );
        (is_wanted && is_lasting)
            .then(|| StillCasters::Drawn(self.stills.allot((id, casters), &array, room)))
    }

    /// Copies still casters and draws moving ones. It must follow Bevy's shadow pass. After it,
    /// Bevy's list has the cascades that are new in this frame, for modules to draw into.
    pub fn finish_cascades(world: &mut World, camera: Entity) {
        let Some(Unfinished(steps)) = world.entity_mut(camera).take() else {
            return;
        };
        let device = world.resource::<RenderDevice>().clone();
        let mut encoder = device.create_command_encoder(&default());
        for step in &steps {
            let layer = world.resource::<Arrays>().layer_of.get(&step.view).copied();
            let (Some(z), Some(mut map)) = (layer, world.get_mut::<ShadowView>(step.view)) else {
                continue;
            };
            let target = map.depth_attachment.view.clone();
            // Whatever draws into it next must not clear it.
            map.depth_attachment = DepthAttachment::new(target.clone(), None);
            let attachment = map.depth_attachment.clone();
            let live = TexelCopyTextureInfo {
                origin: Origin3d { z, ..default() },
                ..target.texture().as_image_copy()
            };
            match &step.still {
                StillCasters::Drawn(None) => {}
                StillCasters::Drawn(Some(kept)) => {
                    encoder.copy_texture_to_texture(live, kept.as_image_copy(), kept.size())
                }
                StillCasters::Copied(kept) => {
                    encoder.copy_texture_to_texture(kept.as_image_copy(), live, kept.size())
                }
            }
            let phases = world.resource::<ViewBinnedRenderPhases<Shadow>>();
            if let Some((twin, phase)) = step.twin.zip(phases.get(&twin_of(step.id))) {
                let pass = encoder.begin_render_pass(&RenderPassDescriptor {
                    label: Some("moving casters"),
                    depth_stencil_attachment: Some(attachment.get_attachment(StoreOp::Store)),
                    ..default()
                });
                let mut pass = TrackedRenderPass::new(&device, pass);
                if let Err(error) = phase.render(&mut pass, world, twin) {
                    error!("The moving shadow casters could not be drawn: {error}");
                }
            }
        }
        world
            .resource_mut::<PendingCommandBuffers>()
            .push([encoder.finish()]);
        let lights = steps.iter().map(|step| step.view).collect();
        world
            .entity_mut(camera)
            .insert(ViewLightEntities { lights });
    }

    /// Whether [`Self::finish_cascades`] has work to do.
    pub fn has_unfinished_cascades(world: &World, camera: Entity) -> bool {
        world.get::<Unfinished>(camera).is_some()
    }
}

/// Whether two cascades of a sun lie in the same place and have the same still casters.
fn look_alike(
    world: &World,
    (id, map): (RetainedViewEntity, &Map),
    (other_id, other): (RetainedViewEntity, &Map),
) -> bool {
    let lists = || {
        let [own, others] = [id, other_id].map(|id| casters_of(world, map.light, id));
        let (own, others) = (own?.get::<Mesh3d>()?, others?.get::<Mesh3d>()?);
        Some(
            own.entities_cpu_culling == others.entities_cpu_culling
                && own.entities_gpu_culling == others.entities_gpu_culling,
        )
    };
    other.is_observed
        && other.light == map.light
        && other.placement.lens == map.placement.lens
        && other.placement.texture.width() == map.placement.texture.width()
        && lists() == Some(true)
}
