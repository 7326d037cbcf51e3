//! Gives Stockade inputs of ten times each stated limit, with too little memory to hold such an
//! input.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::net::TcpListener;
use std::time::Instant;

use stockade_testkit::{Response, WebServer, World};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::setup::{Setup, xtask_path};
use super::table::{Row, Table};
use crate::system::host_triple;

const MEMORY_MIB: u64 = 400;
const MIB: u64 = 1 << 20;

/// The shell functions that the trials use. `call` writes a call, and then a ping whose answer
/// shows that the gateway has carried on.
const SHELL_FUNCTIONS: &str = r#"call() { printf '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"m__echo","arguments":{"a":'
    "$@"; printf '}}}\n{"jsonrpc":"2.0","id":"carried on","method":"ping"}\n'; }
huge() { printf '"'; head -c 640M /dev/zero | tr '\0' x; printf '"'; }
deep() { printf '%1280s' '' | tr ' ' '['; printf '%1280s' '' | tr ' ' ']'; }
calls() { seq $1 | sed 's|.*|{"jsonrpc":"2.0","id":&,"method":"tools/call","params":{"name":"'$2'","arguments":{"text":"'$3'"}}}|'; }
large() { calls "$@" $(printf %0100000d 0); }
batch() { echo '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-03-26"}}'
    sleep 1; echo "[$(calls 1000 m__echo a | paste -s -d ,)]"; }
oracle() { rm -rf a.b; stockade oracle new a.b; sed -i "$1" a.b/plugin.toml; truncate -s 2560M a.b/plugin
    ! stockade oracle run ./a.b a.b/plugin.toml; }
"#;

/// An addon that replaces the mock's answer to any call with 640 MiB of text.
const FLOODER: &str = r#"#!/bin/sh
MOCK --bare | while read -r line; do case "$line" in
    *isError*) printf '{"result":{"text":"'; head -c 640M /dev/zero | tr '\0' x; printf '"},"id":%s\n' "${line##*:}" ;;
    *) printf '%s\n' "$line" ;;
esac; done"#;

/// Each trial is a script that must succeed, and the words with which Stockade's refusal names the
/// limit.
const TRIALS: &[(&str, &str)] = &[
    ("call huge | stockade serve | tee out; grep -q 'carried on' out", "limit of 67108864 bytes"),
    ("call deep | stockade serve | tee out; grep -q 'carried on' out", "limit of 128 levels"),
    ("! stockade call flooder__pid", "limit of 67108864 bytes"),
    ("! stockade call p__flood", "limit of 67108864 bytes"),
    ("! stockade addon add --name many -y -- MOCK --tools 100000", "limit of 10000"),
    ("truncate -s 10M stockade-addon.toml; ! stockade addon add . -y", "limit of 1MiB"),
    ("truncate -s 640M big.json; ! stockade addon registry validate big.json", "limit of 64MiB"),
    ("! stockade import big.json -y", "limit of 64MiB"),
    ("! stockade addon search --remote word", "limit of 67108864 bytes"),
    ("! stockade addon add ./large.mcpb -y", "limit of 2 GiB"),
    ("! stockade addon add ./many.mcpb -y", "limit of 200,000 entries"),
    ("truncate -s 500M big; ! stockade oracle run file.non-empty big", "limit of 50MiB"),
    (
        "head -c 640K /dev/zero | tr '\\0' x > key; ! stockade secret set KEY < key",
        "limit of 64 KiB",
    ),
    (
        "mkdir a; truncate -s 10M a/a; ! stockade pack build a --name @a/a --version 1.0.0",
        "limit of 1MiB",
    ),
    (
        "mkdir b; (cd b; seq 2560 | xargs touch); ! stockade pack build b --name @a/b --version 1.0.0",
        "limit of 256 files",
    ),
    (
        "mkdir c; (cd c; seq 80 | xargs truncate -s 1M); ! stockade pack build c --name @a/c --version 1.0.0",
        "8 MiB in all",
    ),
    ("batch | stockade serve", "may have 100 messages"),
    ("calls 40960 m__cwd a | stockade serve > /dev/null", "cannot keep up"),
    (
        "for _ in $(seq 135); do large 100 e__echo; sleep 0.1; done | stockade serve > /dev/null",
        "cannot keep up",
    ),
    ("large 6711 m__echo | stockade serve | cut -c -200", "is not reading the calls"),
    ("oracle ''", "limit of 256MiB"),
    ("oracle s/512MiB/20GiB/", "at most 2GiB"),
    ("oracle 's/timeout_s = 30/timeout_s = 1200/'", "120"),
    ("oracle \"s/Does the/$(printf %010000d 0)/\"", "1000"),
    (
        "printf %02560d 0 > needle; ! stockade oracle run pdf.contains needle < needle",
        "up to 256 bytes",
    ),
    ("! stockade addon add ~/artifact -y", "limit of 2147483648 bytes"),
    ("! stockade marketplace refresh", "limit of 67108864 bytes"),
    ("stockade addon add $STOCKADE_MCP_REGISTRY --name far -y", "limit of 67108864 bytes"),
];

pub(super) fn run(setup: &Setup, table: &mut Table) {
    let mut w = setup.fresh_world();
    w.set_env("PATH", "[ROOT]/bin:/usr/bin:/bin");
    let registry = WebServer::start(|_| {
        Response::new(200, vec![b'1'; 640 << 20]).with("content-type", "application/json")
    });
    let signer = "identity_regexp = '^a$', oidc_issuer = 'https://a.example'";
    let marketplace = format!("{{ name = 'big', index_url = '{}', {signer} }}", registry.url());
    w.write("~/.config/stockade/config.toml", &format!("marketplaces = [{marketplace}]"));
    w.set_env("STOCKADE_MCP_REGISTRY", &registry.url());
    install_extensions(&w);
    write_bundles(&w).unwrap();
    write_artifact_manifest(&w);

    let mut refused = 0;
    let mut slowest_seconds = 0f64;
    for (script, limit) in TRIALS {
        let limited = format!("ulimit -d {}\n{SHELL_FUNCTIONS}{script}", MEMORY_MIB << 10);
        let started = Instant::now();
        let output = w.finish(script, w.command("sh").args(["-c", &w.expand(&limited)]));
        slowest_seconds = slowest_seconds.max(started.elapsed().as_secs_f64());
        let names_limit = output.stdout.contains(limit) || output.stderr.contains(limit);
        if output.status == Some(0) && names_limit {
            refused += 1;
        } else {
            println!("{:.2000}", output.to_string());
        }
    }
    let total = TRIALS.len();
    table.print(Row {
        measure: &format!("Ten times each limit, in {MEMORY_MIB} MiB"),
        stockade: &format!("{refused} of {total} refused by name, within {slowest_seconds:.1} s"),
        target: "all",
        is_missed: refused != total,
        ..Row::default()
    });
}

fn install_extensions(w: &World) {
    w.write_script("~/flooder", FLOODER);
    w.run("addon add --name flooder --allow-read MOCK -y -- ~/flooder").ok();
    w.run("addon add --name m -y -- MOCK").ok();

    w.run(&format!("addon add --name e -y -- '{}' echo-server", xtask_path())).ok();
    let tool = "tools = [{ name = 'flood', command = 'head -c 640M /dev/zero' }]";
    let hook = "hooks.post_tool_call = { command = 'sleep 1', matcher = 'm__cwd|e__echo' }";
    let plugin = format!("plugin = {{ name = 'p', version = '1' }}\n{tool}\n{hook}");
    w.write("~/p/plugin.toml", &plugin);
    w.run("plugin add ~/p -y").ok();
}

/// Writes the manifest of an addon whose download is 20 GiB long.
fn write_artifact_manifest(w: &World) {
    let url = serve_once(20 << 30).unwrap();
    let sha256 = "0".repeat(64);
    let artifact = format!("{{ filename = 'a', url = '{url}', sha256 = '{sha256}' }}");
    let platform = host_triple();
    w.write(
        "~/artifact/stockade-addon.toml",
        &format!(
            "addon.name = 'a'\nmcp.command = 'a'\nartifacts.{platform} = {artifact}\n[capabilities]"
        ),
    );
}

/// Writes a bundle that unpacks to 20 GiB, and a bundle with two million entries.
fn write_bundles(w: &World) -> zip::result::ZipResult<()> {
    let create =
        |name: &str| File::options().read(true).write(true).create_new(true).open(w.path(name));
    let options = SimpleFileOptions::default();
    let mut large = ZipWriter::new(create("~/project/large.mcpb")?);
    large.start_file("0", options)?;
    io::copy(&mut io::repeat(0).take(128 * MIB), &mut large)?;
    for copy in 1..160 {
        large.deep_copy_file("0", &copy.to_string())?;
    }
    large.finish()?;

    let mut many = ZipWriter::new_stream(BufWriter::new(create("~/project/many.mcpb")?));
    for index in 0..2_000_000 {
        many.add_directory(index.to_string(), options)?;
    }
    Ok(many.finish()?.flush()?)
}

/// Serves this many bytes to one request, without announcing their length. Returns the URL.
fn serve_once(bytes: u64) -> io::Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/a", listener.local_addr()?);
    std::thread::spawn(move || {
        let mut stream = listener.accept()?.0;
        stream.peek(&mut [0])?;
        io::copy(&mut b"HTTP/1.1 200 -\r\n\r\n".chain(io::repeat(0).take(bytes)), &mut stream)
    });
    Ok(url)
}
