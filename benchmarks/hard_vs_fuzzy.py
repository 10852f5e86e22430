"""Wen and Celebi's study: hard against fuzzy c-means, from four starts, in exact mode.

Their five photographs are kodim03, 05, 07, 15 and 23 of the Kodak suite. Times are CPU times of the
whole call, on one thread.
"""

import itertools
import sys
import time
from functools import partial
from pathlib import Path

import pandas as pd
from timing import image_parser, image_paths, print_table, read_rgb

import napari_color_clustering as ncc
from napari_color_clustering import fuzzy_cmeans

STARTS = ("median_cut", "octree", "wan", "wu")
EXPONENTS = (1.25, 1.5, 1.75, 2.0)
FUZZY = [f"m = {m:g}" for m in EXPONENTS]
VARIANTS = ["start alone", "hard", *FUZZY]
SETTINGS = {"mode": "exact", "tol": 0.001, "max_iter": 1000}


def run_variants(image, count, start):
    calls = [
        partial(ncc.precluster, method=start),
        partial(ncc.kmeans, init=start, **SETTINGS),
        *(partial(fuzzy_cmeans, m=m, init=start, **SETTINGS) for m in EXPONENTS),
    ]
    for variant, call in zip(VARIANTS, calls, strict=True):
        began = time.process_time()
        result = call(image, count)
        yield variant, result.mae, result.mse, time.process_time() - began, result.iterations


def show(title, table, digits):
    rows = [[name, *(f"{value:.{digits}f}" for value in row)] for name, row in table.iterrows()]
    print_table([title, *table.columns], rows)


def share(cases):
    return f"{cases.sum()} of {len(cases)}"


def summarize(runs):
    """Print means over the runs, and how often each of the paper's findings holds."""
    wide = runs.pivot(index=["image", "K", "start"], columns="variant")
    mae, mse, seconds, passes = (wide[name][VARIANTS] for name in runs.columns[-4:])
    for name, errors in (("MAE", mae), ("MSE", mse)):
        for level in ("start", "K"):
            show(f"{name} by {level}", errors.groupby(level).mean(), 1)
    ratios = seconds.div(seconds["hard"], axis=0)
    show("Time over hard, by K", ratios.groupby("K").mean(), 1)
    overall = {
        "MAE over hard": mae.div(mae["hard"], axis=0).mean(),
        "MSE over hard": mse.div(mse["hard"], axis=0).mean(),
        "Time over hard": ratios.mean(),
        "Seconds": seconds.mean(),
        "Passes": passes.mean(),
    }
    show("All runs", pd.DataFrame(overall).T, 3)
    rows = []
    for variant in VARIANTS:
        by_start = mse[variant].unstack("start")
        best, worst = by_start.idxmin(axis=1) == "wu", by_start.idxmax(axis=1) == "median_cut"
        lower = [errors[variant] < errors["start alone"] for errors in (mae, mse)]
        rows.append([variant, *map(share, (best, worst, *lower, mse[variant] < mse["hard"]))])
    header = ["Wu best", "Median cut worst", "MAE below start", "MSE below start", "MSE below hard"]
    print_table(["Variant", *header], rows)
    print(
        "MSE rises with every step of m in", share((mse[FUZZY].diff(axis=1) > 0).sum(axis=1) == 3)
    )


def main():
    parser = image_parser(__doc__)
    parser.add_argument("--classes", type=int, nargs="+", default=[32, 64, 128, 256])
    parser.add_argument("--csv", type=Path, help="where to write every single run")
    arguments = parser.parse_args()
    paths, rows = image_paths(arguments.images), []
    with ncc.threads(1):
        for start in STARTS:
            list(run_variants(read_rgb(paths[0]), 8, start))
        for path in paths:
            print(path.name, file=sys.stderr)
            image = read_rgb(path)
            for count, start in itertools.product(arguments.classes, STARTS):
                rows += [
                    (path.stem, count, start, *run) for run in run_variants(image, count, start)
                ]
    columns = ["image", "K", "start", "variant", "MAE", "MSE", "seconds", "passes"]
    runs = pd.DataFrame(rows, columns=columns)
    if arguments.csv:
        runs.to_csv(arguments.csv, index=False)
    summarize(runs)


if __name__ == "__main__":
    main()
