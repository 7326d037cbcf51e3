//! What appears in an addon's HOME: the granted parts of the user's home, and git's identity.

use crate::{ADDONS, Shorthand, arg, for_each_user, world};

#[test]
fn a_granted_dotfile_appears_in_home_and_leaves_with_its_grant() {
    for_each_user(|w| {
        w.write("~/.kube/config", "clusters");
        w.write("~/.kube/token", "secret");
        w.write("~/dotfiles/aws/config", "region");
        w.symlink("~/.aws", "dotfiles/aws");
        w.add_mock("m", "--allow-read ~/.kube/config --allow-write ~/.aws");
        let mut client = w.serve("");
        let home = client.text("m__env", arg("HOME"));
        assert_eq!(client.text("m__read", arg(format!("{home}/.kube/config"))), "clusters");
        client.refused("m__write", arg(format!("{home}/.kube/config")), "Permission denied");
        client.refused("m__read", arg(format!("{home}/.kube/token")), "No such file");
        client.text("m__write", arg(format!("{home}/.kube/cache")));
        client.text("m__write", arg(format!("{home}/.aws/config")));
        assert_eq!(w.read("~/dotfiles/aws/config"), "written");
        assert!(!w.path("~/.kube/cache").exists());

        w.run("addon disallow m --allow-read ~/.kube/config").ok();
        client.refused("m__read", arg(format!("{home}/.kube/config")), "No such file");
        assert_eq!(client.text("m__read", arg(format!("{home}/.kube/cache"))), "written");
        w.run("addon remove m --purge -y").ok();
        assert_eq!(w.read("~/dotfiles/aws/config"), "written");
    });
}

#[test]
fn an_addon_that_reads_the_login_of_aws_can_keep_its_log_beside_it() {
    let w = world();
    w.write("~/.aws/credentials", "a login");
    w.add_mock("m", "--allow-read ~/.aws");
    let mut client = w.serve("");
    let home = client.text("m__env", arg("HOME"));
    assert_eq!(client.text("m__read", arg(format!("{home}/.aws/credentials"))), "a login");
    client.refused("m__write", arg(format!("{home}/.aws/credentials")), "Permission denied");
    client.text("m__write", arg(format!("{home}/.aws/log")));
    assert!(!w.path("~/.aws/log").exists());
}

#[test]
fn a_grant_sets_aside_what_the_addon_had_stored_in_its_place() {
    let w = world();
    w.write("~/.toolrc", "the user's");
    w.add_mock("m", "");
    let own = w.expand(&format!("{ADDONS}/data/m/.toolrc"));
    w.run(&format!("call m__write text={own}")).ok();
    w.run("addon allow m --allow-read ~/.toolrc -y").ok();
    w.run(&format!("call m__read text={own}")).ok().says("the user's");
    assert_eq!(w.read(&format!("{own}.before-grant")), "written");
}

#[test]
fn a_link_planted_in_home_leads_stockade_nowhere() {
    let w = world();
    w.write("~/.kube/config", "clusters");
    w.write("~/.gitconfig", "[user]\nname = Tess");
    w.write("~/victim/config", "precious");
    w.add_mock("m", "");
    let home = format!("{ADDONS}/data/m");
    let _ = std::fs::remove_dir_all(w.path(&format!("{home}/.config/git")));
    w.symlink(&format!("{home}/.kube"), "~/victim");
    w.symlink(&format!("{home}/.config/git"), "~/victim");
    w.run("addon allow m --allow-read ~/.kube/config -y").ok();
    w.run(&format!("call m__read text={home}/.kube/config")).ok().says("clusters");
    assert_eq!(w.read("~/victim/config"), "precious");
    assert_eq!(std::fs::read_dir(w.path("~/victim")).unwrap().count(), 1);
}

#[test]
fn git_knows_the_users_name_and_none_of_their_other_settings() {
    let w = world();
    let settings = "[user]\nname = \"Tess \\\"T\\\" Tëster\"\nemail = tess@example.org\n\
                    [http]\nextraHeader = a-token";
    w.write("~/.gitconfig", settings);
    w.run("run -- git var GIT_AUTHOR_IDENT").ok().says("Tess \"T\" Tëster <tess@example.org>");
    w.run("run -- git config --list").ok().never_says("a-token");
    w.run("run --allow-read ~/.gitconfig -- git config --list").ok().says("a-token");
}

#[test]
fn a_file_that_is_saved_by_renaming_reaches_the_granted_file_unless_that_is_protected() {
    let w = world();
    let save = "'text=sh\n-c\ncd; sleep 0.02; echo new > draft; mv draft .toolrc'";
    for (addon, grants, expected) in [
        ("reader", "--allow-read ~/.toolrc", "the old text"),
        ("protected", "--allow-write ~/.toolrc --protect ~/.toolrc", "the old text"),
        ("writer", "--allow-write ~/.toolrc", "new\n"),
    ] {
        w.write("~/.toolrc", "the old text");
        w.add_mock(addon, grants);
        w.run(&format!("call {addon}__exec {save}")).ok();
        w.run(&format!("call {addon}__read text={ADDONS}/data/{addon}/.toolrc"))
            .ok()
            .says(expected);
        assert_eq!(w.read("~/.toolrc"), expected);
    }
}

#[test]
fn what_a_run_saves_by_renaming_reaches_the_granted_file() {
    let w = world();
    w.write("~/.toolrc", "old");
    let edit = "sh -c 'cd; sleep 0.02; sed s/old/new/ .toolrc > .draft; mv -f .draft .toolrc'";
    w.run(&format!("run --allow-read ~/.toolrc -- {edit}")).ok();
    assert_eq!(w.read("~/.toolrc"), "old");
    w.run(&format!("run --allow-write ~/.toolrc -- {edit}")).ok();
    assert_eq!(w.read("~/.toolrc"), "new");
}

#[test]
fn a_run_says_when_its_work_is_lost_with_its_home() {
    let w = world();
    w.run("run -- touch made").ok().says("are deleted: add `--allow-write .`");
    w.run("run --allow-write . -- touch made").ok().never_says("warning");
    w.run("run -- cat made").exits(1).says("--allow-read");
    w.run("run -- sh -c 'touch .state; exit 3'").exits(3).never_says("warning");

    w.write("~/out/old", "the user's");
    let remake = "run --allow-write ~/out -- sh -c 'cd; rm -r out; mkdir out; echo built > out/";
    w.run(&format!("{remake}new'")).ok().never_says("warning");
    assert_eq!(w.read("~/out/new"), "built\n");
    w.run(&format!("{remake}old'")).ok().says("not all of that could be saved");
    assert_eq!(w.read("~/out/old"), "the user's");
}
