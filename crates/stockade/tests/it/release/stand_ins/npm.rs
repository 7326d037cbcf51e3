//! An npm whose installs are the same on every machine, so that they can be checked in.

use stockade_testkit::World;

/// Installs `demo` at the version asked for, with one dependency and one link.
const SCRIPT: &str = r##"#!/bin/sh
for last; do :; done
case "$last" in
  --*) exit 0 ;;
  version) echo 2.0.0; exit 0 ;;
esac
mkdir -p node_modules/demo node_modules/.bin
printf '#!/usr/bin/env node\n// %s\n' "$last" > node_modules/demo/cli
ln -s ../demo/cli node_modules/.bin/demo
cat > package-lock.json <<END
{"packages": {"": {},
  "node_modules/demo": {"version": "${last#demo@}", "integrity": "sha512-a",
    "bin": {"demo": "cli"}},
  "node_modules/part": {"version": "1.0.0", "integrity": "sha512-b"}}}
END
"##;

/// Puts it on PATH, with the mock server in Node's place. The newest `demo` is 2.0.0.
pub(crate) fn install(w: &mut World) {
    w.place_mock("~/programs/node/v22.0.0/bin/node");
    w.write_script("~/programs/node/v22.0.0/bin/npm", SCRIPT);
    w.set_env("PATH", "~/programs/node/v22.0.0/bin:~/programs:/usr/bin:/bin");
}
