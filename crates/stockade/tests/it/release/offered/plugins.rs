//! The `plugin` commands, and what hooks and tools are given.

use std::fs;

use serde_json::json;
use stockade_testkit::{World, eventually};

use super::scenario::Scenario;
use crate::{Shorthand, arg};

const INSTALLED: &str = "~/.config/stockade/plugins/watcher";

const MANIFEST: &str = r#"
[plugin]
name = "watcher"
version = "1.0.0"

[trust]
permissions = ["network"]

[[tools]]
name = "variables"
command = "sh variables.sh"

[hooks]
on_session_start = { command = "sh save.sh" }
on_session_end = { command = "sh save.sh" }
pre_read = { command = "sh save.sh" }
pre_tool_call = { command = "sh save.sh", matcher = "mock__*" }
post_tool_call = { command = "sh save.sh", matcher = "mock__*" }
post_compress = { command = "sh save.sh" }
on_knowledge_update = { command = "sh save.sh" }
"#;

/// Saves its payload under the hook's name, and fails if the payload tells it to.
const SAVE: &str = r#"
cat > "$LEAN_CTX_HOOK.draft" && mv "$LEAN_CTX_HOOK.draft" "$LEAN_CTX_HOOK.json"
! grep -q "fail $LEAN_CTX_HOOK" "$LEAN_CTX_HOOK.json"
"#;

const VARIABLES: &str = r#"echo "$(cat), $LEAN_CTX_TOOL and $LEAN_CTX_PLUGIN_DIR""#;

fn add_plugin(w: &World) {
    w.write("~/src/watcher/plugin.toml", MANIFEST);
    w.write("~/src/watcher/save.sh", SAVE);
    w.write("~/src/watcher/variables.sh", VARIABLES);
    w.run("plugin add ~/src/watcher -y").ok();
}

#[test]
fn nothing_is_gone_from_plugins_or_from_hook_payloads() {
    let mut s = Scenario::new();
    s.w.add_mock("mock", "-- --bare --tool=echo");
    s.w.add_fixture("fixture", "");

    s.ok("plugin init", "plugin init fresh");
    s.ok("plugin info (not installed)", "plugin info ./fresh --json");
    s.step("plugin add");
    add_plugin(&s.w);
    s.ok("plugin list", "plugin list --json");
    s.ok("plugin info", "plugin info watcher --json");
    s.ok("plugin hooks", "plugin hooks --json");

    s.step("serve (with hooks)");
    let mut client = s.w.serve("");
    client.text("mock__echo", arg("hello"));
    client.request("resources/read", json!({ "uri": "test://static-text" }));
    for hook in ["on_session_start", "pre_tool_call", "post_tool_call", "pre_read"] {
        note_payload(&mut s, hook);
    }
    client.close();
    note_payload(&mut s, "on_session_end");

    for hook in ["post_compress", "on_knowledge_update"] {
        s.ok("plugin fire", &format!(r#"plugin fire {hook} '{{"given":1}}' --json"#));
        note_payload(&mut s, hook);
    }
    let failing = r#"plugin fire post_compress '{"given":"fail post_compress"}' --json"#;
    s.run("plugin fire (the hook fails)", failing);

    let told = s.ok("call (a plugin's tool)", r#"call watcher__variables '{"given":1}'"#);
    s.note(format!("gives it {}", told.stdout.trim()));
    s.run("call (a hook blocks it)", "call mock__echo 'text=fail pre_tool_call'");
    s.ok("call (a hook fails after it)", "call mock__echo 'text=fail post_tool_call'");

    s.ok("plugin disable", "plugin disable watcher");
    s.ok("plugin list (disabled)", "plugin list --json");
    s.ok("plugin enable", "plugin enable watcher -y");
    s.w.edit(&format!("{INSTALLED}/plugin.toml"), "1.0.0", "1.0.1");
    s.run("plugin list (changed)", "plugin list --json");
    s.run("plugin fire (its manifest has changed)", "plugin fire pre_tool_call --json");
    s.ok("plugin remove", "plugin remove watcher -y");

    s.check_against_releases("plugins");
}

fn note_payload(s: &mut Scenario, hook: &str) {
    let path = format!("{INSTALLED}/{hook}.json");
    eventually(&format!("the hook {hook} has run"), || s.w.path(&path).exists());
    let payload = s.w.read_json(&path);
    s.note_types(&format!("gives {hook}"), &payload);
    fs::remove_file(s.w.path(&path)).unwrap();
}
