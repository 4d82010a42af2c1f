//! Appends events to a file, from any thread and from forked children.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{self, Path, PathBuf};
use std::process;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use super::encode::EventContent;
use crate::os::PerProcess;
use crate::record::{MAX_RECORD_LEN, append_record};
use crate::runtime::{every, lock};
use crate::storage::Local;
use crate::{Error, IoContext, Result};

/// Buffers that one large image has stretched go back to this size.
const KEPT_CAPACITY: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct WriterOptions {
    /// How many events may wait in memory.
    pub max_queue: usize,
    /// How long they may wait.
    pub flush_period: Duration,
    pub host: String,
    pub suffix: String,
}

/// Writes an event file in a folder.
///
/// A forked child that logs gets a file of its own, and queues nothing, because children often
/// end with `_exit`.
pub struct EventWriter {
    folder: PathBuf,
    options: WriterOptions,
    closed: AtomicBool,
    queue: PerProcess<Arc<Mutex<Queue>>>,
}

impl EventWriter {
    pub fn create(folder: &Path, options: WriterOptions) -> Result<Self> {
        Local::create_folder(folder)?;
        let folder = path::absolute(folder).at(folder)?;
        let writer = Self { folder, options, closed: false.into(), queue: PerProcess::new() };
        let mut queue = writer.lock();
        writer.start_file(&mut queue)?;
        let WriterOptions { max_queue, flush_period, .. } = writer.options;
        if max_queue > 0 && !flush_period.is_zero() {
            queue.limit = max_queue;
            let shared = Arc::clone(writer.queue.get());
            // A failure leaves the queue stalled, and the next call reports it.
            let timer = every(flush_period, "fastrec-flush", move || _ = lock(&shared).flush());
            queue._timer = Some(timer.at(&writer.folder)?);
        }
        drop(queue);
        Ok(writer)
    }

    /// Does what [`Self::write`] does if that needs neither I/O nor waiting, and says if it did.
    pub fn try_write(&self, step: i64, content: EventContent<'_>) -> bool {
        self.queue.get().try_lock().is_ok_and(|mut queue| {
            let has_room = queue.events < queue.limit && !queue.stalled;
            has_room && content.check().is_ok() && queue.push(step, content).is_ok()
        })
    }

    pub fn write(&self, step: i64, content: EventContent<'_>) -> Result<()> {
        content
            .check()
            .map_err(|why| Error::Value(format!("not the expected protobuf message: {why}")))?;
        let mut queue = self.lock();
        if self.is_closed() {
            return Err(Error::Value(format!("the writer of {} is closed", self.folder.display())));
        }
        if queue.file.is_none() {
            self.start_file(&mut queue)?;
        }
        // This reports a failure of the timer, and keeps a full disk from filling the memory too.
        if queue.stalled {
            queue.flush()?;
        }
        queue.push(step, content)?;
        if queue.events > queue.limit { queue.flush() } else { Ok(()) }
    }

    /// Hands the queued events to the operating system. After a failure they stay queued.
    pub fn flush(&self) -> Result<()> {
        self.lock().flush()
    }

    /// Flushes, and from now on does so after every event.
    pub fn stop_queueing(&self) -> Result<()> {
        let mut queue = self.lock();
        queue.limit = 0;
        queue.flush()
    }

    pub fn close(&self) -> Result<()> {
        let mut queue = self.lock();
        self.closed.store(true, Relaxed);
        std::mem::take(&mut *queue).flush()
    }

    pub fn is_closed(&self) -> bool {
        self.closed.load(Relaxed)
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        lock(self.queue.get())
    }

    fn start_file(&self, queue: &mut Queue) -> Result<()> {
        static FILES: AtomicU64 = AtomicU64::new(0);
        let WriterOptions { host, suffix, .. } = &self.options;
        let stem = format!("events.out.tfevents.{}.{host}.{}", now() as u64, process::id());
        queue.file = loop {
            let path = self.folder.join(format!("{stem}.{}{suffix}", FILES.fetch_add(1, Relaxed)));
            // TensorFlow, in this same process, counts its files separately.
            if let Some(file) = Local::create_log(&path)? {
                break Some((file, path));
            }
        };
        queue.push(0, EventContent::Version)?;
        queue.flush()
    }
}

impl Drop for EventWriter {
    fn drop(&mut self) {
        // Whoever wants to hear of a failure calls `close`.
        let _ = self.close();
    }
}

#[derive(Default)]
struct Queue {
    file: Option<(File, PathBuf)>,
    /// Framed records. After a short write, the first lacks the part that is in the file.
    unwritten: Vec<u8>,
    events: usize,
    limit: usize,
    /// The last flush failed.
    stalled: bool,
    scratch: Vec<u8>,
    /// Dropping this ends the timer's thread.
    _timer: Option<Sender<()>>,
}

impl Queue {
    fn push(&mut self, step: i64, content: EventContent<'_>) -> Result<()> {
        self.scratch.clear();
        content.encode(&mut self.scratch, now(), step);
        if self.scratch.len() as u64 > MAX_RECORD_LEN {
            let len = std::mem::take(&mut self.scratch).len();
            return Err(Error::Value(format!("an event may have 2 GiB, not {len} bytes")));
        }
        append_record(&mut self.unwritten, &self.scratch);
        self.events += 1;
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let Some((file, path)) = &mut self.file else { return Ok(()) };
        self.stalled = true;
        // Not `write_all`, which would not say where to go on once there is room again.
        while !self.unwritten.is_empty() {
            match file.write(&self.unwritten) {
                Ok(0) => return Err(ErrorKind::WriteZero).at(path),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                written => drop(self.unwritten.drain(..written.at(path)?)),
            }
        }
        (self.stalled, self.events) = (false, 0);
        self.scratch.clear();
        self.scratch.shrink_to(KEPT_CAPACITY);
        self.unwritten.shrink_to(KEPT_CAPACITY);
        Ok(())
    }
}

fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0.0, |time| time.as_secs_f64())
}
