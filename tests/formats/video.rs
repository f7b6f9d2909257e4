//! Video, made and read by ffmpeg.

use std::process::Command;

use tempfile::TempDir;

use crate::common::{self, Finished};
use crate::{assert_has, count, folder, info, lit, outcome, pgm, write};

pub fn has_ffmpeg() -> bool {
    let is_there = Command::new("ffmpeg").arg("-version").output().is_ok();
    if !is_there {
        common::skip("ffmpeg is not installed");
    }
    is_there
}

fn ffmpeg(folder: &TempDir, args: &str) {
    let mut command = Command::new("ffmpeg");
    command.args(["-nostdin", "-y", "-v", "error"]).args(args.split_whitespace());
    Finished::from(command.current_dir(folder.path()).output().unwrap()).exits(0);
}

/// Encodes frames in which 1, 2, 3 and so on up to `frames` pixels are bright.
fn encode(folder: &TempDir, frames: usize, output: &str) {
    write(folder, "raw", (1..=frames).flat_map(lit).collect::<Vec<_>>());
    ffmpeg(folder, &format!("-f rawvideo -pix_fmt gray -s 20x10 -r 10 -i raw {output}"));
}

fn read(folder: &TempDir, name: &str) -> Vec<u8> {
    std::fs::read(folder.path().join(name)).unwrap()
}

#[test]
fn every_container_gives_every_frame_once() {
    if !has_ffmpeg() {
        return;
    }
    let folder = folder();
    for output in
        ["-c:v rawvideo 1.avi", "-c:v png 2.mov", "-c:v mpeg4 -q 1 -bf 2 3.mp4", "-c:v ffv1 4.mkv"]
    {
        encode(&folder, 5, output);
    }
    write(&folder, "5.pgm", pgm(9));
    assert_eq!(outcome(&count(&folder, ".").exits(0)), "1 2 3 4 5 ".repeat(4) + "9");
    assert_eq!(outcome(&count(&folder, ". --frames 18..").exits(0)), "4 5 9");
    assert_eq!(outcome(&count(&folder, "2.mov --loop --limit 7").exits(0)), "1 2 3 4 5 1 2");
    assert_eq!(
        outcome(&count(&folder, "4.mkv --frames 1..3 --loop --limit 5").exits(0)),
        "2 3 2 3 2"
    );
}

#[test]
fn frames_keep_their_own_times() {
    if !has_ffmpeg() {
        return;
    }
    let folder = folder();
    let help = Command::new("ffmpeg").args(["-h", "long"]).output().unwrap().stdout;
    let timing =
        if String::from_utf8_lossy(&help).contains("-fps_mode") { "-fps_mode" } else { "-vsync" };
    for name in ["a.mkv", "a.mov", "a.avi"] {
        encode(&folder, 4, &format!("-vf setpts=N*N*N {timing} passthrough -c:v png {name}"));
        let run = count(&folder, name).exits(0);
        assert_eq!(outcome(&run), "1 2 3 4");
        assert_eq!(run.log().decimals("time_s"), [0.0, 0.1, 0.8, 2.7]);
    }
}

#[test]
fn deep_video_keeps_its_values_and_colours() {
    if !has_ffmpeg() {
        return;
    }
    let folder = folder();
    let planes = [1000u16, 7, 4001].map(|value| value.to_le_bytes().repeat(200));
    write(&folder, "raw", planes.concat());
    ffmpeg(&folder, "-f rawvideo -pix_fmt gray12le -s 20x10 -i raw -c:v ffv1 grey.mkv");
    let wanted = ["depth: 12-bit, stored as 16-bit", "frames: 3", "value range: 7 to 4001"];
    assert_has(&info(folder.path(), "grey.mkv"), &wanted);
    ffmpeg(&folder, "-f rawvideo -pix_fmt gbrp12le -s 20x10 -i raw -c:v ffv1 colour.mkv");
    for (channel, value) in [("g", 1000), ("b", 7), ("r", 4001)] {
        let above =
            |limit| count(&folder, &format!("colour.mkv --channel {channel} --threshold {limit}"));
        assert_eq!([outcome(&above(value - 1)), outcome(&above(value))], ["200", "0"]);
    }
}

#[test]
fn size_and_depth_may_change_within_a_video() {
    if !has_ffmpeg() {
        return;
    }
    let folder = folder();
    write(&folder, "1.pgm", pgm(3));
    write(&folder, "2.pgm", "P2 2 2 255 200 200 200 200");
    write(&folder, "3.pgm", "P2 3 2 65535 101 101 101 101 101 100");
    write(&folder, "4.pgm", pgm(6));
    (1..=4).for_each(|number| ffmpeg(&folder, &format!("-i {number}.pgm {number}.png")));
    ffmpeg(&folder, "-i %d.png -c:v copy a.mov");
    assert_eq!(outcome(&count(&folder, "a.mov").exits(0)), "3 4 5 6");
}

#[test]
fn a_video_that_is_cut_gives_its_whole_frames_and_a_bad_row() {
    if !has_ffmpeg() {
        return;
    }
    let folder = folder();
    // Later versions decode ahead, so that the frames just before the cut are in doubt too.
    let version = Command::new("ffmpeg").arg("-version").output().unwrap().stdout;
    let is_in_step =
        matches!(version.strip_prefix(b"ffmpeg version "), Some([b'4'..=b'6', b'.', ..]));
    let most_bad = if is_in_step { 1 } else { 18 };
    let outputs = [
        ("a.avi", "-c:v rawvideo"),
        ("a.mov", "-c:v rawvideo -pix_fmt rgb24 -movflags faststart"),
        ("a.mkv", "-c:v rawvideo"),
    ];
    for (name, options) in outputs {
        encode(&folder, 150, &format!("{options} {name}"));
        let whole = read(&folder, name);
        for len in (0..3).map(|step| whole.len() / 2 + 70 * step) {
            write(&folder, name, &whole[..len]);
            let rows = outcome(&count(&folder, name).exits(3));
            let bad = rows.matches("bad").count();
            let frames = rows.split(' ').count() - bad;
            let wanted: String = (1..=frames).map(|pixels| format!("{pixels} ")).collect();
            assert!(frames > 30 && rows.starts_with(&(wanted + "bad")), "{name}: {rows}");
            assert!(bad <= most_bad, "{name}: {rows}");
        }
    }
}

/// Copied into AVI, each frame is followed by an empty chunk, which the header counts.
#[test]
fn an_avi_file_is_whole_unless_it_lacks_a_frame() {
    if !has_ffmpeg() {
        return;
    }
    let folder = folder();
    for codec in ["libx264 -pix_fmt yuv420p -x264-params b-adapt=0", "mpeg4 -bf 2", "png"] {
        encode(&folder, 12, &format!("-c:v {codec} a.mov"));
        ffmpeg(&folder, "-i a.mov -c copy copied.avi");
        ffmpeg(&folder, "-i a.mov -c copy -seekable 0 piped.avi");
        let original = count(&folder, "a.mov").exits(0);
        for name in ["copied.avi", "piped.avi"] {
            let run = count(&folder, name).exits(0);
            assert_eq!(outcome(&run), outcome(&original), "{codec} {name}");
            assert_eq!(run.log().decimals("time_s"), original.log().decimals("time_s"), "{codec}");

            let file = read(&folder, name);
            let index = file.windows(4).position(|id| id == b"idx1").unwrap_or(file.len());
            let is_frame = |chunk: &[u8]| chunk.starts_with(b"00dc") && chunk[4..] != [0; 4];
            let last_frame = file[..index].windows(8).rposition(is_frame).unwrap();
            // Without a length in the header, nothing shows a cut between two chunks.
            for kept in [0, 3, 10].into_iter().skip(usize::from(name == "piped.avi")) {
                write(&folder, "cut.avi", &file[..last_frame + kept]);
                let rows = outcome(&count(&folder, "cut.avi").exits(3));
                assert!(rows.ends_with("bad"), "{codec} {name} {kept}: {rows}");
            }
        }
    }
}

#[test]
fn frames_that_the_decoder_patched_up_are_bad() {
    if !has_ffmpeg() {
        return;
    }
    let folder = folder();
    encode(&folder, 150, "-c:v ffv1 -level 3 -slicecrc 1 -g 10 a.avi");
    let mut file = read(&folder, "a.avi");
    let chunks: Vec<_> = (0..file.len()).filter(|&at| file[at..].starts_with(b"00dc")).collect();
    let twentieth = chunks[chunks.len() - 300 + 20];
    file[twentieth + 12] ^= 0x55;
    write(&folder, "a.avi", file);
    let rows = outcome(&count(&folder, "a.avi").exits(3).says("damaged"));
    let rows: Vec<_> = rows.split(' ').collect();
    assert_eq!((rows.len(), rows[20], rows[149]), (150, "bad", "150"));
    assert!(rows.iter().zip(1..).all(|(row, pixels)| *row == "bad" || *row == pixels.to_string()));
}

/// The decoder reports no error for this: it only says that it has filled in the blocks.
#[test]
fn an_h264_frame_that_lacks_a_slice_is_bad() {
    if !has_ffmpeg() {
        return;
    }
    let folder = folder();
    encode(&folder, 60, "-vf pad=32:32 -pix_fmt yuv420p -c:v libx264 -qp 1 -g 1 -slices 2 a.avi");
    let whole = outcome(&count(&folder, "a.avi").exits(0));
    let mut file = read(&folder, "a.avi");
    let slices: Vec<_> =
        (0..file.len()).filter(|&at| file[at..].starts_with(b"\0\0\x01\x65")).collect();
    // The second slice of frame 30 becomes filler data.
    file[slices[61] + 3] = 12;
    write(&folder, "a.avi", file);
    let rows = outcome(&count(&folder, "a.avi").exits(3).says("concealing"));
    assert_eq!((rows.split(' ').nth(30), rows.split(' ').nth(59)), (Some("bad"), Some("60")));
    assert!(rows.split(' ').zip(whole.split(' ')).all(|(row, right)| row == "bad" || row == right));
}

/// Where each frame's chunk lies in an AVI file, with its header.
fn frame_chunks(file: &[u8]) -> Vec<std::ops::Range<usize>> {
    let len_at = |at: usize| u32::from_le_bytes(*file[at + 4..].first_chunk().unwrap()) as usize;
    let is_frame = |&at: &usize| file[at..].starts_with(b"00dc") && file.get(at + 8) == Some(&0xff);
    (0..file.len()).filter(is_frame).map(|at| at..at + 8 + len_at(at)).collect()
}

#[test]
fn a_zeroed_frame_of_an_avi_file_moves_no_other() {
    if !has_ffmpeg() {
        return;
    }
    let folder = folder();
    encode(&folder, 90, "-c:v mjpeg -q 1 a.avi");
    let (file, whole) = (read(&folder, "a.avi"), count(&folder, "a.avi").exits(0).log());
    let chunks = frame_chunks(&file);
    for (zeroed, kept_header) in [(&[0][..], 8), (&[30], 8), (&[30], 0), (&[3, 4, 50], 0)] {
        let mut file = file.clone();
        zeroed.iter().for_each(|&frame| file[chunks[frame].clone()][kept_header..].fill(0));
        write(&folder, "b.avi", file);
        let log = count(&folder, "b.avi").exits(3).log();
        assert_eq!((log.rows.len(), log.text("status")[89]), (90, "ok"), "{zeroed:?}");
        for row in 0..90 {
            let cell = |column| (log.text(column)[row], whole.text(column)[row]);
            let ((time, right_time), (pixels, right_pixels)) = (cell("time_s"), cell("pixels"));
            match zeroed.contains(&row) {
                true => assert_eq!(pixels, "", "{zeroed:?} {row}"),
                false => assert_eq!(time, right_time, "{zeroed:?} {row}"),
            }
            assert!(pixels.is_empty() || pixels == right_pixels, "{zeroed:?} {row}");
        }
    }
}

#[test]
fn frames_after_a_destroyed_chunk_have_no_time_without_an_index() {
    if !has_ffmpeg() {
        return;
    }
    let folder = folder();
    encode(&folder, 40, "-c:v mjpeg -q 1 -seekable 0 a.avi");
    let mut file = read(&folder, "a.avi");
    let chunk = frame_chunks(&file)[5].clone();
    file[chunk].fill(0);
    write(&folder, "a.avi", file);
    let log = count(&folder, "a.avi").exits(3).says("chunk is destroyed").log();
    assert_eq!(log.text("status")[4..6], ["ok", "bad"]);
    assert_eq!(log.text("time_s").iter().rposition(|time| !time.is_empty()), Some(4));
}

#[test]
fn complaints_that_leave_the_pixels_alone_make_no_frame_bad() {
    if !has_ffmpeg() {
        return;
    }
    let folder = folder();
    let still = crate::stills::jpeg();
    let with_short_note = [&still[..2], &[0xff, 0xe4, 0, 4, 0, 0], &still[2..]].concat();
    (1..=3).for_each(|number| write(&folder, format!("{number}.jpg"), &with_short_note));
    ffmpeg(&folder, "-i %d.jpg -c copy a.avi");
    assert_eq!(outcome(&count(&folder, "a.avi --threshold 150").exits(0)), "64 64 64");

    let open_gop = "-x264-params open-gop=1:keyint=12:min-keyint=12:scenecut=0:b-adapt=0";
    encode(&folder, 48, &format!("-pix_fmt yuv420p -c:v libx264 -qp 1 {open_gop} long.mp4"));
    ffmpeg(&folder, "-ss 1.2 -i long.mp4 -c copy cut.mp4");
    let [long, cut] = ["long.mp4", "cut.mp4"].map(|name| outcome(&count(&folder, name).exits(0)));
    assert!(cut.split(' ').count() == 36 && long.ends_with(&cut), "{cut}");
}

#[test]
fn without_ffmpeg_the_message_says_how_to_get_it() {
    let folder = folder();
    write(&folder, "a.avi", b"RIFF\0\0\0\0AVI LIST");
    let mut command = common::command();
    command.args(["run", "a.avi", "--threshold=1", "--backend=cpu"]).env("PATH", folder.path());
    let run = Finished::from(command.current_dir(folder.path()).output().unwrap());
    run.exits(1).says("apt install ffmpeg");
}
