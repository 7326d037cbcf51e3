//! Each way to name a package to npx.

use super::comparison::{Case, case, compare_all};
use super::lab::Lab;
use super::packages::{npm_files, npm_manifest};
use crate::e2e::kit::Kit;

const SCOPED: &str = "echo {} > package.json; npm install @corp/demo@1.0.0 --registry PRIVATE";

const CASES: &[Case] = &[
    // The spelling.
    case("", "npx -y demo -y -- --x", r#"public demo@2.0.0 main ["-y","--","--x"]"#),
    case("", "npx --yes demo@1.0.0", "public demo@1.0.0"),
    case("", "npx -y demo@^1", "public demo@1.5.0"),
    case("", "npx -y -q @corp/demo@next", "public @corp/demo@3.0.0-b1"),
    case(
        "",
        "npx -y -p demo@1 -p extra demo-other a",
        r#"public demo@1.5.0 other ["a"] with-extra"#,
    ),
    case("", "npx -y --package=demo --package=extra extra", "public extra@2.0.0"),
    case("", "npm exec demo a --yes -- --b", r#"public demo@2.0.0 main ["a","--b"]"#),
    case("npx -y demo@1.0.0 < /dev/null", "npx -y demo", "public demo@2.0.0"),
    // The registry.
    case("", "npx -y --registry PRIVATE demo", "private"),
    case("", "npx -y --@corp:registry=PRIVATE @corp/demo", "private"),
    case("", "NPM_CONFIG_REGISTRY=PRIVATE npx -y demo", "private"),
    case("echo '@corp:registry = \"PRIVATE\"' > .npmrc", "npx -y @corp/demo", "private"),
    case("echo '@corp:registry=PRIVATE' > .npmrc", "npx -y demo", "public"),
    case("echo 'registry=${OURS} ; ours' > .npmrc", "OURS=PRIVATE npx -y demo", "private"),
    case("echo registry=PRIVATE > ours", "npm_config_userconfig=./ours npx -y demo", "private"),
    case(
        "rm ~/.npmrc; mkdir -p ~/global/etc; echo registry=PRIVATE > ~/global/etc/npmrc",
        "npx -y demo",
        "private",
    ),
    case(
        r#"echo {} | tee package.json; echo '{"workspaces":["proj*"]}' > ../package.json; echo registry=PRIVATE > .npmrc"#,
        "npx -y demo",
        "public",
    ),
    // The release.
    case("echo tag=next >> ~/.npmrc", "npx -y demo", "public demo@3.0.0-b1"),
    case(
        "echo before=$(date -d '10 days ago' +%F) >> ~/.npmrc",
        "npx -y demo@latest",
        "public demo@1.0.0",
    ),
    // A copy that is installed.
    case(
        "echo {} > package.json; npm install demo@1.0.0 --registry PRIVATE",
        "npx demo-other",
        "private demo@1.0.0 other",
    ),
    case(SCOPED, "npx -y @corp/demo@1", "private @corp/demo@1.0.0"),
    case(SCOPED, "npx -y @corp/demo@2", "public @corp/demo@2.0.0"),
    case("npm install --global demo@1.0.0 --registry PRIVATE", "npx demo", "private demo@1.0.0"),
    case(
        "git clone -q ~/repository .; mv other.mjs demo-other; sed -i s/other.mjs/demo-other/ package.json; chmod +x demo*",
        "npx demo-other",
        "git demo@0.2.0 demo-other",
    ),
    // Git.
    case(
        "",
        "npm_config_allow_git=all npx -y git+file://~/repository#v1 a",
        r#"git demo@0.1.0 main ["a"]"#,
    ),
    case(
        "",
        "npx -y --allow-git=all -p git+file://~/repository demo-other",
        "git demo@0.2.0 other",
    ),
];

/// npm 10 has no `min-release-age`.
const SINCE_NPM_11: &[Case] = &[
    case("echo min-release-age=3 >> ~/.npmrc", "npx -y demo", "public demo@1.5.0"),
    case(
        "echo min-release-age=10 >> ~/.npmrc",
        "npm_config_min_release_age=1 npx -y demo",
        "public demo@1.5.0",
    ),
];

pub(in crate::e2e) fn check(kit: &Kit, npm: u32) {
    let newer = if npm >= 11 { SINCE_NPM_11 } else { &[] };
    let cases: Vec<_> = CASES.iter().chain(newer).collect();
    Lab::enter(kit, npm, |lab| {
        compare_all(lab, &cases, |w, case| {
            if case.expected.starts_with("git") {
                lab.commit(
                    w,
                    "~/repository",
                    npm_files(&npm_manifest("git", "demo", "0.1.0")),
                    "v1",
                );
                lab.commit(
                    w,
                    "~/repository",
                    npm_files(&npm_manifest("git", "demo", "0.2.0")),
                    "v2",
                );
            }
        });
    });
}
