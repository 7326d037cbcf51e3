//! An oracle can write a file's content over its own command line, which `/proc` shows to all.

use stockade_launch::Account;

use crate::Requester;

/// Whether `/proc` hides one account's processes from another.
pub fn proc_is_hidden() -> bool {
    exempt_groups(&mounts()).is_some()
}

pub(crate) fn is_hidden_from(requester: &Requester) -> bool {
    let account = Account::numbered(requester.uid);
    let is_member = |gid: &u32| {
        *gid == requester.gid || account.as_ref().is_some_and(|one| one.is_listed_in_group(*gid))
    };
    // A process in another PID namespace has another `/proc`, about which nothing is known.
    !requester.can_bypass_console
        && requester.pid != 0
        && exempt_groups(&mounts()).is_some_and(|groups| !groups.iter().any(is_member))
}

fn mounts() -> String {
    String::from_utf8_lossy(&std::fs::read("/proc/self/mountinfo").unwrap_or_default()).into_owned()
}

/// The groups that still see every process. `None` if some mount shows them to everyone.
fn exempt_groups(mounts: &str) -> Option<Vec<u32>> {
    let whole = mounts.lines().filter_map(|line| {
        let (mount, filesystem) = line.split_once(" - proc ")?;
        (mount.split(' ').nth(3)? == "/").then(|| filesystem.rsplit(' ').next())?
    });
    let exempt = |options: &str| {
        let option = |name| options.split(',').find_map(|option| option.strip_prefix(name));
        option("hidepid=").filter(|mode| !matches!(*mode, "0" | "off"))?;
        option("gid=").map_or(Some(0), |gid| gid.parse().ok())
    };
    whole.map(exempt).collect::<Option<Vec<_>>>().filter(|groups| !groups.is_empty())
}

#[cfg(test)]
mod tests {
    use super::exempt_groups;

    #[test]
    fn one_open_mount_is_enough_to_see_by() {
        let mount =
            |root, options| format!("22 1 0:5 {root} /proc rw shared:1 - proc proc {options}\n");
        let hidden = mount("/", "rw,gid=44,hidepid=invisible");
        assert_eq!(exempt_groups(&(hidden.clone() + &mount("/sys", "rw"))), Some(vec![44]));
        assert_eq!(exempt_groups(&mount("/", "rw,hidepid=2")), Some(vec![0]));
        assert_eq!(exempt_groups(&(hidden + &mount("/", "rw"))), None);
        assert_eq!(exempt_groups(""), None);
    }
}
