"""The fresh process that makes one run of a sweep: `python -m ... ORDER.json`.

It writes the result file, or `refusal.txt`, beside the order. An order with no request only asks
what hardware this machine has.
"""

import json
import os
import signal
import sys
import threading
from pathlib import Path

from pipbench.harness.tuning import tune_own_process


def _end_with_parent() -> None:
    """The parent holds our stdin open. If it dies, even by `kill -9`, so do we and our children."""
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(pipe, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def main(order_path: Path) -> None:
    _end_with_parent()
    tune_own_process()
    from pipbench.core.errors import InputError, describe
    from pipbench.core.result_file import write_result
    from pipbench.harness.running.devices import find_device
    from pipbench.harness.running.environment import hardware_name
    from pipbench.harness.running.measure import measure
    from pipbench.harness.running.plan import make_plan

    order, folder = json.loads(order_path.read_text()), order_path.parent
    try:
        if order["request"] is None:
            (folder / "answer").write_text(hardware_name(find_device(order["device"])))
        else:
            result = measure(make_plan(**order["request"], device=order["device"]))
            write_result(result, folder).replace(folder / "answer")
    except InputError as error:
        (folder / "refusal.txt").write_text(describe(error))
    sys.stdout.flush()
    os._exit(0)  # Threads that a user's method left running must not keep the process alive.


if __name__ == "__main__":
    main(Path(sys.argv[1]))
