"""Atomic and compressed output files."""

import gzip
from contextlib import suppress

import pytest

from fastscan.io.atomic import OutputGroup, register_output
from fastscan.io.output import open_output


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_suffix_selects_compression(tmp_path):
    with open_output(tmp_path / "out.GZ") as stream:
        stream.write(b"new")
    assert gzip.decompress((tmp_path / "out.GZ").read_bytes()) == b"new"


def test_error_keeps_the_existing_file(tmp_path):
    (tmp_path / "out").write_bytes(b"old")
    with suppress(KeyError), open_output(tmp_path / "out") as stream:
        stream.write(b"new")
        raise KeyError
    assert read_directory(tmp_path) == {"out": b"old"}


@pytest.mark.parametrize(("should_fail", "expected"), [(False, {"out": b"new"}), (True, {})])
def test_group_renames_its_outputs_only_on_success(tmp_path, should_fail, expected):
    with suppress(KeyError), OutputGroup():
        register_output(tmp_path / "out")
        with open_output(tmp_path / "out") as stream:
            stream.write(b"new")
        assert not (tmp_path / "out").exists()
        if should_fail:
            raise KeyError
    assert read_directory(tmp_path) == expected


def test_directory_as_output_raises(tmp_path):
    with pytest.raises(IsADirectoryError, match="is a directory"), open_output(tmp_path):
        pass


def test_descriptor_path_shares_the_file_offset(tmp_path):
    path = tmp_path / "output.txt"
    with path.open("wb", buffering=0) as file:
        file.write(b"before\n")
        with open_output(f"/dev/fd/{file.fileno()}") as stream:
            stream.write(b"content\n")
        file.write(b"after\n")
    assert path.read_bytes() == b"before\ncontent\nafter\n"
