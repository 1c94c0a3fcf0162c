//! The manual: the tutorials do what they show, and every page is whole and leads where it says.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use parcgns::Reader;

use crate::c_support::installed_library;
use crate::support::*;

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn text_of(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// A fenced block of code.
struct Block {
    language: String,
    code: String,
}

/// A Markdown page, split into its code and the rest.
struct Page {
    prose: String,
    blocks: Vec<Block>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let mut page = Self { prose: String::new(), blocks: Vec::new() };
        let mut open: Option<Block> = None;
        for line in text_of(path).split_inclusive('\n') {
            match (line.trim().strip_prefix("```"), &mut open) {
                (Some(_), Some(_)) => page.blocks.extend(open.take()),
                (Some(tags), None) => {
                    let language = tags.split(',').next().unwrap().to_owned();
                    open = Some(Block { language, code: String::new() });
                }
                (None, Some(block)) => block.code += line,
                (None, None) => page.prose += line,
            }
        }
        assert!(open.is_none(), "{} ends inside a block of code", path.display());
        page
    }

    /// All blocks in this language, with an empty line between them.
    fn code_in(&self, language: &str) -> String {
        let blocks = self.blocks.iter().filter(|block| block.language == language);
        blocks.map(|block| &block.code[..]).collect::<Vec<_>>().join("\n")
    }

    /// The anchors that GitHub gives to the headings.
    fn anchors(&self) -> Vec<String> {
        let anchor = |heading: &str| {
            let mut title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
            title.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
            title
        };
        self.prose.lines().filter(|line| line.starts_with('#')).map(anchor).collect()
    }

    /// The targets of links and images, except those on the web.
    fn links(&self) -> Vec<&str> {
        let outside_code = self.prose.split('`').step_by(2);
        let starts = outside_code.flat_map(|text| text.split("](").skip(1));
        let targets = starts.map(|rest| rest.split(')').next().unwrap());
        targets.filter(|target| !target.contains("://")).collect()
    }
}

fn all_pages() -> Vec<PathBuf> {
    let mut pages = Vec::new();
    for folder in [in_project(""), in_project("docs")] {
        let names = names_in(&folder).into_iter().filter(|name| name.ends_with(".md"));
        pages.extend(names.map(|name| folder.join(name)));
    }
    pages
}

/// Runs a command of a tutorial, and returns what it prints. `solver` stands for `channel`.
fn run_as_shown(command: &str, solver: &OsStr, folder: &Path) -> String {
    let run = match command.split_whitespace().collect::<Vec<_>>()[..] {
        ["mpirun", "-n", ranks, program, last] if program.ends_with("/channel") => {
            Run::on(ranks.parse().unwrap(), solver).arg(last)
        }
        ["parcgns", ref words @ ..] => Run::on(0, PARCGNS).args(words),
        ["cgns-check", ref words @ ..] => Run::on(0, CGNS_CHECK).args(words),
        ["mv", from, to] => Run::on(0, "mv").args([from, to]),
        _ => panic!("the test does not know the command `{command}`"),
    };
    run.within(folder).succeeds()
}

fn bits_of_dye(path: &Path) -> Vec<u64> {
    let file = Reader::open_serial(path).unwrap();
    let dye = file.node("Base/Channel/Flow/Dye").unwrap().values::<f64>().unwrap();
    assert!(dye.iter().any(|&value| 0.1 < value && value < 0.9), "the dye has no front");
    dye.into_iter().map(f64::to_bits).collect()
}

/// Follows the `console` blocks, which leave the file of a restarted run and that of an unbroken one.
fn follow(page: &Page, solver: &OsStr) {
    let folder = tempfile::tempdir().unwrap();
    let transcript = format!("\n{}", page.code_in("console"));
    for entry in transcript.split("\n$ ").skip(1) {
        let (command, shown) = entry.split_once('\n').unwrap_or((entry, ""));
        let printed = run_as_shown(command, solver, folder.path());
        assert_eq!(printed.trim(), shown.trim(), "`{command}` prints something else");
    }
    let restarted = folder.path().join("restarted.cgns");
    assert!(bits_of_dye(&restarted) == bits_of_dye(&folder.path().join("channel.cgns")));
    assert_passes_cgnscheck(&restarted);
}

#[test]
fn the_rust_tutorial_restarts_on_other_ranks_as_it_shows() {
    let page = Page::read(&in_project("docs/tutorial.md"));
    assert_eq!(page.code_in("rust"), text_of(&in_project("examples/tutorial.rs")));
    let solver = Path::new(PARCGNS).with_file_name("examples/tutorial");
    assert!(solver.exists(), "`make test` or `cargo build --examples` builds the solver");
    follow(&page, solver.as_os_str());
}

#[test]
fn the_c_tutorial_restarts_on_other_ranks_as_it_shows() {
    let page = Page::read(&in_project("docs/tutorial-c.md"));
    let source = in_project("examples/tutorial.c");
    assert_eq!(page.code_in("c"), text_of(&source));
    let Some(library) = installed_library() else { return };
    follow(&page, library.compile(&source, "").as_ref());
}

#[test]
fn no_page_shows_hidden_doctest_lines() {
    for path in all_pages() {
        for line in Page::read(&path).code_in("rust").lines().map(str::trim) {
            assert!(line != "#" && !line.starts_with("# "), "{} shows `{line}`", path.display());
        }
    }
}

#[test]
fn links_between_pages_resolve() {
    let mut broken = Vec::new();
    for path in all_pages() {
        for link in Page::read(&path).links() {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor = || Page::read(&target).anchors().iter().any(|known| known == anchor);
            if !target.exists() || !(anchor.is_empty() || has_anchor()) {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
}
