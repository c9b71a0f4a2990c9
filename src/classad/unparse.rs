//! Prints an expression, spaced as HTCondor spaces it.

use super::lexer::{ESCAPES, QUOTE_GUARD, keyword};
use super::{BinaryOp, Expr, Literal, Name, Syntax};

impl Expr {
    pub fn to_text(&self, syntax: Syntax) -> Vec<u8> {
        let mut out = Vec::new();
        self.write(syntax, &mut out);
        out
    }

    /// Appends the expression, which must be the last thing on its line.
    pub fn write(&self, syntax: Syntax, out: &mut Vec<u8>) {
        Printer { syntax, out }.expr(self);
        if out.ends_with(&[QUOTE_GUARD, b'"']) {
            out.remove(out.len() - 2);
        }
    }
}

struct Printer<'a> {
    syntax: Syntax,
    out: &'a mut Vec<u8>,
}

impl Printer<'_> {
    fn text(&mut self, text: &str) -> &mut Self {
        self.out.extend_from_slice(text.as_bytes());
        self
    }

    fn expr(&mut self, expr: &Expr) -> &mut Self {
        match expr {
            Expr::Literal(literal) => self.literal(literal),
            Expr::Attribute(name) => self.name(name),
            Expr::Root(name) => self.text(".").name(name),
            Expr::Select(ad, name) => {
                // `1.x` would read as a broken number.
                let is_number = matches!(**ad, Expr::Literal(Literal::Integer(_)));
                self.expr(ad).text(if is_number { " ." } else { "." }).name(name)
            }
            Expr::Index(parts) => self.expr(&parts[0]).text("[").expr(&parts[1]).text("]"),
            Expr::Fallback(parts) => self.expr(&parts[0]).text(" ?: ").expr(&parts[1]),
            Expr::Unary(operator, operand) => self.text(" ").text(operator.symbol()).expr(operand),
            Expr::Chain(first, rest) => rest
                .iter()
                .fold(self.expr(first), |printer, (operator, operand)| printer.operator(*operator).expr(operand)),
            Expr::Conditional(parts) => self.expr(&parts[0]).text(" ? ").expr(&parts[1]).text(" : ").expr(&parts[2]),
            Expr::Call(name, arguments) => self.name(name).text("(").items(arguments).text(")"),
            Expr::Parentheses(inner) => self.text("(").expr(inner).text(")"),
            Expr::List(items) => self.text("{ ").items(items).text(" }"),
            Expr::Ad(attributes) => {
                self.text("[ ");
                for (index, (name, value)) in attributes.iter().enumerate() {
                    self.text(if index == 0 { "" } else { "; " }).name(name).text(" = ").expr(value);
                }
                self.text(" ]")
            }
        }
    }

    fn items(&mut self, items: &[Expr]) -> &mut Self {
        for (index, item) in items.iter().enumerate() {
            self.text(if index == 0 { "" } else { "," }).expr(item);
        }
        self
    }

    fn operator(&mut self, operator: BinaryOp) -> &mut Self {
        let symbol = match (operator, self.syntax) {
            (BinaryOp::Is, Syntax::New) => "is",
            (BinaryOp::Isnt, Syntax::New) => "isnt",
            _ => operator.symbol(),
        };
        self.text(" ").text(symbol).text(" ")
    }

    fn name(&mut self, name: &Name) -> &mut Self {
        let bytes = name.as_str().as_bytes();
        let bare = bytes.first().is_some_and(|first| !first.is_ascii_digit())
            && bytes.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && keyword(bytes).is_none();
        if bare { self.text(name.as_str()) } else { self.quoted(bytes, b'\'') }
    }

    fn literal(&mut self, literal: &Literal) -> &mut Self {
        match literal {
            Literal::Undefined => self.text("undefined"),
            Literal::Error => self.text("error"),
            Literal::Bool(value) => self.text(if *value { "true" } else { "false" }),
            Literal::Integer(value) => self.text(&value.to_string()),
            Literal::Real(value) => self.text(&real_text(*value, self.syntax)),
            Literal::String(value) => self.quoted(value, b'"'),
        }
    }

    fn quoted(&mut self, value: &[u8], quote: u8) -> &mut Self {
        self.out.push(quote);
        for &byte in value {
            if byte == quote {
                self.out.extend([b'\\', quote]);
            } else if self.syntax == Syntax::Old || (matches!(byte, b' '..=b'~') && byte != b'\\') {
                self.out.push(byte);
            } else if let Some(&(letter, _)) = ESCAPES.iter().find(|(_, escaped)| *escaped == byte) {
                self.out.extend([b'\\', letter]);
            } else {
                self.text(&format!("\\{byte:03o}"));
            }
        }
        if self.syntax == Syntax::Old && value.ends_with(b"\\") {
            self.out.push(QUOTE_GUARD);
        }
        self.out.push(quote);
        self
    }
}

/// C's `%.16G` in the old syntax and `%1.15E` in the new, always recognisable as a real.
fn real_text(value: f64, syntax: Syntax) -> String {
    if !value.is_finite() {
        let word = if value.is_nan() {
            "NaN"
        } else if value > 0.0 {
            "INF"
        } else {
            "-INF"
        };
        return format!("real(\"{word}\")");
    }
    if value == 0.0 {
        return format!("{value:.1}");
    }
    let scientific = format!("{value:.15E}");
    let (mantissa, exponent) = scientific.split_once('E').unwrap_or((&scientific, "0"));
    let exponent: i32 = exponent.parse().unwrap_or_default();
    match syntax {
        Syntax::New => format!("{mantissa}E{exponent:+03}"),
        Syntax::Old if (-4..16).contains(&exponent) => {
            let fixed = format!("{value:.*}", (15 - exponent).max(1) as usize);
            let short = fixed.trim_end_matches('0');
            format!("{short}{}", if short.ends_with('.') { "0" } else { "" })
        }
        Syntax::Old => format!("{}E{exponent:+03}", mantissa.trim_end_matches('0').trim_end_matches('.')),
    }
}
