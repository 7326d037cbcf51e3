//! Finds out whether `/proc` hides the console's processes from an agent.
//!
//! An oracle can write a file's content over its own command line. `/proc` shows a command line to
//! every account, unless `/proc` is mounted with `hidepid`.

use std::fs;

use stockade_launch::Account;

use crate::requester::Requester;

/// Whether `/proc` hides each account's processes from the other accounts.
pub fn is_proc_hidden() -> bool {
    exempt_groups(&read_mountinfo()).is_some()
}

pub(crate) fn is_hidden_from(requester: &Requester) -> bool {
    // A process in another PID namespace has another `/proc`, about which nothing is known.
    if requester.can_bypass_console || requester.pid == 0 {
        return false;
    }
    let Some(groups) = exempt_groups(&read_mountinfo()) else { return false };
    let account = Account::numbered(requester.uid);
    let is_member = |gid: u32| {
        gid == requester.gid
            || account.as_ref().is_some_and(|account| account.is_listed_in_group(gid))
    };
    !groups.into_iter().any(is_member)
}

fn read_mountinfo() -> String {
    String::from_utf8_lossy(&fs::read("/proc/self/mountinfo").unwrap_or_default()).into_owned()
}

/// The groups whose members still see every process. Returns `None` if any mount of `/proc` shows
/// every process to everyone, or if no mount is found.
fn exempt_groups(mountinfo: &str) -> Option<Vec<u32>> {
    let mut groups = Vec::new();
    for options in mountinfo.lines().filter_map(proc_mount_options) {
        groups.push(exempt_group(options)?);
    }
    if groups.is_empty() { None } else { Some(groups) }
}

/// The file system's options in a line of `mountinfo`, if the line mounts the whole of `/proc`.
fn proc_mount_options(line: &str) -> Option<&str> {
    let (mount, filesystem) = line.split_once(" - proc ")?;
    let mounted_root = mount.split(' ').nth(3)?;
    if mounted_root == "/" { filesystem.rsplit(' ').next() } else { None }
}

/// The group that one mount exempts from `hidepid`, or `None` if the mount hides nothing.
fn exempt_group(options: &str) -> Option<u32> {
    let value_of = |prefix| options.split(',').find_map(|option| option.strip_prefix(prefix));
    if matches!(value_of("hidepid="), None | Some("0" | "off")) {
        return None;
    }
    match value_of("gid=") {
        Some(gid) => gid.parse().ok(),
        // The kernel exempts root's group by default.
        None => Some(0),
    }
}

#[cfg(test)]
mod tests {
    use super::exempt_groups;

    #[test]
    fn one_mount_without_hidepid_shows_every_process() {
        let mount =
            |root, options| format!("22 1 0:5 {root} /proc rw shared:1 - proc proc {options}\n");
        let hidden = mount("/", "rw,gid=44,hidepid=invisible");
        assert_eq!(exempt_groups(&(hidden.clone() + &mount("/sys", "rw"))), Some(vec![44]));
        assert_eq!(exempt_groups(&mount("/", "rw,hidepid=2")), Some(vec![0]));
        assert_eq!(exempt_groups(&(hidden + &mount("/", "rw"))), None);
        assert_eq!(exempt_groups(""), None);
    }
}
