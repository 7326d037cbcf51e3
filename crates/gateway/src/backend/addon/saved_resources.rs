//! An addon's lists of resources, as they are saved for each workspace and era.

use stockade_mcp::revision::Era;
use stockade_policy::offer::{Definitions, ResourceKind, ResourceList};

use super::state::Addon;

pub(crate) fn to_save(
    addon: &Addon,
    era: Era,
    kind: ResourceKind,
    items: Definitions,
) -> ResourceList {
    let quirks = addon.known(kind).quirks.borrow().clone();
    ResourceList {
        kind,
        is_modern: era == Era::Modern,
        workspace: workspace_of(addon),
        had_roots: false,
        items,
        quirks,
    }
}

fn workspace_of(addon: &Addon) -> String {
    addon.shared.user.directory.to_string_lossy().into_owned()
}

/// The saved list of this workspace and era, or else the nearest to it.
pub(super) fn saved(addon: &Addon, kind: ResourceKind) -> Option<ResourceList> {
    let workspace = workspace_of(addon);
    let is_modern = addon.served().is_some_and(|served| served.era == Era::Modern);
    let lists = addon.shared.user.store.resource_lists(addon.name());
    let distance = |list: &ResourceList| (list.workspace != workspace, list.is_modern != is_modern);
    let mut list = lists.into_iter().filter(|list| list.kind == kind).min_by_key(distance)?;
    if list.workspace != workspace && (addon.entry.uses_workspace() || list.had_roots) {
        // Another project's files are not this one's, nor its client's business.
        let is_projects = |item: &str| item.contains("\"file:") || item.contains(&list.workspace);
        list.items.retain(|item| !is_projects(item.get()));
    }
    Some(list)
}
