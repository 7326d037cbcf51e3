//! What a person is asked about one call.

use std::rc::Rc;

use stockade_types::ExtensionKind;

use super::inert;
use super::reason::Reason;
use crate::failure::{NotApproved, Refusal};
use crate::table::Definition;

pub(crate) struct Question {
    pub(crate) kind: ExtensionKind,
    pub(crate) tool: Rc<Definition>,
    /// Raw JSON, as it will be sent.
    pub(crate) arguments: String,
    pub(crate) reasons: Vec<Reason>,
}

impl Question {
    /// Such as "addon db to run `drop_table`".
    pub(crate) fn subject(&self) -> String {
        let Self { kind, tool, .. } = self;
        let owner = inert::prose(tool.served_owner());
        format!("{} {owner} to run {}", kind.label(), inert::name(&tool.own_name))
    }

    /// The flow rule's story comes first, since a client may clip the rest.
    pub(crate) fn why(&self) -> String {
        let mut reasons: Vec<_> = self.reasons.iter().collect();
        reasons.sort_by_key(|reason| !reason.is_flow());
        reasons.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn refusal(&self, why: NotApproved) -> Refusal {
        let owner = Some((self.kind, self.tool.id.owner().to_owned()));
        Refusal::NotApproved { owner, tool: self.tool.full_name.clone(), why }
    }

    /// The flow rule is named if it is among the reasons, since it is the graver one.
    pub(super) fn gravest_reason(&self) -> Option<&Reason> {
        self.reasons.iter().find(|reason| reason.is_flow()).or(self.reasons.first())
    }

    pub(super) fn meets_flow_rule(&self) -> bool {
        self.reasons.iter().any(Reason::is_flow)
    }

    /// Nothing is cut or masked. The arguments come first, so that long ones cannot scroll the rest
    /// out of sight.
    pub(crate) fn for_terminal(&self) -> String {
        format!(
            "Arguments  {}\n{:<10} {}\nTool       {}\nWhy        {}",
            inert::whole(&self.arguments),
            if self.kind == ExtensionKind::Plugin { "Plugin" } else { "Addon" },
            inert::prose(self.tool.served_owner()),
            inert::name(&self.tool.own_name),
            self.why(),
        )
    }
}
