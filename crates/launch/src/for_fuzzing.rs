//! Readers that are public only so that they can be fuzzed.

use std::path::Path;

use stockade_redact::Redactor;
use stockade_sandbox::{Access, Confinement, PathRule, Support};

use crate::UserContext;
use crate::denials::{Denials, Surroundings};
pub use crate::elf::{Linking, linking};
use crate::guarded::GuardedPaths;
pub use crate::shebang::Shebang;

/// The denials of an addon that is given `secret`, and may use no folder but `own`.
pub fn denials_of_addon(user: &UserContext, own: &Path, secret: &str) -> Denials {
    let mut redactor = Redactor::default();
    redactor.add_known(secret);
    let paths = vec![PathRule::new(own, Access::Write)];
    let surroundings = Surroundings {
        guarded_paths: GuardedPaths::new(user, &[]),
        confinement: Confinement { paths, reports_denials: true, ..Confinement::default() },
        support: Support::query(None),
        redactor,
        command: Vec::new(),
        variables: Vec::new(),
        argument_paths: Vec::new(),
        home: own.to_owned(),
        own_folders: vec![own.to_owned()],
        cwd: own.to_owned(),
        users_home: user.home.clone(),
        users_directory: user.directory.clone(),
        account_sockets: Vec::new(),
        search_path: Vec::new(),
        dropped_from_path: vec![user.home.join("tools")],
    };
    Denials::new(surroundings, None)
}
