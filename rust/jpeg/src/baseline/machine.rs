//! A sequential scan's grammar as a state machine, so that decoding needs no branch.
//!
//! A *position* is a block of the MCU and the coefficient that comes next, `block * ROW + k`.
//! A step looks the next bits up in a table, adds the entry's advance to the position, and so
//! reaches a *landing*. The landing says where the value goes, and which table and position come
//! next. Ends of blocks, changes of component and unwanted coefficients are all just landings.
//! So is the middle of a long code, which takes two steps.

use super::tables::{self, END_OF_BLOCK, Entry, LONG, Lead, MAX_LEAD, STALL};
use crate::layout::Layout;
use crate::syntax::{Frame, Huffman, HuffmanSpec, Scan};

pub const ROW: usize = STALL as usize + 64;
/// The position after a run that overshoots its block: the row after the tenth block's.
pub const FAULT: usize = 10 * ROW;

const DC_BITS: usize = 9;
const AC_BITS: usize = 11;
const SKIP_BITS: usize = 11;
const LONG_BITS: usize = 9;
/// With more coefficients wanted than this, too few are skipped to pay for building a table.
const LAST_SKIP_FROM: usize = 24;
/// A shorter scan does not pay for building tables that decode two coefficients at once.
/// A fuzzer's inputs are far smaller, and must meet both kinds of table.
const SHORTEST_FOR_PAIRS: usize = if cfg!(fuzzing) { 600 } else { 16 << 10 };
/// Each table starts less than 64 entries after the end of the one before.
const ENTRIES: usize =
    3 * ((1 << DC_BITS) + 2 * (1 << AC_BITS) + (1 << SKIP_BITS) + (1 << LONG_BITS)) + 16 * 64;
/// A table of one bit, whose two entries stall.
const STALLING_TABLE: u16 = 63;

#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub struct Landing {
    /// Where the next table starts. Modulo 64 it is also the shift that makes a word its index.
    pub table: u16,
    pub position: u16,
    /// Where in the record the value goes.
    pub slot: u16,
    /// The length of a record at the end of an MCU, or else 0.
    pub stride: u16,
}

/// All that the fast loop reads, behind one pointer.
///
/// A landing that [`Machine::is_built`] accepts has its table inside `entries`, a slot below the
/// record's length and a stride of at most that length. Any bits lead from it to another such,
/// by an entry's advance and by its lead's.
pub struct Transitions {
    pub landings: [Landing; FAULT + ROW],
    pub entries: [Entry; ENTRIES],
    pub leads: [Lead; ENTRIES],
}

pub struct Machine {
    transitions: Box<Transitions>,
    record_len: usize,
    /// How many landings, from the first on, belong to the current scan. It is 0 during a build.
    built_landings: usize,
    /// Each component's DC and AC code, for the symbols that the tables do not hold.
    codes: Vec<[Huffman; 2]>,
    /// How many ones start each component's long AC codes.
    long_prefixes: [usize; 3],
    /// The codes as the file gave them. Most files of a folder have the same, and share the tables.
    specs: Vec<u8>,
    tables: Vec<Table>,
    /// The component of each block.
    components: Vec<usize>,
    narrower: Vec<Entry>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Dc,
    Ac,
    Pairs,
    Skip,
    Long,
}

/// A table that has been built.
struct Table {
    kind: Kind,
    /// The first component that has its code.
    component: usize,
    start: u16,
}

/// What a block's positions look their bits up in.
#[derive(Clone, Copy)]
struct BlockTables {
    dc: u16,
    ac: u16,
    pairs: u16,
    skip: u16,
    long: u16,
    /// The first coefficient after the last wanted one.
    skip_from: usize,
}

impl Default for Machine {
    fn default() -> Self {
        let transitions = Transitions {
            landings: [Landing::default(); _],
            entries: [Entry::STALLED; _],
            leads: [Lead::NONE; _],
        };
        Self {
            transitions: Box::new(transitions),
            record_len: 0,
            built_landings: 0,
            codes: Vec::new(),
            long_prefixes: [0; 3],
            specs: Vec::new(),
            tables: Vec::new(),
            components: Vec::new(),
            narrower: Vec::new(),
        }
    }
}

impl Machine {
    pub fn build(&mut self, frame: &Frame, scan: &Scan<'_>, layout: &Layout) -> Option<()> {
        let specs: Vec<_> =
            scan.members.iter().map(|m| Some([m.dc?, m.ac?])).collect::<Option<_>>()?;
        (self.record_len, self.built_landings) = (layout.record_len, 0);
        self.set_codes(&specs);
        self.components.clear();
        let mut blocks = Vec::new();
        for index in 0..specs.len() {
            let skip_from = 64 - layout.components[index].mask().leading_zeros() as usize;
            let dc = self.table(Kind::Dc, &specs, index);
            let decode = self.table(Kind::Ac, &specs, index);
            let has_pairs = skip_from > 1 && scan.data.len() >= SHORTEST_FOR_PAIRS;
            let pairs = if has_pairs { self.table(Kind::Pairs, &specs, index) } else { decode };
            let skip = if skip_from <= LAST_SKIP_FROM {
                self.table(Kind::Skip, &specs, index)
            } else {
                pairs
            };
            let long = self.table(Kind::Long, &specs, index);
            for block in 0..frame.components[index].block_count() {
                self.components.push(index);
                blocks.push((
                    BlockTables { dc, ac: decode, pairs, skip, long, skip_from },
                    layout.slots(index, block),
                ));
            }
        }

        let dump = layout.dump() as u16;
        let slots = blocks.iter().flat_map(|(_, slots)| slots);
        assert!(usize::from(slots.fold(dump, |a, &b| a.max(b))) < layout.record_len);
        assert!(blocks.len() * ROW <= FAULT);
        let fault =
            Landing { table: STALLING_TABLE, position: FAULT as u16, slot: dump, stride: 0 };
        self.transitions.landings[FAULT + usize::from(STALL)] = fault;
        for (block, (tables, slots)) in blocks.iter().enumerate() {
            let next = (block + 1) % blocks.len();
            let stride = if next == 0 { layout.record_len as u16 } else { 0 };
            let end = Landing {
                table: blocks[next].0.dc,
                position: (next * ROW) as u16,
                slot: dump,
                stride,
            };
            let row = &mut self.transitions.landings[block * ROW..][..ROW];
            for k in 0..64 {
                let stay = Landing {
                    table: tables.at(k),
                    position: (block * ROW + k) as u16,
                    slot: dump,
                    stride: 0,
                };
                row[k] = Landing { slot: k.checked_sub(1).map_or(dump, |k| slots[k]), ..stay };
                row[usize::from(LONG) + k] = Landing { table: tables.long, ..stay };
                row[usize::from(STALL) + k] = stay;
            }
            row[64] = Landing { slot: slots[63], ..end };
            row[65..usize::from(END_OF_BLOCK)].fill(fault);
            row[usize::from(END_OF_BLOCK)..usize::from(LONG)].fill(end);
        }
        self.built_landings = blocks.len() * ROW;
        Some(())
    }

    /// Whether the latest build wrote this landing. The others hold leftovers of earlier scans.
    pub fn is_built(&self, landing: usize) -> bool {
        landing < self.built_landings
            || (landing == FAULT + usize::from(STALL) && self.built_landings > 0)
    }

    /// Forgets the tables, unless they were built for these very codes.
    fn set_codes(&mut self, specs: &[[HuffmanSpec<'_>; 2]]) {
        let parts = specs.as_flattened().iter().flat_map(|spec| [spec.counts, spec.symbols]);
        let bytes = Vec::from_iter(parts).concat();
        if bytes != self.specs {
            self.tables.clear();
            self.codes.clear();
            self.codes.extend(specs.iter().map(|pair| pair.map(Huffman::new)));
            for (prefix, &[_, ac]) in self.long_prefixes.iter_mut().zip(specs) {
                *prefix = tables::long_prefix(ac, AC_BITS);
            }
            self.specs = bytes;
        }
    }

    /// Finds or builds a component's table, and returns it as a landing names it.
    fn table(&mut self, kind: Kind, specs: &[[HuffmanSpec<'_>; 2]], component: usize) -> u16 {
        let spec_of = |component: usize| specs[component][usize::from(kind != Kind::Dc)];
        let spec = spec_of(component);
        let is_same = |table: &&Table| table.kind == kind && spec_of(table.component) == spec;
        if let Some(table) = self.tables.iter().find(is_same) {
            return table.start;
        }
        let last = usize::from(self.tables.last().map_or(STALLING_TABLE, |table| table.start));
        let free = last + (1 << (64 - last % 64));
        let width = match kind {
            Kind::Dc => DC_BITS,
            Kind::Ac | Kind::Pairs => AC_BITS,
            Kind::Skip => SKIP_BITS,
            Kind::Long => LONG_BITS,
        };
        let start = (free + width).next_multiple_of(64) - width;
        let table = &mut self.transitions.entries[start..start + (1 << width)];
        let leads = &mut self.transitions.leads[start..start + (1 << width)];
        leads.fill(Lead::NONE);
        let prefix = self.long_prefixes[component];
        match kind {
            Kind::Dc | Kind::Ac => tables::fill_decoding(table, spec, kind == Kind::Dc),
            Kind::Skip => tables::fill_skipping(table, spec, &mut self.narrower),
            Kind::Pairs => tables::fill_pairs(table, leads, spec, &mut self.narrower),
            Kind::Long => tables::fill_long(table, spec, prefix),
        }
        if matches!(kind, Kind::Ac | Kind::Pairs | Kind::Skip) {
            tables::link_to_long(table, prefix);
        }
        self.tables.push(Table { kind, component, start: start as u16 });
        start as u16
    }

    pub fn transitions(&self) -> &Transitions {
        &self.transitions
    }

    pub fn record_len(&self) -> usize {
        self.record_len
    }

    /// Each block takes at least one bit for its DC and one to end.
    pub fn shortest_mcu_bits(&self) -> usize {
        2 * self.components.len()
    }

    /// How many bits of its next code a cursor at this landing has consumed.
    pub fn bits_into_code(&self, landing: usize) -> usize {
        let is_long = (usize::from(LONG)..usize::from(STALL)).contains(&(landing % ROW));
        if is_long { self.long_prefixes[self.components[landing / ROW]] } else { 0 }
    }

    /// The code in force at a position; none at `FAULT`.
    pub fn code_at(&self, position: usize) -> Option<&Huffman> {
        let is_ac = !position.is_multiple_of(ROW);
        Some(&self.codes[*self.components.get(position / ROW)?][usize::from(is_ac)])
    }
}

impl BlockTables {
    fn at(self, k: usize) -> u16 {
        match k {
            0 => self.dc,
            // Near its end a block may fill up, and the next symbol would be the next block's DC.
            _ if k + MAX_LEAD >= 64 => self.ac,
            _ if k >= self.skip_from => self.skip,
            _ => self.pairs,
        }
    }
}
