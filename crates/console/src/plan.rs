//! From an agent's request to a plan. Nothing here looks at the file.

use std::collections::BTreeMap;
use std::fs;

use stockade_diagnostics::text;
use stockade_launch::oracle::Oracle;
use stockade_launch::{Account, Error as LaunchError, PeerCredentials};
use stockade_manifest::oracle::placeholder_in;
use stockade_policy::rules::Rules;

use crate::protocol::{Identity, PlanRequest};
use crate::{Code, Console, Error, Plan, Question, Requester, hiding, new_id, source};

const LONGEST_INTENT: usize = 200;

impl Requester {
    pub(crate) fn of(PeerCredentials { uid, gid, pid }: PeerCredentials) -> Self {
        // Only its own account can read the first. The second is what the process calls itself.
        let program =
            fs::read_link(format!("/proc/{pid}/exe")).map(|path| path.display().to_string());
        let program = program.or_else(|_| fs::read_to_string(format!("/proc/{pid}/comm")));
        Self {
            uid,
            gid,
            pid,
            account: Account::numbered(uid).map(|account| account.name),
            program: program.ok().map(|program| text::shorten(program.trim_end(), 100).into()),
            can_bypass_console: uid == 0 || uid == rustix::process::geteuid().as_raw(),
        }
    }
}

impl Console {
    pub(crate) fn plan(
        &self,
        rules: &Rules,
        requester: Requester,
        request: PlanRequest,
    ) -> Result<Plan, Error> {
        let PlanRequest { source, key, handle, oracles, intent, mut inputs } = request;
        let settings = &rules.config.console;
        if inputs.values().any(|value| placeholder_in(value).is_none()) {
            return Err(Code::LiteralInput.into());
        }
        let (source, key, spent) = match (source, key, &handle) {
            (Some(source), Some(key), None) => (source, source::normal_key(&key)?, 0),
            (None, None, Some(handle)) => {
                let mut state = self.state();
                let handle = state.handle(handle, requester.uid)?;
                (handle.source.clone(), handle.key.clone(), handle.spent)
            }
            _ => return Err(Code::BadRequest.into()),
        };
        if oracles.is_empty() || intent.len() > LONGEST_INTENT {
            return Err(Code::BadRequest.into());
        }
        let production = settings.source(&source).ok_or(Code::UnknownSource)?.production;
        let (id, questions) = (new_id("pl")?, Vec::new());
        let mut plan = Plan { id, requester, intent, source, production, key, handle, questions };
        for typed in &oracles {
            let oracle = self.admitted(rules, &plan, typed)?;
            if plan.questions.iter().any(|other| other.identity.oracle == oracle.manifest.name) {
                return Err(Code::BadRequest.into());
            }
            let bindings = bind(&oracle, typed, &mut inputs).ok_or(Code::UnboundInput)?;
            plan.questions.push(self.question(&oracle, bindings)?);
            if spent + plan.cost() > settings.max_plugins_per_handle {
                return Err(Code::TooManyOracles.into());
            }
        }
        if inputs.is_empty() { Ok(plan) } else { Err(Code::UnboundInput.into()) }
    }

    /// The oracle of that name, if it may run for this plan now.
    pub(crate) fn admitted(&self, rules: &Rules, plan: &Plan, name: &str) -> Result<Oracle, Error> {
        let admitted = self
            .catalog
            .get(name)
            .and_then(|oracle| oracle.admit(&self.user, rules).map(|()| oracle));
        let oracle = admitted.map_err(|error| match error {
            LaunchError::NoOracle { .. } => Code::NotInstalled.into(),
            LaunchError::Yanked { .. } | LaunchError::Refused(_) => {
                self.refusal(Code::Yanked, &error.into()).into()
            }
            LaunchError::Tampered { .. } => self.refusal(Code::Tampered, &error.into()).into(),
            LaunchError::NoSandbox(_) => self.refusal(Code::NoSandbox, &error.into()).into(),
            other => Error::Launch(other),
        })?;
        let source = rules.config.console.source(&plan.source).ok_or(Code::UnknownSource)?;
        if source.production
            && !oracle.origin.is_official()
            && !hiding::is_hidden_from(&plan.requester)
        {
            return Err(Code::ProcNotHidden.into());
        }
        Ok(oracle)
    }

    pub(crate) fn question(
        &self,
        oracle: &Oracle,
        bindings: BTreeMap<String, String>,
    ) -> Result<Question, Error> {
        Ok(Question {
            identity: Identity::of(&oracle.manifest, &oracle.origin),
            meaning: oracle.manifest.meaning.clone(),
            bindings,
            manifest_sha256: oracle.manifest_sha256.to_string(),
            binary_sha256: oracle
                .binary_sha256()
                .map_or_else(|| self.own_sha256(), Ok)?
                .to_string(),
        })
    }
}

/// Takes the oracle's inputs out of `inputs`. `None` if one is not there.
fn bind(
    oracle: &Oracle,
    typed: &str,
    inputs: &mut BTreeMap<String, String>,
) -> Option<BTreeMap<String, String>> {
    let bindings = oracle.manifest.meaning.inputs.iter().map(|input| {
        let mut names = [typed, &oracle.manifest.name].into_iter();
        let value = names.find_map(|name| inputs.remove(&format!("{name}.{}", input.name)))?;
        Some((input.name.clone(), placeholder_in(&value)?.to_owned()))
    });
    bindings.collect()
}
