"""The options that every command with motifs shares."""

from collections import Counter

import pytest

from fastscan.cli import commands

MOTIF_COMMANDS = [
    command
    for command in (getattr(commands, f"run_{name}") for name in commands.COMMAND_NAMES)
    if any(parameter.name == "motif_files" for parameter in command.params)
]


@pytest.mark.parametrize("command", MOTIF_COMMANDS, ids=lambda command: command.name)
def test_every_command_with_motifs_has_one_skip_invalid_option(command):
    assert Counter(parameter.name for parameter in command.params)["skip_invalid"] == 1
