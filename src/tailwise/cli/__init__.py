"""The command line: arguments and printing.

Commands import the numeric stack only when they run, so that help comes at once.
"""

import gc
import sys
from collections.abc import Sequence

from cyclopts import App, Parameter

import tailwise
from tailwise.cli import changes, compare, demo, detect, fit, output, patterns, tail, watch
from tailwise.cli.process import exit_status

app = App(
    name="tailwise",
    help="Anomalies, changes and extremes in multivariate data.",
    version=tailwise.__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), consume_multiple=True),
    result_action="return_value",
)
for rank, module in enumerate([demo, detect, fit, watch, changes, compare, patterns, tail]):
    app.command(module.run, name=module.__name__.rpartition(".")[2], sort_key=rank)


def script() -> int:
    """`main`, for a process of its own."""
    gc.set_threshold(500_000)  # imports make many objects and no garbage
    status = main()
    gc.freeze()  # nor need the exit look through them
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 when done, 1 for --fail-on-alarm, and 2 for any failure."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    output.invocation.set(arguments)
    return exit_status(lambda: app(arguments, exit_on_error=False, print_error=False))
