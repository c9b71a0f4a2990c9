use super::*;

const SURE: Certainty = Certainty { is_filled: true, has_stragglers: false, has_all_ads: true, settling_ms: 5000 };
const FILLING: Certainty = Certainty { is_filled: false, ..SURE };

fn machine(slots: u32) -> Machine {
    Machine {
        condition: Condition::Working,
        reason: None,
        size: Some(Size { cpus: slots.into(), memory_mib: 0, gpus: 0 }),
        slots,
        start: Some((0, 100)),
        uptime_ms: Some(DAY_MS),
        is_pilot: false,
    }
}

#[derive(Default)]
struct Leaf {
    machines: Machines,
    log: Log,
}

impl Leaf {
    /// Returns the new entries of the log.
    fn look(&mut self, seconds: i64, certainty: Certainty, seen: Vec<(String, Option<Machine>)>) -> Vec<String> {
        let (before, now) = (self.log.last(), 1000 * seconds);
        seen.into_iter().for_each(|(name, machine)| self.machines.see(name.as_bytes().into(), machine, certainty, now));
        self.log.record(self.machines.take_changes(certainty, now), now);
        let entry = |change: &Change| format!("{} {} {}", change.kind, change.name, change.count.unwrap_or(1));
        self.log.read(before, now).changes.iter().map(entry).collect()
    }

    fn see(&mut self, seconds: i64, certainty: Certainty, machine: Option<Machine>) -> String {
        self.look(seconds, certainty, vec![("a".into(), machine)]).join(", ")
    }
}

#[test]
fn slots_that_come_and_go_one_by_one_change_no_capacity() {
    let mut leaf = Leaf::default();
    let seen = [(0, 1), (1, 4), (9, 4), (20, 2), (21, 0), (30, 3), (31, 4), (40, 4), (50, 8), (55, 8)]
        .map(|(seconds, slots)| leaf.see(seconds, SURE, (slots > 0).then(|| machine(slots))));
    let [new, gone, back, grown] = ["machine_new a 1", "machine_gone a 1", "machine_back a 1", "capacity_changed a 1"];
    assert_eq!(seen, [new, "", "", "", gone, back, "", "", "", grown]);
}

#[test]
fn what_a_new_leaf_has_yet_to_hear_of_is_no_news() {
    let early = Certainty { has_stragglers: true, ..SURE };
    for certainty in [FILLING, early] {
        let mut leaf = Leaf::default();
        let seen = [(10, 1), (20, 1), (200, 4), (210, 4), (220, 0)]
            .map(|(seconds, slots)| leaf.see(seconds, certainty, (slots > 0).then(|| machine(slots))));
        assert_eq!(seen, ["", "", "", "", "machine_gone a 1"]);
    }
    let young = Machine { uptime_ms: Some(1000), ..machine(1) };
    assert_eq!(Leaf::default().see(60, early, Some(young)), "machine_new a 1");
}

#[test]
fn a_startd_that_restarts_in_place_is_named_but_not_another_in_its_place() {
    let mut leaf = Leaf::default();
    let seen = [(0, 100), (0, 200), (1, 300)]
        .map(|start| leaf.see(0, FILLING, Some(Machine { start: Some(start), ..machine(1) })));
    assert_eq!(seen, ["", "daemon_restarted a 1", ""]);
}

#[test]
fn one_lost_machine_stands_out_among_thousands_that_pass() {
    let crowd = |prefix: &str, machine: Option<Machine>| -> Vec<_> {
        (0..2000).map(|number| (format!("{prefix}{number}"), machine.clone())).collect()
    };
    let (mut leaf, pilot) = (Leaf::default(), Some(Machine { is_pilot: true, ..machine(1) }));
    leaf.look(0, FILLING, [crowd("pilot", pilot), vec![("a".into(), Some(machine(1)))]].concat());
    assert_eq!(leaf.look(20, SURE, crowd("cloud", Some(machine(1)))), ["machine_new (new machines) 2000"]);
    let all_gone = [crowd("pilot", None), crowd("cloud", None), vec![("a".into(), None)]].concat();
    assert_eq!(leaf.look(21, SURE, all_gone), ["machine_gone a 1"]);
    assert_eq!(leaf.look(35, SURE, Vec::new()), ["machine_gone (pilots) 2000", "machine_gone (new machines) 2000"]);
}

#[test]
fn a_log_that_overflows_says_where_it_starts() {
    let mut log = Log::default();
    for hour in 0..101 {
        log.record(vec![(Rank::Resident, Change::default()); 500], hour * 3_600_000);
    }
    let page = log.read(7, 0);
    assert_eq!((page.after, page.changes.len(), log.last()), (500, MAX_PAGE, 50_500));
    assert_eq!(log.read(u64::MAX, 0).changes, []);
}
