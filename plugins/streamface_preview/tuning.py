"""Changes options while a job runs."""

from typing import Any, cast

from streamface import Delayed, Job, Node, Option, Run, Sink, Source, UsageError, options_of


class Tuner:
    def __init__(self, job: Job) -> None:
        self._graph = job.graph
        self.untuned = {node.name: dict(node.options) for node in job.graph.nodes}
        hides = any(node.stage.protects_privacy for node in job.whole_graph.nodes)
        self.locked = hides and bool(job.graph.sinks)

    def may_change(self, node: Node, option: Option) -> bool:
        """Never text, which might name a file, nor what a stage has built its buffers on."""
        is_delay = issubclass(node.stage, Delayed) and option.name == "delay"
        return (
            not (self.locked or option.fixed or is_delay or option.name == "model")
            and not issubclass(node.stage, Source | Sink)
            and (option.kind in (bool, int, float) or bool(option.choices))
        )

    def change(self, stage: str, name: str, value: object, runs: list[Run]) -> None:
        """Raises ValueError, in words for the page, if it may not or cannot be done."""
        if self.locked:
            raise ValueError("Nothing can be changed while hidden faces are being written.")
        node = next((each for each in self._graph.nodes if each.name == stage), None)
        option = node and options_of(node.stage).get(name)
        if not (node and option and self.may_change(node, option)):
            raise ValueError("This cannot be changed while the pipeline runs.")
        parsed = option.default if value is None else option.parse(value)
        if value is None and option.required:
            raise ValueError("This needs a value.")
        try:
            node.stage(**{**node.options, name: parsed})
        except UsageError as error:
            raise ValueError(str(error)) from None
        # Inputs that have not begun yet, and the copied YAML, are made from the node.
        cast(dict[str, Any], node.options)[name] = parsed
        for run in runs:
            if stage in run.steps:
                setattr(run.steps[stage].stage, name, parsed)
