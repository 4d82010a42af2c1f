//! Any bytes, as a log or as its events, are read or refused in memory that their size bounds.
#![no_main]

use fastrec_core::events::{Run, Series, Wanted};
use fastrec_core::proto::wire::{Field, put_field};
use fastrec_core::record::{Frame, Scanner};

fn check_columns<T>(series: &Series<T>) {
    assert_eq!(series.step.len(), series.value.len());
    assert_eq!(series.step.len(), series.wall_time.len());
}

fn read(bytes: &[u8], wanted: Wanted) -> Run {
    let mut run = Run::new(wanted);
    let mut scanner = Scanner::new(bytes);
    while let Ok(Some(frame)) = scanner.next_frame() {
        if let Frame::Record { payload, .. } = frame {
            let _ = run.add_event(payload);
        }
    }
    // Mutation rarely keeps a checksum valid, so the bytes also serve unframed: as events, and as
    // the tensor of each plugin.
    for event in bytes.split(|&byte| byte == 0xfe) {
        let _ = run.add_event(event);
    }
    for plugin in ["scalars", "images", "histograms", "text", "graph_run_metadata"] {
        let metadata = field(9, &field(1, &field(1, plugin.as_bytes())));
        let value = [field(1, plugin.as_bytes()), field(8, bytes), metadata].concat();
        let _ = run.add_event(&field(5, &field(1, &value)));
    }
    run
}

fn field(number: u32, bytes: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    put_field(&mut out, number, Field::Bytes(bytes));
    out
}

fn scalars(run: &Run) -> Vec<(String, Vec<u64>)> {
    let bits = |values: &[f64]| values.iter().map(|value| value.to_bits()).collect();
    run.tags.iter().map(|tag| (tag.name(), bits(&tag.scalars.value))).collect()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let run = read(bytes, Wanted::Everything);
    assert_eq!(scalars(&run), scalars(&read(bytes, Wanted::Scalars)));
    for tag in &run.tags {
        check_columns(&tag.scalars);
        check_columns(&tag.images);
        check_columns(&tag.histograms);
        check_columns(&tag.texts);
        for text in &tag.texts.value {
            assert_eq!(text.shape.iter().product::<usize>(), text.strings.len());
        }
    }
});
