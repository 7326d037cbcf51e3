//! The Debian package, which also brings the AppArmor profile.

use super::archive::{self, MODIFIED_SECONDS, Member};
use super::contents::{Contents, source_file};
use super::platform::Platform;
use super::{VERSION, glibc};

const PROFILE: &str = "etc/apparmor.d/stockade";

pub(super) fn package(contents: &Contents, platform: Platform) -> Vec<u8> {
    let mut files = archive::under("usr", contents.prefix());
    files.push(Member::file(PROFILE, source_file("packaging/stockade.apparmor")));
    let kibibytes: usize = files.iter().map(|file| file.bytes.len().div_ceil(1024)).sum();
    // `glibc::check` has made sure that the binary needs no other library.
    let control = format!(
        "Package: stockade
Version: {VERSION}
Architecture: {}
Maintainer: The Stockade project
Section: utils
Priority: optional
Installed-Size: {kibibytes}
Depends: libc6 (>= {}), libgcc-s1 | libgcc1
Recommends: ca-certificates
Suggests: bubblewrap, npm, python3-venv
Description: run an AI agent's extensions without trusting them
 Installs MCP servers, confines each with the kernel, and serves them to any client.
",
        platform.debian_architecture(),
        glibc::OLDEST
    );
    let control = [
        Member::file("control", control),
        Member::file("conffiles", format!("/{PROFILE}\n")),
        Member::program("postinst", source_file("packaging/debian/postinst")),
        Member::program("postrm", source_file("packaging/debian/postrm")),
    ];
    ar(&[
        ("debian-binary", b"2.0\n"),
        ("control.tar.gz", &archive::tar_gz_with_folders(&control)),
        ("data.tar.gz", &archive::tar_gz_with_folders(&files)),
    ])
}

/// The outer archive. Each header has a name, a time, an owner, a group, a mode and a size.
fn ar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = b"!<arch>\n".to_vec();
    for (name, bytes) in members {
        let size = bytes.len();
        let header = format!("{name:16}{MODIFIED_SECONDS:<12}0     0     100644  {size:<10}`\n");
        archive.extend(header.as_bytes());
        archive.extend(*bytes);
        if !size.is_multiple_of(2) {
            archive.push(b'\n');
        }
    }
    archive
}
