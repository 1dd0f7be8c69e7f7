"""The preview page: watch a run in a browser, look into each stage, and tune it."""

from contextlib import AbstractContextManager

from streamface import Job, Observer, hookimpl
from streamface_vision import browser_camera


@hookimpl
def streamface_observe(job: Job) -> AbstractContextManager[Observer] | None:
    locations = (task.input.location for task in job.tasks)
    if not (job.settings.preview or browser_camera.LOCATION in locations):
        return None
    from streamface_preview.serving import serving

    return serving(job)
