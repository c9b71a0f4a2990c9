//! What a submitter's name, like `group_chem.alice@example.org`, says of its group and its user.

use std::collections::{HashMap, HashSet};

use foldhash::fast::RandomState;

use super::claims::Claimant;
use crate::summary::{WITHHELD, holder_name};

const NO_GROUP: &str = "<none>";

pub struct SubmitterNames<'a> {
    /// By their lower case, which is how HTCondor compares them. None without Accounting ads.
    groups: Option<HashMap<String, String>>,
    /// The `RemoteUser` of each submitter that has claims; None if it stands for several.
    users: HashMap<&'a str, Option<&'a str>, RandomState>,
    /// What stands before a user's name in those.
    prefixes: HashSet<&'a str, RandomState>,
    /// A guessed group may be the start of a user's name.
    pub withholds_guesses: bool,
}

fn local_part(name: &str) -> &str {
    name.split('@').next().unwrap_or_default()
}

/// None if the submitter's name does not end in the user's.
fn before_user<'a>(submitter: &'a str, user: &str) -> Option<&'a str> {
    let start = local_part(submitter).strip_suffix(local_part(user))?;
    if start.is_empty() { Some(start) } else { start.strip_suffix('.') }
}

impl<'a> SubmitterNames<'a> {
    pub fn new(groups: Option<Vec<String>>, claimants: impl Iterator<Item = &'a Claimant<'a>>) -> Self {
        let groups = groups.map(|names| names.into_iter().map(|name| (name.to_ascii_lowercase(), name)).collect());
        let mut names =
            Self { groups, users: HashMap::default(), prefixes: HashSet::default(), withholds_guesses: false };
        for claimant in claimants.filter(|claimant| !claimant.user.is_empty()) {
            let (submitter, user) = (claimant.submitter(), &*claimant.user);
            names.users.entry(submitter).or_insert(Some(user)).take_if(|known| *known != user);
            names.prefixes.extend(before_user(submitter, user));
        }
        names
    }

    fn known_user(&self, submitter: &str) -> Option<&'a str> {
        *self.users.get(submitter)?
    }

    /// As the name has it, and whether that is only a guess.
    fn find_group<'s>(&'s self, submitter: &'s str) -> (&'s str, bool) {
        let name = local_part(submitter);
        let mut prefixes = name.rmatch_indices('.').map(|(dot, _)| &name[..dot]);
        let (group, is_guess) = match &self.groups {
            Some(groups) => {
                let listed = |name: &str| Some(&**groups.get(&name.to_ascii_lowercase())?);
                ([name].into_iter().chain(prefixes).find_map(listed), false)
            }
            // A user's own name may have a dot in it.
            None => match self.known_user(submitter).and_then(|user| before_user(submitter, user)) {
                Some(group) => (Some(group), false),
                None => {
                    let guess = prefixes.next();
                    (guess, guess.is_some_and(|guess| !self.prefixes.contains(guess)))
                }
            },
        };
        (group.filter(|group| !group.is_empty()).unwrap_or(NO_GROUP), is_guess)
    }

    pub fn group<'s>(&'s self, submitter: &'s str) -> &'s str {
        self.group_of_submitter(submitter, false)
    }

    /// We make the names of another batch system's submitters ourselves, so nothing in them is a guess.
    pub fn group_of_submitter<'s>(&'s self, submitter: &'s str, is_foreign: bool) -> &'s str {
        let (group, is_guess) = self.find_group(submitter);
        if is_guess && !is_foreign && self.withholds_guesses { WITHHELD } else { holder_name(group) }
    }

    /// The user and the group, where no claim has shown them and a dot may be the user's own.
    pub fn cautiously<'s>(&'s self, submitter: &'s str) -> [&'s str; 2] {
        let (user, group) = (self.user(submitter), self.group(submitter));
        [user, if user == submitter && self.groups.is_none() { NO_GROUP } else { group }]
    }

    pub fn user<'s>(&'s self, submitter: &'s str) -> &'s str {
        let (group, _) = self.find_group(submitter);
        let is_real = self.groups.is_some() || group.starts_with("group_") || self.prefixes.contains(group);
        let after_group = || submitter.get(group.len()..)?.strip_prefix('.').filter(|_| is_real && group != NO_GROUP);
        holder_name(self.known_user(submitter).or_else(after_group).unwrap_or(submitter))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dot_in_a_users_name_is_not_taken_for_the_end_of_a_group() {
        let claimants = [
            Claimant { user: "eve.smith@x".into(), ..Claimant::default() },
            Claimant { user: "jo.lee@x".into(), accounting_group: "cms.jo.lee@x".into(), ..Claimant::default() },
        ];
        let known = Some(vec!["Group_A".into(), "group_a.b".into()]);
        for (groups, submitter, expected) in [
            (&None, "eve.smith@x", [NO_GROUP, "eve.smith@x"]),
            (&None, "cms.jo.lee@x", ["cms", "jo.lee@x"]),
            (&None, "cms.idle@x", ["cms", "idle@x"]),
            (&None, "ann.idle@x", ["ann", "ann.idle@x"]),
            (&known, "group_a.ann.idle@x", ["Group_A", "ann.idle@x"]),
            (&known, "group_a.b.bob@x", ["group_a.b", "bob@x"]),
            (&known, "abcdef.idle@x", [NO_GROUP, "abcdef.idle@x"]),
        ] {
            let names = SubmitterNames::new(groups.clone(), claimants.iter());
            assert_eq!([names.group(submitter), names.user(submitter)], expected);
        }
    }
}
