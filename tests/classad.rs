//! The evaluator, on cases whose values come from real HTCondor, and at its limits.

#[path = "support/random_expr.rs"]
mod random_expr;
mod support;

use serde_json::json;
use supercollector::classad::{Limit, Name, Syntax, Value, compile, parse};

#[test]
fn every_case_has_htcondors_value() {
    let ad = support::case_ad();
    let cases = std::fs::read_to_string(support::repository("tests/data/classad/cases.jsonl")).unwrap();
    let is_wrong = |line: &&str| {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let value = compile(case["expr"].as_str().unwrap()).unwrap().evaluate(&ad).unwrap_or(Value::Error);
        let right = match (case["type"].as_str().unwrap(), &value) {
            ("undefined", Value::Undefined) | ("error", Value::Error) => true,
            ("real", Value::Real(real)) => (real - case["value"].as_f64().unwrap()).abs() <= real.abs() * 1e-14,
            ("boolean", Value::Bool(_)) | ("integer", Value::Integer(_)) | ("string", Value::String(_)) => {
                value.to_expr().to_json() == case["value"]
            }
            _ => false,
        };
        !right
    };
    assert_eq!(cases.lines().count(), 1655);
    assert_eq!(cases.lines().filter(is_wrong).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn runaway_expressions_end_at_a_limit() {
    let mut ad = support::case_ad();
    let mut define = |name: &str, value: &str| ad.push((Name::new(name), value.into()));
    define("S0", "\"0123456789abcdef\"");
    define("N0", "1");
    define("Cycle", "{ Cycle }");
    define("Again", &format!("eval(\"{}Again{}\")", "(".repeat(200), ")".repeat(200)));
    define("Deep", "sum({ strcat(Deep) })");
    for level in 1..50 {
        define(&format!("S{level}"), &format!("replace(\".*\", S{}, \"\\0\\0\\0\\0\\0\\0\\0\\0\")", level - 1));
        define(&format!("N{level}"), &format!("N{0} + N{0}", level - 1));
    }
    for (source, limit) in [
        ("Loop", Limit::Depth),
        ("Cycle.x", Limit::Depth),
        ("Again", Limit::Depth),
        ("Deep", Limit::Depth),
        ("[a = b; b = a].a", Limit::Depth),
        ("N49", Limit::Steps),
        ("S49", Limit::Pattern),
        ("join(S4, split(S2, \"0\"))", Limit::String),
        (r#"regexp("(a*)*\1b", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa")"#, Limit::Pattern),
        (r#"regexp("((a{100}){100}){100}", "a")"#, Limit::Pattern),
    ] {
        assert_eq!(compile(source).unwrap().evaluate(&ad).err(), Some(limit), "{source}");
    }
}

#[test]
fn mistakes_are_placed_and_named() {
    assert_eq!(compile("\"é\" == && 1").unwrap_err(), "syntax error at column 8 (`&& 1`): expected a value");
    assert_eq!(compile("1 + strkat(Name)").unwrap_err(), "there is no function named strkat; did you mean strcat?");
    assert!(compile(&"1+".repeat(40_000)).unwrap_err().contains("64 KiB"));
}

#[test]
fn the_clock_and_the_dice_work() {
    let source = "time() > 1700000000 && CurrentTime - int(currentTime()) < 60 && dayTime() < relTime(86400) \
                  && member(random(3), {0, 1, 2}) && random() < 1";
    assert_eq!(compile(source).unwrap().evaluate(&support::case_ad()).unwrap().to_expr().to_json(), json!(true));
}

#[test]
fn any_value_can_be_sent_as_text() {
    let (ad, mut rng) = (support::case_ad(), fastrand::Rng::with_seed(5));
    for _ in 0..3000 {
        let source = random_expr::expression(&mut rng, 3);
        let value = compile(&source).unwrap().evaluate(&ad).unwrap_or(Value::Error).to_expr();
        assert!(parse(&value.to_text(Syntax::Old), Syntax::Old).is_ok(), "{source}");
    }
}
