"""Run the command in `sys.argv` and print its resource usage as JSON.

Linux counts the parent's memory toward a child's peak, so this small process is the parent.
"""

import json
import resource
import subprocess
import sys
import time

MAXRSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


def main() -> int:
    start = time.perf_counter()
    exit_status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = {
        "seconds": seconds,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_mb": usage.ru_maxrss * MAXRSS_UNIT_BYTES / 1e6,
    }
    print(json.dumps(result))
    return exit_status


if __name__ == "__main__":
    sys.exit(main())
