//! The system's accounts.

use std::fs;
use std::path::PathBuf;

use nix::unistd::User;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Account {
    pub name: String,
    pub uid: u32,
    pub home: PathBuf,
}

impl Account {
    pub fn current() -> Option<Self> {
        Self::numbered(rustix::process::geteuid().as_raw())
    }

    /// `/etc/passwd` is quicker to read, but lacks the users of macOS and of a directory service.
    pub fn numbered(uid: u32) -> Option<Self> {
        Self::all().find(|account| account.uid == uid).or_else(|| {
            let User { name, dir, .. } = User::from_uid(uid.into()).ok()??;
            Some(Self { name, uid, home: dir })
        })
    }

    /// From a name or a number.
    pub fn uid_of(account: &str) -> Option<u32> {
        account.parse().ok().or_else(|| Some(User::from_name(account).ok()??.uid.as_raw()))
    }

    pub fn is_listed_in_group(&self, gid: u32) -> bool {
        records("/etc/group").iter().any(|fields| {
            matches!(&fields[..], [_, _, number, members]
                if number.parse() == Ok(gid) && members.split(',').any(|name| name == self.name))
        })
    }

    fn all() -> impl Iterator<Item = Self> {
        records("/etc/passwd").into_iter().filter_map(|fields| match &fields[..] {
            [name, _, uid, _, _, home, ..] => {
                Some(Self { name: name.clone(), uid: uid.parse().ok()?, home: home.into() })
            }
            _ => None,
        })
    }
}

fn records(path: &str) -> Vec<Vec<String>> {
    let bytes = fs::read(path).unwrap_or_default();
    let fields = |line: &str| line.split(':').map(str::to_owned).collect();
    String::from_utf8_lossy(&bytes).lines().map(fields).collect()
}
