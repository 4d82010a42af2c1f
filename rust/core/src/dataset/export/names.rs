//! File and folder names made from stored text, which may hold anything.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_128;

/// File systems allow 255 bytes, and a name may still gain a number and an extension.
const MAX_STEM_LEN: usize = 200;
const WINDOWS_DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "conin$", "conout$"];

/// One visible path component that is valid on every platform. It is never `..`, and holds no
/// separator.
pub fn safe_component(text: &str) -> String {
    let is_unsafe = |it: char| it.is_control() || r#"/\:*?"<>|"#.contains(it);
    let mut name = text.replace(is_unsafe, "_");
    let end = (0..=MAX_STEM_LEN.min(name.len())).rfind(|&end| name.is_char_boundary(end));
    name.truncate(end.unwrap_or(0));
    if name.starts_with('.') {
        name.replace_range(..1, "_");
    }
    if name.is_empty() || name.ends_with(['.', ' ']) {
        name.push('_');
    }
    if is_windows_device(&name) {
        name.insert(0, '_');
    }
    name
}

fn is_windows_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_lowercase();
    let port = stem.strip_prefix("com").or(stem.strip_prefix("lpt"));
    WINDOWS_DEVICES.contains(&&*stem)
        || port.is_some_and(|rest| matches!(rest.as_bytes(), [b'0'..=b'9']))
}

/// The names that are in use. Case is ignored, as some file systems do.
#[derive(Default)]
pub struct TakenNames {
    /// By the hash of a name, the last number that was added to it.
    numbers: HashMap<u128, u32>,
}

impl TakenNames {
    /// Takes `wanted`, or the first free one of `wanted-2`, `wanted-3` and so on.
    pub fn take(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.numbers.contains_key(&key(&name)) {
            let number = self.numbers.entry(key(wanted)).and_modify(|it| *it += 1).or_insert(2);
            name = format!("{wanted}-{number}");
        }
        self.numbers.insert(key(&name), 1);
        name
    }

    /// As [`Self::take`], for files that lie beside folders: their whole names must be free too.
    pub fn take_stem(&mut self, wanted: &str, extensions: &[&str]) -> String {
        loop {
            let stem = self.take(wanted);
            let keys = extensions.iter().map(|extension| key(&format!("{stem}.{extension}")));
            if !keys.clone().any(|key| self.numbers.contains_key(&key)) {
                self.numbers.extend(keys.map(|key| (key, 1)));
                return stem;
            }
        }
    }
}

fn key(name: &str) -> u128 {
    xxh3_128(name.to_lowercase().as_bytes())
}
