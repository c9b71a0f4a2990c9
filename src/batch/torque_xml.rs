//! `pbsnodes -x`: `<Data>`, a `<Node>` for each, and in that an element for each field.

use quick_xml::Reader;
use quick_xml::events::Event;

use super::Ads;
use super::pbs::{Entry, add_node_entries};

const FIELD_DEPTH: usize = 3;

pub fn convert(text: &str, ads: &mut Ads) -> Result<(), String> {
    let (mut reader, mut entries, mut depth) = (Reader::from_str(text), Vec::<Entry>::new(), 0_usize);
    loop {
        let event = reader.read_event().map_err(|error| format!("its XML is damaged or cut short: {error}"))?;
        match event {
            Event::Start(tag) if depth + 1 == FIELD_DEPTH => {
                let key = tag.name().into_inner().to_ascii_lowercase();
                let value = reader
                    .read_text(tag.name())
                    .map_err(|error| format!("its XML is damaged or cut short: {error}"))?;
                let value = quick_xml::escape::unescape(&value).map_or_else(|_| value.to_string(), String::from);
                entries.last_mut().into_iter().for_each(|entry| drop(entry.fields.insert(key.clone(), value.clone())));
            }
            Event::Start(_) => {
                depth += 1;
                entries.extend((depth + 1 == FIELD_DEPTH).then(Entry::default));
            }
            Event::End(_) => depth = depth.saturating_sub(1),
            Event::Text(stray) if !stray.trim().is_empty() => return Err("there is text outside its XML".into()),
            Event::Eof if depth > 0 => return Err("cut short: it lacks </Data>".into()),
            Event::Eof => break,
            _ => {}
        }
    }
    for entry in &mut entries {
        entry.name =
            entry.fields.remove("name").ok_or("an element has no name; is it from pbsnodes -x?")?.trim().into();
    }
    add_node_entries(&entries, ads)
}
