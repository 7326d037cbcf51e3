//! For a kernel without Landlock: `bwrap` shows the program only what it is granted.
//!
//! `bwrap` starts this executable again, inside, to install the same filter as ever. That process
//! is the namespace's first, since one without the filter could be taken over through `/proc`.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use rustix::fs::{FileType, fstat};
use rustix::io::{FdFlags, fcntl_setfd};

use super::{baseline, opened};
use crate::error::{Failure, Step};
use crate::{Access, Confinement, Spec};

/// The first argument of the process inside.
pub(super) const INSIDE: &str = "--stockade-inside";

/// Not PATH, where an addon may have written one.
const PLACES: &[&str] =
    &["/usr/bin/bwrap", "/usr/local/bin/bwrap", "/run/current-system/sw/bin/bwrap"];
const NAMESPACES: &[&str] = &[
    "--unshare-user",
    "--unshare-pid",
    "--unshare-ipc",
    "--as-pid-1",
    "--die-with-parent",
    "--cap-drop",
    "ALL",
];
const OWN_FOLDERS: &[&str] = &["--proc", "/proc", "--dev", "/dev"];

fn command() -> Option<Command> {
    let mut command = Command::new(PLACES.iter().find(|path| Path::new(path).exists())?);
    command.env_clear().args(NAMESPACES);
    Some(command)
}

/// Tries the whole set-up: a system may let a namespace be made, and then withhold its use.
pub(super) fn works() -> bool {
    static WORKS: OnceLock<bool> = OnceLock::new();
    let attempt = || {
        let mut probe = command()
            .filter(|_| std::env::var_os("STOCKADE_BWRAP").is_none_or(|wish| wish != "off"))?;
        probe.args(["--ro-bind-fd", "0", "/"]).args(OWN_FOLDERS).args(["/bin/sh", "-c", ":"]);
        probe.stdin(File::open("/").ok()?).stdout(Stdio::null()).stderr(Stdio::null()).status().ok()
    };
    *WORKS.get_or_init(|| attempt().is_some_and(|status| status.success()))
}

/// `bwrap` gives up when a path vanishes between being opened and being mounted, which happens in
/// a busy folder that is granted entry by entry. The program has not run by then, so try again.
pub(super) fn with_retries<T>(launch: impl Fn() -> Result<T, Failure>) -> Result<T, Failure> {
    const RETRIES: usize = 7;
    for _ in 0..RETRIES {
        match launch() {
            Err(failure) if failure.step == Step::Bubblewrap => {}
            outcome => return outcome,
        }
    }
    launch()
}

/// The files that the program will see, each at its own path.
pub(super) struct View {
    /// A folder comes before all that is in it.
    binds: Vec<(PathBuf, Access, OwnedFd)>,
    links: Vec<PathBuf>,
}

impl View {
    pub(super) fn build(confinement: &Confinement) -> Result<Self, Failure> {
        let (mut all, mut links) =
            (Vec::new(), Vec::from_iter(confinement.links.iter().map(PathBuf::from)));
        opened::each(confinement, &[baseline::LINK_FARM], &mut |path, access, file| {
            match FileType::from_raw_mode(fstat(&file)?.st_mode) {
                FileType::Symlink => links.push(path.to_owned()),
                _ if path.starts_with("/proc") => {}
                _ => all.push((path.to_owned(), access, file)),
            }
            Ok(())
        })?;
        all.sort_by(|(a, one, _), (b, other, _)| {
            (a, *one == Access::Read).cmp(&(b, *other == Access::Read))
        });
        let mut binds = Vec::<(PathBuf, Access, OwnedFd)>::new();
        for (path, access, file) in all {
            let is_shown = |(above, has, _): &(PathBuf, Access, _)| {
                path.starts_with(above) && (*has == Access::Write || access == Access::Read)
            };
            if !binds.iter().any(is_shown) {
                binds.push((path, access, file));
            }
        }
        links.retain(|link| {
            !binds.iter().any(|(bound, ..)| link.starts_with(bound) || bound.starts_with(link))
                && !link.starts_with("/proc")
        });
        links.sort();
        links.dedup();
        Ok(Self { binds, links })
    }

    /// Returns only if `bwrap` could not be executed. `keeper` is passed on to the process inside.
    pub(super) fn enter(&self, spec: &Spec, keeper: impl AsFd) -> Failure {
        let run = || -> io::Result<io::Error> {
            let inherited = |file: &dyn AsFd| -> io::Result<RawFd> {
                fcntl_setfd(file.as_fd(), FdFlags::empty())?;
                Ok(file.as_fd().as_raw_fd())
            };
            let mut bwrap = command().ok_or(io::ErrorKind::NotFound)?;
            bwrap.args(OWN_FOLDERS);
            for link in &self.links {
                bwrap.arg("--symlink").arg(fs::read_link(link)?).arg(link);
            }
            for (path, access, file) in &self.binds {
                let option = if *access == Access::Write { "--bind-fd" } else { "--ro-bind-fd" };
                bwrap.args([option, &inherited(file)?.to_string()]).arg(path);
            }
            if !self.binds.iter().any(|(bound, ..)| spec.cwd.starts_with(bound)) {
                bwrap.arg("--dir").arg(&spec.cwd);
            }
            let own = File::open("/proc/self/exe")?;
            let inside: [OsString; 3] = [
                format!("/proc/self/fd/{}", inherited(&own)?).into(),
                INSIDE.into(),
                inherited(&keeper)?.to_string().into(),
            ];
            Ok(bwrap.args(["--remount-ro", "/", "--chdir", "/"]).args(inside).exec())
        };
        let (Ok(cause) | Err(cause)) = run();
        Failure::new(Step::Bubblewrap, cause)
    }
}
