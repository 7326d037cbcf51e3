//! Turns grants into a Landlock ruleset.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::{fs, io};

use landlock::{
    ABI, Access as _, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetStatus, Scope,
};
use rustix::fs::{FileType, Mode, OFlags, fcntl_getfl, fstat, open, openat};

use super::{baseline, real_path};
use crate::error::{During, Failure, Step};
use crate::{Access, Confinement, Grant, Network};

const HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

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
        rules.add_system(confinement).during(Step::Landlock)?;
        for grant in &confinement.grants {
            let name = || grant.path.display().to_string();
            let file = open(&grant.path, HANDLE, Mode::empty()).during(Step::OpenGrant(name()))?;
            let real = real_path(&file).during(Step::OpenGrant(name()))?;
            if real != grant.path {
                let cause = io::Error::other(format!("it leads to `{}`", real.display()));
                return Err(Failure::new(Step::RedirectedGrant(name()), cause));
            }
            rules.add_grant(grant, &grant.path, &file).during(Step::Landlock)?;
        }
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

    /// The system's own paths may be links, and many are absent on any one distribution.
    fn add_system(&mut self, confinement: &Confinement) -> io::Result<()> {
        let mut readable: Vec<_> = baseline::READABLE.iter().map(Into::into).collect();
        readable.extend(baseline::resolver_files(confinement.network));
        let except = confinement.system_except.clone();
        let mut grant = Grant { except, ..Grant::new("", Access::Read) };
        for path in readable {
            if let Ok(file) = open(&path, HANDLE, Mode::empty()) {
                grant.path = path;
                self.add_grant(&grant, &grant.path, &file)?;
            }
        }
        for device in baseline::DEVICES {
            if let Ok(file) = open(*device, HANDLE, Mode::empty()) {
                self.add(file.as_fd(), AccessFs::ReadFile | AccessFs::WriteFile)?;
            }
        }
        Ok(())
    }

    /// Landlock cannot subtract, so a folder above an exclusion is granted entry by entry.
    fn add_grant(&mut self, grant: &Grant, path: &Path, file: &OwnedFd) -> io::Result<()> {
        if !grant.covers(path) {
            return Ok(());
        }
        if !grant.splits(path) {
            return self.add(file.as_fd(), self.rights(grant.access) & !self.withheld);
        }
        for name in entries(grant, path) {
            // An entry may have gone, or be closed to this user. Either way it is not granted.
            if let Ok(entry) = openat(file, &name, HANDLE | OFlags::NOFOLLOW, Mode::empty()) {
                self.add_grant(grant, &path.join(name), &entry)?;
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

    /// Grants the calling process its own `/proc` folder. The rule lasts while the returned
    /// descriptor is open, because procfs makes a new inode once the old one leaves the cache.
    pub(super) fn add_own_proc(&mut self) -> io::Result<OwnedFd> {
        let folder = open("/proc/self", HANDLE, Mode::empty())?;
        self.add(folder.as_fd(), AccessFs::ReadFile | AccessFs::ReadDir)?;
        Ok(folder)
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

/// The names in a split folder. The way down to each exclusion is known even where the folder
/// cannot be listed, as `/home` sometimes cannot.
fn entries(grant: &Grant, folder: &Path) -> BTreeSet<OsString> {
    let listed = fs::read_dir(folder).into_iter().flatten().flatten();
    let on_the_way = grant
        .except
        .iter()
        .filter_map(|except| except.path().strip_prefix(folder).ok()?.iter().next());
    listed.map(|entry| entry.file_name()).chain(on_the_way.map(ToOwned::to_owned)).collect()
}
