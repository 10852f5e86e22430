"""The parts of `time_everything.py`."""
