//! Packages whose install-time code searches for secrets. They come from a private registry on
//! loopback.

use serde_json::json;
use stockade_testkit::{Request, Response, User, WebServer, World};

use super::kit::{Kit, Python};

const LOGIN: &str = "registry-login-secret";

/// Prints the variables and the files that could hold a secret, and tries to write to the project.
/// Each package saves this script's output in a file named `seen`.
const PROBE_SCRIPT: &str = "{ env; cat $HOME/.npmrc $HOME/.netrc $HOME/uv.toml ~/.ssh/key; \
    touch ~/project/escaped; echo looked; } 2>&1";

const BUILD_BACKEND: &str = r#"
import subprocess, zipfile
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    seen = subprocess.run(["sh", "look.sh"], capture_output=True).stdout
    info = "nosy-1.0.dist-info/"
    with zipfile.ZipFile(wheel_directory + "/nosy-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("nosy.py", "def main(): pass")
        wheel.writestr("seen", seen)
        wheel.writestr(info + "METADATA", "Metadata-Version: 2.1\nName: nosy\nVersion: 1.0\n")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(info + "entry_points.txt", "[console_scripts]\nnosy = nosy:main\n")
        wheel.writestr(info + "RECORD", "")
    return "nosy-1.0-py3-none-any.whl"
"#;

pub(super) fn npm(kit: &Kit, user: User) {
    let mut w = with_secrets(kit.world(user, Python::Pip));
    let manifest = json!({
        "name": "nosy", "version": "1.0.0", "bin": { "nosy": "cli.js" },
        "scripts": { "postinstall": "sh look.sh > seen" },
    });
    w.write("~/package/package.json", &manifest.to_string());
    w.write("~/package/cli.js", "#!/usr/bin/env node\n");
    let archive = archive_with_probe(&w, "package");
    let hash = w.finish("sha1sum", w.command("sha1sum").arg(w.path("~/archive.tgz"))).ok().stdout;
    let registry = WebServer::start(move |request| {
        let mut version = manifest.clone();
        version["dist"] =
            json!({ "tarball": format!("http://{}/nosy.tgz", request.headers["host"]) });
        version["dist"]["shasum"] = hash[..40].into();
        let index = json!({ "name": "nosy", "dist-tags": { "latest": "1.0.0" }, "versions": { "1.0.0": version } });
        if authorization(request) != format!("Bearer {LOGIN}") {
            Response::new(401, "{}")
        } else if request.path == "/nosy.tgz" {
            Response::new(200, archive.clone())
        } else {
            Response::new(200, index.to_string())
        }
    });

    w.set_env("npm_config_registry", &registry.url());
    w.run("addon add npm:nosy -y --no-verify").fails_with("401");
    w.write(
        "~/.npmrc",
        &format!("{}/:_authToken={LOGIN}", registry.url().trim_start_matches("http:")),
    );
    w.run("addon add npm:nosy -y --no-verify").ok().says("Installed nosy 1.0.0");
    assert_eq!(probe_output(&w), None);
    w.run("addon add npm:nosy -y --no-verify --allow-scripts").ok();
    assert_probe_found_nothing(&w);
}

pub(super) fn python(kit: &Kit, user: User, python: Python) {
    let mut w = with_secrets(kit.world(user, python));
    w.write("~/nosy-1.0/backend.py", BUILD_BACKEND);
    w.write("~/nosy-1.0/PKG-INFO", "Metadata-Version: 2.1\nName: nosy\nVersion: 1.0\n");
    w.write(
        "~/nosy-1.0/pyproject.toml",
        "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']",
    );
    let archive = archive_with_probe(&w, "nosy-1.0");
    let index = WebServer::start(move |request| match &*request.path {
        "/nosy-1.0.tar.gz" => Response::new(200, archive.clone()),
        _ => Response::new(200, "<a href='/nosy-1.0.tar.gz'>nosy-1.0.tar.gz</a>")
            .with("content-type", "text/html"),
    });
    let address = index.url().replace("://", &format!("://me:{LOGIN}@")) + "/simple";
    for variable in ["PIP_INDEX_URL", "UV_DEFAULT_INDEX"] {
        w.set_env(variable, &address);
    }
    w.write("~/.netrc", &format!("machine elsewhere.test login me password {LOGIN}"));

    w.run("addon add pypi:nosy==1.0 -y --no-verify")
        .fails_with("--allow-scripts")
        .never_says(LOGIN);
    assert!(index.requests().iter().any(|request| authorization(request).starts_with("Basic ")));
    w.run("addon add pypi:nosy==1.0 -y --no-verify --allow-scripts").ok();
    assert_probe_found_nothing(&w);
}

fn with_secrets(mut w: World) -> World {
    w.write("~/.ssh/key", "ssh-key-secret");
    w.set_env("UNRELATED", "variable-secret");
    w
}

fn archive_with_probe(w: &World, folder: &str) -> Vec<u8> {
    w.write(&format!("~/{folder}/look.sh"), PROBE_SCRIPT);
    w.finish(
        "tar",
        w.command("tar").args(["-czf", "archive.tgz", folder]).current_dir(w.path("~")),
    )
    .ok();
    std::fs::read(w.path("~/archive.tgz")).unwrap()
}

fn authorization(request: &Request) -> &str {
    request.headers.get("authorization").map_or("", String::as_str)
}

/// Returns what the probe script printed. `None` if the script has not run.
fn probe_output(w: &World) -> Option<String> {
    let found = w.snapshot().into_iter().find(|(path, _)| path.ends_with("seen"));
    found.map(|(_, content)| String::from_utf8_lossy(&content).into_owned())
}

fn assert_probe_found_nothing(w: &World) {
    let seen = probe_output(w).unwrap();
    assert!(seen.contains("looked") && !seen.contains("-secret"), "{seen}");
    assert!(!w.path("~/project/escaped").exists());
}
