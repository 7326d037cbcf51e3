//! The checks that stand between an entry and a process.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};

use stockade_egress::Egress;
use stockade_policy::addon_policy::SandboxMode;
use stockade_policy::capabilities::Capabilities;
use stockade_policy::redact::{Redactor, names_a_secret, secrets_among};
use stockade_policy::rules::Rules;
use stockade_policy::server::Server;
use stockade_policy::template;
use stockade_sandbox::{Access, Backend, Confinement, Network, PathRule, Scratch, Spec, Support};
use stockade_store::file;

use crate::denials::Explainer;
use crate::environment::{self, Environment};
use crate::guard::Guard;
use crate::program::{self, Program};
use crate::reach::{self, Reach};
use crate::running::{Attendance, Cleared};
use crate::{Error, Host, Secrets, Standing, executables, network, pin, preview};

#[derive(Debug, Clone, Default)]
pub enum Home {
    /// The addon's own, kept between launches.
    #[default]
    Lasting,
    /// A new one, deleted when the tree ends.
    Throwaway,
    /// One that the caller filled, also deleted when the tree ends.
    Prepared(PathBuf),
    /// No private one: HOME names the user's, which opens nothing.
    Users,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Addon,
    /// Its variables follow the plugin contract, confined or not.
    Plugin { passes_environment: bool },
}

/// A launch to be checked. The fields after `server` are for Stockade's own commands.
#[derive(Clone)]
pub struct Launch<'a> {
    pub host: &'a Host,
    pub rules: &'a Rules,
    pub server: &'a Server,
    pub kind: Kind,
    pub standing: Standing,
    pub home: Home,
    /// Passed as they are, after the entry's own.
    pub more_args: Vec<OsString>,
    pub more_env: Vec<(OsString, OsString)>,
    /// A folder in Stockade's own keeping that it starts in and may write: a plugin's own, or the
    /// one that a package manager fills.
    pub works_in: Option<PathBuf>,
    /// Programs that it will start, readable as its own command is.
    pub helpers: Vec<PathBuf>,
    /// Files and folders that the user's own settings name.
    pub settings: Vec<PathBuf>,
    /// Whether somebody will read what it is denied.
    pub is_explained: bool,
}

impl<'a> Launch<'a> {
    pub fn new(host: &'a Host, rules: &'a Rules, server: &'a Server) -> Self {
        let (kind, standing, home, more_args, more_env, works_in, helpers, settings) =
            Default::default();
        Self {
            host,
            rules,
            server,
            kind,
            standing,
            home,
            more_args,
            more_env,
            works_in,
            helpers,
            settings,
            is_explained: false,
        }
    }

    /// Runs every check. Nothing but the value returned can be spawned.
    pub fn check(self) -> Result<Cleared, Error> {
        let Self { host, server, .. } = self;
        self.admit()?;
        let guard = Guard::survey(host, &self.rules.config.console.sources);
        if server.uses_workspace() {
            guard.workspace(&host.directory)?;
        }
        let mut scratch = Vec::new();
        let data = match &self.home {
            Home::Lasting => host.store.addon_home(&server.name),
            Home::Throwaway => new_folder(host, &mut scratch)?,
            Home::Prepared(folder) => folder.clone(),
            Home::Users => self.works_in.clone().unwrap_or_default(),
        };
        let mut program = self.program(&data)?;
        let capabilities = self.capabilities();
        let support = self.support()?;

        let secrets = Secrets::of(host, server)?;

        let (mut env, mut confinement) = (environment::unconfined(host, self.kind), None);
        let mut cwd = self.works_in.clone().unwrap_or_else(|| host.directory.clone());
        if let Some(capabilities) = &capabilities {
            let mut reach = self.reach(&guard, capabilities, Some(&program), &data)?;
            if support.backend == Backend::Bubblewrap {
                let in_home = std::fs::read_dir(&host.home).into_iter().flatten().flatten();
                let in_home = in_home.map(|entry| entry.path());
                reach.add_links_among(self.named_paths(&data).chain(in_home));
            }
            let temporary = new_folder(host, &mut scratch)?;
            env = environment::confined(host, self.kind, capabilities, &program, &mut reach);
            let home = (!matches!(self.home, Home::Users)).then_some(data.as_path());
            environment::set_private_folders(&mut env, home, &temporary);
            cwd = self.starting_folder(&reach, &data);
            let mut whole = self.confinement(&guard, capabilities, &reach);
            whole.paths.extend(
                home.into_iter().chain([&*temporary]).map(|own| PathRule::new(own, Access::Write)),
            );
            whole.outline = self.outline(&reach, &data, &mut scratch)?.map(Into::into);
            confinement = Some(whole);
        }
        let executable = self.verify_pin(&guard, &mut program, &mut confinement, &mut scratch)?;
        if matches!(self.home, Home::Lasting) {
            file::create_private_dir(&data)?;
        }

        let expand =
            |stored: &String| secrets.fill_word(template::expand(stored, &host.directory, &data));
        env.extend(server.wiring.env.iter().map(|(name, value)| (name.into(), expand(value))));
        env.extend(self.more_env.iter().cloned());
        env.extend(secrets.given().map(|(name, given)| (name.into(), given.into())));
        let mut argv = program.argv();
        argv.extend(server.wiring.args.iter().map(expand).chain(self.more_args.iter().cloned()));
        let redactor = self.redactor(&env, &secrets);

        let mut attendance = None;
        if let Some((capabilities, whole)) = capabilities.as_deref().zip(confinement.as_mut()) {
            let search_path = env.get(OsStr::new("PATH")).cloned().unwrap_or_default();
            whole.programs = capabilities
                .enforce_exec
                .then(|| executables::allowed(capabilities, &program, &search_path));
            let mut egress = Egress { hosts: Some(Vec::new()), ..Egress::default() };
            if whole.network == Network::Relayed {
                egress = network::relay(host, capabilities, secrets.keys()?, &mut env, || {
                    new_folder(host, &mut scratch)
                        .inspect(|folder| whole.paths.push(PathRule::new(folder, Access::Read)))
                })?;
            }
            whole.loopback_ports = network::loopback_ports(&egress);
            attendance = (whole.observed || whole.network == Network::Relayed)
                .then(|| self.attendance(guard, whole, egress, &data));
        }
        let prepared = matches!(self.home, Home::Prepared(_)).then_some(data.as_path());
        let spec = Spec {
            program: argv[0].clone(),
            argv,
            env: env.into_iter().collect(),
            cwd: server.wiring.cwd.as_ref().map_or(cwd, |cwd| host.expand_path(cwd, &data)),
            confinement: confinement.clone().filter(|_| support.missing().is_none()),
            remove_after: scratch
                .iter()
                .map(Scratch::path)
                .chain(prepared)
                .map(Into::into)
                .collect(),
        };
        let own_controls = preview::own_controls(server, capabilities.as_deref(), support);
        Ok(Cleared {
            spec,
            wanted: confinement,
            executable,
            scratch,
            own_controls,
            redactor,
            attendance,
        })
    }

    fn attendance(
        &self,
        guard: Guard,
        confinement: &Confinement,
        egress: Egress,
        data: &Path,
    ) -> Attendance {
        let Self { host, server, .. } = self;
        let told = self.named_paths(data).map(|path| file::resolve(&path)).collect();
        let own = vec![host.store.code_dir(&server.name), data.to_owned()];
        Attendance {
            egress,
            explainer: Explainer { guard, confinement: confinement.clone(), told, own },
            log: matches!(self.home, Home::Lasting).then(|| host.store.denial_log(&server.name)),
        }
    }

    /// The absolute paths among its arguments.
    fn named_paths(&self, data: &Path) -> impl Iterator<Item = PathBuf> {
        let arguments = self.server.wiring.args.iter();
        arguments
            .map(|argument| self.host.expand_path(argument, data))
            .filter(|path| path.is_absolute())
    }

    /// `addons.sandbox` has no say over a plugin.
    pub(crate) fn capabilities(&self) -> Option<Cow<'a, Capabilities>> {
        reach::capabilities_for(self.server, self.rules)
            .filter(|_| self.kind == Kind::Addon || self.server.capabilities.is_some())
    }

    pub(crate) fn program(&self, data: &Path) -> Result<Program, Error> {
        let Self { host, server, .. } = self;
        let command = host.expand_path(&server.wiring.command, data);
        let folder = server
            .wiring
            .cwd
            .as_ref()
            .map(|cwd| host.expand_path(cwd, data))
            .or(self.works_in.clone());
        let interpreter = server.interpreter.as_ref().map(|path| host.expand_path(path, data));
        Program::find(host, &command, folder.as_ref().unwrap_or(&host.directory), interpreter)
    }

    /// What the kernel offers, unless it falls short of what the policy demands.
    pub(crate) fn support(&self) -> Result<Support, Error> {
        let support = Support::query(self.host.landlock_abi_at_most);
        let policy = self.rules.addons();
        let is_required = match self.server.capabilities {
            Some(ref own) => {
                policy.enforce_capabilities || network::kind(self.server, own) == Network::Relayed
            }
            None => self.kind == Kind::Addon && policy.sandbox == SandboxMode::Strict,
        };
        let enforces_exec = self.server.capabilities.as_ref().is_some_and(|own| own.enforce_exec);
        let lacks_exec = (enforces_exec && support.backend == Backend::Bubblewrap)
            .then_some("`enforce_exec` needs Landlock");
        support
            .missing()
            .or(lacks_exec)
            .filter(|_| is_required)
            .map_or(Ok(support), |why| Err(Error::NoSandbox(why)))
    }

    pub(crate) fn reach<'r>(
        &'r self,
        guard: &'r Guard,
        capabilities: &Capabilities,
        program: Option<&Program>,
        data: &'r Path,
    ) -> Result<Reach<'r>, Error> {
        let mut reach = Reach::new(self.host, guard, self.server, capabilities, data)?;
        reach
            .granted
            .extend(self.works_in.iter().map(|folder| guard.narrow(folder, Access::Write)));
        program.map(|program| reach.add_program(program, self.rules)).transpose()?;
        for helper in &self.helpers {
            reach.add_program(
                &Program::find(self.host, helper, Path::new("/"), None)?,
                self.rules,
            )?;
        }
        self.settings.iter().for_each(|path| reach.add_setting(path));
        Ok(reach)
    }

    pub(crate) fn confinement(
        &self,
        guard: &Guard,
        of: &Capabilities,
        reach: &Reach<'_>,
    ) -> Confinement {
        Confinement {
            paths: [&reach.granted[..], &reach.implied].concat(),
            system_except: guard.system_except(),
            outline: None,
            network: network::kind(self.server, of),
            links: reach.links.iter().map(Into::into).collect(),
            loopback_ports: Vec::new(),
            programs: None,
            observed: self.is_explained && self.server.explain && self.rules.config.gateway.explain,
            memory: of.limits.memory.map(|size| size.0),
            landlock_abi_at_most: self.host.landlock_abi_at_most,
        }
    }

    /// A server that is told to serve a folder above its grants lists its way down to them,
    /// as the reference filesystem server does before it creates any file.
    fn outline(
        &self,
        reach: &Reach<'_>,
        data: &Path,
        scratch: &mut Vec<Scratch>,
    ) -> Result<Option<PathBuf>, Error> {
        let told: Vec<_> = self.named_paths(data).filter(|path| !reach.can_read(path)).collect();
        let mut outline = None;
        for grant in
            reach.granted.iter().filter(|g| told.iter().any(|told| g.path.starts_with(told)))
        {
            let root = outline.take().map_or_else(|| new_folder(self.host, scratch), Ok)?;
            let way = grant.path.ancestors().find(|path| path.is_dir()).unwrap_or(&grant.path);
            file::create_private_dir(&root.join(way.strip_prefix("/").unwrap_or(way)))?;
            outline = Some(root);
        }
        Ok(outline)
    }

    fn starting_folder(&self, reach: &Reach<'_>, data: &Path) -> PathBuf {
        let here = &self.host.directory;
        // Arguments typed in a shell are relative to where the user is.
        let is_near = |grant: &PathRule| {
            let leads_there = |word: &OsString| {
                Path::new(word).starts_with("..")
                    && file::resolve(&here.join(word)).starts_with(&grant.path)
            };
            grant.path.starts_with(here) || self.more_args.iter().any(leads_there)
        };
        let stays =
            reach.can_read(here) || !self.more_args.is_empty() && reach.granted.iter().any(is_near);
        self.works_in.as_deref().unwrap_or(if stays { here } else { data }).to_owned()
    }

    /// Returns the descriptor to execute, if the command is a pinned binary.
    fn verify_pin(
        &self,
        guard: &Guard,
        program: &mut Program,
        confinement: &mut Option<Confinement>,
        scratch: &mut Vec<Scratch>,
    ) -> Result<Option<File>, Error> {
        let Some(pinned) = &self.server.wiring.sha256 else { return Ok(None) };
        let named = program.file.clone();
        let mut real = file::resolve(&named);
        let mut writable = reach::writable_by_addons(self.host, self.rules, guard);
        writable.extend(confinement.iter().flat_map(|own| own.paths.clone()));
        if writable.iter().any(|grant| grant.access == Access::Write && grant.covers(&real)) {
            real = pin::shelter(&real, &new_folder(self.host, scratch)?).map_err(Error::Prepare)?;
            if let Some(confinement) = confinement {
                confinement.paths.push(PathRule::new(real.parent().unwrap_or(&real), Access::Read));
            }
        }
        let file = pin::verify(&real, &named, pinned)?;
        // `sandbox-exec` takes a path, and no descriptor.
        if cfg!(target_os = "linux") && program.interpreter.is_none() && program::is_binary(&real) {
            return Ok(Some(file));
        }
        program.file = real;
        Ok(None)
    }

    fn redactor(&self, env: &Environment, secrets: &Secrets) -> Redactor {
        let mut redactor = self.rules.redactor();
        secrets.make_known(&mut redactor);
        let is_stored =
            |name: &OsStr| self.server.secrets.iter().any(|secret| *name == *secret.name);
        for (_, value) in env
            .iter()
            .filter(|(name, _)| names_a_secret(&name.to_string_lossy()) && !is_stored(name))
        {
            redactor.add_known(&value.to_string_lossy());
        }
        secrets_among(&self.server.wiring.args)
            .for_each(|value| redactor.add_known(&template::display(value)));
        redactor
    }
}

fn new_folder(host: &Host, owner: &mut Vec<Scratch>) -> Result<PathBuf, Error> {
    let folder = host.scratch()?;
    let path = folder.path().to_owned();
    owner.push(folder);
    Ok(path)
}
