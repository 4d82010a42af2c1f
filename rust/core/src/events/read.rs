//! Reads the event files of one run, oldest first.

use std::path::{Path, PathBuf};

use super::run::{Event, Run, Wanted};
use crate::Result;
use crate::dataset::FileStream;
use crate::record::{DamageKind, Frame, Scanner};
use crate::runtime::Context;
use crate::storage::{Local, Storage};

/// What could not be read of one file: the first such place, and how many there are.
#[derive(Debug, PartialEq, Eq)]
pub struct Damage {
    pub path: PathBuf,
    pub offset: u64,
    pub reason: String,
    pub places: u64,
}

/// Reads around damage, and reports it. An unfinished last record is not damage.
pub fn read_run(
    files: &[PathBuf],
    wanted: Wanted,
    context: &Context,
) -> Result<(Run, Vec<Damage>)> {
    let mut run = Run::new(wanted);
    let mut damage = Vec::new();
    for path in oldest_first(files, context)? {
        damage.extend(read_file(&mut run, path, context)?);
    }
    Ok((run, damage))
}

fn read_file(run: &mut Run, path: &Path, context: &Context) -> Result<Option<Damage>> {
    let mut scanner = scan(path, context)?;
    let mut damage = None;
    while let Some(frame) = scanner.next_frame()? {
        let (offset, reason) = match frame {
            Frame::Record { offset, payload, .. } => match run.add_event(payload) {
                Ok(()) => continue,
                Err(why) => (offset, why.to_string()),
            },
            Frame::Damage(found) if found.kind == DamageKind::Cut => continue,
            Frame::Damage(found) => (found.range.start, found.kind.to_string()),
        };
        damage
            .get_or_insert_with(|| Damage { path: path.into(), offset, reason, places: 0 })
            .places += 1;
    }
    Ok(damage)
}

fn scan<'a>(path: &'a Path, context: &'a Context) -> Result<Scanner<FileStream<'a>>> {
    let size = Local.stat(path, context)?.size;
    Ok(Scanner::new(FileStream::new(&Local, path, size, context)))
}

/// Orders by the second in each name, then by the time of the first thing logged, then by name.
/// Modification times would not survive a copy.
fn oldest_first<'a>(files: &'a [PathBuf], context: &Context) -> Result<Vec<&'a Path>> {
    if let [only] = files {
        return Ok(vec![only]);
    }
    let mut dated = Vec::new();
    for path in files {
        let logged = first_logged(path, context)?;
        let created = second_in_name(path).unwrap_or(logged as u64);
        // Shorter first puts file 9 before file 10.
        dated.push((created, logged.to_bits(), path.as_os_str().len(), path.as_path()));
    }
    dated.sort_unstable();
    Ok(dated.into_iter().map(|(.., path)| path).collect())
}

fn second_in_name(path: &Path) -> Option<u64> {
    let name = path.file_name()?.to_string_lossy();
    name.split_once("tfevents.")?.1.split('.').next()?.parse().ok()
}

/// The time of the second event, if any: TensorFlow rounds that of the first down to a second.
fn first_logged(path: &Path, context: &Context) -> Result<f64> {
    let mut scanner = scan(path, context)?;
    let mut time = 0.0;
    for _ in 0..2 {
        if let Some(Frame::Record { payload, .. }) = scanner.next_frame()? {
            time = Event::parse(payload).map_or(time, |event| event.wall_time);
        }
    }
    Ok(time)
}
