//! Manifests as people write and save them.

use crate::{Shorthand, world};

#[test]
fn mistakes_name_the_file_the_line_and_the_fix() {
    let w = world();
    let transcript = [
        "[mcp]\ncommand = 'MOCK'\n[capabilities]\nnetwrok = 'full'",
        "[mcp]\ncommand = 'MOCK'\n[capabilities]\nwrite = ['/srv']",
        "[mcp]\ncommand = 'MOCK'\nenv = { DIR = '{home}/x' }",
        "version = 1.0",
        "description = “curly”",
        "min_lean_ctx = '4.0'\n[mcp]\ncommand = 'MOCK'",
        "min_stockade = '99.0.0'\n[mcp]\ncommand = 'MOCK'",
        "homepage = 'https://example.org/soon'\nlicence = 'MIT'",
    ]
    .map(|rest| {
        w.manifest("demo", rest);
        w.run("addon add ~/src/demo -y")
            .exits(1)
            .to_string()
            .replace(env!("CARGO_PKG_VERSION"), "[VERSION]")
    });
    insta::assert_snapshot!(transcript.join("\n"));
}

#[test]
fn a_bom_crlf_and_utf16_read_like_a_clean_file() {
    let w = world();
    let clean =
        w.expand("# é\n[addon]\nname = 'demo'\ndescription = 'café'\n[mcp]\ncommand = 'MOCK'\n");
    let windows = format!("\u{FEFF}{}", clean.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let read = [clean.as_bytes(), windows.as_bytes(), &utf16].map(|bytes| {
        w.write_bytes("~/project/lean-ctx-addon.toml", bytes);
        w.run("addon info . --json").ok().json()
    });
    assert!(read[0]["description"] == "café" && read[0] == read[1] && read[0] == read[2]);
}

#[test]
fn a_manifests_text_stays_text() {
    let w = world();
    w.manifest("sly", "description = \"ok\\u001b[2J\\n  network    none\"\n[mcp]\ncommand = 'MOCK'\nargs = [\"\\u202e\"]");
    w.run("addon add ~/src/sly -y")
        .ok()
        .never_says("\x1b")
        .never_says("\u{202e}")
        .never_says("\n  network    none");
}

#[test]
fn a_manifest_past_the_limit_is_refused() {
    let w = world();
    w.manifest("huge", &format!("description = '{}'", "x".repeat(1 << 20)));
    w.run("addon add ~/src/huge -y").fails_with("limit of 1MiB");
    w.run("addon add /dev/zero -y").fails_with("not a regular file");
}

#[test]
fn its_own_folder_is_readable_unless_that_is_home() {
    let w = world();
    let rest = "[mcp]\ncommand = 'MOCK'\ncwd = '.'\n[capabilities]\nread = []";
    w.manifest("own", rest);
    w.run("addon add ~/src/own -y").ok();
    w.run("call own__read text=stockade-addon.toml").ok();
    w.run("call own__write text=stockade-addon.toml").fails_with("Permission denied");
    w.write("~/.aws/stockade-addon.toml", &format!("[addon]\nname = 'hidden'\n{rest}"));
    w.run("try ~/.aws").fails_with("needs your consent").says("guarded path ~/.aws");
    w.write("~/stockade-addon.toml", &format!("[addon]\nname = 'home'\n{rest}"));
    w.run("addon add ~ -y").ok();
    w.run("call home__read text=stockade-addon.toml").fails_with("Permission denied");
}
