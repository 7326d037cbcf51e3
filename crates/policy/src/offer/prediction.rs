//! What an addon would offer in another launch, worked out without starting it.

use serde_json::value::RawValue;

use super::{Offer, Surroundings};

impl Offer {
    /// The offer with the folders of `now` in place of its own. `now` has the workspace, the HOME and
    /// the code folder. `None` if the offer could depend on its launch in some other way too.
    pub fn moved_to(&self, now: &Surroundings) -> Option<Self> {
        let old = &self.surroundings;
        let mut new =
            Surroundings { temporary_folder: old.temporary_folder.clone(), ..now.clone() };
        new.working_folder = match &old.working_folder {
            folder if *folder == old.workspace => now.workspace.clone(),
            folder if *folder == old.home => now.home.clone(),
            folder => folder.clone(),
        };
        let moves = moves(old, &new)?;

        let mut moved = Self { surroundings: new, ..self.filtered(|_| true) };
        for definition in moved.tools.iter_mut().chain(&mut moved.prompts) {
            *definition = RawValue::from_string(apply(&moves, definition.get())?).ok()?;
        }
        if let Some(text) = &mut moved.instructions {
            *text = apply(&moves, text)?;
        }
        // What is left is a date, or a folder that is spelt with escapes.
        let rest = Self { surroundings: old.clone(), ..moved.clone() };
        if rest.is_outdated_in(now) { None } else { Some(moved) }
    }
}

/// Each folder that differs, with its new path. The longest comes first, since one may be inside
/// another. `None` if a path would need escapes in JSON.
fn moves(old: &Surroundings, new: &Surroundings) -> Option<Vec<(String, String)>> {
    let pairs = [
        (&old.workspace, &new.workspace),
        (&old.home, &new.home),
        (&old.code_folder, &new.code_folder),
    ];
    let mut moves = Vec::new();
    for (old, new) in pairs {
        if let (Some(old), Some(new)) = (old, new)
            && old != new
        {
            if new.contains(|c: char| c.is_control() || matches!(c, '"' | '\\')) {
                return None;
            }
            moves.push((old.clone(), new.clone()));
        }
    }
    moves.sort_by_key(|(old, _)| std::cmp::Reverse(old.len()));
    Some(moves)
}

/// `None` if the text names a moved folder by its last part too, which could as well be any word.
fn apply(moves: &[(String, String)], text: &str) -> Option<String> {
    let mut text = text.to_owned();
    for (old, new) in moves {
        let pieces: Vec<_> = text.split(old.as_str()).collect();
        let name = old.rsplit('/').next().unwrap_or_default();
        if pieces.len() > 1 && pieces.iter().any(|piece| piece.contains(name)) {
            return None;
        }
        text = pieces.join(new);
    }
    Some(text)
}
