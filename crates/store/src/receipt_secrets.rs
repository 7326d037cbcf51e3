//! Takes a secret that is now in the keyring out of what was recorded about earlier entries.

use serde_json::{Value, json};
use stockade_policy::server::ServerEntry;
use zeroize::Zeroizing;

use crate::{Error, Record, WriteLock};

const REMOVED: &str = "[now in the keyring]";
/// A shorter secret counts only where it is a whole value.
const MIN_SEARCHED_BYTES: usize = 8;

impl WriteLock<'_> {
    /// A secret that the entry itself still spells out is left alone. Returns whether the version
    /// that a rollback would lead to held a secret, and has been forgotten.
    pub fn remove_from_receipts(
        &self,
        server: &ServerEntry,
        secrets: &[Zeroizing<String>],
    ) -> Result<bool, Error> {
        let entry = json!(server);
        let mut secrets: Vec<_> = secrets.iter().map(|secret| secret.as_str()).collect();
        secrets.retain(|secret| !holds(&entry, &[secret]));

        let before = self.receipts(&server.name)?;
        let mut receipts = before.clone();
        let mut lost_rollback = false;
        for receipt in &mut receipts {
            lost_rollback |= receipt.replaced.take_if(|entry| holds(entry, &secrets)).is_some();
            remove_from_record(&mut receipt.record, &secrets);
            let additions = &mut receipt.additions;
            for pairs in [&mut additions.env, &mut additions.headers, &mut additions.inputs] {
                pairs.retain(|(_, value)| !is_in(value, &secrets));
            }
            for argument in additions.args.iter_mut().filter(|one| is_in(one, &secrets)) {
                REMOVED.clone_into(argument);
            }
        }
        if receipts == before {
            return Ok(false);
        }
        self.save_receipts(&server.name, receipts)?;
        let mut installed = self.installed()?;
        if let Some(record) = installed.addons.get_mut(server.name.as_str()) {
            remove_from_record(record, &secrets);
            self.save_installed(&installed)?;
        }
        Ok(lost_rollback)
    }
}

/// This copy of the entry only describes edits. Its hash, which decides, stays as it is.
fn remove_from_record(record: &mut Record, secrets: &[&str]) {
    let mut pending = Vec::from_iter(&mut record.approved_content);
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) if is_in(text, secrets) => REMOVED.clone_into(text),
            Value::Array(items) => pending.extend(items),
            Value::Object(members) => pending.extend(members.values_mut()),
            _ => {}
        }
    }
}

fn holds(value: &Value, secrets: &[&str]) -> bool {
    match value {
        Value::String(text) => is_in(text, secrets),
        Value::Array(items) => items.iter().any(|item| holds(item, secrets)),
        Value::Object(members) => members.values().any(|member| holds(member, secrets)),
        _ => false,
    }
}

fn is_in(text: &str, secrets: &[&str]) -> bool {
    let is_part = |secret: &str| secret.len() >= MIN_SEARCHED_BYTES && text.contains(secret);
    secrets.iter().any(|secret| text == *secret || is_part(secret))
}
