//! The `oracle` and `marketplace` commands, and the bundled oracles.

use std::fs;

use super::scenario::Scenario;
use crate::Shorthand;
use crate::release::stand_ins::marketplace::Marketplace;
use crate::release::stand_ins::web::Web;

/// The rogue oracle does what its file says, and answers 0 to anything that it does not know.
pub(super) const ROGUE_KEYS: &str = "protocol = 1
question = 'Is it so?'
limits = { cpu_s = 20, memory = '256MiB', timeout_s = 60 }";

const CASES: &str = r#"
case = [
    { file = "yes", answer = 1 },
    { file = "no", answer = 0 },
    { file = "yes", answer = true },
    { file = "no", answer = false, inputs = {} },
    { file = "neither", answer = "none" },
]
"#;

#[test]
fn no_bundled_oracle_and_no_field_is_gone() {
    let mut s = Scenario::new();
    s.w.write("~/project/letter.txt", "Dear reader,\n");

    let listed = s.ok("oracle list", "oracle list --json").json();
    for oracle in listed["oracles"].as_array().unwrap() {
        s.note(format!("has {}", oracle["name"]));
        for input in oracle["inputs"].as_array().unwrap() {
            s.note(format!("has {} with the input {}", oracle["name"], input["name"]));
        }
    }
    s.ok("oracle info", "oracle info text.contains --json");
    s.step("oracle run");
    let ran = s.w.run_with_input("oracle run text.contains letter.txt --json", "reader\n").ok();
    s.note_json_output(&ran);
    s.run("oracle run (no answer)", "oracle run pdf.truncated letter.txt --json");

    s.w.place_rogue("~/rogue", ROGUE_KEYS);
    s.w.write("~/rogue/testdata/expected.toml", CASES);
    s.w.write("~/rogue/testdata/yes", "sleep 0");
    s.w.write("~/rogue/testdata/no", "anything else");
    s.w.write("~/rogue/testdata/neither", "exit 1 x");
    let test = "oracle test ~/rogue --binary ~/rogue/plugin --rounds 0 --json";
    s.ok("oracle test", test);
    s.w.write("~/rogue/testdata/yes", "anything else");
    s.run("oracle test (a case fails)", test);

    s.ok("oracle new", "oracle new test.fresh");
    s.w.write("~/project/test.fresh/Cargo.lock", "package = []");
    s.ok("oracle review", "oracle review test.fresh --previous test.fresh --json");
    s.w.edit("~/project/test.fresh/src/main.rs", "fn main", "use std::net::TcpStream;\nfn main");
    let review = "oracle review test.fresh --previous test.fresh --json";
    s.run("oracle review (a finding)", review);
    s.w.write("~/project/test.fresh/review.toml", "waive = { forbidden_import = 'a test' }");
    s.run("oracle review (a waived finding)", review);

    s.check_against_releases("oracles");
}

#[test]
fn nothing_is_gone_from_marketplaces() {
    let mut s = Scenario::new();
    let web = Web::start(&s.w);
    s.w.place_rogue("~/rogue", ROGUE_KEYS);
    let mut marketplace = Marketplace::new(fs::read(s.w.path("~/rogue/plugin")).unwrap());
    marketplace.publish(&s.w, "1.0.0");

    s.step("marketplace add");
    marketplace.add(&s.w, &web);
    s.ok("marketplace list", "marketplace list --json");
    s.ok("oracle install", "oracle install acme/test.answers@1.0.0 -y");
    s.ok("oracle search", "oracle search answers --json");
    s.ok("oracle verify", "oracle verify --json");

    marketplace.publish(&s.w, "1.1.0");
    s.ok("marketplace refresh (a yank)", "marketplace refresh acme");
    s.run("oracle verify (yanked)", "oracle verify --json");
    s.ok("oracle update", "oracle update test.answers -y");
    s.ok("oracle remove", "oracle remove test.answers -y");
    s.ok("oracle install", "oracle install test.answers -y");
    s.ok("marketplace remove", "marketplace remove acme -y");
    s.ok("marketplace init", "marketplace init fresh");

    s.check_against_releases("marketplaces");
}
