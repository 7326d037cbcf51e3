//! The ids that clients know tasks by. The gateway makes them, so no two addons can share one and
//! no client can guess another's.
//!
//! A modern task may outlast its connection. So where the gateway has one client, the id also says
//! whose task it is, and a later gateway can take the task up again.

use stockade_store::ToolId;
use stockade_types::sha256_hex;

use crate::wire::unguessable;

/// Claude Code takes no longer id.
const MAX_LENGTH: usize = 128;
const SEPARATOR: char = ':';

/// What an id says about a task that can be taken up again.
pub(super) struct Origin<'a> {
    pub(super) addon: &'a str,
    tool_hash: &'a str,
    pub(super) own_id: &'a str,
}

impl<'a> Origin<'a> {
    pub(super) fn of(id: &'a str) -> Option<Self> {
        let mut parts = id.splitn(4, SEPARATOR).skip(1);
        let origin = Self { addon: parts.next()?, tool_hash: parts.next()?, own_id: parts.next()? };
        (id.len() <= MAX_LENGTH).then_some(origin)
    }

    pub(super) fn is_of(&self, tool: &ToolId) -> bool {
        self.addon == tool.owner() && self.tool_hash == hash_of(tool)
    }
}

/// With the addon's own id, the task can be taken up again, unless that id is long or unusual.
pub(super) fn new(tool: &ToolId, own_id: Option<&str>) -> Option<String> {
    let random = unguessable()?;
    let Some(own_id) = own_id else { return Some(random) };
    // The random part keeps tasks apart where a restarted addon counts from the start again.
    let id = [&random[..8], tool.owner(), &hash_of(tool), own_id].join(&SEPARATOR.to_string());
    let is_usable = id.len() <= MAX_LENGTH && id.bytes().all(|byte| byte.is_ascii_graphic());
    Some(if is_usable { id } else { random })
}

fn hash_of(tool: &ToolId) -> String {
    sha256_hex(tool.name())[..8].to_owned()
}
