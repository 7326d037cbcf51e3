//! The page with 200 addons and 600,000 records.

use std::fs;
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};
use stockade_testkit::{Page, World};

use super::{CONFIG, drive, log, offline};
use crate::e2e::kit::Kit;

const ADDONS: u32 = 200;
const CALLS: u32 = 600_000;
/// All of the records are of today, whose noon it is.
const SPAN: Duration = Duration::from_secs(11 * 3600);
const MAX_UPDATE: Duration = Duration::from_secs(1);
const MAX_RESIDENT_MIB: u64 = 100;

pub(crate) fn check(kit: &Kit) {
    offline(kit, |w| {
        fill(w);
        let page = Page::start(w, "--no-open");
        let measured = drive(kit, w, &page.url, "many");

        w.run("call --only addon-0 pid").ok();
        let started = Instant::now();
        let activity = page.data("/api/activity");
        let update = started.elapsed();
        assert_eq!(activity["totals"]["calls"], CALLS + 2);

        let peak = peak_resident_mib(page.pid());
        println!("the page, in ms: {}", measured.trim());
        println!("its server: {update:.0?} for an update, and at most {peak} MiB resident");
        assert!(update < MAX_UPDATE && peak < MAX_RESIDENT_MIB);
    });
}

fn fill(w: &World) {
    let mut config = "gateway.enabled = true\n".to_owned();
    for index in 0..ADDONS {
        w.mkdir(&format!("~/data/{index}"));
        config += &format!(
            "[[gateway.servers]]
            name = 'addon-{index}'
            command = 'MOCK'
            capabilities = {{ read = ['~/data/{index}'], network = 'full', hosts = ['host-{index}.example'] }}\n"
        );
    }
    w.write(CONFIG, &config);
    let start = SystemTime::now() - SPAN;
    let denials = (0..ADDONS).map(|index| (start, denial(index)));
    let calls = (0..CALLS).map(|index| (start + SPAN * index / CALLS, call(index)));
    log::replace(w, denials.chain(calls));
}

fn denial(index: u32) -> Value {
    json!({
        "event": "denied",
        "addon": format!("addon-{index}"),
        "denials": [format!("was denied reaching more-{index}.example")],
        "grant": format!("stockade addon allow addon-{index} --allow-host more-{index}.example"),
    })
}

fn call(index: u32) -> Value {
    json!({
        "event": "call",
        "addon": format!("addon-{}", index % ADDONS),
        "tool": format!("tool_{}", index % 13),
        "outcome": if index.is_multiple_of(41) { "error" } else { "ok" },
        "bytes": 900,
        "ms": index % 300,
        "client": "editor",
        "session": format!("s{:07}", index / 2000),
        "workspace": "/work",
    })
}

fn peak_resident_mib(pid: u32) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() / 1024
}
