//! `stockade addon …`

mod add;
mod info;
mod list;
mod logs;

use stockade_install::Error;
use stockade_launch::Host;

use crate::args::{Addon, Consent};
use crate::failure::{DONE, Outcome};
use crate::ui;

pub(super) fn run(command: Addon) -> Outcome {
    let host = &Host::detect()?;
    match command {
        Addon::Add(args) => add::run(host, args),
        Addon::List(format) => list::run(host, format),
        Addon::Info { addon, format } => info::run(host, &addon, format),
        Addon::Remove { name, purge, consent } => remove(host, &name, purge, consent),
        Addon::Enable(switch) => set_enabled(host, &switch.name, true),
        Addon::Disable(switch) => set_enabled(host, &switch.name, false),
        Addon::Logs(args) => logs::run(host, &args),
    }
}

fn remove(host: &Host, name: &str, purge: bool, consent: Consent) -> Outcome {
    let (store, config) = (&host.store, host.store.config()?);
    let has_data =
        stockade_policy::server::check_name(name).is_ok() && store.addon_home(name).exists();
    let is_known = config.entry(name).is_some() || store.installed()?.addons.contains_key(name);
    if !(is_known || purge && has_data) {
        return Err(Error::not_installed(name, &config).into());
    }
    if let Some(Ok(server)) = config.entry(name).map(|entry| &entry.server) {
        ui::status(&format!("{name}: {}", list::summary(host, server)));
    }
    let data = host.abbreviate(&store.addon_home(name));
    let also =
        if purge && has_data { format!(" and delete its data in {data}") } else { String::new() };
    ui::confirm(&format!("Remove {name}{also}?"), consent)?;
    stockade_install::remove(store, name, purge)?;
    ui::say(&format!("Removed {name}."));
    if has_data && !purge {
        ui::status(&format!(
            "Its data stays in {data}; `stockade addon remove {name} --purge` deletes it."
        ));
    }
    DONE
}

fn set_enabled(host: &Host, name: &str, enabled: bool) -> Outcome {
    stockade_install::set_enabled(&host.store, name, enabled)?;
    ui::say(&format!("{} {name}.", if enabled { "Enabled" } else { "Disabled" }));
    if enabled && !host.store.config()?.gateway.enabled {
        ui::warn("`gateway.enabled` is off, so no addon is served");
    }
    DONE
}
