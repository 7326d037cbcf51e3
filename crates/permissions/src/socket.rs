//! The Unix sockets whose services run commands, or sign, for whoever connects.

use std::path::{Path, PathBuf};

/// Every socket below these belongs to the user's session or to a manager of the machine.
const FOLDERS: &[&str] = &["/run/user", "/var/run/user"];

/// The names of such services, as they appear in the name of a socket or of a folder above it.
const SERVICES: &[&str] = &[
    // Containers and virtual machines
    "buildkit",
    "buildkitd",
    "colima",
    "containerd",
    "crio",
    "docker",
    "dockershim",
    "incus",
    "libvirt",
    "lima",
    "lxc",
    "lxd",
    "orbstack",
    "podman",
    // The machine's and the session's managers
    "dbus",
    "launchd",
    "snapd",
    "systemd",
    // Agents that hold keys
    "1password",
    "gnupg",
    "gpg",
    "keyring",
    "ssh",
    // Displays
    "hypr",
    "i3",
    "ice",
    "sway",
    "wayland",
    "x11",
    // Terminals and editors that take commands
    "emacs",
    "kitty",
    "nvim",
    "screen",
    "screens",
    "tmux",
    "uscreens",
    "vscode",
    "wezterm",
    "zellij",
];

/// The variables that name such a socket, wherever it is.
pub const NAMING_VARIABLES: &[&str] = &[
    "BUILDKIT_HOST",
    "CONTAINERD_ADDRESS",
    "CONTAINER_HOST",
    "DBUS_SESSION_BUS_ADDRESS",
    "DBUS_SYSTEM_BUS_ADDRESS",
    "DOCKER_HOST",
    "GPG_AGENT_INFO",
    "I3SOCK",
    "KITTY_LISTEN_ON",
    "NVIM",
    "SSH_AUTH_SOCK",
    "SWAYSOCK",
    "TMUX",
    "VSCODE_IPC_HOOK_CLI",
    "WAYLAND_DISPLAY",
    "XDG_RUNTIME_DIR",
];

/// Whether connecting to this socket is as good as being the user, as far as its path shows. The
/// path may be real or in stored form.
pub fn hands_over_account(path: &Path) -> bool {
    if FOLDERS.iter().any(|folder| path.starts_with(folder)) {
        return true;
    }
    let text = path.to_string_lossy().to_ascii_lowercase();
    text.split(|character: char| !character.is_ascii_alphanumeric()).any(is_service)
}

/// Whether the word is a service's name, or that and a number, as in `emacs1000`.
fn is_service(word: &str) -> bool {
    let without_number = word.trim_end_matches(|character: char| character.is_ascii_digit());
    SERVICES.contains(&word) || SERVICES.contains(&without_number)
}

/// Finds the path in the value of one of the [`NAMING_VARIABLES`], such as `unix:///a/b`,
/// `unix:path=/a/b,guid=1` or `/a/b,7,0`.
pub fn path_in_variable(value: &str) -> Option<PathBuf> {
    let prefixes = ["unix://", "unix:path=", "unix:"];
    let address = prefixes.iter().find_map(|prefix| value.strip_prefix(prefix)).unwrap_or(value);
    let path = address.split([',', ';', ':']).next()?;
    path.starts_with('/').then(|| PathBuf::from(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn managers_agents_and_displays_hand_over_the_account() {
        for path in [
            "/var/run/docker.sock",
            "~/.docker/run/docker.sock",
            "/run/podman/podman.sock",
            "/run/k3s/containerd/containerd.sock",
            "/run/dbus/system_bus_socket",
            "/run/systemd/private",
            "/run/user/1000/anything",
            "/tmp/ssh-XXXXabcd/agent.123",
            "~/.gnupg/S.gpg-agent",
            "/tmp/.X11-unix/X0",
            "/mnt/wslg/runtime-dir/wayland-0",
            "/tmp/tmux-1000/default",
            "/tmp/emacs1000/server",
            "/run/libvirt/libvirt-sock",
        ] {
            assert!(hands_over_account(Path::new(path)), "{path}");
        }
    }

    #[test]
    fn a_database_does_not() {
        for path in [
            "/run/postgresql/.s.PGSQL.5432",
            "/var/run/mysqld/mysqld.sock",
            "/run/redis/redis-server.sock",
            "/run/users.sock",
            "{workspace}/screenshots/service.sock",
        ] {
            assert!(!hands_over_account(Path::new(path)), "{path}");
        }
    }

    #[test]
    fn a_variable_names_a_path_in_several_ways() {
        for value in ["/a/b", "unix:///a/b", "unix:path=/a/b,guid=1", "/a/b,7,0", "/a/b:0:1"] {
            assert_eq!(path_in_variable(value), Some("/a/b".into()), "{value}");
        }
        for value in ["", "wayland-0", "tcp://host:2375", "unix:abstract=/a/b"] {
            assert_eq!(path_in_variable(value), None, "{value}");
        }
    }
}
