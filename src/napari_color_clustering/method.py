"""From a method's one declaration to its public function."""

import functools
import inspect
import textwrap
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, Protocol, cast

from numpy.typing import ArrayLike

from .image_data import unwrap
from .options import SHARED, Options, check_options
from .parameters import Parameter, read_parameters
from .pipeline import Fit, fit_and_label
from .result import Result
from .source import Source

Own = ParamSpec("Own")


class ClusteringWarning(UserWarning):
    """A result's note, such as that the image has fewer colors than were asked for."""


@dataclass(frozen=True)
class Method:
    """A clusterer, as the forms, the command line and macros see it."""

    name: str
    title: str
    summary: str
    main: tuple[str, ...]
    """The parameters that a form shows unfolded."""
    soft: bool
    parameters: dict[str, Parameter]
    """Its own. Those of `options.SHARED` come on top."""
    fit: Callable[..., Fit]

    def check(self, arguments: Mapping[str, Any]) -> tuple[dict[str, Any], Options]:
        """Split keyword arguments into the method's own, with defaults, and the shared ones."""
        if unknown := arguments.keys() - self.parameters.keys() - SHARED.keys():
            raise TypeError(
                f"{self.name} has no parameter {min(unknown)!r}. "
                f"It takes {', '.join([*self.parameters, *SHARED])}."
            )
        own = {
            name: parameter.check(arguments.get(name, parameter.default))
            for name, parameter in self.parameters.items()
        }
        return own, check_options({name: arguments[name] for name in arguments if name in SHARED})

    def run(self, image: Any, **arguments: Any) -> Result:
        """What the public function does, except that it leaves the notes to the caller."""
        own, options = self.check(unwrap(image, arguments)[1])
        return fit_and_label(self.name, self.fit, own, image, options)


class Clusterer(Protocol[Own]):
    """A method's public function."""

    method: Method

    def __call__(self, image: ArrayLike, *args: Own.args, **kwargs: Own.kwargs) -> Result: ...


def clusterer(
    title: str, *, main: tuple[str, ...], soft: bool = False
) -> Callable[[Callable[Concatenate[Source, Own], Fit]], Clusterer[Own]]:
    """Turn `fit(source, <own parameters>, **shared)` into `function(image, ...) -> Result`.

    The function checks its arguments against their annotations, and gains the shared options in its
    signature and docstring. `fit` finds those in `source`: its `**shared` is for type checkers.
    """

    def decorate(fit: Callable[Concatenate[Source, Own], Fit]) -> Clusterer[Own]:
        docstring = inspect.getdoc(fit) or ""
        summary = docstring.partition("\n")[0]
        method = Method(fit.__name__, title, summary, main, soft, read_parameters(fit), fit)
        _, *own, _ = inspect.signature(fit).parameters.values()
        positional = [entry.name for entry in own if entry.kind != entry.KEYWORD_ONLY]

        @functools.wraps(fit)
        def function(image: ArrayLike, *args: Any, **kwargs: Any) -> Result:
            if len(args) > len(positional):
                raise TypeError(f"{method.name} takes only image and {positional[0]} by position.")
            result = method.run(image, **dict(zip(positional, args, strict=False)), **kwargs)
            warn_of(result.notes)
            return result

        first = next(iter(inspect.signature(function, follow_wrapped=False).parameters.values()))
        shared = [
            entry.replace(kind=entry.KEYWORD_ONLY)
            for entry in inspect.signature(Options).parameters.values()
        ]
        signature = inspect.Signature([first, *own, *shared], return_annotation=Result)
        function.__doc__ = _with_shared_parameters(docstring)
        vars(function).update(__signature__=signature, method=method)
        return cast("Clusterer[Own]", function)

    return decorate


def warn_of(notes: Iterable[str]) -> None:
    """Tell the caller of a public function."""
    for note in notes:
        warnings.warn(note, ClusteringWarning, stacklevel=3)


def _with_shared_parameters(docstring: str) -> str:
    heading = "Parameters\n----------\n"
    introduction, _, rest = docstring.partition(heading)
    own, _, closing = rest.partition("\n\n")
    image = (
        "image\n    Gray, RGB, RGBA or measured channels, of any real dtype and shape. A dask or"
        "\n    zarr array is read chunk by chunk, and gives lazy labels.\n"
    )
    shared = "".join(
        f"{name}\n{textwrap.indent(textwrap.fill(parameter.help, 92), '    ')}\n"
        for name, parameter in SHARED.items()
    )
    return f"{introduction}{heading}{image}{own}\n{shared}\n{closing}".rstrip()
