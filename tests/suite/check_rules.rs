//! What `cgns-check` finds: in the project's broken files, in the shared cases and in the corpus.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use parcgns::Serial;
use parcgns::check::{Finding, Level, Rule, Settings, Severity, check, check_with_extras};

use crate::corpus::{cases, corpus};
use crate::faults::{write_broken, write_unbroken};
use crate::support::*;

pub fn findings(path: &Path) -> Vec<Finding> {
    check(&Serial, path, &Settings::default()).unwrap()
}

pub fn rules(findings: &[Finding], severity: Severity) -> BTreeSet<String> {
    findings
        .iter()
        .filter(|finding| finding.severity <= severity)
        .map(|finding| finding.rule.to_string())
        .collect()
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("fixtures/{name}.cgns"))
}

#[test]
fn each_rule_has_a_broken_file_and_a_line_in_the_manual() {
    let (folder, manual) = (tempfile::tempdir().unwrap(), include_str!("../../docs/check.md"));
    let renewing = std::env::var_os("PARCGNS_RENEW_FIXTURES").is_some();
    let place = |name: &str| if renewing { fixture(name) } else { folder.path().join("a.cgns") };
    let mut of_sound_files = BTreeSet::new();
    for kind in ["Hexes", "Poly", "Left"] {
        let path = place(&format!("sound/{}", kind.to_lowercase().replace("left", "blocks")));
        write_unbroken(&path, kind);
        assert_eq!(
            rules(
                &findings(&path),
                if kind == "Hexes" { Severity::Note } else { Severity::Warning }
            ),
            BTreeSet::new()
        );
        of_sound_files.extend(rules(&findings(&path), Severity::Note));
    }
    assert!(of_sound_files.iter().eq(["content-empty", "portability-petsc"]), "{of_sound_files:?}");
    for rule in Rule::all() {
        let name = format!("broken/{rule}");
        write_broken(&place(&name), &rule.to_string());
        let findings = |path: PathBuf| match rule.explanation().contains("`--m") {
            true => check_with_extras(&path, &folder.path().join("faults.cgns")).unwrap(),
            false => findings(&path),
        };
        for found in [place(&name), fixture(&name)].map(findings) {
            assert!(found.iter().any(|finding| finding.rule == rule), "{rule}: {found:#?}");
            assert!(
                rule.severity() == Severity::Error || found[0].severity != Severity::Error,
                "{rule}: {found:#?}"
            );
        }
    }
    let table = |level: Level| {
        let rows = Rule::all()
            .filter(|rule| rule.level() == level)
            .map(|rule| format!("| `{rule}` | {} | {} |\n", rule.severity(), rule.explanation()));
        format!(
            "### {level:?}\n\n| Rule | Severity | Meaning |\n|---|---|---|\n{}",
            rows.collect::<String>()
        )
    };
    let generated = [Level::Structure, Level::Data, Level::Topology].map(table).join("\n");
    let (introduction, tables) = manual.split_at(manual.find("### Structure").unwrap());
    match renewing {
        true => std::fs::write(
            concat!(env!("CARGO_MANIFEST_DIR"), "/docs/check.md"),
            [introduction, &generated].concat(),
        )
        .unwrap(),
        false => assert!(tables == generated, "`make fixtures` renews the rules in docs/check.md"),
    }
}

#[test]
fn every_shared_case_gets_its_verdict_at_its_node() {
    for (file, verdict, node) in cases().unwrap_or_default() {
        let found = findings(&file);
        let worst = found
            .first()
            .map(|finding| finding.severity)
            .filter(|severity| *severity != Severity::Note);
        assert_eq!(
            worst.map_or("valid".into(), |severity| severity.to_string()),
            verdict,
            "{}: {found:#?}",
            file.display()
        );
        let is_there = |finding: &Finding| {
            Some(finding.severity) == worst && Path::new(&finding.path).starts_with(&node)
        };
        assert!(worst.is_none() || found.iter().any(is_there), "{}: {found:#?}", file.display());
    }
}

/// The corpus files in which either checker sees an error: the rules broken, and why that is right.
/// The reasons are model-labelled.
const VERDICTS: &[(&str, &str, &str)] = &[
    ("cart3d-jet", "points-out-of-range", "both: a condition names element 0"),
    (
        "cassiopee-naca-ibmo",
        "array-size interface-mismatch points-out-of-range zone-size",
        "both: 2-D zones with 3-D ranges in a 3-D base",
    ),
    ("cassiopee-naca1drans", "zone-size", "both: a 1-D zone in a 2-D base"),
    ("cassiopee-occ-cube", "", "names with a leading dot are only a warning"),
    ("cassiopee-tbdouble", "", "an I8 equation dimension is only a warning"),
    (
        "cgnsgui-structured",
        "array-size word-unknown",
        "both: transposed arrays, and the condition type B",
    ),
    ("cgnsgui-tetra", "word-unknown", "both: the condition type B"),
    (
        "cgnsorg-bump-hybrid",
        "",
        "face ranges in vertex indices are a warning, and donor points are optional",
    ),
    (
        "cgnsorg-overset-nasa1",
        "points-out-of-range zone-size",
        "both: 3-D zones of one layer have no cells",
    ),
    ("cgnsorg-sqnz-chunked", "", "names with a leading dot"),
    ("cgnsutilities-717-damaged", "container-damaged node-missing", "both: bytes were lost"),
    (
        "converge-particles",
        "polyhedron-open",
        "only here: the face areas of 47 cells do not cancel",
    ),
    ("ioss-8block-transient", "step-points-nowhere", "both"),
    ("ioss-pamgen", "vertex-out-of-range", "only here: boundary faces whose vertices are all 0"),
    (
        "ioss-q2-parents",
        "vertex-out-of-range",
        "only here: boundary faces whose vertices are all 0",
    ),
    ("iric-nogrid", "steps-malformed", "both"),
    (
        "maia-u-atb45-ngon",
        "face-sign",
        "no face number has a sign; the reference stops earlier, at an R8 rotation",
    ),
    ("moab-naca0012-2d", "", "ElementList is old, but usable"),
    ("pycgns-001disk", "", "names with a leading dot"),
    ("124Disk", "", "names with a leading dot"),
    ("pycgns-124disk-links", "", "names with a leading dot"),
    (
        "pycgns-naca12-hybrid",
        "points-out-of-range",
        "both: lists of faces without a location, which makes them vertices",
    ),
    (
        "pycgns-squarednozzle",
        "donor-unknown",
        "five of its eight zones are absent; the reference stops earlier",
    ),
    ("pycgns-t1-colon-links", "link-broken", "both"),
    ("pycgns-t4-flatplate", "node-missing", "both: no coordinates"),
    (
        "seacas-pre-split-rank0",
        "donor-unknown points-out-of-range",
        "both: cell ranges in vertex indices, and a donor in another file",
    ),
];

#[test]
fn each_error_in_the_corpus_is_a_known_fault() {
    let Some(manifest) = shared("corpus/MANIFEST.tsv") else { return };
    for ((file, _), row) in corpus()
        .unwrap()
        .into_iter()
        .zip(std::fs::read_to_string(manifest).unwrap().lines().skip(1))
    {
        let name = file.file_name().unwrap().to_str().unwrap();
        let known = VERDICTS.iter().find(|(stem, _, _)| name.starts_with(stem));
        assert_eq!(
            Vec::from_iter(rules(&findings(&file), Severity::Error)).join(" "),
            known.map_or("", |(_, rules, _)| rules),
            "{name}"
        );
        let reference_passes = row.contains("opens=yes; exit=0; errors=0");
        assert_eq!(
            reference_passes,
            known.is_none_or(|(_, _, reason)| reason.starts_with("only here")),
            "{name}"
        );
    }
}

#[test]
fn a_suggested_command_mends_what_it_is_for() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("it's $a mesh.cgns");
    for rule in ["portability-cgns-3", "portability-cgns-4", "portability-paraview"] {
        std::fs::copy(fixture(&format!("broken/{rule}")), &path).unwrap();
        let message = findings(&path)
            .into_iter()
            .find(|finding| finding.rule.to_string() == rule)
            .unwrap()
            .message;
        Run::on(0, "sh")
            .arg("-c")
            .arg(message.split('`').nth(1).unwrap().replacen("parcgns", PARCGNS, 1))
            .succeeds();
        assert!(
            !rules(&findings(&path.with_extension("portable.cgns")), Severity::Note).contains(rule)
        );
    }
}

#[test]
fn a_solvers_whole_file_has_only_the_faults_that_it_was_given() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cgns");
    write_solver_file(&path);
    assert!(
        rules(&findings(&path), Severity::Warning).iter().eq(["boundary-uncovered"]),
        "{:#?}",
        findings(&path)
    );
}

fn write_solver_file(path: &Path) {
    let (out, alone) =
        (parcgns::Writer::create(&Serial, path).unwrap(), crate::meshes::Owner(0, 1));
    crate::solver_file::write_portable(&out, alone)
        .and_then(|()| crate::solver_file::write_newer(&out, alone))
        .unwrap();
    out.add_step("Base", 0.0, Some(0), &["Flow"]).and_then(|_| out.commit()).unwrap();
}

#[test]
fn no_extreme_number_in_any_node_stops_the_checker() {
    let folder = tempfile::tempdir().unwrap();
    let (path, whole) = (folder.path().join("a.cgns"), folder.path().join("whole.cgns"));
    let faults = folder.path().join("faults.cgns");
    write_solver_file(&whole);
    for source in
        [fixture("sound/poly"), fixture("sound/blocks"), fixture("broken/parent-wrong"), whole]
    {
        let listing = digest(&source);
        let integers = listing
            .lines()
            .filter(|line| line.contains("\tI4\t") || line.contains("\tI8\t"))
            .map(|line| line.split('\t').next().unwrap());
        for (node, extreme) in integers
            .flat_map(|node| [0, 1 << 40, i64::MAX - 1, i64::MIN].map(|extreme| (node, extreme)))
        {
            for places in [&[0][..], &[usize::MAX], &[0, 1]] {
                // A child process of another test may still hold libhdf5's lock on the last copy.
                let _ = std::fs::remove_file(&path);
                std::fs::copy(&source, &path).unwrap();
                let (file, name) =
                    (hdf5_metno::File::open_rw(&path).unwrap(), format!("{node}/ data"));
                let Ok(old) = file.dataset(&name) else { break };
                let (mut values, shape) = (old.read_raw::<i64>().unwrap(), old.shape());
                let last = values.len() - 1;
                places.iter().for_each(|place| values[last.min(*place)] = extreme);
                file.unlink(&name).unwrap();
                file.new_dataset::<i64>()
                    .shape(shape)
                    .create(&*name)
                    .unwrap()
                    .write_raw(&values)
                    .unwrap();
                drop((old, file));
                assert!(
                    check_with_extras(&path, &faults).is_ok(),
                    "{node} with {extreme} at {places:?}"
                );
            }
        }
    }
}
