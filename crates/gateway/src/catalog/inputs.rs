//! Reads everything on disk that decides what is served, and sees through files that are half saved.

use std::time::Duration;

use stockade_launch::UserContext;
use stockade_policy::config::Config;
use stockade_policy::hiding::Project;
use stockade_policy::rules::Rules;
use stockade_store::{
    Error, FoundPlugin, RulesWatch, Secrets, Store, file, is_passing, looks_cut_off, project_file,
    unless_a_read_fails,
};
use tokio::time::Instant;

/// How long a file that looks cut off must stay as it is, before it is taken to be meant so.
const SETTLING_TIME: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Inputs {
    pub(super) rules: Rules,
    pub(super) plugins: Vec<FoundPlugin>,
    pub(super) project: Project,
    /// `None` if no entry has secrets, or if their file is corrupt, which a launch then says.
    pub(super) secrets: Option<Secrets>,
    /// What the config says while it looks cut off. `rules` then has the last whole config.
    pub(super) cut_off_config: Option<Config>,
    /// Whether a file looks cut off, and so has to be read again even if it does not change.
    pub(super) is_settling: bool,
}

/// Remembers what the next reading is compared with.
#[derive(Default)]
pub(super) struct InputReader {
    /// Tells whether a file has changed since the last reading.
    pub(super) watch: RulesWatch,
    config: EditedFile,
    project: EditedFile,
    /// Tells whether a revocation may have come since they were last read.
    pub(super) revocations: RulesWatch,
}

/// A file that people edit.
#[derive(Default)]
struct EditedFile {
    /// The last content that was valid and whole.
    whole: Vec<u8>,
    /// The present content, while it looks cut off, and when it was first seen.
    cut_off: Option<(Vec<u8>, Instant)>,
}

impl EditedFile {
    /// Takes valid content for the file's own, unless it may be half saved.
    fn update(&mut self, content: Vec<u8>, is_known_to_be_whole: impl FnOnce() -> bool) {
        let since = match self.cut_off.take() {
            Some((seen, since)) if seen == content => since,
            _ => Instant::now(),
        };
        let may_be_half_saved = content != self.whole
            && since.elapsed() < SETTLING_TIME
            && looks_cut_off(&self.whole, &content)
            && !is_known_to_be_whole();
        if may_be_half_saved {
            self.cut_off = Some((content, since));
        } else {
            self.whole = content;
        }
    }
}

impl InputReader {
    pub(super) fn read(&mut self, user: &UserContext) -> Result<Inputs, Error> {
        let revocations = user.store.watch_revocations();
        let inputs = unless_a_read_fails(|| self.try_read(user))??;
        self.revocations = revocations;
        Ok(inputs)
    }

    fn try_read(&mut self, user: &UserContext) -> Result<Inputs, Error> {
        let store = &user.store;
        // The watch comes first, so that no change falls between the two. It is a new one, since
        // there may be other plugins' manifests to watch now.
        self.watch = store.watch_rules(&user.directory);
        let (config, cut_off_config) = self.read_config(store)?;
        let uses_secrets = config.servers().any(|server| !server.secrets.is_empty());
        Ok(Inputs {
            rules: store.rules_with(config)?,
            plugins: store.plugins()?,
            project: self.read_project(user)?,
            secrets: if uses_secrets { store.secrets().ok() } else { None },
            cut_off_config,
            is_settling: self.config.cut_off.is_some() || self.project.cut_off.is_some(),
        })
    }

    /// Returns the last whole config, and the present one if that looks cut off.
    fn read_config(&mut self, store: &Store) -> Result<(Config, Option<Config>), Error> {
        let path = store.config_file();
        let parse = |content: &[u8]| Config::parse(content).map_err(Error::invalid(&path));
        let content = file::read_if_present(&path)?.unwrap_or_default();
        let present = parse(&content)?;
        self.config.update(content, || store.config_is_own_save());
        match self.config.cut_off {
            Some(_) => Ok((parse(&self.config.whole)?, Some(present))),
            None => Ok((present, None)),
        }
    }

    /// What the file hid stays hidden while the file looks cut off.
    fn read_project(&mut self, user: &UserContext) -> Result<Project, Error> {
        let path = project_file(&user.directory);
        let parse = |content: &[u8]| Project::parse(content).map_err(Error::invalid(&path));
        let content = match path.symlink_metadata() {
            Ok(_) => file::read_if_present(&path)?.unwrap_or_default(),
            Err(error) if is_passing(&error) => return Err(Error::io("read", &path)(error)),
            // A gateway may be started in a folder that it cannot look into.
            Err(_) => Vec::new(),
        };
        parse(&content)?;
        self.project.update(content, || false);
        parse(&self.project.whole)
    }
}
