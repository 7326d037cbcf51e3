//! A `server.json`, as the official MCP Registry lists a server.

use serde_json::Value;
use stockade_document::Problem;
use stockade_manifest::addon::{Manifest, Metadata};
use stockade_manifest::transport::{LocalCommand, RemoteEndpoint};
use stockade_types::package::{Ecosystem, Package};
use stockade_types::{slug, template};

use super::{Answers, Form, Input, Kind, elements, text, texts};
use crate::{Error, Loaded, Origin};

pub(crate) fn load_file(bytes: &[u8], origin: Origin) -> Result<Loaded, Problem> {
    let document = super::parse(bytes)?;
    let problem =
        |message| Problem::new(message).with_hint("`stockade import FILE` reads a client's config");
    // As the registry serves it, it is wrapped.
    match Some(&document["server"]).filter(|inner| inner["name"].is_string()).unwrap_or(&document) {
        server if server["name"].is_string() && server["server"].is_object() => {
            Err(Problem::new("this is a bundle's manifest")
                .with_hint("add the .mcpb file that it belongs in"))
        }
        server if server["name"].is_string() => load(server, origin),
        _ => Err(problem("not a server.json: it has no `name`")),
    }
}

/// Chooses what can be locked and confined first, and a remote server last.
pub(crate) fn load(server: &Value, origin: Origin) -> Result<Loaded, Problem> {
    let (name, packages) = (text(&server["name"]), elements(&server["packages"]));
    let mut warnings = Vec::new();
    let local = packages
        .iter()
        .find_map(|package| local_form(package).map_err(|why| warnings.push(why)).ok());
    let remotes = elements(&server["remotes"]);
    let remote = remotes.iter().find(|remote| remote["type"] != "sse").or(remotes.first());
    let Some(form) = local.or(remote.cloned().map(Form::Remote)) else {
        let why = if warnings.is_empty() {
            "it lists no package and no address".to_owned()
        } else {
            warnings.join("; ")
        };
        return Err(Problem::new(format!("`{name}` cannot be installed: {why}"))
            .with_hint("if it also comes as a program, confine that: `stockade addon add --name NAME -- COMMAND`"));
    };
    warnings.retain(|_| matches!(form, Form::Remote(_)));
    warnings.iter_mut().for_each(|why| *why += ", so its remote server is used");
    if let Form::Package(package) = &form {
        let mut options = elements(&package["runtimeArguments"])
            .iter()
            .map(|one| text(&one["name"]) + &text(&one["value"]));
        if options.any(|option| !["-y", "--yes"].contains(&option.as_str())) {
            warnings.push(
                "its options for the runner are left out, since it is installed instead".to_owned(),
            );
        }
    }
    // The last part is often just `mcp`, and the publisher's then says more.
    let mut parts = name.split('/').rev().map(|part| slug(part.rsplit('.').next().unwrap_or(part)));
    let addon = Metadata {
        name: parts
            .find(|part| !["", "mcp", "server", "mcp-server"].contains(&part.as_str()))
            .unwrap_or("server".to_owned()),
        display_name: text(&server["title"]),
        version: text(&server["version"]),
        description: text(&server["description"]),
        author: name.split('/').next().unwrap_or_default().to_owned(),
        homepage: server["websiteUrl"]
            .as_str()
            .map_or_else(|| text(&server["repository"]["url"]), str::to_owned),
        ..Metadata::default()
    };
    Ok(Loaded {
        manifest: Manifest { addon, ..Manifest::default() },
        origin,
        warnings,
        pack: None,
        form: Some(form),
    })
}

/// The error says why the package cannot be used.
fn local_form(package: &Value) -> Result<Form, String> {
    let (kind, from) = (text(&package["registryType"]), text(&package["registryBaseUrl"]));
    let is_usual = from.is_empty() || ["npmjs.", "//pypi."].iter().any(|mark| from.contains(mark));
    let sha256 = package["fileSha256"].as_str().and_then(|hash| hash.parse().ok());
    match kind.as_str() {
        "oci" => Err("it comes as an OCI image, and Stockade runs no containers".to_owned()),
        _ if package["transport"]["type"]
            .as_str()
            .is_some_and(|transport| transport != "stdio") =>
        {
            Err(format!("its {kind} package listens on a port instead of using stdio"))
        }
        "mcpb" if sha256.is_some() => {
            Ok(Form::Unfetched { url: text(&package["identifier"]), sha256 })
        }
        "mcpb" => Err("its bundle has no valid `fileSha256`".to_owned()),
        // Your own registry may hold another package of that name.
        "npm" | "pypi" if !is_usual => {
            Err(format!("its {kind} package is in another registry, {from}"))
        }
        "npm" | "pypi" if sha256.is_some() => {
            Err(format!("its {kind} package has a `fileSha256`, which cannot be checked"))
        }
        "npm" | "pypi" => Ok(Form::Package(package.clone())),
        _ => Err(format!("it comes as a `{kind}` package, which Stockade cannot lock")),
    }
}

pub(super) fn package_command(
    package: &Value,
    answers: &mut Answers<'_>,
) -> Result<LocalCommand, Error> {
    let (ecosystem, runner) = if package["registryType"] == "npm" {
        (Ecosystem::Npm, "npx")
    } else {
        (Ecosystem::Pypi, "uvx")
    };
    let version =
        package["version"].as_str().filter(|version| !version.is_empty() && *version != "latest");
    let named = Package::parse(ecosystem, &text(&package["identifier"]))?;
    let requirement = named.at(version.or(named.version.as_deref())).requirement();
    let mut args = vec![Package::parse(ecosystem, &requirement)?.requirement()];
    for (index, argument) in elements(&package["packageArguments"]).iter().enumerate() {
        let flag = argument["name"].as_str().filter(|_| argument["type"] == "named");
        let hinted = argument["valueHint"].as_str().or(argument["name"].as_str());
        let name = flag.or(hinted).map_or_else(
            || format!("argument{}", index + 1),
            |name| name.trim_start_matches('-').to_owned(),
        );
        let flag = flag
            .map(|flag| if flag.starts_with('-') { flag.to_owned() } else { format!("--{flag}") });
        for value in filled(argument, &name, answers)? {
            let is_switch = flag.is_some() && argument["format"] == "boolean";
            args.extend(flag.clone().filter(|_| !is_switch || value == "true"));
            args.extend((!is_switch && !value.is_empty()).then_some(value));
        }
    }
    let mut command = LocalCommand::new(runner).with_args(args);
    for variable in elements(&package["environmentVariables"]) {
        let name = text(&variable["name"]);
        let value = filled(variable, &name, answers)?.pop();
        command.env.extend(value.map(|value| (name, template::literal(&value))));
    }
    Ok(command)
}

pub(super) fn remote_endpoint(
    remote: &Value,
    answers: &mut Answers<'_>,
) -> Result<RemoteEndpoint, Error> {
    let url = substituted(&text(&remote["url"]), &remote["variables"], true, answers)?
        .unwrap_or_default();
    let mut endpoint = RemoteEndpoint::new(url.parse()?);
    for header in elements(&remote["headers"]) {
        let name = text(&header["name"]);
        let value = filled(header, &name, answers)?.pop();
        endpoint.headers.extend(value.map(|value| (name, value)));
    }
    Ok(endpoint)
}

/// The values of an argument, a variable or a header.
fn filled(field: &Value, name: &str, answers: &mut Answers<'_>) -> Result<Vec<String>, Error> {
    let Some(fixed) = texts(&field["value"]).pop() else {
        return answers.values(&input(field, name, false));
    };
    let mut variables = field["variables"].clone();
    // Publishers write `Bearer {token}` and leave `token` undeclared.
    let undeclared = fixed.split_once('{').and_then(|(_, rest)| Some(rest.split_once('}')?.0));
    if let Some(name) = undeclared.filter(|_| variables.is_null() && field["isSecret"] == true) {
        variables[name]["isSecret"] = true.into();
    }
    Ok(Vec::from_iter(substituted(&fixed, &variables, field["isRequired"] == true, answers)?))
}

/// `None` if an optional variable in it has no value.
fn substituted(
    fixed: &str,
    variables: &Value,
    is_required: bool,
    answers: &mut Answers<'_>,
) -> Result<Option<String>, Error> {
    let mut filled = Some(fixed.to_owned());
    for (name, variable) in variables
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| fixed.contains(&format!("{{{name}}}")))
    {
        let value = match texts(&variable["value"]).pop() {
            None => answers.values(&input(variable, name, is_required))?.pop(),
            own => own,
        };
        filled =
            filled.zip(value).map(|(text, value)| text.replace(&format!("{{{name}}}"), &value));
    }
    Ok(filled)
}

fn input(field: &Value, name: &str, is_required: bool) -> Input {
    Input {
        name: name.to_owned(),
        description: text(&field["description"]),
        choices: texts(&field["choices"]),
        is_list: field["isRepeated"] == true,
        kind: match field["format"].as_str() {
            _ if field["isSecret"] == true => Kind::Secret,
            Some("number") => Kind::Number,
            Some("boolean") => Kind::Switch,
            Some("filepath") => Kind::File,
            _ => Kind::Text,
        },
        is_required: is_required || field["isRequired"] == true,
        default: texts(&field["default"]),
    }
}
