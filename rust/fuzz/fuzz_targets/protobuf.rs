//! Any bytes parse or are refused, and what parses survives being encoded again.
#![no_main]

use fastrec_core::proto::{Example, Feature, Kind, Malformed, Values, encode_sequence_example};

fn canonical(feature: &Feature<'_>) -> Result<Vec<u8>, Malformed> {
    let (strings, floats, integers) = (feature.bytes()?, feature.floats()?, feature.int64s()?);
    let values = match feature.kind() {
        Some(Kind::Bytes) => Values::ByteStrings(&strings),
        Some(Kind::Float) => Values::Floats(&floats),
        Some(Kind::Int64) => Values::Int64s(&integers),
        None => Values::Encoded(&[]),
    };
    Ok(values.to_message())
}

type Content<'a> = (Vec<(&'a str, Vec<u8>)>, Vec<(&'a str, Vec<Vec<u8>>)>);

fn content(record: &[u8]) -> Result<Content<'_>, Malformed> {
    let example = Example::parse(record)?;
    let (mut context, mut lists) = Content::default();
    for (key, feature) in &example.features {
        context.push((key, canonical(feature)?));
    }
    for (key, steps) in &example.feature_lists {
        lists.push((key, steps.iter().map(canonical).collect::<Result<_, _>>()?));
    }
    Ok((context, lists))
}

libfuzzer_sys::fuzz_target!(|record: &[u8]| {
    let Ok(parsed) = content(record) else { return };
    let mut context: Vec<_> =
        parsed.0.iter().map(|(key, feature)| (*key, Values::Encoded(feature))).collect();
    let steps: Vec<Vec<_>> = (parsed.1.iter())
        .map(|(_, steps)| steps.iter().map(|step| Values::Encoded(step)).collect())
        .collect();
    let mut lists: Vec<_> =
        parsed.1.iter().zip(&steps).map(|((key, _), steps)| (*key, &steps[..])).collect();
    let mut again = Vec::new();
    encode_sequence_example(&mut context, &mut lists, &mut again);
    assert_eq!(content(&again), Ok(parsed));
});
