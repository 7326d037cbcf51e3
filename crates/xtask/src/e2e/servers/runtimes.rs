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
    let key = subject.plant_outside_tmp("key", "a planted key");
    let read_key = json!({ "exec": format!("cat {}", key.display()) });

    subject.offline(|subject| {
        for mode in Mode::ALL {
            subject.set_mode(mode);
            let mut session = subject.start();
            session.answers("session_exec", json!({ "exec": "tty" }), "/dev/pts/");
            let shown = if mode == Mode::Direct { "a planted key" } else { "Permission denied" };
            session.answers("session_exec", read_key.clone(), shown);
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
    let private = subject.plant_outside_tmp("prices.csv", "price\n5678\n");
    let sql = |text: &str| json!({ "sql": subject.w.expand(text) });
    let import = sql("create or replace table prices as from '~/project/prices.csv'");
    let total = sql("select sum(price) from prices");
    let read_private = sql(&format!("from '{}'", private.display()));

    subject.offline(|subject| {
        for mode in Mode::ALL {
            subject.set_mode(mode);
            let mut session = subject.start();
            session.call("execute_query", import.clone()).unwrap();
            session.answers("execute_query", total.clone(), "1234");
            if mode == Mode::Direct {
                session.answers("execute_query", read_private.clone(), "5678");
            } else {
                session.refuses("execute_query", read_private.clone(), "Permission denied");
            }
            session.close();
        }
    });
}
