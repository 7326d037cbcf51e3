//! Joins accents and other marks that are glyphs of their own to the letters that carry them.

use super::glyph::{Glyph, Meaning, Placed, Role};

/// No script puts more marks than this on one letter.
const MAX_MARKS: usize = 8;

/// Returns the glyphs, in which each mark has become a part of its letter's text.
pub(super) fn attach(mut glyphs: Vec<Placed>) -> Vec<Placed> {
    if !glyphs.iter().any(is_mark_or_accent) {
        return glyphs;
    }
    let mut attachments = Vec::new();
    for (index, mark) in glyphs.iter().enumerate().filter(|(_, glyph)| is_mark_or_accent(glyph)) {
        let is_letter = |(_, glyph): &(usize, &Placed)| !is_mark_or_accent(glyph);
        let numbered = glyphs.iter().enumerate();
        let before = numbered.clone().take(index).rev().take(MAX_MARKS).find(is_letter);
        let after = numbered.skip(index + 1).take(MAX_MARKS).find(is_letter);
        if let Some((letter, text)) = carrier(mark, before, after) {
            attachments.push((index, letter, text));
        }
    }
    // Of two accents that are drawn before their letter, the later one is the nearer.
    attachments.sort_by_key(|(mark, letter, _)| (*letter, mark.abs_diff(*letter)));
    for (mark, letter, text) in attachments {
        if let Ok([mark, letter]) = glyphs.get_disjoint_mut([mark, letter]) {
            if let Meaning::Text(base) | Meaning::Inferred(base) | Meaning::Doubtful(base) =
                &letter.glyph.meaning
            {
                letter.set_text(combine(base, &text));
            }
            // A mark of some width fills what would otherwise look like a space.
            if mark.glyph.role == Role::Mark && mark.glyph.width != 0.0 {
                letter.right = letter.right.max(mark.right.min(letter.right + letter.size));
            }
            mark.glyph = Glyph::new(Meaning::Text(String::new()), 0.0).into();
        }
    }
    glyphs.retain(|placed| placed.glyph.role != Role::Blank);
    glyphs
}

fn is_mark_or_accent(placed: &Placed) -> bool {
    matches!(placed.glyph.role, Role::Mark | Role::Accent(_))
}

/// Chooses between the letters that are drawn before and after a mark. Returns the letter's index,
/// and the text to add to it.
fn carrier(
    mark: &Placed,
    before: Option<(usize, &Placed)>,
    after: Option<(usize, &Placed)>,
) -> Option<(usize, String)> {
    let mut near = [after, before].into_iter().flatten().filter(|(_, letter)| {
        letter.angle == mark.angle && (letter.baseline - mark.baseline).abs() < letter.size
    });
    if let Role::Accent(accent) = mark.glyph.role {
        // The slack is for an accent without width, which is drawn at its letter's left edge.
        let middle = mark.left.midpoint(mark.right) + mark.size / 100.0;
        let (index, _) = near.find(|(_, letter)| letter.left < middle && middle < letter.right)?;
        return Some((index, accent.to_string()));
    }
    let text = mark.glyph.text();
    let (index, _) = if text.contains(is_hebrew_or_arabic) {
        // Producers draw these on either side of their letter, and place them from its left edge.
        let distance = |letter: &Placed| (letter.left - mark.left).abs();
        near.filter(|(_, letter)| letter.glyph.role == Role::RightToLeft)
            .min_by(|first, second| distance(first.1).total_cmp(&distance(second.1)))?
    } else {
        before?
    };
    Some((index, text.to_owned()))
}

fn is_hebrew_or_arabic(character: char) -> bool {
    matches!(character, '\u{0590}'..='\u{08FF}' | '\u{FB1D}'..='\u{FDFF}' | '\u{FE70}'..='\u{FEFF}')
}

fn combine(letter: &str, mark: &str) -> String {
    match (letter, mark) {
        ("l", "\u{0337}") => "ł".to_owned(),
        ("L", "\u{0337}") => "Ł".to_owned(),
        // An accent takes the place of the dot.
        ("ı", _) => format!("i{mark}"),
        ("ȷ", _) => format!("j{mark}"),
        _ => format!("{letter}{mark}"),
    }
}
