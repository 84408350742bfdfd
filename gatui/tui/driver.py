"""Textual's terminal driver, made to bear a bad link: stray bytes, and a terminal that vanishes."""

import os
import re
import select
import sys
from codecs import getincrementaldecoder
from contextlib import suppress
from typing import Any, TextIO, cast

from textual import events
from textual._xterm_parser import XTermParser
from textual.drivers.linux_driver import LinuxDriver
from textual.messages import ExitApp

from gatui.tui.screen_diff import ScreenDiff

#: How long a lone escape waits for the rest of a sequence. Textual's 0.1 s makes `esc` feel slow.
_ESCAPE_SECONDS = 0.015
_IDLE_SECONDS = 0.1
#: No key here is a chord: where a stalled link joins `esc` to the next key, they are two keys.
_ESCAPE_KEY = re.compile(r"(\x1b)(?!\[|O[A-FHMP-S])")
# Report clicks and the wheel, but not each movement of the mouse.
_CLICKS_ONLY = "\x1b[?1003l\x1b[?1000h"


class _Output:
    """Drops what a closed terminal refuses. An error would leave the app waiting on its writer."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._file.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()


class TerminalDriver(LinuxDriver):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Textual draws on standard error, which people redirect.
        self._file = cast(Any, _Output(cast(TextIO, sys.__stdout__)))
        #: Bytes written so far.
        self.sent = 0
        self._diff = ScreenDiff(*self._get_terminal_size())

    def start_application_mode(self) -> None:
        super().start_application_mode()  # type: ignore[no-untyped-call]
        self.write(_CLICKS_ONLY)
        self.forget()

    def forget(self, size: tuple[int, int] | None = None) -> None:
        """Stops relying on what the terminal shows. The caller has everything drawn again."""
        self._diff = ScreenDiff(*size or self._diff.size)

    def write(self, data: str) -> None:
        data = self._diff.shorten(data)
        self.sent += len(data.encode(errors="replace"))
        super().write(data)

    def run_input_thread(self) -> None:
        """As Textual's, which raises on a byte that is not UTF-8 and spins at the end of input."""
        parser = XTermParser()
        decode = getincrementaldecoder("utf-8")("ignore").decode
        while not self.exit_event.is_set():
            if self._has_input(_IDLE_SECONDS):
                if not (data := self._read()):
                    self._hang_up()
                    return
                if data.endswith((b"\x1b", b"\x1bO")) and self._has_input(_ESCAPE_SECONDS):
                    data += self._read()
                for piece in filter(None, _ESCAPE_KEY.split(decode(data))):
                    escape = [events.Key("escape", None)]
                    for message in escape if piece == "\x1b" else parser.feed(piece):
                        self.process_message(message)
            for message in parser.tick():
                self.process_message(message)

    def _has_input(self, patience: float) -> bool:
        return bool(select.select([self.fileno], [], [], patience)[0])

    def _read(self) -> bytes:
        try:
            return os.read(self.fileno, 4096)
        except OSError:
            return b""

    def _hang_up(self) -> None:
        """Ends the app. What the process prints on its way out goes nowhere, without failing."""
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            for stream in (1, 2):
                os.dup2(nowhere.fileno(), stream)
        self.send_message(ExitApp())
