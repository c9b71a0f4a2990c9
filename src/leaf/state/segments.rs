//! The files of a log, and the blocks in them.
//!
//! A segment starts with `SCOLLEAF` and the format's version. A block is its length, its kind, the CRC-32 of its content,
//! the CRC-32 of those three, and its content. Each of these numbers has 32 bits, the lowest byte first.

use std::io::{self, Read};

use prost::Message;

use super::{Appendix, Disk};

const MAGIC: &[u8; 8] = b"SCOLLEAF";
const VERSION: u32 = 1;
const HEAD_BYTES: usize = 16;
const MAX_BLOCK_BYTES: usize = 64 << 20;

/// What a block holds. The numbers are stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    AdsOpening = 1,
    Ads = 2,
    AdsMark = 3,
    Hours = 4,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("{0} is damaged")]
    Damaged(String),
    #[error("{0} is from a newer version, and is left as it is")]
    Newer(String),
    #[error("{0} cannot be read: {1}")]
    Failed(String, io::Error),
}

/// `ads` or `hours`.
#[derive(Clone, Copy)]
pub struct Log(pub &'static str);

impl Log {
    pub fn name(self, number: u64) -> String {
        format!("{}-{number:08}.log", self.0)
    }

    /// In order.
    pub fn numbers(self, disk: &dyn Disk) -> io::Result<Vec<u64>> {
        let number = |name: &String| name.strip_prefix(self.0)?.strip_prefix('-')?.strip_suffix(".log")?.parse().ok();
        let mut numbers: Vec<u64> = disk.list()?.iter().filter_map(number).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    /// After all that there are.
    pub fn create(self, disk: &dyn Disk) -> io::Result<Segment> {
        let number = self.numbers(disk)?.last().map_or(1, |last| last.saturating_add(1));
        let mut file = disk.create(&self.name(number))?;
        match file.append([MAGIC, &VERSION.to_le_bytes()]) {
            Ok(()) => Ok(Segment { file, number, bytes: 0 }),
            Err(error) => {
                drop(file);
                disk.remove(&self.name(number)).and(Err(error))
            }
        }
    }

    pub fn remove_before(self, disk: &dyn Disk, number: u64) -> io::Result<()> {
        self.numbers(disk)?.into_iter().filter(|&own| own < number).try_for_each(|own| disk.remove(&self.name(own)))
    }

    /// Hands each sound block to `take`, which returns None if it makes no sense. A block that was cut short is no damage.
    pub fn read(
        self,
        disk: &dyn Disk,
        number: u64,
        mut take: impl FnMut(Kind, &[u8]) -> Option<()>,
    ) -> Result<(), ReadError> {
        let name = || self.name(number);
        let (mut file, mut bytes) = (disk.read(&name()).map_err(|error| ReadError::Failed(name(), error))?, Vec::new());
        let mut next = |length: usize, bytes: &mut Vec<u8>| {
            bytes.clear();
            let read = file.by_ref().take(length as u64).read_to_end(bytes);
            read.map(|read| read == length).map_err(|error| ReadError::Failed(name(), error))
        };
        // A loss of power can leave zeros where the last writes were to go.
        let is_unwritten = |bytes: &[u8]| bytes.iter().all(|&byte| byte == 0);
        if !next(MAGIC.len() + 4, &mut bytes)? || is_unwritten(&bytes) {
            return Ok(());
        }
        match bytes.strip_prefix(MAGIC).and_then(<[u8]>::first_chunk).map(|version| u32::from_le_bytes(*version)) {
            Some(VERSION) => {}
            // A larger number is more likely damage.
            Some(2..256) => return Err(ReadError::Newer(name())),
            _ => return Err(ReadError::Damaged(name())),
        }
        while next(HEAD_BYTES, &mut bytes)? && !is_unwritten(&bytes) {
            let [length, kind, sum, own_sum] = std::array::from_fn(|at| u32::from_le_bytes(bytes.as_chunks().0[at]));
            let is_sound = own_sum == crc32fast::hash(&bytes[..HEAD_BYTES - 4]) && length as usize <= MAX_BLOCK_BYTES;
            let kinds = [Kind::AdsOpening, Kind::Ads, Kind::AdsMark, Kind::Hours];
            let kind = kinds
                .into_iter()
                .find(|&own| is_sound && own as u32 == kind)
                .ok_or_else(|| ReadError::Damaged(name()))?;
            if !next(length as usize, &mut bytes)? {
                break;
            } else if sum != crc32fast::hash(&bytes) || take(kind, &bytes).is_none() {
                return Err(ReadError::Damaged(name()));
            }
        }
        Ok(())
    }
}

/// One that is being written.
pub struct Segment {
    pub file: Box<dyn Appendix>,
    pub number: u64,
    pub bytes: usize,
}

impl Segment {
    pub fn append(&mut self, kind: Kind, content: &[u8]) -> io::Result<()> {
        let mut head = [content.len() as u32, kind as u32, crc32fast::hash(content), 0].map(u32::to_le_bytes);
        head[3] = crc32fast::hash(head[..3].as_flattened()).to_le_bytes();
        self.bytes += HEAD_BYTES + content.len();
        self.file.append([head.as_flattened(), content])
    }

    pub fn append_message(&mut self, kind: Kind, message: &impl Message) -> io::Result<()> {
        self.append(kind, &message.encode_to_vec())
    }
}
