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
use stockade_launch::UserContext;
use stockade_policy::config::Config;
use stockade_policy::server::ServerEntry;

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
    let user = &UserContext::detect()?;
    match command {
        Addon::Add(args) => add::run(user, args),
        Addon::List(format) => list::run(user, format),
        Addon::Search { query, remote: true, format } => {
            registry::search_official(user, &query, format)
        }
        Addon::Search { query, format, .. } => registry::search(user, &query.join(" "), format),
        Addon::Categories(format) => registry::categories(user, format),
        Addon::Info(args) => info::run(user, &args.addon, args.format),
        Addon::Remove { name, purge, consent } => remove(user, &name, purge, consent),
        Addon::Enable(switch) => set_enabled(user, &switch.name, true),
        Addon::Disable(switch) => set_enabled(user, &switch.name, false),
        Addon::Allow(args) => grants::allow(user, &args),
        Addon::Disallow(args) => grants::disallow(user, &args),
        Addon::Why { name, format } => grants::why(user, &name, format),
        Addon::Approve { name, consent } => approve::run(user, &name, consent),
        Addon::Login(args) => login::login(user, args),
        Addon::Logout(switch) => login::logout(user, &switch.name),
        Addon::Logs(args) => logs::run(user, &args),
        Addon::Usage(args) => usage::run(user, args),
        Addon::Outdated(args) => update::outdated(user, args),
        Addon::Update(args) => update::update(user, args),
        Addon::Rollback { name, consent } => update::rollback(user, &name, consent),
        Addon::Verify(args) => update::verify(user, args),
        Addon::Revoke { target, reason, .. } => revoke::revoke(user, &target, reason),
        Addon::Unrevoke { target, consent } => revoke::unrevoke(user, &target, consent),
        Addon::Revocations(format) => revoke::list(user, format),
        Addon::Export { file, format } => team::export(user, file.as_deref(), format),
        Addon::Apply { file, fetching } => team::apply(user, &file, &fetching),
        Addon::Init { name, http, force } => author::init(user, name, http, force),
        Addon::Audit(args) => author::audit(user, args),
        Addon::Registry(command) => registry::run(user, command),
    }
}

pub(super) fn installed_entry(
    user: &UserContext,
    config: &Config,
    name: &str,
) -> Result<ServerEntry, Failure> {
    let entry = config.entry(name).ok_or_else(|| Error::not_installed(name, config))?;
    Ok(entry.server.clone().map_err(stockade_store::Error::invalid(&user.store.config_file()))?)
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

fn remove(user: &UserContext, name: &str, purge: bool, consent: Consent) -> Outcome {
    let (store, config) = (&user.store, user.store.config()?);
    let home = name.parse().ok().map(|name| store.addon_home(&name));
    let has_data = home.as_ref().is_some_and(|home| home.exists());
    let is_known = config.entry(name).is_some() || store.installed()?.addons.contains_key(name);
    if !(is_known || purge && has_data) {
        return Err(Error::not_installed(name, &config).into());
    }
    if let Some(Ok(server)) = config.entry(name).map(|entry| &entry.server) {
        ui::status(&format!("{name}: {}", list::summary(user, server)));
    }
    let data = user.abbreviate(&home.unwrap_or_default());
    let also =
        if purge && has_data { format!(" and delete its data in {data}") } else { String::new() };
    ui::confirm(&format!("Remove {name}{also}?"), consent, &Default::default())?;
    stockade_install::remove(store, name, purge)?;
    audit::record(user, "remove", &json!({ "addon": name, "purged": purge }));
    ui::say(&format!("Removed {name}."));
    super::connect::warn_of_entries_for(user, name);
    if has_data && !purge {
        ui::status(&format!(
            "Its data stays in {data}; `stockade addon remove {name} --purge` deletes it."
        ));
    }
    DONE
}

fn set_enabled(user: &UserContext, name: &str, enabled: bool) -> Outcome {
    stockade_install::set_enabled(&user.store, name, enabled)?;
    audit::record(user, if enabled { "enable" } else { "disable" }, &json!({ "addon": name }));
    ui::say(&format!("{} {name}.", if enabled { "Enabled" } else { "Disabled" }));
    if enabled && !user.store.config()?.gateway.enabled {
        ui::warn("`gateway.enabled` is off, so no addon is served");
    }
    DONE
}
