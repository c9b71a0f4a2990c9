//! The output of other batch systems, turned into ads. Knows nothing of where it comes from or goes.

mod ads;
mod glue;
mod json;
mod node;
mod pbs;
mod pbs_text;
mod recognise;
mod slurm;
mod slurm_text;
mod torque_xml;

use std::io::{Chain, Cursor, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use self::ads::Ads;
use crate::classad::AdText;
use crate::classad::read::{AdOrFlaw, AdReader, PassedOver, ReadError};

/// Enough to get past the comments of `ldapsearch`.
const HEAD_BYTES: u64 = 8 << 10;
/// These listings are read whole.
const MAX_LISTING_BYTES: u64 = 512 << 20;

/// What was counted although it was not understood.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Oddities {
    pub count: u64,
    pub first: Option<String>,
}

type Rewound<R> = Chain<Cursor<Vec<u8>>, DecodeReaderBytes<R, Vec<u8>>>;

enum Content<R> {
    Condor(Box<AdReader<Rewound<R>>>),
    Converted(std::vec::IntoIter<AdText>, AdText),
}

/// The ads in any system's output, which is recognised from its content.
pub struct Listing<R> {
    content: Content<R>,
    oddities: Oddities,
}

impl<R: Read> Listing<R> {
    pub fn new(source: R, now: jiff::Timestamp) -> Result<Self, ReadError> {
        let mut source = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
        let mut bytes = Vec::new();
        source.by_ref().take(HEAD_BYTES).read_to_end(&mut bytes)?;
        let Some(convert) = recognise::converter(&String::from_utf8_lossy(&bytes)) else {
            let reader = AdReader::new(Cursor::new(bytes).chain(source))?;
            return Ok(Self { content: Content::Condor(Box::new(reader)), oddities: Oddities::default() });
        };
        if source.take(MAX_LISTING_BYTES).read_to_end(&mut bytes)? as u64 == MAX_LISTING_BYTES {
            return Err(ReadError::Unusable(format!("it is over the limit of {} MiB", MAX_LISTING_BYTES >> 20)));
        }
        let mut ads = Ads::new(now);
        convert(String::from_utf8_lossy(&bytes).trim_start(), &mut ads).map_err(ReadError::Unusable)?;
        Ok(Self { content: Content::Converted(ads.all.into_iter(), AdText::default()), oddities: ads.oddities })
    }

    /// In what has been read so far.
    pub fn oddities(&self) -> Oddities {
        match &self.content {
            Content::Condor(reader) => {
                let PassedOver { lines, first_line } = reader.passed_over;
                let first = first_line.map(|line| format!("line {line} is no part of a listing, and was passed over"));
                Oddities { count: first.as_ref().map_or(0, |_| lines), first }
            }
            Content::Converted(..) => self.oddities.clone(),
        }
    }

    /// Whether what has been read can say that there are no ads, as opposed to saying nothing.
    pub fn is_definite(&self) -> bool {
        if let Content::Condor(reader) = &self.content { reader.has_brackets() } else { true }
    }

    pub fn next_ad(&mut self) -> Result<Option<AdOrFlaw<'_>>, ReadError> {
        match &mut self.content {
            Content::Condor(reader) => reader.next_ad(),
            Content::Converted(rest, current) => Ok(rest.next().map(|ad| {
                *current = ad;
                Ok(&*current)
            })),
        }
    }
}

/// Every tool ends its last line, so a text that does not was cut.
fn check_ending(text: &str) -> Result<(), String> {
    let is_whole = text.trim_end_matches([' ', '\t']).ends_with('\n');
    match text.contains('\r') && !text.contains('\n') {
        true => Err(ReadError::OldLineEnds.to_string()),
        false => is_whole
            .then_some(())
            .ok_or_else(|| "cut short: its last line has no line end; if it is whole, add one".into()),
    }
}

/// Text from a listing, for a message.
fn quoted(text: &str) -> String {
    format!("{:?}", &text[..text.floor_char_boundary(64)])
}
