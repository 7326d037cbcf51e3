//! The records that the console writes.

use serde::Serialize;
use stockade_types::{OracleName, Sha256Hash};

use super::event::Event;

#[derive(Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum ConsoleEvent<'a> {
    /// An agent submitted a plan.
    Plan {
        plan_id: &'a str,
        uid: u32,
        pid: u32,
        source: &'a str,
        key: &'a str,
        handle: Option<&'a str>,
        oracles: Vec<&'a str>,
        intent: &'a str,
    },
    /// A person approved or declined a plan.
    Decision {
        #[serde(flatten)]
        decider: &'a Decider,
        plan_id: &'a str,
        approved: bool,
        terms_sha256: Sha256Hash,
        /// The reason for declining.
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<&'a str>,
    },
    /// An approved plan gave no answers.
    PlanRefused {
        plan_id: &'a str,
        /// The code that the agent was told.
        code: &'a str,
        /// Why the file could not be read.
        fetch_cause: Option<&'a str>,
    },
    /// One oracle was asked about a file.
    Answer {
        #[serde(rename = "addon")]
        oracle: &'a OracleName,
        /// Always `oracle`.
        kind: &'static str,
        version: &'a str,
        plan_id: &'a str,
        binary_sha256: Sha256Hash,
        #[serde(rename = "sha256")]
        file_sha256: Sha256Hash,
        #[serde(rename = "size")]
        file_size: usize,
        /// 1 or 0, if the oracle answered.
        result: Option<u8>,
        /// Why there is no result.
        cause: Option<&'a str>,
        /// The cause in words.
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<&'a str>,
        #[serde(flatten)]
        run: OracleRun,
    },
}

impl Event for ConsoleEvent<'_> {}

/// Who decided a plan.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Decider {
    /// The person at the console's own terminal.
    Terminal { approver: String },
    /// An enrolled approver, with the signature of the request that held the decision.
    Enrolled { approver: String, public_key: String, signature: String },
}

impl Decider {
    pub fn name(&self) -> &str {
        match self {
            Self::Terminal { approver } | Self::Enrolled { approver, .. } => approver,
        }
    }
}

/// What became of an oracle's process.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum OracleRun {
    /// The console could not run the oracle.
    Failed { console_error: String },
    /// The oracle did not run, since it had answered about this content in the plan `repeats`.
    Repeated { repeats: String },
    Ended {
        stderr_bytes: u64,
        duration_ms: u64,
        /// The exit status, if that status is why there is no result.
        #[serde(skip_serializing_if = "Option::is_none")]
        exit_code: Option<i32>,
        #[serde(skip_serializing_if = "Option::is_none")]
        signal: Option<i32>,
    },
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Compares the members and their order. `HASH` stands for the hash of no bytes.
    #[track_caller]
    fn assert_record(event: ConsoleEvent<'_>, expected: &[&str]) {
        let members = expected.join(",").replace("HASH", &Sha256Hash::of("").to_string());
        assert_eq!(serde_json::to_string(&event).unwrap(), format!("{{{members}}}"));
    }

    #[test]
    fn a_plan_and_its_refusal_keep_their_fields() {
        let plan = ConsoleEvent::Plan {
            plan_id: "p",
            uid: 1,
            pid: 2,
            source: "s",
            key: "k",
            handle: None,
            oracles: vec!["a.b"],
            intent: "i",
        };
        let expected = [
            r#""event":"plan","plan_id":"p","uid":1,"pid":2,"source":"s","key":"k""#,
            r#""handle":null,"oracles":["a.b"],"intent":"i""#,
        ];
        assert_record(plan, &expected);
        assert_record(
            ConsoleEvent::PlanRefused { plan_id: "p", code: "E_STALE", fetch_cause: None },
            &[r#""event":"plan_refused","plan_id":"p","code":"E_STALE","fetch_cause":null"#],
        );
    }

    #[test]
    fn a_decision_keeps_its_fields() {
        let decision = |decider, reason: Option<&'static str>| ConsoleEvent::Decision {
            decider,
            plan_id: "p",
            approved: reason.is_none(),
            terms_sha256: Sha256Hash::of(""),
            reason,
        };
        let terminal = Decider::Terminal { approver: "a".into() };
        let expected = [
            r#""event":"decision","approver":"a""#,
            r#""plan_id":"p","approved":true,"terms_sha256":"HASH""#,
        ];
        assert_record(decision(&terminal, None), &expected);

        let enrolled = Decider::Enrolled {
            approver: "a".into(),
            public_key: "k".into(),
            signature: "s".into(),
        };
        let expected = [
            r#""event":"decision","approver":"a","public_key":"k","signature":"s""#,
            r#""plan_id":"p","approved":false,"terms_sha256":"HASH","reason":"""#,
        ];
        assert_record(decision(&enrolled, Some("")), &expected);
    }

    #[test]
    fn an_answer_keeps_its_fields() {
        let oracle = "a.b".parse().unwrap();
        let answer = |cause, run| ConsoleEvent::Answer {
            oracle: &oracle,
            kind: "oracle",
            version: "1.0.0",
            plan_id: "p",
            binary_sha256: Sha256Hash::of("b"),
            file_sha256: Sha256Hash::of(""),
            file_size: 0,
            result: None,
            cause: Some(cause),
            reason: None,
            run,
        };
        let name = r#""event":"answer","addon":"a.b","kind":"oracle","version":"1.0.0""#;
        let binary = format!(r#""plan_id":"p","binary_sha256":"{}""#, Sha256Hash::of("b"));
        let file = r#""sha256":"HASH","size":0,"result":null"#;
        assert_record(
            answer("sandbox", OracleRun::Failed { console_error: "e".into() }),
            &[name, &binary, file, r#""cause":"sandbox","console_error":"e""#],
        );
        let killed =
            OracleRun::Ended { stderr_bytes: 1, duration_ms: 2, exit_code: None, signal: Some(9) };
        assert_record(
            answer("signal", killed),
            &[
                name,
                &binary,
                file,
                r#""cause":"signal","stderr_bytes":1,"duration_ms":2,"signal":9"#,
            ],
        );
    }
}
