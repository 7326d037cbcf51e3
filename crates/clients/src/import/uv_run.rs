//! Lets `uv run` work in a project that it may not write.
//!
//! Left to itself, uv brings `uv.lock` and `.venv` up to date before each run.

use std::path::Path;

use stockade_launch::UserContext;
use stockade_manifest::runner::program_name;
use stockade_store::file;
use stockade_types::package::Ecosystem;
use stockade_types::template::DATA;

use super::Unmovable;
use super::downloads::{self, text_of};
use super::own_code::{OwnCode, value_of};
use super::recipe::LocalRecipe;

/// How a script starts the list of the packages that it needs.
const INLINE_METADATA: &str = "# /// script";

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
        plan.notes.push(downloads::check(user, recipe, "uv run", Ecosystem::Pypi)?);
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
