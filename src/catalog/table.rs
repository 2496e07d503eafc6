//! A list of byte records that is searched where it lies, so that start-up relocates and decodes nothing.
//!
//! The layout is a count, the offset of each record and of the end, then the records. Numbers are little-endian `u32`.

const NUMBER: usize = size_of::<u32>();

#[derive(Clone, Copy)]
pub struct Table(pub &'static [u8]);

impl Table {
    pub const fn count(self) -> usize {
        match self.0.first_chunk() {
            Some(bytes) => u32::from_le_bytes(*bytes) as usize,
            None => 0,
        }
    }

    pub fn record(self, index: usize) -> Option<&'static [u8]> {
        let offset = |slot: usize| Some(split_number(self.0.get((slot + 1) * NUMBER..)?)?.0);
        if index < self.count() { self.0.get(offset(index)?..offset(index + 1)?) } else { None }
    }

    /// The value under `key`, in a sorted table of `key_record`s.
    pub fn find(self, key: &str) -> Option<usize> {
        self.value_if(self.position(key)?, key)
    }

    /// The value of record `index`, if that has this key.
    pub fn value_if(self, index: usize, key: &str) -> Option<usize> {
        split_number(self.record(index)?).filter(|(_, found)| *found == key.as_bytes()).map(|(value, _)| value)
    }

    pub fn position(self, key: &str) -> Option<usize> {
        let (mut low, mut high) = (0, self.count());
        while low < high {
            let middle = low.midpoint(high);
            let (_, found) = split_number(self.record(middle)?)?;
            match found.iter().cmp(key.as_bytes()) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Greater => high = middle,
                std::cmp::Ordering::Equal => return Some(middle),
            }
        }
        None
    }

    /// The keys and values of a table of `key_record`s.
    pub fn pairs(self) -> impl Iterator<Item = (&'static str, usize)> {
        (0..self.count()).filter_map(move |index| {
            let (value, key) = split_number(self.record(index)?)?;
            Some((str::from_utf8(key).ok()?, value))
        })
    }
}

fn split_number(bytes: &[u8]) -> Option<(usize, &[u8])> {
    bytes.split_first_chunk().map(|(number, rest)| (u32::from_le_bytes(*number) as usize, rest))
}

#[allow(dead_code, reason = "only build.rs writes tables")]
pub fn key_record(key: &str, value: usize) -> Vec<u8> {
    [&(value as u32).to_le_bytes(), key.as_bytes()].concat()
}

#[allow(dead_code, reason = "only build.rs writes tables")]
pub fn encode(records: &[Vec<u8>]) -> Vec<u8> {
    let mut numbers = vec![records.len()];
    let mut offset = (records.len() + 2) * NUMBER;
    for record in records {
        numbers.push(offset);
        offset += record.len();
    }
    numbers.push(offset);
    numbers.into_iter().flat_map(|number| (number as u32).to_le_bytes()).chain(records.concat()).collect()
}
