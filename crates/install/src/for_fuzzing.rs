//! Readers that are public only so that they can be fuzzed.

use std::path::Path;

use stockade_launch::UserContext;
use stockade_manifest::addon::Manifest;
use stockade_manifest::transport::Transport;
use stockade_store::Additions;

use crate::Error;
pub use crate::forms::bundle::archive::unpack as unpack_bundle;
use crate::forms::bundle::uv::{self, Lock, Project, Settings, UvRun};
use crate::forms::listing::Listing;
use crate::forms::{Answers, bundle, declared};
pub use crate::missing::names_in as skim_lock;
pub use crate::packages::npm::npmrc::{parse as parse_npmrc, quote as quote_for_npmrc};
pub use crate::packages::python::logins::without_default as netrc_without_default;
pub use crate::packages::python::pip_settings::parse_pip_conf;
use crate::team::{LOCK_FILE, Places, TeamFile};

/// The kinds of file that ask the user for values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FormKind {
    Manifest,
    Listing,
    Bundle,
}

/// Reads a file, and fills it in with these values of `--input`.
pub fn fill_form(
    kind: FormKind,
    bytes: &[u8],
    user: &UserContext,
    inputs: Vec<(String, String)>,
) -> Result<Manifest, Error> {
    let mut additions = Additions { inputs, ..Additions::default() };
    let mut answers = Answers::new(user, &mut additions).without_following_links();
    let mut manifest = Manifest::default();
    match kind {
        FormKind::Manifest => {
            (manifest, _) = Manifest::parse(bytes)?;
            declared::fill(&mut manifest, answers)?;
        }
        FormKind::Listing => {
            Listing::parse(bytes)?.choice.form.fill(&mut manifest, answers)?;
        }
        FormKind::Bundle => {
            manifest.mcp = Some(Transport::Stdio(bundle::command_without_io(bytes, &mut answers)?));
        }
    }
    Ok(manifest)
}

/// Reads the lock of the project that is `user`'s folder.
pub fn read_team_file(text: &str, user: &UserContext) -> Result<TeamFile, Error> {
    let places = Places {
        home: user.home.clone(),
        project: Some(user.directory.clone()),
        browser: Some(user.home.join("browser")),
    };
    TeamFile::of_text(text, Path::new(LOCK_FILE), &places)
}

/// Reads the uv project that is unpacked in `root`, as for `uv run --all-extras main.py`. Returns
/// each line that its install would write into a file of requirements.
pub fn uv_requirements(root: &Path) -> Result<Vec<String>, Error> {
    let target = uv::Target::Script("main.py".to_owned());
    let run = UvRun { target, has_all_extras: true, ..UvRun::default() };
    let project = Project::find(root, &run)?;
    let requirements = uv::requirements(&project, &run)?;
    let settings = Settings::read(&project, &requirements, &|_| false)?;
    let lock = Lock::read(&project, &requirements)?;
    let hashes = lock.packages.into_iter().flat_map(|package| package.hashes).collect();
    Ok([requirements, settings.constraints, settings.overrides, lock.constraints, hashes].concat())
}
