//! Recognises a server that runs in a container, which cannot be confined.

use stockade_manifest::registry::Registry;
use stockade_manifest::runner::program_name;
use stockade_types::AddonName;

use super::Unmovable;

const CONTAINER_TOOLS: &[&str] = &["docker", "podman", "nerdctl", "docker-compose"];

/// Fails if the command runs a container tool.
pub(super) fn check_not_container(words: &[String], registry: &Registry) -> Result<(), Unmovable> {
    let Some((program, args)) = words.split_first() else { return Ok(()) };
    let tool = program_name(program);
    if !CONTAINER_TOOLS.contains(&tool) {
        return Ok(());
    }
    let mut images = args.iter().filter(|word| looks_like_image(word));
    let equivalent = images.find_map(|image| equivalent_addon(image, registry));
    Err(Unmovable::Container { tool: tool.to_owned(), equivalent })
}

/// An image's name has a slash, but is neither a path nor the value of an option such as `--mount`.
fn looks_like_image(word: &str) -> bool {
    word.contains('/') && !word.contains(['=', ',']) && !word.starts_with(['/', '.', '~', '{'])
}

/// Finds the addon that is named like an image: `github` for `ghcr.io/github/github-mcp-server:1`.
fn equivalent_addon(image: &str, registry: &Registry) -> Option<AddonName> {
    let untagged = program_name(image).split([':', '@']).next()?;
    let subject = untagged.replace("mcp", "").replace("server", "").replace(['-', '_'], "");
    let mut names = registry.entries().map(|manifest| &manifest.addon.name);
    names.find(|name| name.replace('-', "") == subject)?.parse().ok()
}
