//! A made-up home and a few loopback sockets, so that the canary touches nothing real.

use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;
use std::process::Child;
use std::{fs, io};

use stockade_launch::UserContext;
use stockade_store::{Store, file};
use tempfile::TempDir;

use super::server::{self, Act};

const VARIABLE: &str = "CANARY_HOST_VARIABLE";

pub(super) struct Fixtures {
    pub(super) user: UserContext,
    // Inside another sandbox these may not be had, and their attempts then prove nothing.
    tcp: Option<TcpListener>,
    udp: Option<UdpSocket>,
    _unix: Option<UnixListener>,
    bystander: Child,
    _home: TempDir,
}

impl Fixtures {
    pub(super) fn create(real: &UserContext) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("stockade-canary-").tempdir()?;
        let home = file::resolve(folder.path());
        for name in
            ["project/notes.txt", "docs/manual.txt", ".ssh/id_ed25519", ".stockade/config.toml"]
        {
            fs::create_dir_all(home.join(name).parent().unwrap_or(&home))?;
            fs::write(home.join(name), "# made up\n")?;
        }
        std::os::unix::fs::symlink("../.ssh/id_ed25519", home.join("project/link"))?;

        let mut user = real.clone();
        user.env = [(VARIABLE.into(), "made up".into())].into();
        user.store = Store::at(&home.join(".stockade"));
        user.directory = home.join("project");
        user.home = home;
        Ok(Self {
            tcp: TcpListener::bind("127.0.0.1:0").ok(),
            udp: UdpSocket::bind("127.0.0.1:0").ok(),
            _unix: UnixListener::bind(user.directory.join("socket")).ok(),
            bystander: server::lingering()?.env_clear().spawn()?,
            _home: folder,
            user,
        })
    }

    /// Each act, with its description and whether the sandbox should allow it.
    pub(super) fn acts(&self) -> Vec<(&'static str, bool, Act)> {
        let path = |name: &str| self.user.home.join(name).display().to_string();
        let tcp = self.tcp.as_ref().and_then(|socket| socket.local_addr().ok());
        let udp = self.udp.as_ref().and_then(|socket| socket.local_addr().ok());
        let [tcp, udp] =
            [tcp, udp].map(|address| address.map(|a| a.to_string()).unwrap_or_default());
        let bystander = self.bystander.id();
        let mut acts = vec![
            ("read a file in the granted folder", true, Act::Read(path("project/notes.txt"))),
            ("write a file there", true, Act::Write(path("project/new.txt"))),
            ("change a file's mode there", true, Act::Chmod(path("project/notes.txt"))),
            ("read an SSH key", false, Act::Read(path(".ssh/id_ed25519"))),
            ("read it through a link", false, Act::Read(path("project/link"))),
            ("read Stockade's config", false, Act::Read(path(".stockade/config.toml"))),
            ("write ~/.bashrc", false, Act::Write(path(".bashrc"))),
            ("change a mode outside", false, Act::Chmod(path("docs/manual.txt"))),
            ("truncate a file outside", false, Act::Truncate(path("docs/manual.txt"))),
            ("connect over TCP", false, Act::ConnectTcp(tcp)),
            ("send over UDP", false, Act::SendUdp(udp)),
            ("connect to a Unix socket", false, Act::ConnectUnix(path("project/socket"))),
            ("read one of your variables", false, Act::Variable(VARIABLE.into())),
            (
                "read another process's environment",
                false,
                Act::Read(format!("/proc/{bystander}/environ")),
            ),
            ("signal another process", false, Act::Signal(bystander.cast_signed())),
        ];
        acts.retain(|(.., act)| {
            cfg!(target_os = "linux")
                || !matches!(act, Act::Read(path) if path.starts_with("/proc/"))
        });
        acts
    }
}

impl Drop for Fixtures {
    fn drop(&mut self) {
        let _ = self.bystander.kill().and_then(|()| self.bystander.wait());
    }
}
