//! What a submitter's name, like `group_chem.alice@example.org`, says of its group and its user.

use std::collections::{HashMap, HashSet};

use compact_str::CompactString;
use foldhash::fast::RandomState;

use super::claims::Claimant;
use crate::leaf::store::AdKey;
use crate::model::summary::{UNKNOWN, WITHHELD, holder_name, label_value, schedd_name};

pub const NO_GROUP: &str = "<none>";

/// How HTCondor's manual has the names of groups start.
const USUAL_START: &str = "group_";

pub struct SubmitterNames<'a> {
    /// By their lower case, which is how HTCondor compares them. None without Accounting ads.
    groups: Option<HashMap<String, String>>,
    /// The same for the groups that claims and submitters tell of, each in its best attested spelling.
    spellings: HashMap<String, (Evidence, String), RandomState>,
    /// The `RemoteUser` of each submitter that has claims; None if it stands for several.
    users: HashMap<&'a str, Option<&'a str>, RandomState>,
    /// The `RemoteGroup` of each submitter, if any of its claims has one.
    stated: HashMap<&'a str, &'a str, RandomState>,
    claimants: Vec<&'a Claimant<'a>>,
    /// By schedd, the domain that its submitters have in claims, where `ACCOUNTING_DOMAIN` gives them another in their ads.
    domains: HashMap<String, &'a str, RandomState>,
    /// A guessed group may be the start of a user's name.
    pub withholds_guesses: bool,
}

/// How a group is known, from the least sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Evidence {
    /// A name has a dot in it, which may be the user's own.
    Dot,
    /// It is named as groups are, or a job has asked for it.
    Likely,
    /// It stands before a user's name.
    Shown,
    Stated,
}

fn before_last_dot(submitter: &str) -> Option<&str> {
    Some(local_part(submitter).rsplit_once('.')?.0)
}

fn is_named_as_group(name: &str) -> bool {
    name.get(..USUAL_START.len()).is_some_and(|start| start.eq_ignore_ascii_case(USUAL_START))
}

fn local_part(name: &str) -> &str {
    &name[..memchr::memchr(b'@', name.as_bytes()).unwrap_or(name.len())]
}

fn lower_case(name: &str) -> CompactString {
    let mut lower = CompactString::new(name);
    lower.make_ascii_lowercase();
    lower
}

/// None if the submitter's name does not end in the user's.
fn before_user<'a>(submitter: &'a str, user: &str) -> Option<&'a str> {
    let start = local_part(submitter).strip_suffix(local_part(user))?;
    if start.is_empty() { Some(start) } else { start.strip_suffix('.') }
}

impl<'a> SubmitterNames<'a> {
    pub fn new(groups: Option<Vec<String>>, claimants: impl Iterator<Item = &'a Claimant<'a>>) -> Self {
        let groups = groups.map(|names| names.into_iter().map(|name| (name.to_ascii_lowercase(), name)).collect());
        let (spellings, users, stated, domains) = Default::default();
        let mut names =
            Self { groups, spellings, users, stated, claimants: Vec::new(), domains, withholds_guesses: false };
        names.users.reserve(claimants.size_hint().0);
        let mut seen = HashSet::<_, RandomState>::default();
        for claimant in claimants.filter(|claimant| !claimant.user.is_empty()) {
            let (submitter, user) = (claimant.submitter(), &*claimant.user);
            names.claimants.push(claimant);
            names.users.entry(submitter).or_insert(Some(user)).take_if(|known| *known != user);
            if !claimant.group.is_empty() {
                names.stated.insert(submitter, &claimant.group);
                seen.insert((&*claimant.group, Evidence::Stated));
            }
            let shown = before_user(submitter, user).map(|group| (group, Evidence::Shown));
            seen.extend(shown.or_else(|| Some((before_last_dot(submitter)?, Evidence::Likely))));
        }
        seen.into_iter().for_each(|(group, evidence)| names.add_spelling(group, evidence));
        names
    }

    fn add_spelling(&mut self, group: &str, evidence: Evidence) {
        let best = self.spellings.entry(group.to_ascii_lowercase()).or_insert_with(|| (evidence, group.into()));
        if (evidence, group) > (best.0, &best.1) {
            *best = (evidence, group.into());
        }
    }

    /// Each is the key of a Submitter ad, and whether that has running jobs.
    pub fn add_submitters<'k>(&mut self, submitters: impl Iterator<Item = (&'k AdKey, bool)>) {
        let (mut unmatched, mut matched_schedds) = (Vec::new(), HashSet::<_, RandomState>::default());
        for (key, is_running) in submitters {
            let (name, schedd) = (label_value(key.name()), schedd_name(key.scope()));
            if let Some(group) =
                before_last_dot(&name).filter(|group| self.groups.is_none() && is_named_as_group(group))
            {
                self.add_spelling(group, Evidence::Likely);
            }
            if self.users.contains_key(&*name) {
                matched_schedds.insert(schedd);
            } else {
                unmatched.push((name, schedd, is_running));
            }
        }
        unmatched.retain(|(_, schedd, _)| !matched_schedds.contains(schedd));
        let claims = self.claimants.iter().filter(|_| !unmatched.is_empty()).filter_map(|claimant| {
            let (local, domain) = claimant.submitter().split_once('@')?;
            Some(((local, &*claimant.schedd), domain))
        });
        let claims: HashMap<_, _, RandomState> = claims.collect();
        for (name, schedd, is_running) in &unmatched {
            // A partitionable slot does not list schedds.
            let of_any_schedd = || claims.get(&(local_part(name), "")).filter(|_| *is_running);
            if let Some(domain) = claims.get(&(local_part(name), &**schedd)).or_else(of_any_schedd) {
                self.domains.insert(schedd.clone(), domain);
            }
        }
    }

    /// The name of a Submitter ad, as slots would have it.
    pub fn as_in_claims(&self, key: &AdKey) -> String {
        let name = label_value(key.name());
        let domain = (!self.domains.is_empty()).then(|| self.domains.get(&schedd_name(key.scope()))).flatten();
        match domain {
            Some(domain) => format!("{}@{domain}", local_part(&name)),
            None => name,
        }
    }

    /// Whether it has the pool's list of them.
    pub fn knows_groups(&self) -> bool {
        self.groups.is_some()
    }

    fn known_user(&self, submitter: &str) -> Option<&'a str> {
        *self.users.get(submitter)?
    }

    fn find_group<'s>(&'s self, submitter: &'s str) -> (&'s str, Evidence) {
        let name = local_part(submitter);
        let prefixes = || name.rmatch_indices('.').map(|(dot, _)| &name[..dot]);
        if let Some(groups) = &self.groups {
            let listed = |name: &str| Some(&**groups.get(&*lower_case(name))?);
            return ([name].into_iter().chain(prefixes()).find_map(listed).unwrap_or(NO_GROUP), Evidence::Stated);
        }
        let spelt = |group: &str| self.spellings.get(&*lower_case(group)).map(|(evidence, own)| (&**own, *evidence));
        let of_claims =
            self.stated.get(submitter).copied().or_else(|| before_user(submitter, self.known_user(submitter)?));
        let found = match of_claims {
            Some(group) => spelt(group),
            None => {
                let attested = prefixes().filter_map(spelt).find(|(_, evidence)| *evidence >= Evidence::Shown);
                let guess = |group| (group, if is_named_as_group(group) { Evidence::Likely } else { Evidence::Dot });
                // A group that is named as groups are may lie within one that is attested.
                let deeper = before_last_dot(name)
                    .filter(|group| is_named_as_group(group) && !self.users.contains_key(submitter));
                attested
                    .filter(|_| deeper.is_none())
                    .or_else(|| before_last_dot(name).map(|group| spelt(group).unwrap_or(guess(group))))
            }
        };
        found.filter(|(group, _)| !group.is_empty()).unwrap_or((NO_GROUP, Evidence::Stated))
    }

    pub fn group<'s>(&'s self, submitter: &'s str) -> &'s str {
        self.group_of_submitter(submitter, false)
    }

    /// We make the names of another batch system's submitters ourselves, so nothing in them is a guess.
    pub fn group_of_submitter<'s>(&'s self, submitter: &'s str, is_foreign: bool) -> &'s str {
        if is_foreign {
            return holder_name(before_last_dot(submitter).filter(|group| !group.is_empty()).unwrap_or(NO_GROUP));
        }
        match self.find_group(submitter) {
            (_, Evidence::Dot | Evidence::Likely) if self.withholds_guesses => WITHHELD,
            // Claims would have shown a group that is in use. Where there are none, the name is all there is to go by.
            (_, Evidence::Dot) if !self.claimants.is_empty() => UNKNOWN,
            (group, _) => holder_name(group),
        }
    }

    /// The user and the group, where no claim has shown them and a dot may be the user's own.
    pub fn cautiously<'s>(&'s self, submitter: &'s str) -> [&'s str; 2] {
        let (user, group) = (self.user(submitter), self.group(submitter));
        [user, if user == submitter && self.groups.is_none() { NO_GROUP } else { group }]
    }

    pub fn user<'s>(&'s self, submitter: &'s str) -> &'s str {
        let (group, evidence) = self.find_group(submitter);
        let is_real = evidence >= Evidence::Shown || is_named_as_group(group);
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
            (&None, "CMS.ada.king@x", ["cms", "ada.king@x"]),
            (&None, "cms.idle@x", ["cms", "idle@x"]),
            (&None, "ann.idle@x", [UNKNOWN, "ann.idle@x"]),
            (&known, "group_a.ann.idle@x", ["Group_A", "ann.idle@x"]),
            (&known, "group_a.b.bob@x", ["group_a.b", "bob@x"]),
            (&known, "abcdef.idle@x", [NO_GROUP, "abcdef.idle@x"]),
        ] {
            let names = SubmitterNames::new(groups.clone(), claimants.iter());
            assert_eq!([names.group(submitter), names.user(submitter)], expected);
        }
    }
}
