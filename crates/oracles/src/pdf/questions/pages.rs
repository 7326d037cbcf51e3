//! Questions about a PDF's pages: their number, sizes and whether they are blank.

use crate::answer::{NoAnswer, Result};
use crate::family::Family;
use crate::pdf::blank::is_blank;
use crate::pdf::document::{Pdf, ask};
use crate::pdf::page::{Page, any_page};

const POINTS_PER_MILLIMETRE: f32 = 72.0 / 25.4;
/// Producers round the size of a page, so lengths that are this close count as equal.
const TOLERANCE_MILLIMETRES: f32 = 1.0;
/// Sides that are this close make a page square.
const SQUARE_TOLERANCE_MILLIMETRES: f32 = 0.01;
const A4: Size = Size { short: 210.0, long: 297.0 };
const A3: Size = Size { short: 297.0, long: 420.0 };

pub(crate) const PAGES: Family = Family {
    manifests: include_str!("../../../manifests/pdf-pages.toml"),
    questions: &[
        ("pdf.single-page", |file| ask(file, |pdf| Ok(Page::all_in(pdf)?.len() == 1))),
        ("pdf.over-100-pages", |file| ask(file, |pdf| Ok(Page::all_in(pdf)?.len() > 100))),
        ("pdf.has-blank-page", |file| any_page(file, is_blank)),
        ("pdf.all-pages-blank", |file| Ok(!any_page(file, |page| Ok(!is_blank(page)?))?)),
        ("pdf.has-non-a4-page", |file| any_page(file, |page| Ok(Size::of(page)?.differs_from(A4)))),
        ("pdf.has-page-larger-than-a3", |file| {
            any_page(file, |page| Ok(Size::of(page)?.exceeds(A3)))
        }),
        ("pdf.has-mixed-page-sizes", |file| ask(file, has_mixed_sizes)),
        ("pdf.has-mixed-orientation", |file| ask(file, has_mixed_orientation)),
        ("pdf.has-rotated-page", |file| any_page(file, |page| Ok(page.rotation() != 0.0))),
        ("pdf.has-cropped-page", |file| any_page(file, is_cropped)),
        ("pdf.has-bleed-box", |file| any_page(file, |page| Ok(page.has(b"BleedBox")))),
        ("pdf.has-thumbnails", |file| any_page(file, |page| Ok(page.has(b"Thumb")))),
        ("pdf.has-page-transition", |file| {
            any_page(file, |page| Ok(page.has(b"Trans") || page.has(b"Dur")))
        }),
    ],
};

/// The sides of a page in millimetres, whichever way up the page is.
#[derive(Clone, Copy)]
struct Size {
    short: f32,
    long: f32,
}

impl Size {
    fn of(page: &Page<'_>) -> Result<Self> {
        let (width, height) = width_and_height(page)?;
        Ok(Self { short: width.min(height), long: width.max(height) })
    }

    fn exceeds(self, other: Self) -> bool {
        self.short > other.short + TOLERANCE_MILLIMETRES
            || self.long > other.long + TOLERANCE_MILLIMETRES
    }

    fn differs_from(self, other: Self) -> bool {
        self.exceeds(other) || other.exceeds(self)
    }
}

fn millimetres(page: &Page<'_>, units: f32) -> f32 {
    units * page.points_per_unit() / POINTS_PER_MILLIMETRE
}

/// Returns the visible size in millimetres, before any rotation.
fn width_and_height(page: &Page<'_>) -> Result<(f32, f32)> {
    let area = page.visible_area()?;
    Ok((millimetres(page, area.right - area.left), millimetres(page, area.top - area.bottom)))
}

fn has_mixed_sizes(pdf: &Pdf) -> Result<bool> {
    let pages = Page::all_in(pdf)?;
    let (first, others) = pages.split_first().ok_or(NoAnswer::Damaged)?;
    pdf.any(others, |page| Ok(Size::of(page)?.differs_from(Size::of(first)?)))
}

fn has_mixed_orientation(pdf: &Pdf) -> Result<bool> {
    let pages = Page::all_in(pdf)?;
    Ok(pdf.any(&pages, |page| Ok(width_over_height(page)? > SQUARE_TOLERANCE_MILLIMETRES))?
        && pdf.any(&pages, |page| Ok(width_over_height(page)? < -SQUARE_TOLERANCE_MILLIMETRES))?)
}

/// Returns by how many millimetres a page is shown wider than high.
fn width_over_height(page: &Page<'_>) -> Result<f32> {
    let (width, height) = width_and_height(page)?;
    let is_on_its_side = page.rotation() % 180.0 == 90.0;
    Ok(if is_on_its_side { height - width } else { width - height })
}

fn is_cropped(page: &Page<'_>) -> Result<bool> {
    let (whole, visible) = (page.media_box()?, page.visible_area()?);
    let margins = [
        visible.left - whole.left,
        visible.bottom - whole.bottom,
        whole.right - visible.right,
        whole.top - visible.top,
    ];
    Ok(margins.into_iter().any(|margin| millimetres(page, margin) > TOLERANCE_MILLIMETRES))
}
