//! Guesses what a command that is not a runner needs in order to find its own code.

use stockade_manifest::runner::program_name;
use stockade_types::template;

use super::paths::PathRole;
use super::{GrantGuesser, push_path, python};
use crate::import::own_code::{OwnCode, is_interpreter, value_of};

impl GrantGuesser<'_> {
    /// Adds the paths of a command that is not a runner.
    pub(super) fn add_command(&mut self, words: &[String]) {
        let code = OwnCode::of(words);
        let word_at = |index: Option<usize>| index.map(|index| value_of(&words[index]));
        self.add_if_path(&words[0], PathRole::Code);
        self.add_global_npm_package(&words[0]);
        if let Some(directory) = word_at(code.directory) {
            self.base = self.joined(directory);
        }
        let project = word_at(code.project).map_or(self.base.clone(), |path| self.joined(path));
        if code.directory.is_some() || code.project.is_some() {
            self.add_readable_folder(&project);
            self.code.folders.push(self.real_path(&project));
        }
        // The directory is in `base` now, and must not be appended to itself.
        let mut rest = words.to_vec();
        for index in [Some(0), code.directory].into_iter().flatten() {
            rest[index].clear();
        }
        self.add_arguments(&rest, |index| code.is_code(index));

        for word in [Some(words[0].as_str()), word_at(code.entry_point), word_at(code.script)] {
            let path = word.map(|word| self.real_path(&self.joined(word)));
            self.code.files.extend(path.filter(|path| path.exists()));
        }
        if code.has_launcher {
            self.add_python(&words[0], &project, word_at(code.module));
        }
        // A tool that is given no folder runs the project that it is started in.
        let names_code = code.script.is_some() || code.module.is_some();
        if code.has_launcher && !names_code && !is_interpreter(&words[0]) {
            self.add_readable_folder(&project);
            self.code.files.push(self.real_path(&project).join("src"));
        }
    }

    /// A command from `npm install -g` is a link into a package, whose other files it needs.
    fn add_global_npm_package(&mut self, program: &str) {
        let mut on_path = self.user.search_path().into_iter().map(|folder| folder.join(program));
        let Some(real) = on_path.find_map(|path| path.canonicalize().ok()) else { return };
        // The package managers belong to their Node, which a launch makes readable by itself.
        if real.iter().any(|part| part == "node_modules") && !["npm", "npx"].contains(&program) {
            self.add_fixed_path(&template::literal(&real.to_string_lossy()), PathRole::Code);
        }
    }

    fn add_python(&mut self, program: &str, project: &str, module: Option<&str>) {
        let folder = self.real_path(project);
        if let Some(module) = module {
            if let Some(place) = python::module_in(&folder, module) {
                self.add_readable_folder(project);
                self.code.files.push(place);
            } else if let Some(packages) = python::user_packages_with(self.user, module) {
                push_path(&mut self.grants.read, &packages);
            }
        }
        // An interpreter that is run directly needs no other, but a tool or a shell may start one.
        let name = program_name(program);
        if name == "uv" || name.ends_with("sh") || name == "poetry" || name == "pdm" {
            let installation = python::installation_behind_venv(self.user, &folder);
            let by_uv = if name == "uv" { python::installed_by_uv(self.user) } else { None };
            if let Some(path) = installation.or(by_uv) {
                push_path(&mut self.grants.read, &path);
            }
        }
    }
}
