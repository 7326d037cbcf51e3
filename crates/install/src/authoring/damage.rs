//! Makes damaged copies of a fixture. The same seed always gives the same copies.

const COPIES_PER_ROUND: usize = 3;
const MAX_MUTATED_BYTES: usize = 8;
const MAX_RANDOM_BYTES: usize = 4096;

pub(super) struct DamagedCopy {
    /// `truncated`, `mutated` or `random`.
    pub(super) kind: &'static str,
    pub(super) bytes: Vec<u8>,
}

/// Yields one copy of each kind for each round. The very first copy is empty.
pub(super) fn damaged_copies(
    fixture: &[u8],
    seed: u64,
    rounds: usize,
) -> impl Iterator<Item = DamagedCopy> {
    let mut random = Random(seed);
    (0..rounds.saturating_mul(COPIES_PER_ROUND)).map(move |index| match index % COPIES_PER_ROUND {
        0 => {
            let length = if index == 0 { 0 } else { random.below(fixture.len()) };
            DamagedCopy { kind: "truncated", bytes: fixture[..length].to_vec() }
        }
        1 => DamagedCopy { kind: "mutated", bytes: mutate(fixture, &mut random) },
        _ => DamagedCopy { kind: "random", bytes: random_bytes(&mut random) },
    })
}

/// Overwrites a few bytes, mostly with the extreme values that parsers tend to mishandle.
fn mutate(fixture: &[u8], random: &mut Random) -> Vec<u8> {
    let mut mutated = fixture.to_vec();
    let count = 1 + random.below(MAX_MUTATED_BYTES);
    for _ in 0..count {
        let position = random.below(fixture.len());
        let values = [0, 0xFF, 0x7F, random.byte()];
        let value = values[random.below(values.len())];
        // An empty fixture has no byte to overwrite.
        if let Some(byte) = mutated.get_mut(position) {
            *byte = value;
        }
    }
    mutated
}

fn random_bytes(random: &mut Random) -> Vec<u8> {
    let length = random.below(MAX_RANDOM_BYTES);
    (0..length).map(|_| random.byte()).collect()
}

/// A linear congruential generator, with Knuth's constants.
struct Random(u64);

impl Random {
    /// Returns a number below `bound`, or 0 if `bound` is 0.
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound.max(1)
    }

    fn byte(&mut self) -> u8 {
        self.below(256) as u8
    }
}
