//! Builds the syntax tree of an expression.

use super::lexer::{Lexer, QUOTE_GUARD, Token};
use super::literals::{is_plain_list, is_plain_literal};
use super::{BinaryOp, Expr, Name, Syntax, SyntaxError, UnaryOp};

/// How deep an expression may nest. Everything that walks a tree relies on it.
const MAX_DEPTH: usize = 256;

pub fn parse(text: &[u8], syntax: Syntax) -> Result<Expr, SyntaxError> {
    let mut lexer = Lexer::new(text, syntax);
    let (position, token) = lexer.next()?;
    let mut parser = Parser { lexer, position, token, depth: 0, deepest: 0 };
    let expr = parser.expression()?;
    match parser.token {
        Token::End => Ok(expr),
        Token::Mark(b'=') => Err(parser.error("expected an operator; to compare, write ==")),
        _ => Err(parser.error("expected an operator or the end")),
    }
}

/// Ads in the new syntax, one after another, each with the place where it starts.
pub fn parse_ads(text: &[u8]) -> Result<Vec<(usize, Expr)>, SyntaxError> {
    let mut lexer = Lexer::new(text, Syntax::New);
    let (position, token) = lexer.next()?;
    let (mut parser, mut ads) = (Parser { lexer, position, token, depth: 0, deepest: 0 }, Vec::new());
    while parser.token != Token::End {
        let start = parser.position;
        parser.expect(b'[')?;
        ads.push((start, parser.ad()?));
        parser.take(b',')?;
    }
    Ok(ads)
}

/// Checks an attribute's value in the old syntax. Returns other text to store in its place when
/// HTCondor wrote a string that ends in a backslash mid-line, which its own parser cannot read.
pub fn check_value(text: &[u8]) -> Result<Option<Vec<u8>>, SyntaxError> {
    if is_plain_literal(text) || is_plain_list(text) {
        return Ok(None);
    }
    let Err(error) = parse(text, Syntax::Old) else {
        return Ok(None);
    };
    let mut guarded = Vec::with_capacity(text.len());
    for (at, &byte) in text.iter().enumerate() {
        guarded.push(byte);
        if let [b'\\', b'"', b' ' | b',' | b';' | b')' | b']' | b'}', ..] = text[at..] {
            guarded.push(QUOTE_GUARD);
        }
    }
    parse(&guarded, Syntax::Old).map(|_| Some(guarded)).map_err(|_| error)
}

type Parsed<T = Expr> = Result<T, SyntaxError>;

struct Parser<'a> {
    lexer: Lexer<'a>,
    position: usize,
    token: Token,
    depth: usize,
    /// The greatest depth within the operand being read.
    deepest: usize,
}

impl Parser<'_> {
    fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError::new(self.position, message)
    }

    fn advance(&mut self) -> Parsed<Token> {
        let (position, next) = self.lexer.next()?;
        self.position = position;
        Ok(std::mem::replace(&mut self.token, next))
    }

    fn take(&mut self, mark: u8) -> Parsed<bool> {
        let found = matches!(self.token, Token::Mark(next) if next == mark);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    fn expect(&mut self, mark: u8) -> Parsed<()> {
        if self.take(mark)? { Ok(()) } else { Err(self.error(format!("expected {}", char::from(mark)))) }
    }

    fn name(&mut self) -> Parsed<Name> {
        let position = self.position;
        match self.advance()? {
            Token::Name(name) => Ok(name),
            _ => Err(SyntaxError::new(position, "expected an attribute name")),
        }
    }

    fn reach(&mut self, depth: usize) -> Parsed<()> {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH { Err(self.error(format!("nested more than {MAX_DEPTH} deep"))) } else { Ok(()) }
    }

    fn nested(&mut self, part: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        self.reach(self.depth + 1)?;
        self.depth += 1;
        let expr = part(self);
        self.depth -= 1;
        expr
    }

    fn expression(&mut self) -> Parsed {
        self.nested(|parser| {
            let condition = parser.chain(0)?;
            if !parser.take(b'?')? {
                return Ok(condition);
            }
            let then = parser.expression()?;
            parser.expect(b':')?;
            Ok(Expr::Conditional(Box::new([condition, then, parser.expression()?])))
        })
    }

    /// Operands joined by operators that bind tighter than `above`.
    fn chain(&mut self, above: u8) -> Parsed {
        let first = self.unary()?;
        let mut rest = Vec::new();
        while let Token::Operator(operator) = self.token
            && operator.precedence() > above
        {
            self.advance()?;
            rest.push((operator, self.nested(|parser| parser.chain(operator.precedence()))?));
        }
        Ok(if rest.is_empty() { first } else { Expr::Chain(Box::new(first), rest) })
    }

    fn unary(&mut self) -> Parsed {
        let operator = match self.token {
            Token::Operator(BinaryOp::Add) => UnaryOp::Plus,
            Token::Operator(BinaryOp::Subtract) => UnaryOp::Minus,
            Token::Mark(b'!') => UnaryOp::Not,
            Token::Mark(b'~') => UnaryOp::Complement,
            _ => return self.postfix(),
        };
        self.advance()?;
        Ok(Expr::Unary(operator, Box::new(self.nested(Self::unary)?)))
    }

    /// Each suffix buries all that stands before it one level deeper.
    fn postfix(&mut self) -> Parsed {
        let deepest_before = std::mem::replace(&mut self.deepest, self.depth);
        let mut expr = self.primary()?;
        while matches!(self.token, Token::Mark(b'[' | b'.') | Token::Fallback) {
            self.reach(self.deepest + 1)?;
            expr = self.suffix(expr)?;
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(expr)
    }

    fn suffix(&mut self, operand: Expr) -> Parsed {
        Ok(match self.advance()? {
            Token::Mark(b'[') => {
                let index = self.expression()?;
                self.expect(b']')?;
                Expr::Index(Box::new([operand, index]))
            }
            Token::Fallback => Expr::Fallback(Box::new([operand, self.nested(Self::postfix)?])),
            _ => Expr::Select(Box::new(operand), self.name()?),
        })
    }

    fn primary(&mut self) -> Parsed {
        let position = self.position;
        match self.advance()? {
            Token::Literal(literal) => Ok(Expr::Literal(literal)),
            Token::Name(name) => self.call_or_attribute(name),
            Token::Mark(b'.') => self.name().map(Expr::Root),
            Token::Mark(b'(') => {
                let inner = self.expression()?;
                self.expect(b')').map(|()| Expr::Parentheses(Box::new(inner)))
            }
            Token::Mark(b'{') => self.items(b'}').map(|items| Expr::List(items.into())),
            Token::Mark(b'[') => self.ad(),
            _ => Err(SyntaxError::new(position, "expected a value")),
        }
    }

    fn call_or_attribute(&mut self, name: Name) -> Parsed {
        Ok(if self.take(b'(')? { Expr::Call(name, self.items(b')')?) } else { Expr::Attribute(name) })
    }

    fn items(&mut self, close: u8) -> Parsed<Vec<Expr>> {
        let mut items = Vec::new();
        while !self.take(close)? {
            items.push(self.expression()?);
            // Old ClassAds separated arguments with semicolons.
            let separated = self.take(b',')? || (close == b')' && self.take(b';')?);
            if !separated {
                self.expect(close)?;
                break;
            }
        }
        Ok(items)
    }

    fn ad(&mut self) -> Parsed {
        let mut attributes = Vec::new();
        loop {
            while self.take(b';')? {}
            if self.take(b']')? {
                return Ok(Expr::Ad(attributes.into()));
            }
            let name = self.name()?;
            self.expect(b'=')?;
            attributes.push((name, self.expression()?));
            if !matches!(self.token, Token::Mark(b';' | b']')) {
                return Err(self.error("expected ; or ]"));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::classad::Literal;

    fn reprinted(text: &str, from: Syntax, to: Syntax) -> String {
        String::from_utf8(parse(text.as_bytes(), from).unwrap().to_text(to)).unwrap()
    }

    #[test]
    fn expressions_print_as_htcondor_prints_them() {
        for (text, printed) in [
            ("a is undefined&&B isnt TRUE", "a =?= undefined && B =!= true"),
            ("1-2 - -3", "1 - 2 - -3"),
            ("ifThenElse( (x), {1 , 2.50}, [a=1;b=.c] )", "ifThenElse((x),{ 1,2.5 },[ a = 1; b = .c ])"),
            ("x?:1 ? y[0].z : !w // why", "x ?: 1 ? y[0].z :  !w"),
            ("6.400000000000000E+01 + 1e100 + 1e-7", "64.0 + 1E+100 + 1E-07"),
            ("'two words' + 'true'", "'two words' + 'true'"),
        ] {
            assert_eq!(reprinted(text, Syntax::New, Syntax::Old), printed);
        }
    }

    #[test]
    fn old_strings_escape_only_the_quote() {
        for (text, value) in [
            (r#""x\"y""#, r#"x"y"#),
            (r#""x\\y""#, r"x\\y"),
            (r#""x\ny""#, r"x\ny"),
            (r#""x\\"y""#, r#"x\"y"#),
            (r#""C:\dir\""#, r"C:\dir\"),
        ] {
            assert_eq!(parse(text.as_bytes(), Syntax::Old), Ok(Expr::string(value)), "{text}");
        }
    }

    #[test]
    fn a_directory_in_a_list_survives_the_old_syntax() {
        let stored = check_value(br#"{ "p\","q" }"#).unwrap().unwrap();
        let list = Expr::List([Expr::string("p\\"), Expr::string("q")].into());
        assert_eq!(parse(&stored, Syntax::Old).as_ref(), Ok(&list));
        assert_eq!(list.to_text(Syntax::Old), stored);
    }

    #[test]
    fn errors_point_at_their_cause() {
        for (text, position) in
            [("a +", 3), ("(a", 2), ("a = 1", 2), ("1 + \"x", 4), ("007", 0), ("a # b", 2), ("1.", 0)]
        {
            assert_eq!(parse(text.as_bytes(), Syntax::Old).unwrap_err().position, position, "{text}");
        }
    }

    #[test]
    fn depth_is_limited_but_length_is_not() {
        let buried = format!("{}a{}", "(".repeat(200), format!("{})", ".b".repeat(40)).repeat(200));
        let mut deep: Vec<_> = ["(", "-", "{", "[a=", "f(", "a?b:", "a?:", "a["].map(|open| open.repeat(9999)).into();
        deep.extend([format!("a{}", ".b".repeat(9999)), buried]);
        for text in deep {
            assert!(parse(text.as_bytes(), Syntax::New).unwrap_err().message.contains("deep"), "{:.9}", text);
        }
        assert!(parse(format!("{}a", "a || ".repeat(50_000)).as_bytes(), Syntax::New).is_ok());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn any_string_survives_both_syntaxes(
            bytes in prop::collection::vec(prop_oneof![Just(b'\\'), Just(b'"'), 1..=255_u8], 0..8)
        ) {
            let string = Expr::Literal(Literal::String(bytes.into()));
            for expr in [Expr::List([string.clone(), string.clone()].into()), string] {
                for syntax in [Syntax::Old, Syntax::New] {
                    prop_assert_eq!(parse(&expr.to_text(syntax), syntax), Ok(expr.clone()));
                }
            }
        }
    }
}
