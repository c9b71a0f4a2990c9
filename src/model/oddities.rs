//! What a source has counted although it was not understood.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Oddities {
    pub count: u64,
    pub first: Option<String>,
}

impl Oddities {
    pub fn note(&mut self, oddity: String) {
        self.count += 1;
        self.first.get_or_insert(oddity);
    }
}
