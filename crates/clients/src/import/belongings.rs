//! What a server has on this machine already: its version, its data and its logins.

use std::path::{Path, PathBuf};

use serde_json::Value;
use stockade_launch::UserContext;
use stockade_store::{Error, file};
use stockade_types::package::{Ecosystem, Package, normal_pypi_name};
use stockade_types::template;

use super::recipe::Recipe;

const MEMORY_SERVER: &str = "@modelcontextprotocol/server-memory";
const MEMORY_VARIABLE: &str = "MEMORY_FILE_PATH";
const MEMORY_FILE: &str = "memory.jsonl";

/// A word in a server's name, command or variables, and the folder in home that it suggests.
const CREDENTIALS: &[(&[&str], &str)] = &[
    (&["aws", "awslabs", "s3"], ".aws"),
    (&["gcloud", "gcp", "bigquery", "firebase"], ".config/gcloud"),
    (&["azure"], ".azure"),
    (&["kubernetes", "kubectl", "k8s", "kubeconfig", "helm"], ".kube"),
    (&["gh"], ".config/gh"),
    (&["ssh", "sftp"], ".ssh"),
];

/// Something to put in the addon's private HOME, by its path there.
pub(super) enum Belonging {
    Copy(PathBuf),
    Text(String),
    /// A link opens nothing. It lets the server find the folder once that is granted.
    Link(PathBuf),
}

impl Belonging {
    /// Never replaces what is there.
    pub(super) fn put_at(&self, path: &Path) -> Result<(), Error> {
        if path.symlink_metadata().is_ok() {
            return Ok(());
        }
        match self {
            Self::Copy(from) => file::write(path, &file::read(from, 2 << 30)?),
            Self::Text(text) => file::write(path, text.as_bytes()),
            Self::Link(to) => {
                file::create_private_dir(path.parent().unwrap_or(path))?;
                std::os::unix::fs::symlink(to, path).map_err(Error::io("create", path))
            }
        }
    }
}

/// The folders that a runner has installed an npm package in, the last one first.
fn npm_installs(user: &UserContext, project: Option<&Path>, package: &Package) -> Vec<PathBuf> {
    let cache =
        user.variable("npm_config_cache").map_or_else(|| user.home.join(".npm"), PathBuf::from);
    let mut roots = file::entries(&cache.join("_npx"));
    roots.sort_by_key(|root| std::cmp::Reverse(changed(&root.join("node_modules"))));
    let roots = project.into_iter().chain(roots.iter().map(PathBuf::as_path));
    roots
        .map(|root| root.join("node_modules").join(&package.name))
        .filter(|folder| folder.is_dir())
        .collect()
}

fn changed(path: &Path) -> Option<std::time::SystemTime> {
    path.metadata().and_then(|found| found.modified()).ok()
}

/// The version that the runner last fetched, where the entry names none.
pub(super) fn version_in_use(
    user: &UserContext,
    project: Option<&Path>,
    package: &Package,
) -> Package {
    let cached = match package.ecosystem {
        _ if package.version.as_ref().is_some_and(|version| version != "latest") => None,
        Ecosystem::Npm => npm_installs(user, project, package).iter().find_map(|folder| {
            let manifest: Value = file::read_json(&folder.join("package.json"), "").ok()??;
            manifest["version"].as_str().map(str::to_owned)
        }),
        Ecosystem::Pypi => python_version(user, package),
    };
    let cached = cached.and_then(|version| package.at(Some(&version)).to_string().parse().ok());
    cached.filter(Package::is_exact).unwrap_or_else(|| package.clone())
}

fn python_version(user: &UserContext, package: &Package) -> Option<String> {
    let base =
        |name, usual| user.variable(name).map_or_else(|| user.home.join(usual), PathBuf::from);
    let (data, cache) = (base("XDG_DATA_HOME", ".local/share"), base("XDG_CACHE_HOME", ".cache"));
    let uv_cache = user.variable("UV_CACHE_DIR").map_or_else(|| cache.join("uv"), PathBuf::from);
    let newest_in = |roots: Vec<PathBuf>| {
        let sites = roots.iter().flat_map(|root| {
            file::entries(&root.join("lib"))
                .into_iter()
                .map(|lib| lib.join("site-packages"))
                .chain([root.clone()])
        });
        let own = sites.flat_map(|site| file::entries(&site)).filter_map(|path| {
            let (name, version) =
                path.file_name()?.to_str()?.strip_suffix(".dist-info")?.split_once('-')?;
            (normal_pypi_name(name) == package.name).then(|| (changed(&path), version.to_owned()))
        });
        own.max().map(|(_, version)| version)
    };
    // A runner prefers an installed tool to its cache.
    let tools = ["uv/tools", "pipx/venvs"].map(|folder| data.join(folder).join(&package.name));
    newest_in(tools.into()).or_else(|| {
        newest_in(
            [uv_cache.join("archive-v0"), cache.join("pipx")]
                .iter()
                .flat_map(|all| file::entries(all))
                .collect(),
        )
    })
}

/// Points the memory server at its private HOME, and returns the file that it has used so far.
pub(super) fn memory(
    user: &UserContext,
    project: Option<&Path>,
    package: &Package,
    recipe: &mut Recipe,
) -> Option<(String, Belonging)> {
    if package.name != MEMORY_SERVER {
        return None;
    }
    let named =
        recipe.env.insert(MEMORY_VARIABLE.to_owned(), format!("{}/{MEMORY_FILE}", template::DATA));
    let names = named.map_or(vec![MEMORY_FILE.into(), "memory.json".into()], |named| {
        vec![user.expand_path(&named, Path::new("/"))]
    });
    // It takes a relative path from its own code's folder.
    let folders = npm_installs(user, project, package)
        .into_iter()
        .map(|folder| folder.join("dist"))
        .chain(["/".into()]);
    let files = folders
        .flat_map(|folder| names.iter().map(move |name| folder.join(name)))
        .filter(|path| path.is_file());
    files
        .max_by_key(|path| changed(path))
        .map(|path| (MEMORY_FILE.to_owned(), Belonging::Copy(path)))
}

/// The name and address alone. The rest of git's settings can start programs and hold logins.
pub(super) fn git_identity(user: &UserContext) -> Option<(String, Belonging)> {
    let (mut in_user, mut identity) = (false, String::new());
    for name in [".config/git/config", ".gitconfig"] {
        let bytes = file::read(&user.home.join(name), 1 << 20).unwrap_or_default();
        for line in stockade_document::decode(&bytes).unwrap_or_default().lines().map(str::trim) {
            in_user = if line.starts_with('[') {
                line.to_lowercase().starts_with("[user]")
            } else {
                in_user
            };
            let key = line.split('=').next().unwrap_or_default().trim().to_lowercase();
            if in_user && ["name", "email"].contains(&key.as_str()) {
                identity += &format!("\t{line}\n");
            }
        }
    }
    (!identity.is_empty())
        .then(|| (".gitconfig".to_owned(), Belonging::Text(format!("[user]\n{identity}"))))
}

pub(super) fn mentions(name: &str, recipe: &Recipe, wanted: &[&str]) -> bool {
    let variables = recipe.env.keys().chain(recipe.passed.keys());
    let texts = recipe
        .words
        .iter()
        .map(|word| word.rsplit('/').next().unwrap_or_default())
        .chain(variables.map(String::as_str))
        .chain([name]);
    let mut words = texts.flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric()));
    words.any(|word| wanted.iter().any(|wanted| word.eq_ignore_ascii_case(wanted)))
}

/// Those that exist, by their paths from home.
pub(super) fn credential_folders(
    user: &UserContext,
    name: &str,
    recipe: &Recipe,
) -> Vec<&'static str> {
    let suggested = CREDENTIALS.iter().filter(|(words, _)| mentions(name, recipe, words));
    suggested.map(|(_, folder)| *folder).filter(|folder| user.home.join(folder).exists()).collect()
}
