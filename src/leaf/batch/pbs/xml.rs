//! `pbsnodes -x`: `<Data>`, a `<Node>` for each, and in that an element for each field.

use std::io::Read;

use quick_xml::Reader;
use quick_xml::events::Event;

use super::{Entry, EntryKind, Lists};
use crate::classad::read::Input;
use crate::leaf::batch::document::{Document, ItemSize};
use crate::leaf::batch::harvest::Harvest;
use crate::leaf::batch::lines::plain;

const NODE_DEPTH: usize = 2;

pub fn read_xml(input: &mut Input<impl Read>, harvest: &mut Harvest<'_, Lists>) -> Result<(), String> {
    *harvest.has_node_list = true;
    let item_size = ItemSize::default();
    let mut reader = Reader::from_reader(Document::new(input, &item_size));
    (reader.config_mut().expand_empty_elements, reader.config_mut().allow_dangling_amp) = (true, true);
    let (mut buffer, mut depth, mut key) = (Vec::new(), 0, String::new());
    let mut entry = Entry::new(EntryKind::Node, String::new());
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer);
        match event.map_err(|error| format!("its XML is damaged or cut short: {error}"))? {
            Event::Start(tag) => {
                if depth == NODE_DEPTH {
                    key = tag.name().into_inner().to_ascii_lowercase();
                    entry.fields.remove(&key);
                    entry.append(&key, "")?;
                }
                depth += 1;
            }
            Event::End(_) if depth <= 1 => return Ok(()),
            Event::End(_) => {
                if depth == NODE_DEPTH {
                    let name = entry.fields.remove("name").ok_or("an element has no name; is it from pbsnodes -x?")?;
                    entry.name = name.trim().into();
                    std::mem::replace(&mut entry, Entry::new(EntryKind::Node, String::new())).add_to(harvest)?;
                    item_size.reset();
                }
                depth -= 1;
            }
            Event::Text(text) if depth > NODE_DEPTH => entry.append(&key, &plain(text.as_bytes()))?,
            Event::CData(text) if depth > NODE_DEPTH => entry.append(&key, &plain(text.as_bytes()))?,
            Event::GeneralRef(name) if depth > NODE_DEPTH => {
                let written = format!("&{};", &*name);
                entry.append(
                    &key,
                    &plain(quick_xml::escape::unescape(&written).as_deref().unwrap_or(&written).as_bytes()),
                )?;
            }
            Event::Text(stray) if !plain(stray.as_bytes()).trim().is_empty() => {
                return Err("there is text between the elements of its XML".into());
            }
            Event::Eof => return Err("cut short: it lacks </Data>".into()),
            _ => {}
        }
    }
}
