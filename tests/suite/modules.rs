//! Modules that use only the public trait.

use std::sync::{Arc, Mutex};

use bevy::{
    asset::uuid_handle,
    camera::Hdr,
    core_pipeline::{
        FullscreenShader,
        core_3d::CORE_3D_DEPTH_FORMAT,
        prepass::{NormalPrepass, ViewPrepassTextures},
    },
    pbr::ShadowView,
    prelude::*,
    render::{
        render_resource::*,
        view::{ExtractedView, ViewDepthTexture, ViewTarget},
    },
    shader::ShaderRef,
};
use bevy_strata::{gpu::attachment_pass, module::LAYER_FORMAT, prelude::*};

use crate::{rig::*, saved::*};

const FILL: Handle<Shader> = uuid_handle!("6d0c7a55-3f0b-4f55-8d0e-2b7a41c90a01");
const WALL: Handle<Shader> = uuid_handle!("6d0c7a55-3f0b-4f55-8d0e-2b7a41c90a02");

fn add_shaders(app: &mut App) {
    let fill = "@group(0) @binding(0) var<uniform> color: vec4f;
        @fragment fn fragment() -> @location(0) vec4f { return color; }";
    // At z = 0, which is 5 from a camera that sees as far as 1000.
    let wall = "struct Out { @location(0) color: vec4f, @builtin(frag_depth) depth: f32 }
        @fragment fn fragment() -> Out { return Out(vec4f(0.0, 0.0, 1.0, 1.0), 0.995); }";
    let mut shaders = app.world_mut().resource_mut::<Assets<Shader>>();
    shaders
        .insert(&FILL, Shader::from_wgsl(fill, "fill"))
        .unwrap();
    shaders
        .insert(&WALL, Shader::from_wgsl(wall, "wall"))
        .unwrap();
}

fn full_screen(
    world: &World,
    shader: Handle<Shader>,
    format: TextureFormat,
) -> RenderPipelineDescriptor {
    RenderPipelineDescriptor {
        vertex: world.resource::<FullscreenShader>().to_vertex_state(),
        fragment: Some(FragmentState {
            shader,
            targets: vec![Some(format.into())],
            ..default()
        }),
        ..default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Call {
    Prepare,
    Images,
    Pipelines,
    Update(ModulePass),
}

const UPDATES: [Call; 2] = [
    Call::Update(ModulePass::Compute),
    Call::Update(ModulePass::Layer),
];

#[derive(Clone, Copy, PartialEq)]
enum Mistake {
    TooFewResources,
    WrongResource,
    NoPipeline,
}

#[derive(Component, Clone, Default)]
struct Fill {
    color: LinearRgba,
    layer: Layer,
    busy: bool,
    mistake: Option<Mistake>,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Fill {
    fn new(color: LinearRgba) -> Self {
        Self { color, ..default() }
    }

    fn note(&self, call: Call) {
        self.calls.lock().unwrap().push(call);
    }

    fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.calls.lock().unwrap())
    }
}

/// Fills its layer with a colour.
#[derive(Default)]
struct FillModule {
    fill: Fill,
    uniform: UniformBuffer<LinearRgba>,
    program: Option<(Bindings, LiveRenderPipeline)>,
}

impl Module for FillModule {
    type Settings = Fill;

    const PASSES: &[ModulePass] = &[ModulePass::Compute, ModulePass::Layer];

    fn layer(camera: EntityRef) -> Layer {
        camera.get::<Fill>().unwrap().layer.clone()
    }

    fn extract(&mut self, camera: EntityRef, _: &World) {
        self.fill = camera.get::<Fill>().unwrap().clone();
    }

    fn prepare(&mut self, _: &mut ModuleContext) -> NodeResult {
        self.fill.note(Call::Prepare);
        Ok(())
    }

    fn create_images(&mut self, _: &mut ModuleContext) -> NodeResult {
        self.fill.note(Call::Images);
        Ok(())
    }

    fn create_pipelines(&mut self, cx: &mut ModuleContext) -> NodeResult {
        self.fill.note(Call::Pipelines);
        let bindings = Bindings::new(
            "fill",
            ShaderStages::FRAGMENT,
            &[Binding::uniform::<Vec4>()],
        );
        let descriptor = RenderPipelineDescriptor {
            layout: vec![bindings.layout()],
            ..full_screen(cx.world(), FILL, LAYER_FORMAT)
        };
        self.program = Some((bindings, LiveRenderPipeline::render(cx.world(), descriptor)));
        Ok(())
    }

    fn has_pending_work(&mut self, _: &ModuleContext) -> bool {
        self.fill.busy
    }

    fn update(&mut self, pass: ModulePass, cx: &mut ModuleContext) -> NodeResult {
        if pass == ModulePass::Compute {
            self.fill.note(Call::Update(pass));
            self.uniform.set(self.fill.color);
            self.uniform.write_buffer(cx.device(), cx.queue());
            return Ok(());
        }
        let (bindings, pipeline) = self.program.as_ref().unwrap();
        let resources = match self.fill.mistake {
            Some(Mistake::TooFewResources) => vec![],
            Some(Mistake::WrongResource) => {
                vec![Bound::Sampler(cx.world().resource::<DefaultImageSampler>())]
            }
            _ => vec![Bound::Buffer(self.uniform.buffer().unwrap())],
        };
        let (group, pipeline) = (
            bindings.bind(cx.world(), &resources)?,
            pipeline.get(cx.world())?,
        );
        self.fill.note(Call::Update(pass));
        let mut pass = cx.layer_pass()?;
        if self.fill.mistake != Some(Mistake::NoPipeline) {
            pass.set_render_pipeline(&pipeline);
        }
        pass.set_bind_group(0, &group, &[]);
        pass.draw(0..3, 0..1);
        Ok(())
    }
}

#[derive(Component)]
struct Greedy;

#[derive(Default)]
struct GreedyModule;

impl Module for GreedyModule {
    type Settings = Greedy;

    // No adapter has them all.
    const REQUIREMENTS: Requirements = Requirements {
        features: WgpuFeatures::all(),
        ..Requirements::NONE
    };

    fn update(&mut self, _: ModulePass, _: &mut ModuleContext) -> NodeResult {
        panic!("a module that is switched off has run")
    }
}

fn rig() -> Saved {
    let normals = fragment("normal_at", "vec4f(normal_at(uv) * 0.5 + 0.5, 1.0)");
    Saved::new(&[("normals.wgsl", &normals)], |app| {
        app.add_plugins(add_shaders)
            .add_module::<FillModule>()
            .add_module::<GreedyModule>()
            .add_module::<SceneModule>()
            .add_effect::<ShowNormals>();
    })
}

#[test]
fn a_module_goes_through_its_life_cycle_and_rests_when_it_can() {
    let rig = &mut rig();
    rig.camera(clearing(-1, BLUE));
    rig.picture();
    let fill = Fill::new(LinearRgba::RED);
    let camera = rig.camera((overlay(1), fill.clone()));
    rig.picture().expect(9, 9, [255, 0, 0]);
    let start = [Call::Prepare, Call::Images, Call::Pipelines];
    assert_eq!(fill.take_calls(), [&start[..], &UPDATES].concat());
    rig.picture().expect(9, 9, [255, 0, 0]);
    assert_eq!(fill.take_calls(), []);

    rig.get_mut::<Fill>(camera).color = LinearRgba::GREEN;
    rig.next_picture().expect(9, 9, [0, 255, 0]);
    rig.picture();
    assert_eq!(fill.take_calls(), UPDATES);

    rig.get_mut::<Camera>(camera).viewport = viewport([32, 64, 100, 50]);
    let picture = rig.next_picture();
    assert_eq!(
        picture.expect(32, 64, [0, 255, 0]).count([0, 255, 0]),
        100 * 50
    );
    assert_eq!(fill.take_calls(), [&[Call::Images][..], &UPDATES].concat());
    rig.get_mut::<Camera>(camera).viewport = viewport([0, 0, 100, 50]);
    rig.picture()
        .expect(0, 0, [0, 255, 0])
        .expect(32, 64, [0, 0, 255]);
    assert_eq!(fill.take_calls(), []);

    rig.entity(camera).insert(Hdr);
    rig.picture();
    assert_eq!(
        fill.take_calls(),
        [&[Call::Pipelines][..], &UPDATES].concat()
    );

    rig.get_mut::<Fill>(camera).busy = true;
    (0..3).for_each(|_| rig.update());
    assert_eq!(fill.take_calls(), UPDATES.repeat(3));

    rig.entity(camera).remove::<Fill>();
    rig.next_picture().expect(0, 0, [0, 0, 255]);
    assert_eq!(Arc::strong_count(&fill.calls), 1, "the instance is dropped");
}

#[test]
fn a_modules_layer_takes_its_place_in_the_composite() {
    let rig = &mut rig();
    let half_red = LinearRgba::new(0.5, 0.0, 0.0, 0.5);
    let camera = rig.camera((clearing(0, BLUE), Fill::new(half_red)));
    rig.panel(camera, GREEN, [0, 0, 16, 16]);
    rig.picture()
        .expect(99, 99, [188, 0, 188])
        .expect(8, 8, [0, 255, 0]);
    rig.get_mut::<Fill>(camera).layer = Layer::at(1);
    rig.picture().expect(8, 8, [188, 188, 0]);
    rig.get_mut::<Fill>(camera).layer.blend = BlendMode::Add;
    rig.picture().expect(99, 99, [188, 0, 255]);
    rig.get_mut::<Fill>(camera).layer = Layer::at(-1);
    rig.picture().expect(99, 99, [0, 0, 255]);

    // With a camera of its own, which draws no scene.
    rig.entity(camera).remove::<Fill>();
    rig.quad(GREEN, 4.0, overlay(1).1);
    let fill = Fill::new(half_red);
    rig.camera((overlay(1), NoScene, fill));
    rig.picture().expect(99, 99, [188, 0, 188]);
}

#[test]
fn a_module_that_cannot_work_says_so_once_and_the_rest_draws() {
    let rig = &mut rig().expect_errors();
    let camera = rig.camera(Fill::new(LinearRgba::RED));
    rig.picture();
    let error = rig.error_from(|rig| {
        rig.entity(camera).insert(Greedy);
        rig.camera((overlay(1), Greedy));
    });
    assert!(
        error.contains("`GreedyModule` is switched off: the adapter lacks"),
        "{error}"
    );

    for (mistake, cause) in [
        (Mistake::TooFewResources, "declares 1 bindings, but got 0"),
        (Mistake::WrongResource, "Binding 0"),
        (Mistake::NoPipeline, "pipeline must be set"),
    ] {
        let error = rig.error_from(|rig| {
            let mut fill = rig.get_mut::<Fill>(camera);
            (fill.color, fill.mistake) = (LinearRgba::GREEN, Some(mistake));
        });
        assert!(
            error.contains("FillModule") && error.contains(cause),
            "{error}"
        );
        rig.next_picture().expect(9, 9, [255, 0, 0]);
    }
    rig.get_mut::<Fill>(camera).mistake = None;
    rig.next_picture().expect(9, 9, [0, 255, 0]);
}

/// The one pass in which the module draws.
#[derive(Component, Clone, Copy)]
struct DrawsIn(ModulePass);

#[derive(Default)]
struct SceneModule {
    draws_in: Option<ModulePass>,
    wall: Option<LiveRenderPipeline>,
}

#[derive(Component, ShaderType)]
struct ShowNormals {
    unused: f32,
}

impl Effect for ShowNormals {
    const READS: Reads = Reads::SURFACE;

    fn shader() -> ShaderRef {
        "normals.wgsl".into()
    }
}

impl Module for SceneModule {
    type Settings = DrawsIn;

    const PASSES: &[ModulePass] = &[ModulePass::Shadow, ModulePass::Prepass, ModulePass::Opaque];

    fn extract(&mut self, camera: EntityRef, _: &World) {
        self.draws_in = camera.get::<DrawsIn>().map(|pass| pass.0);
    }

    fn create_pipelines(&mut self, cx: &mut ModuleContext) -> NodeResult {
        let format = cx
            .world()
            .get::<ExtractedView>(cx.view())
            .unwrap()
            .target_format;
        let mut descriptor = full_screen(cx.world(), WALL, format);
        descriptor.multisample.count = cx.camera().msaa.samples();
        descriptor.depth_stencil = Some(DepthStencilState {
            format: CORE_3D_DEPTH_FORMAT,
            depth_write_enabled: Some(true),
            depth_compare: Some(CompareFunction::GreaterEqual),
            stencil: default(),
            bias: default(),
        });
        self.wall = Some(LiveRenderPipeline::render(cx.world(), descriptor));
        Ok(())
    }

    fn update(&mut self, pass: ModulePass, cx: &mut ModuleContext) -> NodeResult {
        let view = cx.world().entity(cx.view());
        match pass {
            _ if self.draws_in != Some(pass) => {}
            // A wall across the whole view.
            ModulePass::Opaque => {
                let pipeline = self.wall.as_ref().unwrap().get(cx.world())?;
                let depth = view.get::<ViewDepthTexture>().unwrap();
                let mut pass = cx.encoder().begin_render_pass(&RenderPassDescriptor {
                    color_attachments: &[Some(
                        view.get::<ViewTarget>().unwrap().get_color_attachment(),
                    )],
                    depth_stencil_attachment: Some(depth.get_attachment(StoreOp::Store)),
                    ..default()
                });
                pass.set_pipeline(&pipeline);
                pass.draw(0..3, 0..1);
            }
            // A surface that faces +x.
            ModulePass::Prepass => {
                let normals = view.get::<ViewPrepassTextures>().unwrap().normal.as_ref();
                let mut attachment = normals.unwrap().get_attachment();
                attachment.ops.load = LoadOp::Clear(LinearRgba::rgb(1.0, 0.5, 0.5).into());
                attachment_pass(cx.encoder(), "normals", attachment);
            }
            // A lid right in front of the light.
            _ => {
                let map = &view.get::<ShadowView>().unwrap().depth_attachment;
                let mut attachment = map.get_attachment(StoreOp::Store);
                attachment.depth_ops.as_mut().unwrap().load = LoadOp::Clear(1.0);
                cx.encoder().begin_render_pass(&RenderPassDescriptor {
                    depth_stencil_attachment: Some(attachment),
                    ..default()
                });
            }
        }
        Ok(())
    }
}

#[test]
fn a_module_draws_into_depth_prepasses_and_shadow_maps() {
    let rig = &mut rig();
    rig.quad(RED, 1.0, Transform::from_xyz(-1.0, 0.0, 1.0));
    rig.quad(GREEN, 1.0, Transform::from_xyz(1.0, 0.0, -1.0));
    let camera = rig.camera(DrawsIn(ModulePass::Opaque));
    for msaa in [Msaa::Sample4, Msaa::Off] {
        rig.entity(camera).insert(msaa);
        rig.picture()
            .expect(64, 128, [255, 0, 0])
            .expect(192, 128, [0, 0, 255]);
    }
    let normals = (NormalPrepass, ShowNormals { unused: 0.0 });
    rig.entity(camera)
        .insert((DrawsIn(ModulePass::Prepass), normals));
    rig.picture()
        .expect(64, 128, [188, 188, 255])
        .expect(9, 9, [255, 188, 188]);

    let sun = DirectionalLight {
        shadow_maps_enabled: true,
        ..default()
    };
    let lamp = PointLight {
        shadow_maps_enabled: true,
        ..default()
    };
    for is_sun in [true, false] {
        rig.clear();
        rig.insert_resource(GlobalAmbientLight::NONE);
        crate::parity::solid(rig, Rectangle::from_length(4.0), Color::WHITE, Vec3::ZERO);
        let light = rig.spawn(Transform::from_xyz(0.0, 0.0, 2.0));
        let mut light = rig.entity(light);
        match is_sun {
            true => light.insert(sun),
            false => light.insert(lamp),
        };
        let camera = rig.camera(Projection::default());
        assert!(rig.picture().at(140, 140)[0] > 200);
        rig.entity(camera).insert(DrawsIn(ModulePass::Shadow));
        rig.picture().expect(140, 140, [0; 3]);
        rig.entity(camera).remove::<DrawsIn>();
        assert!(rig.picture().at(140, 140)[0] > 200);
    }
}
