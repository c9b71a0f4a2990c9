use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::classad::{AdText, Attributes, Name, compile};
use crate::model::summary::SlotState;

fn ad(text: &str) -> AdText {
    AdText::from_lines(text.split("; ").filter(|line| !line.is_empty())).unwrap()
}

fn fit(job: &str, slots: &[&str]) -> Fit {
    let job = Job::from_lines(ad(&format!("Requirements = true; {job}")).lines()).unwrap();
    let ads: Vec<_> = slots.iter().map(|slot| ad(slot)).collect();
    let slots = ads.iter().map(|ad| {
        let state = Attributes::get(ad, &Name::new("State"))
            .map_or(SlotState::Unclaimed, |text| SlotState::named(&text[1..text.len() - 1]));
        let has = |name| ad.get(name).is_some();
        Slot {
            ad,
            state,
            is_partitionable: has("TotalSlotCpus"),
            is_backfill: has("BackfillSlot"),
            is_unavailable: has("Absent"),
        }
    });
    Matcher::new(&job).machine(slots, &Fit::default()).unwrap()
}

#[test]
fn my_and_target_change_sides_and_a_bare_name_crosses_over() {
    let (job, slot) =
        (ad("A = 1; Sum = MY.A + TARGET.A; Inner = [X = B]"), ad("A = 10; B = 20; Back = TARGET.A - MY.A + Sum"));
    for (source, expected) in [
        ("A", "1"),
        ("B", "20"),
        ("MY.B", "undefined"),
        ("TARGET.Sum", "undefined"),
        ("TARGET.Back", "2"),
        ("Back", "2"),
        ("Inner.X", "undefined"),
    ] {
        let value = compile(source).unwrap().evaluate_against(&job, &slot).unwrap();
        assert_eq!(value.to_expr().to_plain_text(), expected, "{source}");
    }
}

#[test]
fn a_partitionable_slot_fills_as_a_startd_would_cut_it() {
    let slot = "Cpus = 6; TotalSlotCpus = 8; Memory = 1100; TotalSlotMemory = 4096; NumDynamicSlots = 2";
    let gpus = r#"GPUs = 2; TotalSlotGPUs = 3; AvailableGPUs = {GPUs_G_2, GPUs_G_3}; AssignedGPUs = "G-1,G-2,G-3"; GPUs_G_1 = [Power = 8]; GPUs_G_2 = [Power = 7]; GPUs_G_3 = [Power = 8]"#;
    for (job, own, expected) in [
        ("", "", [6, 8]),
        ("RequestCpus = 2.5", "", [2, 2]),
        // Two take 384 each, and the third is not rounded.
        ("RequestMemory = 300", "", [3, 8]),
        ("RequestMemory = 500", "", [2, 8]),
        ("RequestCpus = TARGET.Cpus", "", [1, 1]),
        ("", "Start = NumDynamicSlots < 5", [3, 5]),
        ("", "Start = Cpus > 2 || DynamicSlot", [4, 6]),
        ("", "Start = Cpus > 2", [0, 0]),
        ("", "ConsumptionCpus = quantize(TARGET.RequestCpus ?: 1, {4})", [1, 2]),
        ("RequestMemory = 300", r#"BatchSystem = "slurm"; Cpus = 20; TotalSlotCpus = 20"#, [3, 13]),
        ("RequestShare = 0.5", "Share = 2", [4, 4]),
        ("", "Start = DynamicSlot ?: false || Cpus > 2 * GPUs; GPUs = 0; TotalSlotGPUs = 2", [6, 6]),
        ("", "Start = true; NegotiatorRequirements = false", [0, 0]),
        ("", r#"State = "Drained"; Draining = true; Requirements = Start; Start = true"#, [6, 8]),
        ("Requirements = TARGET.Cpus != 4", "", [2, 4]),
        ("RequestLicenses = 2", "Licenses = 3; TotalSlotLicenses = 4", [1, 2]),
        ("RequestTime = 2", r#"Time = 3; MachineResources = "Cpus Memory""#, [6, 8]),
        ("RequestGPUs = 1", gpus, [2, 3]),
        ("RequestGPUs = 1; RequireGPUs = Power >= 8", gpus, [1, 2]),
        ("RequestGPUs = 1; RequireGPUs = Power >= Least; Least = 8", gpus, [1, 2]),
        ("", r#"State = "Drained""#, [0, 0]),
        ("", "Draining = true", [0, 0]),
        ("", "Absent = true", [0, 0]),
        ("", "Cpus = 100000; TotalSlotCpus = 200000", [100_000, 200_000]),
    ] {
        let fit = fit(job, &[&format!("{slot}; {own}")]);
        assert_eq!([fit.now, fit.when_empty], expected, "{job} on {own}");
    }
}

#[test]
fn static_slots_take_one_each_and_backfill_slots_add_no_hardware() {
    let claimed = r#"Cpus = 4; State = "Claimed"; RemoteUser = "a"; Start = RemoteUser =?= undefined"#;
    let leaving = r#"Cpus = 4; State = "Preempting"; Requirements = false; Start = true"#;
    let Fit { now, when_empty, .. } = fit("", &["Cpus = 4", claimed, leaving]);
    assert_eq!([now, when_empty], [1, 3]);
    let Fit { now, when_empty, .. } =
        fit("", &["Cpus = 2; TotalSlotCpus = 8", "Cpus = 3; TotalSlotCpus = 8; BackfillSlot = true"]);
    assert_eq!([now, when_empty], [3, 8]);
}

#[test]
fn the_clauses_that_last_are_named_with_the_nearest_that_would_fit() {
    let slot = "Cpus = 2; TotalSlotCpus = 8; Requirements = Start && (WithinResourceLimits); WithinResourceLimits = TARGET.RequestCpus <= MY.Cpus";
    let job = "RequestCpus = 4; Requirements = (Fast && true) && (TARGET.Cpus >= RequestCpus)";
    for (own, obstacles, nearest) in [
        ("Fast = true; Start = true", "job TARGET.Cpus >= RequestCpus 0", Some(2)),
        (
            "Start = Healthy && TARGET.Group =?= 1; Healthy = false",
            "job Fast 1, machine Healthy = false 1, machine TARGET.Group =?= 1 1",
            None,
        ),
    ] {
        let fit = fit(job, &[&format!("{slot}; {own}")]);
        let named = fit
            .obstacles
            .iter()
            .map(|(own, blocked)| format!("{} {} {}", own.side.as_str(), own.clause, blocked.when_empty));
        assert_eq!(named.collect::<Vec<_>>().join(", "), obstacles);
        assert_eq!(fit.nearest.get("Cpus").map(|nearest| nearest.amount), nearest);
    }
}

#[test]
fn attributes_that_refer_to_each_other_match_nothing() {
    assert_eq!(fit("Requirements = A && A; A = Requirements && Requirements", &["Cpus = 1"]).when_empty, 0);
    assert_eq!(fit("Requirements = TARGET.Start", &["Cpus = 1; Start = TARGET.Requirements"]).when_empty, 0);
}

const CLAUSES: [&str; 12] = [
    "true",
    "Cpus > 2",
    "Disk >= TARGET.RequestDisk",
    "TARGET.RequestDisk * 2 <= MY.Disk",
    "Memory < 2000",
    "Cpus < Memory / 200",
    "Cpus > Cpus % 3 * 3",
    "Disk > Half",
    "NumDynamicSlots < 6",
    "NumDynamicSlots <= Cpus",
    "Cpus % 4 > 0",
    "Memory != 896",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]

    #[test]
    fn short_cuts_change_no_outcome(
        clauses in [select(&CLAUSES[..]), select(&CLAUSES[..])],
        requests in (1..4, select(&["100", "256", "TARGET.Memory / 3 + 1"][..]), 1..3000),
        slots in prop::collection::vec((0..12, 0..20, 0..20_000, select(&["", "", ".5"][..]), 0..4), 1..12),
    ) {
        let (cpus, memory, disk) = requests;
        let job = format!("Requirements = true; RequestCpus = {cpus}; RequestMemory = {memory}; RequestDisk = {disk}");
        let job = Job::from_lines(ad(&job).lines()).unwrap();
        let mut matcher = Matcher::new(&job);
        for (cpus, memory, disk, fraction, children) in slots {
            let judge = |matcher: &mut Matcher, start: String| {
                let ad = ad(&format!(
                    "Cpus = {cpus}; TotalSlotCpus = 12; Memory = {}; Disk = {disk}{fraction}; TotalSlotDisk = {}.0; \
                     NumDynamicSlots = {children}; Half = Disk / 2 + Disk % 2 * 9000; Start = {start}",
                    128 * memory,
                    2 * disk,
                ));
                let (state, is_backfill, is_unavailable) = (SlotState::Unclaimed, false, false);
                let slot = Slot { ad: &ad, state, is_partitionable: true, is_backfill, is_unavailable };
                let fit = matcher.machine([slot].into_iter(), &Fit::default()).unwrap();
                (fit.now, fit.when_empty, fit.nearest)
            };
            // Within a call, no clause is seen to be a threshold. The last one makes each copy be judged.
            let hidden = format!("bool({}) && bool({}) && bool(NumDynamicSlots >= 0)", clauses[0], clauses[1]);
            prop_assert_eq!(judge(&mut matcher, clauses.join(" && ")), judge(&mut Matcher::new(&job), hidden));
        }
    }
}
