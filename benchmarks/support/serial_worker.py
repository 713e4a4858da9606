"""Profile commands in a process of their own. `processes.call_worker` runs this module.

The request is a list of pairs of argument lists: a small run that loads the modules and kernels,
and the run to profile. The reply has each command's `CommandProfile`.
"""

import json
import pickle
import sys
from pathlib import Path

from benchmarks.support.serial_fraction import SerialMeter


def main() -> None:
    profiles = []
    with SerialMeter() as meter:
        for warmup_arguments, arguments in pickle.load(sys.stdin.buffer):
            output_path = Path(arguments[arguments.index("-o") + 1])
            meter.measure_command(*warmup_arguments)
            output_path.unlink()
            profiles.append(meter.measure_command(*arguments))
            output_path.unlink()
    print(json.dumps(profiles))


if __name__ == "__main__":
    main()
