//! What is said after an addon is installed or a secret is stored.

use stockade_ops::addons::Installed;
use stockade_ops::secrets::Place;
use stockade_ops::{Ops, count};

use crate::ui;

pub(crate) fn warn_after_install(installed: &Installed) {
    let Installed { name, probe_error, warnings, .. } = installed;
    if let Some(reason) = probe_error {
        ui::warn(&format!("`{name}` {reason}; it is asked again when it is served"));
    }
    for finding in &warnings.scan_findings {
        ui::warn(finding);
    }
    if warnings.are_withheld {
        ui::hint(&format!(
            "the model does not see that until you have read it with `stockade addon approve {name}`"
        ));
    }
    for shadowing in &warnings.shadowing {
        ui::warn(shadowing);
    }
}

pub(crate) fn announce_install(installed: &Installed) {
    let title = format!("{} {}", installed.name, installed.version);
    let title = title.trim();
    match installed.tools {
        Some(tools) => ui::say(&format!("Installed {title} with {}.", count(tools, "tool"))),
        None => ui::say(&format!("Installed {title}.")),
    }
}

pub(crate) fn warn_of_gateway_off() {
    ui::warn("`gateway.enabled` is off, so no addon is served");
}

pub(crate) fn describe_place(ops: &Ops, place: &Place) -> String {
    match place {
        Place::Keyring => "the system's keyring".to_owned(),
        Place::File(path) => format!("the private file {}", ops.abbreviate(path)),
        Place::FallbackFile(path) => {
            format!("the private file {}, since no keyring is running", ops.abbreviate(path))
        }
    }
}
