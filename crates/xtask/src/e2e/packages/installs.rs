//! Each package is installed, and then the guide for new users is followed with it.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use stockade_testkit::World;

use super::{built, this_platform};
use crate::dist::platform::Platform;
use crate::e2e::kit::Kit;
use crate::e2e::release::{follow_the_guide, installed};
use crate::system::{printed_by, succeed};

pub(in crate::e2e) fn system_packages(kit: &Kit) {
    let tarball = built(kit, Platform::tarball);
    let debian = built(kit, |platform| platform.debian_package().unwrap());
    let unpack = |prefix: &Path| {
        let private = prefix.join("share");
        DirBuilder::new().mode(0o700).create(&private).unwrap();
        let mut tar = Command::new("tar");
        succeed(tar.args(["--strip-components=1", "-xf"]).arg(tarball).current_dir(prefix));
        assert_eq!(private.metadata().unwrap().mode() & 0o777, 0o700);
    };
    follow_the_guide(installed(kit, unpack));
    follow_the_guide(installed(kit, |prefix| {
        // A root of its own, where `dpkg` knows of the system's libraries.
        let (root, records) = (prefix.parent().unwrap(), prefix.join("../var/lib/dpkg"));
        fs::create_dir_all(&records).unwrap();
        let mut known = Command::new("dpkg-query");
        known.args(["--status", "libc6", "libgcc-s1"]);
        fs::write(records.join("status"), known.output().unwrap().stdout).unwrap();
        succeed(
            Command::new("dpkg")
                .arg(format!("--root={}", root.display()))
                .args(["--force-script-chrootless", "--log=/dev/null", "-i"])
                .arg(debian),
        );
        assert!(prefix.join("share/man/man1/stockade.1.gz").exists());
        assert!(root.join("etc/apparmor.d/stockade").exists());
        // This root has no AppArmor that could read the profile.
        assert!(root.join("etc/apparmor.d/disable/stockade").exists());
    }));
}

pub(in crate::e2e) fn npm_package(kit: &Kit) {
    let package = built(kit, Platform::npm_package);
    let manifest =
        printed_by(Command::new("tar").arg("-xOf").arg(&package).arg("package/package.json"));
    let manifest: Value = serde_json::from_str(&manifest).unwrap();
    for key in ["scripts", "dependencies", "optionalDependencies"] {
        assert!(manifest[key].is_null(), "{key}");
    }
    let npm = |prefix: &Path, package: &Path| {
        let mut npm = Command::new("npm");
        npm.args(["install", "--global", "--offline", "--prefix"]).arg(prefix).arg(package);
        npm.arg("--cache").arg(prefix.join("../npm-cache"));
        npm
    };
    let w = installed(kit, |prefix| succeed(&mut npm(prefix, &package)));
    assert_is_the_binary(kit, &w);

    // The same package, as it is for another processor.
    let other = w.mkdir("[ROOT]/other/package");
    let mut foreign = manifest.clone();
    foreign["cpu"][0] = "s390x".into();
    fs::write(other.join("package.json"), foreign.to_string()).unwrap();
    succeed(Command::new("tar").args(["-czf", "p.tgz", "package"]).current_dir(w.path("other")));
    let mut refused = npm(&w.path("other/usr"), &w.path("other/p.tgz"));
    w.finish("npm install", &mut refused).fails_with("Unsupported platform");
    follow_the_guide(w);
}

pub(in crate::e2e) fn wheel(kit: &Kit) {
    let wheel = built(kit, Platform::wheel);
    let w = installed(kit, |prefix| {
        succeed(Command::new("/usr/bin/python3").args(["-m", "venv"]).arg(prefix));
        succeed(Command::new(prefix.join("bin/pip")).args(["install", "--no-index"]).arg(&wheel));
    });
    assert_is_the_binary(kit, &w);
    let pip = w.path("system/usr/bin/pip");
    let foreign = w.path(&Platform::ALL.last().unwrap().wheel());
    fs::copy(&wheel, &foreign).unwrap();
    w.finish("pip install", w.command(&pip).args(["install", "--no-index"]).arg(foreign))
        .fails_with("not a supported wheel on this platform");
    follow_the_guide(w);

    let w = installed(kit, |prefix| {
        let mut uv = Command::new(kit.uv_folder().join("uv"));
        uv.args(["tool", "install", "--no-index", "--no-cache", "--python=/usr/bin/python3"]);
        uv.env("UV_TOOL_DIR", prefix.join("tools")).env("UV_TOOL_BIN_DIR", prefix.join("bin"));
        succeed(uv.arg(&wheel));
    });
    assert_is_the_binary(kit, &w);

    // PyPA's own tools check the hashes, the metadata, and the tag against the binary's symbols.
    let judges = w.path("judges");
    succeed(Command::new("/usr/bin/python3").args(["-m", "venv"]).arg(&judges));
    let judge = |name: &str| Command::new(judges.join("bin").join(name));
    succeed(judge("pip").args(["install", "auditwheel", "twine", "wheel"]));
    succeed(judge("wheel").args(["unpack", "--dest"]).arg(&judges).arg(&wheel));
    succeed(judge("twine").args(["check", "--strict"]).arg(&wheel));
    let shown = printed_by(judge("auditwheel").arg("show").arg(&wheel)).replace('\n', " ");
    let verdict = format!("following platform tag: \"{}\"", this_platform().wheel_tag);
    assert!(shown.contains(&verdict), "{shown}");
    follow_the_guide(w);
}

/// With no wrapper between, its streams, status and signals are the binary's own.
fn assert_is_the_binary(kit: &Kit, w: &World) {
    let mut tar = Command::new("tar");
    tar.arg("-xOf").arg(built(kit, Platform::npm_package)).arg("package/bin/stockade");
    let installed = fs::read(w.path("system/usr/bin/stockade")).unwrap();
    assert!(installed.starts_with(b"\x7fELF") && installed == tar.output().unwrap().stdout);
}
