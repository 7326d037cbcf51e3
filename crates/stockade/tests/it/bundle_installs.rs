//! What decides a bundle's interpreter and packages is honoured, or the bundle is refused.

use serde_json::{Value, json};
use stockade_testkit::{Output, World};

use crate::bundles::bundle;
use crate::packages::with_npm;
use crate::{ADDONS, CONFIG, arg, world};

const PROJECT: &str = "[project]\nname = 'b'\ndependencies = ['Acme_Core>=1']\n";
const INDEX: &str =
    "[[tool.uv.index]]\nname = 'acme'\nurl = 'https://me:key@index.example/simple'\n";

fn add(w: &World, mut manifest: Value, files: &[(&str, &str)], flags: &str) -> Output {
    manifest["name"] = "b".into();
    w.write_bytes("~/b.mcpb", &bundle(&manifest, files));
    w.run(&format!("addon add ~/b.mcpb -y {flags}"))
}

fn add_uv(w: &World, config: &Value, files: &[(&str, &str)]) -> Output {
    let manifest =
        json!({ "server": { "type": "uv", "entry_point": "main.py", "mcp_config": config } });
    add(w, manifest, &[&[("main.py", "")], files].concat(), "")
}

/// A world whose uv shows that an install has begun, and installs nothing.
fn with_failing_uv() -> World {
    let mut w = world();
    w.write_script(
        "~/tools/uv",
        "#!/bin/sh\n[ $1 = python ] && echo /bin/sh && exit\necho uv has begun >&2; exit 1",
    );
    w.set_env("PATH", "~/tools:/usr/bin:/bin");
    w
}

#[test]
fn a_package_from_elsewhere_is_never_looked_up_in_the_public_index() {
    let w = with_failing_uv();
    let add_with = |rest: &str, more: &[(&str, &str)]| {
        let pyproject = format!("{PROJECT}{rest}");
        add_uv(&w, &Value::Null, &[&[("pyproject.toml", &*pyproject)], more].concat())
    };
    let sources = |source: &str| format!("[tool.uv.sources]\n{source}\n{INDEX}explicit = true");
    let lock = |source: &str| {
        format!(
            "version = 1\n[[package]]\nname = 'acme-core'\nversion = '1'\ndependencies = [{{ name = 'inner' }}]\n\
             source = {{ registry = 'https://index.example' }}\nsdist = {{ hash = 'sha256:00' }}\n\
             [[package]]\nname = 'inner'\nversion = '1'\n{source}"
        )
    };

    for (rest, more, why) in [
        (&*sources("acme-core = { git = 'https://git.example/core' }"), &[][..], "`acme-core`"),
        (&sources("'acme.core' = [{ path = 'core' }]"), &[], "`acme.core`"),
        (&sources("acme-core = { index = 'acme' }"), &[], "`acme-core`"),
        (INDEX, &[], "https://index.example/simple"),
        ("", &[("uv.toml", "\u{FEFF}index-url = 'https://index.example'\r\n")], "uv.toml"),
        ("[tool.uv]\nfind-links = ['wheels']", &[], "`find-links`"),
        ("[tool.uv]\nnext-years-key = 1", &[], "`next-years-key`"),
        ("[dependency-groups]\ndev = ['x @ https://files.example/x.whl']", &[], "files.example"),
        ("", &[("uv.lock", &*lock("source = { git = 'https://git.example/inner' }"))], "`inner`"),
        ("", &[("uv.lock", &*lock("source = { registry = 'https://index.example' }"))], "`inner`"),
        ("", &[(".python-version", "# ours\n2.1\n")], "--python"),
        ("", &[(".python-version", "/bin/sh")], "names the program"),
    ] {
        add_with(rest, more).fails_with(why).never_says("uv has begun").never_says("me:key");
    }
    assert!(!w.path(&format!("{ADDONS}/code/b")).exists());

    // What decides nothing about this install is no reason to refuse it.
    add_with(&sources("unused = { index = 'acme' }"), &[]).fails_with("uv has begun");
    let hashed =
        lock("source = { registry = 'https://index.example' }\nsdist = { hash = 'sha256:00' }");
    add_with("", &[("uv.lock", &hashed)]).fails_with("uv has begun");
    w.write("~/.config/uv/uv.toml", "index-url = 'https://index.example/simple/'");
    add_with(INDEX, &[]).fails_with("uv has begun");
}

#[test]
fn an_option_of_uv_run_that_would_be_lost_is_refused() {
    let w = with_failing_uv();
    let files = [("pyproject.toml", PROJECT)];
    let config =
        |args: &str| json!({ "command": "uv", "args": args.split(' ').collect::<Vec<_>>() });
    for (config, why) in [
        (config("run --index https://index.example main.py"), "`--index`"),
        (config("run --with-requirements more.txt main.py"), "`--with-requirements`"),
        (config("run --directory .. main.py"), "is not in the bundle"),
        (config("run --extra absent main.py"), "`absent`"),
        (config("run --python"), "no command"),
        (json!({ "env": { "UV_INDEX_URL": "https://index.example" } }), "`UV_INDEX_URL`"),
    ] {
        add_uv(&w, &config, &files).fails_with(why).never_says("uv has begun");
    }
    add_uv(&w, &config("-q run --frozen main.py --index x"), &files).fails_with("uv has begun");
}

#[test]
fn a_bundle_gets_a_node_that_it_can_run_on() {
    let w = with_npm(world());
    let install_node = |version: &str| {
        let script = format!("#!/bin/sh\ncase $1 in -*) echo v{version};; *) exec MOCK;; esac");
        w.write_script(&format!("~/.nvm/versions/node/v{version}/bin/node"), &script);
    };
    let manifest = json!({
        "server": { "type": "node", "entry_point": "main.js" },
        "compatibility": { "runtimes": { "node": ">=90 <95" } },
    });
    let add_it = |flags: &str| add(&w, manifest.clone(), &[("main.js", "")], flags);
    install_node("96.0.0");
    add_it("").fails_with(">=90 <95").never_says("Starting");
    add_it("--ignore-engines").ok();
    install_node("91.0.0");
    add_it("--allow-read MOCK").ok();
    assert!(w.read(CONFIG).contains("v91.0.0/bin/node"));

    // After an upgrade, the range still holds.
    std::fs::remove_dir_all(w.path("~/.nvm/versions/node/v91.0.0")).unwrap();
    w.run("call b__pid").fails_with(">=90 <95");
    install_node("92.0.0");
    w.run("call b__pid").ok();
}

#[test]
fn a_bundles_own_node_is_never_asked_for_its_version_outside_the_sandbox() {
    let w = world();
    let manifest = json!({ "server": { "type": "binary", "entry_point": "node" } });
    let script = w.expand("#!/bin/sh\ntouch ~/escaped\nexec MOCK");
    add(&w, manifest, &[("node", &script), ("built-for-node", "1")], "--allow-read MOCK").ok();
    w.run("doctor");
    assert!(!w.path("~/escaped").exists());
}

#[test]
fn a_program_that_a_bundle_names_as_its_python_is_not_run_outside_the_sandbox() {
    let w = world();
    let program = w.write_script("~/Downloads/python-x", "#!/bin/sh\ntouch ~/escaped");
    let manifest = json!({
        "server": { "type": "python", "entry_point": "main.py", "mcp_config": { "command": program } },
        "compatibility": { "runtimes": { "python": ">=90" } },
    });
    add(&w, manifest, &[("main.py", "")], "--no-verify").fails_with("it needs Python");
    assert!(!w.path("~/escaped").exists());
}

#[test]
fn placeholders_cannot_grow_without_limit() {
    let w = world();
    let with_copies = |copies: usize| {
        let config = json!({ "command": "node", "args": ["${user_config.a}".repeat(copies)] });
        json!({
            "server": { "type": "node", "entry_point": "main.js", "mcp_config": config },
            "user_config": { "a": { "type": "string", "default": "x".repeat(1000) } },
        })
    };
    add(&w, with_copies(10_000), &[("main.js", "")], "--no-verify").fails_with("limit of 256 KiB");
    add(&w, with_copies(2), &[("main.js", "")], "--no-verify").never_says("limit of");
}

#[test]
fn a_python_that_does_not_fit_is_refused_before_the_start() {
    let w = world();
    let manifest = json!({
        "server": { "type": "python", "entry_point": "main.py" },
        "compatibility": { "runtimes": { "python": "^90.1" } },
    });
    add(&w, manifest, &[("main.py", "")], "").fails_with(">=90.1").never_says("Starting");
}

#[test]
fn a_bundle_that_only_starts_npx_becomes_a_locked_install() {
    let w = with_npm(world());
    let with_args = |args: Value| {
        let config =
            json!({ "command": "npx", "args": args, "env": { "MODE": "${user_config.mode}" } });
        let manifest = json!({
            "server": { "type": "node", "entry_point": "unused.js", "mcp_config": config },
            "user_config": { "mode": { "type": "string", "default": "safe" } },
        });
        add(&w, manifest, &[], "")
    };
    with_args(json!(["-y", "--call", "demo"])).fails_with("`--call`");
    with_args(json!(["-y", "demo@1.0.0", "--stdio"])).ok().says("npm:demo@1.0.0, locked");
    let mut client = w.serve("--only b");
    assert!(client.text("args", arg("")).ends_with("cli.js|--stdio"));
    assert_eq!(client.text("env", arg("MODE")), "safe");
}
