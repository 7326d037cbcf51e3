//! Holds a launch's paths to the policies' `allowed_read`, `allowed_write` and `denied_paths`.

use std::path::{Path, PathBuf};

use stockade_permissions::{Isolation, append_new};
use stockade_policy::path_caps::{PathUse, Places};
use stockade_policy::refusal::Refusal;
use stockade_policy::rules::Rules;
use stockade_sandbox::{Access, is_always_readable};
use stockade_store::file;
use stockade_types::template;

use crate::guarded::GuardedPaths;
use crate::plan::{Plan, Subject};
use crate::{UserContext, sockets};

const CERTIFICATE_EXTENSIONS: &[&str] = &["pem", "crt", "cer"];

/// Where the lists' items are for one user in one folder.
struct PlacesHere<'a> {
    user: &'a UserContext,
    homes: Vec<PathBuf>,
    has_workspace: bool,
}

impl<'a> PlacesHere<'a> {
    fn new(user: &'a UserContext, guarded_paths: &GuardedPaths) -> Self {
        let has_workspace = guarded_paths.check_workspace(&user.directory).is_ok();
        Self { user, homes: guarded_paths.homes().to_vec(), has_workspace }
    }

    fn lacks_workspace_for(&self, stored: &str) -> bool {
        template::uses_workspace(stored) && !self.has_workspace
    }
}

impl Places for PlacesHere<'_> {
    fn allowed(&self, item: &str) -> Option<PathBuf> {
        (!self.lacks_workspace_for(item)).then(|| sockets::allowed_place(self.user, item))
    }

    /// Here every link is followed, and `~` is the account's home too, since that only denies more.
    fn denied(&self, item: &str) -> Vec<PathBuf> {
        let named = PathBuf::from(template::expand(item, &self.user.directory, Path::new("/")));
        match named.strip_prefix("~") {
            Ok(rest) => self.homes.iter().map(|home| file::resolve(&home.join(rest))).collect(),
            Err(_) => vec![file::resolve(&named)],
        }
    }

    fn item_for(&self, real: &Path) -> String {
        self.user.abbreviate(real)
    }
}

/// The real paths that every grant leaves out.
pub(crate) fn denied_paths(plan: &Plan<'_>, guarded_paths: &GuardedPaths) -> Vec<PathBuf> {
    let items: Vec<_> = plan.rules.all_path_caps().flat_map(|caps| &caps.denied_paths).collect();
    if items.is_empty() || matches!(plan.subject, Subject::PackageManager(_)) {
        return Vec::new();
    }
    let places = PlacesHere::new(plan.user, guarded_paths);
    items.into_iter().flat_map(|item| places.denied(item)).collect()
}

/// The denied paths that lie inside a wider grant, as a user would write them.
pub(crate) fn denied_within_grants(plan: &Plan<'_>) -> Vec<String> {
    let Some(permissions) = plan.isolation.permissions() else { return Vec::new() };
    let stored = permissions.read.iter().chain(&permissions.write);
    let granted: Vec<_> = stored
        .map(|path| file::resolve(&plan.user.expand_path(path, Path::new("/nowhere"))))
        .collect();
    let mut denied = denied_paths(plan, &plan.guarded_paths());
    denied.retain(|path| granted.iter().any(|grant| path.starts_with(grant) && path != grant));
    denied.iter().map(|path| plan.user.abbreviate(path)).collect()
}

/// One refusal for each path beyond the caps. What has no sandbox is refused elsewhere.
pub(crate) fn refusals(plan: &Plan<'_>) -> Vec<Refusal> {
    let Plan { user, rules, .. } = *plan;
    let Some(permissions) = plan.isolation.permissions() else { return Vec::new() };
    if !rules.caps_paths() || plan.is_remote() {
        return Vec::new();
    }
    let guarded_paths = plan.guarded_paths();
    let places = PlacesHere::new(user, &guarded_paths);
    let data = match plan.server() {
        Some(server) => user.store.addon_home(&server.name),
        None => plan.works_in.clone().unwrap_or_default(),
    };
    // Without a workspace an addon that uses one is not launched, so there is nothing to compare.
    let real_path = |stored: &String| {
        let named = user.expand_path(stored, &data);
        (!places.lacks_workspace_for(stored) && !named.starts_with(&data))
            .then(|| file::resolve(&named))
    };

    let mut read: Vec<_> = permissions.read.iter().filter_map(real_path).collect();
    if let Some(server) = plan.server() {
        let is_opened = |code: &PathBuf| {
            !code.starts_with(user.store.code_root()) && !guarded_paths.is_home_or_above(code)
        };
        read.extend(server.code.iter().filter_map(real_path).filter(is_opened));
        read.extend(server.env_file.iter().filter_map(real_path));
    }
    let mut others: Vec<_> = permissions.sockets.iter().filter_map(real_path).collect();
    others.extend(read.extract_if(.., |path| is_always_readable(path)));
    if guarded_paths.has_denied_paths()
        && let Ok(program) = plan.program(&data)
    {
        others.extend(
            program.interpreter.iter().chain([&program.file]).map(|path| file::resolve(path)),
        );
    }
    others.retain(|path| !path.starts_with(user.store.code_root()));
    let written = permissions.write.iter().filter_map(real_path).collect();

    let mut refusals = Vec::new();
    for (paths, usage) in
        [(written, PathUse::Write), (read, PathUse::Read), (others, PathUse::Other)]
    {
        for real in paths {
            if let Err(refusal) = rules.check_path(&real, usage, &places) {
                append_new(&mut refusals, &[refusal]);
            }
        }
    }
    refusals
}

/// Whether a path that a variable such as `SSL_CERT_FILE` names may be made readable.
pub(crate) fn allows_certificates(plan: &Plan<'_>, named: &Path) -> bool {
    if !plan.rules.caps_paths() || matches!(plan.subject, Subject::PackageManager(_)) {
        return true;
    }
    let real = file::resolve(named);
    let has_extension = |wanted: &&str| real.extension().is_some_and(|own| own == *wanted);
    let is_certificate = real.is_file() && CERTIFICATE_EXTENSIONS.iter().any(has_extension);
    let usage = if is_certificate { PathUse::Other } else { PathUse::Read };
    let places = PlacesHere::new(plan.user, &plan.guarded_paths());
    plan.rules.check_path(&real, usage, &places).is_ok()
}

/// A plugin's manifest can only ask for the whole disk, so it gets the part that the caps allow.
pub(crate) fn narrow_plugin(
    user: &UserContext,
    rules: &Rules,
    mut isolation: Isolation,
) -> Isolation {
    let Isolation::Confined(permissions) = &mut isolation else { return isolation };
    if !rules.caps_paths() {
        return isolation;
    }
    let guarded_paths = GuardedPaths::new(user, &rules.config.console.sources);
    let places = PlacesHere::new(user, &guarded_paths);
    let mut candidates = vec![PathBuf::from("/")];
    for caps in rules.all_path_caps() {
        let items = caps.allowed_read.iter().chain(&caps.allowed_write).flatten();
        append_new(
            &mut candidates,
            &items.filter_map(|item| places.allowed(item)).collect::<Vec<_>>(),
        );
    }
    // An item that is one of the user's links allows nothing.
    candidates.retain(|path| file::resolve(path) == *path);
    let allowed_for = |usage, access| -> Vec<String> {
        // Naming a guarded path would open it, which the whole disk does not.
        let whole_disk = guarded_paths.rule_for(Path::new("/"), access);
        let is_allowed = |path: &&PathBuf| {
            whole_disk.covers(path) && rules.check_path(path, usage, &places).is_ok()
        };
        candidates
            .iter()
            .filter(is_allowed)
            .map(|path| template::literal(&path.to_string_lossy()))
            .collect()
    };
    if !permissions.write.is_empty() {
        permissions.write = allowed_for(PathUse::Write, Access::Write);
    }
    permissions.read = allowed_for(PathUse::Read, Access::Read);
    permissions.read.retain(|path| !permissions.write.contains(path));
    isolation
}
