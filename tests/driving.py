"""Working the widgets as a user would."""

from napari.layers import Labels

from napari_color_clustering.gui import forms

PATIENCE = 120_000


def open_form(viewer, method="kmeans", **settings):
    form = getattr(forms, method)(viewer)
    for name, value in settings.items():
        getattr(form, name).value = value
    return form


def wait(qtbot, widget):
    qtbot.waitUntil(lambda: not widget.status.runner.busy, timeout=PATIENCE)
    return widget.status.message.value


def press_run(qtbot, form):
    """Returns the form's message."""
    form.run_button.native.click()
    return wait(qtbot, form)


def run(qtbot, form):
    """Returns the layer that the run has made or updated."""
    message = press_run(qtbot, form)
    assert not form.status.failed, message
    return form.session.current.layer


def labels_layers(viewer):
    return [layer for layer in viewer.layers if isinstance(layer, Labels)]
