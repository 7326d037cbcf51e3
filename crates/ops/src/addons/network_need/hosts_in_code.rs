//! Finds the APIs whose addresses an addon's own code spells out. Its dependencies are not read, since
//! they name hosts that it never calls.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use stockade_launch::UserContext;
use stockade_policy::server::ServerEntry;
use stockade_store::file;
use stockade_types::hosts::{Host, HostRule};

const SOURCE_EXTENSIONS: [&str; 5] = ["js", "mjs", "cjs", "ts", "py"];
const SKIPPED_FOLDERS: [&str; 7] =
    ["node_modules", "__pycache__", "__tests__", "test", "tests", "examples", "docs"];
const MAX_ENTRIES: usize = 5000;
const MAX_TOTAL_BYTES: u64 = 32 << 20;
const MAX_ADDRESS_BYTES: usize = 300;
/// How far before an address the name of its variable is looked for.
const MAX_NAME_BYTES: usize = 60;
const MAX_COUNTED_HOSTS: usize = 100;
/// A larger file is a bundle of the addon's dependencies, with all the addresses that they name.
const MAX_HANDWRITTEN_BYTES: usize = 200 << 10;
/// The words of a package's name that say nothing of its service.
const COMMON_WORDS: [&str; 6] = ["mcp", "server", "modelcontextprotocol", "api", "tools", "client"];

/// The hosts that are named most often come first.
pub(super) fn api_hosts_in_code(user: &UserContext, server: &ServerEntry) -> Vec<HostRule> {
    let words = words_of_name(server);
    let mut counted: Vec<(HostRule, usize)> = Vec::new();
    let mut bytes_left = MAX_TOTAL_BYTES;
    for path in own_sources(user, server) {
        let Ok(bytes) = file::read(&path, bytes_left) else { continue };
        bytes_left = bytes_left.saturating_sub(bytes.len() as u64);
        let is_bundle = bytes.len() > MAX_HANDWRITTEN_BYTES;
        for host in api_hosts_in(&String::from_utf8_lossy(&bytes)) {
            if is_bundle && !is_namesake(&host, &words) {
                continue;
            }
            if let Some((_, count)) = counted.iter_mut().find(|(known, _)| *known == host) {
                *count += 1;
            } else if counted.len() < MAX_COUNTED_HOSTS {
                counted.push((host, 1));
            }
        }
    }
    if counted.iter().any(|(host, _)| is_namesake(host, &words)) {
        counted.retain(|(host, _)| is_namesake(host, &words));
    }
    counted.sort_by_key(|(_, count)| Reverse(*count));
    counted.into_iter().map(|(host, _)| host).collect()
}

/// The public hosts of the string literals that start with the address of an API.
fn api_hosts_in(code: &str) -> Vec<HostRule> {
    let is_quote = |c: char| matches!(c, '"' | '\'' | '`');
    let mut hosts = Vec::new();
    for (start, scheme) in code.match_indices("https://") {
        if !code[..start].ends_with(is_quote) {
            continue;
        }
        let rest = &code[start + scheme.len()..];
        let rest = &rest[..rest.floor_char_boundary(MAX_ADDRESS_BYTES)];
        let address = rest.split(|c: char| is_quote(c) || c.is_whitespace()).next().unwrap_or(rest);
        let (name, path) = address.split_once('/').unwrap_or((address, ""));
        let before = &code[code.ceil_char_boundary(start.saturating_sub(MAX_NAME_BYTES))..start];
        if (is_api(name, path) || path.is_empty() && names_base_url(before))
            && !is_placeholder(name)
            && let Some(host @ HostRule::At(Host::Name(_), _)) =
                HostRule::of_address_in(&format!("https://{name}"))
            && HostRule::Public.covers(&host)
        {
            hosts.push(host);
        }
    }
    hosts
}

/// Whether this much of a line leads up to a value such as that of `BASE_URL`.
fn names_base_url(before: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or(before).to_lowercase().replace('_', "");
    ["baseurl", "apiurl", "apibase"].iter().any(|name| line.contains(name))
}

fn is_placeholder(host: &str) -> bool {
    host.split(['.', '-']).any(|word| matches!(word, "example" | "docs" | "your" | "test"))
}

fn is_api(host: &str, path: &str) -> bool {
    let mut labels = host.split('.');
    let first_folder = path.split(['/', '?']).next().unwrap_or_default();
    labels.any(|label| label == "api" || label.ends_with("-api") || label == "googleapis")
        || matches!(first_folder, "api" | "graphql" | "rest")
}

fn words_of_name(server: &ServerEntry) -> Vec<String> {
    let package = server.package.as_ref().map(|package| package.name.to_lowercase());
    let name = package.unwrap_or_else(|| server.name.to_string());
    let words = name.split(|c: char| !c.is_ascii_alphanumeric());
    words.filter(|word| word.len() > 2 && !COMMON_WORDS.contains(word)).map(str::to_owned).collect()
}

/// Whether the host is named like the addon, as `api.notion.com` is like `@notionhq/notion-mcp`.
fn is_namesake(host: &HostRule, words: &[String]) -> bool {
    let host = host.to_string();
    words.iter().any(|word| host.contains(word))
}

/// The scripts on the command line and, for a locked install, the rest of their package.
fn own_sources(user: &UserContext, server: &ServerEntry) -> Vec<PathBuf> {
    let Some(command) = server.transport.command() else { return Vec::new() };
    let expand = |stored: &str| user.expand_path(stored, Path::new("/nowhere"));
    let folder = command.cwd.as_deref().map_or(user.directory.clone(), expand);
    let mut sources: Vec<_> = command.words().map(|word| folder.join(expand(word))).collect();
    sources.retain(|path| is_source(path));

    let program = file::resolve(&expand(&command.program));
    if program.starts_with(user.store.code_root())
        && let Some(package) = npm_package_of(&program).or_else(|| python_package_of(&program))
    {
        sources = sources_below(package);
    }
    sources
}

fn npm_package_of(program: &Path) -> Option<PathBuf> {
    let is_package = |folder: &&Path| {
        let mut parents = folder.ancestors().skip(1).take(2);
        parents.any(|parent| parent.ends_with("node_modules"))
            && folder.join("package.json").exists()
    };
    // A package's `dist` may have a `package.json` too, so the outermost folder counts.
    program.ancestors().filter(is_package).last().map(Path::to_owned)
}

/// A Python package's command is a short script that imports its `main` from that package.
fn python_package_of(program: &Path) -> Option<PathBuf> {
    let script = String::from_utf8(file::read(program, 4096).ok()?).ok()?;
    let import = script.lines().filter_map(|line| line.strip_prefix("from ")).next_back()?;
    let module = import.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
    let versions = file::entries(&program.parent()?.parent()?.join("lib"));
    let site_packages = versions.first()?.join("site-packages");
    let places = [site_packages.join(module), site_packages.join(format!("{module}.py"))];
    places.into_iter().find(|place| !module.is_empty() && place.exists())
}

fn sources_below(root: PathBuf) -> Vec<PathBuf> {
    let mut sources = Vec::new();
    let mut unread = vec![root];
    for _ in 0..MAX_ENTRIES {
        let Some(path) = unread.pop() else { break };
        if path.is_symlink() || SKIPPED_FOLDERS.iter().any(|name| path.ends_with(name)) {
            continue;
        }
        if is_source(&path) {
            sources.push(path);
        } else {
            unread.extend(file::entries(&path));
        }
    }
    sources
}

fn is_source(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    SOURCE_EXTENSIONS.iter().any(|known| extension == *known) && path.is_file()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_literal_that_is_the_public_address_of_an_api_counts() {
        let code = r#"
            // See https://api.comment.org
            const BASE = "https://api.one.org/v1", docs = 'https://two.org/guide';
            const SERVICE_BASE_URL = process.env.URL || "https://four.org";
            const home = "https://five.org";
            fetch(`https://three.org/api/${id}`); fetch(`https://${host}/api`);
            ["https://api.example.com", "https://10.0.0.1/api", "https://localhost/api", "https://é"]
        "#;
        let hosts: Vec<_> = api_hosts_in(code).iter().map(ToString::to_string).collect();
        assert_eq!(hosts, ["api.one.org", "four.org", "three.org"]);
    }
}
