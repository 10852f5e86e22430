"""The `color-cluster` command, and the command line of a macro."""

import hashlib
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from .batch import Process, run_batch
from .chunked.arrays import is_chunked
from .chunked.running import map_chunks
from .cli_options import read_arguments, with_options
from .core import blocks
from .core.progress import progress
from .io.folders import find_images
from .io.images import IMAGE_SUFFIXES
from .io.models import load_model
from .io.palettes import read_palette
from .io.results import RESULT_SUFFIX, load_result
from .many import fit_with_notes
from .method import ClusteringWarning, Method
from .methods import METHODS
from .methods.given_palette import palette_model
from .model import Model
from .options import FOR_APPLY, SHARED

_SOME_FAILED, _REFUSED, _INTERRUPTED = 1, 2, 130
_BAR_STEPS = 1000
_CONNECT_SECONDS = 10
_SPACE = replace(
    METHODS["kmeans"].parameters["space"],
    default="lab",
    help="For a palette: where the distance to its colors is measured.",
)

Inputs = Annotated[
    list[Path],
    typer.Argument(metavar="INPUT", help="Image files, OME-Zarr images, or folders of them."),
]
Out = Annotated[
    Path, typer.Option("--out", "-o", metavar="DIR", help="The folder for the results.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
Resume = Annotated[
    bool, typer.Option("--resume", help="Skip the images that a run with these settings finished.")
]
Threads = Annotated[
    int | None,
    typer.Option("--threads", min=1, metavar="N", help="The most cores to use. By default, all."),
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler",
        metavar="ADDRESS",
        help="A dask scheduler for chunked images. Its workers must see the same files.",
    ),
]


def main() -> None:
    """Run `color-cluster`."""
    build_app()(prog_name="color-cluster")


def macro_main(process: Process) -> None:
    """Give a script the command line `python macro.py INPUT... --out DIR`, and exit.

    Parameters
    ----------
    process
        Takes an image and returns a result, or a dict of named results, as for `run_batch`.
    """
    app = _app()

    @app.command(help=process.__doc__ or "Run this macro on image files.")
    def macro(
        inputs: Inputs,
        out: Out,
        overwrite: Overwrite = False,
        resume: Resume = False,
        threads: Threads = None,
        scheduler: Scheduler = None,
    ) -> None:
        with _session(threads, scheduler):
            _run(process, inputs, out, overwrite=overwrite, resume=resume)

    app()


def build_app() -> typer.Typer:
    """A subcommand for each method in the registry, the same again under `fit`, and `apply`."""
    app = _app(
        "Segment images by color. A method's command gives each image classes of its own; "
        "for the same classes in all, use fit and then apply."
    )
    fit = _app("Fit one model on many images together, for apply.")
    for method in METHODS.values():
        parameters = method.parameters | SHARED
        for group, make in ((app, _method_command), (fit, _fit_command)):
            command = with_options(make(method), parameters.values())
            # Python's spelling works too, but is not listed.
            for name in dict.fromkeys([method.name.replace("_", "-"), method.name]):
                texts: Any = {"help": method.summary, "short_help": method.summary}
                group.command(name, hidden="_" in name, **texts)(command)
    app.add_typer(fit, name="fit")
    app.command("apply")(_apply_command())
    return app


def _app(help: str | None = None) -> typer.Typer:
    # Without rich, whose import would take much of the time that --help may.
    return typer.Typer(
        help=help,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


def _method_command(method: Method) -> Callable[..., None]:
    def command(
        inputs: Inputs,
        out: Out,
        overwrite: Overwrite = False,
        resume: Resume = False,
        threads: Threads = None,
        scheduler: Scheduler = None,
        **given: Any,
    ) -> None:
        arguments = read_arguments(given, method.parameters | SHARED)
        with _session(threads, scheduler):
            own, _ = method.check(arguments)
            _run(
                lambda image: method.run(image, **arguments),
                inputs,
                out,
                overwrite=overwrite,
                resume=resume,
                settings=_settings(method.name, own | arguments),
                protect=_files(given.values()),
            )

    return command


def _fit_command(method: Method) -> Callable[..., None]:
    def command(
        inputs: Inputs,
        out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="The .json model.")],
        overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file.")] = False,
        threads: Threads = None,
        scheduler: Scheduler = None,
        **given: Any,
    ) -> None:
        arguments = read_arguments(given, method.parameters | SHARED)
        with _session(threads, scheduler):
            if out.suffix.lower() != ".json":
                raise ValueError(
                    f"--out is the model's file, so its name ends in .json, not {out}."
                )
            if out.exists() and not overwrite:
                raise FileExistsError(f"{out} exists. Choose another name, or pass --overwrite.")
            images = find_images(inputs).images
            out.parent.mkdir(parents=True, exist_ok=True)
            with _progress_bar():
                model, notes = fit_with_notes(images, method, arguments)
            model.save(out)
        for note in notes:
            _say(f"Note: {note}")
        count = f"{len(images)} image{'' if len(images) == 1 else 's'}"
        _say(f"{model.n_clusters} classes fitted on {count}. Model: {out}", err=False)

    return command


def _apply_command() -> Callable[..., None]:
    parameters = {"space": _SPACE} | FOR_APPLY

    def command(
        model: Annotated[
            Path, typer.Argument(metavar="MODEL", help="A .json model, a .ncc result or a palette.")
        ],
        inputs: Inputs,
        out: Out,
        overwrite: Overwrite = False,
        resume: Resume = False,
        threads: Threads = None,
        scheduler: Scheduler = None,
        **given: Any,
    ) -> None:
        """Label images with a saved model, or map them to a palette."""
        arguments = read_arguments(given, parameters)
        with _session(threads, scheduler):
            chosen = _read_model(model, arguments.pop("space", None))
            _run(
                lambda image: chosen.apply(image, **arguments),
                inputs,
                out,
                overwrite=overwrite,
                resume=resume,
                settings=_settings(chosen.to_dict(), arguments),
                protect=[model, *_files(given.values())],
            )

    return with_options(command, parameters.values())


def _read_model(path: Path, space: Any) -> Model:
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in IMAGE_SUFFIXES:
        raise ValueError(f"{path} is not a model or a palette. Name that first, then the images.")
    if suffix not in (".json", RESULT_SUFFIX):
        return palette_model(read_palette(path), space=space or _SPACE.default)
    if space:
        raise ValueError("--space is for a palette: a model keeps the space that it was fitted in.")
    return load_model(path) if suffix == ".json" else load_result(path).model


def _run(process: Process, inputs: list[Path], out: Path, **options: Any) -> None:
    try:
        with _progress_bar():
            report = run_batch(process, inputs, out, **options)
    except KeyboardInterrupt:
        _say("Finished images are kept. To go on, run the same command with --resume.")
        raise
    for path, notes in report.notes.items():
        _say(f"Note: {path}: {' '.join(notes)}")
    for message in report.failed.values():
        _say(f"Failed: {message}")
    _say(str(report), err=False)
    if not report.ok:
        raise typer.Exit(_SOME_FAILED)


def _settings(what: object, arguments: Mapping[str, Any]) -> str:
    def digest(array: Any) -> list[Any]:
        if is_chunked(array):
            return map_chunks(digest, array, "Reading the mask")
        return [array.shape, hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()]

    return json.dumps([what, arguments], sort_keys=True, default=digest)


def _files(values: Iterable[object]) -> list[str]:
    """The options that name files, such as a mask."""
    return list(filter(os.path.exists, (value for value in values if isinstance(value, str))))


@contextmanager
def _session(threads: int | None, scheduler: str | None) -> Iterator[None]:
    """Turn refusals and Ctrl-C into a line and an exit status."""
    try:
        # Notes are printed with the name of their file instead.
        with (
            blocks.threads(threads or blocks.thread_count()),
            warnings.catch_warnings(action="ignore", category=ClusteringWarning),
            _connect(scheduler) if scheduler else nullcontext(),
        ):
            yield
    except (ValueError, OSError, MemoryError) as error:
        if isinstance(error, OSError) and error.filename:
            _say(f"Error: {error.filename}: {error.strerror}.")
        else:
            _say(f"Error: {error}")
        raise typer.Exit(_REFUSED) from error
    except KeyboardInterrupt as error:
        _say("Interrupted.")
        raise typer.Exit(_INTERRUPTED) from error


def _connect(address: str) -> Any:
    """A client, which dask uses until it is closed."""
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError(
            "--scheduler needs dask's distributed. Install napari-color-clustering[cluster]."
        ) from error
    try:
        return Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"No dask scheduler answers at {address}. Give the address that `dask scheduler` "
            "prints, such as tcp://HOST:8786."
        ) from error


@contextmanager
def _progress_bar() -> Iterator[None]:
    """A bar on a terminal, and in a log a line for each tenth of the way."""
    on_terminal = sys.stderr.isatty()
    tenths = 0

    def show(stage: str, done: float) -> None:
        nonlocal tenths
        bar.label = stage
        bar.update(round(done * _BAR_STEPS) - bar.pos)
        bar.render_progress()
        if not on_terminal and int(done * 10) > tenths:
            tenths = int(done * 10)
            _say(f"{done:4.0%} {stage}")

    with (
        typer.progressbar(
            length=_BAR_STEPS, file=sys.stderr, hidden=not on_terminal, show_eta=False
        ) as bar,
        progress(show),
    ):
        yield


def _say(text: str, err: bool = True) -> None:
    # A file's name may hold bytes that are not text.
    typer.echo(text.encode(errors="backslashreplace").decode(), err=err)
