//! The shortest Huffman code for counted symbols, within JPEG's limits.

use crate::syntax::{Code, HuffmanSpec};

const MAX_LENGTH: usize = 16;

pub struct Table {
    /// How many codes have 1, 2, ... 16 bits.
    pub counts: [u8; MAX_LENGTH],
    /// Most frequent first.
    pub symbols: Vec<u8>,
}

impl Table {
    /// At least one symbol must occur.
    pub fn optimal(frequencies: &[u64; 256]) -> Self {
        let frequency = |symbol: &u8| frequencies[usize::from(*symbol)];
        let mut symbols: Vec<u8> = (0..=255).filter(|symbol| frequency(symbol) > 0).collect();
        symbols.sort_by_key(|symbol| std::cmp::Reverse(frequency(symbol)));

        // A symbol that never occurs takes the code of all ones, which is reserved.
        let weights = [0].into_iter().chain(symbols.iter().rev().map(frequency)).collect();
        let mut counts = count_depths(weights);
        limit_depth(&mut counts);
        if let Some(longest) = counts.iter_mut().rfind(|count| **count > 0) {
            *longest -= 1;
        }
        Self { counts: std::array::from_fn(|length| counts[length + 1]), symbols }
    }

    pub fn codes(&self) -> impl Iterator<Item = Code> {
        HuffmanSpec { counts: &self.counts, symbols: &self.symbols }.codes()
    }
}

/// How many leaves lie at each depth of the Huffman tree over ascending weights.
fn count_depths(mut weights: Vec<u64>) -> [u8; 256] {
    let leaves = weights.len();
    let mut parents = vec![0; 2 * leaves - 1];
    // Branches are made in ascending order too, so the lightest node heads one of two queues.
    let (mut leaf, mut branch) = (0, leaves);
    for parent in leaves..parents.len() {
        let mut sum = 0;
        for _ in 0..2 {
            let takes_leaf =
                leaf < leaves && (branch == parent || weights[leaf] <= weights[branch]);
            let head = if takes_leaf { &mut leaf } else { &mut branch };
            sum += weights[*head];
            parents[*head] = parent;
            *head += 1;
        }
        weights.push(sum);
    }
    let (mut depths, mut counts) = (vec![0; parents.len()], [0; 256]);
    for node in (0..parents.len() - 1).rev() {
        depths[node] = depths[parents[node]] + 1;
        counts[depths[node]] += u8::from(node < leaves);
    }
    counts
}

/// Takes pairs of leaves that lie too deep: one replaces their parent, and the other goes beside
/// the deepest leaf that has room below it.
fn limit_depth(counts: &mut [u8; 256]) {
    for depth in (MAX_LENGTH + 1..counts.len()).rev() {
        while counts[depth] > 0 {
            let host = counts[..depth - 1]
                .iter()
                .rposition(|&count| count > 0)
                .expect("a tree of so few leaves has a shallow one");
            counts[depth] -= 2;
            counts[depth - 1] += 1;
            counts[host] -= 1;
            counts[host + 1] += 2;
        }
    }
}
