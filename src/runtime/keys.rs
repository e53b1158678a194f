//! The idempotency keys of a graph's latest batches, those still in flight included.

use std::collections::VecDeque;

use foldhash::HashMap;

use crate::store::Key;

/// How many applied keys a graph remembers.
const KEPT: usize = 100_000;

#[derive(Default)]
pub(super) struct Keys {
    /// By rising `seq`.
    order: VecDeque<(Key, u64)>,
    seq_by_name: HashMap<[u8; 16], u64>,
}

impl Keys {
    /// The earlier use of this key's name, and its commit.
    pub(super) fn find(&self, key: &Key) -> Option<(Key, u64)> {
        let seq = self.seq_by_name.get(&key.name)?;
        let index = self.order.binary_search_by_key(seq, |&(_, seq)| seq).ok()?;
        Some(self.order[index])
    }

    pub(super) fn push(&mut self, key: Key, seq: u64) {
        self.order.push_back((key, seq));
        self.seq_by_name.insert(key.name, seq);
    }

    /// Forgets the oldest. Keys in flight push none out, since they may yet be taken back.
    pub(super) fn trim(&mut self, applied: u64) {
        while self.order.get(KEPT).is_some_and(|&(_, seq)| seq <= applied)
            && let Some((key, _)) = self.order.pop_front()
        {
            self.seq_by_name.remove(&key.name);
        }
    }

    /// Takes back the keys of the commits after `seq`.
    pub(super) fn roll_back(&mut self, seq: u64) {
        while let Some((key, _)) = self.order.pop_back_if(|(_, commit)| *commit > seq) {
            self.seq_by_name.remove(&key.name);
        }
    }

    pub(super) fn up_to(&self, seq: u64) -> Vec<(Key, u64)> {
        self.order.iter().copied().take_while(|&(_, commit)| commit <= seq).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(number: u64) -> Key {
        Key { name: u128::from(number).to_le_bytes(), body: [0; 16] }
    }

    #[test]
    fn a_key_is_forgotten_only_when_enough_later_ones_have_applied() {
        let mut keys = Keys::default();
        let last = KEPT as u64 + 2;
        (1..=last).for_each(|seq| keys.push(key(seq), seq));
        keys.trim(last - 1);
        assert_eq!((keys.find(&key(1)), keys.find(&key(2))), (None, Some((key(2), 2))));
        keys.roll_back(last - 1);
        assert_eq!(keys.find(&key(last)), None);
        assert_eq!(keys.up_to(last).len(), KEPT);
    }
}
