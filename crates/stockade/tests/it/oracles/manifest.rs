//! An oracle's manifest, and its binary's form.

use super::{PLAIN, WITH_INPUT};
use crate::{Shorthand, world};

const MANIFEST: &str = "~/o/plugin.toml";

#[test]
fn each_rule_of_the_manifest_has_its_refusal() {
    let w = world();
    let five: Vec<_> = "abcde"
        .chars()
        .map(|name| format!("{{ name = '{name}', kind = 'text', max_bytes = 1 }}"))
        .collect();
    let five =
        format!("question = '${{a}}${{b}}${{c}}${{d}}${{e}}'\ninputs = [{}]\n#", five.join(","));
    for (keys, from, to, said) in [
        (PLAIN, "test.rogue", "rogue", "cannot be an oracle's name"),
        (PLAIN, "test.rogue", "Test.rogue", "cannot be an oracle's name"),
        (PLAIN, "1.0.0", "1.0.0-rc.1", "not a plain version"),
        (PLAIN, "protocol = 1", "protocol = 3", "protocols 1 and 2"),
        (PLAIN, "Is it so?", " ", "`question`: must not be empty"),
        (PLAIN, "'no'", "'yes'", "must differ from `one`"),
        (PLAIN, "['*/*']", "[]", "one or more media types"),
        (PLAIN, "*/*", "pdf", "one or more media types"),
        (PLAIN, "cpu_s = 20,", "", "`limits.cpu_s`: required"),
        (PLAIN, "cpu_s = 20", "cpu_s = 0", "must be from 1"),
        (PLAIN, "timeout_s = 60", "timeout_s = 121", "from 1 to 120"),
        (PLAIN, "256MiB", "3GiB", "at most 2GiB"),
        (PLAIN, "protocol", "network = true\nprotocol", "plugin.toml:6: `network`: unknown key"),
        (PLAIN, "protocol", "detail = false\nprotocol", "belongs to protocol 2"),
        (PLAIN, "protocol", "inputs = []\nprotocol", "belongs to protocol 2"),
        (PLAIN, "so?", "${so}?", "`${so}` is not a declared input"),
        (WITH_INPUT, "${x}?", "${x} or ${y", "`${y` is not a declared input"),
        (WITH_INPUT, "${x}", "x", "the question must name it"),
        (WITH_INPUT, "name = 'x'", "name = 'X'", "1 to 32 of a-z"),
        (WITH_INPUT, "'text'", "'regex'", "is not one of"),
        (WITH_INPUT, "max_bytes = 20", "max_bytes = 1025", "from 1 to 1024"),
        (WITH_INPUT, "= 20 }]", "= 20, default = 'a' }]", "`inputs[0].default`: unknown key"),
        (WITH_INPUT, "= 20 }]", "= 20 }, { name = 'x' }]", "declared twice"),
        (WITH_INPUT, "question = 'Is it ${x}?'\ndetail = true\n", &five, "limit of 4 inputs"),
    ] {
        w.place_rogue("~/o", keys);
        w.edit(MANIFEST, from, to);
        w.run("oracle info ~/o").fails_with(said);
    }
    w.place_rogue("~/o", &WITH_INPUT.replace("Is it", "Is it\u{202E}"));
    w.edit(MANIFEST, "*/*", "application/vnd.acme+json; v=2");
    w.run("oracle info ~/o").ok().says(r"Is it\u{202e} ${x}?").says("unofficial");
    w.write(MANIFEST, "[plugin]\nname = 'p'");
    w.run("oracle info ~/o").fails_with("use `stockade plugin add`");
}

#[test]
fn a_binary_that_is_not_static_is_told_to_be() {
    let w = world();
    w.place_rogue("~/o", PLAIN);
    w.write("~/file", "");
    assert_eq!(w.run("oracle run ~/o ~/file").ok().stdout, "0\n");
    std::fs::remove_file(w.path("~/o/plugin")).unwrap();
    w.write_script("~/o/plugin", "#!/bin/sh\necho 1");
    w.run("oracle run ~/o ~/file").fails_with("it is a script");
    std::fs::remove_file(w.path("~/o/plugin")).unwrap();
    w.place_mock("~/o/plugin");
    w.run("oracle run ~/o ~/file").fails_with("linked dynamically").says("link it statically");
}
