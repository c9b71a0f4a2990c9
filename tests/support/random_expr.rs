//! Random expressions over the ad of the ClassAd cases, which use every operator and function.

use fastrand::Rng;
use supercollector::classad::function_names;

/// Their values change from one call to the next.
const UNSTEADY: [&str; 4] = ["random", "time", "currentTime", "dayTime"];

const NUMBERS: &str = "0 1 2 3 7 -1 -5 64 1000 90061 1798000000 0.0 0.5 2.5 -1.5 1e10 Cpus Memory TotalCpus LoadAvg Spare \
                       MY.SlotWeight ChildCpus[1] GPUs_GPU_0.Capability true false";
const STRINGS: &str = r#""" "a" "B" "," "@" "3" "2.5x" "a,b,,c" "1,2,3" "-4,-2" "true" "23.10.0" "23.09" "i" "<" ">=" "==" "is"
    "^s" "(o)(t)?" "[0-9]+" "x*" "e$" "\d" "(" "(\d)\1" "\0" "A=1;B=2" "C='x''y'" "%Y-%m-%d" "%H:%M" "1+2" "Cpus"
    Name OpSys Site Version Plugins Numbers State"#;
const OTHERS: &str = r#"undefined error Missing TARGET.Cpus Start WithinLimits ChildCpus ChildState NoChildren {1,2.5,undefined}
    {"a","B"} {1,"a"} {[a=1],[a=2]} {GPUs_GPU_0} [a=1] a Capability absTime("2026-03-01T10:20:30+01:00") relTime("1+02:03:04") relTime(90)"#;
const BINARY: &str = "|| && | ^ & == != =?= =!= is isnt < <= > >= << >> >>> + - * / %";

fn pick<'a>(rng: &mut Rng, words: &'a str) -> &'a str {
    rng.choice(words.split_whitespace().collect::<Vec<_>>()).unwrap()
}

pub fn steady_functions() -> Vec<&'static str> {
    function_names().filter(|name| !UNSTEADY.contains(name)).collect()
}

pub fn call(rng: &mut Rng, function: &str, depth: u8) -> String {
    // Arguments of one kind get past a function's type checks more often.
    let kind = rng.choice([Some(STRINGS), Some(STRINGS), Some(NUMBERS), None, None]).unwrap();
    let count = rng.choice([1, 1, 1, 2, 2, 2, 3, 3, 4]).unwrap();
    let argument = |_| match kind {
        Some(words) if rng.u8(..5) > 0 => pick(rng, words).to_owned(),
        _ => expression(rng, depth),
    };
    format!("{function}({})", (0..count).map(argument).collect::<Vec<_>>().join(","))
}

pub fn expression(rng: &mut Rng, depth: u8) -> String {
    let Some(depth) = depth.checked_sub(1) else {
        let words = rng.choice([NUMBERS, NUMBERS, STRINGS, OTHERS]).unwrap();
        return pick(rng, words).to_owned();
    };
    let part = |rng: &mut Rng| {
        let depth = rng.u8(..=depth);
        expression(rng, depth)
    };
    match rng.u8(..12) {
        0..3 => format!("({} {} {})", part(rng), pick(rng, BINARY), part(rng)),
        3 => format!("{} {} {} {} {}", part(rng), pick(rng, BINARY), part(rng), pick(rng, BINARY), part(rng)),
        4 => format!("{}({})", pick(rng, "- + ! ~"), part(rng)),
        5 => format!("({} ? {} : {})", part(rng), part(rng), part(rng)),
        6 => format!("(({}) ?: ({}))", part(rng), part(rng)),
        7 => format!("({}){}", part(rng), pick(rng, r#"[0] [2] ["a"] .a .Cpus"#)),
        _ => {
            let function = rng.choice(steady_functions()).unwrap();
            call(rng, function, depth)
        }
    }
}
