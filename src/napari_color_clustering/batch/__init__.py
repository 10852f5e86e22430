"""The one batch runner, for the command, macros and the folder button."""

from .runner import BatchReport, Process, run_batch

__all__ = ["BatchReport", "Process", "run_batch"]
