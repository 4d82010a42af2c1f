//! Writes given coefficients as a JPEG under any scan script, which no library at hand does.

use crate::original::Original;

#[derive(Clone, Debug)]
pub struct Scan {
    pub components: Vec<usize>,
    pub first: usize,
    pub last: usize,
    pub low_bit: u8,
    pub refines: bool,
}

/// Codes of each length, so that every way of decoding one is used.
const AC_COUNTS: [u8; 16] = [0, 2, 1, 2, 2, 3, 3, 4, 4, 8, 8, 16, 16, 32, 32, 123];
const DC_COUNTS: [u8; 16] = [0, 2, 2, 1, 1, 1, 0, 1, 1, 1, 0, 1, 0, 0, 0, 1];

pub fn baseline(original: &Original, restart_interval: u16) -> Vec<u8> {
    let components = (0..original.blocks.len()).collect();
    let scan = Scan { components, first: 0, last: 63, low_bit: 0, refines: false };
    write(original, 0xC0, &[scan], restart_interval)
}

pub fn progressive(original: &Original, script: &[Scan], restart_interval: u16) -> Vec<u8> {
    write(original, 0xC2, script, restart_interval)
}

fn write(original: &Original, frame_marker: u8, script: &[Scan], restart_interval: u16) -> Vec<u8> {
    let mut out = Writer { bytes: vec![0xFF, 0xD8], ..Writer::default() };
    out.segment(0xDB, [0].into_iter().chain([original.step; 64]));
    let mut frame = vec![8];
    frame
        .extend([original.height, original.width].map(|side| (side as u16).to_be_bytes()).concat());
    frame.push(original.blocks.len() as u8);
    for component in 0..original.blocks.len() {
        let (across, down) = original.sampling_of(component);
        frame.extend([component as u8 + 1, (across * 16 + down) as u8, 0]);
    }
    out.segment(frame_marker, frame);
    for id in 0..2 {
        out.define(id, DC_COUNTS, (0..12).map(|size| (size + 3 * id) % 12).collect());
        let mut symbols: Vec<u8> = (0..=255).collect();
        symbols.sort_by_key(|symbol| symbol / 16 * (2 - id) + symbol % 16 * (1 + id));
        out.define(0x10 + id, AC_COUNTS, symbols);
    }
    out.segment(0xDD, restart_interval.to_be_bytes());
    for scan in script {
        out.scan(original, scan, restart_interval.into());
    }
    out.bytes.extend([0xFF, 0xD9]);
    out.bytes
}

#[derive(Default)]
struct Writer {
    bytes: Vec<u8>,
    pending: Vec<bool>,
    /// By table id and symbol: the code and its length.
    codes: std::collections::BTreeMap<(u8, u8), (u32, u32)>,
    ac_table: u8,
    empty_blocks: u32,
    /// Correction bits that follow the code for `empty_blocks`.
    corrections: Vec<bool>,
}

impl Writer {
    fn segment(&mut self, marker: u8, body: impl IntoIterator<Item = u8>) {
        let body: Vec<u8> = body.into_iter().collect();
        self.bytes.extend([[0xFF, marker], (body.len() as u16 + 2).to_be_bytes()].concat());
        self.bytes.extend(body);
    }

    fn define(&mut self, id: u8, counts: [u8; 16], symbols: Vec<u8>) {
        let (mut code, mut rest) = (0, symbols.iter());
        for (length, count) in (1..).zip(counts) {
            for &symbol in rest.by_ref().take(count.into()) {
                self.codes.insert((id, symbol), (code, length));
                code += 1;
            }
            code *= 2;
        }
        self.segment(0xC4, [id].into_iter().chain(counts).chain(symbols));
    }

    fn scan(&mut self, original: &Original, scan: &Scan, restart_interval: usize) {
        let mut header = vec![scan.components.len() as u8];
        header.extend(scan.components.iter().flat_map(|&c| [c as u8 + 1, c.min(1) as u8 * 0x11]));
        let high_bit = if scan.refines { scan.low_bit + 1 } else { 0 };
        header.extend([scan.first as u8, scan.last as u8, high_bit * 16 + scan.low_bit]);
        self.segment(0xDA, header);

        let mut predictions = [0; 3];
        for (index, unit) in original.units(&scan.components).into_iter().enumerate() {
            if index > 0 && index.is_multiple_of(restart_interval) {
                self.end_interval();
                self.bytes.extend([0xFF, 0xD0 + ((index / restart_interval - 1) % 8) as u8]);
                predictions = [0; 3];
            }
            for (component, block) in unit {
                let (table, dc) = (component.min(1) as u8, block[0] >> scan.low_bit);
                if scan.first == 0 && scan.refines {
                    self.pending.push(dc & 1 == 1);
                } else if scan.first == 0 {
                    self.value(table, 0, dc - std::mem::replace(&mut predictions[component], dc));
                }
                self.ac_table = 0x10 + table;
                self.band(&block[scan.first.max(1)..scan.last + 1], scan);
                if scan.first == 0 {
                    self.end_empty_blocks();
                }
            }
        }
        self.end_interval();
    }

    fn band(&mut self, band: &[i16], scan: &Scan) {
        let values: Vec<i16> = band.iter().map(|value| value / (1 << scan.low_bit)).collect();
        let is_new = |value: &i16| if scan.refines { value.abs() == 1 } else { *value != 0 };
        let end = values.iter().rposition(is_new).map_or(0, |last| last + 1);
        let (mut run, mut corrections) = (0, Vec::new());
        for (k, &value) in values.iter().enumerate() {
            if value == 0 {
                run += 1;
                continue;
            }
            while k < end && run > 15 {
                self.end_empty_blocks();
                self.value(self.ac_table, 15, 0);
                self.pending.append(&mut corrections);
                run -= 16;
            }
            if is_new(&value) {
                self.end_empty_blocks();
                self.value(self.ac_table, std::mem::take(&mut run), value);
                self.pending.append(&mut corrections);
            } else {
                corrections.push(value & 1 == 1);
            }
        }
        self.empty_blocks += u32::from(end < values.len());
        self.corrections.append(&mut corrections);
    }

    fn end_empty_blocks(&mut self) {
        if let Some(size) = self.empty_blocks.checked_ilog2() {
            self.value(self.ac_table, size as u8, 0);
            self.bits(self.empty_blocks, size);
            self.pending.append(&mut self.corrections);
            self.empty_blocks = 0;
        }
    }

    fn value(&mut self, table: u8, run: u8, value: i16) {
        let size = 16 - value.unsigned_abs().leading_zeros();
        let (code, length) = self.codes[&(table, run * 16 + size as u8)];
        self.bits(code, length);
        self.bits((value - i16::from(value < 0)) as u32, size);
    }

    fn bits(&mut self, bits: u32, count: u32) {
        self.pending.extend((0..count).rev().map(|bit| bits >> bit & 1 == 1));
    }

    fn end_interval(&mut self) {
        self.end_empty_blocks();
        self.pending.resize(self.pending.len().next_multiple_of(8), true);
        for bits in std::mem::take(&mut self.pending).chunks(8) {
            let byte = bits.iter().fold(0, |byte, &bit| byte * 2 + u8::from(bit));
            self.bytes.push(byte);
            self.bytes.extend((byte == 0xFF).then_some(0));
        }
    }
}
