//! An MCPB bundle: a ZIP file with a `manifest.json`.

use std::fs::{self, File, Permissions};
use std::io::Seek;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use stockade_document::{Document, Problem};
use stockade_launch::program;
use stockade_manifest::addon::{Manifest, Metadata};
use stockade_manifest::transport::LocalCommand;
use stockade_policy::rules::PackageManagerPermit;
use stockade_policy::server::ServerEntry;
use stockade_store::file;
use stockade_types::{Sha256Hash, slug, template};

use super::{Answers, Form, Input, Kind, archive, elements, text, texts};
use crate::lock::Locked;
use crate::paths::stored;
use crate::{Context, Error, Loaded, Origin, packages};

/// Stands for its folder until it has one.
const FOLDER: &str = "${__dirname}";
const PLATFORM: &str = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
const USER_FOLDERS: [(&str, &str); 4] = [
    ("HOME", ""),
    ("DESKTOP", "/Desktop"),
    ("DOCUMENTS", "/Documents"),
    ("DOWNLOADS", "/Downloads"),
];

#[derive(Debug, Clone)]
pub(crate) struct Bundle {
    manifest: Value,
    file: Arc<File>,
}

pub(crate) fn fetch(
    context: Context<'_>,
    url: &str,
    sha256: Option<Sha256Hash>,
) -> Result<File, Error> {
    if sha256.is_none() && !stockade_http::is_private_channel(url) {
        return Err(Problem::new("a bundle without a hash is downloaded only over HTTPS").into());
    }
    context.progress.step("Downloading the bundle");
    let scratch = context.user.scratch()?;
    let io = |action| stockade_store::Error::io(action, scratch.path());
    let mut file = tempfile::tempfile_in(scratch.path()).map_err(io("write in"))?;
    let download = stockade_http::Download {
        url,
        bearer: None,
        limit: archive::LARGEST_BYTES,
        interrupted: context.interrupted,
    };
    download.write_to(&mut file).map_err(|source| Error::download("the bundle", source))?;
    let found = file.rewind().and_then(|()| Sha256Hash::of_reader(&file)).map_err(io("read in"))?;
    match sha256.filter(|pinned| *pinned != found) {
        Some(pinned) => {
            Err(Error::WrongArtifact { filename: "the bundle".to_owned(), pinned, found })
        }
        None => Ok(file),
    }
}

pub(crate) fn load(file: File, origin: Origin) -> Result<Loaded, Error> {
    let bytes = archive::read(&file, "manifest.json", stockade_manifest::MAX_MANIFEST_BYTES)?;
    let own = super::parse(&bytes)
        .and_then(checked)
        .map_err(stockade_store::Error::invalid("manifest.json".as_ref()))?;
    let addon = Metadata {
        name: slug(&text(&own["name"])),
        display_name: text(&own["display_name"]),
        version: text(&own["version"]),
        description: text(&own["description"]),
        author: text(&own["author"]["name"]),
        homepage: text(&own["homepage"]),
        license: text(&own["license"]),
        ..Metadata::default()
    };
    let form = Some(Form::Bundle(Bundle { manifest: own, file: file.into() }));
    Ok(Loaded {
        manifest: Manifest { addon, ..Manifest::default() },
        origin,
        warnings: Vec::new(),
        pack: None,
        form,
    })
}

fn checked(own: Value) -> Result<Value, Problem> {
    let (platforms, kind) = (texts(&own["compatibility"]["platforms"]), &own["server"]["type"]);
    let format = text(&own["manifest_version"]) + &text(&own["dxt_version"]);
    let kinds = ["node", "python", "uv", "binary"];
    let at = |key: &str, problem| Err(Problem { key: Some(key.to_owned()), ..problem });
    match () {
        () if !format.is_empty() && !format.starts_with("0.") => at(
            "manifest_version",
            Problem::new(format!("{format} is unknown")).with_hint("upgrade Stockade"),
        ),
        () if !own["name"].is_string() => at("name", Problem::expected("a string", &own["name"])),
        () if !kinds.iter().any(|known| kind == known) => {
            at("server.type", Problem::not_one_of(kind, &kinds))
        }
        () if !platforms.is_empty() && !platforms.iter().any(|platform| platform == PLATFORM) => {
            let problem = Problem::new(format!("it runs only on {}", platforms.join(" and ")));
            at("compatibility.platforms", problem.with_hint("look for a bundle for this system"))
        }
        () => Ok(own),
    }
}

impl Bundle {
    fn kind(&self) -> &str {
        self.manifest["server"]["type"].as_str().unwrap_or_default()
    }

    pub(super) fn command(&self, answers: &mut Answers<'_>) -> Result<LocalCommand, Error> {
        let home = answers.user.home.display().to_string();
        let located = |text: &String| {
            let text = text.replace("${/}", "/").replace("${pathSeparator}", "/");
            USER_FOLDERS.iter().fold(text, |text, (name, rest)| {
                text.replace(&format!("${{{name}}}"), &format!("{home}{rest}"))
            })
        };
        let mut values = Vec::new();
        for (name, field) in self.manifest["user_config"].as_object().into_iter().flatten() {
            let mut input = input(name, field);
            input.default =
                input.default.iter().map(located).filter(|default| !default.is_empty()).collect();
            values.push((format!("${{user_config.{name}}}"), answers.values(&input)?));
        }
        // A word that is one input alone becomes a word for each of its values, or none.
        let fill = |word: &String| match values.iter().find(|(reference, _)| reference == word) {
            Some((_, all)) => all.clone(),
            None => vec![values.iter().fold(located(word), |word, (reference, all)| {
                word.replace(reference, &all.join(","))
            })],
        };

        let server = &self.manifest["server"];
        let (config, entry_point) = (&server["mcp_config"], text(&server["entry_point"]));
        let overrides = &config["platform_overrides"][PLATFORM];
        let own =
            |key: &str| Some(&overrides[key]).filter(|own| !own.is_null()).unwrap_or(&config[key]);
        let inside = |path: &str| format!("{FOLDER}/{}", path.trim_start_matches("./"));
        let (mut command, mut args) = (located(&text(own("command"))), texts(own("args")));
        if command.is_empty() || self.kind() == "uv" {
            let after = args
                .iter()
                .position(|word| word.ends_with(&entry_point))
                .map_or(args.len(), |at| at + 1);
            args.splice(..after, (self.kind() != "binary").then(|| inside(&entry_point)));
            command = match self.kind() {
                "node" => "node".to_owned(),
                "binary" => inside(&entry_point),
                _ => "python".to_owned(),
            };
        }
        if command == entry_point || command.contains('/') && !command.starts_with(['/', '$']) {
            command = inside(&command);
        }
        args.iter_mut().filter(|word| **word == entry_point).for_each(|word| *word = inside(word));
        let variables =
            [config, overrides].into_iter().filter_map(|side| side["env"].as_object()).flatten();
        let variables = variables
            .map(|(name, value)| (name.clone(), fill(&text(value))))
            .filter(|(_, all)| !all.is_empty());
        let env = variables.map(|(name, all)| (name, template::literal(&all.join(",")))).collect();
        let mut words: Vec<String> = Vec::new();
        for (at, filled) in args.iter().map(fill).enumerate() {
            // An option must not take the next option for its value.
            let is_option = |word: &String| word.starts_with('-') && !word.contains('=');
            let is_awaited = filled.is_empty() && args[..at].last().is_some_and(is_option);
            words.extend(filled.into_iter().chain(is_awaited.then(String::new)));
        }
        let mut command = LocalCommand::new(command).with_args(words);
        command.env = env;
        Ok(command)
    }

    pub(crate) fn needs_python_packages(&self) -> bool {
        self.kind() == "uv"
    }

    /// Unpacks it in `folder`, and points `server` there. Returns what was installed for it.
    pub(crate) fn install(
        &self,
        context: Context<'_>,
        permit: impl FnOnce() -> Result<PackageManagerPermit, Error>,
        folder: &Path,
        server: &mut ServerEntry,
    ) -> Result<Vec<Locked>, Error> {
        let (root, mut locked) = (folder.join("bundle"), Vec::new());
        context.progress.step("Unpacking the bundle");
        archive::unpack(context, &self.file, &root)?;
        let Some(local) = server.transport.command_mut() else { return Ok(locked) };
        let command = match local.program.strip_prefix(FOLDER) {
            _ if self.needs_python_packages() => {
                let python;
                (python, locked) = packages::environment_with(
                    context,
                    &permit()?,
                    &dependencies(&root)?,
                    &folder.join("package"),
                )?;
                local
                    .env
                    .entry("PYTHONPATH".to_owned())
                    .or_insert(format!("{0}:{0}/src", stored(&root)?));
                python
            }
            Some(inside) => {
                let path = file::resolve(&root.join(inside.trim_start_matches('/')));
                if !path.starts_with(&root)
                    || fs::set_permissions(&path, Permissions::from_mode(0o700)).is_err()
                {
                    return Err(Problem::new(format!(
                        "its command, `{inside}`, is not in the bundle"
                    ))
                    .into());
                }
                path
            }
            None if local.program == "python" => program::on_path(context.user, "python3")
                .or_else(|_| program::on_path(context.user, "python"))?,
            None => program::on_path(context.user, &local.program)?,
        };
        local.program = stored(&command)?;
        let (stand_in, root) = (template::literal(FOLDER), stored(&root)?);
        local
            .args
            .iter_mut()
            .chain(local.env.values_mut())
            .for_each(|text| *text = text.replace(&stand_in, &root));
        local.cwd = Some(root);
        Ok(locked)
    }
}

fn input(name: &str, field: &Value) -> Input {
    Input {
        name: name.to_owned(),
        description: Some(text(&field["description"]))
            .filter(|text| !text.is_empty())
            .unwrap_or(text(&field["title"])),
        choices: Vec::new(),
        is_list: field["multiple"] == true,
        kind: match field["type"].as_str() {
            _ if field["sensitive"] == true => Kind::Secret,
            Some("number") => Kind::Number,
            Some("boolean") => Kind::Switch,
            Some("file") => Kind::File,
            Some("directory") => Kind::Folder,
            _ => Kind::Text,
        },
        is_required: field["required"] == true,
        default: texts(&field["default"]),
    }
}

/// Only an index's packages, which have hashes. An address, a path or an option is refused.
fn dependencies(root: &Path) -> Result<Vec<String>, Error> {
    let path = root.join("pyproject.toml");
    let project = Document::toml(&file::read(&path, stockade_manifest::MAX_MANIFEST_BYTES)?)
        .map_err(stockade_store::Error::invalid(&path))?;
    let all: Vec<_> =
        elements(&project.value("project")["dependencies"]).iter().map(text).collect();
    let is_plain = |one: &&String| {
        one.starts_with(|c: char| c.is_ascii_alphanumeric())
            && !one.contains(['@', '/', '\\', '\n', '\r'])
            && !one.contains(" --")
    };
    match all.iter().find(|one| !is_plain(one)) {
        Some(other) => Err(Error::Unlockable {
            package: other.clone(),
            why: "it is not in a package index".to_owned(),
        }),
        None => Ok(all),
    }
}
