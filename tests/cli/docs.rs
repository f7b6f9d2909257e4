//! The commands in the README and the manual, run as they are written.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::common::process::{Process, interrupt, wait_until};
use crate::common::{Finished, Table, command, in_disc, run, write_gray};
use crate::demo::green_pixels;
use crate::ending::end;
use crate::report::Page;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn read(page: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(ROOT).join(page)).unwrap()
}

/// The page's blocks of code in one language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let (text, fence) = (read(page), format!("```{language}\n"));
    text.split(&fence).skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}

fn scripts(page: &str) -> Vec<String> {
    blocks(page, "sh")
}

/// A shell in `folder` that finds the command under test.
fn shell(folder: &Path, script: &str) -> Command {
    let fluocount = command();
    let own = Path::new(fluocount.get_program()).parent().unwrap().display();
    let mut shell = Command::new("bash");
    shell.envs(fluocount.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.env("PATH", format!("{own}:{}", std::env::var("PATH").unwrap()));
    shell.current_dir(folder).args(["-ec", script]);
    shell
}

#[track_caller]
fn succeed(shell: &mut Command) {
    Finished::from(shell.output().unwrap()).exits(0);
}

/// For a command that goes on until Ctrl-C. That is pressed once it has said `words`.
fn start_and_interrupt(folder: &Path, line: &str, words: &str) {
    let said = tempfile::NamedTempFile::new().unwrap();
    let mut shell = shell(folder, &format!("exec {line}"));
    let mut child = Process::start(shell.stdout(Stdio::null()).stderr(said.reopen().unwrap()));
    let text = || fs::read_to_string(said.path()).unwrap();
    wait_until(|| text().contains(words) || child.try_wait().unwrap().is_some());
    assert!(text().contains(words), "{}", text());
    interrupt(&child);
    end(child).exits(0);
}

/// Runs each line of a page's scripts, in a folder that has the project's examples and pipelines.
fn follow(page: &str, folder: &Path) {
    for name in ["examples", "pipelines"] {
        std::os::unix::fs::symlink(Path::new(ROOT).join(name), folder.join(name)).unwrap();
    }
    for line in scripts(page).concat().replace("\\\n", " ").lines() {
        println!("{line}");
        match line {
            _ if line.contains(" --view") => {
                start_and_interrupt(folder, line, "View it at http://")
            }
            _ if line.contains(" --watch") => start_and_interrupt(folder, line, "Counting "),
            _ => succeed(&mut shell(folder, line)),
        }
    }
}

/// Writes `images/1.pgm` and so on, each with as many nuclei as its name says, and their `masks`.
fn write_nuclei(folder: &Path, images: usize) {
    for (kind, [dark, bright]) in [("images", [10, 180]), ("masks", [0, 255])] {
        fs::create_dir(folder.join(kind)).unwrap();
        for count in 1..=images {
            write_gray(folder.join(format!("{kind}/{count}.pgm")), (40 * images, 60), |x, y| {
                let is_nucleus = (0..count).any(|at| in_disc((x, y), (20 + 40 * at, 30), 12));
                if is_nucleus { bright } else { dark }
            });
        }
    }
}

#[test]
fn every_command_in_the_readme_works() {
    let folder = tempfile::tempdir().unwrap();
    write_nuclei(folder.path(), 3);
    follow("README.md", folder.path());
    assert_eq!(Table::read(folder.path().join("counts.csv")).numbers("objects"), [1, 2, 3]);
}

/// Whether a cell of a file is the text that a page shows, or a number that rounds to it.
fn is_shown_as(cell: &str, shown: &str) -> bool {
    let decimals = shown.split_once('.').map_or(0, |(_, digits)| digits.len());
    cell.parse::<f64>().map_or(cell == shown, |value| format!("{value:.decimals$}") == shown)
}

/// Follows a page of the guide. Each of its tables must show rows of the file in that place of `files`.
fn follow_guide(name: &str, folder: &Path, files: &[&str]) {
    let page = format!("docs/guide/{name}.md");
    follow(&page, folder);
    let text = read(&page);
    let tables = Vec::from_iter(text.split("\n\n").filter(|it| it.starts_with('|')));
    assert_eq!(tables.len(), files.len());
    for (table, file) in tables.iter().zip(files) {
        let written = Table::read(folder.join(file));
        let cells = |line| Vec::from_iter(str::trim_matches(line, '|').split('|').map(str::trim));
        let lines = Vec::from_iter(table.lines().map(cells));
        let columns = Vec::from_iter(lines[0].iter().map(|name| written.text(name)));
        for shown in &lines[2..] {
            let is_it = |row: usize| columns.iter().zip(shown).all(|(a, b)| is_shown_as(a[row], b));
            assert!((0..written.rows.len()).any(is_it), "{file} lacks {shown:?}: {columns:?}");
        }
    }
}

#[test]
fn the_guide_to_a_plate_gives_its_table() {
    follow_guide("plate", tempfile::tempdir().unwrap().path(), &["conditions.csv"]);
}

#[test]
fn the_guide_to_teaching_gives_its_table() {
    follow_guide("teaching", tempfile::tempdir().unwrap().path(), &["rings.csv"]);
}

#[test]
fn the_guide_to_spots_gives_its_tables_and_its_picture() {
    let folder = tempfile::tempdir().unwrap();
    let pipeline = blocks("docs/guide/spots.md", "toml").concat();
    fs::write(folder.path().join("stains.toml"), pipeline).unwrap();
    follow_guide("spots", folder.path(), &["spots.csv", "positives.csv"]);
    assert!(folder.path().join("check/overlay_000001_B03.png").exists());
}

#[test]
fn the_guide_to_a_camera_gives_its_table_and_clips() {
    let folder = tempfile::tempdir().unwrap();
    follow_guide("camera", folder.path(), &["beads.csv"]);
    assert!(folder.path().join("clips/clip_000034.tif").exists());
}

#[test]
fn the_guide_to_a_time_lapse_gives_its_table_and_eight_cycles_of_16_hours() {
    let folder = tempfile::tempdir().unwrap();
    follow_guide("time-lapse", folder.path(), &["growth.csv"]);
    let tracks = Table::read(folder.path().join("tracks.csv"));
    let cycles = tracks.text("cycle_frames").into_iter().filter(|it| !it.is_empty());
    assert_eq!(Vec::from_iter(cycles), ["16"; 8]);
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let root = Path::new(ROOT);
    let files = ["", "docs", "docs/guide"].map(|it| fs::read_dir(root.join(it)).unwrap());
    let pages = files.into_iter().flatten().map(|file| file.unwrap().path());
    let (mut links, mut broken) = (0, Vec::new());
    for page in pages.filter(|path| path.extension().is_some_and(|it| it == "md")) {
        let text = read(&page);
        let targets = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in targets.filter(|it| !it.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_it = |line: &str| line.starts_with('#') && anchor(line) == heading;
            if !target.exists() || !(heading.is_empty() || read(&target).lines().any(is_it)) {
                broken.push(format!("{}: {link}", page.display()));
            }
            links += 1;
        }
    }
    assert!(links > 100 && broken.is_empty(), "of {links} links: {broken:#?}");
}

/// A second build would take minutes, so the command under test stands in for `cargo run`.
#[test]
fn make_demo_counts_the_demo_and_can_be_repeated() {
    let folder = tempfile::tempdir().unwrap();
    let cargo = r#"cargo() { while [ "$1" != -- ]; do shift; done; shift; fluocount "$@"; }"#;
    let make = format!("make -f '{ROOT}/Makefile' -o build-packages SHELL=bash demo");
    fs::create_dir(folder.path().join("target")).unwrap();
    fs::write(folder.path().join("target/demo.csv"), "an earlier run").unwrap();
    succeed(&mut shell(folder.path(), &format!("{cargo}; export -f cargo; {make}")));
    let log = Table::read(folder.path().join("target/demo.csv"));
    assert_eq!(log.numbers("pixels"), green_pixels(0..300));
}

#[test]
fn the_live_view_opens_as_its_page_says() {
    let script = scripts("docs/live-view.md").concat();
    let line = script.lines().find(|it| it.contains(" demo ")).unwrap();
    start_and_interrupt(Path::new(ROOT), line, "View it at http://");
}

#[test]
fn the_parts_of_a_job_array_join_to_the_whole() {
    let [task, join] = &scripts("docs/recordings.md")[..] else { panic!("the page has changed") };
    let folder = tempfile::tempdir().unwrap();
    // The last part is short. Its name sorts before others unless it is padded.
    run(folder.path(), "demo --size 160x40 --limit 105 --record long.tif").exits(0);
    fs::write(folder.path().join("cells.toml"), "threshold = 100\nchannel = 'g'").unwrap();
    let task = task.replace("size=5000", "size=10");
    for number in (0..11).rev() {
        succeed(shell(folder.path(), &task).env("SLURM_ARRAY_TASK_ID", number.to_string()));
    }
    succeed(&mut shell(folder.path(), join));

    let whole = run(folder.path(), "-p cells.toml long.tif --objects-csv whole.csv").exits(0).log();
    let read = |name| Table::read(folder.path().join(name));
    assert_eq!(whole.rows.len(), 105);
    assert_eq!(read("counts.csv").without_clocks(), whole.without_clocks());
    assert_eq!(read("objects.csv"), read("whole.csv"));
    assert_eq!(Page::of(folder.path(), "counts.csv").row("ok"), ["105", "100%"]);
}
