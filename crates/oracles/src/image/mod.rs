//! Questions about PNG, JPEG, GIF and WebP images.

mod exif_data;
mod gps;
mod layout;
mod pixels;

use self::layout::{Format, Kind, Layout};
use crate::answer::{NoAnswer, Result};
use crate::family::Family;

const CMYK_COMPONENTS: u8 = 4;

pub(crate) const IMAGE: Family = Family {
    manifests: include_str!("../../manifests/image.toml"),
    questions: &[
        ("image.decodes", pixels::decodes),
        ("image.has-gps-block", gps::has_pointer),
        ("image.has-gps-exif", gps::has_position),
        ("image.has-icc-profile", has_icc_profile),
        ("image.has-trailing-data", |file| Ok(!Layout::read(file)?.trailing_data()?.is_empty())),
        ("image.is-animated", is_animated),
    ],
};

pub(crate) const JPEG: Family = Family {
    manifests: include_str!("../../manifests/jpeg.toml"),
    questions: &[("image.is-cmyk-jpeg", |file| {
        Ok(Layout::read(file)?.jpeg_frame()?.components == CMYK_COMPONENTS)
    })],
};

/// Answers 0 for every file that is not a PNG or a JPEG.
pub(crate) fn decodes_as_png_or_jpeg(file: &[u8]) -> Result<bool> {
    match Format::of(file) {
        Ok(Format::Png | Format::Jpeg) => pixels::decodes(file),
        _ => Ok(false),
    }
}

fn has_icc_profile(file: &[u8]) -> Result<bool> {
    Layout::read(file)?.has_before_pixels(Kind::IccProfile)
}

fn is_animated(file: &[u8]) -> Result<bool> {
    let layout = Layout::read(file)?;
    if layout.format != Format::Gif {
        return layout.has_before_pixels(Kind::Animation);
    }
    match layout.blocks(Kind::Pixels).count() {
        0 => Err(NoAnswer::Damaged),
        // A GIF that is cut short may have had more frames.
        1 => layout.trailing_data().map(|_| false),
        _ => Ok(true),
    }
}
