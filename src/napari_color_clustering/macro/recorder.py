"""The list of recorded steps."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from weakref import WeakSet

from psygnal import Signal

from .steps import Step


@dataclass(eq=False)
class Track:
    """The steps that made one layer: as it is now, and as it was last recorded."""

    shown: list[Step] = field(default_factory=list)
    recorded: list[Step] = field(default_factory=list)


class Recorder:
    """Holds the steps that a script should show. It also runs any other that those feed on."""

    changed = Signal()
    reading = Signal()
    """A script is about to be written: anything that is still to be recorded should be now."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.paused = False
        self.skipped: WeakSet[Step] = WeakSet()
        """Edits that were made while paused, or deleted. Later steps go on without them."""
        self._dropped: WeakSet[Step] = WeakSet()
        self._tracks: WeakSet[Track] = WeakSet()

    @property
    def lags(self) -> bool:
        """Whether a recorded layer has changed since, in a way that was not recorded."""
        return any(
            track.shown != track.recorded and set(track.recorded) & set(self.steps)
            for track in self._tracks
        )

    def follow(self, track: Track, steps: Sequence[Step], record: bool = True) -> None:
        """Note that a layer is now what these steps make. They replace its earlier ones."""
        lagged, earlier = self.lags, self.steps
        self._tracks.add(track)
        if self.paused:
            self.skipped |= {step for step in steps if step.role == "edit"} - set(track.shown)
        track.shown = list(steps)
        if record and not self.paused:
            gone = set(track.recorded) - set(steps)
            new = [step for step in steps if not (step in self._dropped or step in self.skipped)]
            kept = [step for step in self.steps if step not in gone]
            self.steps = list(dict.fromkeys(kept + new))
            # If the last edit was skipped, no later step is there to say so.
            track.recorded = list(steps[:-1] if steps and steps[-1] in self.skipped else steps)
        if (lagged, earlier) != (self.lags, self.steps):
            self.changed.emit()

    def add(self, step: Step) -> None:
        """Record a step that nothing will replace."""
        self.follow(Track(), [step])

    def forget(self, track: Track) -> None:
        """The layer is gone. Its recorded steps stay."""
        self.follow(track, track.recorded, record=False)

    def delete(self, step: Step) -> None:
        """Drop a step. Unless it is an edit, those that feed on it go too."""
        if step.role == "edit":
            self.skipped.add(step)
            self._drop([step])
        else:
            self._drop([other for other in self.steps if step in lineage([other])])

    def clear(self) -> None:
        self._drop(self.steps)

    def _drop(self, steps: Iterable[Step]) -> None:
        self._dropped.update(steps)
        self.steps = [step for step in self.steps if step not in self._dropped]
        self.changed.emit()


def lineage(steps: Iterable[Step]) -> list[Step]:
    """These steps and all that they feed on, each after its inputs."""
    ordered: dict[Step, None] = {}
    pending = list(steps)[::-1]
    while pending:
        if waiting := [step for step in pending[-1].inputs() if step not in ordered]:
            pending.extend(waiting[::-1])
        else:
            ordered[pending.pop()] = None
    return list(ordered)
