//! Where and when an addon made an offer. Honest servers put their folders and today's date into
//! their definitions, and those differ from one launch to the next.

use serde::{Deserialize, Serialize};

/// A folder that is not known is `None`, as are all in an offer that release 0.1.0 saved.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Surroundings {
    pub working_folder: Option<String>,
    pub workspace: Option<String>,
    pub home: Option<String>,
    pub temporary_folder: Option<String>,
    /// The folder of the addon's installed code.
    pub code_folder: Option<String>,
    /// Whole days since 1970, in UTC.
    pub day: Option<u64>,
    /// Whether the offer is from a trial start, whose HOME is gone.
    pub is_trial: bool,
}

impl Surroundings {
    pub(super) fn is_unknown(&self) -> bool {
        *self == Self::default()
    }

    /// Whether both are alike in all that a saved offer is judged by.
    pub fn is_same_place_and_day(&self, other: &Self) -> bool {
        self.workspace == other.workspace
            && self.code_folder == other.code_folder
            && self.day == other.day
    }

    /// The beginnings of the folders and dates that were true here, and are not true `now`.
    pub(super) fn outdated_in(&self, now: &Self) -> Vec<String> {
        let mut folders = Vec::new();
        if self.workspace != now.workspace {
            folders.extend(&self.workspace);
        }
        if self.code_folder != now.code_folder {
            folders.extend(&self.code_folder);
        }
        if self.is_trial {
            folders.extend(&self.home);
        }
        let mut outdated: Vec<_> = folders.into_iter().map(|path| unescaped_start(path)).collect();
        // A trial's HOME has a random name, which a server may take for its project's.
        if let Some(home) = self
            .home
            .as_ref()
            .filter(|home| self.is_trial && self.working_folder.as_ref() == Some(home))
        {
            outdated.extend(home.rsplit('/').next().map(unescaped_start));
        }
        outdated.retain(|start| start.len() > 1);
        if self.day != now.day {
            outdated.extend(self.day.into_iter().flat_map(super::dates::around).flatten());
        }
        outdated
    }
}

/// The start of a path that reads the same in JSON, whichever characters a server escapes.
fn unescaped_start(path: &str) -> String {
    path.chars().take_while(|c| c.is_ascii() && !matches!(c, '"' | '\\')).collect()
}
