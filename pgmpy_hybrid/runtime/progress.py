"""One bar for a whole run, which names the stage and only appears once the run has taken a while."""

from __future__ import annotations

import time
from typing import Any

from tqdm.auto import tqdm

DELAY = 0.5  # seconds; the bar of a shorter run would only flicker


class Progress:
    """Use it in a `with` block. Each stage gets a share of the bar, and moves through it with `advance`."""

    def __init__(self, show: bool = False) -> None:
        self._show = show
        self._due = time.monotonic() + DELAY
        self._bar: Any = None
        self._name = ""
        self._done = self._stage_end = self._stage_share = 0.0

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error is None:
            self._done = self._stage_end = 1.0
            self.advance(0)
        if self._bar is not None:
            self._bar.close()

    def stage(self, name: str, share: float) -> None:
        """Start a stage that gets `share` of what is left of the bar."""
        self._name, self._done = name, self._stage_end
        self._stage_share = share * (1 - self._done)
        self._stage_end = self._done + self._stage_share
        self.advance(0)
        if self._bar is not None:
            self._bar.refresh()

    def advance(self, fraction: float) -> None:
        """Another `fraction` of the stage is done. Any thread may say so."""
        self._done = min(self._done + fraction * self._stage_share, self._stage_end)
        if self._show and time.monotonic() >= self._due:
            with tqdm.get_lock():
                if self._bar is None:
                    self._bar = tqdm(desc=self._name, total=100, bar_format="{l_bar}{bar}| {elapsed}", miniters=0)
                self._bar.set_description_str(self._name, refresh=False)
                self._bar.update(max(0, int(100 * self._done) - self._bar.n))
