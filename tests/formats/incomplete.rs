//! Files that an interrupted copy has left at their full length, with zeros from some point on.

use crate::tiff_file::{Writer, stack};
use crate::{count, folder, incomplete, lif, lit, lit16, nd2, ndtiff, outcome, write};

/// The file with zeros from the middle of `plane` on.
pub fn broken_off(mut file: Vec<u8>, plane: &[u8]) -> Vec<u8> {
    let start = file.windows(plane.len()).position(|it| it == plane).unwrap();
    file[start + plane.len() / 2..].fill(0);
    file
}

#[test]
fn planes_of_a_lif_file_in_a_tail_of_zeros_are_doubted() {
    let (folder, whole) = (folder(), lif::times([1, 2, 3].map(lit).concat()));
    for (plane, doubted) in [(2, &[1, 2][..]), (3, &[2])] {
        write(&folder, "a.lif", broken_off(whole.clone(), &lit(plane)));
        assert_eq!(incomplete(&count(&folder, "a.lif").exits(0)), doubted);
    }
    count(&folder, "a.lif --no-objects").exits(0).says("some frames are incomplete");
    // A detector that counts photons really gives blank rows, also at the end.
    let sparse = Vec::from_iter((0..200).map(|at| if at == 70 { 200 } else { 0 }));
    for pixels in [[1, 2, 3].map(lit).concat(), [lit(1), lit(0), sparse].concat()] {
        write(&folder, "a.lif", lif::times(pixels));
        assert_eq!(incomplete(&count(&folder, "a.lif").exits(0)), [0; 0]);
    }
}

#[test]
fn so_are_those_of_ndtiff() {
    let folder = folder();
    for (name, bytes) in ndtiff::times(3) {
        let is_stack = name.ends_with(".tif");
        write(
            &folder,
            format!("a/{name}"),
            if is_stack { broken_off(bytes, &lit(2)) } else { bytes },
        );
    }
    assert_eq!(incomplete(&count(&folder, "a").exits(0)), [1, 2]);
}

#[test]
fn so_are_those_of_nd2() {
    let (folder, frames) = (folder(), vec![vec![1], vec![2]]);
    let file = nd2::Nd2 { loops: vec![], frames, ..nd2::positions() }.bytes();
    write(&folder, "a.nd2", broken_off(file, &lit16(2)[..40]));
    assert_eq!(incomplete(&count(&folder, "a.nd2")), [1]);
}

#[test]
fn a_stack_with_such_a_plane_is_doubted_and_so_is_a_set_of_channel_files() {
    let folder = folder();
    let writer = Writer { has_directories_last: true, ..Writer::default() };
    let whole = writer.write(&stack("ImageJ=1.54\nimages=4\nslices=2\nframes=2", 1..=4)).0;
    write(&folder, "a_w1.tif", &whole);
    write(&folder, "a_w2.tif", broken_off(whole, &lit(4)));
    assert_eq!(incomplete(&count(&folder, "a_w1.tif").exits(0)), [0; 0]);
    let run = count(&folder, "a_w2.tif").exits(0);
    assert_eq!((outcome(&run), incomplete(&run)), ("1 2 3 4".into(), vec![3]));
    for args in ["a_w2.tif --volume", "a_w2.tif --project max"] {
        assert_eq!(incomplete(&count(&folder, args).exits(0)), [1], "{args}");
    }
    assert_eq!(
        incomplete(&count(&folder, ". --channel-files live=_w1,dead=_w2 --channel dead").exits(0)),
        [3]
    );
}
