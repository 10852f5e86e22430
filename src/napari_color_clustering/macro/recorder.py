"""The list of recorded steps."""

from collections.abc import Iterable
from weakref import WeakSet

from psygnal import Signal

from .steps import Step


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
        self.previews: dict[Step, list[Step]] = {}
        """Runs that are on show but not recorded, each with the recorded steps that it hides."""

    def add(self, step: Step, replacing: Iterable[Step] = ()) -> None:
        """Record a step, in the place of those that it makes obsolete."""
        if self.paused:
            if step.role == "edit":
                self.skipped.add(step)
            return
        # A preview that the user builds on has become the real thing.
        adopted = [used for used in lineage([step]) if used in self.previews]
        hidden = [old for preview in adopted for old in self.previews.pop(preview)]
        self.steps = [*self._without([*replacing, *hidden]), *adopted, step]
        self.changed.emit()

    def show_preview(self, step: Step | None, earlier: Step | None, hiding: list[Step]) -> None:
        """Note that a layer which showed `earlier` now shows the preview `step`, or none."""
        was_preview = earlier is not None and self.previews.pop(earlier, None) is not None
        if step is not None:
            self.previews[step] = hiding
        if was_preview != (step is not None):
            self.changed.emit()

    def withdraw(self, steps: Iterable[Step]) -> None:
        """Take back steps that were undone."""
        self.steps = self._without(steps)
        self.changed.emit()

    def delete(self, step: Step) -> None:
        """Drop a step. Unless it is an edit, those that feed on it go too."""
        if step.role == "edit":
            self.skipped.add(step)
            self.withdraw([step])
        else:
            self.withdraw([other for other in self.steps if step in lineage([other])])

    def clear(self) -> None:
        self.withdraw(self.steps)

    def _without(self, steps: Iterable[Step]) -> list[Step]:
        gone = set(steps)
        return [step for step in self.steps if step not in gone]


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
