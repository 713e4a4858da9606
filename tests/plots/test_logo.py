from xml.etree import ElementTree

import numpy as np
import pytest

import fastscan
from fastscan import InputError, LimitError, Motif
from fastscan.learning.fitting import FAMILIES
from fastscan.plots import save_figure
from fastscan.plots.logo import make_logo_figure
from tests.support.learning_samples import (
    TREE,
    make_consensus_motif,
)


def test_every_family_is_plotted_and_names_are_escaped(tmp_path):
    sites = TREE.sample(200)
    motifs = [fastscan.learn(sites, kind, id="M", name="$x_{$ <b>") for kind in FAMILIES]
    motifs += [Motif.from_weights(np.zeros((3, 4))), Motif.from_weights(np.eye(16)[:2])]
    path = tmp_path / "logos.svg"
    save_figure(make_logo_figure(motifs), path)
    svg = path.read_text()
    element_ids = [element.get("id", "") for element in ElementTree.fromstring(svg).iter()]
    panel_ids = [element_id for element_id in element_ids if "axes_" in element_id]
    assert len(panel_ids) == sum(len(motif.components) for motif in motifs)
    for text in ("groups of dependent", "mutual information", "component 2 of", "&lt;b&gt;"):
        assert text in svg


def test_too_many_logos_raise():
    with pytest.raises(LimitError, match="`select`"):
        make_logo_figure([make_consensus_motif("ACGT")] * 61)


def test_empty_motif_list_raises():
    with pytest.raises(InputError, match="no motifs"):
        make_logo_figure([])
