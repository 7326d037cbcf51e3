//! The policies and keys that root has set for every user of the machine.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use stockade_document::Problem;
use stockade_policy::org::{OrgPolicy, Trust};

use super::signed::parse_enforced_policy;
use crate::passing::is_passing;
use crate::{Error, file};

const SYSTEM_DIR: &str = "/etc/stockade";
/// Only the system's folder may hold an unsigned policy.
const UNSIGNED_POLICY_FILE: &str = "policy.toml";
pub(super) const SIGNED_POLICY_FILE: &str = "org-policy.signed.json";
pub(super) const TRUST_FILE: &str = "org-trust.toml";

#[derive(Default)]
pub(super) struct SystemRules {
    pub(super) policies: Vec<OrgPolicy>,
    pub(super) trust: Trust,
}

pub(crate) fn system_files() -> [PathBuf; 3] {
    [UNSIGNED_POLICY_FILE, SIGNED_POLICY_FILE, TRUST_FILE]
        .map(|name| Path::new(SYSTEM_DIR).join(name))
}

impl SystemRules {
    pub(super) fn read() -> Result<Self, Error> {
        let folder = Path::new(SYSTEM_DIR);
        match folder.symlink_metadata() {
            Ok(_) => {}
            Err(error) if is_passing(&error) => return Err(Error::io("read", folder)(error)),
            Err(_) => return Ok(Self::default()),
        }
        let trust = read_file(TRUST_FILE, Trust::parse)?.unwrap_or_default();
        let unsigned =
            read_file(UNSIGNED_POLICY_FILE, |bytes| OrgPolicy::parse(SYSTEM_DIR, bytes))?;
        let signed = read_file(SIGNED_POLICY_FILE, |bytes| parse_enforced_policy(bytes, &trust))?;
        let policies = [unsigned, signed.flatten()].into_iter().flatten().collect();
        Ok(Self { policies, trust })
    }
}

/// Reads one of the system's files. A file that someone other than root could have written is an
/// error: using it would trust that writer, and ignoring it would lift the policy.
fn read_file<T>(
    name: &str,
    parse: impl FnOnce(&[u8]) -> Result<T, Problem>,
) -> Result<Option<T>, Error> {
    let folder = Path::new(SYSTEM_DIR);
    let path = folder.join(name);
    file::parse_if_present(&path, |bytes| {
        if !only_root_can_write(&path) || !only_root_can_write(folder) {
            return Err(Problem::new("it, or its folder, can be changed by others than root")
                .with_hint("have root own both, with no write permission for others"));
        }
        parse(bytes)
    })
}

fn only_root_can_write(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.uid() == 0 && metadata.mode() & 0o022 == 0)
}
