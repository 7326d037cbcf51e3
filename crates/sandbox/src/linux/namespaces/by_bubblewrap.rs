//! Has `bwrap` carry out the plan of mounts, on a system that lets no other program make
//! namespaces. Inside, `bwrap` starts this executable again as the inner keeper.

use std::fs::File;
use std::io::{self, ErrorKind, Seek, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::fs::{CWD, FileType, MemfdFlags, memfd_create};
use rustix::process::Pid;

use super::host::Host;
use super::inner::Inside;
use super::loopback::LoopbackServices;
use super::mount::{PASSAGE_MODE, PRIVATE_FOLDER_MODE};
use super::outer::InnerKeeper;
use super::plan::{Mount, MountPlan};
use super::skeleton::{Entry, Skeleton};
use crate::layout::Layout;
use crate::linux::bubblewrap::{self, keep_open_across_exec};
use crate::linux::descriptors::{
    close_range, descriptor_path, file_type, open_handle, open_without_links,
};
use crate::linux::launch::{self, Launch};
use crate::{Access, Confinement, Spec, Support, wire};

/// The argument that tells this executable to be the inner keeper. Its standard input is then the
/// socket to the outer keeper.
pub(in crate::linux) const INNER_KEEPER_FLAG: &str = "--stockade-inner-keeper";

/// A `bwrap` command, with the descriptors that its arguments name.
struct Arguments {
    command: Command,
    descriptors: Vec<OwnedFd>,
}

pub(super) fn start(
    launch: &Launch<'_>,
    confinement: &Confinement,
    support: Support,
) -> io::Result<InnerKeeper> {
    let mut arguments = Arguments { command: bubblewrap::command()?, descriptors: Vec::new() };
    let layout = Layout::new(confinement, support);
    arguments.add_plan(&MountPlan::new(confinement, layout, &launch.spec.cwd))?;

    let this_executable = File::open("/proc/self/exe")?;
    keep_open_across_exec(&this_executable)?;
    let (socket, inner_socket) = UnixStream::pair()?;
    let Arguments { mut command, descriptors } = arguments;
    command.args(["--chdir", "/", &descriptor_path(&this_executable), INNER_KEEPER_FLAG]);
    command.stdin(OwnedFd::from(inner_socket)).stdout(Stdio::null()).stderr(Stdio::null());
    let inner_keeper = InnerKeeper { pid: Pid::from_child(&command.spawn()?), socket };
    drop((command, descriptors));

    let root = open_handle("/")?;
    let mut passed = vec![launch.lifeline.as_fd(), root.as_fd()];
    passed.extend(launch.descriptors.iter().map(AsFd::as_fd));
    passed.extend(launch.channel.as_ref().map(AsFd::as_fd));
    wire::send(&inner_keeper.socket, &(launch.spec, support, layout), &passed)?;
    Ok(inner_keeper)
}

/// Does all of the inner keeper's work, as the first process inside `bwrap`.
pub(in crate::linux) fn become_inner_keeper() -> io::Result<()> {
    // SAFETY: this is the start of `main`, so no value owns any of these descriptors.
    unsafe { close_range(3, u32::MAX) }?;
    let outer_keeper = UnixStream::from(rustix::stdio::stdin().try_clone_to_owned()?);
    let (message, descriptors) = wire::receive::<(Spec, Support, Layout)>(&outer_keeper)?;
    let (spec, support, layout) = message;
    let mut descriptors = descriptors.into_iter();
    let (Some(lifeline), Some(root)) = (descriptors.next(), descriptors.next()) else {
        return Err(ErrorKind::InvalidInput.into());
    };
    let lifeline = UnixStream::from(lifeline);
    let signals = launch::open_signal_queue()?;
    let services = if layout.own_network { LoopbackServices::open_if_needed(&spec)? } else { None };
    let mut launch = Launch::new(&spec, descriptors.collect(), &lifeline, &signals);
    Inside { support, layout, host: Host { outer_keeper, root }, services }.run(&mut launch);
    Ok(())
}

impl Arguments {
    fn add_plan(&mut self, plan: &MountPlan) -> io::Result<()> {
        self.command.args(["--dev-bind", "/", "/", "--proc", "/proc"]);
        if plan.layout.own_terminals {
            self.command.args(["--dev", "/dev"]);
        }
        if plan.layout.own_network {
            self.command.arg("--unshare-net");
        }
        for (path, content) in &plan.replaced_files {
            self.add_file(&Path::new(path).canonicalize()?, content)?;
        }
        for (path, mount) in &plan.mounts {
            match mount {
                Mount::Bind(access) => self.add_bind(path, *access)?,
                Mount::Private(skeleton) => {
                    if let Some(bytes) = plan.max_private_bytes {
                        self.command.args(["--size", &bytes.to_string()]);
                    }
                    self.add_folder(skeleton, PRIVATE_FOLDER_MODE);
                }
                Mount::Cover(skeleton) => self.add_folder(skeleton, PASSAGE_MODE),
            }
        }
        // A cover becomes read-only last, since `bwrap` makes mount points in it as it goes.
        for (path, mount) in &plan.mounts {
            if matches!(mount, Mount::Cover(_)) {
                self.command.arg("--remount-ro").arg(path);
            }
        }
        Ok(())
    }

    fn add_bind(&mut self, path: &Path, access: Access) -> io::Result<()> {
        let option = match access {
            Access::Read => "--ro-bind-fd",
            Access::Write => "--bind-fd",
        };
        self.add_with_descriptor(option, open_without_links(CWD, path)?, path)
    }

    /// Shows a granted socket to a program that looks for it. Connecting works without that.
    fn add_socket(&mut self, path: &Path) {
        if let Ok(file) = open_without_links(CWD, path)
            && file_type(&file) == Ok(FileType::Socket)
        {
            let _ = self.add_with_descriptor("--ro-bind-fd", file, path);
        }
    }

    fn add_file(&mut self, path: &Path, content: &str) -> io::Result<()> {
        let mut file = File::from(memfd_create("file", MemfdFlags::CLOEXEC)?);
        file.write_all(content.as_bytes())?;
        file.rewind()?;
        self.add_with_descriptor("--ro-bind-data", file.into(), path)
    }

    fn add_with_descriptor(&mut self, option: &str, file: OwnedFd, path: &Path) -> io::Result<()> {
        keep_open_across_exec(&file)?;
        self.command.arg(option).arg(file.as_raw_fd().to_string()).arg(path);
        self.descriptors.push(file);
        Ok(())
    }

    /// Adds a folder in memory. Placeholders are left out, since `bwrap` takes only so many
    /// arguments.
    fn add_folder(&mut self, skeleton: &Skeleton, mode: u32) {
        self.command.args(["--perms", &format!("{mode:o}"), "--tmpfs"]).arg(&skeleton.root);
        for (path, entry) in &skeleton.entries {
            match entry {
                Entry::Passage => {
                    self.command.args(["--perms", &format!("{PASSAGE_MODE:o}"), "--dir"]).arg(path);
                }
                Entry::Link(target) => {
                    self.command.arg("--symlink").arg(target).arg(path);
                }
                Entry::Socket => self.add_socket(path),
                Entry::ClosedFolder | Entry::ClosedFile => {}
            }
        }
    }
}
