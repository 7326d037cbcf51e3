//! A bundle of type `uv` runs what the real `uv run` runs.

use serde_json::{Value, json};
use stockade_testkit::{Output, User, World};

use super::kit::{Kit, Python};

/// Reports how it was started: to `uv run`'s caller, or as the arguments of the mock server.
const SERVER: &str = r#"
import importlib.metadata, os, sys

def main() -> None:
    packages = {f"{d.name}=={d.version}" for d in importlib.metadata.distributions() if d.name != "pip"}
    report = " ".join(["REPORT", *sys.argv[1:], *sorted(packages), str(sys.version_info[:2]), str(os.path.exists("manifest.json"))])
    if "DIRECT" in os.environ:
        print(report)
    else:
        os.execv("MOCK", ["mock", report])

if __name__ == "__main__":
    main()
"#;
const PROJECT: &str =
    "[project]\nname = 'own-notes'\nversion = '1.2.3'\nrequires-python = '>=3.9'\n";
const BUILD_SYSTEM: &str =
    "[build-system]\nrequires = ['hatchling']\nbuild-backend = 'hatchling.build'\n";

struct Case {
    /// What follows `uv run`.
    args: &'static str,
    files: Vec<(&'static str, String)>,
    /// What follows `uv lock`, if the bundle has a lock.
    lock: Option<&'static str>,
}

fn cases() -> Vec<Case> {
    let pyproject = |rest: &str| ("pyproject.toml", format!("{PROJECT}{rest}"));
    let script = || ("src/server.py", SERVER.to_owned());
    let packaged = format!(
        "{PROJECT}dependencies = ['idna']\n\
         optional-dependencies = {{ all = ['own-notes[one]'], one = ['sniffio'], two = ['six'] }}\n\
         scripts = {{ notes = 'notes.cli:main' }}\n\
         [tool.hatch.build.targets.wheel]\npackages = ['lib/notes']\n{BUILD_SYSTEM}"
    );
    let package = |folder: [&'static str; 3]| {
        vec![
            (folder[0], packaged.clone()),
            (folder[1], String::new()),
            (folder[2], SERVER.to_owned()),
        ]
    };
    let at_root = ["pyproject.toml", "lib/notes/__init__.py", "lib/notes/cli.py"];
    let below = ["sub/pyproject.toml", "sub/lib/notes/__init__.py", "sub/lib/notes/cli.py"];
    vec![
        Case {
            args: "--extra all --with own-notes notes --mode read-only",
            files: package(at_root),
            lock: None,
        },
        Case {
            args: "--directory ${__dirname}/sub python -m notes.cli -x",
            files: package(below),
            lock: None,
        },
        Case {
            args: "--frozen src/server.py --mode read-only",
            files: vec![
                pyproject("dependencies = ['idna>=3']\n[dependency-groups]\ndev = ['six>=1.15']"),
                script(),
            ],
            lock: Some("--upgrade-package idna==3.6"),
        },
        Case {
            args: "--no-dev --with sniffio src/server.py",
            files: vec![
                pyproject(
                    "dependencies = ['idna', 'six>=1.17']\n[tool.uv]\ndev-dependencies = ['iniconfig']\n\
                     constraint-dependencies = ['idna<3.8']\noverride-dependencies = ['six==1.16.0']",
                ),
                script(),
            ],
            lock: None,
        },
        Case {
            args: "src/server.py",
            files: vec![
                pyproject("dependencies = ['idna>=3.3']"),
                ("uv.toml", "resolution = 'lowest-direct'".to_owned()),
                script(),
            ],
            lock: None,
        },
        Case {
            args: "src/server.py",
            files: vec![
                pyproject("dependencies = ['idna']"),
                (
                    "src/server.py",
                    format!("# /// script\n# dependencies = [\n#   'six',\n# ]\n# ///{SERVER}"),
                ),
            ],
            lock: None,
        },
    ]
}

pub(super) fn check(kit: &Kit) {
    for case in cases() {
        let w = kit.world(User::Current, Python::Uv);
        write_bundle(&w, &case);
        add(kit, &w).ok();
        let served = w.run("call b__args").ok().stdout;

        let args = case.args.replace("${__dirname}", &w.expand("~/project"));
        let mut uv_run = w.command("uv");
        uv_run.arg("run").args(args.split(' ')).env("DIRECT", "1");
        let direct = w.finish("uv run", &mut uv_run).ok().stdout;
        assert_eq!(served.split_once("REPORT").unwrap().1.trim(), direct["REPORT".len()..].trim());
        if case.lock.is_some() {
            check_lock(kit, w);
        }
    }
}

/// With uv and with pip, a lock fixes the version, and other files of that version are refused.
fn check_lock(kit: &Kit, with_uv: World) {
    let lock = with_uv.read("~/project/uv.lock");
    let with_pip = kit.world(User::Current, Python::Pip);
    for name in ["manifest.json", "pyproject.toml", "uv.lock"] {
        let path = format!("~/project/{name}");
        with_pip.write(&path, &with_uv.read(&path));
    }
    with_pip.write("~/project/src/server.py", SERVER);
    for w in [with_uv, with_pip] {
        add(kit, &w).ok();
        w.run("call b__args").ok().says("idna==3.6");
        let other_hashes = lock.split("sha256:").enumerate().map(|(at, rest)| match at {
            0 => rest.to_owned(),
            _ => format!("sha256:00000000{}", &rest[8..]),
        });
        w.write("~/project/uv.lock", &other_hashes.collect::<String>());
        add(kit, &w).exits(1).says("idna");
    }
}

fn write_bundle(w: &World, case: &Case) {
    let args: Vec<Value> =
        ["run"].into_iter().chain(case.args.split(' ')).map(Into::into).collect();
    let server = json!({
        "type": "uv", "entry_point": "src/server.py", "mcp_config": { "command": "uv", "args": args },
    });
    w.write("~/project/manifest.json", &json!({ "name": "b", "server": server }).to_string());
    for (path, content) in &case.files {
        w.write(&format!("~/project/{path}"), content);
    }
    if let Some(args) = case.lock {
        w.finish("uv lock", w.command("uv").arg("lock").args(args.split(' '))).ok();
    }
}

fn add(kit: &Kit, w: &World) -> Output {
    let mut names = Vec::new();
    for entry in std::fs::read_dir(w.path("~/project")).unwrap().flatten() {
        names.extend(entry.file_name().into_string().ok().filter(|name| name != ".venv"));
    }
    let zip = ["-m", "zipfile", "-c", "../b.mcpb"];
    w.finish("zip", w.command(kit.python()).args(zip).args(names)).ok();
    w.run("addon add ~/b.mcpb --allow-read MOCK -y")
}
