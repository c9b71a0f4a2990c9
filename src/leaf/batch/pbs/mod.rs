//! The nodes, queues and jobs of Torque and PBS Pro.

mod entry;
mod holders;
mod jobs;
mod nodes;
mod text;
mod xml;

pub use self::entry::{Entry, EntryKind};
pub use self::jobs::JobLists;
pub use self::nodes::NodeLists;
pub use self::text::{read_text, starts_entry};
pub use self::xml::read_xml;

const PRO: &str = "PBS";
const TORQUE: &str = "Torque";

#[derive(Default)]
pub struct Lists {
    pub nodes: NodeLists,
    pub jobs: JobLists,
}
