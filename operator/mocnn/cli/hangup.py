"""Makes a closed terminal or a kill stop a command as Ctrl-C does."""

import os
import signal
import sys


def interrupt_on_hangup() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform == "win32" or signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:  # as under nohup
        return
    terminals = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def hang_up(*_: object) -> None:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the shell sends one, and the system another
        for descriptor in terminals:  # every write to them would now fail
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        raise KeyboardInterrupt

    signal.signal(signal.SIGHUP, hang_up)
