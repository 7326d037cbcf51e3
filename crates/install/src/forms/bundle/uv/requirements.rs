//! Lists what `uv run` would install for a project: its dependencies, extras and groups.

use std::collections::HashSet;

use serde_json::Value;
use stockade_types::package::normal_pypi_name;

use super::{Project, UvRun};
use crate::error::LockfileError;
use crate::forms::json::{elements, members, texts};
use crate::{Error, FormError};

const MAX_REQUIREMENTS: usize = 10_000;

/// A list of requirements that is still to be read.
#[derive(Clone, PartialEq, Eq, Hash)]
enum List {
    Extra(String),
    Group(String),
}

pub(crate) fn requirements(project: &Project, run: &UvRun) -> Result<Vec<String>, Error> {
    if texts(&project.metadata["dynamic"]).iter().any(|key| key == "dependencies") {
        return Err(project.unsupported("dynamic = [\"dependencies\"]", &project.file).into());
    }
    let own_name = project.package_name();
    let mut lists = chosen_lists(project, run);
    let mut read = HashSet::new();
    let mut unsorted = [texts(&project.metadata["dependencies"]), run.with.clone()].concat();
    let mut requirements = Vec::new();
    loop {
        for requirement in unsorted.drain(..).map(|text| text.trim().to_owned()) {
            check_names_index_package(&requirement)?;
            if Some(name_of(&requirement)) != own_name {
                requirements.push(requirement);
            } else if requirement.contains(';') {
                return Err(project.unsupported(&requirement, &project.file).into());
            } else {
                // The project stands for itself, and must not be looked up in an index.
                lists.extend(extras_of(&requirement).map(List::Extra));
            }
        }
        if requirements.len() > MAX_REQUIREMENTS {
            return Err(FormError::TooManyRequirements.into());
        }
        let Some(list) = lists.pop() else { return Ok(requirements) };
        if read.insert(list.clone()) {
            unsorted = read_list(project, &list, &mut lists)?;
        }
    }
}

fn chosen_lists(project: &Project, run: &UvRun) -> Vec<List> {
    let names_in = |table: &Value| members(table).map(|(name, _)| name.clone()).collect::<Vec<_>>();
    let extras = if run.has_all_extras {
        names_in(&project.metadata["optional-dependencies"])
    } else {
        run.extras.clone()
    };
    let mut groups = match &project.tool["uv"]["default-groups"] {
        _ if run.has_no_default_groups => Vec::new(),
        Value::Null => vec!["dev".to_owned()],
        all if all == "all" => [names_in(&project.groups), vec!["dev".to_owned()]].concat(),
        listed => texts(listed),
    };
    groups.extend(run.groups.iter().cloned());
    groups.retain(|group| !run.groups_left_out.contains(group));
    extras.into_iter().map(List::Extra).chain(groups.into_iter().map(List::Group)).collect()
}

/// Returns a list's own requirements, and adds the groups that it includes to `further`.
fn read_list(
    project: &Project,
    list: &List,
    further: &mut Vec<List>,
) -> Result<Vec<String>, FormError> {
    let (table, name) = match list {
        List::Extra(name) => (&project.metadata["optional-dependencies"], name),
        List::Group(name) => (&project.groups, name),
    };
    let is_dev = *list == List::Group("dev".to_owned());
    let mut requirements =
        if is_dev { texts(&project.tool["uv"]["dev-dependencies"]) } else { Vec::new() };
    match members(table).find(|(key, _)| normal_pypi_name(key) == normal_pypi_name(name)) {
        Some((_, listed)) => {
            requirements.extend(texts(listed));
            let included = elements(listed).iter().flat_map(|one| texts(&one["include-group"]));
            further.extend(included.map(List::Group));
        }
        None if is_dev => {}
        None => return Err(FormError::NoSuchDependencies(name.clone())),
    }
    Ok(requirements)
}

/// The normalised name of the package that a requirement asks for.
pub(super) fn name_of(requirement: &str) -> String {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    normal_pypi_name(requirement.trim().split(|c| !is_in_name(c)).next().unwrap_or_default())
}

fn extras_of(requirement: &str) -> impl Iterator<Item = String> {
    let listed = requirement.split(['[', ']']).nth(1).unwrap_or_default();
    listed.split(',').map(|extra| extra.trim().to_owned()).filter(|extra| !extra.is_empty())
}

/// Refuses addresses, paths and options. Only a package from an index has hashes for the lockfile.
pub(super) fn check_names_index_package(requirement: &str) -> Result<(), Error> {
    let is_archive = [".whl", ".tar.gz", ".zip"].iter().any(|end| requirement.ends_with(end));
    if requirement.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !requirement.contains(['@', '/', '\\'])
        && !requirement.contains(char::is_control)
        && !requirement.contains(" -")
        && !is_archive
    {
        return Ok(());
    }
    Err(Error::NoLockfile { package: requirement.to_owned(), reason: LockfileError::NotInIndex })
}
