"""The classes that plugins derive their stages from."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import MISSING, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, TypeVar, cast, dataclass_transform

from streamface.context import Context, Input, Keyframe, Output, is_url, without_secrets
from streamface.errors import StreamfaceError
from streamface.raster import Frame
from streamface.values import Event

Read = TypeVar("Read")
LOST, REGAINED, ENDED = "lost", "regained", "ended"
"""The events that reach `Stage.notice`: two from live sources, and one at the end of any input."""


def option(
    default: Any = MISSING,
    help: str = "",
    *,
    fixed: bool = False,
    example: str = "",
    **limits: float,
) -> Any:
    """Declare an option with its help and its limits: `ge`, `gt`, `le`, `lt` or `min_length`.

    The preview page changes numbers, switches and choices while a stage runs. Mark those that are
    read only once as `fixed`. An option with no default is required, and shows its `example`.
    """
    declared = {"help": help, "fixed": fixed, "example": example, "limits": limits}
    return field(default=default, metadata=declared)


@dataclass_transform(kw_only_default=True, eq_default=False)
class _Options:
    def __init_subclass__(cls) -> None:
        # Private attributes are state, which may be annotated too.
        annotations = inspect.get_annotations(cls)
        cls.__annotations__ = {name: kind for name, kind in annotations.items() if name[0] != "_"}
        dataclass(cls, kw_only=True, eq=False, repr=False)


class Stage(_Options):
    """One step of a pipeline. Annotated attributes are its options.

    The annotations of `process` are its ports:

    - `mask: Mask` is wired to the nearest earlier stage that gives a Mask;
    - `mask: Mask | None` likewise within its own file, and is None if there is no such stage;
    - `mask: Mask | None = None` is wired only by name, with `in`;
    - `masks: list[Mask]` joins the several stages that `in` names.

    Each input gets a new instance, so state kept on `self` never leaks into the next one. A
    ValueError from `__post_init__` rejects a combination of options before anything opens.
    """

    name: ClassVar[str]
    """What `use` calls it. By default, the class's name: SkinYcgcr is skin-ycgcr."""
    own_thread: ClassVar[bool] = False
    """Start a new thread at this stage, in file jobs: for slow work that releases the GIL."""
    can_be_cut: ClassVar[bool] = True
    """False if it needs to see a video from its start, rather than the last few seconds."""
    reads_pixels: ClassVar[bool] = True
    """False if it uses only a frame's size, index and time: a cut video is then decoded once."""
    protects_privacy: ClassVar[bool] = False
    """True if it hides things. No option of its pipeline can then be changed while it writes."""
    process: ClassVar[Callable[..., Any]]

    context = Context()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()

    def open(self) -> None:
        """Load models and start state. `self.context` is set. Import heavy libraries here."""

    def notice(self, event: Event) -> Iterable[Event]:
        """Hear of an event between frames, and return any that follow from it."""
        return ()

    def close(self) -> None:
        """Release what `open` took. Called after errors too."""


class Delayed(Stage):
    """A stage that sees later frames before it answers.

    `process` and `flush` are generators, annotated `Iterator[T]`. Between them they yield one
    answer for each frame, in order.
    """

    delay: float = option(1.0, "The longest that a frame is held, in seconds.", ge=0, le=10)

    def flush(self) -> Iterator[Any]:
        """Answer for every frame still held: the input ended, or a live one was lost."""
        raise NotImplementedError(f"{type(self).__name__} needs a flush method")


class Source(Stage):
    """Gives frames. A pipeline has one, which runs on a thread of its own."""

    input: str | None = option(None, "What to read when the call has no -i.", fixed=True)

    def inputs(self, location: str) -> list[Input]:
        """What one `-i` stands for. Raise UsageError if there is no such thing."""
        label = without_secrets(location)
        return [Input(location, Path(label).stem, label)]

    def keyframes(self) -> list[Keyframe]:
        """Where `context.start` may point; none if the input is read only from its start.

        Called without `open`, and only if `duration` is long.
        """
        return []

    def duration(self) -> float | None:
        """The input's length in seconds, if that is quick to find. Called without `open`."""
        return None

    def read(self) -> Iterator[Frame | Event]:
        """Yield the frames of `context.input`; for a live one, LOST and REGAINED events too.

        Open and close the input in here, so that one thread does both.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a read method")


class Sink(Stage):
    """Writes to `self.output`. With no output it does not run, nor do stages that only feed it."""

    endings: ClassVar[tuple[str, ...]] = ()
    """What it writes: file endings, URL schemes such as `rtsp://`, and `-` if it takes `-o -`."""
    collects: ClassVar[tuple[str, ...]] = ()
    """The endings under which several inputs can share one file, through `join`."""
    piped_ending: ClassVar[str | None] = None
    """What it writes to standard output, if it can."""

    path: str | None = option(None, "Where to write, unless -o says otherwise.", fixed=True)
    beside: str | None = option(
        None, "With no -o, write NAME.<this word>.EXT beside each input.", fixed=True
    )
    roll_every: float = option(
        3600, "Seconds after which a live output with {time} starts a new file.", gt=0, fixed=True
    )

    @property
    def output(self) -> Output:
        if self.context.output is None:
            raise StreamfaceError(f"{self.name} was opened without an output")
        return self.context.output

    def ending_for(self, source: Input) -> str:
        """The ending of an output that the user did not name."""
        return next(ending for ending in self.endings if not is_url(ending))

    def check(self, source: Input, ending: str) -> None:
        """Raise UsageError if this input cannot be written under this ending."""

    def can_join(self, ending: str) -> bool:
        """Whether `join` can put the segments of one video together."""
        return ending in self.collects

    def inputs_in(self, finished: Path, ending: str) -> set[str] | None:
        """The labels of the inputs in a collecting file; None if it cannot be a part to `join`."""
        return None

    def join(self, parts: Iterable[Path]) -> None:
        """Write `self.output` from files written with `output.part`. Called without `open`."""
        raise NotImplementedError(f"{type(self).__name__} needs a join method")


def once_per_stage(read: Callable[[type[Stage]], Read]) -> Callable[[type[Stage]], Read]:
    """`functools.cache`, whose own signature does not take these classes for hashable."""
    return cast(Callable[[type[Stage]], Read], cache(read))
