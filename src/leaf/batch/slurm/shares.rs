//! `sshare --all --parsable2`: the tree of accounts and their users, in which depth is shown by spaces.

use std::collections::BTreeMap;
use std::io::Read;

use super::{Lists, SYSTEM};
use crate::leaf::batch::draft::Draft;
use crate::leaf::batch::harvest::Harvest;
use crate::leaf::batch::lines::{Lines, strip_word};
use crate::model::oddities::Oddities;

const FORMAT: &str = "sshare --all --parsable2";
/// What a line costs besides its text.
const ROW_BYTES: usize = 512;
/// `sshare` prints six decimals.
const TOLERANCE: f64 = 2e-6;

struct Row {
    account: String,
    user: Option<String>,
    /// The place of the account that it lies within.
    parent: Option<usize>,
    /// None where it has its parent's.
    raw_shares: Option<f64>,
    /// Of its siblings' shares or of the whole cluster, as the fair-share algorithm has it.
    normal_shares: Option<f64>,
    fair_share: Option<f64>,
}

/// Each row comes after its parent.
#[derive(Default)]
pub struct ShareTree(Vec<Row>);

pub fn starts_shares(line: &str) -> bool {
    strip_word(line, "Account|User|").is_some()
}

pub fn read_shares(lines: &mut Lines<'_, impl Read>, harvest: &mut Harvest<'_, Lists>) -> Result<(), String> {
    let Some(header) = lines.next()? else { return Ok(()) };
    if !harvest.lists.shares.0.is_empty() {
        return Err(format!("line {} starts a second listing of shares; a pool has one", header.number));
    }
    let titles: Vec<_> = header.text.split('|').map(|title| title.trim().to_ascii_lowercase()).collect();
    let column = |wanted: &str| titles.iter().position(|title| title == wanted);
    let missing = || format!("line {} lacks RawShares or NormShares; use {FORMAT}", header.number);
    let (raw, normal) = column("rawshares").zip(column("normshares")).ok_or_else(missing)?;
    // The depths and places of the accounts above the present line.
    let (mut rows, mut path) = (Vec::new(), Vec::<(usize, usize)>::new());
    while let Some(line) = lines.next()? {
        let cells: Vec<_> = line.text.split('|').collect();
        if cells.len() != titles.len() || starts_shares(line.text.trim_start()) {
            if cells.len() > 1 {
                line.check_ending()?;
            }
            if lines.ends_listing(&line)? {
                break;
            }
            continue;
        }
        line.check_ending()?;
        harvest.room.take(ROW_BYTES + line.text.len())?;
        let (account, user) = (cells[0].trim(), Some(cells[1].trim()).filter(|user| !user.is_empty()));
        let depth = cells[0].len() - cells[0].trim_start().len();
        path.truncate(path.partition_point(|&(above, _)| above < depth));
        let number = |at: usize| cells[at].trim().parse().ok().filter(|own: &f64| (0.0..1e10).contains(own));
        rows.push(Row {
            account: account.into(),
            user: user.map(String::from),
            parent: path.last().map(|&(_, place)| place),
            raw_shares: number(raw),
            normal_shares: number(normal),
            fair_share: column("fairshare").and_then(number),
        });
        path.extend(user.is_none().then_some((depth, rows.len() - 1)));
    }
    harvest.lists.shares = ShareTree(rows);
    Ok(())
}

impl ShareTree {
    /// Each row's part of the whole cluster. None if Slurm's own figures show that rows are missing.
    fn parts(&self) -> Option<Vec<f64>> {
        // An account without shares of its own hands its children to the one above it.
        let mut rivals_of = Vec::<Option<usize>>::new();
        let mut sums = vec![0.0; self.0.len()];
        for row in &self.0 {
            let is_passed = |place: usize| self.0[place].raw_shares.is_none() && self.0[place].parent.is_some();
            let above = row.parent.and_then(|place| if is_passed(place) { rivals_of[place] } else { Some(place) });
            above.into_iter().for_each(|place| sums[place] += row.raw_shares.unwrap_or_default());
            rivals_of.push(above);
        }
        let mut parts = Vec::<f64>::new();
        for (place, (row, above)) in self.0.iter().zip(rivals_of).enumerate() {
            let Some(above) = above else {
                parts.push((place == 0).then_some(1.0)?);
                continue;
            };
            let of_siblings = row.raw_shares.filter(|&own| own > 0.0).map_or(0.0, |own| own / sums[above]);
            let part = of_siblings * parts[above];
            let stated = row.normal_shares.filter(|_| row.raw_shares.is_some());
            let agrees = |stated: f64| [of_siblings, part].iter().any(|own| (own - stated).abs() < TOLERANCE);
            parts.push(stated.is_none_or(agrees).then_some(part)?);
        }
        Some(parts)
    }

    /// For each row, its part with its subaccounts and without them.
    fn entitlements(&self) -> Option<Vec<(f64, f64)>> {
        let parts = self.parts()?;
        let (mut of_users, mut of_accounts) = (vec![0.0; parts.len()], vec![0.0; parts.len()]);
        let mut found = vec![(0.0, 0.0); parts.len()];
        for (place, row) in self.0.iter().enumerate().rev() {
            let has_own = row.raw_shares.is_some() || row.parent.is_none();
            let whole = if has_own { parts[place] } else { of_users[place] + of_accounts[place] };
            let own = f64::max(whole - of_accounts[place], 0.0);
            // The root stands only for the jobs that are charged to it.
            found[place] = (if row.parent.is_some() { whole } else { own }, own);
            if let Some(parent) = row.parent {
                (if row.user.is_some() { &mut of_users } else { &mut of_accounts })[parent] += whole;
            }
        }
        Some(found)
    }

    pub fn drafts(self, oddities: &mut Oddities) -> impl Iterator<Item = Draft> + use<> {
        let entitlements = self.entitlements();
        if entitlements.is_none() {
            oddities.note(format!(
                "sshare shows only some accounts or users, so quotas are unknown; use {FORMAT} as an operator"
            ));
        }
        // A user has a line for each partition in which Slurm knows them.
        let mut drafts = BTreeMap::new();
        let real = |number: Option<f64>| number.map(|number| format!("{number:.9}"));
        for (place, row) in self.0.iter().enumerate() {
            let name = row.user.as_ref().map_or(row.account.clone(), |user| format!("{user}@{}", row.account));
            let draft = Draft::new(SYSTEM).text("MyType", "Accounting").text("Name", &*name);
            let draft = if let Some(user) = &row.user {
                let draft = draft.text("User", &**user).text("AccountingGroup", &*row.account);
                draft.expression("Priority", real(row.fair_share))
            } else {
                let parent = row.parent.map(|place| &self.0[place]).filter(|parent| parent.parent.is_some());
                let (whole, own) = entitlements.as_ref().map(|all| all[place]).unzip();
                let draft = draft.flag("IsAccountingGroup", true).text("SurplusPolicy", "fairshare");
                let draft = draft.text("AccountingGroup", parent.map(|parent| &*parent.account));
                draft.expression("SubtreeShare", real(whole)).expression("EffectiveShare", real(own))
            };
            drafts.entry(name).or_insert(draft);
        }
        drafts.into_values()
    }
}
