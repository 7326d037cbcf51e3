//! The `[capabilities]` table, of a manifest or of an entry.

use serde::Serialize;
use stockade_document::{Problem, Table, choices};
use stockade_types::hosts::HostRule;
use stockade_types::{ByteSize, check_paths, check_variable};

use crate::exec::Exec;
use crate::grants::Grants;
use crate::model::{Network, Permissions, Variables, WHOLE_DISK};

const MIN_MEMORY: ByteSize = ByteSize(1 << 20);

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
    filesystem: FilesystemKey,
    #[serde(skip_serializing_if = "Option::is_none")]
    read: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    write: Option<Vec<String>>,
    env: Vec<String>,
    exec: Exec,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    enforce_exec: bool,
    #[serde(skip_serializing_if = "Limits::is_empty")]
    limits: Limits,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
struct Limits {
    memory: Option<ByteSize>,
}

impl Limits {
    fn is_empty(&self) -> bool {
        self.memory.is_none()
    }
}

/// The default table allows nothing.
impl Default for Capabilities {
    fn default() -> Self {
        Self {
            network: NetworkKey::None,
            hosts: None,
            filesystem: FilesystemKey::ReadOnly,
            read: Some(Vec::new()),
            write: None,
            env: Vec::new(),
            exec: Exec::None,
            enforce_exec: false,
            limits: Limits { memory: None },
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
        Self { limits: Limits { memory: Some(memory) }, ..self }
    }

    pub fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let paths = |paths: &Vec<String>| check_paths(paths);
        let names = |names: &Vec<String>| check_variables(names);
        let mut limits = table.table_or_empty("limits")?;
        let capabilities = Self {
            network: table.or_default("network")?,
            hosts: table.optional("hosts")?,
            filesystem: table.or_default("filesystem")?,
            read: table.checked("read", paths)?,
            write: table.checked("write", paths)?,
            env: table.checked("env", names)?.unwrap_or_default(),
            exec: table.or_default("exec")?,
            enforce_exec: table.or_default("enforce_exec")?,
            limits: Limits { memory: limits.checked("memory", check_memory)? },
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
            network,
            variables: Variables::Named(self.env.clone()),
            exec: self.exec.clone(),
            enforce_exec: self.enforce_exec,
            memory: self.limits.memory,
            ..Permissions::default()
        }
    }

    pub fn add(&mut self, grants: &Grants) {
        let mut permissions = self.permissions();
        permissions.add(grants);
        self.rewrite_to(permissions);
    }

    pub fn remove(&mut self, grants: &Grants) {
        let mut permissions = self.permissions();
        permissions.remove(grants);
        self.rewrite_to(permissions);
    }

    /// Replaces each listed path with what `replacement` returns, and drops it for `None`.
    pub fn replace_paths(&mut self, replacement: impl Fn(&str) -> Option<String>) {
        for paths in [&mut self.read, &mut self.write].into_iter().flatten() {
            *paths = paths.iter().filter_map(|path| replacement(path)).collect();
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
    }
}

fn check_variables(names: &[String]) -> Result<(), Problem> {
    for name in names {
        check_variable(name)?;
    }
    Ok(())
}

fn check_memory(memory: &ByteSize) -> Result<(), Problem> {
    if *memory < MIN_MEMORY {
        return Err(Problem::new(format!("no program starts in {memory}"))
            .with_hint("give a unit: \"512MiB\""));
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
        ] {
            let problem = parse(text).unwrap_err();
            assert_eq!((problem.line, problem.key.as_deref()), (Some(2), Some(key)));
            assert!(problem.hint.unwrap().contains(hint), "{text}");
        }
    }
}
