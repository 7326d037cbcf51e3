//! Lets `uv run` work in a project that it may not write.
//!
//! Left to itself, uv brings `uv.lock` and `.venv` up to date before each run.

use std::path::Path;

use stockade_launch::UserContext;
use stockade_manifest::runner::program_name;
use stockade_store::file;
use stockade_types::template::DATA;

use super::Unmovable;
use super::own_code::{OwnCode, value_of};
use super::recipe::LocalRecipe;

const MAX_PROJECT_FILE_BYTES: u64 = 1 << 20;
/// How a script starts the list of the packages that it needs.
const INLINE_METADATA: &str = "# /// script";
/// The starts of the names of the variables that decide which packages uv downloads.
const SOURCE_VARIABLES: &[&str] = &[
    "UV_INDEX",
    "UV_DEFAULT_INDEX",
    "UV_EXTRA_INDEX",
    "UV_FIND_LINKS",
    "UV_EXCLUDE_NEWER",
    "UV_CONSTRAINT",
    "UV_OVERRIDE",
    "UV_CONFIG_FILE",
    "UV_OFFLINE",
];
const SOURCE_KEYS: &[&str] = &["index", "find-links", "exclude-newer", "constraint", "offline"];

#[derive(Default)]
pub(super) struct UvPlan {
    /// Variables to set, in stored form.
    pub(super) env: Vec<(&'static str, String)>,
    pub(super) notes: Vec<String>,
}

/// `recipe` has today's values, and `start` is the folder that the command starts in. `None` if the
/// command is not `uv run`.
pub(super) fn plan(
    user: &UserContext,
    recipe: &LocalRecipe,
    start: &Path,
) -> Result<Option<UvPlan>, Unmovable> {
    let words = &recipe.words;
    if program_name(&words[0]) != "uv" || !words.iter().any(|word| word == "run") {
        return Ok(None);
    }
    let code = OwnCode::of(words);
    let path_at = |base: &Path, index: Option<usize>| match index {
        Some(index) => base.join(user.expand_path(value_of(&words[index]), base)),
        None => base.to_owned(),
    };
    let has_flag = |start: &str| code.flags.iter().any(|index| words[*index].starts_with(start));
    let directory = path_at(start, code.directory);
    let named_project = file::resolve(&path_at(&directory, code.project));
    let is_standalone = code.script.is_some()
        && code.script == code.entry_point
        && text_of(&path_at(&directory, code.script)).contains(INLINE_METADATA);

    let mut plan = UvPlan::default();
    let mut downloads = is_standalone || has_flag("--with") || has_flag("-w");
    let project = named_project.ancestors().find(|folder| folder.join("pyproject.toml").is_file());
    if let Some(project) = project
        && !is_standalone
        && !has_flag("--no-project")
    {
        downloads |= plan.use_project(user, project)?;
    }
    if downloads {
        if let Some(setting) = source_setting(user, recipe) {
            return Err(Unmovable::UvSettings { setting });
        }
        plan.notes.push("uv downloads packages when it starts, and Stockade locks none".to_owned());
    }
    Ok(Some(plan))
}

impl UvPlan {
    /// Returns whether uv will download packages.
    fn use_project(&mut self, user: &UserContext, project: &Path) -> Result<bool, Unmovable> {
        // The members of a uv workspace share the lock and the environment at its root.
        let locked_root = project.ancestors().find(|folder| folder.join("uv.lock").is_file());
        let root = locked_root.unwrap_or(project);
        let folder = user.abbreviate(root);
        if root.join(".venv/pyvenv.cfg").is_file() {
            self.env.push(("UV_NO_SYNC", "1".to_owned()));
            self.notes.push(format!(
                "uv does not update {folder}/.venv any more; `uv sync` does, in each worktree too"
            ));
            return Ok(false);
        }

        self.env.push(("UV_PROJECT_ENVIRONMENT", format!("{DATA}/venv")));
        if locked_root.is_some() {
            self.env.push(("UV_FROZEN", "1".to_owned()));
            self.notes.push("uv installs what uv.lock lists among the addon's own data".to_owned());
            return Ok(true);
        }
        if has_something_to_install(project) {
            return Err(Unmovable::NotSynced { folder });
        }
        self.env.push(("UV_NO_SYNC", "1".to_owned()));
        Ok(false)
    }
}

fn has_something_to_install(project: &Path) -> bool {
    let text = text_of(&project.join("pyproject.toml"));
    let Ok(document) = text.parse::<toml_edit::DocumentMut>() else { return true };
    let listed = document.get("project").and_then(|table| table.get("dependencies")?.as_array());
    document.contains_key("build-system") || listed.is_some_and(|list| !list.is_empty())
}

/// Finds a setting of the user's that a confined uv would not see. Without it, uv could take a
/// public package for a private one of the same name.
fn source_setting(user: &UserContext, recipe: &LocalRecipe) -> Option<String> {
    for name in user.env.keys().filter_map(|name| name.to_str()) {
        if SOURCE_VARIABLES.iter().any(|start| name.starts_with(start))
            && !recipe.env.contains_key(name)
        {
            return Some(name.to_owned());
        }
    }
    let config = user.variable("XDG_CONFIG_HOME").map_or(user.home.join(".config"), Into::into);
    let folders = [config, "/etc/xdg".into(), "/etc".into()];
    let mut files = folders.iter().map(|folder| folder.join("uv/uv.toml"));
    let file = files.find(|path| SOURCE_KEYS.iter().any(|key| text_of(path).contains(key)))?;
    Some(user.abbreviate(&file))
}

/// A file that cannot be read counts as empty.
fn text_of(path: &Path) -> String {
    let bytes = file::read(path, MAX_PROJECT_FILE_BYTES).unwrap_or_default();
    stockade_document::decode(&bytes).unwrap_or_default()
}
