//! HTCondor's authorization levels.

/// A set of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rights(pub u8);

impl Rights {
    pub const NONE: Self = Self(0);
    pub const READ: Self = Self(1);
    pub const STARTD: Self = Self(2);
    pub const SCHEDD: Self = Self(4);
    pub const MASTER: Self = Self(8);
    pub const NEGOTIATOR: Self = Self(16);
    pub const DAEMON: Self = Self(32);
    pub const ALL: Self = Self(63);

    /// The levels that a token can name, and what each brings besides reading.
    pub const LEVELS: [(&str, Self); 6] = [
        ("READ", Self::READ),
        ("ADVERTISE_STARTD", Self::STARTD),
        ("ADVERTISE_SCHEDD", Self::SCHEDD),
        ("ADVERTISE_MASTER", Self::MASTER),
        ("NEGOTIATOR", Self::NEGOTIATOR),
        ("DAEMON", Self::ALL),
    ];

    /// From a token's `scope`, like `condor:/READ condor:/ADVERTISE_STARTD`.
    pub fn of_scope(scope: &str) -> Self {
        let named = |level: &str| scope.split(' ').any(|item| item.strip_prefix("condor:/") == Some(level));
        Self::LEVELS
            .into_iter()
            .filter(|(level, _)| named(level))
            .fold(Self::NONE, |all, (_, rights)| all.with(rights).with(Self::READ))
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn include(self, needed: Self) -> bool {
        self.0 & needed.0 == needed.0
    }
}
