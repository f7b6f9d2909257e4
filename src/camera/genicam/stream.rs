//! A stream of Aravis's, which fills memory of ours.
#![allow(unsafe_code, reason = "Aravis is a C library")]

use std::collections::HashMap;
use std::ffi::c_int;
use std::time::{Duration, SystemTime};

use super::library::{Object, Owned};
use crate::error::Result;
use crate::frame::{Buffer, HostMemory, Pool};

pub(super) struct Stream {
    /// The one buffer that Aravis is not writing to.
    held: Option<Owned>,
    stream: Owned,
    /// The memory of each buffer, by the buffer's address. Declared last, since Aravis writes to it
    /// until the stream is dropped.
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
        Self { held: None, stream, memory: HashMap::new(), payload }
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
        // buffer. Aravis does not free memory that it was given. Pushing hands our reference over.
        unsafe {
            let buffer = (library.arv_buffer_new)(self.payload, start);
            self.memory.insert(buffer.addr(), memory);
            (library.arv_stream_push_buffer)(self.stream.object, buffer);
        }
    }

    /// Gives `buffer` the memory that holds the latest frame, and the stream that of `buffer`.
    /// Fails where the camera sends something before the pixels, or more than `buffer` can hold.
    pub fn exchange(&mut self, buffer: &mut Buffer) -> bool {
        let (pixels, held) = (self.bytes().as_ptr(), self.whole_buffer().map(Object::addr));
        let is_exchanged = held.and_then(|held| self.memory.get_mut(&held)).is_some_and(|memory| {
            memory.bytes().as_ptr() == pixels && buffer.exchange(memory, self.payload)
        });
        // An Aravis buffer keeps its memory for life, so a new one takes its place.
        let held = self.held.take_if(|_| is_exchanged);
        if let Some(empty) = held.and_then(|held| self.memory.remove(&held.object.addr())) {
            self.add_buffer(empty);
        }
        is_exchanged
    }

    /// Gives the previous frame's buffer back, and waits for the next. `None` after `timeout`.
    pub fn next(&mut self, timeout: Duration) -> Option<Received> {
        let Owned { library, object: stream } = self.stream;
        // SAFETY: the stream and the buffers are alive. Pushing hands our reference over, and
        // popping gives us one.
        unsafe {
            if let Some(held) = self.held.take().map(std::mem::ManuallyDrop::new) {
                // A frame that lacks its first packet would otherwise show the earlier one's id.
                (library.arv_buffer_set_frame_id)(held.object, 0);
                (library.arv_stream_push_buffer)(stream, held.object);
            }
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
