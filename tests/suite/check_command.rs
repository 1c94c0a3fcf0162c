//! The flags, output and exit statuses of `cgns-check`.

use parcgns::check::Rule;

use crate::check_rules::fixture;
use crate::support::*;

const LIMITS: &str = "--min-volume 0.5 --max-aspect-ratio 1.5 --max-skewness 0.1 --max-non-orthogonality 5 --max-volume-ratio 1.5";

fn cgns_check(words: &str, names: &[&str]) -> Run {
    names.iter().fold(Run::on(0, CGNS_CHECK).words(words), |run, name| run.arg(fixture(name)))
}

#[test]
fn the_exit_status_follows_the_worst_finding_that_counts() {
    for (words, name, status) in [
        ("", "sound/hexes", 0),
        ("", "broken/cell-inverted", 0),
        ("--deny warnings", "broken/cell-inverted", 1),
        ("--deny WARNINGS --allow Cell_Inverted,cell-flat", "broken/cell-inverted", 0),
        ("", "broken/face-sign", 1),
        ("--level data", "broken/face-sign", 0),
        ("--level Data", "broken/vertex-out-of-range", 1),
        ("--level structure", "broken/vertex-out-of-range", 0),
        ("", "broken/file-unreadable", 1),
        ("", "absent", 1),
        ("--allow cell-invertd", "sound/hexes", 2),
        ("--memory 1KiB", "sound/hexes", 2),
        ("--scratch /no/such/folder", "sound/hexes", 2),
    ] {
        assert_eq!(cgns_check(words, &[name]).finish().status, status, "{words} {name}");
    }
    assert_says(cgns_check("", &[]).fails(2), &["Usage:"]);
}

#[test]
fn notes_are_summed_up_unless_asked_for() {
    let text = |words: &str| cgns_check(words, &["broken/vertex-coincident"]).succeeds();
    assert_says(
        text(""),
        &[
            "warning[vertex-unused] /Base/Hexes: vertex 13 is in no element",
            "0 errors, 1 warning, 1 note (1 vertex-coincident;",
        ],
    );
    assert_says(
        text("--verbose"),
        &["note[vertex-coincident] /Base/Hexes: vertex 13 is at vertex 10"],
    );
    assert_eq!((text("--quiet"), text("").contains('\x1b')), (String::new(), false));
    assert_says(
        cgns_check("--explain face-sign", &[]).succeeds(),
        &["face-sign: error", "normal leaves the cell"],
    );
    assert_eq!(
        cgns_check("--explain all", &[]).succeeds().matches(", from level").count(),
        Rule::all().count()
    );
}

#[test]
fn json_is_one_object_a_file_and_the_same_on_any_ranks() {
    let names: Vec<String> = Rule::all().map(|rule| format!("broken/{rule}")).collect();
    let run = |ranks: usize| {
        names
            .iter()
            .fold(Run::on(ranks, CGNS_CHECK).words("--format json").words(LIMITS), |run, name| {
                run.arg(fixture(name))
            })
            .finish()
    };
    let alone = run(0);
    assert_eq!(
        (alone.status, alone.out.lines().count(), &run(3).out),
        (1, names.len(), &alone.out)
    );
    for (line, rule) in alone.out.lines().zip(Rule::all()) {
        let report: serde_json::Value = serde_json::from_str(line).unwrap();
        let finding = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .find(|finding| finding["rule"] == rule.to_string())
            .unwrap();
        assert!(
            finding["severity"] == rule.severity().to_string()
                && finding["path"].as_str().unwrap().starts_with('/')
                && finding["message"].is_string()
        );
    }
}

#[test]
fn the_structure_level_reads_no_bulk_data() {
    let Some(folder) = crate::c_support::sparse_terabyte() else { return };
    let path = folder.path().join("a.cgns");
    assert_says(
        Run::on(0, CGNS_CHECK).words("--level structure").arg(&path).succeeds(),
        &["0 errors, 0 warnings"],
    );
}

#[test]
fn one_rule_can_be_denied_but_an_unreadable_file_cannot_be_allowed() {
    let check =
        |words: &str| Run::on(0, CGNS_CHECK).words(words).arg(fixture("broken/units-missing"));
    assert_says(check("--format json").succeeds(), &["\"passed\":true"]);
    let denied = check("--deny units-missing").finish();
    assert!(denied.status == 1 && denied.out.contains("note[units-missing]"));
    assert_says(check("--allow file-unreadable").fails(2), &["cannot pass"]);
}
