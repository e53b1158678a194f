//! A strict scanner for the edges that programs write: the usual keys, no escapes, no nesting.
//!
//! Invariant: it gives the event that the general path would, or gives up and leaves the record to
//! that path. So it never reports an error.

use crate::input::digits::{Id, integer, stop};
use crate::input::sink::{Op, Sink};
use crate::input::{Context, time, weight};
use crate::model::{Event, Time};

/// Reads records from the front of `text`. Returns their length, and how many lines they end.
pub(super) fn read(text: &str, sink: &Sink, events: &mut Vec<Event>) -> (usize, usize) {
    let mut scanner = Scanner { text, at: 0, context: &sink.context };
    let (mut length, mut lines) = (0, 0);
    // An integer id has at most 20 digits, which saves checking each.
    if sink.context.limits.id_bytes < 20 || sink.context.limits.json_depth == 0 {
        return (0, 0);
    }
    while scanner.record(events).is_some() {
        if scanner.eat(b"\n") || scanner.eat(b"\r\n") {
            lines += 1;
        } else if scanner.eat(b",") {
            scanner.eat(b" ");
        }
        length = scanner.at;
    }
    (length, lines)
}

struct Scanner<'a> {
    text: &'a str,
    at: usize,
    context: &'a Context,
}

impl<'a> Scanner<'a> {
    #[inline(always)]
    fn record(&mut self, events: &mut Vec<Event>) -> Option<()> {
        let start = self.at;
        let (mut src, mut dst, mut time, mut weight, mut op) = (None, None, None, None, None);
        self.eat(b"{").then_some(())?;
        loop {
            if src.is_none() && self.key(b"\"src\":") {
                src = Some(self.id()?);
            } else if dst.is_none() && self.key(b"\"dst\":") {
                dst = Some(self.id()?);
            } else if time.is_none() && self.key(b"\"time\":") {
                time = Some(self.time().filter(|time| *time <= self.context.latest)?);
            } else if weight.is_none() && self.key(b"\"weight\":") {
                weight = Some(weight::plain(self.number()?)?);
            } else if op.is_none() && self.key(b"\"op\":") {
                op = Some(Op::exact(self.string()?).filter(|op| op.is_on_edge())?);
            } else {
                return None;
            }
            if !self.eat(b",") {
                break;
            }
            self.eat(b" ");
        }
        (self.eat(b"}") && self.at - start <= self.context.limits.record_bytes).then_some(())?;
        events.push(op.unwrap_or_default().edge(src?.into(), dst?.into(), time, weight));
        Some(())
    }

    #[inline(always)]
    fn eat<const N: usize>(&mut self, expected: &[u8; N]) -> bool {
        let found = self.text.as_bytes().get(self.at..self.at + N) == Some(expected);
        if found {
            self.at += N;
        }
        found
    }

    #[inline(always)]
    fn key<const N: usize>(&mut self, key: &[u8; N]) -> bool {
        let found = self.eat(key);
        if found {
            self.eat(b" ");
        }
        found
    }

    #[inline(always)]
    fn id(&mut self) -> Option<Id<'a>> {
        let bytes = self.text.as_bytes();
        let quoted = usize::from(bytes.get(self.at) == Some(&b'"'));
        if bytes.get(self.at + quoted)?.is_ascii_digit()
            && let Some((number, end)) = integer(bytes, self.at + quoted)
            && (quoted == 0 || bytes.get(end) == Some(&b'"'))
        {
            self.at = end + quoted;
            return Some(Id::Integer(number));
        }
        let text = self.string()?;
        (1..=self.context.limits.id_bytes).contains(&text.len()).then_some(Id::Text(text))
    }

    #[inline(always)]
    fn time(&mut self) -> Option<Time> {
        let bytes = self.text.as_bytes();
        if bytes.get(self.at) == Some(&b'"') {
            return time::rfc3339(self.string()?);
        }
        match integer(bytes, self.at) {
            Some((count, end)) if matches!(bytes.get(end), Some(b',' | b'}')) => {
                self.at = end;
                time::from_integer(count, self.context.time_unit)
            }
            _ => time::parse(self.number()?, self.context.time_unit, None).ok(),
        }
    }

    #[inline(always)]
    fn string(&mut self) -> Option<&'a str> {
        self.eat(b"\"").then_some(())?;
        let start = self.at;
        self.at = stop(self.text.as_bytes(), start, b'"', b'\\');
        let text = self.text.get(start..self.at)?;
        self.eat(b"\"").then_some(text)
    }

    /// A JSON number without an exponent.
    #[inline(always)]
    fn number(&mut self) -> Option<&'a str> {
        let (bytes, start) = (self.text.as_bytes(), self.at);
        self.eat(b"-");
        (_, self.at) = integer(bytes, self.at)?;
        if self.eat(b".") {
            let digits = bytes[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            self.at += Some(digits).filter(|digits| *digits > 0)?;
        }
        self.text.get(start..self.at)
    }
}
