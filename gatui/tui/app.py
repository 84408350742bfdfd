"""The application, with what opens from every page: the help and the command line."""

from gatui.tui.base_app import BaseApp
from gatui.tui.command_line import CommandLine
from gatui.tui.pages.help import HelpPage
from gatui.tui.pages.page import RunPage


class GatuiApp(BaseApp):
    """The screen. Its pages know it only as a `BaseApp`."""

    def action_help(self) -> None:
        self.open(HelpPage(self.views[-1].working_keys()))

    def action_command(self) -> None:
        page = self.views[-1]
        assert isinstance(page, RunPage)
        self.open(CommandLine(page, self.action_help).prompt())
