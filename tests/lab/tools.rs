//! HTCondor's own tools, talking to us.

use std::fs;

use crate::condor::{Condor, VERSIONS};
use crate::support::{ALLOW_THIS_HOST, Scratch, Server, capture, eventually, repository, run, slot};

/// A captured pool, and two slots with all of a real daemon's attributes.
fn pool_text() -> String {
    let trimmed =
        fs::read_to_string(capture("rich-25")).unwrap().replace("SlotID = ", "HasStartDaemonAd = true\nSlotID = ");
    trimmed + &fs::read_to_string(repository("benches/slots.long")).unwrap()
}

/// Sorted, since a collector's order is its own. Bookkeeping, clocks and the collector's own ad are left out.
fn status(tool: &Condor, address: &str, options: &[&str]) -> Vec<String> {
    let text = tool.run(&[&["condor_status", "-pool", address], options].concat()).success();
    let bookkeeping = ["LastHeardFrom", "Updates", "Authenticat", "SupercollectorPool", "Collector "];
    let kept = text.lines().filter(|line| {
        !line.trim().is_empty()
            && !bookkeeping.iter().any(|start| line.trim_start_matches([' ', '"']).starts_with(start))
    });
    let is_clock = |word: &&str| word.contains('+') && word.contains(':');
    let mut lines: Vec<_> = kept
        .map(|line| {
            line.trim_end_matches(',').split_whitespace().filter(|word| !is_clock(word)).collect::<Vec<_>>().join(" ")
        })
        .collect();
    lines.sort();
    lines
}

fn listening(top: &Server, name: &str, scratch: &Scratch, flags: &[&str]) -> (Server, String) {
    let senders: &[&str] = if flags.contains(&"--condor-key") { &[] } else { &[ALLOW_THIS_HOST] };
    let mut leaf =
        top.leaf(name, &[&["--condor-listen", ":0", "--state-dir", &scratch.path(name)], senders, flags].concat());
    let address = leaf.process.logged_after("condor=");
    (leaf, address)
}

#[test]
fn condor_status_prints_what_it_prints_for_the_real_collector() {
    for version in VERSIONS {
        let (mut real, scratch, text) = (Condor::new(version, &[]), Scratch::new(), pool_text());
        let real_address = format!("127.0.0.1:{}", real.port);
        real.start(&["condor_collector", "-f", "-p", &real.port.to_string()]);
        eventually(|| (real.run(&["condor_status"]).code == Some(0)).then_some(()).ok_or("no collector yet"));
        let mut top = Server::top(&["--condor-listen", ":0", "--state-dir", &scratch.path("top")]);
        let top_address = top.process.logged_after("condor=");
        let elsewhere = Server::top(&[]);
        let leaves = [(&elsewhere, "whole"), (&top, "first"), (&top, "second")]
            .map(|(top, name)| listening(top, name, &scratch, &[]));
        let (first, second) = text.split_at(text[..text.len() / 3].rfind("\n\n").unwrap() + 2);
        for (address, text) in
            [(&real_address, &*text), (&leaves[0].1, &text), (&leaves[1].1, first), (&leaves[2].1, second)]
        {
            real.advertise(address, text);
        }
        for pool in ["first", "second"] {
            top.pool_in(pool, "live");
        }
        for options in [
            &[][..],
            &["-total"],
            &["-compact"],
            &["-constraint", "Cpus > 2 && State == \"Unclaimed\""],
            &["-af:h", "Name", "Memory/1024", "SlotWeight", "Site", "ScratchRoot"],
            &["-long"],
            &["-json"],
            &["-any"],
            &["-schedd"],
            &["-submitters"],
            &["-startd"],
            &["-master", "-af", "Name"],
            &["-limit", "3", "-af", "MyType"],
            &["slot1@big.lab.example"],
        ] {
            for ours in [&leaves[0].1, &top_address] {
                let (expected, found) = (status(&real, &real_address, options), status(&real, ours, options));
                let unlike = |a: &[String], b: &[String]| {
                    a.iter().filter(|line| !b.contains(line)).take(8).cloned().collect::<Vec<_>>()
                };
                assert!(
                    expected.len() > 1 && found == expected,
                    "{version} {options:?}: {:#?} {:#?}",
                    unlike(&expected, &found),
                    unlike(&found, &expected)
                );
            }
        }
        let pools = real
            .run(&[
                "condor_status",
                "-pool",
                &top_address,
                "-constraint",
                "SupercollectorPool != \"first\"",
                "-af",
                "SupercollectorPool",
            ])
            .success();
        assert!(!pools.is_empty() && pools.lines().all(|pool| pool == "second"), "{pools}");

        let script = "import sys, htcondor2 as h\n\
                      print(sorted((a['Name'], a['Cpus']) for a in h.Collector(sys.argv[1]).query(h.AdTypes.Startd, 'Cpus > 1', ['Name', 'Cpus'])))";
        let [expected, from_leaf, from_top] = [&real_address, &leaves[0].1, &top_address]
            .map(|address| real.run(&["python3", "-c", script, address]).success());
        assert!(
            expected.contains("slot1@big") && from_leaf == expected && from_top == expected,
            "{expected} {from_leaf} {from_top}"
        );
    }
}

#[test]
fn merges_acknowledged_updates_and_invalidations_take_effect() {
    for version in VERSIONS {
        let (tool, scratch, top) = (Condor::new(version, &[]), Scratch::new(), Server::top(&[]));
        let (leaf, address) = listening(&top, "a", &scratch, &[]);
        let slot = |name, cpus| {
            format!("MyType = \"Machine\"\nName = \"{name}\"\nMyAddress = \"<127.0.0.1:1>\"\nCpus = {cpus}\n")
        };
        for (transport, command, ad, cpus, unavailable) in [
            ("-tcp", "UPDATE_STARTD_AD", slot("a", 1) + "Memory = 7", 1, 0),
            ("-udp", "UPDATE_STARTD_AD", slot("b", 2), 3, 0),
            ("-tcp", "MERGE_STARTD_AD", slot("a", 4), 6, 0),
            ("-tcp", "UPDATE_STARTD_AD_WITH_ACK", slot("c", 8), 6, 8),
            ("-udp", "INVALIDATE_STARTD_ADS", "Name = \"b\"".into(), 4, 8),
            ("-tcp", "INVALIDATE_STARTD_ADS", "Requirements = Memory == 7".into(), 0, 8),
        ] {
            fs::write(tool.path("ad"), ad + "\n").unwrap();
            tool.run(&["condor_advertise", "-pool", &address, transport, command, "ad"]).success();
            leaf.pool_when("a", |pool| {
                pool["total"]["cpus"] == cpus && pool["total"]["cpus_unavailable"] == unavailable
            });
        }
    }
}

#[test]
fn only_a_good_token_can_write() {
    for version in VERSIONS {
        let (tool, scratch, top) = (Condor::new(version, &[]), Scratch::new(), Server::top(&[]));
        let (key, other_key) = (scratch.path("key"), scratch.path("other"));
        let token = |key: &str, flags: &[&str]| {
            run(&[&["token", "--key", key, "--trust-domain", "leaf"], flags].concat()).success()
        };
        let attempts = [
            (String::new(), "-tcp", "token"),
            (token(&other_key, &[]), "-tcp", "not signed with our key"),
            (token(&key, &["--lifetime", "10ms"]), "-tcp", "expired"),
            (token(&key, &["--scope", "READ"]), "-tcp", "no token that allows"),
            (token(&key, &["--scope", "ADVERTISE_SCHEDD"]), "-tcp", "no token that allows"),
            (token(&key, &[]), "-udp", "UPDATE_VIEW_COLLECTOR_WITH_TCP = true"),
            (token(&key, &["--scope", "ADVERTISE_STARTD"]), "-tcp", ""),
        ];
        fs::write(tool.path("ad"), "MyType = \"Machine\"\nName = \"a\"\nCpus = 2\nClaimId = \"hunter2\"\n").unwrap();
        for (token, transport, refusal) in attempts {
            let (leaf, address) = listening(
                &top,
                "a",
                &scratch,
                &["--condor-key", &key, "--condor-trust-domain", "leaf", "--log-level", "debug"],
            );
            tool.write_private("tokens.d/leaf", &token);
            tool.run(&["condor_advertise", "-pool", &address, transport, "UPDATE_STARTD_AD", "ad"]);
            eventually(|| leaf.process.log().contains(refusal).then_some(()).ok_or(leaf.process.log()));
            leaf.live_with_cpus("a", if refusal.is_empty() { 2 } else { 0 });
            assert!(
                !(tool.run(&["condor_status", "-pool", &address, "-long"]).success() + &leaf.process.log())
                    .contains("hunter2")
            );
        }
    }
}

#[test]
fn an_incomplete_answer_is_given_or_refused_as_chosen() {
    let (tool, scratch) = (Condor::new("25", &[]), Scratch::new());
    for (choice, answers) in [("answer", true), ("refuse", false)] {
        let mut top =
            Server::top(&["--condor-listen", ":0", "--state-dir", &scratch.path("top"), "--condor-incomplete", choice]);
        let address = top.process.logged_after("condor=");
        let (warming, warming_address) =
            listening(&Server::top(&[]), "new", &scratch, &["--warmup", "1h", "--condor-incomplete", choice]);
        let files = [("a", capture("static-23")), ("b", scratch.write("b", slot("far.example", "Cpus = 1")))];
        let leaves = files.map(|(pool, file)| top.leaf(pool, &["--file", &file]));
        ["a", "b"].into_iter().for_each(|pool| drop(top.pool_in(pool, "live")));
        let names = |address: &str| tool.run(&["condor_status", "-pool", address, "-af", "Name"]);
        assert_eq!(names(&address).success().lines().count(), 10);
        leaves[1].process.signal("STOP");
        let partial = names(&address);
        assert_eq!(
            (partial.code == Some(0), names(&warming_address).code == Some(0)),
            (answers, answers),
            "{partial:?} {}",
            warming.process.log()
        );
        assert!(!answers || partial.stdout.lines().count() == 9);
    }
}
