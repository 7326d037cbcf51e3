//! The description of the program to start.

use std::ffi::OsString;
use std::fmt;
use std::os::fd::BorrowedFd;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Confinement, Network, path_as_bytes};

#[derive(Clone, Serialize, Deserialize)]
pub struct Spec {
    /// The path to execute, unless [`Descriptors::executable`] is given.
    pub program: OsString,
    /// The arguments, starting with the program's name.
    pub argv: Vec<OsString>,
    /// The whole environment. The program inherits no variable.
    pub env: Vec<(OsString, OsString)>,
    #[serde(with = "path_as_bytes")]
    pub cwd: PathBuf,
    /// What the program may do. With `None`, nothing is enforced except that the tree ends with
    /// its owner.
    pub confinement: Option<Confinement>,
    /// Folders that the keeper deletes once the tree has ended, even if the owner was killed.
    pub remove_after: Vec<OsString>,
    /// The program's soft limit on open files. With `None`, it has the owner's.
    pub descriptor_limit: Option<u64>,
}

impl Spec {
    /// Returns whether the keeper will have requests for the owner.
    pub(crate) fn needs_channel(&self) -> bool {
        match &self.confinement {
            Some(confinement) => {
                confinement.network == Network::Relayed || confinement.reports_denials
            }
            None => false,
        }
    }
}

/// Leaves out the arguments and the variables, in which secrets have been filled in.
impl fmt::Debug for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spec")
            .field("program", &self.program)
            .field("cwd", &self.cwd)
            .field("confinement", &self.confinement)
            .field("remove_after", &self.remove_after)
            .finish_non_exhaustive()
    }
}

/// The only descriptors that the program receives.
#[derive(Debug, Clone, Copy)]
pub struct Descriptors<'a> {
    pub stdio: [BorrowedFd<'a>; 3],
    /// An open file to execute in place of a path, so that the file that was hashed is the file
    /// that runs.
    pub executable: Option<BorrowedFd<'a>>,
}
