//! The resources that each addon last listed, so that a client's list need not start the addon.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use stockade_policy::offer::ResourceList;
use stockade_types::AddonName;

use crate::{Error, Store, file};

const FORMAT_VERSION: u64 = 1;
/// The file is read at each client's start. Of a longer list, only the beginning is saved.
const MAX_LIST_BYTES: usize = 1 << 20;
/// Past either of these, the lists of the workspaces that were used longest ago are dropped.
const MAX_LISTS: usize = 32;
const MAX_TOTAL_BYTES: usize = 2 * MAX_LIST_BYTES;

#[derive(Serialize, Deserialize)]
struct ListsFile {
    format_version: u64,
    /// The newest comes first.
    lists: Vec<ResourceList>,
}

impl Store {
    /// The newest comes first. A file that cannot be read holds none, since the addon can be asked.
    pub fn resource_lists(&self, addon: &AddonName) -> Vec<ResourceList> {
        match file::read_json::<ListsFile>(&self.resource_lists_file(addon), "") {
            Ok(Some(saved)) if saved.format_version == FORMAT_VERSION => saved.lists,
            _ => Vec::new(),
        }
    }

    /// Saves a list in place of its earlier version.
    pub fn save_resource_list(&self, addon: &AddonName, list: ResourceList) -> Result<(), Error> {
        let list = shortened(list);
        let mut lists = self.resource_lists(addon);
        if lists.iter().any(|saved| saved.is_version_of(&list) && saved.has_same_items_as(&list)) {
            return Ok(());
        }
        lists.retain(|saved| !saved.is_version_of(&list));
        lists.insert(0, list);
        lists.truncate(MAX_LISTS);
        while lists.iter().map(ResourceList::bytes).sum::<usize>() > MAX_TOTAL_BYTES {
            lists.pop();
        }
        let saved = ListsFile { format_version: FORMAT_VERSION, lists };
        file::write_json(&self.resource_lists_file(addon), &saved)
    }

    pub fn forget_resource_lists(&self, addon: &AddonName) -> Result<(), Error> {
        file::remove_if_present(&self.resource_lists_file(addon))
    }

    pub(crate) fn resource_lists_file(&self, addon: &AddonName) -> PathBuf {
        self.offers_root().join(addon).join("resources.json")
    }
}

fn shortened(mut list: ResourceList) -> ResourceList {
    let mut bytes = 0;
    list.items.retain(|item| {
        bytes += item.get().len();
        bytes <= MAX_LIST_BYTES
    });
    list
}
