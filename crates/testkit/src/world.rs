//! A temporary HOME with its own copy of the binaries, for one user.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

use crate::binaries::{build_helper, build_rogue};
use crate::{Client, Output, Terminal, terminal};

static MOCK: LazyLock<PathBuf> = LazyLock::new(|| build_helper("stockade-mock"));

static ROGUE: LazyLock<PathBuf> = LazyLock::new(build_rogue);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum User {
    Current,
    /// Only root can become this one, or the next.
    Ordinary,
    Second,
}

impl User {
    /// An id that no account has.
    pub fn id(self) -> Option<u32> {
        match self {
            Self::Current => None,
            Self::Ordinary => Some(54321),
            Self::Second => Some(54322),
        }
    }

    /// Whoever runs the tests, and an ordinary user too if that is root.
    pub fn each() -> Vec<Self> {
        let is_root = rustix::process::geteuid().is_root();
        [Self::Current].into_iter().chain(is_root.then_some(Self::Ordinary)).collect()
    }
}

/// In every text that it takes, `~` is its home and `MOCK` is the mock server's path.
/// Commands start in `~/project`.
pub struct World {
    pub env: BTreeMap<String, String>,
    pub user: User,
    root: PathBuf,
    _folder: TempDir,
}

impl World {
    pub fn new(stockade: impl AsRef<Path>, user: User) -> Self {
        let folder = tempfile::Builder::new().prefix("stockade-test-").tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::set_permissions(&root, Permissions::from_mode(0o755)).unwrap();
        let env = [
            ("HOME", root.join("home").display().to_string()),
            ("PATH", "/usr/bin:/bin".into()),
            // Or else the desktop's own keyring would be found.
            ("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}/bus", root.display())),
        ];
        let forced = std::env::vars().filter(|(name, _)| name == "STOCKADE_LANDLOCK_ABI");
        let env =
            env.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(forced).collect();
        let world = Self { env, user, root, _folder: folder };
        world.mkdir("~/project");
        world.link_binary(stockade.as_ref(), "bin/stockade");
        world.place_mock("bin/mock");
        world
    }

    pub fn expand(&self, text: &str) -> String {
        let root = self.root.display();
        let text =
            text.replace("MOCK", &format!("{root}/bin/mock")).replace("[ROOT]", &root.to_string());
        if text == "~" {
            format!("{root}/home")
        } else {
            text.replace("~/", &format!("{root}/home/"))
        }
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(self.expand(path))
    }

    pub fn set_env(&mut self, name: &str, value: &str) {
        self.env.insert(name.to_owned(), self.expand(value));
    }

    pub fn mkdir(&self, path: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(&path).unwrap();
        path.ancestors()
            .take_while(|folder| *folder != self.root)
            .for_each(|folder| self.own(folder));
        path
    }

    pub fn write(&self, path: &str, content: &str) -> PathBuf {
        self.write_bytes(path, self.expand(content).as_bytes())
    }

    pub fn write_bytes(&self, path: &str, content: &[u8]) -> PathBuf {
        let path = self.place_for(path);
        fs::write(&path, content).unwrap();
        self.own(&path);
        path
    }

    pub fn write_script(&self, path: &str, content: &str) -> PathBuf {
        let path = self.write(path, content);
        fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn symlink(&self, path: &str, target: &str) {
        let path = self.place_for(path);
        std::os::unix::fs::symlink(self.expand(target), &path).unwrap();
        self.own(&path);
    }

    /// Installs the server that has every feature. `more` is flags, and may go on with `--` and
    /// its arguments.
    #[track_caller]
    pub fn add_fixture(&self, name: &str, more: &str) -> Output {
        static FIXTURE: LazyLock<PathBuf> = LazyLock::new(|| build_helper("stockade-fixture"));
        if !self.path("bin/fixture").exists() {
            self.link_binary(&FIXTURE, "bin/fixture");
        }
        let (flags, arguments) = more.split_once("-- ").unwrap_or((more, ""));
        self.run(&format!("addon add --name {name} -y {flags} -- [ROOT]/bin/fixture {arguments}"))
            .ok()
    }

    /// Puts the small HTTP client at `[ROOT]/bin/caller`.
    pub fn place_caller(&self) {
        static CALLER: LazyLock<PathBuf> = LazyLock::new(|| build_helper("stockade-caller"));
        self.link_binary(&CALLER, "bin/caller");
    }

    /// Puts the mock server at `path`, to stand in for an interpreter.
    pub fn place_mock(&self, path: &str) -> PathBuf {
        self.link_binary(&MOCK, path)
    }

    /// Makes `folder` an oracle named `test.rogue`, which does what its file says. `keys` are its
    /// manifest's, from `protocol` on.
    pub fn place_rogue(&self, folder: &str, keys: &str) {
        let about =
            "name = 'test.rogue'\nversion = '1.0.0'\none = 'yes'\nzero = 'no'\naccepts = ['*/*']";
        self.write(&format!("{folder}/plugin.toml"), &format!("{about}\n{keys}\n"));
        let binary = format!("{folder}/plugin");
        if !self.path(&binary).exists() {
            self.link_binary(&ROGUE, &binary);
        }
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn read_json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    /// Every path under the home, with each file's content.
    pub fn snapshot(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let (mut found, mut folders) = (BTreeMap::new(), vec![self.path("~")]);
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                folders.extend((path.is_dir() && !path.is_symlink()).then(|| path.clone()));
                found.insert(path.clone(), fs::read(&path).unwrap_or_default());
            }
        }
        found
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .env_clear()
            .envs(&self.env)
            .current_dir(self.path("~/project"))
            .stdin(Stdio::null());
        if let Some(id) = self.user.id() {
            command.uid(id).gid(id);
        }
        command
    }

    /// `line` is split at spaces, except inside single quotes.
    pub fn stockade(&self, line: &str) -> Command {
        let mut command = self.command(self.path("bin/stockade"));
        for (index, part) in line.split('\'').enumerate() {
            let words = if index % 2 == 1 { vec![part] } else { part.split_whitespace().collect() };
            command.args(words.into_iter().map(|word| self.expand(word)));
        }
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.finish(&format!("stockade {line}"), &mut self.stockade(line))
    }

    /// Runs with a terminal on standard input, where `answer` has been typed.
    pub fn run_answering(&self, line: &str, answer: &str) -> Output {
        let (mut keyboard, terminal) = terminal::open();
        writeln!(keyboard, "{answer}").unwrap();
        self.finish(&format!("stockade {line}"), self.stockade(line).stdin(terminal))
    }

    /// Runs with these bytes on standard input.
    pub fn run_with_input(&self, line: &str, input: impl AsRef<[u8]>) -> Output {
        let file = fs::File::open(self.write_bytes("[ROOT]/input/bytes", input.as_ref())).unwrap();
        fs::remove_file(self.path("input/bytes")).unwrap();
        self.finish(&format!("stockade {line}"), self.stockade(line).stdin(file))
    }

    /// Starts a command on a terminal of its own.
    pub fn in_terminal(&self, line: &str) -> Terminal {
        Terminal::start(self.stockade(line))
    }

    pub fn finish(&self, title: &str, command: &mut Command) -> Output {
        let output = command.output().unwrap_or_else(|error| panic!("{title}: {error}"));
        let root = self.root.display().to_string();
        let text = |bytes| String::from_utf8_lossy(bytes).replace(&root, "[ROOT]");
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        Output { command: title.to_owned(), status: output.status.code(), stdout, stderr }
    }

    /// A client of `stockade serve …`, past its handshake.
    pub fn serve(&self, flags: &str) -> Client {
        let mut client = Client::start(self.stockade(&format!("serve {flags}")));
        client.initialize();
        client
    }

    fn place_for(&self, path: &str) -> PathBuf {
        let path = self.path(path);
        if !path.parent().unwrap().exists() {
            self.mkdir(path.parent().unwrap().to_str().unwrap());
        }
        path
    }

    fn own(&self, path: &Path) {
        lchown(path, self.user.id(), self.user.id()).unwrap();
    }

    fn link_binary(&self, source: &Path, path: &str) -> PathBuf {
        let path = self.place_for(path);
        // Copied by another process: a descriptor open for writing here could leak into a fork.
        if fs::hard_link(source, &path).is_err() {
            assert!(Command::new("cp").arg(source).arg(&path).status().unwrap().success());
        }
        path
    }
}
