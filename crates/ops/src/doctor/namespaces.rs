//! Why this machine gives trees no namespaces, and what would change that.

use std::fs;
use std::path::Path;

use stockade_diagnostics::text;
use stockade_launch::UserContext;

const APPARMOR_PROFILE: &str = "/etc/apparmor.d/stockade-local";

/// What stands in the way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Obstacle {
    Variable,
    NoLandlock,
    /// Ubuntu allows namespaces only to programs that have a profile.
    AppArmor,
    /// A kernel setting forbids them. This is the setting, with the value that would allow them.
    Setting(&'static str),
    OuterSandbox,
}

impl Obstacle {
    pub(super) fn find(user: &UserContext, landlock_abi: u32) -> Self {
        let is_set = |name: &str, value: &str| {
            let setting = fs::read_to_string(Path::new("/proc/sys").join(name));
            setting.is_ok_and(|setting| setting.trim() == value)
        };
        if user.variable("STOCKADE_NAMESPACES").is_some_and(|value| value != "on") {
            Self::Variable
        } else if landlock_abi == 0 {
            Self::NoLandlock
        } else if is_set("user/max_user_namespaces", "0") {
            Self::Setting("user.max_user_namespaces=15000")
        } else if is_set("kernel/unprivileged_userns_clone", "0") {
            Self::Setting("kernel.unprivileged_userns_clone=1")
        } else if is_set("kernel/apparmor_restrict_unprivileged_userns", "1") && !is_container() {
            Self::AppArmor
        } else {
            Self::OuterSandbox
        }
    }

    /// Returns the cause, and then the remedy with its cost, a line for each.
    pub(super) fn advice(self, executable: &Path) -> Vec<String> {
        let wider_kernel = "more of the kernel is then open to";
        match self {
            Self::Variable => vec!["STOCKADE_NAMESPACES rules them out; unset it".to_owned()],
            Self::NoLandlock => vec!["they are used only on top of Landlock".to_owned()],
            Self::Setting(setting) => vec![
                "a kernel setting forbids them; this allows them:".to_owned(),
                format!("echo {setting} | sudo tee /etc/sysctl.d/60-userns.conf && sudo sysctl --system"),
                format!("its cost: {wider_kernel} every program on this machine"),
            ],
            Self::AppArmor => match apparmor_command(executable) {
                Some(command) => vec![
                    "AppArmor allows them only to programs with a profile; this adds one:".to_owned(),
                    command,
                    format!(
                        "its cost: {wider_kernel} whatever can run or replace that file, \
                         though not to confined extensions"
                    ),
                ],
                None => vec![
                    "AppArmor allows them only to programs with a profile, and none can name this \
                     path; move Stockade to /usr/local/bin, or install its Debian package"
                        .to_owned(),
                ],
            },
            Self::OuterSandbox => vec![
                "the container or sandbox that Stockade runs in forbids them. Docker allows them with:"
                    .to_owned(),
                "--security-opt seccomp=unconfined --security-opt apparmor=unconfined \
                 --security-opt systempaths=unconfined"
                    .to_owned(),
                format!("its cost: {wider_kernel} everything in that container"),
            ],
        }
    }
}

fn is_container() -> bool {
    ["/.dockerenv", "/run/.containerenv"].iter().any(|mark| Path::new(mark).exists())
}

/// Returns `None` for a path that a profile would read as a pattern, or as more than a path.
fn apparmor_command(executable: &Path) -> Option<String> {
    let path = executable.to_str()?;
    if !path.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+ ".contains(c)) {
        return None;
    }
    let profile = format!(
        "abi <abi/4.0>, profile stockade-local \"{path}\" flags=(unconfined) {{ userns, }}"
    );
    let echo = text::command_line(["echo", &profile]);
    Some(format!(
        "{echo} | sudo tee {APPARMOR_PROFILE} && sudo apparmor_parser -r {APPARMOR_PROFILE}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_profile_names_the_executable_and_no_pattern() {
        let advice = Obstacle::AppArmor.advice("/home/me/.cargo/bin/stockade".as_ref());
        assert_eq!(
            advice[1],
            "echo 'abi <abi/4.0>, profile stockade-local \"/home/me/.cargo/bin/stockade\" \
             flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/stockade-local \
             && sudo apparmor_parser -r /etc/apparmor.d/stockade-local"
        );
        assert!(advice[2].starts_with("its cost"));
        for path in ["/opt/**", "/a\" /b", "/a'; id; '", "/@{HOME}/stockade"] {
            assert_eq!(apparmor_command(path.as_ref()), None, "{path}");
        }
    }
}
