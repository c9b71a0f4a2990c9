//! Metric definitions as `condor_gangliad` and `condor_metricd` read them, and the series that they give.

mod definition;
mod gauge;
mod series;
mod subjects;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use self::definition::Definition;
pub use self::gauge::Gauge;
use crate::base::files;
use crate::classad::parse_ads;

const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_DEFINITIONS: usize = 10_000;
/// Scripts, and what editors and package managers leave behind, as in HTCondor's `LOCAL_CONFIG_DIR_EXCLUDE_REGEXP`.
const PASSED_OVER: [&str; 9] = ["~", ".rpmsave", ".rpmnew", ".dpkg-old", ".dpkg-dist", ".cfsaved", ".pl", ".py", ".sh"];

fn is_passed_over(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('#') || PASSED_OVER.iter().any(|ending| name.ends_with(ending))
}

#[derive(Clone, Debug, Default)]
pub struct DefinitionFiles {
    pub directory: Option<PathBuf>,
    /// Definitions of a higher `Verbosity` are left out.
    pub verbosity: u32,
}

/// In the order in which they get room for their series.
pub struct Definitions {
    all: Vec<Definition>,
    /// What may be a mistake, though HTCondor would not mind it.
    pub doubts: Vec<String>,
}

impl DefinitionFiles {
    /// Our own definitions, and those of the directory.
    pub fn load(&self) -> Result<Definitions, String> {
        let mut definitions = Definitions { all: Vec::new(), doubts: Vec::new() };
        definitions.add(include_str!("built_in.ads"), "the built-in definitions", true, 0)?;
        let in_path = |path: &Path, error| format!("{}: {error}", path.display());
        if let Some(directory) = &self.directory {
            let mut paths = files::in_directory(directory).map_err(|error| in_path(directory, error))?;
            paths.retain(|path| !is_passed_over(path));
            definitions.doubts.extend(paths.is_empty().then(|| format!("{} has no files", directory.display())));
            for path in paths {
                let text = files::read_text(&path, MAX_FILE_BYTES).map_err(|error| in_path(&path, error))?;
                // A comment ends only at a line feed.
                let text = text.replace("\r\n", "\n").replace('\r', "\n");
                definitions.add(&text, &path.display().to_string(), false, self.verbosity)?;
            }
        }
        Ok(definitions)
    }
}

impl Definitions {
    fn add(&mut self, text: &str, file: &str, is_built_in: bool, verbosity: u32) -> Result<(), String> {
        let at = |position: usize, message: &str| {
            let line = 1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..position.min(text.len())]).count();
            format!("{file}, line {line}: {message}")
        };
        for (start, ad) in parse_ads(text.as_bytes()).map_err(|error| at(error.position, &error.message))? {
            let definition = Definition::new(&ad, is_built_in).map_err(|cause| at(start, &cause))?;
            if self.all.len() >= MAX_DEFINITIONS {
                return Err(at(start, &format!("that is over the limit of {MAX_DEFINITIONS} definitions")));
            } else if definition.verbosity <= f64::from(verbosity) {
                self.doubts.extend(definition::doubts(&ad).map(|doubt| at(start, &doubt)));
                self.all.push(definition);
            }
        }
        // A series for each slot must not crowd out those of the whole pool.
        self.all.sort_by_key(|own| (!own.is_built_in, own.aggregate.is_none(), own.is_about_machines()));
        Ok(())
    }
}
