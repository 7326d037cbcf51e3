//! Serena edits code through a language server, and its dashboard is open only with a grant.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;
use stockade_testkit::eventually;

use super::session::Session;
use super::subject::{Mode, Subject};
use crate::e2e::isolated_network::IsolatedNetwork;
use crate::e2e::kit::Kit;
use crate::system::require;

const DASHBOARD_PORT: u16 = 24282;
const SETTINGS: &str = "project_name: demo\nlanguage_servers: [cpp_ccls]\n";
const SOURCE: &str = "int guess(void) { return 42; }\nint main(void) { return guess(); }\n";

pub(crate) fn check(kit: &Kit) {
    // Serena downloads most of its language servers on first use, but takes this one from PATH.
    require("ccls", &["ccls", "--version"]);
    // One of its dependencies has no wheel, and so needs `--allow-scripts`.
    let words = "pypi:serena-agent==2.1.0 --bin serena --allow-scripts --allow-write ~/project \
        -- start-mcp-server --project ~/project --agent-interface tools --open-web-dashboard false";
    let subject = Subject::install(kit, "serena", words);

    subject.offline(|subject| {
        for mode in Mode::CONFINED {
            subject.set_mode(mode);
            let session = rename_a_function(subject);
            assert!(dashboard().is_err());
            session.close();
        }

        subject.w.run(&format!("addon allow serena --allow-listen {DASHBOARD_PORT} -y")).ok();
        for mode in Mode::ALL {
            subject.set_mode(mode);
            // Serena takes another port while the last connection to this one lingers.
            IsolatedNetwork::enter(&[], |_| {
                let session = rename_a_function(subject);
                eventually("the dashboard answers", || {
                    dashboard().is_ok_and(|page| page.contains("Serena"))
                });
                session.close();
            });
        }
    });
}

fn rename_a_function(subject: &Subject) -> Session {
    // ccls would trust its last index of a file that was rewritten within the same second.
    fs::remove_dir_all(subject.w.path("~/project")).unwrap();
    subject.w.write("~/project/.serena/project.yml", SETTINGS);
    subject.w.write("~/project/main.c", SOURCE);

    let mut session = subject.start();
    session.answers("find_symbol", json!({ "name_path_pattern": "guess" }), "Function");
    let rename = json!({ "name_path": "guess", "relative_path": "main.c", "new_name": "answer" });
    session.call("rename_symbol", rename).unwrap();
    assert_eq!(subject.w.read("~/project/main.c"), SOURCE.replace("guess", "answer"));
    session
}

/// Fetches the dashboard's page from outside the sandbox.
fn dashboard() -> std::io::Result<String> {
    let mut stream = TcpStream::connect(("127.0.0.1", DASHBOARD_PORT))?;
    write!(
        stream,
        "GET /dashboard/index.html HTTP/1.0\r\nhost: 127.0.0.1:{DASHBOARD_PORT}\r\n\r\n"
    )?;
    let mut page = String::new();
    stream.read_to_string(&mut page)?;
    Ok(page)
}
