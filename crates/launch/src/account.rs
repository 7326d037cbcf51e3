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

    /// Looks an account up by its number.
    pub fn numbered(uid: u32) -> Option<Self> {
        // Reading `/etc/passwd` is quicker than asking the C library, but the file lacks the users
        // of macOS and of a directory service.
        if let Some(account) = Self::in_passwd_file().find(|account| account.uid == uid) {
            return Some(account);
        }
        let User { name, dir, .. } = User::from_uid(uid.into()).ok()??;
        Some(Self { name, uid, home: dir })
    }

    /// Finds the number of an account that is given by its name or its number.
    pub fn uid_of(account: &str) -> Option<u32> {
        if let Ok(uid) = account.parse() {
            return Some(uid);
        }
        let user = User::from_name(account).ok()??;
        Some(user.uid.as_raw())
    }

    /// Whether `/etc/group` lists the account as a member of this group.
    pub fn is_listed_in_group(&self, gid: u32) -> bool {
        records("/etc/group").iter().any(|fields| {
            let [_name, _password, number, members] = &fields[..] else { return false };
            number.parse() == Ok(gid) && members.split(',').any(|member| member == self.name)
        })
    }

    fn in_passwd_file() -> impl Iterator<Item = Self> {
        records("/etc/passwd").into_iter().filter_map(|fields| {
            let [name, _password, uid, _gid, _comment, home, ..] = &fields[..] else { return None };
            Some(Self { name: name.clone(), uid: uid.parse().ok()?, home: home.into() })
        })
    }
}

/// Reads a file whose lines are fields joined by `:`. A file that cannot be read has no records.
fn records(path: &str) -> Vec<Vec<String>> {
    let bytes = fs::read(path).unwrap_or_default();
    let fields = |line: &str| line.split(':').map(str::to_owned).collect();
    String::from_utf8_lossy(&bytes).lines().map(fields).collect()
}
