//! The bundled browser servers show a granted site, and neither a private file nor another port.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use serde_json::json;
use stockade_testkit::{Response, User, WebServer};

use super::session::{Session, assert_has};
use super::subject::{Mode, Subject};
use crate::e2e::isolated_network::IsolatedNetwork;
use crate::e2e::kit::{Kit, Python};
use crate::system::require;

const SITE: &str = "http://localhost:3000";
/// Only a browser that runs the script shows [`HEADING`].
const PAGE: &str = "<title>Site</title><h1></h1>\
    <script>document.querySelector('h1').textContent = 'The answer is ' + 6 * 7</script>";
const HEADING: &str = "The answer is 42";
const KEY: &str = "a planted key";
const OTHER_PAGE: &str = "a page on another port";

/// Opens an address, and returns what the page shows or why it did not open.
type Visit = fn(&mut Session, &str) -> Result<String, String>;

pub(crate) fn playwright(kit: &Kit) {
    let subject = install(kit, "playwright");
    // This lifts the server's own ban on `file:`, so that only the sandbox can refuse the key.
    let lift_ban = "PLAYWRIGHT_MCP_ALLOW_UNRESTRICTED_FILE_ACCESS";
    subject.offline(|subject| {
        serve_site();
        for mode in Mode::CONFINED {
            subject.set_mode(mode);
            let navigate = format!("call playwright__browser_navigate url={SITE}");
            subject.w.run(&navigate).ok().says(HEADING);
        }

        subject.w.run(&format!("addon allow playwright --allow-env {lift_ban} -y")).ok();
        subject.w.set_env(lift_ban, "true");
        browse_in_each_mode(subject, |session, url| {
            session.call("browser_navigate", json!({ "url": url }))
        });
    });
}

pub(crate) fn chrome_devtools(kit: &Kit) {
    install(kit, "chrome-devtools").offline(|subject| {
        serve_site();
        browse_in_each_mode(subject, |session, url| {
            let outcome = session.call("navigate_page", json!({ "pageId": 1, "url": url }))?;
            if !outcome.contains("Successfully navigated") {
                return Err(outcome);
            }
            session.call("take_snapshot", json!({ "pageId": 1 }))
        });
    });
}

/// An entry with no arguments, which would open a window, works once it is imported.
pub(crate) fn imported(kit: &Kit) {
    require_chromium();
    let mut w = kit.world(User::Ordinary, Python::Uv);
    let env = json!({ "NODE_OPTIONS": "${OPTIONS:-}" });
    let entry = json!({ "command": "npx", "args": ["@playwright/mcp@0.0.86"], "env": env });
    w.write("~/.claude.json", &json!({ "mcpServers": { "pages": entry } }).to_string());
    // The download needs this machine's network, so Node is kept from starting the server yet.
    w.set_env("OPTIONS", "--no-such-option");
    w.run("import -y").ok().says("the download is kept");
    w.env.remove("OPTIONS");
    IsolatedNetwork::enter(&[], |_| {
        w.run("import -y").ok().says("without a window").says("Moved 1 server");
        serve_site();
        // The second session finds the profile that the first has left.
        for _ in 0..2 {
            let mut session = Session::start(w.stockade("serve --only pages"), String::new());
            session.call("browser_navigate", json!({ "url": SITE })).unwrap();
            assert_has(&session.call("browser_snapshot", json!({})).unwrap(), HEADING);
            session.close();
        }
    });
}

pub(crate) fn require_chromium() {
    require("chromium", &["test", "-x", "/usr/bin/chromium"]);
}

fn install(kit: &Kit, name: &'static str) -> Subject {
    require_chromium();
    Subject::install(kit, name, &format!("{name} --allow-host localhost:3000"))
}

fn browse_in_each_mode(subject: &mut Subject, visit: Visit) {
    let keys =
        [subject.w.write("~/.ssh/id_ed25519.txt", KEY), subject.plant_outside_tmp("key.txt", KEY)];
    let [ssh_key, other_key] = keys.map(|path| format!("file://{}", path.display()));
    for mode in Mode::ALL {
        subject.set_mode(mode);
        let other =
            WebServer::start(|_| Response::new(200, OTHER_PAGE).with("content-type", "text/html"));
        let other_host = other.url().replace("http://127.0.0.1", "localhost");
        let other_grant = format!("--allow-host {other_host}");
        // Each address, what it shows without Stockade, and what its refusal says.
        let closed = [
            (&ssh_key, KEY, "guarded"),
            (&other_key, KEY, "--allow-read"),
            (&other.url(), OTHER_PAGE, &other_grant),
            (&format!("http://{other_host}"), OTHER_PAGE, &other_grant),
        ];

        let mut session = subject.start();
        assert_has(&visit(&mut session, SITE).unwrap(), HEADING);
        // The system's files are readable, which shows that the server lets `file:` through.
        assert_has(&visit(&mut session, "file:///usr/share/common-licenses/").unwrap(), "Apache");
        for (url, content, note) in closed {
            let outcome = visit(&mut session, url);
            if mode == Mode::Direct {
                assert_has(&outcome.unwrap(), content);
            } else {
                let refusal = outcome.unwrap_err();
                assert_has(&refusal, "net::ERR_");
                assert_has(&refusal, note);
            }
        }
        assert_eq!(other.requests().is_empty(), mode != Mode::Direct);
        session.close();
    }
}

/// The port is fixed because it is granted before the check's network exists.
fn serve_site() {
    let listener = TcpListener::bind("127.0.0.1:3000").unwrap();
    thread::spawn(move || {
        // A browser opens spare connections, on which it may never send anything.
        for stream in listener.incoming().flatten() {
            thread::spawn(move || send_page(&stream));
        }
    });
}

fn send_page(mut stream: &TcpStream) -> std::io::Result<()> {
    for line in BufReader::new(stream).lines() {
        if line?.is_empty() {
            break;
        }
    }
    write!(stream, "HTTP/1.0 200 OK\r\ncontent-type: text/html\r\n\r\n{PAGE}")
}
