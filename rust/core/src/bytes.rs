//! Numbers and text from byte slices.

/// Removes the first `N` bytes, if there are as many.
pub fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (&taken, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(taken)
}

/// Text in which bytes that are not UTF-8 stay visible, and distinct, as `\xff`.
pub fn escaped_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn invalid_text_is_escaped() {
        assert_eq!(escaped_text(b"caf\xc3\xa9 caf\xe9"), "café caf\\xe9");
    }
}
