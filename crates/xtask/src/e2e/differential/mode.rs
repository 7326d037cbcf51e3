//! The ways in which Stockade confines a program on different systems.

use std::fmt;

use stockade_testkit::World;

#[derive(Debug, Clone, Copy)]
pub(in crate::e2e) struct Mode {
    /// Who makes the namespaces, in the words of `doctor --json`.
    pub(super) namespaces: &'static str,
    max_abi: Option<u64>,
}

impl Mode {
    pub(super) const USUAL: Self = Self { namespaces: "stockade", max_abi: None };
    pub(super) const WITHOUT_NAMESPACES: Self = Self { namespaces: "none", max_abi: None };

    pub(in crate::e2e) const ALL: [Self; 5] = [
        Self::USUAL,
        Self { namespaces: "stockade", max_abi: Some(2) },
        Self { namespaces: "bubblewrap", max_abi: None },
        Self::WITHOUT_NAMESPACES,
        Self { namespaces: "none", max_abi: Some(2) },
    ];

    /// Whether Stockade makes the namespaces itself.
    pub(in crate::e2e) fn has_own_namespaces(self) -> bool {
        self.namespaces == "stockade"
    }

    pub(in crate::e2e) fn select(self, w: &mut World) {
        match self.namespaces {
            "bubblewrap" => w.set_env("STOCKADE_NAMESPACES", "bwrap"),
            "none" => w.set_env("STOCKADE_NAMESPACES", "off"),
            _ => drop(w.env.remove("STOCKADE_NAMESPACES")),
        }
        if let Some(abi) = self.max_abi {
            w.set_env("STOCKADE_LANDLOCK_ABI", &abi.to_string());
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "namespaces: {}", self.namespaces)?;
        match self.max_abi {
            Some(abi) => write!(f, ", ABI {abi}"),
            None => Ok(()),
        }
    }
}
