//! `cargo xtask screenshots`: each view of the page, and the README's picture.

use std::fs;
use std::process::Command;

use stockade_testkit::{Page, World, eventually};

use super::{day, offline};
use crate::e2e::kit::Kit;
use crate::system::{repository, require, succeed};

pub(crate) fn save(kit: &Kit) {
    require("fonts-inter", &["test", "-d", "/usr/share/fonts/opentype/inter"]);
    require("pngquant", &["pngquant", "--version"]);
    let folder = repository().join("target/screenshots");
    fs::create_dir_all(&folder).unwrap();
    let zone = day::zone_at_hour(20);
    let save_views = |w: &World, page: &Page, prefix: &str| {
        let mut node = kit.node(w, "page-pictures.mjs");
        node.arg(&page.url).arg(&folder).args([prefix, &zone]);
        w.finish("page-pictures.mjs", &mut node).ok();
    };

    offline(kit, |w| {
        w.set_env("TZ", &zone);
        save_views(w, &Page::start(w, "--no-open"), "empty-");
        let _clients = day::play(w);
        let page = Page::start(w, "--no-open");
        eventually("a call waits", || page.data("/api/status")["waiting"][0].is_object());
        save_views(w, &page, "");
    });

    let for_readme = repository().join("docs/images/ui.png");
    let mut shrink = Command::new("pngquant");
    shrink.args(["--force", "--strip", "--nofs", "--output"]).arg(&for_readme);
    succeed(shrink.arg(folder.join("readme.png")));
    println!("{}\n{}", folder.display(), for_readme.display());
}
