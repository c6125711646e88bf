//! The textures that hits are written to. `hit.wgsl` describes their layers.

use bevy::math::UVec2;
use wgpu::{TextureUsages, TextureView};

/// The format of each layer: the one that every adapter can read and write.
pub(super) const HIT_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::R32Uint;
/// The layers of a picture's hits. A shadow map's have only the first.
pub(super) const PICTURE_LAYERS: u32 = 6;

/// An image of hits that grows to fit.
#[derive(Clone, Default, PartialEq)]
pub(super) struct HitImage(Option<TextureView>);

impl HitImage {
    /// The size that an image for these pixels is made with, which lets them shift a little.
    pub fn size_for(pixels: UVec2, limit: UVec2) -> UVec2 {
        pixels.map(|side| side.next_multiple_of(128)).min(limit)
    }

    /// Makes sure of room for `size`, and gives back room if there is far too much.
    pub fn fit(&mut self, device: &wgpu::Device, size: UVec2, layers: u32) -> &TextureView {
        let has = self.size();
        if has.cmplt(size).any() || has.element_product() / 4 > size.element_product() {
            self.0 = None;
        }
        self.0.get_or_insert_with(|| {
            let view = wgpu::TextureViewDescriptor {
                dimension: Some(wgpu::TextureViewDimension::D2Array),
                ..Default::default()
            };
            (device.create_texture(&descriptor(size, layers))).create_view(&view)
        })
    }

    pub fn view(&self) -> Option<&TextureView> {
        self.0.as_ref()
    }

    fn size(&self) -> UVec2 {
        let texture = self.view().map(TextureView::texture);
        texture.map_or(UVec2::ZERO, |texture| {
            UVec2::new(texture.width(), texture.height())
        })
    }

    pub fn bytes(&self) -> u64 {
        let layers = self
            .view()
            .map_or(0, |view| view.texture().depth_or_array_layers());
        u64::from(self.size().element_product()) * u64::from(layers) * 4
    }
}

pub(super) fn descriptor(size: UVec2, layers: u32) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: Some("sdf hits"),
        size: wgpu::Extent3d {
            width: size.x,
            height: size.y,
            depth_or_array_layers: layers,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: HIT_FORMAT,
        usage: TextureUsages::STORAGE_BINDING
            | TextureUsages::TEXTURE_BINDING
            | TextureUsages::COPY_SRC,
        view_formats: &[],
    }
}
