use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::classad::FlawKind;
use crate::summary::{Figures, Jobs, Resources, SlotState};

/// Lines are separated by `;`.
fn ad(text: &str) -> AdText {
    AdText::from_lines(text.split(';')).unwrap()
}

fn slot(name: &str, rest: &str) -> AdText {
    ad(&format!(r#"MyType = "Machine"; Name = "{name}"; {rest}"#))
}

fn summary_of<'a>(ads: impl IntoIterator<Item = &'a AdText>) -> Summary {
    let store = Store::new(StoreConfig::default(), Instant::now());
    replace(&store, 0, ads);
    store.summary()
}

fn replace<'a>(store: &Store, source: u16, ads: impl IntoIterator<Item = &'a AdText>) {
    let mut poll = store.begin_poll(0, Instant::now());
    ads.into_iter().for_each(|ad| store.stage(&mut poll, ad).unwrap());
    store.commit(source, poll);
}

const PARENT: &str = r#"SlotType = "Partitionable"; State = "Unclaimed"; Cpus = 5; Memory = 500"#;
const CHILD: &str = r#"SlotType = "Dynamic"; State = "Claimed"; Cpus = 3; Memory = 300"#;

#[test]
fn a_dynamic_slot_counts_for_itself_until_its_parent_arrives() {
    let child = slot("slot1_1@a", CHILD);
    let alone = summary_of([&child]).total();
    assert_eq!((alone.machines, alone.whole().cpus, alone.claimed.cpus), (1, 3, 3));

    let emptied = format!("{PARENT}; TotalSlotCpus = 5; ChildState = {{}}; ChildCpus = {{}}");
    let with_parent = summary_of([&child, &slot("slot1@a", &emptied)]).total();
    assert_eq!((with_parent.whole().slots, with_parent.whole().cpus, with_parent.claimed.cpus), (1, 5, 0));
}

#[test]
fn old_parents_that_say_less_give_the_same_totals() {
    let totals = "TotalSlotCpus = 8; TotalSlotMemory = 800";
    for extra in [
        format!(r#"{totals}; ChildState = {{"Claimed"}}; ChildCpus = {{3}}; ChildMemory = {{300}}"#),
        format!(r#"{totals}; ChildState = {{"Claimed"}}; ChildCpus = {{3.0}}"#),
        format!("{totals}; NumDynamicSlots = 1"),
        totals.to_owned(),
        "SlotID = 1".to_owned(),
    ] {
        let figures = summary_of([&slot("slot1@a", &format!("{PARENT}; {extra}")), &slot("slot1_1@a", CHILD)]).total();
        assert_eq!(figures.whole(), Resources { slots: 2, cpus: 8, memory_mib: 800, gpus: 0 }, "{extra}");
        assert_eq!(figures.claimed, Resources { slots: 1, cpus: 3, memory_mib: 300, gpus: 0 }, "{extra}");
        assert_eq!(figures.free.cpus, 5, "{extra}");
    }
}

#[test]
fn a_slot_that_starts_nothing_is_unclaimed_but_not_free() {
    let figures = summary_of([&slot("a", r#"State = "Unclaimed"; Cpus = 2; Memory = 9; START = FALSE"#)]).total();
    assert_eq!((figures.by_state[SlotState::Unclaimed as usize].cpus, figures.free.cpus), (2, 0));
}

#[test]
fn machines_ignore_case_and_count_in_the_group_of_their_first_slot() {
    let summary = summary_of(&[
        slot("slot2@a", r#"Machine = "HOST"; OpSys = "LINUX"; State = "Napping"; Cpus = 1"#),
        slot("slot1@a", r#"Machine = "host"; OpSys = "WINDOWS"; Cpus = 1"#),
    ]);
    let machines: Vec<_> =
        summary.groups.iter().map(|(labels, figures)| (labels[1].as_str(), figures.machines)).collect();
    assert_eq!(machines, [("LINUX", 0), ("WINDOWS", 1)]);
    assert_eq!(summary.total().by_state[SlotState::Unknown as usize].cpus, 2);
    assert_eq!(summary.jobs, None);
}

#[test]
fn jobs_fall_back_on_submitters_and_groups_on_their_names() {
    let submitter = |name: &str| ad(&format!(r#"MyType = "Submitter"; Name = "{name}@x.org"; IdleJobs = 2"#));
    let mut ads = vec![submitter("group_phys.cms.bob"), submitter("group_physics.ann"), submitter("eve")];
    let groups = |ads: &[AdText]| {
        summary_of(ads).jobs_by_group.into_iter().map(|(name, jobs)| (name, jobs.idle)).collect::<Vec<_>>()
    };
    assert_eq!(summary_of(&ads).jobs, Some(Jobs { idle: 6, ..Jobs::default() }));
    assert_eq!(groups(&ads), [("<none>".into(), 2), ("group_phys.cms".into(), 2), ("group_physics".into(), 2)]);

    ads.push(ad(r#"MyType = "Accounting"; Name = "GROUP_phys"; IsAccountingGroup = true"#));
    assert_eq!(groups(&ads), [("<none>".into(), 4), ("GROUP_phys".into(), 2)]);
}

#[test]
fn a_size_in_quotes_is_refused() {
    let store = Store::new(StoreConfig::default(), Instant::now());
    let flaw = store.update(&slot("a", r#"Cpus = "4""#), Instant::now()).unwrap_err();
    assert_eq!(flaw.message, "Cpus is not a number up to the limit of 100000000");
}

#[test]
fn a_size_follows_the_attributes_that_it_refers_to() {
    let store = Store::new(StoreConfig::default(), Instant::now());
    let padding: String = (0..30).map(|number| format!("; Same{number} = \"in every version\"")).collect();
    for (cpus, expected) in
        [("Cpus = 1; Own = 2", 1), ("Cpus = 2; Own = 2", 2), ("Cpus = Own; Own = 3", 3), ("Cpus = Own; Own = 4", 4)]
    {
        store.update(&slot("a", &format!("{cpus}{padding}")), Instant::now()).unwrap();
        assert_eq!(store.summary().total().whole().cpus, expected);
    }
}

#[test]
fn claim_ids_are_never_stored() {
    let store = Store::new(StoreConfig::default(), Instant::now());
    let text =
        slot("a", r#"claimid = "s"; ChildClaimIds={"s"}; _Condor_PrivKey = "s"; Capability = "s"; ClaimIdle = 1"#);
    store.update(&text, Instant::now()).unwrap();
    let record = store.get(&AdKey::new(b"Machine", b"a", b"")).unwrap();
    assert_eq!(
        record.ad.attributes().map(|(name, _)| name).collect::<Vec<_>>(),
        [&b"MyType"[..], b"Name", b"ClaimIdle"]
    );
}

#[test]
fn a_full_store_refuses_new_ads_and_still_takes_updates() {
    let now = Instant::now();
    let store = Store::new(StoreConfig { max_ads: 2, ..StoreConfig::default() }, now);
    let push = |name, cpus: u8| store.update(&slot(name, &format!("Cpus = {cpus}")), now).map_err(|flaw| flaw.kind);
    assert_eq!(
        [push("a", 1), push("b", 1), push("c", 1), push("a", 5)],
        [Ok(()), Ok(()), Err(FlawKind::NoRoom), Ok(())]
    );
    assert_eq!(store.summary().total().whole().cpus, 6);
}

#[test]
fn readers_never_see_half_a_poll() {
    let store = Store::new(StoreConfig::default(), Instant::now());
    let pool = |prefix: &str| (0..200).map(|number| slot(&format!("{prefix}{number}"), "Cpus = 1")).collect::<Vec<_>>();
    let pools = [pool("a"), pool("b")];
    replace(&store, 0, &pools[0]);
    std::thread::scope(|scope| {
        let poller = scope.spawn(|| pools.iter().cycle().take(30).for_each(|ads| replace(&store, 0, ads)));
        while !poller.is_finished() {
            assert_eq!(store.summary().total().machines, 200);
        }
    });
}

#[derive(Clone, Debug)]
enum Step {
    Push(AdText, Option<u64>),
    Invalidate(AdText),
    Poll(u16, Vec<AdText>),
    Wait(u64),
}

fn any_ad() -> impl Strategy<Value = AdText> {
    let state = "(Claimed|Unclaimed|Preempting|Drained|odd)";
    let slot = format!(
        r#"MyType = "Machine"; Name = "slot[12](_[12])?@[ab]"; Machine = "[aAbc]"; OpSys = "[LW]"; State = "{state}"; SlotType = "(Static|Dynamic|Partitionable)"; Cpus = [0-4]; Memory = [0-2](; TotalSlotCpus = [3-9])?(; NumDynamicSlots = [0-2])?(; ChildState = \{{"{state}"\}}; ChildCpus = \{{[1-4]\}})?(; (Absent|Offline|BackfillSlot) = true)?"#
    );
    let other = r#"MyType = "(Scheduler|Submitter|Accounting|StartD)"; Name = "(g|g\.u)"; ScheddName = "[st]"; TotalIdleJobs = [0-9]; IdleJobs = [0-9]; IsAccountingGroup = (true|false)"#;
    prop_oneof![4 => prop::string::string_regex(&slot).unwrap(), 1 => other].prop_map(|text| ad(&text))
}

fn any_step() -> impl Strategy<Value = Step> {
    prop_oneof![
        6 => (any_ad(), prop::option::of(1..20_u64)).prop_map(|(ad, lifetime)| Step::Push(ad, lifetime)),
        2 => any_ad().prop_map(Step::Invalidate),
        1 => (0..2_u16, prop::collection::vec(any_ad(), 0..8)).prop_map(|(source, ads)| Step::Poll(source, ads)),
        2 => (0..8_u64).prop_map(Step::Wait),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), cases: 200, ..ProptestConfig::default() })]

    #[test]
    fn running_totals_equal_a_recount(steps in prop::collection::vec(any_step(), 1..60)) {
        let mut now = Instant::now();
        let store = Store::new(StoreConfig { ad_lifetime: Duration::from_secs(10), ..StoreConfig::default() }, now);
        // Every version still held, oldest first: its source (none if pushed), its expiry, the ad.
        let mut held: Vec<(Option<u16>, Option<Instant>, AdText)> = Vec::new();
        let key = |ad: &AdText| AdKey::of(ad).unwrap();
        for step in steps {
            match step {
                Step::Push(mut ad, lifetime) => {
                    if let Some(seconds) = lifetime {
                        ad.push_line(format!("ClassAdLifetime = {seconds}").as_bytes(), 0).unwrap();
                    }
                    store.update(&ad, now).unwrap();
                    held.retain(|(source, _, old)| source.is_some() || key(old) != key(&ad));
                    held.push((None, Some(now + Duration::from_secs(lifetime.unwrap_or(10))), ad));
                }
                Step::Invalidate(ad) => {
                    store.invalidate(&key(&ad));
                    held.retain(|(.., old)| key(old) != key(&ad));
                }
                Step::Poll(source, ads) => {
                    replace(&store, source, &ads);
                    held.retain(|(from, ..)| *from != Some(source));
                    held.extend(ads.into_iter().map(|ad| (Some(source), None, ad)));
                }
                Step::Wait(seconds) => {
                    now += Duration::from_secs(seconds);
                    store.expire(now);
                    held.retain(|(_, expiry, _)| expiry.is_none_or(|expiry| expiry > now));
                }
            }
            let current: BTreeMap<_, _> = held.iter().map(|(.., ad)| (key(ad), ad)).collect();
            let summary = store.summary();
            prop_assert_eq!(store.ad_count(), current.len());
            prop_assert_eq!(&summary, &summary_of(current.into_values()));
            prop_assert!(summary.groups.values().all(|figures| *figures != Figures::default()));
        }
    }
}
