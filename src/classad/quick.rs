//! Decides the usual constraints straight from an ad's text: comparisons with literals, joined by `&&`, `||` and `!`.

use super::literals::{plain_integer, plain_string, plain_value};
use super::{BinaryOp, Expr, Literal, Name, UnaryOp, Value, operators};

/// A constraint, prepared for many ads.
pub struct Filter {
    test: Test,
    /// The attributes that it reads.
    pub names: Vec<Name>,
}

enum Test {
    /// The attribute is given by its place in `names`.
    Compare(usize, BinaryOp, Value),
    Flag(usize),
    Constant(bool),
    Not(Box<Self>),
    /// From left to right, until one has the `decisive` truth.
    Until {
        decisive: bool,
        tests: Vec<Self>,
    },
    /// Only the evaluator can say.
    Other,
}

impl Filter {
    pub fn new(expr: &Expr) -> Self {
        let mut names = Vec::new();
        Self { test: Test::of(expr, &mut names), names }
    }

    /// `text` gives the value of one of `names`. None if the constraint has to be evaluated in this ad.
    #[inline]
    pub fn decide<'a>(&self, mut text: impl FnMut(usize) -> Option<&'a [u8]>) -> Option<bool> {
        self.test.decide(&mut text)
    }

    /// Strings of which `attribute` must equal one, in some letter case, for the constraint to be true.
    pub fn required_values(&self, attribute: &str) -> Option<Vec<&[u8]>> {
        self.test.required_values(self.names.iter().position(|name| name.matches(attribute))?)
    }
}

fn place_of(expr: &Expr, names: &mut Vec<Name>) -> Option<usize> {
    let Expr::Attribute(name) = expr else { return None };
    let known = names.iter().position(|known| known == name);
    names.extend(known.is_none().then(|| name.clone()));
    Some(known.unwrap_or(names.len() - 1))
}

impl Test {
    fn of(expr: &Expr, names: &mut Vec<Name>) -> Self {
        match expr {
            Expr::Parentheses(inner) => Self::of(inner, names),
            Expr::Literal(Literal::Bool(truth)) => Self::Constant(*truth),
            Expr::Unary(UnaryOp::Not, inner) => Self::Not(Box::new(Self::of(inner, names))),
            Expr::Chain(first, rest) => Self::of_chain(first, rest, names),
            _ => place_of(expr, names).map_or(Self::Other, Self::Flag),
        }
    }

    /// A chain's operators bind ever less tightly, so its start is the left operand of the loosest.
    fn of_chain(first: &Expr, rest: &[(BinaryOp, Expr)], names: &mut Vec<Name>) -> Self {
        use BinaryOp::*;
        match rest {
            [] => Self::of(first, names),
            [.., (joint @ (And | Or), _)] => {
                let (start, joined) = rest.split_at(rest.iter().take_while(|(own, _)| own != joint).count());
                let mut tests = vec![Self::of_chain(first, start, names)];
                tests.extend(joined.iter().map(|(_, operand)| Self::of(operand, names)));
                Self::Until { decisive: *joint == Or, tests }
            }
            [(operator @ (Equal | NotEqual | Is | Isnt | Less | LessOrEqual | Greater | GreaterOrEqual), right)] => {
                match (place_of(first, names), right) {
                    (Some(place), Expr::Literal(literal)) => Self::Compare(place, *operator, literal.into()),
                    _ => Self::Other,
                }
            }
            _ => Self::Other,
        }
    }

    fn decide<'a>(&self, text: &mut impl FnMut(usize) -> Option<&'a [u8]>) -> Option<bool> {
        match self {
            Self::Compare(place, operator, literal) => compare(text(*place)?, *operator, literal),
            Self::Flag(place) => plain_value(text(*place)?)?.truth(),
            Self::Constant(truth) => Some(*truth),
            Self::Not(test) => test.decide(text).map(|truth| !truth),
            Self::Until { decisive, tests } => {
                let ending = tests.iter().map(|test| test.decide(text)).find(|truth| *truth != Some(!decisive));
                ending.unwrap_or(Some(!decisive))
            }
            Self::Other => None,
        }
    }

    fn required_values(&self, attribute: usize) -> Option<Vec<&[u8]>> {
        match self {
            Self::Compare(place, BinaryOp::Equal | BinaryOp::Is, value) if *place == attribute => {
                Some(vec![value.bytes()?])
            }
            Self::Until { decisive: false, tests } => tests.iter().find_map(|test| test.required_values(attribute)),
            Self::Until { decisive: true, tests } => tests
                .iter()
                .map(|test| test.required_values(attribute))
                .collect::<Option<Vec<_>>>()
                .map(|all| all.concat()),
            _ => None,
        }
    }
}

#[inline]
fn compare(text: &[u8], operator: BinaryOp, literal: &Value) -> Option<bool> {
    use BinaryOp::*;
    let outcome = match (operator, literal) {
        (Equal | NotEqual, Value::String(wanted)) => {
            return Some(plain_string(text)?.eq_ignore_ascii_case(wanted) == (operator == Equal));
        }
        (_, Value::Integer(_)) if let Some(number) = plain_integer(text) => {
            operators::binary(operator, &Value::Integer(number), literal)
        }
        _ => operators::binary(operator, &plain_value(text).or_else(|| plain_real(text))?, literal),
    };
    if let Value::Bool(truth) = outcome { Some(truth) } else { None }
}

fn plain_real(text: &[u8]) -> Option<Value> {
    let is_real = text.contains(&b'.') && text.iter().all(|&byte| byte.is_ascii_digit() || byte == b'.');
    str::from_utf8(text).ok().filter(|_| is_real)?.parse().ok().map(Value::Real)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::classad::{Attributes, compile};

    const LITERAL: &str = r#"(0|1|2|1\.5|true|false|undefined|"x"|"X"|"y")"#;

    fn any_constraint() -> impl Strategy<Value = String> {
        let test = format!(r"(!?[abc]|true|[abc] (==|!=|=\?=|=!=|<|>=|\+) {LITERAL})");
        let part = format!(r"({test}|!?\({test} (&&|\|\|) {test}\))");
        prop::string::string_regex(&format!(r"{part}( (&&|\|\||==) {part}){{0,3}}")).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), cases: 3000, ..ProptestConfig::default() })]

        #[test]
        fn it_agrees_with_the_evaluator(source in any_constraint(), a in LITERAL, b in LITERAL) {
            let ad = vec![(Name::new("a"), a.clone().into_bytes()), (Name::new("b"), b.into_bytes())];
            let expr = compile(&source).unwrap();
            let (filter, truth) = (Filter::new(&expr), expr.evaluate(&ad).unwrap().truth());
            if let Some(decided) = filter.decide(|place| Attributes::get(&ad, &filter.names[place])) {
                prop_assert_eq!(Some(decided), truth);
            }
            if let Some(values) = filter.required_values("a").filter(|_| truth == Some(true)) {
                prop_assert!(values.iter().any(|value| value.eq_ignore_ascii_case(a.trim_matches('"').as_bytes())));
            }
        }
    }
}
