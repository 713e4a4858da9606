import sys

import pytest

from fastscan import InputError
from fastscan.errors import MissingExtraError
from fastscan.plots import check_plot_path, save_figure
from fastscan.plots.figures import create_figure


@pytest.mark.parametrize(
    ("name", "signature"), [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF"), ("a.svg", b"<?xml")]
)
def test_suffix_selects_the_format(tmp_path, name, signature):
    save_figure(create_figure(1, 1), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(signature)


def test_unknown_suffix_raises_without_output(tmp_path):
    with pytest.raises(InputError, match=r"'\.bmp', expected \.png"):
        save_figure(create_figure(1, 1), tmp_path / "a.bmp")
    assert not list(tmp_path.iterdir())


def test_missing_matplotlib_gives_an_install_hint(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(MissingExtraError, match="pip install matplotlib"):
        check_plot_path("a.png")
    with pytest.raises(MissingExtraError, match="pip install matplotlib"):
        create_figure(1, 1)
