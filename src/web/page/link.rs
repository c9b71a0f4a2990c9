//! All that the page shows is in its URL.

const DEFAULT_RANGE: &str = "24h";

#[derive(Clone)]
pub struct Link {
    pub pool: Option<String>,
    pub range: String,
    pub constraint: Option<String>,
}

impl Link {
    pub fn of(pairs: Vec<(String, String)>) -> Self {
        let given = |wanted| pairs.iter().rfind(|(name, _)| name == wanted).map(|(_, value)| value.clone());
        let pool = given("pool").filter(|pool| !pool.is_empty());
        Self { pool, range: given("range").unwrap_or(DEFAULT_RANGE.into()), constraint: given("constraint") }
    }

    /// All but the constraint.
    pub fn place(&self) -> impl Iterator<Item = (&str, &str)> {
        let range = (self.range != DEFAULT_RANGE).then_some(("range", self.range.as_str()));
        self.pool.as_deref().map(|pool| ("pool", pool)).into_iter().chain(range)
    }

    pub fn with_pool(&self, pool: Option<&str>) -> String {
        Self { pool: pool.map(String::from), range: self.range.clone(), constraint: None }.url()
    }

    pub fn with_range(&self, range: &str) -> String {
        Self { range: range.into(), ..self.clone() }.url()
    }

    /// Relative, so that the page works under any path of a proxy.
    fn url(&self) -> String {
        let constraint = self.constraint.as_deref().map(|constraint| ("constraint", constraint));
        let query =
            form_urlencoded::Serializer::new(String::new()).extend_pairs(self.place().chain(constraint)).finish();
        if query.is_empty() { "./".into() } else { format!("./?{query}") }
    }
}
