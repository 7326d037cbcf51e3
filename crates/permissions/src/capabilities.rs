//! The `[capabilities]` table, of a manifest or of an entry.

use serde::Serialize;
use stockade_document::{Problem, Table, choices};
use stockade_types::hosts::HostRule;
use stockade_types::{ByteSize, check_paths, check_variable};

use crate::exec::Exec;
use crate::grants::{Grants, append_new};
use crate::limits::Limits;
use crate::list::check_list;
use crate::model::{Network, Permissions, Variables, WHOLE_DISK};
use crate::{listen, protect, socket};

choices! {
    #[derive(Default)]
    NetworkKey { #[default] None = "none", Full = "full" }
}

choices! {
    #[derive(Default)]
    FilesystemKey { #[default] ReadOnly = "read_only", ReadWrite = "read_write" }
}

/// The table as it was written, which is what an approval's hash covers. Its fields are private,
/// because a key that is left out does not always mean "nothing": ask [`Self::permissions`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Capabilities {
    network: NetworkKey,
    #[serde(skip_serializing_if = "Option::is_none")]
    hosts: Option<Vec<HostRule>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sockets: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    listen: Vec<u16>,
    filesystem: FilesystemKey,
    #[serde(skip_serializing_if = "Option::is_none")]
    read: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    write: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    protect: Vec<String>,
    env: Vec<String>,
    exec: Exec,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    enforce_exec: bool,
    #[serde(skip_serializing_if = "Limits::is_empty")]
    limits: Limits,
}

/// The default table allows nothing.
impl Default for Capabilities {
    fn default() -> Self {
        Self {
            network: NetworkKey::None,
            hosts: None,
            sockets: Vec::new(),
            listen: Vec::new(),
            filesystem: FilesystemKey::ReadOnly,
            read: Some(Vec::new()),
            write: None,
            protect: Vec::new(),
            env: Vec::new(),
            exec: Exec::None,
            enforce_exec: false,
            limits: Limits::default(),
        }
    }
}

impl Capabilities {
    /// A table without keys, which by the manifest format allows reading the whole disk.
    pub fn whole_disk_readable() -> Self {
        Self { read: None, ..Self::default() }
    }

    pub fn whole_disk_writable() -> Self {
        Self { read: None, filesystem: FilesystemKey::ReadWrite, ..Self::default() }
    }

    /// A table that allows these grants and nothing else.
    pub fn granting(grants: &Grants) -> Self {
        let mut capabilities = Self::default();
        capabilities.add(grants);
        capabilities
    }

    pub fn with_memory_limit(self, memory: ByteSize) -> Self {
        Self { limits: Limits { memory: Some(memory), ..self.limits }, ..self }
    }

    pub fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let paths = |paths: &Vec<String>| check_paths(paths);
        let names = |names: &Vec<String>| check_variables(names);
        let sockets = |paths: &Vec<String>| socket::check_paths(paths);
        let protected = |paths: &Vec<String>| protect::check_paths(paths);
        let mut limits = table.table_or_empty("limits")?;
        let capabilities = Self {
            network: table.or_default("network")?,
            hosts: table.optional("hosts")?,
            sockets: table.checked("sockets", sockets)?.unwrap_or_default(),
            listen: listen::read_ports(&mut table, "listen")?.unwrap_or_default(),
            filesystem: table.or_default("filesystem")?,
            read: table.checked("read", paths)?,
            write: table.checked("write", paths)?,
            protect: table.checked("protect", protected)?.unwrap_or_default(),
            env: table.checked("env", names)?.unwrap_or_default(),
            exec: table.or_default("exec")?,
            enforce_exec: table.or_default("enforce_exec")?,
            limits: Limits::read(&mut limits)?,
        };
        table.refuse_unknown()?;
        limits.refuse_unknown()?;
        capabilities.check_keys_agree(&table)?;
        Ok(capabilities)
    }

    fn check_keys_agree(&self, table: &Table<'_>) -> Result<(), Problem> {
        if self.write.is_some() && self.filesystem != FilesystemKey::ReadWrite {
            let problem = Problem::new("needs `filesystem = \"read_write\"`")
                .with_hint("set that, or list the paths under `read`");
            return Err(table.locate("write", problem));
        }
        if self.hosts.is_some() && self.network != NetworkKey::Full {
            let problem = Problem::new("needs `network = \"full\"`, which it narrows")
                .with_hint("set that, or leave out `hosts`");
            return Err(table.locate("hosts", problem));
        }
        if self.enforce_exec && self.exec == Exec::Full {
            let problem = Problem::new("has nothing to enforce beside `exec = \"full\"`")
                .with_hint("list programs under `exec`");
            return Err(table.locate("enforce_exec", problem));
        }
        Ok(())
    }

    /// Checks that flags have not made a list longer than [`Self::read`] takes.
    pub fn check_lengths(&self) -> Result<(), Problem> {
        check_list(&self.sockets).map_err(|problem| problem.about("sockets"))?;
        check_list(&self.listen).map_err(|problem| problem.about("listen"))?;
        check_list(&self.protect).map_err(|problem| problem.about("protect"))
    }

    /// Works out what the table allows.
    pub fn permissions(&self) -> Permissions {
        let mut read = self.read.clone().unwrap_or_default();
        let mut write = self.write.clone().unwrap_or_default();
        // Without either list, `filesystem` is about the whole disk.
        if self.read.is_none() && self.write.is_none() {
            match self.filesystem {
                FilesystemKey::ReadOnly => read.push(WHOLE_DISK.to_owned()),
                FilesystemKey::ReadWrite => write.push(WHOLE_DISK.to_owned()),
            }
        }
        let network = match (self.network, &self.hosts) {
            (NetworkKey::None, _) => Network::None,
            (NetworkKey::Full, Some(hosts)) => Network::Hosts(hosts.clone()),
            (NetworkKey::Full, None) => Network::Any,
        };
        Permissions {
            read,
            write,
            protect: self.protect.clone(),
            network,
            sockets: self.sockets.clone(),
            listen: self.listen.clone(),
            variables: Variables::Named(self.env.clone()),
            exec: self.exec.clone(),
            enforce_exec: self.enforce_exec,
            memory: self.limits.memory,
            total_memory: self.limits.total_memory,
            processes: self.limits.processes,
        }
    }

    pub fn add(&mut self, grants: &Grants) {
        self.edit(|permissions| permissions.add(grants));
    }

    pub fn remove(&mut self, grants: &Grants) {
        self.edit(|permissions| permissions.remove(grants));
    }

    /// Applies a change of the paths, the network, the variables or the limits.
    pub fn edit(&mut self, change: impl FnOnce(&mut Permissions)) {
        let mut permissions = self.permissions();
        change(&mut permissions);
        self.rewrite_to(permissions);
    }

    /// Replaces each listed path with what `replacement` returns, and drops it for `None`.
    pub fn replace_paths(&mut self, replacement: impl Fn(&str) -> Option<String>) {
        for paths in [&mut self.read, &mut self.write].into_iter().flatten() {
            *paths = paths.iter().filter_map(|path| replacement(path)).collect();
        }
        // Two spellings may become one, and these lists repeat nothing.
        for paths in [&mut self.sockets, &mut self.protect] {
            let replaced: Vec<_> = paths.drain(..).filter_map(|path| replacement(&path)).collect();
            append_new(paths, &replaced);
        }
    }

    /// Removes the variables that match, and returns their names.
    pub fn take_variables(&mut self, matches: impl Fn(&str) -> bool) -> Vec<String> {
        self.env.extract_if(.., |name| matches(name)).collect()
    }

    /// Rewrites the keys whose meaning changes, and leaves the others as they were written.
    fn rewrite_to(&mut self, new: Permissions) {
        let previous = self.permissions();
        if new.read != previous.read || new.write != previous.write {
            // Any list ends the implied whole disk, so both lists are written out.
            self.read = Some(new.read);
            if new.write.is_empty() {
                self.filesystem = FilesystemKey::ReadOnly;
                self.write = None;
            } else {
                self.filesystem = FilesystemKey::ReadWrite;
                self.write = Some(new.write);
            }
        }
        if new.network != previous.network {
            self.network =
                if new.network.is_closed() { NetworkKey::None } else { NetworkKey::Full };
            self.hosts = match new.network {
                Network::Hosts(hosts) if !hosts.is_empty() => Some(hosts),
                _ => None,
            };
        }
        self.env = new.variables.names().to_vec();
        self.sockets = new.sockets;
        self.listen = new.listen;
        self.protect = new.protect;
        self.limits =
            Limits { memory: new.memory, total_memory: new.total_memory, processes: new.processes };
    }
}

fn check_variables(names: &[String]) -> Result<(), Problem> {
    for name in names {
        check_variable(name)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use stockade_document::Document;

    fn parse(text: &str) -> Result<Capabilities, Problem> {
        Capabilities::read(Document::toml(text.as_bytes())?.root())
    }

    #[test]
    fn the_default_table_allows_nothing() {
        assert_eq!(Capabilities::default().permissions(), Permissions::default());
    }

    #[test]
    fn a_list_narrows_even_when_empty() {
        for (text, readable, writable) in [
            ("", vec!["/"], vec![]),
            ("filesystem = 'read_write'", vec![], vec!["/"]),
            ("read = []", vec![], vec![]),
            ("filesystem = 'read_write'\nread = ['/a']", vec!["/a"], vec![]),
            ("filesystem = 'read_write'\nwrite = ['~/b']", vec![], vec!["~/b"]),
        ] {
            let permissions = parse(text).unwrap().permissions();
            assert_eq!(permissions.read, readable);
            assert_eq!(permissions.write, writable);
        }
    }

    #[test]
    fn command_line_grants_take_nothing_away() {
        let mut whole_disk = parse("").unwrap();
        whole_disk.add(&Grants { write: vec!["/p".into()], ..Grants::default() });
        assert_eq!(whole_disk.permissions().read, ["/"]);
        assert_eq!(whole_disk.permissions().write, ["/p"]);
        assert_eq!(whole_disk.filesystem, FilesystemKey::ReadWrite);
    }

    #[test]
    fn absent_keys_stay_out_of_what_an_approval_hashes() {
        let table = parse("sockets = []\nlisten = []\nprotect = []\nlimits.memory = '1GiB'");
        assert_eq!(
            serde_json::to_string(&table.unwrap()).unwrap(),
            r#"{"network":"none","filesystem":"read_only","env":[],"exec":"none","limits":{"memory":"1GiB"}}"#
        );
    }

    #[test]
    fn a_list_has_a_longest_length_however_it_is_made() {
        for (count, fits) in [(128, true), (129, false)] {
            let listen: Vec<u16> = (1..=count).collect();
            assert_eq!(parse(&format!("listen = {listen:?}")).is_ok(), fits);
            let typed = Capabilities::granting(&Grants { listen, ..Grants::default() });
            assert_eq!(typed.check_lengths().is_ok(), fits);
        }
    }

    #[test]
    fn mistakes_name_their_line_and_key() {
        for (text, key, hint) in [
            ("\nnetwrok = 'full'", "netwrok", "did you mean `network`?"),
            ("\nnetwork = 'ful'", "network", "did you mean \"full\"?"),
            ("\nwrite = ['/a']", "write", "list the paths under `read`"),
            ("\nhosts = []", "hosts", "leave out `hosts`"),
            ("network = 'full'\nhosts = ['*']", "hosts", "`public`"),
            ("exec = 'full'\nenforce_exec = true", "enforce_exec", "list programs"),
            ("\nread = ['notes']", "read", "start it with /"),
            ("\nread = ['{workspace}/..']", "read", "name the folder"),
            ("\nenv = ['A-B']", "env", "only letters"),
            ("\nlimits = { memory = 'lots' }", "limits.memory", "512MiB"),
            ("\nlimits = { memroy = '1GiB' }", "limits.memroy", "did you mean `memory`?"),
            ("\nlimits = { total_memory = 2147483648 }", "limits.total_memory", "2GiB"),
            ("\nlimits = { total_memory = '2048' }", "limits.total_memory", "2GiB"),
            ("\nlimits = { total_memory = '2KiB' }", "limits.total_memory", "512MiB"),
            ("\nlimits = { processes = 15 }", "limits.processes", "16 to 100000"),
            ("\nlimits = { processes = 4294967808 }", "limits.processes", "16 to 100000"),
            ("\nlisten = [0]", "listen", "a fixed port"),
            ("\nlisten = [65536]", "listen", "1 to 65535"),
            ("\nlisten = [-1]", "listen", "1 to 65535"),
            ("\nlisten = ['80']", "listen", "1 to 65535"),
            ("\nlisten = 80", "listen", "[9009]"),
            ("\nlisten = [80, 80]", "listen", "remove one"),
            ("\nsockets = ['@name']", "sockets", "listen on a path"),
            ("\nsockets = ['unix:///a']", "sockets", "path alone"),
            ("\nsockets = ['a.sock']", "sockets", "start it with /"),
            ("\nsockets = ['{data}/a']", "sockets", "need no grant"),
            ("\nsockets = ['/a', '/a']", "sockets", "remove one"),
            ("\nprotect = ['../a']", "protect", "name the path"),
            ("\nprotect = ['']", "protect", "give a name"),
            ("\nprotect = ['./']", "protect", "give a name"),
            ("\nprotect = ['*.pem']", "protect", "list each file"),
            ("\nprotect = ['~me/a']", "protect", "start it with /"),
            ("\nprotect = ['{data}/a']", "protect", "inside a write grant"),
        ] {
            let problem = parse(text).unwrap_err();
            assert_eq!((problem.line, problem.key.as_deref()), (Some(2), Some(key)));
            assert!(problem.hint.unwrap().contains(hint), "{text}");
        }
    }
}
