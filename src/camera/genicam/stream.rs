//! A stream of Aravis's, which fills memory of ours.
#![allow(unsafe_code, reason = "Aravis is a C library")]

use std::collections::HashMap;
use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::time::{Duration, SystemTime};

use super::library::{Object, Owned};
use crate::error::Result;
use crate::frame::{Buffer, HostMemory, Pool};

pub(super) struct Stream {
    /// The one buffer that Aravis is not writing to.
    held: Option<Owned>,
    stream: Owned,
    /// The buffers whose memory a frame has at present, by the address of that memory.
    ///
    /// Over USB, Aravis keeps its transfers by a buffer's address until the stream ends. A new
    /// buffer at the address of a freed one would be filled at the old one's memory. So no buffer
    /// is freed before the stream is, and each block of memory keeps its own.
    waiting: HashMap<usize, Owned>,
    /// The memory of each other buffer, by the buffer's address. Declared last, since Aravis writes
    /// to it until the stream is dropped.
    memory: HashMap<usize, Box<dyn HostMemory>>,
    /// The bytes that the camera sends for each frame.
    payload: usize,
}

pub(super) struct Received {
    /// 0 for an incomplete frame whose first packet is missing.
    pub id: u64,
    /// `None` for an incomplete frame.
    pub image: Option<ReceivedImage>,
}

pub(super) struct ReceivedImage {
    pub width: usize,
    pub height: usize,
    pub format: u32,
    pub is_padded: bool,
    pub camera_clock: Duration,
    pub arrived: SystemTime,
}

impl Stream {
    pub fn new(stream: Owned, payload: usize) -> Self {
        Self { held: None, stream, waiting: HashMap::new(), memory: HashMap::new(), payload }
    }

    pub fn add_buffers(&mut self, pool: &Pool) -> Result<()> {
        const MOST_BYTES: usize = 256 << 20;
        for _ in 0..(MOST_BYTES / self.payload.max(1)).clamp(4, 16) {
            self.add_buffer(pool.allocate(self.payload)?);
        }
        Ok(())
    }

    fn add_buffer(&mut self, mut memory: Box<dyn HostMemory>) {
        let (library, start) =
            (self.stream.library, memory.bytes_mut()[..self.payload].as_mut_ptr());
        // SAFETY: the memory never moves, and is kept untouched for as long as the stream has the
        // buffer. Aravis does not free memory that it was given.
        let new = || unsafe { (library.arv_buffer_new)(self.payload, start) };
        let known = self.waiting.remove(&start.addr());
        let buffer = known.unwrap_or_else(|| Owned { library, object: new() });
        self.memory.insert(buffer.object.addr(), memory);
        self.give_back(buffer);
    }

    fn give_back(&self, buffer: Owned) {
        let buffer = ManuallyDrop::new(buffer);
        // SAFETY: the stream and the buffer are alive. Pushing hands our reference over.
        unsafe {
            // A frame that lacks its first packet would otherwise show the earlier one's id.
            (buffer.library.arv_buffer_set_frame_id)(buffer.object, 0);
            (buffer.library.arv_stream_push_buffer)(self.stream.object, buffer.object);
        }
    }

    /// Gives `buffer` the memory that holds the latest frame, and the stream that of `buffer`.
    /// Fails where the camera sends something before the pixels, or more than `buffer` can hold.
    pub fn exchange(&mut self, buffer: &mut Buffer) -> bool {
        let (pixels, held) = (self.bytes().as_ptr(), self.whole_buffer().map(Object::addr));
        let is_exchanged = held.and_then(|held| self.memory.get_mut(&held)).is_some_and(|memory| {
            memory.bytes().as_ptr() == pixels && buffer.exchange(memory, self.payload)
        });
        if let Some(held) = self.held.take_if(|_| is_exchanged) {
            let empty = self.memory.remove(&held.object.addr());
            self.waiting.insert(pixels.addr(), held);
            empty.into_iter().for_each(|empty| self.add_buffer(empty));
        }
        is_exchanged
    }

    /// Gives the previous frame's buffer back, and waits for the next. `None` after `timeout`.
    pub fn next(&mut self, timeout: Duration) -> Option<Received> {
        let Owned { library, object: stream } = self.stream;
        self.held.take().into_iter().for_each(|held| self.give_back(held));
        // SAFETY: the stream and the buffers are alive. Popping gives us a reference.
        unsafe {
            let buffer =
                (library.arv_stream_timeout_pop_buffer)(stream, timeout.as_micros() as u64);
            self.held = Some(Owned::new(library, buffer)?);
            let image = self.whole_buffer().map(|buffer| {
                let (mut row_padding, mut end_padding) = (0, 0);
                (library.arv_buffer_get_image_padding)(
                    buffer,
                    &raw mut row_padding,
                    &raw mut end_padding,
                );
                let since_1970 = (library.arv_buffer_get_system_timestamp)(buffer);
                ReceivedImage {
                    width: (library.arv_buffer_get_image_width)(buffer) as usize,
                    height: (library.arv_buffer_get_image_height)(buffer) as usize,
                    format: (library.arv_buffer_get_image_pixel_format)(buffer),
                    is_padded: row_padding != 0,
                    camera_clock: Duration::from_nanos((library.arv_buffer_get_timestamp)(buffer)),
                    arrived: SystemTime::UNIX_EPOCH + Duration::from_nanos(since_1970),
                }
            });
            Some(Received { id: (library.arv_buffer_get_frame_id)(buffer), image })
        }
    }

    fn whole_buffer(&self) -> Option<Object> {
        const SUCCESS: c_int = 0;
        let held = self.held.as_ref()?;
        // SAFETY: the buffer is alive.
        let status = unsafe { (held.library.arv_buffer_get_status)(held.object) };
        (status == SUCCESS).then_some(held.object)
    }

    /// The pixels of the latest frame. Empty if that was incomplete.
    pub fn bytes(&self) -> &[u8] {
        let Some(buffer) = self.whole_buffer() else { return &[] };
        let mut len = 0;
        // SAFETY: the buffer holds `len` bytes there, and is left alone until it is given back,
        // which needs `&mut self`.
        unsafe {
            let start = (self.stream.library.arv_buffer_get_image_data)(buffer, &raw mut len);
            if start.is_null() { &[] } else { std::slice::from_raw_parts(start, len) }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{HashSet, VecDeque};

    use super::super::aravis::{Device, search};
    use super::*;
    use crate::capture::scratch_pool;
    use crate::frame::{Layout, PixelFormat};

    #[test]
    fn each_block_of_memory_keeps_one_buffer() {
        let found = match search(&["Fake"]) {
            Err(why) if std::env::var_os("CI").is_none() => return eprintln!("SKIPPED: {why}"),
            found => found.unwrap(),
        };
        let (device, pool) = (Device::open(&found[0]).unwrap(), scratch_pool());
        ["Width", "Height"].iter().for_each(|side| device.set_integer(side, 64).unwrap());
        device.set_rate(500.0).unwrap();
        let mut stream = device.stream().unwrap();
        stream.add_buffers(&pool).unwrap();
        device.start().unwrap();
        let (mut pairs, mut frames) = (HashSet::new(), VecDeque::new());
        for _ in 0..100 {
            let id = stream.next(Duration::from_secs(60)).unwrap().id;
            pairs.insert((stream.whole_buffer().unwrap().addr(), stream.bytes().as_ptr().addr()));
            let layout = Layout::new(64, 64, PixelFormat::Gray8).unwrap();
            let mut frame = pool.lend().unwrap().buffer(layout).unwrap();
            assert!(stream.exchange(&mut frame));
            assert_eq!(u64::from(frame.bytes_mut()[0]), id % 255);
            frames.push_front(frame);
            frames.truncate(3);
        }
        device.stop().unwrap();
        let (buffers, blocks): (HashSet<_>, HashSet<_>) = pairs.iter().copied().unzip();
        assert_eq!([buffers.len(), blocks.len()], [pairs.len(); 2]);
    }
}
