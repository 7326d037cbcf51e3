//! Completions and the manual page.

use crate::{Shorthand, world};

#[test]
fn completions_know_what_is_installed() {
    let mut w = world();
    w.add_mock("notes", "");
    w.run_with_input("secret set NOTES_KEY", "value").ok();
    for shell in ["bash", "zsh", "fish"] {
        w.run(&format!("completions {shell}")).ok().says("STOCKADE_COMPLETE");
    }
    w.set_env("STOCKADE_COMPLETE", "fish");
    for (typed, offered) in [
        ("addon remove no", "notes"),
        ("addon why no", "notes"),
        ("serve --only no", "notes"),
        ("call notes__ec", "notes__echo"),
        ("secret remove N", "NOTES_KEY"),
        ("connect cur", "cursor"),
        ("disc", "disconnect"),
    ] {
        let printed = w.run(&format!("-- stockade {typed}")).ok().stdout;
        assert_eq!(printed.split_whitespace().next(), Some(offered), "{typed}");
    }
}

#[test]
fn the_manual_page_has_every_command() {
    let page = world().run("man").ok().says(".TH stockade 1").never_says("stockade canary");
    page.says(".SS \"stockade addon allow\"")
        .says(r"\-\-allow\-host")
        .says(".SS \"stockade policy org sign\"");
}
