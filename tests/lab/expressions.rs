//! Our evaluator beside the real one, on random expressions.

use fastrand::Rng;
use supercollector::classad::{Syntax, Value, compile};

use crate::condor::{Condor, VERSIONS};
use crate::random_expr::{call, expression, steady_functions};
use crate::support::{case_ad, repository};

/// None for an expression that crashes the tool.
fn real_values(condor: &Condor, sources: &[String]) -> Vec<Option<String>> {
    // Parentheses keep a leading minus from reading as an option.
    let columns: Vec<_> = sources.iter().flat_map(|source| [format!("({source})"), "\"~~\"".into()]).collect();
    let outcome =
        crate::support::Outcome::of(condor.command(&["condor_status", "-ads", "ad.long", "-af:V"]).args(columns));
    let values: Vec<_> = outcome.stdout.split_terminator("\"~~\"").map(|value| Some(value.trim().to_owned())).collect();
    match sources {
        _ if values.len() == sources.len() + 1 => values[..sources.len()].to_vec(),
        [_] => vec![None],
        _ => sources.chunks(sources.len().div_ceil(2)).flat_map(|half| real_values(condor, half)).collect(),
    }
}

/// The differences that `docs/queries.md` lists.
fn is_documented(source: &str, real: &str, ours: &str) -> bool {
    let uses = |parts: &[&str]| parts.iter().any(|part| source.contains(part));
    let other_times = source.replace("absTime(\"2026", "").replace("relTime(\"1+", "").replace("relTime(90)", "");
    let pattern_with_digit_escape = uses(&["egexp", "replace"]) && uses(&["\"\\0\""]);
    // The tool prints nothing where a function fails without giving a value.
    (real.is_empty() && ours == "error")
        || (uses(&["unparse("]) && real.contains('\n'))
        || ["absTime(", "relTime("].iter().any(|call| other_times.contains(call)) && has_text(source)
        || (uses(&["formatTime(", "splitTime("]) && uses(&["[a=1]", "1e10"]))
        || pattern_with_digit_escape
        || (real == "error" && uses(&["replaceAll(\"\"", "replaceAll(\"x*\""]))
}

fn has_text(source: &str) -> bool {
    ["\"", "Name", "OpSys", "Site", "Version", "Plugins", "Numbers", "State", "1e10"]
        .iter()
        .any(|part| source.contains(part))
}

/// EXPRESSION_SEED draws other expressions.
#[test]
fn where_both_versions_agree_we_agree_with_them() {
    let mut rng = Rng::with_seed(std::env::var("EXPRESSION_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let mut sources: Vec<_> = (0..6000).map(|_| expression(&mut rng, 2)).collect();
    sources.extend(steady_functions().repeat(120).into_iter().map(|function| call(&mut rng, function, 0)));
    let tools = VERSIONS.map(|version| Condor::new(version, &[]));
    for tool in &tools {
        std::fs::copy(repository("tests/data/classad/ad.long"), tool.path("ad.long")).unwrap();
    }
    let (ad, mut compared, mut differences) = (case_ad(), 0, Vec::new());
    for batch in sources.chunks(250) {
        let [old, new] = tools.each_ref().map(|tool| real_values(tool, batch));
        for (source, real) in batch.iter().zip(old.iter().zip(&new)) {
            let (Some(real), true) = (real.0, real.0 == real.1) else { continue };
            let value = compile(source).unwrap().evaluate(&ad).unwrap_or(Value::Error);
            let ours = String::from_utf8_lossy(&value.to_expr().to_text(Syntax::Old)).replace('\0', "");
            compared += 1;
            if ours != *real && !is_documented(source, real, &ours) {
                differences.push(format!("{source}  HTCondor: {real:.80}  we: {ours:.80}"));
            }
        }
    }
    println!("{compared} of {} compared", sources.len());
    assert!(compared * 10 > sources.len() * 9, "the versions agree on only {compared}");
    differences.sort_by_key(String::len);
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
}
