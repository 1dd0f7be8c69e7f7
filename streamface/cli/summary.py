"""What is said when a job ends."""

from streamface.jobs.job import Job
from streamface.jobs.outcome import Outcome

_FILES_NAMED = 4


def summary_lines(job: Job, outcome: Outcome, seconds: float) -> list[str]:
    lines = list(job.notes)
    if outcome.frames:
        inputs = f" of {len(job.tasks)} inputs" if len(job.tasks) > 1 else ""
        dropped = f", {outcome.dropped} dropped" if job.live else ""
        speed = f"{seconds:.1f} s ({outcome.frames / seconds:.0f} a second{dropped})"
        lines.append(f"{_counted(outcome.frames, 'frame')}{inputs} in {speed}.")
    if outcome.skipped:
        lines.append(f"Skipped {_counted(outcome.skipped, 'input')} that an earlier run finished.")
    lines += _about_inputs(outcome.notes, len(job.tasks))
    written = [name for name in outcome.written if name != "standard output"]
    lines += [f"Wrote {_listed(written)}."] if written else []
    lines += [f"Kept what was written as {_listed(outcome.partial)}."] if outcome.partial else []
    problems = dict.fromkeys(outcome.faults + outcome.errors)
    lines += [f"Error: {text if label in text else f'{label}: {text}'}" for label, text in problems]
    if outcome.interrupted:
        lines.append("Stopped. Run it again with --resume to carry on.")
    return lines


def profile_lines(job: Job, outcome: Outcome) -> list[str]:
    width = max(len(node.name) for node in job.graph.nodes) + 2
    lines = [f"{'stage':{width}}{'ms a frame':>12}{'seconds':>10}{'boxes in':>11}{'boxes out':>11}"]
    for name in (node.name for node in job.graph.nodes):
        tally = outcome.tallies[name]
        each = 1000 * tally.seconds / max(1, tally.frames)
        counts = f"{tally.boxes_in:11}{tally.boxes_out:11}"
        lines.append(f"{name:{width}}{each:12.3f}{tally.seconds:10.2f}{counts}")
    return lines


def _about_inputs(notes: list[tuple[str, str]], inputs: int) -> list[str]:
    labels: dict[str, list[str]] = {}
    for label, note in dict.fromkeys(notes):
        labels.setdefault(note, []).append(label)
    return [
        note if len(named) == inputs else f"{', '.join(named)}: {note}"
        for note, named in labels.items()
    ]


def _listed(names: list[str]) -> str:
    rest = len(names) - _FILES_NAMED
    return ", ".join(names[:_FILES_NAMED]) + (f" and {rest} more" if rest > 0 else "")


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
