"""Holds the trees of the corpus against those of pyCGNS."""

import pytest
from support import assert_same_tree, corpus, needs_corpus, skip_without

import parcgns

# One file of the corpus has a broken link.
pytestmark = pytest.mark.filterwarnings("ignore:.*T2.cgns")


@pytest.fixture
def pycgns():
    needs_corpus()
    try:
        import CGNS.MAP
    except ImportError:
        skip_without("python", "pyCGNS is not installed")
    return CGNS.MAP


def without_links(tree):
    name, value, children, label = tree
    return [name, value, [without_links(child) for child in children if child[3] != "Link_t"], label]


def test_both_load_the_same_trees_and_each_loads_what_the_other_saves(pycgns, tmp_path):
    compared = 0
    for path in corpus():
        try:
            theirs = pycgns.load(str(path), lksearch=[str(path.parent)])[0]
        except pycgns.error:
            continue
        ours = without_links(parcgns.load(path))
        assert_same_tree(ours, theirs)
        by_us, by_them = tmp_path / f"ours-{path.name}", tmp_path / f"theirs-{path.name}"
        parcgns.save(by_us, theirs)
        assert_same_tree(pycgns.load(str(by_us))[0], ours)
        pycgns.save(str(by_them), ours)
        assert_same_tree(parcgns.load(by_them), theirs)
        compared += 1
    assert compared >= 40


def test_every_file_of_the_corpus_survives_a_load_and_a_save(tmp_path):
    needs_corpus()
    for path in corpus():
        tree = parcgns.load(path)
        parcgns.save(tmp_path / "copy.cgns", tree)
        assert_same_tree(parcgns.load(tmp_path / "copy.cgns"), tree)
