//! Turns grants into a Landlock ruleset.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use landlock::{
    ABI, Access as _, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetStatus, Scope,
};
use rustix::fs::{FileType, Mode, OFlags, fcntl_getfl, fstat, open};

use super::baseline;
use super::opened::{self, HANDLE};
use crate::error::{During, Failure, Step};
use crate::{Access, Confinement, Network};

pub(super) struct FileRules {
    ruleset: RulesetCreated,
    abi: ABI,
    /// What a grant of a path leaves out.
    withheld: BitFlags<AccessFs>,
}

impl FileRules {
    pub(super) fn build(confinement: &Confinement, abi: u32) -> Result<Self, Failure> {
        let mut rules = Self::deny_all(confinement.network, abi).during(Step::Landlock)?;
        if let Some(programs) = &confinement.programs {
            rules.allow_only(programs).during(Step::Landlock)?;
        }
        for device in
            baseline::DEVICES.iter().filter_map(|device| open(*device, HANDLE, Mode::empty()).ok())
        {
            rules
                .add(device.as_fd(), AccessFs::ReadFile | AccessFs::WriteFile)
                .during(Step::Landlock)?;
        }
        opened::each(confinement, &[], &mut |_, access, file| {
            rules.add(file.as_fd(), rules.rights(access) & !rules.withheld)
        })?;
        Ok(rules)
    }

    pub(super) fn deny_all(network: Network, abi: u32) -> io::Result<Self> {
        let abi = ABI::from(i32::try_from(abi).unwrap_or(i32::MAX));
        let create = || {
            let mut ruleset = Ruleset::default()
                .set_compatibility(CompatLevel::HardRequirement)
                .handle_access(AccessFs::from_all(abi))?;
            // These back up the seccomp filter where the kernel has them.
            if network != Network::Full && !AccessNet::from_all(abi).is_empty() {
                ruleset = ruleset.handle_access(AccessNet::from_all(abi))?;
            }
            if !Scope::from_all(abi).is_empty() {
                ruleset = ruleset.scope(Scope::from_all(abi))?;
            }
            ruleset.create()
        };
        Ok(Self { ruleset: create().map_err(io::Error::other)?, abi, withheld: BitFlags::EMPTY })
    }

    fn allow_only(&mut self, programs: &[OsString]) -> io::Result<()> {
        self.withheld = AccessFs::Execute.into();
        for file in programs.iter().filter_map(|path| open(path, HANDLE, Mode::empty()).ok()) {
            if FileType::from_raw_mode(fstat(&file)?.st_mode) == FileType::RegularFile {
                self.add(file.as_fd(), AccessFs::Execute.into())?;
            }
        }
        Ok(())
    }

    /// Lets the program reopen its terminal or redirected file as `/dev/stdout` and the like.
    pub(super) fn add_stdio(&mut self, stdio: BorrowedFd<'_>) -> io::Result<()> {
        let kind = FileType::from_raw_mode(fstat(stdio)?.st_mode);
        let rights = match fcntl_getfl(stdio)? & OFlags::ACCMODE {
            OFlags::RDONLY => AccessFs::ReadFile.into(),
            OFlags::WRONLY => AccessFs::WriteFile | AccessFs::Truncate,
            _ => AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate,
        };
        if matches!(kind, FileType::RegularFile | FileType::CharacterDevice) {
            // The kernel refuses a rule on a file with no path, and needs none to reopen it.
            let _ = self.add(stdio, rights);
        }
        Ok(())
    }

    /// Grants a process its own `/proc` folder. The rule lasts while that descriptor is open,
    /// because procfs makes a new inode once the old one leaves the cache.
    pub(super) fn add_own_proc(&mut self, folder: BorrowedFd<'_>) -> io::Result<()> {
        self.add(folder, AccessFs::ReadFile | AccessFs::ReadDir)
    }

    pub(super) fn enforce(self) -> io::Result<()> {
        match self.ruleset.restrict_self().map_err(io::Error::other)?.ruleset {
            RulesetStatus::FullyEnforced => Ok(()),
            _ => Err(io::Error::other("the kernel did not enforce every rule")),
        }
    }

    fn rights(&self, access: Access) -> BitFlags<AccessFs> {
        let never = AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::ResolveUnix;
        match access {
            Access::Read => AccessFs::from_read(self.abi),
            Access::Write => AccessFs::from_all(self.abi) & !never,
        }
    }

    fn add(&mut self, file: BorrowedFd<'_>, rights: BitFlags<AccessFs>) -> io::Result<()> {
        let possible = match FileType::from_raw_mode(fstat(file)?.st_mode) {
            FileType::Directory => AccessFs::from_all(self.abi),
            // A link's target is granted, or not, under its own path.
            FileType::Symlink | FileType::Socket => return Ok(()),
            _ => AccessFs::from_file(self.abi),
        };
        let rule = PathBeneath::new(file, rights & possible);
        (&mut self.ruleset).add_rule(rule).map(drop).map_err(io::Error::other)
    }
}
