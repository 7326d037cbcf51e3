//! Serena edits code through a language server, and its dashboard is open only with a grant.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;
use stockade_testkit::eventually;

use super::session::Session;
use super::subject::{Mode, Subject};
use crate::e2e::kit::Kit;
use crate::system::require;

const DASHBOARD_PORT: u16 = 24282;
const SOURCE: &str = "int answer(void) { return 41; }\n";

pub(crate) fn check(kit: &Kit) {
    // Serena downloads most of its language servers on first use, but takes this one from PATH.
    require("ccls", &["ccls", "--version"]);
    let words = "pypi:serena-agent==2.1.0 --bin serena --allow-scripts --allow-write ~/project \
        -- start-mcp-server --project ~/project --agent-interface tools --open-web-dashboard false";
    let subject = Subject::install(kit, "serena", words);
    let settings = "project_name: demo\nlanguage_servers: [cpp_ccls]\n";
    subject.w.write("~/project/.serena/project.yml", settings);

    subject.offline(|subject| {
        for mode in [Mode::Namespaces, Mode::Bubblewrap, Mode::NoNamespaces] {
            subject.set_mode(mode);
            let session = edit_a_function(subject);
            assert!(dashboard().is_err());
            session.close();
        }

        subject.w.run(&format!("addon allow serena --allow-listen {DASHBOARD_PORT} -y")).ok();
        for mode in Mode::ALL {
            subject.set_mode(mode);
            let session = edit_a_function(subject);
            eventually("the dashboard answers", || {
                dashboard().is_ok_and(|page| page.contains("Serena"))
            });
            session.close();
        }
    });
}

fn edit_a_function(subject: &Subject) -> Session {
    subject.w.write("~/project/answer.c", SOURCE);
    let mut session = subject.start();
    let query = json!({ "name_path_pattern": "answer", "include_body": true });
    session.answers("find_symbol", query, "return 41");
    let body = "int answer(void) { return 42; }";
    let edit = json!({ "name_path": "answer", "relative_path": "answer.c", "body": body });
    session.call("replace_symbol_body", edit).unwrap();
    assert_eq!(subject.w.read("~/project/answer.c").trim(), body);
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
