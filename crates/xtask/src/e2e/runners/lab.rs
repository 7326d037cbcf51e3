//! Two registries, and homes whose settings name the first of them, in a network with no way out.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use stockade_testkit::{Output, User, WebServer, World};

use super::packages::Files;
use super::registry;
use crate::e2e::isolated_network::IsolatedNetwork;
use crate::e2e::kit::{Kit, Python};
use crate::system::{repository, succeed, tools};

const NPM_RELEASES: [(u32, &str); 3] = [(10, "10.9.11"), (11, "11.19.1"), (12, "12.2.3")];

pub(super) struct Lab<'a> {
    kit: &'a Kit,
    /// The folders on PATH: a Node 22 with one npm, uv, the system's programs, and a Python 3.12.
    folders: Vec<PathBuf>,
    pub(super) public: WebServer,
    pub(super) private: WebServer,
}

impl<'a> Lab<'a> {
    pub(super) fn enter(kit: &'a Kit, npm: u32, work: impl FnOnce(&Self) + Send) {
        let folders = vec![
            npm_folder(npm),
            kit.uv_folder(),
            "/usr/bin".into(),
            "/bin".into(),
            python_folder(),
        ];
        IsolatedNetwork::enter(&[], |_| {
            work(&Self {
                kit,
                folders,
                public: registry::start("public"),
                private: registry::start("private"),
            });
        });
    }

    pub(super) fn world(&self) -> World {
        let mut w = self.kit.world(User::Current, Python::Uv);
        w.env.retain(|name, _| {
            ["HOME", "DBUS_SESSION_BUS_ADDRESS"].contains(&&**name) || name.starts_with("STOCKADE_")
        });
        w.env.insert(
            "PATH".into(),
            std::env::join_paths(&self.folders).unwrap().into_string().unwrap(),
        );
        w.set_env("UV_PYTHON_DOWNLOADS", "never");
        w.set_env("XDG_CONFIG_DIRS", "~/system");
        // A global install must not reach the Node that other checks use.
        w.set_env("npm_config_prefix", "~/global");
        self.write(&w, "~/.npmrc", "registry=PUBLIC\n");
        self.write(&w, "~/.config/uv/uv.toml", "index-url = 'PUBLIC/simple'\n");
        w.write("~/.gitconfig", "[user]\nname = Test\nemail = test@example.org\n");
        w
    }

    /// Replaces `PUBLIC` and `PRIVATE` with the registries' addresses, and `PRIVATE_HOST` with one's
    /// host and port.
    pub(super) fn fill(&self, text: &str) -> String {
        let host = |server: &WebServer| server.url().replace("http://", "");
        text.replace("PRIVATE_HOST", &host(&self.private))
            .replace("PUBLIC_HOST", &host(&self.public))
            .replace("PRIVATE", &self.private.url())
            .replace("PUBLIC", &self.public.url())
    }

    pub(super) fn write(&self, w: &World, path: &str, content: &str) {
        w.write(path, &self.fill(content));
    }

    /// Runs a line of shell in the project.
    pub(super) fn shell(&self, w: &World, line: &str) -> Output {
        w.finish(line, w.command("sh").arg("-ec").arg(w.expand(&self.fill(line)))).ok()
    }

    /// Replaces the files of a repository, and commits them with a tag.
    pub(super) fn commit(&self, w: &World, repository: &str, files: Files, tag: &str) {
        self.shell(w, &format!("git init -q -b main {repository}; cd {repository}; rm -rf *"));
        for (path, content) in files {
            w.write_bytes(&format!("{repository}/{path}"), content.as_bytes());
        }
        self.shell(
            w,
            &format!("cd {repository}; git add -A; git commit -qm {tag}; git tag -am {tag} {tag}"),
        );
    }
}

/// Asks an installed addon for its report.
pub(super) fn report_of(w: &World, addon: &str) -> String {
    w.run(&format!("call {addon}__report")).ok().stdout.trim().to_owned()
}

/// Installs something under `target` unless it is there, and returns its folder.
fn installed(name: &str, install: impl FnOnce(&Path)) -> PathBuf {
    static INSTALLING: Mutex<()> = Mutex::new(());
    let _lock = INSTALLING.lock();
    let folder = repository().join("target/runtimes").join(name);
    let marker = folder.with_file_name(format!("{name}.installed"));
    if !marker.exists() {
        let _ = fs::remove_dir_all(&folder);
        install(&folder);
        fs::write(marker, "").unwrap();
    }
    folder.canonicalize().unwrap()
}

fn npm_folder(major: u32) -> PathBuf {
    let (_, release) = NPM_RELEASES.into_iter().find(|(known, _)| *known == major).unwrap();
    let prefix = installed(&format!("npm-{release}"), |prefix| {
        succeed(
            Command::new("npm")
                .args(["install", "--global", "--force", &format!("npm@{release}"), "--prefix"])
                .arg(prefix),
        );
        std::os::unix::fs::symlink(
            tools().join("node").canonicalize().unwrap(),
            prefix.join("bin/node"),
        )
        .unwrap();
    });
    prefix.join("bin")
}

fn python_folder() -> PathBuf {
    let prefix = installed("python-3.12", |prefix| {
        succeed(
            Command::new("micromamba")
                .args(["create", "--yes", "--channel=conda-forge", "python=3.12", "--prefix"])
                .arg(prefix),
        );
    });
    prefix.join("bin")
}
