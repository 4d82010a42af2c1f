//! The points that mark the parts of each object, such as a person's joints.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

/// What a dataset's key points stand for. It is empty if there are none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skeleton {
    pub names: Vec<String>,
    /// For each point, the one that it becomes in a mirror.
    pub flips: Vec<usize>,
}

impl Skeleton {
    /// Two points swap in a mirror if their names differ only in the side.
    pub fn named(names: Vec<String>) -> Self {
        let lower = Vec::from_iter(names.iter().map(|name| name.to_lowercase()));
        let places: HashMap<&str, usize> = lower.iter().map(|it| &**it).zip(0..).collect();
        let mut flips = Vec::from_iter(0..names.len());
        for (left, name) in lower.iter().enumerate() {
            let right = right_names(name).find_map(|name| places.get(&*name).copied());
            if let Some(right) = right.filter(|&it| flips[it] == it && flips[left] == left) {
                flips.swap(left, right);
            }
        }
        Self { names, flips }
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }
}

/// What the name may be on the right, if it is on the left: `left_eye`, `L_Eye`, `lwrist`, `eyeL`.
fn right_names(name: &str) -> impl Iterator<Item = String> {
    let is_at_edge = |&(at, _): &(usize, &str)| {
        !name[..at].ends_with(char::is_alphabetic)
            || !name[at + 1..].starts_with(char::is_alphabetic)
    };
    let letters = name.match_indices('l').filter(is_at_edge);
    let by_word = name.contains("left").then(|| name.replace("left", "right"));
    by_word.into_iter().chain(letters.map(|(at, _)| format!("{}r{}", &name[..at], &name[at + 1..])))
}

#[derive(Clone, Debug, Default)]
pub struct Keypoints<'a> {
    /// The x, y and COCO's visibility of each point of each object. One that is not known is all 0.
    pub points: Vec<[f64; 3]>,
    /// As in a [`Skeleton`], so it has an item for each point of one object.
    pub flips: Vec<usize>,
    /// Empty where they are not known.
    pub names: Vec<&'a [u8]>,
}

impl Keypoints<'_> {
    pub fn of_objects(&self) -> std::slice::ChunksExact<'_, [f64; 3]> {
        self.points.chunks_exact(self.flips.len().max(1))
    }

    pub(super) fn filtered(&self, is_kept: &[bool]) -> Self {
        let kept = self.of_objects().zip(is_kept).filter(|(_, is_kept)| **is_kept);
        let points = kept.flat_map(|(points, _)| points).copied().collect();
        Self { points, flips: self.flips.clone(), names: self.names.clone() }
    }

    /// Gives each point the place of its mirror image.
    pub fn swap_sides(&mut self) {
        let swapped = self.of_objects().flat_map(|it| self.flips.iter().map(|&at| it[at]));
        self.points = swapped.collect();
    }
}

/// One object's x, y and visibility in turn, as the bytes that a listing keeps.
pub fn pack_points(numbers: &[f64]) -> Vec<u8> {
    numbers.iter().flat_map(|&number| (number as f32).to_le_bytes()).collect()
}

pub fn unpack_points(bytes: &[u8]) -> impl Iterator<Item = [f64; 3]> {
    let points = bytes.as_chunks().0.as_chunks::<3>().0;
    points.iter().map(|point| point.map(|number| f32::from_le_bytes(number).into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sides_are_paired_however_they_are_spelled() {
        let names = "nose left_eye right_eye R_Ear L_Ear lwrist rwrist hipL hipR tail cleft";
        let skeleton = Skeleton::named(names.split(' ').map(String::from).collect());
        assert_eq!(skeleton.flips, [0, 2, 1, 4, 3, 6, 5, 8, 7, 9, 10]);
    }
}
