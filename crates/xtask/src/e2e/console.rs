//! The console under an account of its own, and an oracle in another language. These need root.

use std::fs;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use stockade_testkit::{Terminal, User, World, children_of, text};

use super::kit::{Kit, Python};
use crate::system::{repository, require, succeed, tools};

const CONTENT: &str = "confidential-content";
const VALUE: &str = "typed-by-the-human";

pub(super) fn go_oracle(kit: &Kit) {
    let w = kit.world(User::Ordinary, Python::Pip);
    w.write(
        "~/go/plugin.toml",
        r#"name = "bytes.contains"
version = "1.0.0"
protocol = 2
question = "Do the file's bytes contain ${needle}?"
one = "they do"
zero = "they do not"
accepts = ["*/*"]
limits = { cpu_s = 5, memory = "128MiB", timeout_s = 10 }
inputs = [{ name = "needle", kind = "text", max_bytes = 256 }]
detail = true"#,
    );
    let mut go = Command::new(tools().join("go"));
    go.env("CGO_ENABLED", "0").env("GOCACHE", w.path("go-cache")).env("HOME", w.path(""));
    succeed(
        go.args(["build", "-o"])
            .arg(w.path("~/go/plugin"))
            .arg(repository().join("crates/xtask/fixtures/oracle.go")),
    );
    w.write("~/file", "a \"quoted\" wörd");
    let found = w.run_answering("oracle run ~/go ~/file", "\"quoted\" wörd").ok().says("at byte 2");
    assert_eq!(
        [found.stdout, w.run_answering("oracle run ~/go ~/file", "other").ok().stdout],
        ["1\n", "0\n"]
    );
    w.write("~/file", "");
    w.run_answering("oracle run ~/go ~/file", "any").fails_with("plugin_error");
}

pub(super) fn two_accounts(kit: &Kit) {
    let [own, agents] = [User::Ordinary, User::Second].map(|user| kit.world(user, Python::Pip));
    let (socket, file) = (
        own.path("~/run/c.sock"),
        own.write("~/locked/a.txt", &format!("tell {CONTENT}\n{VALUE}")),
    );
    own.finish("chmod", own.command("chmod").arg("700").arg(own.path("~/locked"))).ok();
    own.run("console source add s ~/locked").ok();
    own.write("~/locked/slow", "sleep 500");
    own.place_rogue("~/rogue", "protocol = 2\nquestion = '${x}?'\ndetail = true\ninputs = [{ name = 'x', kind = 'text', max_bytes = 99 }]
limits = { cpu_s = 9, memory = '64MiB', timeout_s = 9 }");
    for w in [&own, &agents] {
        w.run(&format!("config set console.socket {}", socket.display())).ok();
    }
    let mut console = own.in_terminal("console --dev-oracle ~/rogue");
    console.answer("Waiting for plans", ":results");
    agents.finish("cat", agents.command("cat").arg(file)).fails_with("Permission denied");
    agents.run("call locked_status").fails_with("E_NOT_ALLOWED");
    own.run(&format!("config set console.agents {} -y", User::Second.id().unwrap())).ok();

    let (mut agent, mut received, is_over) =
        (agents.serve(""), String::new(), AtomicBool::new(false));
    let pids = [console.pid(), agent.pid()];
    let mut call = |verb: &str, arguments: Value| -> Value {
        let answer = agent.call(&format!("locked_{verb}"), arguments);
        received += &answer.to_string();
        serde_json::from_str(text(&answer)).unwrap()
    };
    let processes = std::thread::scope(|scope| {
        let watching = scope.spawn(|| watch(pids, &is_over));
        let flow = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            ["status", "sources", "oracles"]
                .into_iter()
                .for_each(|verb| drop(call(verb, json!({}))));
            let inputs = json!({ "text.contains.needle": "${v}", "test.rogue.x": "${v}" });
            for (key, typed, found) in
                [("a.txt", format!("y\n{VALUE}"), 1), ("slow", "y".into(), 0)]
            {
                let plan = json!({ "source": "s", "key": key, "oracles": ["text.contains", "test.rogue"], "inputs": inputs });
                let planned = call("plan", plan);
                let screen = console.answer("Approve?", &typed);
                assert!(
                    screen.contains("uid 54322") && !screen.contains("can also read"),
                    "{screen}"
                );
                let outcome = call("run", json!({ "plan_id": planned["plan_id"] }));
                assert_eq!(
                    [&outcome["answers"][0]["result"], &outcome["answers"][1]["result"]],
                    [found, 1]
                );
                own.run(&format!(
                    "call locked_answers handle={}",
                    outcome["handle"].as_str().unwrap()
                ))
                .fails_with("E_HANDLE_EXPIRED");
                ["answers", "release"]
                    .into_iter()
                    .for_each(|verb| drop(call(verb, json!({ "handle": outcome["handle"] }))));
            }
        }));
        is_over.store(true, Ordering::SeqCst);
        flow.map(|()| watching.join().unwrap()).unwrap()
    });
    agent.close();

    // Both did pass through the oracle, and the search did see an oracle's process.
    assert!(console.screen().contains(CONTENT) && console.screen().contains(VALUE));
    assert!(processes.contains("plugin\0LOCKFILE_PLUGIN_PROTOCOL=2\0"), "{processes}");
    let stored = |w: &World| {
        let kept =
            w.snapshot().into_iter().filter(|(path, _)| !path.starts_with(w.path("~/locked")));
        kept.map(|(_, content)| String::from_utf8_lossy(&content).into_owned()).collect::<String>()
    };
    let (logs, agents_files) = (stored(&own), stored(&agents));
    assert!(logs.contains("\"event\":\"answer\""));
    for (place, text) in [
        ("replies", received),
        ("processes", processes),
        ("logs", logs),
        ("agent's files", agents_files),
    ] {
        assert!(!text.contains(CONTENT) && !text.contains(VALUE), "in the {place}");
    }
}

/// The arguments and environment of these processes and their children, for as long as they run.
fn watch(pids: [u32; 2], is_over: &AtomicBool) -> String {
    let mut seen = std::collections::BTreeSet::new();
    while !is_over.load(Ordering::SeqCst) {
        for pid in pids.into_iter().flat_map(children_of).chain(pids) {
            let read = |name| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default();
            seen.insert(read("cmdline") + &read("environ"));
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    seen.into_iter().collect()
}

/// In namespaces of its own, where the system's folders are overlays. Systemd does not run there,
/// so `systemctl` has it verify the unit, and then starts the unit's command as the unit's user.
const MACHINE: &str = r#"set -e
umask 022
for folder in etc var usr srv home; do
    mkdir -p ~/layers/$folder/upper ~/layers/$folder/work
    mount -t overlay -o lowerdir=/$folder,upperdir=$HOME/layers/$folder/upper,workdir=$HOME/layers/$folder/work overlay /$folder
done
mount -t tmpfs tmpfs /run
mount -t tmpfs -o mode=755 tmpfs /usr/local/bin
umount -l /proc
mount -t proc proc /proc
export AGENT=agent PATH=[ROOT]/bin:/usr/sbin:/usr/bin
useradd --create-home agent
cat > /usr/local/bin/systemctl <<'END'
#!/bin/sh -e
unit=/etc/systemd/system/$3.service
key() { sed -n "s/^$1=//p" $unit; }
test -z "$(systemd-analyze verify $unit 2>&1 | tee /dev/stderr)"
install -d -o $(key User) /run/$(key RuntimeDirectory)
cd / && setsid setpriv --reuid $(key User) --regid $(key User) --init-groups --reset-env --no-new-privs $(key ExecStart) </dev/null &
until [ -S /run/stockade/console.sock.approve ]; do sleep 0.05; done
END
chmod +x /usr/local/bin/systemctl
"#;

/// Runs the commands of the guide to a separate account.
pub(super) fn guide(kit: &Kit) {
    require("sudo", &["sudo", "--version"]);
    require("systemd", &["systemd-analyze", "--version"]);
    let w = kit.world(User::Current, Python::Pip);
    succeed(
        Command::new("cp").arg("-r").arg(repository().join("packaging")).arg(w.path("~/project")),
    );
    w.place_rogue(
        "~/rogue",
        "protocol = 1\nquestion = 'So?'\nlimits = { cpu_s = 9, memory = '64MiB', timeout_s = 9 }",
    );
    let page = fs::read_to_string(repository().join("docs/console.md")).unwrap();
    let guide =
        page.split("\n## ").find(|section| section.starts_with("A separate account")).unwrap();
    let blocks: Vec<_> =
        guide.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    let [administrator, agent, approver, hiding] = blocks[..] else { panic!("{blocks:?}") };
    w.write("~/agent.sh", agent);
    w.write_script("~/ask", "#!/bin/sh\nexec sudo -Hu agent /usr/local/bin/stockade call locked_plan source=tickets key=a 'oracles=[\"test.rogue\"]'");
    let script = format!(
        "{MACHINE}{administrator}
        echo %PDF-1.7 > /srv/locked/invoice.pdf
        if sudo -u agent cat /srv/locked/invoice.pdf; then exit 1; fi
        sudo -Hu agent sh -e ~/agent.sh </dev/null 2>&1 | cat > ~/answer &
        {approver}
        wait; cat ~/answer
        kill $(pidof stockade); while [ -S /run/stockade/console.sock ]; do sleep 0.05; done
        setsid setpriv --reuid stockade --regid stockade --init-groups --reset-env /usr/local/bin/stockade console --dev-oracle ~/rogue </dev/null &
        until [ -S /run/stockade/console.sock.approve ]; do sleep 0.05; done
        ~/ask || true
        {hiding}
        ~/ask"
    );
    let mut unshare = w.command("unshare");
    unshare
        .args(["--mount", "--pid", "--net", "--kill-child", "sh"])
        .arg(w.write("~/script", &script));
    let mut machine = Terminal::start(unshare);
    for prompt in ["New passphrase: ", "again: ", "Passphrase: "] {
        machine.answer(prompt, "correct horse");
    }
    assert!(machine.answer("Approve?", "y").contains("agent (uid"));
    machine.answer("Approved", ":quit");
    for shown in ["pdf.truncated  1", "E_PROC_NOT_HIDDEN", "pending"] {
        machine.shows(shown);
    }
    machine.exits(0);
    assert!(!machine.screen().contains("shares the agent's account"));
}
