//! Installs from an npm registry.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use stockade_launch::program;
use stockade_permissions::Network;
use stockade_store::file;

use super::job::{Job, Settings};
use super::{Installed, Order, npm_settings, opening};
use crate::lock::Locked;
use crate::{Context, Error};

#[derive(Default, Deserialize)]
struct PackageLock {
    packages: BTreeMap<String, Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    name: Option<String>,
    version: String,
    integrity: Option<String>,
    in_bundle: bool,
    bin: BTreeMap<String, Value>,
}

/// The user's npm, set up to reach their registry and to run no package's code.
struct Npm {
    program: PathBuf,
    node: [PathBuf; 1],
    settings: Settings,
    /// Without the registry and the logins.
    bare: Settings,
}

impl Npm {
    fn find(context: Context<'_>, order: &Order<'_>) -> Result<Self, Error> {
        let (node, program) = (order.tool(context, "node")?, order.tool(context, "npm")?);
        let variable = |(key, value): (&str, &str)| (format!("npm_config_{key}"), value.to_owned());
        let mut bare = Settings::default();
        let real = file::resolve(&program);
        bare.readable
            .extend(real.ancestors().find(|own| own.ends_with("node_modules/npm")).map(Into::into));
        let quiet = [
            ("globalconfig", "~/none"),
            ("update_notifier", "false"),
            ("audit", "false"),
            ("fund", "false"),
        ];
        bare.env.extend(quiet.map(variable));
        let mut settings = npm_settings::read(context.user, &node)?;
        settings.readable.extend(bare.readable.clone());
        settings.env.extend(bare.env.clone());
        // As variables these also reach the npm that would prepare a git dependency.
        settings.env.extend([("ignore_scripts", "true"), ("git", "/bin/false")].map(variable));
        Ok(Self { program, node: [node], settings, bare })
    }

    fn job<'a>(&'a self, context: Context<'a>, order: &Order<'a>, folder: &'a Path) -> Job<'a> {
        let (settings, network) = (&self.settings, &Network::Any);
        let hint = "check the package's name and version, and your npm registry settings";
        Job { context, permit: order.permit, folder, helpers: &self.node, settings, network, hint }
    }
}

pub(super) fn newest(
    context: Context<'_>,
    order: &Order<'_>,
    folder: &Path,
) -> Result<Option<String>, Error> {
    let (npm, name) = (Npm::find(context, order)?, &order.package.name);
    let args = ["view", "--prefix=.", "--loglevel=error", "--", name, "version"];
    let printed = npm.job(context, order, folder).run(
        &format!("Asking npm about {name}"),
        &npm.program,
        &args,
    )?;
    Ok(printed
        .split_whitespace()
        .rfind(|word| semver::Version::parse(word).is_ok())
        .map(str::to_owned))
}

pub(super) fn install(
    context: Context<'_>,
    order: &Order<'_>,
    folder: &Path,
) -> Result<Installed, Error> {
    let npm = Npm::find(context, order)?;
    let job = npm.job(context, order, folder);
    file::write(&folder.join("package.json"), br#"{"private": true}"#)?;
    let requirement = order.package.requirement();
    let args =
        ["install", "--prefix=.", "--save-exact", "--lockfile-version=3", "--", &requirement];
    job.run(&format!("Installing {requirement} with npm"), &npm.program, &args)?;

    // Read before any script could rewrite it.
    let lock: PackageLock =
        file::read_json(&folder.join("package-lock.json"), "upgrade npm")?.unwrap_or_default();
    let locked = locked(&lock, order)?;
    let place = format!("node_modules/{}", order.package.name);
    let own =
        lock.packages.get(&place).ok_or_else(|| order.unlockable("npm did not install it"))?;
    if context.allow_scripts {
        let job = Job { settings: &npm.bare, hint: "a package's own script failed", ..job };
        job.run(
            "Running package scripts",
            &npm.program,
            &["rebuild", "--prefix=.", "--foreground-scripts"],
        )?;
    }

    let command = |(name, path): (&String, &Value)| {
        Some((name.clone(), folder.join(&place).join(path.as_str()?)))
    };
    let commands: Vec<(String, PathBuf)> = own.bin.iter().filter_map(command).collect();
    let command = file::resolve(order.choose(&commands)?);
    let opening = opening(&command);
    let shebang = opening.lines().next().filter(|line| line.starts_with("#!"));
    let is_node = shebang.map_or(!program::is_binary(&command), |line| line.contains("node"));
    Ok(Installed {
        version: own.version.clone(),
        command,
        interpreter: is_node.then(|| npm.node[0].clone()),
        locked,
    })
}

fn locked(lock: &PackageLock, order: &Order<'_>) -> Result<Vec<Locked>, Error> {
    let installed = lock.packages.iter().filter(|(place, _)| !place.is_empty());
    installed
        .map(|(place, entry)| {
            let name =
                entry.name.as_deref().or(place.rsplit("node_modules/").next()).unwrap_or_default();
            // A bundled package is covered by the hash of the one that it came in.
            if entry.integrity.is_none() && !entry.in_bundle {
                return Err(order.unlockable(format!("its dependency `{name}` has no hash")));
            }
            let hashes = entry.integrity.iter().cloned().collect();
            Ok(Locked { name: name.to_owned(), version: entry.version.clone(), hashes })
        })
        .collect()
}
