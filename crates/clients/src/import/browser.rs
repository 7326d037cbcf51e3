//! Recognises a server that starts a browser. Such a server lists its tools when confined, so a
//! trial start passes, but the browser then fails for want of a display and a sandbox of its own.

use stockade_manifest::addon::Manifest;
use stockade_manifest::registry::Registry;
use stockade_types::template::BROWSER;

use super::Unmovable;
use super::local::listed_manifest;
use super::recipe::LocalRecipe;

/// Fails if the registry has the same package, and gives it a browser.
pub(super) fn check_not_browser(
    recipe: &LocalRecipe,
    registry: &Registry,
) -> Result<(), Unmovable> {
    let Some(invocation) = recipe.invocation() else { return Ok(()) };
    match listed_manifest(registry, &invocation.package) {
        Some(listed) if takes_browser(listed) => {
            Err(Unmovable::Browser { equivalent: listed.addon.name.clone() })
        }
        _ => Ok(()),
    }
}

fn takes_browser(manifest: &Manifest) -> bool {
    let command = manifest.mcp.as_ref().and_then(|transport| transport.command());
    command.is_some_and(|command| command.args.iter().any(|argument| argument.contains(BROWSER)))
}
