"""docs/reference.md, from the signatures and docstrings."""

import inspect
from pathlib import Path

from docstring_parser import DocstringStyle, parse

import napari_color_clustering as ncc
from napari_color_clustering.methods import METHODS
from napari_color_clustering.options import SHARED

PAGE = Path(__file__).parents[1] / "reference.md"
CLASSES = ["Result", "Model", "Objects", "ImageData", "Palette", "BatchReport"]
# These have no underscore because other modules of the package use them.
INTERNAL = {"of", "units", "sums", "image_pixels", "to_dict"}


def one_line(text):
    return " ".join((text or "").split()).replace("|", "\\|")


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


def parameter_table(parameters):
    rows = [
        [f"`{name}`", f"`{entry.default!r}`", entry.accepts, one_line(entry.help)]
        for name, entry in parameters.items()
    ]
    return table(["Parameter", "Default", "Takes", "Meaning"], rows)


def call(name, function):
    parameters = [
        entry.replace(annotation=entry.empty)
        for entry in inspect.signature(function).parameters.values()
        if entry.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def documented(thing):
    parsed = parse(inspect.getdoc(thing) or "", DocstringStyle.NUMPYDOC)
    text = one_line(f"{parsed.short_description or ''} {parsed.long_description or ''}")
    return text, [[f"`{entry.arg_name}`", one_line(entry.description)] for entry in parsed.params]


def class_section(name):
    kind = getattr(ncc, name)
    text, rows = documented(kind)
    for member_name, member in vars(kind).items():
        if not member_name.startswith("_") and member_name not in INTERNAL:
            if inspect.isfunction(member):
                rows.append([f"`{call(member_name, member)}`", documented(member)[0]])
            elif type(member).__name__.endswith("property"):
                rows.append([f"`{member_name}`", documented(member)[0]])
    return [f"### {name}", text, table(["Member", "Meaning"], rows)]


def reference():
    parts = ["# Reference", "`python docs/scripts` writes this page from the source.", "## Methods"]
    parts.append(
        "Each takes `image`, its own parameters and the shared options, and returns a `Result`."
    )
    for name, method in METHODS.items():
        parts += [f"### {name}", documented(method.fit)[0], parameter_table(method.parameters)]
    parts += ["### Shared options", parameter_table(SHARED), "## Classes"]
    for name in CLASSES:
        parts += class_section(name)
    parts.append("## Functions and exceptions")
    for name in sorted(set(ncc.__all__) - {*METHODS, *CLASSES}, key=str.lower):
        thing = getattr(ncc, name)
        text, rows = documented(thing)
        usage = f"`{call(name, thing)}`" if inspect.isfunction(thing) else ""
        parts += [f"### {name}", usage, text, table(["Parameter", "Meaning"], rows)]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
