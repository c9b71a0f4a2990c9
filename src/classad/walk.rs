//! Looking through an expression.

use super::{Attributes, Expr, Name, is_plain_literal};

/// The functions that may give another value for the same arguments.
const RESTLESS: &str = "time random eval absTime formatTime currentTime dayTime timeZoneOffset";

impl Expr {
    /// Shows `visitor` this expression and every part of it.
    pub fn visit<'a>(&'a self, visitor: &mut impl FnMut(&'a Self)) {
        visitor(self);
        let parts: &[Self] = match self {
            Self::Literal(_) | Self::Attribute(_) | Self::Root(_) => &[],
            Self::Select(inner, _) | Self::Unary(_, inner) | Self::Parentheses(inner) => std::slice::from_ref(inner),
            Self::Index(parts) | Self::Fallback(parts) => &**parts,
            Self::Conditional(parts) => &**parts,
            Self::Call(_, parts) => parts,
            Self::List(parts) => parts,
            Self::Chain(first, rest) => {
                return [&**first]
                    .into_iter()
                    .chain(rest.iter().map(|(_, part)| part))
                    .for_each(|part| part.visit(visitor));
            }
            Self::Ad(attributes) => return attributes.iter().for_each(|(_, part)| part.visit(visitor)),
        };
        parts.iter().for_each(|part| part.visit(visitor));
    }

    /// Whether it is the `MY` of `MY.name`.
    pub fn is_my(&self) -> bool {
        matches!(self, Self::Attribute(scope) if scope.matches("MY"))
    }

    pub fn is_target(&self) -> bool {
        matches!(self, Self::Attribute(scope) if scope.matches("TARGET"))
    }

    /// Whether it is sure to have the same value in `ad` at any time.
    pub fn is_timeless_in(&self, ad: &dyn Attributes) -> bool {
        let mut is_timeless = true;
        self.visit(&mut |part| match part {
            Self::Call(name, _) => is_timeless &= !RESTLESS.split(' ').any(|own| name.matches(own)),
            Self::Attribute(name) | Self::Root(name) | Self::Select(_, name) => {
                is_timeless &= ad.get(name).map_or(!name.matches("CurrentTime"), is_plain_literal);
            }
            _ => {}
        });
        is_timeless
    }

    /// The attributes that it names in its own ad, in order, some perhaps twice.
    pub fn references(&self) -> Vec<&Name> {
        let mut names = Vec::new();
        self.visit(&mut |part| match part {
            Self::Attribute(name) | Self::Root(name) if !name.matches("MY") && !name.matches("TARGET") => {
                names.push(name)
            }
            Self::Select(from, name) if from.is_my() => names.push(name),
            _ => {}
        });
        names
    }
}
