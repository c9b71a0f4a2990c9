use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::classad::{AdText, FlawKind};
use crate::model::summary::{Jobs, Resources, SlotCounts, SlotState, Summary};

/// Lines are separated by `;`.
fn ad(text: &str) -> AdText {
    AdText::from_lines(text.split(';')).unwrap()
}

fn slot(name: &str, rest: &str) -> AdText {
    ad(&format!(r#"MyType = "Machine"; Name = "{name}"; {rest}"#))
}

fn at(time: Instant) -> Arrival {
    Arrival { feed: 0, time }
}

fn summary_of<'a>(ads: impl IntoIterator<Item = &'a AdText>) -> Summary {
    let store = Store::new(StoreConfig::default(), Instant::now());
    replace(&store, 0, ads);
    store.summary()
}

fn replace<'a>(store: &Store, source: u16, ads: impl IntoIterator<Item = &'a AdText>) {
    let mut poll = store.begin_poll(0, Instant::now());
    ads.into_iter().for_each(|ad| drop(store.stage(&mut poll, ad).unwrap()));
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
fn a_slot_refuses_from_the_update_at_which_its_policy_closes() {
    let store = Store::new(StoreConfig::default(), Instant::now());
    let padding: String = (0..60).map(|number| format!("; Same{number} = \"in every version\"")).collect();
    let policy = "Requirements = START; Start = Healthy && time() < 100";
    for (healthy, time, free) in [(true, 98, 2), (false, 98, 0), (true, 99, 2), (true, 100, 0)] {
        let own = format!(r#"State = "Unclaimed"; Cpus = 2; {policy}; Healthy = {healthy}; MyCurrentTime = {time}"#);
        store.update(&slot("a", &(own + &padding)), at(Instant::now())).unwrap();
        let figures = store.summary().total();
        assert_eq!((figures.free.cpus, figures.refusing.cpus), (free, 2 - free), "{healthy} at {time}");
    }
}

#[test]
fn what_a_slot_cannot_measure_is_neither_used_nor_free() {
    let idle = r#"State = "Unclaimed"; Cpus = 1; Memory = 7"#;
    let blind = slot("b", &format!(r#"{idle}; SupercollectorLacks = "memory_claimed_mib""#));
    let figures = summary_of([&slot("a", idle), &blind]).total();
    assert_eq!([figures.whole(), figures.free, figures.unmeasured].map(|held| held.memory_mib), [14, 7, 7]);
    assert_eq!(figures.free.cpus, 2);
}

#[test]
fn a_suspended_job_is_taken_from_its_own_group() {
    let submitter = |name: &str, running: u8| {
        ad(&format!(r#"MyType = "Submitter"; Name = "{name}"; ScheddName = "ap"; RunningJobs = {running}"#))
    };
    let summary = summary_of(&[
        ad(r#"MyType = "Scheduler"; Name = "ap"; TotalRunningJobs = 6"#),
        submitter("big.ann@x", 5),
        submitter("small.bob@x", 2),
        slot("a", r#"Activity = "Suspended"; AccountingGroup = "small.bob@x""#),
    ]);
    assert_eq!(summary.jobs_by_group.values().map(|jobs| jobs.running).collect::<Vec<_>>(), [5, 1]);
}

#[test]
fn submitter_ads_alone_give_local_dagman_and_flocked_jobs() {
    let jobs = |tag: &str| {
        let counts =
            "RunningJobs = 1; LocalJobsRunning = 2; SchedulerJobsRunning = 4; FlockedJobs = 8; SchedulerJobsIdle = 3";
        let summary =
            summary_of([&ad(&format!(r#"MyType = "Submitter"; Name = "a"; SubmitterTag = "{tag}"; {counts}"#))]);
        summary.jobs.map(|jobs| (jobs.running, jobs.idle))
    };
    assert_eq!([jobs(""), jobs("cm.elsewhere")], [Some((15, 3)), Some((1, 0))]);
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
    let flaw = store.update(&slot("a", r#"Cpus = "4""#), at(Instant::now())).unwrap_err();
    assert_eq!(flaw.message, "Cpus is not a number up to the limit of 100000000");
}

#[test]
fn a_size_follows_the_attributes_that_it_refers_to() {
    let store = Store::new(StoreConfig::default(), Instant::now());
    let padding: String = (0..30).map(|number| format!("; Same{number} = \"in every version\"")).collect();
    for (cpus, expected) in
        [("Cpus = 1; Own = 2", 1), ("Cpus = 2; Own = 2", 2), ("Cpus = Own; Own = 3", 3), ("Cpus = Own; Own = 4", 4)]
    {
        store.update(&slot("a", &format!("{cpus}{padding}")), at(Instant::now())).unwrap();
        assert_eq!(store.summary().total().whole().cpus, expected);
    }
}

#[test]
fn claim_ids_are_never_stored() {
    let store = Store::new(StoreConfig::default(), Instant::now());
    let text =
        slot("a", r#"claimid = "s"; ChildClaimIds={"s"}; _Condor_PrivKey = "s"; Capability = "s"; ClaimIdle = 1"#);
    store.update(&text, at(Instant::now())).unwrap();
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
    let push = |name, cpus: u8| {
        store.update(&slot(name, &format!("Cpus = {cpus}")), at(now)).map(drop).map_err(|flaw| flaw.kind)
    };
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
    let is_done = AtomicBool::new(false);
    let reads = AtomicUsize::new(0);
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            while !is_done.load(Relaxed) {
                assert_eq!(store.summary().total().machines, 200);
                reads.fetch_add(1, Relaxed);
            }
        });
        // Only a poll during which the reader got on shows anything.
        let mut polls = pools.iter().cycle();
        let mut overlapped = 0;
        while overlapped < 30 && !reader.is_finished() {
            let before = reads.load(Relaxed);
            replace(&store, 0, polls.next().unwrap());
            overlapped += usize::from(reads.load(Relaxed) > before + 1);
        }
        is_done.store(true, Relaxed);
    });
}

#[test]
fn a_merge_never_undoes_an_update() {
    let (store, now) = (Store::new(StoreConfig::default(), Instant::now()), at(Instant::now()));
    let (is_done, merges) = (AtomicBool::new(false), AtomicUsize::new(0));
    let undone = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                let merged = store.merge(&slot("a", "Note = 1"), now).unwrap();
                merges.fetch_add(merged.iter().count(), Relaxed);
            }
        });
        let is_undone = |cpus: &u64| {
            store.update(&slot("a", &format!("Cpus = {cpus}")), now).unwrap();
            let before = merges.load(Relaxed);
            while merges.load(Relaxed) < before + 2 {
                std::thread::yield_now();
            }
            store.summary().total().whole().cpus != *cpus
        };
        let undone = (1..200).find(is_undone);
        is_done.store(true, Relaxed);
        undone
    });
    assert_eq!(undone, None);
}

#[test]
fn an_absent_ad_replaces_a_pushed_one_only_at_the_same_address() {
    let (store, now) = (Store::new(StoreConfig::default(), Instant::now()), at(Instant::now()));
    let cpus = [r#""<new>""#, r#""<old>"; Absent = true"#, r#""<new>"; Absent = true"#].map(|rest| {
        store.update(&slot("a", &format!("Cpus = 8; MyAddress = {rest}")), now).unwrap();
        store.summary().total().whole().cpus
    });
    assert_eq!(cpus, [8, 8, 0]);
}

#[test]
fn changes_from_before_the_store_was_made_keep_their_order() {
    let start = Instant::now();
    let [earlier, later, made] = [0, 1, 2].map(|seconds| start + Duration::from_secs(seconds));
    let (store, ad) = (Store::new(StoreConfig::default(), made), slot("a", "Cpus = 1"));
    store.update(&ad, at(later)).unwrap();
    assert_eq!([earlier, made].map(|time| store.has_later(&AdKey::of(&ad).unwrap(), time)), [true, false]);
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
                    store.update(&ad, at(now)).unwrap();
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
                    store.expire(now, &[]);
                    held.retain(|(_, expiry, _)| expiry.is_none_or(|expiry| expiry > now));
                }
            }
            let (absent, live): (Vec<_>, Vec<_>) = held.iter().map(|(.., ad)| ad).partition(|ad| ad.get("Absent").is_some());
            let current: BTreeMap<_, _> = absent.into_iter().chain(live).map(|ad| (key(ad), ad)).collect();
            let summary = store.summary();
            prop_assert_eq!(store.ad_count(), current.len());
            prop_assert_eq!(&summary, &summary_of(current.into_values()));
            prop_assert!(summary.groups.values().all(|figures| *figures != SlotCounts::default()));
        }
    }
}
