use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, SystemTime};

use stockade_sandbox::Access::{self, Read, Write};
use stockade_sandbox::{Confinement, PathRule};
use tempfile::TempDir;

use crate::UserContext;
use crate::guarded::GuardedPaths;

/// A user's home, `user`, beside an addon's HOME, `addon`.
struct Homes(TempDir);

impl Homes {
    fn with(files: &[&str]) -> Self {
        let homes = Self(tempfile::tempdir().unwrap());
        for folder in ["user", "addon"] {
            fs::create_dir(homes.path(folder)).unwrap();
        }
        for file in files {
            homes.write(file, file);
        }
        homes
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(path)
    }

    fn write(&self, path: &str, content: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn set_modified(&self, path: &str, time: SystemTime) {
        fs::File::open(self.path(path)).unwrap().set_modified(time).unwrap();
    }

    fn has(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    fn launch(&self, grants: &[(&str, Access)]) {
        let home = self.path("user");
        let user = UserContext::new(&home, home.clone(), BTreeMap::new()).unwrap();
        let rule = |(path, access): &(&str, Access)| PathRule::new(self.path(path), *access);
        let grants: Vec<_> = grants.iter().map(rule).collect();
        let confinement = Confinement { paths: grants.clone(), ..Confinement::default() };
        let guarded = GuardedPaths::new(&user, &[]);
        super::prepare(&user, &guarded, &grants, &confinement, &self.path("addon")).unwrap();
    }

    /// Runs git with the addon's HOME, and returns what it prints.
    fn git(&self, words: &[&str]) -> String {
        let mut git = Command::new("git");
        git.env_clear().env("HOME", self.path("addon")).env("GIT_CONFIG_NOSYSTEM", "1");
        let output = git.current_dir(self.path("addon")).args(words).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }
}

#[test]
fn a_granted_path_appears_until_its_grant_is_gone() {
    let homes = Homes::with(&["user/.kube/config", "user/.kube/other"]);
    homes.launch(&[("user/.kube/config", Read)]);
    assert_eq!(homes.read("addon/.kube/config"), "user/.kube/config");
    assert!(!homes.has("addon/.kube/other"));

    homes.launch(&[]);
    assert!(!homes.has("addon/.kube/config"));
    assert!(homes.has("user/.kube/config"));
}

#[test]
fn a_grant_that_widens_or_narrows_moves_its_link() {
    let homes = Homes::with(&["user/.kube/config", "user/.kube/other"]);
    homes.launch(&[("user/.kube/config", Read)]);
    homes.launch(&[("user/.kube", Write)]);
    homes.write("addon/.kube/new", "saved");
    assert_eq!(homes.read("user/.kube/new"), "saved");

    homes.launch(&[("user/.kube/config", Read)]);
    assert_eq!(homes.read("addon/.kube/config"), "user/.kube/config");
    assert!(!homes.has("addon/.kube/other"));
}

#[test]
fn a_dotfile_that_is_a_link_appears_under_both_names() {
    let homes = Homes::with(&["user/dotfiles/npmrc"]);
    symlink("dotfiles/npmrc", homes.path("user/.npmrc")).unwrap();
    homes.launch(&[("user/dotfiles/npmrc", Read)]);
    assert_eq!(homes.read("addon/.npmrc"), "user/dotfiles/npmrc");
    assert_eq!(homes.read("addon/dotfiles/npmrc"), "user/dotfiles/npmrc");
}

#[test]
fn so_does_a_link_inside_a_hidden_folder() {
    for place in [".kube/config", ".config/tool", ".config/tool/settings"] {
        let homes = Homes::with(&["user/dotfiles/real"]);
        let link = homes.path(&format!("user/{place}"));
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        symlink(homes.path("user/dotfiles/real"), link).unwrap();
        homes.launch(&[("user/dotfiles/real", Read)]);
        assert_eq!(homes.read(&format!("addon/{place}")), "user/dotfiles/real");
    }
}

#[test]
fn a_shared_folder_stays_the_addons_and_follows_the_users_entries() {
    let homes = Homes::with(&["user/.config/kept", "user/.config/removed"]);
    homes.launch(&[("user/.config", Read)]);
    homes.write("addon/.config/own", "state");
    assert!(!homes.has("user/.config/own"));
    assert!(homes.has("addon/.config/removed"));

    fs::remove_file(homes.path("user/.config/removed")).unwrap();
    homes.launch(&[("user/.config", Read)]);
    assert_eq!(homes.read("addon/.config/kept"), "user/.config/kept");
    assert!(!homes.has("addon/.config/removed"));
}

#[test]
fn a_write_grant_takes_in_what_the_addon_had_stored_and_replaces_nothing() {
    let homes = Homes::with(&["user/.tool/both", "addon/.tool/both", "addon/.tool/own"]);
    homes.launch(&[("user/.tool", Read)]);
    assert!(!homes.has("user/.tool/own"));

    homes.write("addon/.tool/later", "the addon's");
    homes.write("user/.tool/later", "the user's");
    homes.launch(&[("user/.tool", Write)]);
    homes.write("addon/.tool/new", "saved");
    assert_eq!(homes.read("user/.tool/new"), "saved");
    assert_eq!(homes.read("user/.tool/own"), "addon/.tool/own");
    assert_eq!(homes.read("user/.tool/both"), "user/.tool/both");
    assert_eq!(homes.read("user/.tool/later"), "the user's");
    assert_eq!(homes.read("addon/.tool.before-grant/later"), "the addon's");
}

#[test]
fn a_write_grant_of_gits_folder_gets_no_file_of_stockades() {
    let homes = Homes::with(&["user/.config/git/ignore"]);
    homes.write("user/.gitconfig", "[user]\nname = Ann\n");
    homes.launch(&[]);
    assert!(homes.has("addon/.config/git/config"));
    homes.launch(&[("user/.config/git", Write)]);
    assert!(homes.has("addon/.config/git/ignore"));
    assert!(!homes.has("user/.config/git/config"));
}

#[test]
fn a_link_in_a_granted_folder_shows_no_name_behind_it() {
    let homes = Homes::with(&["closed/name", "user/.tool/real/name"]);
    symlink(homes.path("closed"), homes.path("user/.tool/link")).unwrap();
    homes.write("addon/.tool/link/own", "");
    homes.write("addon/.tool/real/own", "");
    homes.launch(&[("user/.tool", Read)]);
    assert!(homes.path("addon/.tool/real/name").is_symlink());
    assert!(homes.path("addon/.tool/link").is_symlink());
    assert!(!homes.has("addon/.tool/link.before-grant/name"));
}

#[test]
fn the_addons_own_file_is_set_aside_however_often_it_replaces_the_link() {
    let homes = Homes::with(&["user/.token", "addon/.token"]);
    for round in 0..110 {
        homes.launch(&[("user/.token", Read)]);
        assert_eq!(homes.read("addon/.token"), "user/.token");
        homes.write("addon/.token.new", &round.to_string());
        fs::rename(homes.path("addon/.token.new"), homes.path("addon/.token")).unwrap();
    }
    assert_eq!(homes.read("addon/.token.before-grant"), "addon/.token");
    assert_eq!(homes.read("addon/.token.before-grant-100"), "108");
}

#[test]
fn a_file_saved_over_its_link_reaches_only_a_writable_file_that_has_not_changed_since() {
    let after_saving = |access, edited_at: SystemTime| {
        let homes = Homes::with(&["user/.token"]);
        homes.launch(&[("user/.token", access)]);
        // A restored backup is older than the file that it replaces.
        homes.write("addon/.token.new", "saved");
        homes.set_modified("addon/.token.new", SystemTime::UNIX_EPOCH);
        fs::rename(homes.path("addon/.token.new"), homes.path("addon/.token")).unwrap();
        homes.set_modified("user/.token", edited_at);
        homes.launch(&[("user/.token", access)]);
        homes
    };
    let hour = Duration::from_secs(3600);
    let homes = after_saving(Write, SystemTime::now() - hour);
    assert_eq!(homes.read("user/.token"), "saved");
    assert_eq!(homes.read("addon/.token.before-save"), "user/.token");

    for (access, edited_at) in [(Write, SystemTime::now() + hour), (Read, SystemTime::now() - hour)]
    {
        let homes = after_saving(access, edited_at);
        assert_eq!(homes.read("user/.token"), "user/.token");
        assert_eq!(homes.read("addon/.token.before-grant"), "saved");
    }
}

#[test]
fn links_and_a_record_that_the_addon_planted_change_nothing_outside_its_home() {
    let homes = Homes::with(&["user/.kube/config", "outside/file"]);
    homes.write("user/.gitconfig", "[user]\nname = Ann\n");
    symlink("file", homes.path("outside/link")).unwrap();
    for name in ["addon/.kube", "addon/.config", "addon/way"] {
        symlink(homes.path("outside"), homes.path(name)).unwrap();
    }
    let record = format!("../outside/link\0way/link\0{}", homes.path("outside/link").display());
    homes.write("outside/record", &record);
    fs::hard_link(homes.path("outside/record"), homes.path("addon/.stockade-links")).unwrap();

    homes.launch(&[("user/.kube/config", Read)]);
    assert_eq!(homes.read("addon/.kube/config"), "user/.kube/config");
    assert_eq!(homes.read("outside/record"), record);
    assert!(homes.has("outside/link"));
    assert_eq!(fs::read_dir(homes.path("outside")).unwrap().count(), 3);
}

#[test]
fn git_gets_the_users_identity_and_no_other_setting() {
    let homes = Homes::with(&[]);
    let settings = "[user]\nname = Ann \\\"A\\\\B\\\"\nemail = ann@example.org\nsigningkey = key\n";
    homes.write("user/.gitconfig", settings);
    homes.launch(&[]);
    let listing = "user.name=Ann \"A\\B\"\nuser.email=ann@example.org";
    assert_eq!(homes.git(&["config", "--list"]), listing);

    homes.write("user/.gitconfig", "[user]\nname = Bob\n");
    homes.launch(&[]);
    assert_eq!(homes.git(&["config", "--list"]), "user.name=Bob");

    fs::remove_file(homes.path("user/.gitconfig")).unwrap();
    homes.launch(&[]);
    assert_eq!(homes.git(&["config", "--list"]), "");
}

#[test]
fn an_identity_that_the_addon_sets_stays() {
    let homes = Homes::with(&[]);
    homes.write("user/.gitconfig", "[user]\nname = Ann\n");
    homes.launch(&[]);
    homes.git(&["config", "--global", "user.name", "Robot"]);
    homes.launch(&[]);
    assert_eq!(homes.git(&["config", "user.name"]), "Robot");
}

#[test]
fn the_identity_is_the_users_for_the_granted_repository_and_never_the_repositorys_own() {
    let homes = Homes::with(&[]);
    let settings =
        "[user]\nemail = home@example.org\n[includeIf \"gitdir:~/work/\"]\npath = .work\n";
    homes.write("user/.gitconfig", settings);
    homes.write("user/.work", "[user]\nemail = work@example.org\n");
    homes.git(&["init", "../user/work"]);
    homes.git(&["-C", "../user/work", "config", "user.email", "local@example.org"]);

    homes.launch(&[("user/work", Write)]);
    assert_eq!(homes.git(&["config", "user.email"]), "work@example.org");
    homes.launch(&[]);
    assert_eq!(homes.git(&["config", "user.email"]), "home@example.org");
}
