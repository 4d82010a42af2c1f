//! Huffman codes as deflate writes them.

/// The first bit to be written is the lowest.
#[derive(Clone, Copy, Default)]
pub struct Code {
    pub bits: u32,
    pub len: u32,
}

/// A complete canonical code for the symbols that occur, with none longer than `longest`.
pub fn huffman_code(counts: &[u32], longest: u32) -> Vec<Code> {
    let mut leaves: Vec<_> = counts.iter().copied().zip(0..).collect();
    leaves.sort_unstable();
    // A code of one symbol is incomplete, which some readers refuse.
    let unused = leaves.iter().take_while(|(count, _)| *count == 0).count();
    let leaves: &[(u32, usize)] = &leaves[unused.min(leaves.len() - 2)..];
    // Evening the counts out makes the tree shallower.
    let evened =
        |shift: u32| depths(leaves.iter().map(|(count, _)| (count >> shift).max(1)).collect());
    let fits = |lens: &Vec<u32>| lens.iter().all(|&len| len <= longest);
    let lens = (0..32).map(evened).find(fits).expect("equal counts give a balanced tree");
    let mut in_order: Vec<_> =
        lens.into_iter().zip(leaves.iter().map(|&(_, symbol)| symbol)).collect();
    in_order.sort_unstable();
    let (mut codes, mut next) = (vec![Code::default(); counts.len()], 0u32);
    for (len, symbol) in in_order {
        codes[symbol] = Code { bits: next.reverse_bits(), len };
        next = next.wrapping_add(1 << (32 - len));
    }
    codes
}

/// The depth of each leaf in a Huffman tree. `weights` rise, and the inner nodes follow them.
fn depths(mut weights: Vec<u32>) -> Vec<u32> {
    let leaves = weights.len();
    let mut parents = vec![0; 2 * leaves - 1];
    let (mut leaf, mut inner) = (0, leaves);
    for node in leaves..parents.len() {
        let mut weight = 0;
        for _ in 0..2 {
            let is_leaf = leaf < leaves && (inner == node || weights[leaf] <= weights[inner]);
            let lightest = if is_leaf { &mut leaf } else { &mut inner };
            (parents[*lightest], weight) = (node, weight + weights[*lightest]);
            *lightest += 1;
        }
        weights.push(weight);
    }
    let mut depths = vec![0; parents.len()];
    (0..parents.len() - 1).rev().for_each(|node| depths[node] = depths[parents[node]] + 1);
    depths.truncate(leaves);
    depths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_that_would_make_a_deep_tree_give_a_complete_code_within_the_limit() {
        let counts: Vec<u32> = (0..19).map(|symbol| 1 << symbol).collect();
        for longest in [7, 15] {
            let codes = huffman_code(&counts, longest);
            assert!(codes.iter().all(|code| (1..=longest).contains(&code.len)));
            assert_eq!(codes.iter().map(|code| 1 << (15 - code.len)).sum::<u32>(), 1 << 15);
        }
    }
}
