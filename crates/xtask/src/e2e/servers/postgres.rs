//! A real PostgreSQL is reached by its Unix socket only with a grant, which outlasts its restart.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use super::session::Session;
use super::subject::{Mode, Subject};
use crate::e2e::kit::Kit;
use crate::system::{require, succeed};

const PROGRAMS: &str = "/usr/lib/postgresql/15/bin";
/// The id of `nobody`. PostgreSQL runs neither as root nor as a user without an account.
const OWNER: u32 = 65534;

pub(crate) fn check(kit: &Kit) {
    require("postgresql-15", &[&format!("{PROGRAMS}/initdb"), "--version"]);
    let package = "npm:@modelcontextprotocol/server-postgres@0.6.2";
    let url = "postgresql:///postgres?user=tester";
    let subject = Subject::install(kit, "db", &format!("{package} --allow-env PGHOST -- {url}"));

    subject.offline(|subject| {
        let database = Database::start();
        for folder in &database.socket_folders {
            for mode in Mode::ALL {
                subject.set_mode(mode);
                query_through(subject, mode, &database, folder.path());
            }
        }
    });
}

fn query_through(subject: &mut Subject, mode: Mode, database: &Database, socket_folder: &Path) {
    subject.w.set_env("PGHOST", socket_folder.to_str().unwrap());
    if mode == Mode::Direct {
        // This session is dropped, since the server takes ten seconds to end by itself.
        query(&mut subject.start());
        return;
    }

    let grant = format!("db --allow-socket {}/.s.PGSQL.5432", socket_folder.display());
    subject.w.run("call db__query 'sql=select 1'").fails_with(&format!("addon allow {grant}"));
    subject.w.run(&format!("addon allow {grant} -y")).ok();
    let mut session = subject.start();
    query(&mut session);
    database.control("restart");
    // The server exits when its idle connection is cut, so one call may fail before it is back.
    let _ = session.call("query", json!({ "sql": "select 1" }));
    query(&mut session);
    session.close();
    subject.w.run(&format!("addon disallow {grant}")).ok();
}

fn query(session: &mut Session) {
    session.answers("query", json!({ "sql": "select 6 * 7 as answer" }), "\"answer\": 42");
}

/// A running PostgreSQL that listens on no port. Dropping this value stops it.
struct Database {
    data: TempDir,
    /// Distributions put the socket below `/run`, and PostgreSQL's own default is `/tmp`.
    socket_folders: [TempDir; 2],
}

impl Database {
    fn start() -> Self {
        let database = Self {
            data: owned_folder("/var/tmp"),
            socket_folders: ["/run", "/tmp"].map(owned_folder),
        };
        succeed(database.command("initdb").args([
            "--auth=trust",
            "--username=tester",
            "--no-sync",
        ]));
        let [first, second] = database.socket_folders.each_ref().map(|f| f.path().display());
        let settings = format!(
            "listen_addresses = ''\nunix_socket_directories = '{first},{second}'\nfsync = off\n"
        );
        fs::write(database.data.path().join("postgresql.conf"), settings).unwrap();
        database.control("start");
        database
    }

    fn control(&self, action: &str) {
        succeed(self.command("pg_ctl").args([action, "--wait", "--log=log"]));
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(format!("{PROGRAMS}/{program}"));
        command.env_clear().env("PGDATA", self.data.path()).current_dir(self.data.path());
        command.uid(OWNER).gid(OWNER);
        command
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl").args(["stop", "--wait"]).output();
    }
}

fn owned_folder(parent: &str) -> TempDir {
    let folder = tempfile::Builder::new().prefix("stockade-postgres-").tempdir_in(parent).unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
    chown(&folder, Some(OWNER), Some(OWNER)).unwrap();
    folder
}
