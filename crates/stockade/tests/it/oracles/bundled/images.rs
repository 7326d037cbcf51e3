//! The questions about images.

use super::{Case, check};
use crate::oracles::fixtures::{
    animated_png, cut, flipped, gif, jpeg, png, png_with_chunk, webp_chunks, with_segment, zip,
};

/// Exif data with a latitude, as ImageMagick writes it into a PNG's text.
const EXIF_AS_TEXT: &[u8] =
    b"Raw profile type exif\0\nexif\n      50\n4578696600004d4d002a00000008\n\
    0001882500040000000100\n00001a00000000000100020004000000010000000000000000\n";

pub(super) fn cases() -> Vec<Case> {
    let plain = png(false);
    let archive = zip(&[("a/..b", &"text ".repeat(99))]);
    let with_thumbnail = with_segment(&jpeg(0), 0xE0, &jpeg(2));
    let frame = |marker, components| {
        with_segment(b"\xFF\xD8\xFF\xD9", marker, &[8, 0, 1, 0, 1, components])
    };
    let look_alike = png_with_chunk(b"tEXt", b"Comment\0acTL iCCP eXIf IEND");
    let appended = |image: &[u8]| [image, image].concat();
    let still_webp = webp_chunks(&["VP8L"]);
    vec![
        (
            "image.decodes",
            files![
                plain,
                jpeg(0),
                gif(2),
                animated_png(),
                appended(&jpeg(0)),
                with_segment(&jpeg(0), 0xEE, b"Adobe"),
                [b"GIF89a\x01\0\x01\0\0\0\0", &gif(1)[19..]].concat()
            ],
            files![
                cut(png(false), 20),
                cut(jpeg(0), 150),
                flipped(animated_png(), b"fdAT", 8),
                "GIF89a",
                "RIFF0000WEBP"
            ],
            files![
                archive,
                frame(0xC9, 3),
                with_segment(&jpeg(0), 0xC0, &[8, 0, 1, 0, 1, 1, 1, 0x31, 0])
            ],
        ),
        (
            "image.decodes-strictly",
            files![plain, jpeg(0)],
            files![cut(png(false), 20), gif(1), archive, ""],
            files![frame(0xC9, 3)],
        ),
        (
            "image.has-gps-exif",
            files![jpeg(2), png_with_chunk(b"tEXt", EXIF_AS_TEXT)],
            files![jpeg(0), plain, look_alike, gif(1)],
            files![archive, cut(png(false), 20)],
        ),
        (
            "image.has-gps-block",
            files![jpeg(0), jpeg(2)],
            files![plain, flipped(jpeg(2), b"\x88\x25", 1)],
            files![archive],
        ),
        (
            "image.has-icc-profile",
            files![png(true), webp_chunks(&["ICCP", "VP8L"])],
            files![plain, jpeg(0), look_alike, still_webp],
            files![archive, plain[..40]],
        ),
        (
            "image.has-trailing-data",
            files![appended(&plain), appended(&jpeg(0)), appended(&gif(1)), appended(&still_webp)],
            files![plain, look_alike, with_thumbnail, gif(2), still_webp],
            files![archive, cut(with_thumbnail.clone(), 2), cut(png(false), 1), cut(gif(1), 1)],
        ),
        (
            "image.is-animated",
            files![gif(2), animated_png(), webp_chunks(&["ANIM", "ANMF"])],
            files![gif(1), look_alike, with_thumbnail, still_webp],
            files![archive, cut(gif(1), 1)],
        ),
        (
            "image.is-cmyk-jpeg",
            files![frame(0xC0, 4), frame(0xC2, 4)],
            files![frame(0xC0, 3), with_segment(&jpeg(0), 0xE0, &frame(0xC0, 4))],
            files![plain, jpeg(0)[..30]],
        ),
    ]
}

#[test]
fn each_oracle_gives_both_answers_and_none_out_of_scope() {
    check(cases());
}
