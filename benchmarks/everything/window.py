"""Clicking in a real napari window."""

import gc
import time
from contextlib import contextmanager
from functools import partial

import napari
import numpy as np
import psutil
from qtpy.QtCore import QEvent, QEventLoop
from qtpy.QtWidgets import QApplication
from timing import print_table, timed

from napari_color_clustering.gui import jobs
from napari_color_clustering.gui.session import PLUGIN
from napari_color_clustering.methods import METHODS


class Window:
    """Keeps napari's drawing apart from the rest: without a graphics card it takes the longest."""

    def __init__(self, image):
        self.viewer = napari.Viewer()
        self.viewer.add_image(image)
        self.canvas = self.viewer.window._qt_viewer.canvas.native
        self.palette = self.dock("Palette")

    def dock(self, title):
        widget = self.viewer.window.add_plugin_dock_widget(PLUGIN, title)[1]
        for _ in range(100):  # Let it get ready, as it would while a user reads it.
            time.sleep(0.002)
            QApplication.processEvents()
        while hasattr(widget, "warm_up") and widget.warm_up.busy:
            time.sleep(0.002)
            QApplication.processEvents()
        return widget

    def time(self, action, widget):
        """Milliseconds until the layer has the result, of the longest stall, and of the redraw."""
        self.canvas.setUpdatesEnabled(False)
        marks = [time.perf_counter()]
        action()
        while True:
            marks.append(time.perf_counter())
            if not widget.status.runner.busy:
                break
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        assert not widget.status.failed, widget.status.message.value
        self.canvas.setUpdatesEnabled(True)
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        drawing = time.perf_counter() - marks[-1]
        return 1e3 * np.array([marks[-1] - marks[0], np.diff(marks).max(), drawing])


@contextmanager
def opened(image):
    window = Window(image)
    yield window
    jobs.stop_all_jobs()
    window.viewer.close()


def forms(inputs, sizes, names):
    rows = []
    for size in sizes:
        image = inputs.make(size)
        with opened(image) as window:
            for number, name in enumerate([names[0], *names]):
                form = window.dock(METHODS[name].title)
                call = partial(METHODS[name].run, image)
                call()
                function = 1e3 * timed(call)[0]
                first, again = (window.time(form.run, form) for _ in "12")
                cells = [
                    function,
                    first[0] - function,
                    again[0] - function,
                    max(first[1], again[1]),
                    again[2],
                ]
                cells.append(1e3 * time_to_cancel(form, function / 1e3))
                # napari sets up its Labels layer at the first one, whoever adds it.
                rows += [[size, name, *(f"{cell:,.0f}" for cell in cells)]] * (number > 0)
                window.viewer.layers.pop()
                window.viewer.window.remove_dock_widget(form.native)
    header = ["MP", "ms", "function", "+ new layer", "+ rerun", "longest stall", "redraw", "cancel"]
    print_table(header, rows)


def time_to_cancel(form, seconds):
    """The longest that the worker goes on, when it is cancelled at several points of its run."""
    waits = []
    for share in (0.1, 0.3, 0.5, 0.7, 0.9):
        form.run()
        time.sleep(share * seconds)
        start = time.perf_counter()
        form.status.runner.cancel()
        jobs.stop_all_jobs()
        waits.append(time.perf_counter() - start)
    return max(waits)


def workbench(inputs, sizes, names):
    with opened(inputs.make("0.4")) as window:
        form, palette = window.dock("K-means"), window.palette
        set_count = partial(setattr, form.n_clusters, "value")
        window.time(form.run, form)
        window.time(partial(setattr, form.preview, "value", True), form)
        previews = [window.time(partial(set_count, count), form) for count in range(2, 22)]
        rows = [["live preview of kmeans", np.median(previews, axis=0)]]
        form.preview.value, resident = False, []
        for _ in range(2):
            for number in range(200):
                set_count(4 + number % 20)
                window.time(form.run, form)
            gc.collect()
            resident.append(psutil.Process().memory_info().rss / 1e6)
        set_count(4096)
        rows.append(["run with 4,096 classes", window.time(form.run, form)])
        actions = {
            "sort": partial(palette.rows.sort, 3),
            "select": partial(palette.select, [5, 9]),
            "rename": partial(palette.rename, 5, "five"),
            "merge": palette.merge,
        }
        rows += [
            [f"{name} among them", window.time(action, palette)] for name, action in actions.items()
        ]
    cells = [[name, *(f"{value:.0f}" for value in values)] for name, values in rows]
    print_table(["ms, 0.4 MP", "until shown", "longest stall", "redraw"], cells)
    print_table(["MB after 200 runs", "after 400"], [[f"{size:.0f}" for size in resident]])
