import gzip
import itertools
import json

import pytest

from fastscan import Background, InputError, LimitError, Motif, read_motifs, write_motifs
from tests.support.motif_samples import FROZEN_MODELS_PATH
from tests.support.reference_models import FAMILIES, make_random_model

TABLE = "[-3.0, -3.0, -2.0, -1.0]"  # One table of the frozen file.


def get_motif_state(motif):
    components = [(component.scopes, component.values.tobytes()) for component in motif.components]
    return motif.id, motif.name, motif.kind, motif.is_weights, motif.mixture_weights, components


@pytest.mark.parametrize("width", [1, 7, 40])
@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_round_trips_exactly(tmp_path, family, width):
    motif, _ = make_random_model(family, width, seed=1)
    for original in (motif, motif.reverse_complement(), motif.as_weights(Background([3, 2, 2, 3]))):
        original.write(tmp_path / "model.json")
        (restored,) = read_motifs(tmp_path / "model.json", pseudocount=5, values="counts")
        assert get_motif_state(restored) == get_motif_state(original)


def test_special_characters_round_trip_through_compressed_file(tmp_path):
    names = ['a"b\\', "tab\there", "λ\u2028<$>", "001", '"factors": [', "MEME version 4\n"]
    motifs = [Motif.from_counts([[1, 2, 3, 4]], name, name) for name in names]
    path = tmp_path / "models.json.gz"
    write_motifs(iter(motifs), path)
    assert json.loads(gzip.decompress(path.read_bytes()))["version"] == 1
    assert list(map(get_motif_state, read_motifs(path))) == list(map(get_motif_state, motifs))


def test_version_1_equals_frozen_file(tmp_path):
    motifs = read_motifs(FROZEN_MODELS_PATH)
    tree, mixture, weight_matrix = motifs
    assert tree.log2_prob(["ATC", "CAA", "TGT"]).tolist() == [-5, -7, -5]
    assert 2 ** mixture.log2_prob(["A", "T"]) == pytest.approx([0.4375, 0.15625])
    assert weight_matrix.is_weights
    assert weight_matrix.model_score("AG").tolist() == [1.8]
    write_motifs(motifs, tmp_path / "copy.json")
    assert (tmp_path / "copy.json").read_text() == FROZEN_MODELS_PATH.read_text()


def test_optional_keys_have_defaults_and_unknown_keys_are_ignored(tmp_path):
    entry = {
        "id": "a",
        "width": 1.0,
        "values": "log2-probabilities",
        "note": "ignored",
        "components": [{"factors": [{"positions": [0.0], "table": [-2, -2, -2, -2]}]}],
    }
    path = tmp_path / "model"
    path.write_text(json.dumps({"motifs": [entry], "version": 1, "format": "fastscan-motifs"}))
    (motif,) = read_motifs(path)
    assert (motif.name, motif.kind, motif.mixture_weights) == ("a", "custom", (1,))


@pytest.mark.parametrize(
    ("original", "replacement", "message"),
    [
        ('"version": 1', '"version": 3', "version 3, expected 1 to 2: upgrade fastscan"),
        ('"version": 1', '"version": true', "expected an integer"),
        ("fastscan-motifs", "other", "not a model file"),
        ("]}\n]}", "", "JSON is invalid"),
        ('"id": "tree", ', "", '"id" is missing'),
        ('"Tree"', '"\\ud800"', "motif tree: .*not valid Unicode"),
        ('"width": 3', '"width": 4', "span 3 positions"),
        ('"width": 3', '"width": 2', "expected ascending integers from 0 to 1"),
        ('"width": 3', '"width": 300', "limit is 250"),
        ("[0, 2]", "[2, 0]", "expected ascending"),
        ("[0, 2]", "[0, 0]", "expected ascending"),
        ("[1], ", "[2], ", "does not cover"),
        (TABLE, "[-3.0, -3.0, -2.0]", "flat list of 4 numbers"),
        (TABLE, '[-3.0, -3.0, -2.0, "-1"]', "flat list of 4 numbers"),
        (TABLE, "[-3.0, -3.0, -2.0, NaN]", "NaN"),
        (TABLE, "[0.125, 0.125, 0.25, 0.5]", "probabilities sum to 2\\^2.2"),
        ("[-1.0, -2.0, -3.0, -3.0]", "[-1.0, -2.0, -2.0, -3.0]", "motif mixture: .*sum to"),
        ("0.75", "0.5", "weights sum to 0.75"),
        ('"values": "weights"', '"values": "counts"', "expected log2-probabilities or weights"),
    ],
)
def test_invalid_model_file_raises(tmp_path, original, replacement, message):
    path = tmp_path / "invalid.json"
    path.write_text(FROZEN_MODELS_PATH.read_text().replace(original, replacement, 1))
    with pytest.raises(InputError, match=f"invalid.json: .*{message}"):
        read_motifs(path)


def test_dependencies_beyond_edge_limit_raise(tmp_path):
    all_pairs = itertools.combinations(range(14), 2)
    factors = [{"positions": pair, "table": [0.0] * 16} for pair in all_pairs]
    document = json.loads(FROZEN_MODELS_PATH.read_text())
    document["motifs"][0].update(width=14, components=[{"factors": factors}])
    path = tmp_path / "dense.json"
    path.write_text(json.dumps(document))
    with pytest.raises(LimitError, match="transitions"):
        read_motifs(path)


def test_failed_write_preserves_existing_file(tmp_path):
    path = tmp_path / "model.json"
    path.write_text("existing")
    for invalid_motifs in ([], [Motif.from_counts([[1, 2, 3, 4]]), None]):
        with pytest.raises(InputError):
            write_motifs(invalid_motifs, path)
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["existing"]
