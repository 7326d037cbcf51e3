//! From a plan to all that the sandbox needs to start it, with every check on the way.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use stockade_egress::{Egress, RENEW_AFTER};
use stockade_permissions::Permissions;
use stockade_policy::code_loading::could_load_code;
use stockade_redact::{Redactor, is_secret_name, secrets_in_arguments};
use stockade_sandbox::{
    Access, Backend, Confinement, Network, PathRule, Scratch, Spec, Support, is_always_readable,
};
use stockade_store::file;
use stockade_types::template;

use crate::admit::admit;
use crate::controls::own_controls;
use crate::denials::Surroundings;
use crate::environment::{self, Environment};
use crate::file_access::FileAccess;
use crate::guarded::GuardedPaths;
use crate::home::SavedFiles;
use crate::in_house::{self, InHouseCode};
use crate::plan::{Home, Plan};
use crate::program::{self, Program};
use crate::running::Cleared;
use crate::writable::WritablePaths;
use crate::{
    Denials, Error, Footing, Secrets, executables, hash_seed, home, java, network, pin, sockets,
};

/// A launch while it is being put together.
struct Draft<'a> {
    plan: &'a Plan<'a>,
    guarded_paths: GuardedPaths,
    /// What `{data}` stands for.
    data: PathBuf,
    program: Program,
    /// The checked script, and the position of the argument that it replaces.
    script: Option<(usize, PathBuf)>,
    env: Environment,
    cwd: PathBuf,
    /// `None` for a launch that is not confined.
    confinement: Option<Confinement>,
    /// The rules for the paths that the permissions name.
    grants: Vec<PathRule>,
    /// The TMPDIR of a launch that is confined.
    temporary: Option<PathBuf>,
    scratch: ScratchFolders<'a>,
}

/// The temporary folders of one launch. Dropping them deletes them.
struct ScratchFolders<'a> {
    plan: &'a Plan<'a>,
    folders: Vec<Scratch>,
}

pub(crate) fn check(plan: &Plan<'_>) -> Result<Cleared, Error> {
    // A folder that was not listed for want of a descriptor may hold something to guard.
    stockade_store::unless_a_read_fails(|| prepare(plan))?
}

fn prepare(plan: &Plan<'_>) -> Result<Cleared, Error> {
    let admitted_code = admit(plan)?;
    plan.user.remove_abandoned_scratch();
    let mut draft = Draft::new(plan)?;
    let support = plan.support()?;
    let secrets = match plan.server() {
        Some(server) => Secrets::of(plan.user, server)?,
        None => Secrets::default(),
    };
    if let Some(permissions) = plan.isolation.permissions() {
        draft.confine(permissions, support)?;
    }
    if let Some(code) = &admitted_code {
        draft.hold_to_hash(code)?;
    }
    let executable = draft.verify_pin()?;
    if matches!(plan.home, Home::Lasting(_)) {
        file::create_private_dir(&draft.data)?;
    }
    let saved_files = draft.prepare_home()?;
    draft.add_env_file(admitted_code.is_some())?;
    draft.add_own_variables(&secrets);
    draft.give_java_its_folders();
    draft.fix_hash_seed();
    let redactor = draft.redactor(&secrets);
    let egress = draft.finish_confinement(&secrets)?;
    let mut spec = draft.spec(&secrets, support);
    if !saved_files.is_empty() {
        // A throwaway HOME must outlast the keeper, until what was saved there has been copied.
        spec.remove_after.retain(|folder| *folder != draft.data);
    }

    let starts_in_throwaway = matches!(plan.home, Home::Throwaway) && spec.cwd == draft.data;
    let throwaway_cwd = starts_in_throwaway.then(|| draft.data.clone());
    let requested = draft.confinement.clone();
    let footing = draft.footing(&spec, &egress);
    let serves_keeper = spec.confinement.as_ref().is_some_and(|confinement| {
        confinement.reports_denials || confinement.network == Network::Relayed
    });
    let scratch = std::mem::take(&mut draft.scratch.folders);
    let denials = match &spec.confinement {
        Some(confinement) if serves_keeper => {
            draft.into_denials(&spec, confinement, support, &redactor)
        }
        _ => Denials::default(),
    };
    Ok(Cleared {
        spec,
        requested,
        executable,
        saved_files,
        throwaway_cwd,
        scratch,
        own_controls: own_controls(plan, support),
        redactor,
        egress: serves_keeper.then_some(egress),
        denials,
        footing,
    })
}

impl<'a> Draft<'a> {
    /// Starts as an unconfined launch would be.
    fn new(plan: &'a Plan<'a>) -> Result<Self, Error> {
        let user = plan.user;
        let guarded_paths = plan.guarded_paths();
        if plan.server().is_some_and(|server| server.uses_workspace()) {
            guarded_paths.check_workspace(&user.directory)?;
        }
        let mut scratch = ScratchFolders { plan, folders: Vec::new() };
        let data = match &plan.home {
            Home::Lasting(addon) => user.store.addon_home(addon),
            Home::Throwaway => scratch.add()?,
            Home::Prepared(folder) => folder.clone(),
            Home::Users => plan.works_in.clone().unwrap_or_default(),
        };
        Ok(Self {
            plan,
            guarded_paths,
            program: plan.program(&data)?,
            cwd: plan.wanted_folder(&data),
            data,
            env: environment::unconfined(plan),
            script: None,
            confinement: None,
            grants: Vec::new(),
            temporary: None,
            scratch,
        })
    }

    fn confine(&mut self, permissions: &Permissions, support: Support) -> Result<(), Error> {
        let plan = self.plan;
        let data = &self.data;
        let mut files =
            plan.file_access(&self.guarded_paths, permissions, Some(&self.program), data)?;
        files.add_links_among(plan.paths_in_args(data).into_iter());
        if support.backend == Backend::Bubblewrap {
            files.add_links_among(file::entries(&plan.user.home).into_iter());
        }
        let temporary = self.scratch.add()?;
        let home = if matches!(plan.home, Home::Users) { None } else { Some(data.as_path()) };
        self.env = environment::confined(plan, permissions, &self.program, &mut files);
        environment::set_private_folders(&mut self.env, home, &temporary);
        self.cwd = starting_folder(plan, &files, data);

        let mut confinement = plan.confinement(&self.guarded_paths, permissions, &files);
        if let Some(home) = home {
            confinement.paths.push(PathRule::new(home, Access::Write));
        }
        confinement.paths.push(PathRule::new(&temporary, Access::Write));
        self.temporary = Some(temporary);
        confinement.listing_mirror =
            listing_mirror(plan, &files, data, &mut self.scratch)?.map(Into::into);
        self.confinement = Some(confinement);
        self.grants = files.granted;
        Ok(())
    }

    fn prepare_home(&self) -> Result<SavedFiles, Error> {
        let (Some(confinement), Some(_)) = (&self.confinement, self.plan.server()) else {
            return Ok(SavedFiles::default());
        };
        home::prepare(self.plan.user, &self.guarded_paths, &self.grants, confinement, &self.data)
            .map_err(|source| Error::PrepareHome { home: self.data.clone(), source })
    }

    /// Makes the launch run the very bytes whose hash was admitted.
    fn hold_to_hash(&mut self, code: &InHouseCode) -> Result<(), Error> {
        let user = self.plan.user;
        // No addon can write these places, and a program there may depend on where it is.
        let is_fixed =
            is_always_readable(&code.real) || code.real.starts_with(user.store.code_root());
        let mut checked = code.real.clone();
        if !is_fixed {
            let folder = self.scratch.add()?;
            checked = in_house::private_copy(&code.real, &folder, self.confinement.as_ref())
                .map_err(Error::Prepare)?;
            pin::verify(&checked, &code.real, code.hash)?;
            if let Some(confinement) = &mut self.confinement {
                confinement.paths.push(PathRule::new(folder, Access::Read));
            }
        }
        if let Some(position) = code.argument {
            self.script = Some((position, checked));
            return Ok(());
        }
        // The `#!` line is read again, now that it cannot change.
        let names_interpreter =
            self.plan.server().is_some_and(|server| server.interpreter.is_some());
        let interpreter = self.program.interpreter.take().filter(|_| names_interpreter);
        self.program = Program::find(user, &checked, &self.cwd, interpreter)?;
        Ok(())
    }

    /// Returns the descriptor to execute, if the command is a pinned binary.
    fn verify_pin(&mut self) -> Result<Option<File>, Error> {
        let Some(pinned) = self.plan.command.as_ref().and_then(|command| command.pin) else {
            return Ok(None);
        };
        let mut real = file::resolve(&self.program.file);
        if self.could_be_rewritten(&real) {
            let folder = self.scratch.add()?;
            real = pin::private_copy(&real, &folder).map_err(Error::Prepare)?;
            if let Some(confinement) = &mut self.confinement {
                confinement.paths.push(PathRule::new(folder, Access::Read));
            }
        }
        let file = pin::verify(&real, &self.program.file, pinned)?;
        // macOS's `sandbox-exec` takes a path, and an interpreter opens its script by path.
        let runs_by_descriptor = cfg!(target_os = "linux") && self.program.interpreter.is_none();
        if runs_by_descriptor && program::is_binary(&real) {
            return Ok(Some(file));
        }
        self.program.file = real;
        Ok(None)
    }

    /// Whether this addon, or any other, could change the file after it has been hashed.
    fn could_be_rewritten(&self, real: &Path) -> bool {
        let plan = self.plan;
        let mut writable = WritablePaths::of_addons(plan.user, plan.rules, &self.guarded_paths);
        if let Some(confinement) = &self.confinement {
            writable.add(&confinement.paths);
        }
        writable.covers(real)
    }

    /// Fills in the placeholders and the secrets of an argument or a variable.
    fn expand(&self, stored: &str, secrets: &Secrets) -> OsString {
        secrets.fill_word(template::expand(stored, &self.plan.user.directory, &self.data))
    }

    /// A variable that the launch has already, such as HOME or a granted one, keeps its value.
    fn add_env_file(&mut self, is_held_to_hash: bool) -> Result<(), Error> {
        let Some(stored) = self.plan.server().and_then(|server| server.env_file.as_ref()) else {
            return Ok(());
        };
        let is_readable = |real: &Path| match &self.confinement {
            Some(confinement) => confinement.permits(real, Access::Read),
            None => true,
        };
        let path = self.plan.user.expand_path(stored, &self.data);
        // Of two lines for one name, the later one counts.
        for (name, value) in crate::env_file::read(&path, is_readable)?.into_iter().rev() {
            if is_held_to_hash && could_load_code(&name) {
                return Err(Error::EnvFileLoadsCode(name));
            }
            self.env.entry(name.into()).or_insert(value.into());
        }
        Ok(())
    }

    fn add_own_variables(&mut self, secrets: &Secrets) {
        for (name, value) in self.plan.command.iter().flat_map(|command| &command.env) {
            let value = self.expand(value, secrets);
            self.env.insert(name.into(), value);
        }
        self.env.extend(self.plan.more_env.iter().cloned());
        self.env.extend(secrets.given().map(|(name, given)| (name.into(), given.into())));
    }

    /// Java announces the variable on standard error, so it is set only where Java needs it.
    fn give_java_its_folders(&mut self) {
        let plan = self.plan;
        let (Some(confinement), Some(temporary)) = (&self.confinement, &self.temporary) else {
            return;
        };
        let mut argv = self.program.argv();
        argv.extend(plan.args().iter().map(Into::into).chain(plan.more_args.iter().cloned()));
        if !java::may_be_started_by(&self.program, &argv) {
            return;
        }
        if !confinement.can_write_tmp(plan.user.probe_support()) {
            java::use_temporary_folder(&mut self.env, temporary);
        }
        if self.env.get(OsStr::new("HOME")).is_some_and(|home| self.data == *home) {
            java::use_home(&mut self.env, &self.data);
        }
    }

    fn fix_hash_seed(&mut self) {
        if self.plan.is_offer_compared {
            let mut argv = self.program.argv();
            argv.extend(self.plan.args().iter().map(Into::into));
            hash_seed::fix(&mut self.env, &self.program, &argv);
        }
    }

    /// A redactor that knows every secret which the process is given.
    fn redactor(&self, secrets: &Secrets) -> Redactor {
        let mut redactor = self.plan.rules.redactor();
        secrets.make_known(&mut redactor);
        for (name, value) in &self.env {
            // A stored secret's variable may hold its placeholder, which must stay readable.
            let is_stored = self.plan.secrets().iter().any(|secret| *name == *secret.name);
            if is_secret_name(&name.to_string_lossy()) && !is_stored {
                redactor.add_known(&value.to_string_lossy());
            }
        }
        for value in secrets_in_arguments(self.plan.args()) {
            redactor.add_known(&template::display(value));
        }
        redactor
    }

    /// Adds the parts that depend on the final variables: the programs that may be started, and the
    /// relay. Returns what the relay is to allow.
    fn finish_confinement(&mut self, secrets: &Secrets) -> Result<Egress, Error> {
        let Some(permissions) = self.plan.isolation.permissions() else {
            return Ok(Egress::default());
        };
        let Some(confinement) = &mut self.confinement else { return Ok(Egress::default()) };
        if permissions.enforce_exec {
            let search_path = self.env.get(OsStr::new("PATH")).cloned().unwrap_or_default();
            confinement.programs =
                Some(executables::allowed(&permissions.exec, &self.program, &search_path));
        }
        if confinement.network != Network::Relayed {
            return Ok(Egress::default());
        }
        let readable_folder = || {
            let folder = self.scratch.add()?;
            confinement.paths.push(PathRule::new(&folder, Access::Read));
            Ok(folder)
        };
        let keys = secrets.keys()?;
        let egress = network::relay(
            self.plan.user,
            &permissions.network,
            keys,
            &mut self.env,
            readable_folder,
        )?;
        confinement.loopback_ports = network::loopback_ports(&egress);
        Ok(egress)
    }

    fn spec(&self, secrets: &Secrets, support: Support) -> Spec {
        let plan = self.plan;
        let mut argv = self.program.argv();
        for (position, stored) in plan.args().iter().enumerate() {
            argv.push(match &self.script {
                Some((replaced, script)) if *replaced == position => script.into(),
                _ => self.expand(stored, secrets),
            });
        }
        argv.extend(plan.more_args.iter().cloned());
        let mut remove_after: Vec<_> =
            self.scratch.folders.iter().map(|folder| folder.path().into()).collect();
        if let Home::Prepared(home) = &plan.home {
            remove_after.push(home.into());
        }
        // Where the sandbox is missing, `Plan::support` has already allowed running without it.
        let confinement = if support.missing().is_none() { self.confinement.clone() } else { None };
        Spec {
            program: argv[0].clone(),
            argv,
            env: self.env.clone().into_iter().collect(),
            cwd: self.cwd.clone(),
            confinement,
            remove_after,
            descriptor_limit: stockade_sandbox::inherited_descriptor_limit(),
        }
    }

    /// Call this once the process's folders have been made.
    fn footing(&self, spec: &Spec, egress: &Egress) -> Footing {
        let plan = self.plan;
        // Only an addon runs long enough to go stale.
        let (Some(_), Some(permissions), Some(confinement), Some(temporary)) =
            (plan.server(), plan.isolation.permissions(), &spec.confinement, &self.temporary)
        else {
            return Footing::default();
        };
        let mut footing = Footing::of(plan.user, permissions, confinement, &self.data, temporary);
        if egress.authority.is_some() {
            footing.renew_at(SystemTime::now() + RENEW_AFTER);
        }
        footing
    }

    fn into_denials(
        self,
        spec: &Spec,
        confinement: &Confinement,
        support: Support,
        redactor: &Redactor,
    ) -> Denials {
        let Self { plan, guarded_paths, data, env, program, .. } = self;
        let user = plan.user;
        let text = |word: &OsString| word.to_string_lossy().into_owned();
        let own_words = spec.argv.iter().skip(program.argv().len()).map(text);
        let own_variables = plan.command.iter().flat_map(|command| command.env.keys());
        let own_path = env.get(OsStr::new("PATH")).cloned().unwrap_or_default();
        let search_path: Vec<_> = std::env::split_paths(&own_path).collect();
        let mut dropped_from_path = user.search_path();
        dropped_from_path.retain(|folder| {
            !search_path.contains(folder) && !confinement.permits(folder, Access::Read)
        });
        let mut own_folders = vec![data.clone()];
        own_folders.extend(plan.code_dir());
        own_folders.extend(spec.remove_after.iter().map(PathBuf::from));

        let surroundings = Surroundings {
            guarded_paths,
            confinement: confinement.clone(),
            support,
            redactor: redactor.clone(),
            command: [program.file.to_string_lossy().into()].into_iter().chain(own_words).collect(),
            variables: own_variables
                .filter_map(|name| env.get(OsStr::new(name)))
                .map(text)
                .collect(),
            argument_paths: plan
                .paths_in_args(&data)
                .iter()
                .map(|path| file::resolve(path))
                .collect(),
            home: data,
            own_folders,
            cwd: spec.cwd.clone(),
            users_home: user.home.clone(),
            users_directory: user.directory.clone(),
            account_sockets: sockets::named_by_variables(user).collect(),
            search_path,
            dropped_from_path,
        };
        let log = match plan.home {
            Home::Lasting(addon) => Some(user.store.denial_log(addon)),
            _ => None,
        };
        Denials::new(surroundings, log)
    }
}

impl ScratchFolders<'_> {
    fn add(&mut self) -> Result<PathBuf, Error> {
        let folder = self.plan.user.scratch()?;
        let path = folder.path().to_owned();
        self.folders.push(folder);
        Ok(path)
    }
}

/// Makes a tree of empty folders that mirrors the way from each unreadable folder among the
/// arguments down to the grants below that folder.
///
/// A server that is told to serve a folder above its grants lists the folders on that way, as the
/// reference filesystem server does before it creates a file. The keeper shows it this tree
/// instead.
fn listing_mirror(
    plan: &Plan<'_>,
    files: &FileAccess<'_>,
    data: &Path,
    scratch: &mut ScratchFolders<'_>,
) -> Result<Option<PathBuf>, Error> {
    let mut unreadable = plan.paths_in_args(data);
    unreadable.retain(|path| !files.can_read(path));
    let is_below = |rule: &&PathRule| unreadable.iter().any(|path| rule.path.starts_with(path));
    let below: Vec<_> = files.granted.iter().filter(is_below).collect();
    if below.is_empty() {
        return Ok(None);
    }
    let root = scratch.add()?;
    for rule in below {
        let folder = rule.path.ancestors().find(|path| path.is_dir()).unwrap_or(&rule.path);
        file::create_private_dir(&root.join(folder.strip_prefix("/").unwrap_or(folder)))?;
    }
    Ok(Some(root))
}

/// Chooses where a confined program starts: in its `cwd`, else in the user's folder if the program
/// can make use of that folder, and otherwise in its HOME.
fn starting_folder(plan: &Plan<'_>, files: &FileAccess<'_>, data: &Path) -> PathBuf {
    if let Some(folder) = &plan.works_in {
        return folder.clone();
    }
    let here = &plan.user.directory;
    // Many servers load `.env` from where they start, and stop if it is there and closed to them.
    if plan.server().is_some_and(|server| server.starts_in_workspace())
        && !files.can_read(&here.join(".env"))
        && here.join(".env").is_file()
    {
        return data.to_owned();
    }
    if plan.command.as_ref().is_some_and(|command| command.cwd.is_some()) {
        return plan.wanted_folder(data);
    }
    let may_use_relative_paths =
        || files.granted.iter().any(|rule| typed_args_may_reach(&plan.more_args, here, &rule.path));
    if files.can_read(here) || may_use_relative_paths() { here.clone() } else { data.to_owned() }
}

/// Whether arguments that were typed in the folder `here` may name `granted` by a relative path.
fn typed_args_may_reach(args: &[OsString], here: &Path, granted: &Path) -> bool {
    if args.is_empty() {
        return false;
    }
    let leads_up_to_grant = |argument: &OsString| {
        Path::new(argument).starts_with("..")
            && file::resolve(&here.join(argument)).starts_with(granted)
    };
    granted.starts_with(here) || args.iter().any(leads_up_to_grant)
}
