//! Each stated limit at ten times its size, with less memory than that would take.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::net::TcpListener;
use std::time::Instant;

use stockade_testkit::{Response, WebServer, World};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::Bench;
use crate::system::host_triple;

const MEMORY_MIB: u64 = 400;
const MIB: u64 = 1 << 20;

/// Writes a call, and then a ping that shows that the gateway has carried on.
const CALL: &str = r#"call() { printf '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"m__echo","arguments":{"a":'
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

const FLOODER: &str = r#"#!/bin/sh
MOCK --bare | while read -r line; do case "$line" in
    *isError*) printf '{"result":{"text":"'; head -c 640M /dev/zero | tr '\0' x; printf '"},"id":%s\n' "${line##*:}" ;;
    *) printf '%s\n' "$line" ;;
esac; done"#;

/// What is tried, and how the refusal names the limit.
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

fn write_bundles(w: &World) -> zip::result::ZipResult<()> {
    let create =
        |name: &str| File::options().read(true).write(true).create_new(true).open(w.path(name));
    let (mut large, options) =
        (ZipWriter::new(create("~/project/large.mcpb")?), SimpleFileOptions::default());
    large.start_file("0", options)?;
    io::copy(&mut io::repeat(0).take(128 * MIB), &mut large)?;
    (1..160).try_for_each(|copy| large.deep_copy_file("0", &copy.to_string()))?;
    large.finish()?;

    let mut many = ZipWriter::new_stream(BufWriter::new(create("~/project/many.mcpb")?));
    (0..2_000_000).try_for_each(|index| many.add_directory(index.to_string(), options))?;
    Ok(many.finish()?.flush()?)
}

/// The address of that many bytes, whose length is not announced.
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

impl Bench {
    pub(super) fn limits(&mut self) {
        let mut w = self.fresh_world();
        w.set_env("PATH", "[ROOT]/bin:/usr/bin:/bin");
        let registry = WebServer::start(|_| {
            Response::new(200, vec![b'1'; 640 << 20]).with("content-type", "application/json")
        });
        let signer = "identity_regexp = '^a$', oidc_issuer = 'https://a.example'";
        let marketplace = format!("{{ name = 'big', index_url = '{}', {signer} }}", registry.url());
        w.write("~/.config/stockade/config.toml", &format!("marketplaces = [{marketplace}]"));
        w.set_env("STOCKADE_MCP_REGISTRY", &registry.url());
        w.write_script("~/flooder", FLOODER);
        w.run("addon add --name flooder --allow-read MOCK -y -- ~/flooder").ok();
        w.run("addon add --name m -y -- MOCK").ok();
        let own = std::env::current_exe().unwrap();
        w.run(&format!("addon add --name e -y -- '{}' echo-server", own.display())).ok();
        let tool = "tools = [{ name = 'flood', command = 'head -c 640M /dev/zero' }]";
        let hook = "hooks.post_tool_call = { command = 'sleep 1', matcher = 'm__cwd|e__echo' }";
        let plugin = format!("plugin = {{ name = 'p', version = '1' }}\n{tool}\n{hook}");
        w.write("~/p/plugin.toml", &plugin);
        w.run("plugin add ~/p -y").ok();
        write_bundles(&w).unwrap();
        let (url, sha256) = (serve_once(20 << 30).unwrap(), "0".repeat(64));
        let artifact = format!("{{ filename = 'a', url = '{url}', sha256 = '{sha256}' }}");
        w.write(
            "~/artifact/stockade-addon.toml",
            &format!(
                "addon.name = 'a'\nmcp.command = 'a'\nartifacts.{} = {artifact}\n[capabilities]",
                host_triple()
            ),
        );

        let (mut refused, mut slowest) = (0, 0f64);
        for (script, limit) in TRIALS {
            let (whole, started) =
                (format!("ulimit -d {}\n{CALL}{script}", MEMORY_MIB << 10), Instant::now());
            let output = w.finish(script, w.command("sh").args(["-c", &w.expand(&whole)]));
            slowest = slowest.max(started.elapsed().as_secs_f64());
            if output.status == Some(0)
                && [&output.stdout, &output.stderr].iter().any(|text| text.contains(limit))
            {
                refused += 1;
            } else {
                println!("{:.2000}", output.to_string());
            }
        }
        let title = format!("Ten times each limit, in {MEMORY_MIB} MiB");
        let outcome =
            format!("{refused} of {} refused by name, within {slowest:.1} s", TRIALS.len());
        self.row([&title, &outcome, "", "", "all"], refused == TRIALS.len());
    }
}
