//! Turns a confinement into a Landlock ruleset.

use std::ffi::OsString;
use std::os::fd::{AsFd, BorrowedFd};
use std::{io, ptr};

use landlock::{
    ABI, Access as _, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, RulesetStatus, Scope,
};
use rustix::fs::{FileType, OFlags, fcntl_getfl};

use super::descriptors::{file_type, open_handle};
use super::{allowed_paths, baseline};
use crate::error::{Cause, During, Failure, Step};
use crate::{Access, Confinement, Network};

/// Returns the newest Landlock ABI that the running kernel has, or 0 without Landlock.
pub(crate) fn kernel_abi() -> u32 {
    const LANDLOCK_CREATE_RULESET_VERSION: u32 = 1;
    // SAFETY: with this flag the kernel requires a null attribute and only returns a number.
    let abi = unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            ptr::null::<u8>(),
            0usize,
            LANDLOCK_CREATE_RULESET_VERSION,
        )
    };
    u32::try_from(abi).unwrap_or(0)
}

pub(super) struct LandlockRuleset {
    ruleset: RulesetCreated,
    abi: ABI,
}

impl LandlockRuleset {
    pub(super) fn build(confinement: &Confinement, abi: u32) -> Result<Self, Failure> {
        let mut ruleset = Self::deny_all(confinement.network, abi).during(Step::Landlock)?;
        // With a list of programs, only the listed files get the right to execute.
        let mut withheld = BitFlags::EMPTY;
        if let Some(programs) = &confinement.programs {
            withheld |= AccessFs::Execute;
            ruleset.allow_programs(programs).during(Step::Landlock)?;
        }
        ruleset.allow_devices().during(Step::Landlock)?;
        allowed_paths::visit_all(confinement, &[], &mut |_path, access, handle| {
            let rights = ruleset.rights_for(access) & !withheld;
            ruleset.allow(handle.as_fd(), rights)
        })?;
        Ok(ruleset)
    }

    /// Creates a ruleset that allows no access to any file.
    pub(super) fn deny_all(network: Network, abi: u32) -> io::Result<Self> {
        let abi = ABI::from(i32::try_from(abi).unwrap_or(i32::MAX));
        let ruleset = create_ruleset(network, abi).map_err(io::Error::other)?;
        Ok(Self { ruleset, abi })
    }

    /// Lets the program reopen its terminal or redirected file as `/dev/stdout` and the like.
    pub(super) fn allow_stdio(&mut self, stream: BorrowedFd<'_>) -> io::Result<()> {
        let kind = file_type(stream)?;
        let rights = match fcntl_getfl(stream)? & OFlags::ACCMODE {
            OFlags::RDONLY => AccessFs::ReadFile.into(),
            OFlags::WRONLY => AccessFs::WriteFile | AccessFs::Truncate,
            _ => AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate,
        };
        if matches!(kind, FileType::RegularFile | FileType::CharacterDevice) {
            // The kernel refuses a rule for a file without a path, but reopening such a file
            // needs no rule.
            let _ = self.allow(stream, rights);
        }
        Ok(())
    }

    /// Lets the program read its folder in `/proc`. The rule works only while some process holds
    /// the folder open, because procfs makes a new inode once the previous inode leaves the cache.
    pub(super) fn allow_proc_folder(&mut self, folder: BorrowedFd<'_>) -> io::Result<()> {
        self.allow(folder, AccessFs::ReadFile | AccessFs::ReadDir)
    }

    /// Restricts the calling thread, and every process that the thread starts later.
    pub(super) fn enforce(self) -> io::Result<()> {
        let status = self.ruleset.restrict_self().map_err(io::Error::other)?;
        if status.ruleset != RulesetStatus::FullyEnforced {
            return Err(Cause::LandlockNotFullyEnforced.into());
        }
        Ok(())
    }

    fn allow_programs(&mut self, programs: &[OsString]) -> io::Result<()> {
        for program in programs {
            if let Ok(handle) = open_handle(program)
                && file_type(&handle)? == FileType::RegularFile
            {
                self.allow(handle.as_fd(), AccessFs::Execute.into())?;
            }
        }
        Ok(())
    }

    fn allow_devices(&mut self) -> io::Result<()> {
        for device in baseline::DEVICES {
            if let Ok(handle) = open_handle(device) {
                self.allow(handle.as_fd(), AccessFs::ReadFile | AccessFs::WriteFile)?;
            }
        }
        Ok(())
    }

    fn rights_for(&self, access: Access) -> BitFlags<AccessFs> {
        let never_allowed = AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::ResolveUnix;
        match access {
            Access::Read => AccessFs::from_read(self.abi),
            Access::Write => AccessFs::from_all(self.abi) & !never_allowed,
        }
    }

    /// Adds a rule for a file, with the part of `rights` that applies to the file's type.
    fn allow(&mut self, file: BorrowedFd<'_>, rights: BitFlags<AccessFs>) -> io::Result<()> {
        let applicable = match file_type(file)? {
            FileType::Directory => AccessFs::from_all(self.abi),
            // Access through a link depends on the target's path alone. Sockets stay closed.
            FileType::Symlink | FileType::Socket => return Ok(()),
            _ => AccessFs::from_file(self.abi),
        };
        let rule = PathBeneath::new(file, rights & applicable);
        (&mut self.ruleset).add_rule(rule).map_err(io::Error::other)?;
        Ok(())
    }
}

fn create_ruleset(network: Network, abi: ABI) -> Result<RulesetCreated, RulesetError> {
    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(abi))?;
    // Where the kernel has them, the network rights and the scopes back up the seccomp filter.
    if network != Network::Full && !AccessNet::from_all(abi).is_empty() {
        ruleset = ruleset.handle_access(AccessNet::from_all(abi))?;
    }
    if !Scope::from_all(abi).is_empty() {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    ruleset.create()
}
