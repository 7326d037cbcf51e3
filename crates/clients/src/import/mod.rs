//! From the servers that clients list to the addons that they become. Planning runs nothing.

mod access;
mod belongings;
mod moving;
mod recipe;
mod variables;

use std::path::Path;

use serde_json::{Map, Value, json};
use stockade_install::Source;
use stockade_launch::UserContext;
use stockade_manifest::registry::Registry;
use stockade_manifest::runner::{Invocation, program_name};
use stockade_policy::config::Config;
use stockade_types::{sha256_hex, slug};

pub use self::moving::Move;
use self::recipe::Recipe;
use crate::{Error, Found, entry};

const CONTAINER_TOOLS: &[&str] = &["docker", "podman", "nerdctl", "docker-compose"];
const TOOL_FILTERS: &[&str] =
    &["includeTools", "excludeTools", "enabled_tools", "disabled_tools", "disabledTools", "tools"];

#[derive(Default)]
pub struct Plan {
    pub moves: Vec<Move>,
    pub stays: Vec<Stay>,
}

/// An entry that is left as it is.
pub struct Stay {
    pub found: Found,
    /// Continues a sentence that starts with its name.
    pub why: String,
}

impl Plan {
    pub fn make(
        user: &UserContext,
        config: &Config,
        registry: &Registry,
        all: Vec<Found>,
    ) -> Result<Self, Error> {
        let (mut plan, earlier) = (Self::default(), user.store.imported()?);
        let mut taken: Vec<_> =
            config.gateway.entries.iter().map(|entry| entry.name.clone()).collect();
        taken.extend(user.store.approvals()?.keys().map(|plugin| slug(plugin)));
        for found in all {
            let recipe = match movable(user, registry, &found) {
                Ok(recipe) => recipe,
                Err(why) => {
                    plan.stays.push(Stay { found, why });
                    continue;
                }
            };
            let identity = identity_of(&recipe, &found);
            if let Some(same) = plan.moves.iter_mut().find(|other| other.identity == identity) {
                same.found.push(found);
                continue;
            }
            let installed = earlier
                .iter()
                .find(|(addon, own)| **own == identity && config.entry(addon).is_some());
            let addon = installed
                .map_or_else(|| free_name(user, &found, &taken), |(addon, _)| addon.clone());
            taken.push(addon.clone());
            plan.moves.push(Move {
                addon,
                found: vec![found],
                identity,
                is_installed: installed.is_some(),
                source: match recipe.url.parse() {
                    Ok(url) => Source::Url(url),
                    Err(_) => Source::Command(recipe.words.first().cloned().unwrap_or_default()),
                },
                capabilities: None,
                is_guess: false,
                notes: Vec::new(),
                recipe,
                belongings: Vec::new(),
            });
        }
        for planned in plan.moves.iter_mut().filter(|planned| !planned.recipe.words.is_empty()) {
            planned.work_out(user, registry);
            if let Some(installed) =
                config.servers().find(|server| planned.is_installed && server.name == planned.addon)
            {
                (planned.capabilities, planned.is_guess, planned.notes) =
                    (installed.capabilities.clone(), false, Vec::new());
            }
        }
        Ok(plan)
    }

    /// Leaves out the entries that would lose something if one entry stood for all.
    pub fn prepare_to_merge(&mut self) {
        // That name has to be free before the others need it.
        self.moves.sort_by_key(|planned| planned.found.iter().all(|one| one.name != entry::NAME));
        let mut shared: Vec<(Found, Map<String, Value>)> = Vec::new();
        for planned in &mut self.moves {
            for found in std::mem::take(&mut planned.found) {
                let passed = planned.passed_by(&found);
                let is_filter = |key: &&str| {
                    found.entry[key].as_array().is_some_and(|all| !all.is_empty() && all[0] != "*")
                };
                let neighbours = shared
                    .iter()
                    .filter(|(one, _)| one.file == found.file && one.list == found.list);
                let clash = neighbours.flat_map(|(_, theirs)| theirs).find_map(|(name, value)| {
                    passed.get(name).is_some_and(|own| own != value).then_some(name.as_str())
                });
                match TOOL_FILTERS.iter().copied().find(is_filter).or(clash) {
                    Some(key) => {
                        let why = format!("needs its own `{key}`; import it without --merge");
                        self.stays.push(Stay { found, why });
                    }
                    None => {
                        shared.push((found.clone(), passed));
                        planned.found.push(found);
                    }
                }
            }
        }
        self.moves.retain(|planned| !planned.found.is_empty());
    }
}

fn movable(user: &UserContext, registry: &Registry, found: &Found) -> Result<Recipe, String> {
    if found.runs_stockade() {
        return Err("runs through Stockade already".to_owned());
    }
    if found.is_disabled() {
        return Err("is disabled in its client".to_owned());
    }
    if let Some(project) = found.project.as_ref().filter(|project| !project.is_dir()) {
        return Err(format!("belongs to {}, which is gone", user.abbreviate(project)));
    }
    let recipe = Recipe::of(user, found)?;
    let Some(tool) = recipe
        .words
        .first()
        .map(|word| program_name(word))
        .filter(|tool| CONTAINER_TOOLS.contains(tool))
    else {
        return Ok(recipe);
    };
    let images = recipe.words[1..].iter().filter(|word| {
        word.contains('/') && !word.contains(['=', ',']) && !word.starts_with(['/', '.', '~', '{'])
    });
    let bare = |image: &String| {
        let name = program_name(image).split([':', '@']).next().unwrap_or_default();
        name.replace("mcp", "").replace("server", "").replace(['-', '_'], "")
    };
    let mut equivalents = images.map(bare).filter_map(|image| {
        registry.entries().find(|entry| entry.addon.name.replace('-', "") == image)
    });
    let equivalent = equivalents
        .next()
        .map(|entry| format!("; `stockade addon add {}` installs it confined", entry.addon.name));
    Err(format!("runs in {tool}, whose socket no addon is given{}", equivalent.unwrap_or_default()))
}

/// `npx pkg` and `/usr/bin/npx -y pkg` are one server.
fn identity_of(recipe: &Recipe, found: &Found) -> String {
    let mut meaning = json!(recipe);
    if let Some(Invocation { package, bin, python, args }) = recipe.invocation() {
        meaning["words"] = json!([package, bin, python, args]);
    }
    sha256_hex(json!([meaning, found.project.as_deref().map(Path::to_string_lossy)]).to_string())
}

fn free_name(user: &UserContext, found: &Found, taken: &[String]) -> String {
    const ACCENTED: &str = "àáâãäåçèéêëìíîïñòóôõöøùúûüýÿ";
    const PLAIN: &str = "aaaaaaceeeeiiiinoooooouuuuyy";
    let plain = |c: char| {
        ACCENTED
            .chars()
            .zip(PLAIN.chars())
            .find(|(accented, _)| *accented == c)
            .map_or(c, |(_, plain)| plain)
    };
    let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
    let own: String =
        found.name.to_lowercase().chars().filter(|c| !is_accent(c)).map(plain).take(40).collect();
    let own = Some(slug(&own)).filter(|own| !own.is_empty()).unwrap_or("server".to_owned());
    let project =
        found.project.as_deref().and_then(Path::file_name).map(|name| name.to_string_lossy());
    let qualified =
        slug(&format!("{own}-{}", project.as_deref().unwrap_or(found.file.client.name())));
    // What a removed addon left is not for another to take over.
    let is_free = |name: &String| {
        !taken.contains(name)
            && name.parse().is_ok_and(|name| !user.store.addon_home(&name).exists())
    };
    let numbered = (2..).map(|number| format!("{own}-{number}"));
    [own.clone(), qualified].into_iter().chain(numbered).find(is_free).unwrap_or_default()
}
