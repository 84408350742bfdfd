"""Textual's terminal driver, made to bear a bad link: stray bytes, and a terminal that vanishes."""

import os
import select
import sys
from codecs import getincrementaldecoder
from contextlib import suppress
from typing import Any, TextIO, cast

from textual import constants, events
from textual._xterm_parser import XTermParser
from textual.drivers.linux_driver import LinuxDriver
from textual.messages import ExitApp

#: How long a lone escape waits for the rest of a sequence. Textual's 0.1 s makes `esc` feel slow.
_ESCAPE_SECONDS = 0.02
_IDLE_SECONDS = 0.25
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
        if "ESCDELAY" not in os.environ:
            constants.ESCAPE_DELAY = _ESCAPE_SECONDS  # type: ignore[misc]

    def start_application_mode(self) -> None:
        super().start_application_mode()  # type: ignore[no-untyped-call]
        self.write(_CLICKS_ONLY)

    def write(self, data: str) -> None:
        self.sent += len(data.encode(errors="replace"))
        super().write(data)

    def run_input_thread(self) -> None:
        """As Textual's, which raises on a byte that is not UTF-8 and spins at the end of input."""
        parser = XTermParser()
        decode = getincrementaldecoder("utf-8")("ignore").decode
        patience = _IDLE_SECONDS
        while not self.exit_event.is_set():
            if select.select([self.fileno], [], [], patience)[0]:
                if not (data := self._read()):
                    self._hang_up()
                    return
                messages = list(parser.feed(text)) if (text := decode(data)) else []
                patience = constants.ESCAPE_DELAY
            else:
                messages, patience = list(parser.tick()), _IDLE_SECONDS
            for message in messages:
                if isinstance(message, events.Key) and message.key.startswith("alt+"):
                    # No key is a chord, so this is `esc` and a key that a stalled link joined.
                    self.process_message(events.Key("escape", None))
                    message = events.Key(_without_alt(message.key), None)
                self.process_message(message)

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


def _without_alt(key: str) -> str:
    key = key.removeprefix("alt+")
    return key[-1].upper() if key[:-1] == "shift+" else key
