//! Events as lines of JSON, which read back as the same events under any settings.

use std::io::{self, Write};

use crate::model::{Event, IdView, VertexId};

/// Writes one line. Ids are strings and times are RFC 3339, so no reader has to guess.
pub(crate) fn write_event(event: &Event, out: &mut impl Write) -> io::Result<()> {
    match event {
        Event::AddEdge { src, dst, weight, .. } => {
            write_id(r#"{"src":"#, src, out)?;
            write_id(r#","dst":"#, dst, out)?;
            if let Some(weight) = weight {
                out.write_all(br#","weight":"#)?;
                serde_json::to_writer(&mut *out, weight)?;
            }
        }
        Event::RemoveEdge { src, dst, .. } => {
            write_id(r#"{"op":"remove_edge","src":"#, src, out)?;
            write_id(r#","dst":"#, dst, out)?;
        }
        Event::AddVertex { id, attrs, .. } => {
            write_id(r#"{"op":"add_vertex","id":"#, id, out)?;
            if let Some(attrs) = attrs {
                // JSON can hold a bare line break only between tokens, where it means nothing.
                write!(out, r#","attrs":{}"#, attrs.get().replace(['\n', '\r'], ""))?;
            }
        }
        Event::RemoveVertex { id, .. } => write_id(r#"{"op":"remove_vertex","id":"#, id, out)?,
        Event::Watermark { .. } => out.write_all(br#"{"op":"watermark""#)?,
    }
    match event.time() {
        Some(time) => writeln!(out, r#","time":"{time}"}}"#),
        None => out.write_all(b"}\n"),
    }
}

fn write_id(before: &str, id: &VertexId, out: &mut impl Write) -> io::Result<()> {
    out.write_all(before.as_bytes())?;
    match id.view() {
        IdView::Int(number) => {
            out.write_all(b"\"")?;
            out.write_all(itoa::Buffer::new().format(number).as_bytes())?;
            out.write_all(b"\"")
        }
        IdView::Text(text) => Ok(serde_json::to_writer(out, text)?),
    }
}
