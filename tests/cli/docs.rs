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

/// The page's blocks of shell commands.
fn scripts(page: &str) -> Vec<String> {
    let text = fs::read_to_string(Path::new(ROOT).join(page)).unwrap();
    let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks.map(str::to_owned).collect()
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

#[test]
fn the_walkthrough_ends_with_the_table_that_it_shows() {
    let folder = tempfile::tempdir().unwrap();
    follow("docs/walkthrough.md", folder.path());
    let table = Table::read(folder.path().join("conditions.csv"));
    assert_eq!(table.rows.len(), 4);
    for row in 0..4 {
        let [name, counted, doubted] =
            ["condition", "counted", "doubted"].map(|it| table.text(it)[row]);
        let [mean, deviation] = ["objects_mean", "objects_sd"].map(|it| table.decimals(it)[row]);
        let line = format!("| {name} | {counted} | {doubted} | {mean:.1} | {deviation:.1} |");
        assert!(include_str!("../../docs/walkthrough.md").contains(&line), "{line}");
    }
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
    let [task, join] = &scripts("docs/clusters.md")[..] else { panic!("the page has changed") };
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
