import pytest

from fastscan.sequences.fasta import index


@pytest.fixture
def write_file(tmp_path):
    """A function that writes text or bytes to a file in `tmp_path`, and returns its path."""

    def write_content(content, name="input"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


@pytest.fixture
def index_small_files(monkeypatch):
    """Save and load indexes regardless of the file's size."""
    monkeypatch.setattr(index, "MIN_INDEXED_FILE_SIZE", 0)
    monkeypatch.setattr(index, "MAX_FAI_SIZE_FRACTION", 10)
