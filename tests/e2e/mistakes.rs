//! A mistake in a question does not read as an answer.

use crate::support::{Scratch, Server, capture, slot};

#[test]
fn what_no_pool_has_gets_a_note() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let submitter = "MyType = \"Submitter\"\nName = \"group_chem.ann@x\"\nScheddName = \"s\"\nIdleJobs = 1\n\n";
    let east = slot("a", "Cpus = 4; State = \"Unclaimed\"; GLIDEIN_Site = \"East\"") + submitter;
    let _leaves = [("east", east), ("west", slot("b", "Cpus = 2; State = \"Owner\""))].map(|(pool, ads)| {
        let leaf = top.leaf(pool, &["--file", &scratch.write(pool, ads)]);
        top.pool_in(pool, "live");
        leaf
    });
    for (question, note) in [
        (&["totals", "--by", "usr"][..], Some("no ad has the attribute usr")),
        (&["totals", "--by", "pol"], Some("no ad has the attribute pol; did you mean pool?")),
        (&["totals", "--by", "partition"], Some("no ad has the attribute Partitions")),
        (&["totals", "--by", "GLIDEIN_Sight"], Some("no ad has the attribute GLIDEIN_Sight")),
        (&["totals", "--by", "GLIDEIN_Stie"], Some("did you mean GLIDEIN_Site?")),
        (&["totals", "--constraint", "GPU > 0"], Some("did you mean GPUs?")),
        (&["status", "--constraint", "State == Unclaimed"], Some("write \"Unclaimed\" in quotes")),
        (&["status", "--constraint", "Cpus == \"4\""], Some("the constraint was an error in every ad")),
        (
            &["status", "--constraint", "State == \"Owner\" && Cpus > \"1\" || State"],
            Some("the constraint was an error"),
        ),
        (&["status", "--constraint", "TARGET.Cpus > 0"], Some("TARGET is undefined")),
        (&["status", "--type", "Bogus"], Some("no ad has the type Bogus")),
        (&["status", "--sort", "Cpsu"], Some("did you mean Cpus?")),
        (&["pools", "--group", "group_chme"], Some("no job is in the group group_chme; did you mean group_chem?")),
        (&["totals", "--by", "GLIDEIN_Site"], None),
        (&["totals", "--constraint", "Fenced =!= true && CurrentTime > 0"], None),
        (&["status", "--attr", "Memory"], None),
        (&["status", "--type", "Submitter", "--constraint", "IdleJobs > 5"], None),
        (&["pools", "--group", "group_chem"], None),
    ] {
        let pools = top.json(question)["pools"].take();
        let notes = pools.as_array().unwrap().iter().flat_map(|pool| pool["notes"].as_array().unwrap());
        let notes: Vec<_> =
            notes.map(|note| note.as_str().unwrap()).filter(|note| !note.contains("Scheduler ad")).collect();
        match note {
            Some(wanted) => assert!(notes.iter().any(|note| note.contains(wanted)), "{question:?}: {notes:?}"),
            None => assert_eq!(notes, [""; 0], "{question:?}"),
        }
    }
    let table = top.ask(&["totals", "--by", "usr"]).success();
    assert!(table.contains("Note: in east, west, no ad has the attribute usr; did you mean user?"), "{table}");
    for (constraint, advice) in [
        ("Cpus > 1 and Memory > 1", "write && for and"),
        ("not Cpus", "write ! for not"),
        ("Cpus = 1", "write == to compare"),
        ("regex(\"a\", Name)", "did you mean regexp?"),
    ] {
        top.ask(&["totals", "--constraint", constraint]).assert_refused(2, advice);
    }
}

#[test]
fn a_misspelt_flag_of_a_leaf_gets_a_note() {
    let scratch = Scratch::new();
    let file = scratch.write("ads", slot("a", "Cpus = 4; GLIDEIN_Site = \"East\""));
    for (flags, note) in [
        (["--keep", "Cpu > 0"], "--keep has left out every slot"),
        (["--group-by", "site=GLIDIEN_Site"], "--group-by site is undefined in every slot"),
    ] {
        let leaf = Server::start(&[&["leaf", "--pool", "a", "--file", &file], &flags[..]].concat());
        leaf.pool_when("a", |pool| pool["notes"].to_string().contains(note));
    }
}

#[test]
fn words_are_taken_in_any_case_and_a_key_may_have_an_escaped_quote() {
    let scratch = Scratch::new();
    let settings = scratch.write("leaf.toml", "log-format = \"TEXT\"\n");
    let leaf = Server::start(&["leaf", "--pool", "a", "--config", &settings, "--file", &capture("rich-25")]);
    leaf.pool_in("a", "live");
    let rows = |key| leaf.rows(&["totals", "--by", key], &["cpus_claimed", "jobs_idle"]);
    assert_eq!(rows("User"), rows("user"));
    assert!(rows(r#"strcat("a\",", Arch),os"#)["a\",X86_64 LINUX"].is_array());
}
