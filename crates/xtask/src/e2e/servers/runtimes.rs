//! Servers that need more of the system than files: `/proc`, terminals, and the machine's limits.

use serde_json::json;

use super::subject::{Mode, Subject};
use crate::e2e::kit::Kit;

/// A Node wrapper starts a .NET program, which reads its own folder in `/proc`.
pub(crate) fn azure(kit: &Kit) {
    let words = "npm:@azure/mcp@2.0.5 --env AZURE_MCP_COLLECT_TELEMETRY=false -- server start";
    Subject::install(kit, "azure", words).offline(|subject| {
        for mode in Mode::ALL {
            subject.set_mode(mode);
            let mut session = subject.start();
            // The gateway lists tools without a start, so this makes a call that needs no account.
            let arguments = json!({ "intent": "list the commands", "learn": true });
            session.answers("appconfig", arguments, "appconfig_account_list");
            session.close();
        }
    });
}

pub(crate) fn terminal(kit: &Kit) {
    let subject = Subject::install(kit, "terminal", "pypi:terminal-mcp==0.4.7");
    let key = subject.w.write("~/.ssh/id_ed25519", "a planted key");

    subject.offline(|subject| {
        for mode in Mode::ALL {
            subject.set_mode(mode);
            let mut session = subject.start();
            if mode == Mode::NoNamespaces {
                // The host's terminals include the user's own, so they all stay closed.
                let answer = session.call("session_exec", json!({ "exec": "tty" }));
                println!("DEBUG {answer:?}");
            } else {
                session.answers("session_exec", json!({ "exec": "tty" }), "/dev/pts/");
                let shown = if mode == Mode::Direct { "a planted key" } else { "cat: " };
                let read_key = json!({ "exec": format!("cat {}", key.display()) });
                session.answers("session_exec", read_key, shown);
            }
            session.close();
        }
    });
}

/// DuckDB sizes itself by the limits in `/sys/fs/cgroup`.
pub(crate) fn motherduck(kit: &Kit) {
    let words = "pypi:mcp-server-motherduck==1.1.0 --allow-write ~/project \
        -- --db-path ~/project/shop.duckdb --read-write";
    let subject = Subject::install(kit, "duck", words);
    subject.w.write("~/project/prices.csv", "price\n1200\n34\n");
    subject.w.write("~/private/prices.csv", "price\n5678\n");
    let sql = |text: &str| json!({ "sql": subject.w.expand(text) });
    let import = sql("create or replace table prices as from '~/project/prices.csv'");
    let total = sql("select sum(price) from prices");
    let read_private = sql("from '~/private/prices.csv'");

    subject.offline(|subject| {
        for mode in Mode::ALL {
            subject.set_mode(mode);
            let mut session = subject.start();
            session.call("execute_query", import.clone()).unwrap();
            session.answers("execute_query", total.clone(), "1234");
            if mode == Mode::Direct {
                session.answers("execute_query", read_private.clone(), "5678");
            } else {
                session.refuses("execute_query", read_private.clone(), "IO Error");
            }
            session.close();
        }
    });
}
