//! The setting that keeps a client's agent from running `stockade`, with which the agent could widen
//! its own addons' grants.

mod catalog;
mod opencode;
mod own_file;
mod settings;

use std::path::PathBuf;

use stockade_launch::UserContext;

use self::own_file::OwnFile;
use self::settings::Settings;
use crate::content::Content;
use crate::history::{self, Edit};
use crate::{Client, Error};

pub struct DenyRule {
    pub client: Client,
    /// The user's file that the rule goes in. The file need not exist.
    pub path: PathBuf,
    /// What the rule does not do in this client, as a sentence.
    pub limit: Option<&'static str>,
    form: Form,
}

enum Form {
    /// Members of the client's settings.
    Settings(Settings),
    /// A file of its own, in a folder of rules.
    OwnFile(OwnFile),
}

impl DenyRule {
    /// Returns `None` for a client whose agent cannot run commands.
    pub fn of(user: &UserContext, client: Client) -> Option<Self> {
        catalog::rule_of(user, client)
    }

    /// Returns the rule as a user would type it into the file.
    pub fn text(&self) -> String {
        match &self.form {
            Form::Settings(settings) => settings.text(),
            Form::OwnFile(file) => file.text.trim_end().to_owned(),
        }
    }

    /// Whether the client has the whole rule, whoever wrote it.
    pub fn is_in_place(&self) -> Result<bool, Error> {
        match &self.form {
            Form::Settings(settings) => Ok(settings.are_in(&Content::read(&self.path)?.document)),
            Form::OwnFile(file) => file.is_in_folder_of(&self.path),
        }
    }

    /// Adds the rule, as an edit that [`crate::ConfigFile::restore`] undoes.
    pub fn add(&self, user: &UserContext) -> Result<Edit, Error> {
        if self.is_in_place()? {
            return Ok(Edit::Unchanged);
        }
        match &self.form {
            Form::Settings(settings) => {
                history::edit(&user.store, self.client, &self.path, |document| {
                    settings.add_to(document);
                    if settings.are_in(document) {
                        Ok(())
                    } else {
                        Err(Error::NoPlaceForRule(self.path.clone()))
                    }
                })
            }
            Form::OwnFile(file) => history::append(&user.store, self.client, &self.path, file.text),
        }
    }
}
