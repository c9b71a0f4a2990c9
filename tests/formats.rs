//! The four forms of `condor_status`, whole, damaged and as people save them.

mod support;

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use supercollector::classad::read::{AdReader, PassedOver, ReadError};
use supercollector::classad::{FlawKind, MAX_AD_BYTES, Syntax, parse, split_line};

const FORMS: [&str; 4] = ["long", "json", "xml", "new"];

type Ad = BTreeMap<String, String>;

#[derive(Debug, Default, PartialEq)]
struct Listing {
    ads: Vec<Ad>,
    skipped: Vec<(u64, FlawKind)>,
    passed_over: PassedOver,
}

fn read(bytes: impl AsRef<[u8]>) -> Result<Listing, ReadError> {
    let (mut reader, mut listing) = (AdReader::new(bytes.as_ref())?, Listing::default());
    let attribute = |(name, value): (&[u8], &[u8])| {
        let value = parse(value, Syntax::Old).ok()?.to_text(Syntax::New);
        Some((String::from_utf8_lossy(name).into_owned(), String::from_utf8_lossy(&value).into_owned()))
    };
    while let Some(item) = reader.next_ad()? {
        match item.and_then(|ad| ad.check().map(|()| ad)) {
            Ok(ad) => listing.ads.push(ad.lines().filter_map(split_line).filter_map(attribute).collect()),
            Err(flaw) => listing.skipped.push((flaw.line, flaw.kind)),
        }
    }
    Ok(Listing { passed_over: reader.passed_over, ..listing })
}

fn sample(version: u8, form: &str) -> String {
    std::fs::read_to_string(support::repository(&format!("tests/data/pools/rich-{version}/ads.{form}"))).unwrap()
}

fn sorted(mut listing: Listing) -> Listing {
    listing.ads.sort();
    listing
}

#[test]
fn all_forms_give_the_same_ads() {
    for version in [23, 25] {
        let long = sorted(read(sample(version, "long")).unwrap());
        let has = |name: &str, value: &str| long.ads.iter().any(|ad| ad.get(name).is_some_and(|found| found == value));
        assert!(has("ScratchRoot", r#""D:\\temp\\""#) && has("SlotWeight", "Cpus") && long.skipped.is_empty());
        for form in FORMS {
            assert_eq!(sorted(read(sample(version, form)).unwrap()), long, "{version} {form}");
        }
    }
}

#[test]
fn files_saved_on_windows_read_the_same() {
    for form in FORMS {
        let text = sample(25, form);
        let windows = format!("\u{feff}\n{}", text).replace('\n', "\r\n");
        let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
        for saved in
            [windows.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), text.trim_end().into()]
        {
            assert_eq!(read(saved).unwrap(), read(&text).unwrap(), "{form}");
        }
        assert!(matches!(read(&utf16(u16::to_le_bytes)[2..]), Err(ReadError::NotText)));
    }
}

#[test]
fn listings_can_be_joined_and_may_be_empty() {
    for form in FORMS {
        assert_eq!(read(sample(25, form).repeat(2)).unwrap().ads.len(), 2 * read(sample(25, form)).unwrap().ads.len());
    }
    for empty in ["", "[\n]\n", "{\n}\n", "<?xml version=\"1.0\"?>\n<classads>\n</classads>\n"] {
        assert_eq!(read(empty).unwrap(), Listing::default());
    }
}

#[test]
fn a_broken_ad_costs_only_itself() {
    let huge = format!("\"{}\"", "x".repeat(5 * MAX_AD_BYTES));
    for (form, good, bad) in [
        ("long", "State = \"Owner\"", "State = \"Owner"),
        ("long", "State = \"Owner\"", "State Owner"),
        ("long", "\"Owner\"", &huge),
        ("json", "\"Owner\",", "\"Owner,"),
        ("json", "\"Owner\"", "{"),
        ("json", "\"Owner\"", &huge),
        ("new", "\"Owner\"", "\"Owner"),
        ("new", "\"Owner\"", "[ ("),
        ("xml", "<s>Owner</s>", "<s>Owner</i>"),
        ("xml", "<s>Owner</s>", "<c>"),
        ("xml", "<s>Owner</s>", "<e>1 +</e>"),
    ] {
        let text = sample(25, form);
        let line = text[..text.find(good).unwrap()].matches('\n').count() as u64 + 1;
        let (mut whole, damaged) = (read(&text).unwrap(), read(text.replacen(good, bad, 1)).unwrap());
        whole.ads.retain(|ad| ad.get("State").is_none_or(|state| state != "\"Owner\""));
        assert_eq!(damaged.ads, whole.ads, "{form} {bad:.20}");
        let [(reported, kind)] = damaged.skipped[..] else { panic!("{form} {bad:.20}: {:?}", damaged.skipped) };
        assert_eq!(kind == FlawKind::TooLarge, *bad == huge);
        // A fault in an ad's brackets is reported at the ad's first line.
        let slack = if form == "long" || form == "new" { 0 } else { 30 };
        assert!((line - slack..=line).contains(&reported), "{form} {bad:.20}: {reported} for {line}");
    }
}

#[test]
fn a_cut_is_noticed() {
    for form in FORMS {
        let text = sample(25, form);
        let in_last_slot = text.rfind("Partitionable").unwrap();
        for length in (in_last_slot - 60..in_last_slot).filter(|&length| text.is_char_boundary(length)) {
            assert!(matches!(read(&text[..length]), Err(ReadError::Truncated { .. })), "{form} {length}");
        }
    }
}

#[test]
fn a_cut_in_a_daemons_own_ad_is_noticed_without_another_to_compare() {
    let text = std::fs::read_to_string(support::repository("benches/slots.long")).unwrap();
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let second_ad = lines.iter().position(|line| *line == "\n").unwrap() + 1;
    for count in [50, 130, second_ad + 1] {
        assert!(matches!(read(lines[..count].concat()), Err(ReadError::Truncated { .. })), "{count}");
    }
    assert_eq!(read(text.trim_end()).unwrap().ads.len(), 2);
}

#[test]
fn what_stands_around_listings_of_any_forms_is_passed_over_and_placed() {
    let around = [
        "[root@cm ~]# condor_status -constraint 'Cpus >= 1' -long",
        "Warning: Permanently added 'cm' (ED25519) to the list of known hosts.",
        "[2026-12-01 08:00:00] <cron> {start}",
        "PS C:\\Users\\ann>",
    ];
    for (first, second) in FORMS.into_iter().flat_map(|first| FORMS.map(|second| (first, second))) {
        let [first, second] = [sample(23, first), sample(25, second)].map(|text| text.trim_end().to_owned());
        let ads = [read(&first).unwrap().ads, read(&second).unwrap().ads].concat();
        assert_eq!(read(format!("{first}\n{second}")).unwrap(), Listing { ads: ads.clone(), ..Listing::default() });
        for line in around {
            let passed_over = PassedOver { lines: 3, first_line: Some(2) };
            let found = read(format!("\n{line}\n{first}\n{line}\n{second}\n{line}")).unwrap();
            assert_eq!(found, Listing { ads: ads.clone(), skipped: Vec::new(), passed_over }, "{line}");
        }
    }
    assert_eq!(read(around.join("\n")).unwrap().skipped, [(1, FlawKind::Malformed)]);
}

#[test]
fn a_remark_after_a_cut_or_before_a_lost_start_does_not_hide_it() {
    let long = sample(25, "long");
    let cut = &long[..long.rfind("\nPartitionableSlot").unwrap()];
    assert!(matches!(read(format!("{cut}\nConnection to cm closed.\n")), Err(ReadError::Truncated { .. })));
    for form in &FORMS[1..] {
        let tail: String = sample(25, form).split_inclusive('\n').skip(10).collect();
        assert!(read(tail).is_err(), "{form}");
    }
}

#[test]
fn ads_without_blank_lines_are_parted_only_where_that_is_clear() {
    let text = sample(25, "long");
    assert_eq!(read(text.replace("\n\n", "\n")).unwrap(), read(&text).unwrap());
    let unclear = "Name = \"a\"\nMyType = \"Machine\"\nWhose = 1\nMyType = \"Machine\"\nCpus = 1\nName = \"b\"\n\n";
    assert_eq!(read(unclear).unwrap().skipped, [(1, FlawKind::Malformed)]);
}

#[test]
fn private_attributes_are_dropped_in_every_form() {
    for text in [
        "A = 1\nClaimId = \"secret\"\n\n",
        r#"[{"A": 1, "claimids": "secret"}]"#,
        r#"{[A = 1; _condor_PrivKey = "secret"]}"#,
        r#"<classads><c><a n="A"><i>1</i></a><a n="Capability"><s>secret</s></a></c></classads>"#,
    ] {
        assert_eq!(read(text).unwrap().ads, [Ad::from([("A".into(), "1".into())])]);
    }
}

#[test]
fn old_versions_and_odd_strings_are_read() {
    let xml = r#"<classads><c><a n="Dir"><s>C:\condor\bin</s></a><a n="E"><e>X =?= TRUE</e></a></c></classads>"#;
    assert_eq!(read(xml).unwrap().ads[0].values().collect::<Vec<_>>(), [r#""C:\\condor\\bin""#, "X is true"]);
    assert_eq!(read("Note = \"two\nlines\"\n\n").unwrap().ads[0]["Note"], r#""two\nlines""#);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), cases: 100, ..ProptestConfig::default() })]

    #[test]
    fn one_wrong_byte_costs_at_most_two_ads(form in 0..4_usize, place: prop::sample::Index, byte in r#"[\n"\\<>\[\]{}=x]"#) {
        let mut bytes = sample(23, FORMS[form]).into_bytes();
        let whole = read(&bytes).unwrap().ads.len();
        let place = 100 + place.index(bytes.len() - 200);
        bytes[place] = byte.as_bytes()[0];
        prop_assert!(read(&bytes).unwrap().ads.len() + 2 >= whole);
    }
}
