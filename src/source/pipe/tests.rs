use super::*;
use crate::capture::Content;
use crate::frame::{Loan, PixelFormat};
use crate::notice::Notices;

/// Hands over one byte at a time, so that every frame spans many reads.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        (&mut self.0).take(1).read(bytes)
    }
}

fn captures(expected: &Expected, stream: &[u8]) -> Result<Vec<Capture>> {
    let feed = Feed::detached(Notices::default());
    let (mut input, mut framing) = expected.recognise(Trickle(stream))?;
    std::iter::from_fn(|| framing.next(&mut input, &feed).transpose()).collect()
}

/// `w` for each capture that is whole, and `b` for each that is bad.
fn outline(expected: &Expected, stream: &[u8]) -> String {
    let letter = |it: &Capture| if it.gap().is_some() { 'b' } else { 'w' };
    captures(expected, stream).unwrap().iter().map(letter).collect()
}

fn segment(marker: u8, content: &[u8]) -> Vec<u8> {
    [&[0xff, marker], &(content.len() as u16 + 2).to_be_bytes(), content].concat()
}

/// The markers of a JPEG image, around bytes that are no picture.
fn jpeg_shell(extra_segment: &[u8]) -> Vec<u8> {
    let scan = [7, 0xff, 0, 7, 0xff, 0xd0, 7, 0xff, 0xff, 0xd9];
    let head = [segment(0xe0, b"JFIF\0"), extra_segment.to_vec(), segment(0xdb, &[3; 65])].concat();
    [&[0xff, 0xd8], &head[..], &segment(0xda, &[1; 6]), &scan].concat()
}

#[test]
fn a_jpeg_cut_anywhere_is_one_frame_between_its_whole_neighbours() {
    let whole = jpeg_shell(&[]);
    for len in 1..whole.len() {
        let last = [&whole, &whole[..len]].concat();
        // A frame that reaches its scan is left to the decoder, which looks for missing blocks.
        let is_decoded = len >= whole.len() - 18;
        assert_eq!(outline(&Expected::Any, &last).len(), 2, "{len}");
        assert!(is_decoded || outline(&Expected::Any, &last) == "wb", "{len}");
        // One byte of it cannot be told from the padding before a marker.
        let middle = [&last[..], &whole, &whole].concat();
        let rows = outline(&Expected::Any, &middle);
        let wanted = if len > 1 { "wbww" } else { "www" };
        assert!(rows == wanted || is_decoded && rows == "wwww", "{len}: {rows}");
    }
}

#[test]
fn thumbnails_and_what_lies_between_jpegs_are_no_frames() {
    let photo = jpeg_shell(&segment(0xe1, &[&b"Exif\0\0"[..], &jpeg_shell(&[])].concat()));
    let boundary = b"\r\n--frame\r\nContent-Type: image/jpeg\r\n\r\n";
    let stream = [&boundary[..], &photo, &[0; 9], &photo, boundary].concat();
    assert_eq!(outline(&Expected::Mjpeg, &stream), "ww");
    assert_eq!(outline(&Expected::Mjpeg, &[&photo[200..], &photo].concat()), "bw");
}

#[test]
fn a_raw_frame_that_is_cut_is_bad() {
    let expected = Expected::Raw(Layout::new(3, 2, PixelFormat::Gray16).unwrap());
    assert_eq!(outline(&expected, &[5; 24]), "ww");
    assert_eq!(outline(&expected, &[5; 25]), "wwb");
}

#[test]
fn y4m_has_a_clock_that_runs_on_through_a_second_header() {
    let stream = b"YUV4MPEG2 W2 H1 F4:1 Cmono\nFRAME\nabFRAME Ip\ncdYUV4MPEG2 W1 H1 F1:2 C444\nFRAME\nyuvFRA";
    assert_eq!(outline(&Expected::Any, stream), "wwwb");
    let times: Vec<_> =
        captures(&Expected::Any, stream).unwrap().iter().map(|it| it.origin.time_s).collect();
    assert_eq!(times, [0.0, 0.25, 0.5, 2.5].map(Some));
}

#[test]
fn streams_that_cannot_be_read_are_told_why() {
    let raw = Expected::Raw(Layout::new(3, 2, PixelFormat::Gray8).unwrap());
    for (expected, stream, words) in [
        (&Expected::Any, &b""[..], "before the first frame"),
        (&Expected::Any, b"pixels, or anything", "--size and --pixel-format"),
        (&Expected::Any, b"YUV4MPEG2 W2 H2", "header has no end"),
        (&Expected::Any, b"YUV4MPEG2 W2\n", "no valid H tag"),
        (&Expected::Any, b"YUV4MPEG2 W99999 H2\n", "outside the limits"),
        (&Expected::Any, b"YUV4MPEG2 W2 H2 C420p10\n", "C420p10 is not supported"),
        (&Expected::Any, b"YUV4MPEG2 W1 H1 Cmono\nFRAME\nabFRAME\n", "FRAME line is missing"),
        (&raw, b"YUV4MPEG2 W2 H2\n", "this is YUV4MPEG2"),
        (&raw, &jpeg_shell(&[]), "this is MJPEG"),
    ] {
        let error = captures(expected, stream).err().unwrap();
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn damaged_streams_end_and_give_only_input_errors() {
    for seed in 0..512 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let y4m = b"YUV4MPEG2 W3 H3 F1:1 C422\nFRAME\n012345678901234567890".to_vec();
        let mut stream = if rng.bool() { y4m } else { jpeg_shell(&[]) }.repeat(3);
        for _ in 0..rng.usize(1..8) {
            let at = rng.usize(10..stream.len());
            stream[at] = [0xff, 0xd8, rng.u8(..)][rng.usize(..3)];
        }
        let error_of = |capture: Capture| match capture.content {
            Content::Ticket(ticket) => ticket.read(Loan::unpooled()).err(),
            _ => None,
        };
        let errors = match captures(&Expected::Any, &stream) {
            Err(error) => vec![error],
            Ok(captures) => captures.into_iter().filter_map(error_of).collect(),
        };
        assert!(errors.iter().all(|error| error.kind() == crate::ErrorKind::Input), "seed {seed}");
    }
}
