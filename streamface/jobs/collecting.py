"""Outputs that all of a job's inputs share: each input writes a part, and the parts are joined."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from streamface.context import Context
from streamface.errors import UsageError
from streamface.jobs.job import Job, Task
from streamface.jobs.outcome import Outcome
from streamface.jobs.scratch import Scratch, graph_fingerprint, input_fingerprint
from streamface.jobs.targets import Target
from streamface.jobs.writing import join


class Collector:
    def __init__(self, job: Job, exits: ExitStack) -> None:
        self._job, self._scratches = job, dict[str, Scratch]()
        self._folders: dict[str, Path] = {}
        self._already: dict[str, set[str]] = {}
        """By sink: the inputs that the file of an earlier run holds."""
        self._finished: set[int] = set()
        self._piped, self._complete = 0, False
        exits.callback(self._release)
        for sink, target in job.collected.items():
            if target.is_pipe:
                self._folders[sink] = Path(exits.enter_context(TemporaryDirectory()))
                continue
            if job.settings.resume and target.exists and not target.replace:
                self._already[sink] = self._inputs_in(sink, target)
            scratch = Scratch(target, job.settings.resume, graph_fingerprint(job.graph))
            self._scratches[sink], self._folders[sink] = scratch, scratch.folder
        self.tasks = [self._with_parts(task) for task in job.tasks]
        """The job's tasks, each with a part in place of a shared output."""

    def finished(self, position: int) -> Outcome:
        """Standard output gets each input's lines as soon as those before it are out."""
        outcome = Outcome()
        self._finished.add(position)
        while self._piped in self._finished:
            for sink, target in self._job.collected.items():
                part = self.tasks[self._piped].targets[sink]
                if target.is_pipe and part.exists:
                    outcome.add(join(self._job.tasks[self._piped], sink, [part.path]))
                    part.path.unlink()
            self._piped += 1
        return outcome

    def join_files(self, complete: bool) -> Outcome:
        outcome = Outcome()
        for sink in self._scratches:
            target = self._job.collected[sink]
            shares = [task.targets[sink] for task in self.tasks]
            parts = [part.path for part in shares if part.exists and part.path != target.path]
            if parts and sink in self._already:
                parts, target = [target.path, *parts], replace(target, replace=True)
            if parts:
                whole = replace(self._job.tasks[0], targets={sink: target})
                outcome.add(join(whole, sink, parts, complete))
        self._complete = complete and outcome.complete
        return outcome

    def _with_parts(self, task: Task) -> Task:
        name = input_fingerprint(task) if self._folders else ""
        targets = dict(task.targets)
        for sink, folder in self._folders.items():
            whole = targets[sink]
            is_in = task.input.label in self._already.get(sink, ())
            path = whole.path if is_in else folder / f"{name}{whole.ending}"
            targets[sink] = Target(str(path), whole.ending, part=True)
        return replace(task, targets=targets)

    def _inputs_in(self, sink: str, target: Target) -> set[str]:
        inputs, written = [task.input for task in self._job.tasks], target.path.stat().st_mtime
        held: set[str] | None = (
            self._job.graph[sink].make(Context()).inputs_in(target.path, target.ending)
        )
        if held is not None:
            return held
        for source in inputs:
            if source.path and source.path.stat().st_ctime > written:
                raise UsageError(
                    f"{target} was finished before {source.label} was added or changed, and only "
                    "a .jsonl can grow; add --overwrite, or put {name} in the output"
                )
        return {source.label for source in inputs}

    def _release(self) -> None:
        for scratch in self._scratches.values():
            scratch.release(remove=self._complete)
