import pytest

from fastscan import read_motifs


@pytest.fixture
def read_content(tmp_path):
    """A function that saves text or bytes to a file and returns the motifs that it contains."""

    def save_and_read(content, file_name="motifs.txt", **options):
        path = tmp_path / file_name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_motifs(path, **options)

    return save_and_read
