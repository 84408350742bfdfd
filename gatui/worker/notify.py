"""Tells the user, through Apprise, when a run needs them. A failed notice never harms the run."""

import logging
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gatui.errors import BadInput, BadSetting, MissingExtra
from gatui.formats.config import read_config
from gatui.records import Phase
from gatui.settings import Settings
from gatui.settings.catalog import NOTIFY_URLS, setting

_PATIENCE = 20.0


def service_for(urls: Sequence[str]) -> Any:
    try:
        import apprise
    except ImportError:
        raise MissingExtra("[notify]", "notify") from None
    logging.getLogger("apprise").disabled = True  # its messages can hold a URL
    service = apprise.Apprise()
    for place, url in enumerate(urls, 1):
        if not service.add(url):
            raise BadSetting(NOTIFY_URLS, f"{NOTIFY_URLS}: Apprise can't read URL number {place}")
    return service


class Notifier:
    """The URLs are secrets, so each worker reads them from the user's own config."""

    def __init__(self, name: str, settings: Settings, directory: str | None) -> None:
        self._name = name
        self._service = None
        self._threads: list[threading.Thread] = []
        #: Why there will be no notices, though the user asked for them.
        self.warning: str | None = None
        if settings.notify.config:
            try:
                config = read_config(Path(directory or "", settings.notify.config))
                self._service = service_for(
                    setting(NOTIFY_URLS).checked(config.get(NOTIFY_URLS, ()))
                )
            except BadInput as error:
                self.warning = f"no notices will be sent: {error}"

    def tell(self, phase: Phase) -> None:
        if self._service and phase.state != "stopped":
            self._threads.append(threading.Thread(target=self._send, args=(phase,), daemon=True))
            self._threads[-1].start()

    def wait(self) -> None:
        for thread in self._threads:
            thread.join(_PATIENCE)

    def _send(self, phase: Phase) -> None:
        assert self._service is not None
        verb = "has" if phase.state == "failed" else "is"
        title = f"gatui: {self._name} {verb} {phase.state}"
        try:
            sent = self._service.notify(title=title, body=phase.reason, body_format="text")
        except Exception:  # its text can hold a URL
            sent = False
        if not sent:
            print("gatui: a notice could not be sent", file=sys.stderr)
