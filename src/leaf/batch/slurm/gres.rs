//! GPUs in Slurm's lists of generic resources, like `gpu:a100:4(IDX:0,2-4),shard:a100:6(4/4,2/4)`.

use std::collections::BTreeMap;

/// Parts of a GPU. One that has given any out cannot be had whole.
const SHARED: [&str; 2] = ["shard", "mps"];

/// GPUs of no model are under the empty name. None is unknown.
pub type ByModel = BTreeMap<String, Option<u64>>;

struct Item<'a> {
    name: &'a str,
    model: &'a str,
    count: u64,
    /// What stands in brackets.
    detail: &'a str,
}

pub fn count(text: &str) -> Option<u64> {
    let shift = ['K', 'M', 'G'].iter().position(|suffix| text.ends_with(*suffix)).map_or(0, |power| 10 * (power + 1));
    text.trim_end_matches(['K', 'M', 'G']).parse::<u64>().ok()?.checked_mul(1 << shift)
}

/// Those that are about GPUs. None if one of them cannot be read.
fn items(gres: &str) -> Option<Vec<Item<'_>>> {
    let mut depth = 0;
    let parts = gres.split(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0
    });
    let mut items = Vec::new();
    for part in parts {
        // A model may be printed as `(null)`, so the detail is what closes the item.
        let (plain, detail) = part.strip_suffix(')').and_then(|part| part.rsplit_once('(')).unwrap_or((part, ""));
        let words: Vec<_> = plain.split(':').filter(|word| !matches!(*word, "no_consume" | "(null)")).collect();
        let (name, model, count) = match words[..] {
            [name, ..] if name != "gpu" && !SHARED.contains(&name) => continue,
            [] => continue,
            [name] => (name, "", 1),
            [name, only] => count(only).map_or((name, only, 1), |number| (name, "", number)),
            [name, model, number] => (name, model, count(number)?),
            _ => return None,
        };
        items.push(Item { name, model, count, detail });
    }
    Some(items)
}

fn add(models: &mut ByModel, model: &str, count: Option<u64>) {
    let sum = models.entry(model.into()).or_insert(Some(0));
    *sum = sum.zip(count).map(|(sum, count)| sum.saturating_add(count));
}

pub fn total(models: &ByModel) -> Option<u64> {
    models.values().try_fold(0, |sum: u64, count| Some(sum.saturating_add((*count)?)))
}

/// From `Gres`.
pub fn installed(gres: &str) -> Option<ByModel> {
    let mut models = ByModel::new();
    for item in items(gres)?.iter().filter(|item| item.name == "gpu") {
        add(&mut models, item.model, Some(item.count));
    }
    Some(models)
}

/// From `GresUsed`.
pub fn used(gres: &str, installed: &ByModel) -> Option<ByModel> {
    let mut models = ByModel::new();
    let only_model = installed.keys().next().filter(|_| installed.len() == 1);
    for item in items(gres)? {
        let count = if item.name == "gpu" { Some(item.count) } else { gpus_behind(&item, total(installed)) };
        if item.name == "gpu" || count != Some(0) {
            add(&mut models, only_model.map_or(item.model, String::as_str), count);
        }
    }
    Some(models)
}

/// On how many GPUs the shares of `item` lie.
fn gpus_behind(item: &Item<'_>, installed: Option<u64>) -> Option<u64> {
    let of_indices = |list: &str| {
        list.split(',').try_fold(0_u64, |sum, range| {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            sum.checked_add(last.parse::<u64>().ok()?.checked_sub(first.parse().ok()?)?)?.checked_add(1)
        })
    };
    let of_fractions = |list: &str| {
        // A dash is for a GPU that is given out whole, and so counted already.
        let is_shared = |given: &str| if given == "-" { Some(false) } else { count(given).map(|shares| shares > 0) };
        list.split(',').map(|each| is_shared(each.split_once('/')?.0).map(u64::from)).sum::<Option<u64>>()
    };
    let stated = item.detail.strip_prefix("IDX:").map_or_else(|| of_fractions(item.detail), of_indices);
    match item.count {
        0 => Some(0),
        shares => stated.or((shares == 1 || installed == Some(1)).then_some(1)),
    }
}

/// One of a list like `cpu=2,mem=80M,gres/gpu=1`.
pub fn in_tres<'a>(list: &'a str, name: &str) -> Option<&'a str> {
    list.split(',').find_map(|item| item.strip_prefix(name)?.strip_prefix('='))
}

/// From `CfgTRES` and `AllocTRES`, which do not say where shares lie.
pub fn used_by_tres(configured: &str, allocated: &str, installed: &ByModel) -> Option<u64> {
    let find = |list: &str, name: &str| {
        list.split(',').find_map(|item| count(item.strip_prefix("gres/")?.strip_prefix(name)?.strip_prefix('=')?))
    };
    find(configured, "gpu")?;
    let shares = SHARED.iter().filter_map(|name| find(allocated, name)).max().unwrap_or_default();
    let shared = gpus_behind(&Item { name: "", model: "", count: shares, detail: "" }, total(installed))?;
    Some(find(allocated, "gpu").unwrap_or_default().saturating_add(shared))
}

/// Whether `Gres` has shares that `CfgTRES` does not track, so that their use cannot be seen there.
pub fn has_untracked_shares(gres: &str, configured: &str) -> bool {
    let is_untracked = |item: &Item<'_>| item.name != "gpu" && !configured.contains(&format!("gres/{}=", item.name));
    items(gres).is_some_and(|items| items.iter().any(is_untracked))
}
