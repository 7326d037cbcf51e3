use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::{Map, Value};
use stockade_launch::UserContext;
use stockade_store::file;
use tempfile::TempDir;

use crate::addons::{
    AddonRequest, Draft, Install, InstallReview, Source, TypedGrants, Verify, fetch,
};
use crate::{Error, InstallOptions, Ops, Plan, PromptError, Prompter, Reporter, approve, commit};

/// A prompter that always gives the same answer, and remembers the questions.
pub(super) struct Script {
    assumes_yes: bool,
    /// `None` if there is nobody to ask.
    answer: Option<&'static str>,
    pub(super) questions: RefCell<Vec<String>>,
}

impl Script {
    pub(super) fn answering(answer: &'static str) -> Self {
        Self { assumes_yes: false, answer: Some(answer), questions: RefCell::default() }
    }

    pub(super) fn assuming_yes() -> Self {
        Self { assumes_yes: true, answer: None, questions: RefCell::default() }
    }
}

impl Prompter for Script {
    fn assumes_yes(&self) -> bool {
        self.assumes_yes
    }

    fn confirm(&self, question: &str) -> Result<bool, PromptError> {
        Ok(self.ask(question)? == "y")
    }

    fn ask(&self, prompt: &str) -> Result<String, PromptError> {
        self.questions.borrow_mut().push(prompt.to_owned());
        self.answer.map(str::to_owned).ok_or(PromptError::NobodyToAsk)
    }
}

struct Silent;

impl Reporter for Silent {
    fn step(&self, _what: &str) {}

    fn end_step(&self) {}

    fn warn(&self, _text: &str) {}

    fn failed(&self, error: &Error) {
        panic!("{error}");
    }

    fn gateway_warnings(&self) -> fn(&str) {
        |_| {}
    }
}

pub(super) struct Home {
    pub(super) ops: Ops,
    _folder: TempDir,
}

impl Home {
    pub(super) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = file::resolve(folder.path());
        let project = home.join("project");
        fs::create_dir(&project).unwrap();
        let user = UserContext::new(&home, project, BTreeMap::new()).unwrap();
        Self { ops: Ops::new(user, Rc::new(Silent)), _folder: folder }
    }

    pub(super) fn path(&self, relative: &str) -> PathBuf {
        self.ops.user().home.join(relative)
    }

    pub(super) fn write(&self, relative: &str, content: &str) -> PathBuf {
        let path = self.path(relative);
        file::write(&path, content.as_bytes()).unwrap();
        path
    }

    pub(super) fn run<P: Plan>(&self, plan: P, prompter: &Script) -> Result<P::Outcome, Error> {
        commit(&self.ops, approve(&self.ops, plan, prompter)?)
    }

    /// Commits a plan, with a person who agrees to everything.
    pub(super) fn agree<P: Plan>(&self, plan: P) -> P::Outcome {
        self.run(plan, &Script::answering("y")).unwrap()
    }

    /// A local program with no grants. The tests never start it.
    pub(super) fn draft(&self, name: &str, env: Vec<(String, String)>) -> Draft {
        let request = AddonRequest {
            source: Source::Command("/bin/sh".to_owned()),
            name: Some(name.to_owned()),
            grants: TypedGrants::default(),
            env,
            args: Vec::new(),
            bin: None,
            with: Vec::new(),
            python: None,
            ignore_engines: false,
            allow_sampling: false,
            headers: Vec::new(),
            ca_file: None,
            inputs: Vec::new(),
        };
        let fetched = fetch(&self.ops, request, InstallOptions::default(), &Script::answering("n"));
        fetched.unwrap().draft().unwrap()
    }

    pub(super) fn plan_install(&self, name: &str) -> Install<'static> {
        InstallReview::of(self.draft(name, Vec::new())).unwrap().plan(Verify::Skip).unwrap()
    }

    /// Every file under the home, with its content.
    pub(super) fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut files = BTreeMap::new();
        read_tree(&self.ops.user().home, &mut files);
        files
    }

    /// The audit log's records, without the members that every record has.
    pub(super) fn records(&self) -> Vec<Map<String, Value>> {
        let log = fs::read_to_string(self.ops.store().audit_log().current()).unwrap_or_default();
        let mut records = Vec::new();
        for line in log.lines() {
            let mut record: Map<String, Value> = serde_json::from_str(line).unwrap();
            record.retain(|key, _| !["seq", "time", "hash"].contains(&key.as_str()));
            records.push(record);
        }
        records
    }
}

fn read_tree(folder: &Path, files: &mut BTreeMap<PathBuf, Vec<u8>>) {
    for path in file::entries(folder) {
        if path.is_dir() {
            read_tree(&path, files);
        } else {
            files.insert(path.clone(), fs::read(path).unwrap());
        }
    }
}
