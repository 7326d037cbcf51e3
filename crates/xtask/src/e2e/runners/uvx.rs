//! Each way to name a package to uvx.

use super::comparison::{Case, case, compare_all};
use super::lab::Lab;
use super::packages::python_project;
use crate::e2e::kit::Kit;

const CASES: &[Case] = &[
    // The spelling.
    case(
        "",
        "uvx demo -q -- --x",
        r#"public demo==2.0.0 demo ["-q","--","--x"] python3.11 part==2.0.0"#,
    ),
    case("", "uv tool run -q demo@1.0.0", "public demo==1.0.0"),
    case("", "uvx demo[more]<2", "public demo==1.5.0 demo [] python3.11 extra==2.0.0"),
    case("", "uvx --from=Demo==1.* demo-other a", r#"public demo==1.5.0 demo-other ["a"]"#),
    case("", "uvx --from demo part", "public part==2.0.0"),
    case(
        "",
        "uvx --with part<2,extra demo",
        "public demo==2.0.0 demo [] python3.11 extra==2.0.0 part==1.5.0",
    ),
    case("uvx demo@1.0.0 < /dev/null", "uvx demo", "public demo==2.0.0"),
    // The index.
    case("", "uvx --default-index PRIVATE/simple demo", "private"),
    case("", "uvx --extra-index-url=PRIVATE/simple demo", "private"),
    case("", "UV_DEFAULT_INDEX=PRIVATE/simple uvx demo", "private"),
    case("", "UV_INDEX=ours=PRIVATE/simple uvx demo", "private"),
    case("", "PIP_INDEX_URL=PRIVATE/simple uvx demo", "public"),
    case(
        "printf '[[index]]\\nurl = \"PRIVATE/simple\"' > ours.toml",
        "UV_CONFIG_FILE=ours.toml uvx demo",
        "private",
    ),
    case("printf '[[index]]\\nurl = \"PRIVATE/simple\"' > uv.toml", "uvx demo", "public"),
    case(
        "printf '[pip]\\nextra-index-url = [\"PRIVATE/simple\"]' >> ~/.config/uv/uv.toml",
        "uvx demo",
        "public",
    ),
    case(
        "mkdir -p ~/system/uv; printf '[[index]]\\nurl = \"PRIVATE/simple\"' > ~/system/uv/uv.toml",
        "uvx demo",
        "private",
    ),
    case("", "uvx --index-url PUBLIC/simple --default-index PRIVATE/simple demo", "private"),
    case("", "UV_DEFAULT_INDEX=PRIVATE/simple uvx -i PUBLIC/simple demo", "private"),
    case(
        "printf '[[index]]\\nurl = \"PRIVATE/simple\"\\ndefault = true' > ~/.config/uv/uv.toml",
        "uvx -i PUBLIC/simple demo",
        "private",
    ),
    case("", "UV_INDEX_URL=PRIVATE/simple uvx demo", "private"),
    case("", "UV_INDEX=PUBLIC/simple uvx --extra-index-url PRIVATE/simple demo", "public"),
    case(
        "printf '[[index]]\\nurl = \"PRIVATE/simple\"' >> ~/.config/uv/uv.toml",
        "uvx --extra-index-url PUBLIC/simple demo",
        "private",
    ),
    // The release.
    case("", "uvx unbuilt", "public unbuilt==2.0.0"),
    case(
        "echo 'exclude-newer = \"3 days\"' >> ~/.config/uv/uv.toml",
        "uvx demo",
        "public demo==1.5.0",
    ),
    case("", "UV_EXCLUDE_NEWER=P10D uvx demo@latest", "public demo==1.0.0"),
    case(
        "",
        "uvx --exclude-newer P3D --exclude-newer-package demo=false demo",
        "public demo==2.0.0 demo [] python3.11 part==1.5.0",
    ),
    case("", "uvx --prerelease allow demo", "public demo==3.0.0b1"),
    case(
        "echo 'resolution = \"lowest\"' >> ~/.config/uv/uv.toml",
        "uvx demo",
        "public demo==1.0.0",
    ),
    case(
        "echo 'part<1.5' > limits.txt",
        "uvx -c limits.txt demo",
        "public demo==2.0.0 demo [] python3.11 part==1.0.0",
    ),
    case(
        "echo 'part==1.5' > other.txt",
        "UV_OVERRIDE=other.txt uvx demo",
        "public demo==2.0.0 demo [] python3.11 part==1.5.0",
    ),
    // The Python.
    case("", "uvx -p3.12 demo", "public demo==2.0.0 demo [] python3.12"),
    case("", "UV_PYTHON=python3.12 uvx demo", "public demo==2.0.0 demo [] python3.12"),
    case("uv python pin --global 3.12", "uvx demo", "public demo==2.0.0 demo [] python3.12"),
    case("echo 3.12 > .python-version", "uvx demo", "public demo==2.0.0 demo [] python3.11"),
    case("", "uvx modern", "public modern==2.0.0 modern [] python3.12"),
    // A tool that is installed.
    case("uv tool install demo==1.0.0", "uvx demo", "public demo==1.0.0"),
    case("uv tool install demo==1.0.0", "uvx demo@latest", "public demo==2.0.0"),
    case("uv tool install git+file://~/repository@v1", "uvx demo", "git demo==0.1.0"),
    // Git.
    case(
        "",
        "uvx --from git+file://~/repository@v1 demo-other a",
        r#"git demo==0.1.0 demo-other ["a"]"#,
    ),
    case(
        "",
        "uvx --with part==1 git+file://~/repository",
        "git demo==0.2.0 demo [] python3.11 part==1.0.0",
    ),
    case(
        "",
        "uvx --from demo[more]@git+file://~/repository@main demo",
        "git demo==0.2.0 demo [] python3.11 extra==2.0.0",
    ),
];

pub(in crate::e2e) fn check(kit: &Kit) {
    Lab::enter(kit, 12, |lab| {
        compare_all(lab, &Vec::from_iter(CASES), |w, case| {
            if case.expected.starts_with("git") {
                lab.commit(w, "~/repository", python_project("0.1.0"), "v1");
                lab.commit(w, "~/repository", python_project("0.2.0"), "v2");
            }
        });
    });
}
