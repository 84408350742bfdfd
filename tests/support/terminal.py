"""The installed command on a real pseudo-terminal, read with pyte."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import sys
import termios
import time

import pyte

from tests.support.project import GATUI, PATIENCE

# pyte prints the ends of these queries and keyboard modes, which terminals swallow.
_UNKNOWN_TO_PYTE = re.compile(rb"\x1b\[(?:[<>]\d*u|\?\d+\$p)")
# Takes the terminal as its own, as a login does, and then becomes the command.
_LOGIN = (
    "import os, signal, sys; os.login_tty(0); signal.signal(signal.SIGHUP, signal.{}); "
    "os.execv(sys.argv[1], sys.argv[1:])"
)


class Terminal:
    def __init__(self, *arguments, size=(80, 24), env=None, cwd=None, ignore_hangup=False):
        self.screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        #: Every byte that the command has written.
        self.output = bytearray()
        self._shown = 0
        self._master, slave = pty.openpty()
        self._set_size(size)
        inherited = {
            k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES", "NO_COLOR")
        }
        login = _LOGIN.format("SIG_IGN" if ignore_hangup else "SIG_DFL")
        self.process = subprocess.Popen(
            [sys.executable, "-S", "-c", login, GATUI, *map(str, arguments)],
            stdin=slave,
            cwd=cwd,
            env=inherited | {"TERM": "xterm-256color", "PYTHONUTF8": "1"} | (env or {}),
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.drop()
        self.process.wait()

    @property
    def text(self):
        self._stream.feed(_UNKNOWN_TO_PYTE.sub(b"", self.output[self._shown :]))
        self._shown = len(self.output)
        return "\n".join(self._as_read(y, row) for y, row in enumerate(self.screen.display))

    def _as_read(self, y, row):
        """A tab that is drawn as selected reads [so]."""
        cells = self.screen.buffer[y]
        tab = sorted(x for x, cell in cells.items() if cell.reverse and cell.bold)
        drawn = "".join(cells[x].data for x in tab)
        return row.replace(drawn, f"[{drawn[1:-1]}]", 1) if re.fullmatch(r" \S.* ", drawn) else row

    def read(self, patience):
        """Takes what has been written, waiting for it at most so long. Returns its length."""
        if not select.select([self._master], [], [], max(0, patience))[0]:
            return 0
        try:
            data = os.read(self._master, 1 << 16)
        except OSError:  # the command has ended
            data = b""
        self.output += data
        return len(data)

    def read_for(self, seconds):
        deadline, before = time.monotonic() + seconds, len(self.output)
        while (left := deadline - time.monotonic()) > 0:
            self.read(left)
        return len(self.output) - before

    def wait_for(self, *texts):
        deadline = time.monotonic() + PATIENCE
        while not all(text in self.text for text in texts):
            ended = self.process.poll() is not None
            if not self.read(0.05):
                assert not ended and time.monotonic() < deadline, f"no {texts} in:\n{self.text}"

    def wait_for_exit(self):
        deadline = time.monotonic() + PATIENCE
        while self.read(0.05) or self.process.poll() is None:
            assert time.monotonic() < deadline, f"it has not ended:\n{self.text}"
        return self.process.returncode

    def press(self, keys):
        os.write(self._master, keys if isinstance(keys, bytes) else keys.encode())

    def resize(self, size):
        self.screen.resize(*reversed(size))
        self._set_size(size)
        self.process.send_signal(signal.SIGWINCH)

    def drop(self):
        """Closes the terminal, as a broken link does."""
        if self._master is not None:
            os.close(self._master)
            self._master = None

    def _set_size(self, size):
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", *reversed(size), 0, 0))
