//! Approval from another terminal, with someone listening in between.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::json;
use stockade_console::approval::{Approver, EncryptedKey};
use stockade_console::{Error, FileState, Terms, Verdict};
use stockade_store::Store;
use stockade_testkit::{Terminal, World};

use super::{PLAIN, Scene, results};
use crate::world;

const PASSPHRASE: &str = "correct horse";

fn enroll(w: &World, name: &str) -> Terminal {
    let mut enrolling = w.in_terminal(&format!("console enroll {name}"));
    enrolling.answer("New passphrase: ", PASSPHRASE);
    enrolling.answer("again: ", PASSPHRASE);
    enrolling.exits(0);
    enrolling
}

fn read_line(from: &UnixStream) -> String {
    let mut line = String::new();
    let _ = BufReader::new(from).read_line(&mut line);
    line
}

/// Sits between an approver and the console, and keeps every line. While `alters` is set, the relay
/// changes the plan's id in each line.
#[derive(Default)]
struct Relay {
    lines: Mutex<Vec<String>>,
    alters: AtomicBool,
}

impl Relay {
    fn start(at: &Path, console: PathBuf) -> Arc<Self> {
        let relay = Arc::<Self>::default();
        let listener = UnixListener::bind(at).unwrap();
        let shared = relay.clone();
        std::thread::spawn(move || {
            for approver in listener.incoming().flatten() {
                let Ok(console) = UnixStream::connect(&console) else { return };
                for (from, mut to) in
                    [(&console, &approver), (&approver, &console), (&console, &approver)]
                {
                    let line = read_line(from);
                    shared.lines.lock().unwrap().push(line.clone());
                    let alters = shared.alters.load(Ordering::SeqCst);
                    let _ = to.write_all(
                        if alters { line.replace("pl_", "pl_0") } else { line }.as_bytes(),
                    );
                }
            }
        });
        relay
    }
}

#[test]
fn a_decision_from_elsewhere_is_sealed_and_cannot_be_altered_or_replayed() {
    let mut scene = Scene::new("socket = '~/c.sock'", PLAIN);
    let away = world();
    let real = scene.w.path("~/c.sock.approve");
    let relay = Relay::start(&away.path("~/c.sock.approve"), real.clone());
    away.run("config set console.socket ~/c.sock").ok();
    let enrolment = enroll(&away, "away").shows("\nhint").rsplit('\n').next().unwrap().to_owned();
    let approve = |passphrase: &str| {
        let mut approver = away.in_terminal("console approve");
        approver.answer("Passphrase: ", passphrase);
        approver
    };
    approve(PASSPHRASE).shows("not enrolled");
    world()
        .run(&format!("console enroll away --register {enrolment} -y"))
        .fails_with("not an enrolment for this console");
    scene
        .w
        .run(&format!("console enroll away --register {enrolment}"))
        .fails_with("needs your consent");
    scene.w.run(&format!("console enroll away --register {enrolment} -y")).ok();
    approve("wrong horse").shows("passphrase is wrong");

    let mut approver = approve(PASSPHRASE);
    let planned =
        scene.plan("a.txt", &["text.contains"], json!({ "text.contains.needle": "${v}" }));
    relay.alters.store(true, Ordering::SeqCst);
    approver.answer("Approve?", "y\ndear Zo");
    approver.shows("altered or replayed");
    relay.alters.store(false, Ordering::SeqCst);
    approver.answer("Approve?", "y\ndear Zo");
    assert_eq!(results(&scene.outcome(&planned)), json!([1]));
    scene.console.shows("was approved by away");

    let lines = relay.lines.lock().unwrap().clone();
    let hash = stockade_types::sha256_hex(scene.w.read("~/locked/a.txt"));
    let overheard = lines.concat()
        + &approver.screen()
        + &scene.w.run("log --event decision").ok().says("signature=").stdout;
    assert!(!["dear Zo", "64656172205a6f", &hash].iter().any(|secret| overheard.contains(secret)));
    let mut console = UnixStream::connect(real).unwrap();
    read_line(&console);
    console
        .write_all(lines.iter().rfind(|line| line.contains("terms_sha256")).unwrap().as_bytes())
        .unwrap();
    assert_eq!(read_line(&console), "null\n");

    scene.w.run("console enroll away --remove").ok();
    approver.shows("not enrolled");
}

#[test]
fn a_decision_is_bound_to_the_plan_the_file_and_the_oracles() {
    let mut scene = Scene::new("socket = '~/c.sock'", PLAIN);
    enroll(&scene.w, "own").shows("can now approve");
    let mut key = EncryptedKey::read(&Store::at(&scene.w.path("~/.config/stockade"))).unwrap();
    let approver = Approver::unlock(&key, PASSPHRASE, &scene.w.path("~/c.sock")).unwrap();
    let planned = scene.plan("a.txt", &["test.rogue"], json!({}));
    let shown = approver.next_ticket().unwrap().unwrap().terms;
    let approve = |change: fn(&mut Terms)| {
        let mut terms = shown.clone();
        change(&mut terms);
        approver
            .decide(&terms, Verdict::Approve(Default::default()))
            .map_err(|error| error.to_string())
    };
    let changes: [fn(&mut Terms); 3] = [
        |terms| terms.plan.key.push('2'),
        |terms| terms.file = FileState::Hashed("0".repeat(64).parse().unwrap()),
        |terms| terms.plan.questions[0].binary_sha256 = "0".repeat(64).parse().unwrap(),
    ];
    assert!(changes.into_iter().all(|change| {
        approve(change).is_err_and(|why| why.contains("another plan, file or oracle"))
    }));
    approve(|_| {}).unwrap();
    assert!(approve(|_| {}).unwrap_err().contains("has been decided"));
    assert_eq!(results(&scene.outcome(&planned)), json!([0]));

    key.enrolment.console_key.clone_from(&key.enrolment.public_key);
    assert!(matches!(
        Approver::unlock(&key, PASSPHRASE, Path::new("")),
        Err(Error::WrongPassphrase)
    ));
}
