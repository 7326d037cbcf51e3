//! `stockade addon …`

mod add;
mod approve;
mod author;
mod catalogue;
mod grants;
mod info;
mod list;
mod login;
mod logs;
mod registry;
mod revoke;
mod team;
mod update;
mod usage;

use serde_json::json;
use stockade_install::{Error, Loaded, Source};
use stockade_launch::Host;
use stockade_policy::config::Config;
use stockade_policy::server::Server;

pub(super) use self::add::commit;
pub(super) use self::list::grants_in_brief;
pub(super) use self::login::login;
pub(super) use self::registry::in_force as registry_in_force;
use crate::args::Consent;
use crate::args::addon::Addon;
use crate::failure::{DONE, Failure, Outcome};
use crate::installer::Installer;
use crate::{audit, ui};

pub(super) fn run(command: Addon) -> Outcome {
    let host = &Host::detect()?;
    match command {
        Addon::Add(args) => add::run(host, args),
        Addon::List(format) => list::run(host, format),
        Addon::Search { query, remote: true, format } => {
            registry::search_official(host, &query, format)
        }
        Addon::Search { query, format, .. } => registry::search(host, &query.join(" "), format),
        Addon::Categories(format) => registry::categories(host, format),
        Addon::Info(args) => info::run(host, &args.addon, args.format),
        Addon::Remove { name, purge, consent } => remove(host, &name, purge, consent),
        Addon::Enable(switch) => set_enabled(host, &switch.name, true),
        Addon::Disable(switch) => set_enabled(host, &switch.name, false),
        Addon::Allow(args) => grants::allow(host, &args),
        Addon::Disallow(args) => grants::disallow(host, &args),
        Addon::Why { name, format } => grants::why(host, &name, format),
        Addon::Approve { name, consent } => approve::run(host, &name, consent),
        Addon::Login(args) => login::login(host, args),
        Addon::Logout(switch) => login::logout(host, &switch.name),
        Addon::Logs(args) => logs::run(host, &args),
        Addon::Usage(args) => usage::run(host, args),
        Addon::Outdated(args) => update::outdated(host, args),
        Addon::Update(args) => update::update(host, args),
        Addon::Rollback { name, consent } => update::rollback(host, &name, consent),
        Addon::Verify(args) => update::verify(host, args),
        Addon::Revoke { target, reason, .. } => revoke::revoke(host, &target, reason),
        Addon::Unrevoke { target, consent } => revoke::unrevoke(host, &target, consent),
        Addon::Revocations(format) => revoke::list(host, format),
        Addon::Export { file, format } => team::export(host, file.as_deref(), format),
        Addon::Apply { file, fetching } => team::apply(host, &file, &fetching),
        Addon::Init { name, http, force } => author::init(host, name, http, force),
        Addon::Audit(args) => author::audit(host, args),
        Addon::Registry(command) => registry::run(host, command),
    }
}

pub(super) fn installed_entry(host: &Host, config: &Config, name: &str) -> Result<Server, Failure> {
    let entry = config.entry(name).ok_or_else(|| Error::not_installed(name, config))?;
    Ok(entry.server.clone().map_err(stockade_store::Error::invalid(&host.store.config_file()))?)
}

/// For the commands that only look, and so never use the network.
fn load_offline(installer: &Installer<'_>, source: &Source) -> Result<Loaded, Failure> {
    if let Source::Pack { name, .. } = source {
        let hint = format!("`stockade addon add {name}` shows it, and asks before installing");
        return Err(Failure::new("a pack has to be downloaded to be read", hint));
    }
    let loaded = source.load(installer.context())?;
    loaded.warnings.iter().for_each(|warning| ui::warn(warning));
    Ok(loaded)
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
    ui::confirm(&format!("Remove {name}{also}?"), consent, &Default::default())?;
    stockade_install::remove(store, name, purge)?;
    audit::record(host, "remove", &json!({ "addon": name, "purged": purge }));
    ui::say(&format!("Removed {name}."));
    super::connect::warn_of_entries_for(host, name);
    if has_data && !purge {
        ui::status(&format!(
            "Its data stays in {data}; `stockade addon remove {name} --purge` deletes it."
        ));
    }
    DONE
}

fn set_enabled(host: &Host, name: &str, enabled: bool) -> Outcome {
    stockade_install::set_enabled(&host.store, name, enabled)?;
    audit::record(host, if enabled { "enable" } else { "disable" }, &json!({ "addon": name }));
    ui::say(&format!("{} {name}.", if enabled { "Enabled" } else { "Disabled" }));
    if enabled && !host.store.config()?.gateway.enabled {
        ui::warn("`gateway.enabled` is off, so no addon is served");
    }
    DONE
}
