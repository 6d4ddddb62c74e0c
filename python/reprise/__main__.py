"""The `reprise` command."""

import signal
import sys

from reprise import _native


def main() -> None:
    """Runs the command line and exits with its status."""
    # Python's handler only sets a flag, which the command would never read.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.run_command_line(sys.argv[1:]))


if __name__ == "__main__":
    main()
