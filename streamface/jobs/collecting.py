"""Outputs that all of a job's inputs share: each input writes a part, and the parts are joined."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from streamface.errors import UsageError
from streamface.jobs.job import Job, Task
from streamface.jobs.outcome import Outcome
from streamface.jobs.scratch import Scratch, graph_fingerprint, input_fingerprint, remove_scratch
from streamface.jobs.targets import Target
from streamface.jobs.writing import join


class Collector:
    def __init__(self, job: Job, exits: ExitStack) -> None:
        self._job, self._scratches = job, dict[str, Scratch]()
        self._finished: set[int] = set()
        self._piped = 0
        self._complete = False
        folders = {}
        for sink, target in job.collected.items():
            if target.is_pipe:
                folders[sink] = Path(exits.enter_context(TemporaryDirectory(prefix="streamface")))
            elif job.settings.resume and target.exists and not target.replace:
                self._check_current(target)
                remove_scratch(target)
            else:
                scratch = Scratch(target, job.settings.resume, graph_fingerprint(job.graph))
                self._scratches[sink], folders[sink] = scratch, scratch.folder
        exits.callback(self._release)
        self._sinks = list(folders)
        self.tasks = [self._with_parts(task, folders) for task in job.tasks]
        """The job's tasks, each with a part in place of a shared output."""

    def finished(self, position: int) -> Outcome:
        """Standard output gets each input's lines as soon as those before it are out."""
        outcome = Outcome()
        self._finished.add(position)
        while self._piped in self._finished:
            for sink in self._sinks:
                part = self.tasks[self._piped].targets[sink]
                if self._job.collected[sink].is_pipe and part.exists:
                    outcome.add(join(self._job.tasks[self._piped], sink, [part.path]))
                    part.path.unlink()
            self._piped += 1
        return outcome

    def join_files(self, complete: bool) -> Outcome:
        outcome = Outcome()
        for sink in self._scratches:
            parts = [task.targets[sink].path for task in self.tasks if task.targets[sink].exists]
            if parts:
                outcome.add(join(self._job.tasks[0], sink, parts, complete))
        self._complete = complete and outcome.complete
        return outcome

    def _with_parts(self, task: Task, folders: dict[str, Path]) -> Task:
        name = input_fingerprint(task) if folders else ""
        targets = dict(task.targets)
        for sink, folder in folders.items():
            ending = targets[sink].ending
            targets[sink] = Target(str(folder / f"{name}{ending}"), ending, part=True)
        return replace(task, targets=targets)

    def _check_current(self, target: Target) -> None:
        written = target.path.stat().st_mtime
        for task in self._job.tasks:
            if task.input.path and task.input.path.stat().st_ctime > written:
                raise UsageError(
                    f"{target} was finished before {task.input.label} was added or changed; "
                    "add --overwrite, or put {name} in the output so that files count one by one"
                )

    def _release(self) -> None:
        for scratch in self._scratches.values():
            scratch.release(remove=self._complete)
