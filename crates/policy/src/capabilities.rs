//! The `[capabilities]` table, of a manifest or of a stored entry.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::document::{FromValue, Problem, Table};
use crate::hosts::HostRule;
use crate::secret::{SecretGrant, check_variable};
use crate::template::{self, DATA, WORKSPACE};

/// In a list of paths: everything but the guarded paths.
pub const WHOLE_DISK: &str = "/";

choices! {
    #[derive(Default)]
    Network { #[default] None = "none", Full = "full" }
}

choices! {
    #[derive(Default)]
    Filesystem { #[default] ReadOnly = "read_only", ReadWrite = "read_write" }
}

/// The default is what an empty table means.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Capabilities {
    pub network: Network,
    /// If present, only these.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hosts: Option<Vec<HostRule>>,
    pub filesystem: Filesystem,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write: Option<Vec<String>>,
    pub env: Vec<String>,
    pub exec: Exec,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub enforce_exec: bool,
    #[serde(skip_serializing_if = "Limits::is_empty")]
    pub limits: Limits,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Limits {
    pub memory: Option<ByteSize>,
}

impl Limits {
    fn is_empty(&self) -> bool {
        self.memory.is_none()
    }
}

/// What a user grants on the command line. Paths are in stored form.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Grants {
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub network: bool,
    pub hosts: Vec<HostRule>,
    pub env: Vec<String>,
    pub secrets: Vec<SecretGrant>,
}

impl Grants {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn add(&mut self, more: &Self) {
        append_new(&mut self.read, &more.read);
        append_new(&mut self.write, &more.write);
        append_new(&mut self.hosts, &more.hosts);
        append_new(&mut self.env, &more.env);
        append_new(&mut self.secrets, &more.secrets);
        self.network |= more.network;
    }

    pub fn remove(&mut self, less: &Self) {
        self.read.retain(|path| !less.read.contains(path));
        self.write.retain(|path| !less.write.contains(path));
        self.hosts.retain(|host| !less.hosts.contains(host));
        self.env.retain(|name| !less.env.contains(name));
        self.secrets.retain(|secret| !less.secrets.contains(secret));
        self.network &= !less.network;
    }

    /// The words that would grant these on the command line.
    pub fn flags(&self) -> Vec<String> {
        fn each(flag: &str, values: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
            values.into_iter().flat_map(|value| [flag.to_owned(), value.to_string()]).collect()
        }
        let shown =
            |paths: &[String]| Vec::from_iter(paths.iter().map(|path| template::display(path)));
        [
            each("--allow-read", shown(&self.read)),
            each("--allow-write", shown(&self.write)),
            Vec::from_iter(self.network.then(|| "--allow-net".to_owned())),
            each("--allow-host", &self.hosts),
            each("--allow-env", &self.env),
            each("--secret", &self.secrets),
        ]
        .concat()
    }
}

impl Capabilities {
    /// No paths at all: where a source without a manifest starts.
    pub fn nothing() -> Self {
        Self { read: Some(Vec::new()), ..Self::default() }
    }

    pub fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let paths = |paths: &Vec<String>| paths.iter().try_for_each(|path| check_path(path));
        let names = |names: &Vec<String>| names.iter().try_for_each(|name| check_variable(name));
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
            limits: Limits { memory: limits.checked("memory", enough_to_start)? },
        };
        table.refuse_unknown()?;
        limits.refuse_unknown()?;
        if capabilities.write.is_some() && capabilities.filesystem != Filesystem::ReadWrite {
            let problem = Problem::new("needs `filesystem = \"read_write\"`")
                .with_hint("set that, or list the paths under `read`");
            return Err(table.locate("write", problem));
        }
        if capabilities.hosts.is_some() && capabilities.network != Network::Full {
            let problem = Problem::new("needs `network = \"full\"`, which it narrows");
            return Err(table.locate("hosts", problem.with_hint("set that, or leave out `hosts`")));
        }
        if capabilities.enforce_exec && capabilities.exec == Exec::Full {
            let problem = Problem::new("has nothing to enforce beside `exec = \"full\"`");
            return Err(
                table.locate("enforce_exec", problem.with_hint("list programs under `exec`"))
            );
        }
        Ok(capabilities)
    }

    /// The hosts that it is limited to, which may be none. `None` if it may reach any address.
    pub fn host_limit(&self) -> Option<&[HostRule]> {
        match self.network {
            Network::None => Some(&[]),
            Network::Full => self.hosts.as_deref(),
        }
    }

    /// All that it has, as the command line would give it.
    pub fn grants(&self) -> Grants {
        let owned = |paths: Vec<&str>| paths.into_iter().map(str::to_owned).collect();
        Grants {
            read: owned(self.readable()),
            write: owned(self.writable()),
            network: self.host_limit().is_none(),
            hosts: self.host_limit().unwrap_or_default().to_vec(),
            env: self.env.clone(),
            secrets: Vec::new(),
        }
    }

    /// The paths granted for reading alone.
    pub fn readable(&self) -> Vec<&str> {
        self.paths(self.read.as_deref(), Filesystem::ReadOnly)
    }

    /// The paths granted for reading and writing.
    pub fn writable(&self) -> Vec<&str> {
        self.paths(self.write.as_deref(), Filesystem::ReadWrite)
    }

    fn paths<'a>(&self, listed: Option<&'a [String]>, whole_disk_if: Filesystem) -> Vec<&'a str> {
        if self.read.is_none() && self.write.is_none() && self.filesystem == whole_disk_if {
            return vec![WHOLE_DISK];
        }
        listed.into_iter().flatten().map(String::as_str).collect()
    }

    /// A secret's host is granted with it.
    pub fn add(&mut self, grants: &Grants) {
        let mut all = self.grants();
        all.add(grants);
        let bound: Vec<_> =
            grants.secrets.iter().filter_map(|secret| secret.host.clone()).collect();
        append_new(&mut all.hosts, &bound);
        self.change_to(all);
    }

    pub fn remove(&mut self, grants: &Grants) {
        let mut rest = self.grants();
        rest.remove(grants);
        self.change_to(rest);
    }

    /// Keys whose meaning stays are left as they were written.
    fn change_to(&mut self, new: Grants) {
        let old = self.grants();
        if (&new.read, &new.write) != (&old.read, &old.write) {
            // A list narrows, so a whole disk that was implied is spelt out.
            self.read = Some(new.read);
            self.write = Some(new.write).filter(|paths| !paths.is_empty());
            self.filesystem =
                if self.write.is_some() { Filesystem::ReadWrite } else { Filesystem::ReadOnly };
        }
        if (new.network, &new.hosts) != (old.network, &old.hosts) {
            self.hosts = Some(new.hosts).filter(|hosts| !new.network && !hosts.is_empty());
            self.network =
                if new.network || self.hosts.is_some() { Network::Full } else { Network::None };
        }
        self.env = new.env;
    }
}

fn enough_to_start(memory: &ByteSize) -> Result<(), Problem> {
    match memory.0 < 1 << 20 {
        true => Err(Problem::new(format!("no program starts in {memory}"))
            .with_hint("give a unit: \"512MiB\"")),
        false => Ok(()),
    }
}

pub(crate) fn append_new<T: Clone + PartialEq>(list: &mut Vec<T>, more: &[T]) {
    for item in more {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}

pub fn check_path(path: &str) -> Result<(), Problem> {
    template::check_stored(path)?;
    let root = path.split('/').next().unwrap_or_default();
    if !path.starts_with('/') && !["~", WORKSPACE, DATA].contains(&root) {
        return Err(Problem::new(format!("`{path}` does not say where it starts"))
            .with_hint("start it with /, ~/, {workspace} or {data}"));
    }
    if path.split('/').any(|part| part == "..") {
        return Err(Problem::new(format!("`{path}` has a `..` in it, which hides where it leads"))
            .with_hint("name the folder directly"));
    }
    Ok(())
}

/// The programs that an addon says it starts. Only `enforce_exec` holds it to that.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Exec {
    #[default]
    None,
    Full,
    Only(Vec<String>),
}

impl Exec {
    pub fn allows_any(&self) -> bool {
        match self {
            Self::None => false,
            Self::Full => true,
            Self::Only(programs) => !programs.is_empty(),
        }
    }
}

impl FromValue for Exec {
    fn from_value(value: &Value) -> Result<Self, Problem> {
        match value.as_str() {
            Some("none") => Ok(Self::None),
            Some("full") => Ok(Self::Full),
            None if value.is_array() => Vec::from_value(value).map(Self::Only),
            _ => Err(Problem::not_one_of(value, &["none", "full"])
                .with_hint("use one of those, or list programs: [\"git\"]")),
        }
    }
}

impl Serialize for Exec {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::None => to.serialize_str("none"),
            Self::Full => to.serialize_str("full"),
            Self::Only(programs) => programs.serialize(to),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ByteSize(pub u64);

const UNITS: [(&str, u64); 7] = [
    ("GiB", 1 << 30),
    ("MiB", 1 << 20),
    ("GB", 1_000_000_000),
    ("MB", 1_000_000),
    ("KiB", 1 << 10),
    ("KB", 1000),
    ("B", 1),
];

impl FromValue for ByteSize {
    fn from_value(value: &Value) -> Result<Self, Problem> {
        let parse = |text: &str| {
            let digits = text.bytes().take_while(u8::is_ascii_digit).count();
            let unit = Some(text[digits..].trim()).filter(|unit| !unit.is_empty()).unwrap_or("B");
            let (_, scale) = UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit))?;
            text[..digits].parse::<u64>().ok()?.checked_mul(*scale)
        };
        let bytes = value.as_u64().or_else(|| parse(value.as_str()?.trim()));
        bytes.filter(|bytes| *bytes > 0).map(Self).ok_or_else(|| {
            Problem::new("not a size above zero")
                .with_hint("write a whole number and a unit, such as \"512MiB\" or \"2GiB\"")
        })
    }
}

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let exact = UNITS.into_iter().find(|(_, scale)| self.0.is_multiple_of(*scale));
        let (unit, scale) = exact.unwrap_or(("B", 1));
        write!(f, "{}{unit}", self.0 / scale)
    }
}

impl Serialize for ByteSize {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::Document;

    fn parse(text: &str) -> Result<Capabilities, Problem> {
        Capabilities::read(Document::toml(text.as_bytes())?.root())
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
            let capabilities = parse(text).unwrap();
            assert_eq!((capabilities.readable(), capabilities.writable()), (readable, writable));
        }
    }

    #[test]
    fn command_line_grants_take_nothing_away() {
        let mut whole_disk = parse("").unwrap();
        whole_disk.add(&Grants { write: vec!["/p".into()], ..Grants::default() });
        assert_eq!((whole_disk.readable(), whole_disk.writable()), (vec!["/"], vec!["/p"]));
        assert_eq!(whole_disk.filesystem, Filesystem::ReadWrite);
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
