//! A runner's command line that a publisher wrote, which becomes a locked install.

use stockade_manifest::runner::{Invocation, Unlockable};

use crate::FormError;

/// The flags that name a file, which a publisher cannot know the user to have.
const FILE_FLAGS: &[&str] = &["--userconfig", "--config-file", "--constraints", "--overrides"];

/// Reads the words, and refuses what an install could not do as the runner would.
pub(super) fn read(words: &[String]) -> Result<Invocation, FormError> {
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let invocation = Invocation::read(&words).map_err(FormError::Unlockable)?;
    let options = &invocation.options;
    let mut names = options.flags.iter().filter_map(|flag| flag.split('=').next());
    if let Some(flag) = names.find(|name| FILE_FLAGS.contains(name)) {
        return Err(FormError::Unlockable(Unlockable::Flag(flag.to_owned())));
    }
    if invocation.never_downloads {
        return Err(FormError::Unlockable(Unlockable::Flag("--offline".to_owned())));
    }
    if let Some(python) = &options.python {
        check_python_is_version(python)?;
    }
    Ok(invocation)
}

/// A program that a publisher names would be run by the install, beside the user's logins.
pub(crate) fn check_python_is_version(python: &str) -> Result<(), FormError> {
    if python.contains('/') { Err(FormError::PythonPath(python.to_owned())) } else { Ok(()) }
}
