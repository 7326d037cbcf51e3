//! A tarball and a Debian package, in `target/dist`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::system::{Build, host_triple, printed_by, repository, require, stockade, succeed};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Fills a prefix such as `/usr`, which is the working folder.
const FILL: &str = r#"
install -D -m 755 "$BINARY" bin/stockade
page() { mkdir -p "$(dirname "$1")" && file="$1" && shift && bin/stockade "$@" > "$file"; }
page share/man/man1/stockade.1 man && gzip -9n share/man/man1/stockade.1
page share/bash-completion/completions/stockade completions bash
page share/zsh/vendor-completions/_stockade completions zsh
page share/fish/vendor_completions.d/stockade.fish completions fish
mkdir -p share/doc/stockade
for name in README.md SECURITY.md ARCHITECTURE.md CONTRIBUTING.md LICENSE-MIT LICENSE-APACHE docs examples packaging; do
    cp -r "$REPOSITORY/$name" share/doc/stockade
done
chmod -R u=rwX,go=rX .
"#;

/// Adds the AppArmor profile to the Debian package, whose root is the working folder.
const ADD_PROFILE: &str = r#"
install -D -m 644 "$REPOSITORY/packaging/stockade.apparmor" etc/apparmor.d/stockade
echo /etc/apparmor.d/stockade > DEBIAN/conffiles
install -m 755 "$REPOSITORY/packaging/debian/postinst" "$REPOSITORY/packaging/debian/postrm" DEBIAN
"#;

pub(crate) struct Packages {
    pub(crate) tarball: PathBuf,
    pub(crate) debian: PathBuf,
}

pub(crate) fn build() -> Packages {
    require("dpkg-dev", &["dpkg-shlibdeps", "--version"]);
    let out = repository().join("target/dist");
    let stage = tempfile::tempdir().unwrap();
    let name = format!("stockade-{VERSION}-{}", host_triple());
    let root = stage.path().join("root");
    let prefix = stage.path().join(&name);
    for folder in [&out, &prefix, &root.join("DEBIAN")] {
        fs::create_dir_all(folder).unwrap();
    }
    let mut fill = Command::new("sh");
    fill.args(["-ec", FILL])
        .env("BINARY", stockade(Build::Packaged))
        .env("REPOSITORY", repository());
    succeed(fill.current_dir(&prefix));

    let tarball = out.join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.args(["--owner=0", "--group=0", "--numeric-owner", "--sort=name", "-czf"]);
    succeed(tar.arg(&tarball).arg(&name).current_dir(&stage));

    fs::rename(prefix, root.join("usr")).unwrap();
    let architecture = printed_by(Command::new("dpkg").arg("--print-architecture"));
    let control = format!(
        "Package: stockade
Version: {VERSION}
Architecture: {architecture}
Maintainer: The Stockade project
Section: utils
Priority: optional
Depends: {}
Recommends: ca-certificates
Suggests: bubblewrap, npm, python3-venv
Description: run an AI agent's extensions without trusting them
 Installs MCP servers, confines each with the kernel, and serves them to any client.
",
        libraries(stage.path())
    );
    fs::write(root.join("DEBIAN/control"), control).unwrap();
    let mut add_profile = Command::new("sh");
    succeed(
        add_profile.args(["-ec", ADD_PROFILE]).env("REPOSITORY", repository()).current_dir(&root),
    );
    let debian = out.join(format!("stockade_{VERSION}_{architecture}.deb"));
    succeed(Command::new("chmod").args(["-R", "go=rX"]).arg(&root));
    succeed(
        Command::new("dpkg-deb")
            .args(["--root-owner-group", "-Zgzip", "-b"])
            .args([&root, &debian]),
    );
    Packages { tarball, debian }
}

/// The versions of the libraries that the binary was linked against.
fn libraries(stage: &Path) -> String {
    // `dpkg-shlibdeps` insists on a source package.
    fs::create_dir(stage.join("debian")).unwrap();
    fs::write(stage.join("debian/control"), "").unwrap();
    let mut ask = Command::new("dpkg-shlibdeps");
    printed_by(ask.args(["-O", "root/usr/bin/stockade"]).current_dir(stage))
        .replace("shlibs:Depends=", "")
}
