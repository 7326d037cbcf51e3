//! Runs the commands in the section "A separate account" of `docs/console.md`.

use std::fs;
use std::process::Command;

use stockade_testkit::{Terminal, User};

use crate::e2e::kit::{Kit, Python};
use crate::system::{repository, require, succeed};

/// Sets up a disposable machine inside new namespaces, where the system's folders are overlays.
/// Systemd does not run there, so a stand-in for `systemctl` verifies the unit, and then starts the
/// unit's command as the unit's user.
const SET_UP_MACHINE: &str = r#"set -e
umask 022
# The layers lie below /var, and cannot be used once that is an overlay.
for folder in etc usr srv home var; do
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

pub(crate) fn guide(kit: &Kit) {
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
    let blocks = shell_blocks();
    let [administrator, agent, approver, hide_processes] = &blocks[..] else {
        panic!("{blocks:?}")
    };
    w.write("~/agent.sh", agent);
    w.write_script("~/ask", "#!/bin/sh\nexec sudo -Hu agent /usr/local/bin/stockade call locked_plan source=tickets key=a 'oracles=[\"test.rogue\"]'");
    let script = format!(
        "{SET_UP_MACHINE}{administrator}
        echo %PDF-1.7 > /srv/locked/invoice.pdf
        if sudo -u agent cat /srv/locked/invoice.pdf; then exit 1; fi
        sudo -Hu agent sh -e ~/agent.sh </dev/null 2>&1 | cat > ~/answer &
        {approver}
        wait; cat ~/answer
        kill $(pidof stockade); while [ -S /run/stockade/console.sock ]; do sleep 0.05; done
        setsid setpriv --reuid stockade --regid stockade --init-groups --reset-env /usr/local/bin/stockade console --dev-oracle ~/rogue </dev/null &
        until [ -S /run/stockade/console.sock.approve ]; do sleep 0.05; done
        ~/ask || true
        {hide_processes}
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

/// Returns the guide's blocks of shell commands, in order.
fn shell_blocks() -> Vec<String> {
    let page = fs::read_to_string(repository().join("docs/console.md")).unwrap();
    let guide =
        page.split("\n## ").find(|section| section.starts_with("A separate account")).unwrap();
    let from_each_start = guide.split("```sh\n").skip(1);
    from_each_start.map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}
