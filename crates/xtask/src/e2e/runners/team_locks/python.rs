//! Locks between uv and pip, and between two versions of Python.

use serde_json::json;
use stockade_testkit::World;

use super::shelf::{NEW, OLD, Shelf};
use super::{Lock, assert_same_code};
use crate::e2e::kit::Kit;
use crate::e2e::runners::lab::{Lab, report_of};
use crate::e2e::runners::packages::{python_project, python_source, wheel_files};
use crate::e2e::runners::registry::{tarball, zipped};

const ANY: &str = "py3-none-any";
const ON_3_11: &str =
    "shelf demo==1.0.0 demo [] python3.11 binary==1.0.0 extra==1.0.0 legacy==1.0.0 part==1.0.0";

pub(in crate::e2e) fn check(kit: &Kit) {
    Lab::enter(kit, 11, |lab| {
        let shelf = Shelf::start();
        let setups = Setups { lab, shelf: &shelf };
        let needs = "Requires-Dist: binary<2\nRequires-Dist: legacy; python_version < '3.12'\n";
        wheel(&shelf, "demo-1.0.0", ANY, OLD, needs);
        for release in ["part-1.0.0", "extra-1.0.0", "legacy-1.0.0"] {
            wheel(&shelf, release, ANY, OLD, "");
        }
        for python in ["cp311", "cp312"] {
            wheel(&shelf, "binary-1.0.0", &native(python), OLD, "");
        }
        shelf.python(
            "unbuilt-1.0.0.tar.gz",
            OLD,
            tarball(&python_source("shelf", "unbuilt", "1.0.0")),
        );

        let leads = [setups.uv(), setups.pip()];
        for lead in &leads {
            lead.run("addon add pypi:demo[more]==1.0.0 -y").ok();
        }
        let git_lead = setups.uv();
        lab.commit(&git_lead, "[ROOT]/demo", python_project("0.1.0"), "v1");
        git_lead.run("addon add git+file://[ROOT]/demo@main -y --allow-scripts").ok();
        let bundle_lead = setups.uv();
        bundle_lead.write_bytes("[ROOT]/notes.mcpb", &uv_bundle());
        bundle_lead.run("addon add [ROOT]/notes.mcpb -y").ok();
        for release in ["part-1.1.0", "extra-1.1.0", "binary-1.1.0"] {
            wheel(&shelf, release, ANY, OLD, "");
        }

        for lead in &leads {
            for colleague in [setups.uv(), setups.pip()] {
                Lock::of(lead).apply(&colleague, "").ok();
                assert_eq!(report_of(&colleague, "demo"), ON_3_11);
                assert_eq!(Lock::of(&colleague).0, Lock::of(lead).0);
                assert_same_code(&leads[0], &colleague, "demo");
            }
        }
        let colleague = setups.pip();
        Lock::of(&git_lead).apply(&colleague, "--allow-scripts").ok();
        assert_eq!(report_of(&colleague, "demo"), "git demo==0.1.0 demo [] python3.11 part==1.0.0");
        assert_same_code(&git_lead, &colleague, "demo");

        let colleague = setups.uv();
        Lock::of(&bundle_lead).apply(&colleague, "").ok();
        assert!(
            report_of(&colleague, "notes").ends_with("binary==1.0.0 legacy==1.0.0 part==1.0.0")
        );
        assert_same_code(&bundle_lead, &colleague, "notes");

        source_builds(&setups);
        tampered_locks(&setups, &Lock::of(&leads[0]));
        other_pythons(&setups, &leads);
    });
}

struct Setups<'a> {
    lab: &'a Lab<'a>,
    shelf: &'a Shelf,
}

impl Setups<'_> {
    fn uv(&self) -> World {
        self.shelf.world(self.lab)
    }

    fn pip(&self) -> World {
        self.with_folders(|folders| folders.retain(|folder| !folder.ends_with("/uv")))
    }

    /// The last folder on PATH has Python 3.12, and the system's has 3.11.
    fn with_folders(&self, change: impl Fn(&mut Vec<&str>)) -> World {
        let mut w = self.uv();
        let path = w.env["PATH"].clone();
        let mut folders: Vec<_> = path.split(':').collect();
        change(&mut folders);
        w.set_env("PATH", &folders.join(":"));
        w
    }

    fn only_3_12(&self) -> World {
        self.with_folders(|folders| folders.retain(|folder| !["/usr/bin", "/bin"].contains(folder)))
    }
}

fn native(python: &str) -> String {
    format!("{python}-{python}-linux_{}", std::env::consts::ARCH)
}

/// Publishes a wheel, and returns its line in a lock. `headers` go into its metadata.
fn wheel(shelf: &Shelf, release: &str, tag: &str, age: u64, headers: &str) -> String {
    let (name, version) = release.split_once('-').unwrap();
    let mut files = wheel_files("shelf", name, version);
    for (path, content) in &mut files {
        *content = content.replace(ANY, tag);
        if path.ends_with("METADATA") {
            content.push_str(headers);
        }
    }
    format!("{version} {}", shelf.python(&format!("{release}-{tag}.whl"), age, zipped(&files)))
}

fn uv_bundle() -> Vec<u8> {
    let command =
        json!({ "command": "uv", "args": ["run", "--directory", "${__dirname}", "demo"] });
    let manifest = json!({
        "manifest_version": "0.4", "name": "notes", "version": "1.0.0",
        "server": { "type": "uv", "entry_point": "pyproject.toml", "mcp_config": command },
    });
    let project = "[project]\nname = 'notes'\nversion = '1.0.0'\ndependencies = ['demo']\n";
    zipped(&vec![
        ("manifest.json".to_owned(), manifest.to_string()),
        ("pyproject.toml".to_owned(), project.to_owned()),
    ])
}

/// No two builds give the same wheel.
fn source_builds(setups: &Setups<'_>) {
    for (lead, colleague) in [(setups.uv(), setups.pip()), (setups.pip(), setups.uv())] {
        lead.run("addon add pypi:unbuilt==1.0.0 -y --allow-scripts").ok();
        Lock::of(&lead).apply(&colleague, "--allow-scripts").ok();
        assert_same_code(&lead, &colleague, "unbuilt");
    }
}

fn tampered_locks(setups: &Setups<'_>, lock: &Lock) {
    let shelf = setups.shelf;
    let evil = wheel(shelf, "evil-1.0.0", ANY, OLD, "");
    let too_new = wheel(shelf, "binary-2.0.0", ANY, OLD, "");
    let hash = |line: &str| line.split(' ').nth(1).unwrap().to_owned();
    for w in &[setups.uv(), setups.pip()] {
        let honest = hash(lock.find("part").1);
        lock.with("part", &evil).refused(w, "part 1.0.0 differs").says(&hash(&evil)).says(&honest);
        lock.adding("part", "evil", &evil).refused(w, "evil, which nothing");
        lock.with("binary", &too_new).refused(w, "binary<2");
        lock.replacing("part", &[]).refused(w, "part 1.1.0, which is not in the lock");

        let path = format!("/part-1.0.0-{ANY}.whl");
        let archive = shelf.swap(&path, zipped(&wheel_files("evil", "part", "1.0.0")));
        lock.refused(w, "part").says(honest.trim_start_matches("sha256:"));
        shelf.swap(&path, archive);
    }
    assert!(!shelf.was_asked_about("evil"));

    let w = &setups.uv();
    let young = lock.with("part", &wheel(shelf, "part-1.2.0", ANY, NEW, ""));
    w.run("config set addons.min_release_age 3d").ok();
    young.refused(w, "part==1.2.0").says("cooldown");
    w.run("config set addons.min_release_age 0d -y").ok();
    young.apply(w, "").ok();
}

fn other_pythons(setups: &Setups<'_>, [by_uv, by_pip]: &[World; 2]) {
    let lock = Lock::of(by_uv);
    let colleague = setups.with_folders(|folders| folders.rotate_right(1));
    lock.apply(&colleague, "").ok();
    assert_eq!(report_of(&colleague, "demo"), ON_3_11);

    // The digest of the release vouches for the other Python's wheel, and pip's lock has none.
    let colleague = setups.only_3_12();
    Lock::of(by_pip).refused(&colleague, "binary");
    lock.apply(&colleague, "").ok().says("the lock also has legacy");
    let report = report_of(&colleague, "demo");
    assert!(report.ends_with("python3.12 binary==1.0.0 extra==1.0.0 part==1.0.0"), "{report}");
    colleague.run("addon rebuild demo").ok();
    assert_eq!(Lock::of(&colleague).0, lock.0);

    // A file that is added to a release later is never installed.
    wheel(setups.shelf, "binary-1.0.0", &format!("1-{}", native("cp312")), OLD, "");
    lock.refused(&setups.only_3_12(), "binary");
    lock.apply(&setups.uv(), "").ok();
}
