//! Takes apart a file in which a merge has left conflicts.

/// The two files that a merge could not join. Each has all the lines of the conflicted file, with
/// those of the other side empty, so that a line keeps its number.
pub(super) struct Sides {
    pub(super) ours: String,
    pub(super) theirs: String,
    /// The line of each conflict's first marker.
    pub(super) lines: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Common,
    Ours,
    /// What both sides started from, which git's `diff3` style shows.
    Base,
    Theirs,
}

impl Sides {
    pub(super) fn of(text: &str) -> Self {
        let mut sides = Self { ours: String::new(), theirs: String::new(), lines: Vec::new() };
        let mut part = Part::Common;
        for (index, line) in text.lines().enumerate() {
            match (part, line.get(..7).unwrap_or_default()) {
                (Part::Common, "<<<<<<<") => {
                    sides.lines.push(index + 1);
                    part = Part::Ours;
                }
                (Part::Ours, "|||||||") => part = Part::Base,
                (Part::Ours | Part::Base, "=======") => part = Part::Theirs,
                (Part::Theirs, ">>>>>>>") => part = Part::Common,
                (Part::Common, _) => {
                    sides.ours.push_str(line);
                    sides.theirs.push_str(line);
                }
                (Part::Ours, _) => sides.ours.push_str(line),
                (Part::Theirs, _) => sides.theirs.push_str(line),
                (Part::Base, _) => {}
            }
            sides.ours.push('\n');
            sides.theirs.push('\n');
        }
        sides
    }
}
