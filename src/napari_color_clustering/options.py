"""The keyword arguments that every method takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from .parameters import Mask, Numbers, Range, read_parameters


@dataclass(frozen=True, eq=False)
class Options:
    """How to read an image, and what to do with its labels.

    Parameters
    ----------
    mask
        Only pixels where this is not zero are clustered. It has the shape of the labels, or of
        their last axes to serve every plane of a stack.
    channel_axis
        The axis that holds measured channels, which get no alpha and no color conversion.
    rgb
        Whether the channels are red, green, blue and perhaps alpha. By default a last axis of 3 is,
        and so is one of 4 if the image is uint8 or the fourth channel is constant.
    value_range
        The value of white, or of black and white. By default it is 255 for uint8, and otherwise
        whichever of 1, 255, 4095 and 65535 suits the bulk of the data.
    standardize
        Divide each channel by its own spread, so that a dim one counts as much as a bright one.
    volume
        Treat the last three axes as a volume. By default, each plane has only its own pixels as
        neighbors, and classes are measured by area.
    spacing
        The size of a pixel along the last axes of the labels, for areas and volumes.
    unit
        The unit of `spacing`, such as "µm".
    min_size
        Specks of fewer pixels than this take the class of their surroundings. 0 keeps them all.
    level
        For a multiscale image, the level to fit on, where 0 is full resolution. By default it is
        the finest that takes only seconds.
    """

    mask: Mask | None = None
    channel_axis: Annotated[int, Range(-32, 31)] | None = None
    rgb: bool | None = None
    value_range: Numbers | None = None
    standardize: bool = False
    volume: bool = False
    spacing: Numbers | None = None
    unit: str | None = None
    min_size: Annotated[int, Range(0, 10**9)] = 0
    level: Annotated[int, Range(0, 63)] | None = None


SHARED = read_parameters(Options)
# Those that `Model.apply` takes. The others belong to the fit.
FOR_APPLY = {name: entry for name, entry in SHARED.items() if name not in ("standardize", "level")}


def check_options(arguments: Mapping[str, Any]) -> Options:
    if unknown := arguments.keys() - SHARED.keys():
        raise TypeError(f"There is no option {min(unknown)!r}. Choose from {', '.join(SHARED)}.")
    return Options(**{name: SHARED[name].check(value) for name, value in arguments.items()})
