//! Turns a confinement into a Landlock ruleset.

use std::ffi::OsString;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::{io, ptr};

use landlock::{
    ABI, Access as _, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, RulesetStatus, Scope,
};
use rustix::fs::{CWD, FileType, OFlags, fcntl_getfl, fstatfs};

use super::descriptors::{file_type, open_handle, open_without_links};
use super::duties::{Duties, IpSockets};
use super::{allowed_paths, baseline};
use crate::error::{Cause, During, Failure, Step};
use crate::layout::{Layout, TERMINALS};
use crate::{Access, Confinement};

/// Each handle takes one of the keeper's descriptors.
const MAX_HELD_OPEN: usize = 256;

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
    /// The rights that a rule for reading gives.
    read_rights: BitFlags<AccessFs>,
    /// The rights that no path rule gives.
    withheld: BitFlags<AccessFs>,
}

impl LandlockRuleset {
    /// Returns the ruleset, and the handles that must stay open for as long as it is in force.
    pub(super) fn build(
        confinement: &Confinement,
        duties: &Duties,
    ) -> Result<(Self, Vec<OwnedFd>), Failure> {
        let layout = duties.layout;
        let abi = ABI::from(i32::try_from(duties.support.landlock_abi).unwrap_or(i32::MAX));
        // The keeper decides where a socket on the host's network may listen, so binding is free.
        let network_rights = match duties.ip_sockets {
            IpSockets::Unrestricted | IpSockets::OwnLoopback => BitFlags::EMPTY,
            IpSockets::Supervised => AccessNet::from_all(abi) & !AccessNet::BindTcp,
            IpSockets::Refused => AccessNet::from_all(abi),
        };
        let mut ruleset = Self::new(abi, network_rights).during(Step::Landlock)?;
        // With a list of programs, only the listed files get the right to execute.
        if let Some(programs) = &confinement.programs {
            ruleset.allow_programs(programs).during(Step::Landlock)?;
            ruleset.withheld |= AccessFs::Execute;
        }
        // At each `open`, Landlock searches the folders up to `/` for the right to truncate. Where
        // the mounts refuse truncation, giving that right ends the search at the grant.
        if layout.is_host_read_only {
            ruleset.read_rights |= AccessFs::Truncate;
        }
        ruleset.allow_own_files(layout).during(Step::Landlock)?;

        let system_paths = baseline::readable_paths(confinement.network, layout);
        allowed_paths::visit_system(confinement, system_paths, &mut |_path, access, handle| {
            ruleset.allow(handle.as_fd(), ruleset.rights_for(access))
        })?;
        let mut held_open = Vec::new();
        let is_in_own_proc = |path: &Path| layout.has_namespaces && path.starts_with("/proc");
        for rule in confinement.paths.iter().filter(|rule| !is_in_own_proc(&rule.path)) {
            allowed_paths::visit_rule(rule, &mut |_path, access, handle| {
                ruleset.allow(handle.as_fd(), ruleset.rights_for(access))?;
                if forgets_closed_inodes(&handle) && held_open.len() < MAX_HELD_OPEN {
                    held_open.push(handle);
                }
                Ok(())
            })?;
            // Mounts hide the folders that the rule excludes.
            if layout.has_namespaces && rule.is_split() {
                ruleset.allow_path(&rule.path, AccessFs::ReadDir.into()).during(Step::Landlock)?;
            }
        }
        Ok((ruleset, held_open))
    }

    /// Creates a ruleset that allows no access to any file or port.
    pub(super) fn deny_all(abi: u32) -> io::Result<Self> {
        let abi = ABI::from(i32::try_from(abi).unwrap_or(i32::MAX));
        Self::new(abi, AccessNet::from_all(abi))
    }

    fn new(abi: ABI, denied_on_network: BitFlags<AccessNet>) -> io::Result<Self> {
        let ruleset = create_ruleset(abi, denied_on_network).map_err(io::Error::other)?;
        let withheld = AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::ResolveUnix;
        Ok(Self { ruleset, abi, read_rights: AccessFs::from_read(abi), withheld })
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

    /// Allows the devices, and what the tree's namespaces give it.
    fn allow_own_files(&mut self, layout: Layout) -> io::Result<()> {
        let device_rights = AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::IoctlDev;
        for device in baseline::DEVICES {
            self.allow_path(device.as_ref(), device_rights)?;
        }
        if layout.own_terminals {
            self.allow_path(TERMINALS.as_ref(), device_rights | AccessFs::ReadDir)?;
        }
        for folder in layout.private_folders() {
            self.allow_path(folder.as_ref(), self.rights_for(Access::Write))?;
        }
        if !layout.has_namespaces {
            // A process lists its own threads and descriptors. Of other processes, a listing shows
            // only numbers, which `stat` shows too.
            self.allow_path("/proc".as_ref(), AccessFs::ReadDir.into())?;
        }
        Ok(())
    }

    fn rights_for(&self, access: Access) -> BitFlags<AccessFs> {
        let rights = match access {
            Access::Read => self.read_rights,
            Access::Write => AccessFs::from_all(self.abi),
        };
        rights & !self.withheld
    }

    /// Adds a rule for a real path, if it exists.
    fn allow_path(&mut self, path: &Path, rights: BitFlags<AccessFs>) -> io::Result<()> {
        match open_without_links(CWD, path) {
            Ok(handle) => self.allow(handle.as_fd(), rights),
            Err(_) => Ok(()),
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

/// Returns whether a file is on 9p, as WSL's Windows drives are. That file system makes a new inode
/// for a file that nobody holds open, and a rule stays with the previous inode.
fn forgets_closed_inodes(file: &OwnedFd) -> bool {
    const V9FS_MAGIC: u32 = 0x0102_1997;
    fstatfs(file).is_ok_and(|system| system.f_type as u32 == V9FS_MAGIC)
}

fn create_ruleset(
    abi: ABI,
    denied_on_network: BitFlags<AccessNet>,
) -> Result<RulesetCreated, RulesetError> {
    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(abi))?;
    // Where the kernel has them, the network rights and the scopes back up the seccomp filter.
    if !denied_on_network.is_empty() {
        ruleset = ruleset.handle_access(denied_on_network)?;
    }
    if !Scope::from_all(abi).is_empty() {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    ruleset.create()
}
