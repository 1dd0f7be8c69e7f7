"""Threads, queues, delays and loops, on stages that only do arithmetic."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamface
from streamface import Context, Delayed, Frame, Input, Run, Source, Stage, StageError

PIXELS = np.zeros((2, 2, 3), np.uint8)


class Count(Source):
    frames: int = 40

    def open(self):
        self.given = 0

    def read(self):
        for index in range(self.frames):
            self.given += 1
            yield Frame((PIXELS,), index=index, time=Fraction(index, 10))


class Mix(Stage):
    def process(self, frame: Frame, values: list[int] | None = None) -> int:
        return hash((frame.index, *(values or ())))


class MixApart(Mix):
    own_thread = True


class Ahead(Delayed):
    """Answers with the value from `delay` seconds later."""

    def open(self):
        self.held = deque()

    def process(self, value: int) -> Iterator[int]:
        self.held.append(value)
        if len(self.held) > self.delay * 10:
            self.held.popleft()
            yield value

    def flush(self):
        yield from (self.held[-1] for _ in self.held)


class Fail(Stage):
    own_thread = True
    closed = threading.Event()

    def process(self, frame: Frame) -> int:
        return 1 // (25 - frame.index)

    def close(self):
        self.closed.set()


def values(stages, threads, frames=40):
    pipeline = streamface.build(
        {"video": {"use": Count, "frames": frames}} | stages, threads=threads
    )
    return [{name: result[name] for name in stages} for result in pipeline.results("numbers")]


@st.composite
def graphs(draw):
    """A part with loops, then a part with delays; any stage may read any earlier one."""
    looping, stages = draw(st.integers(1, 4)), {}
    for number in range(looping + draw(st.integers(0, 5))):
        earlier = list(stages)
        if number >= looping and draw(st.booleans()):
            delay = draw(st.sampled_from([0, 0.1, 1.5]))
            entry = {"use": Ahead, "delay": delay, "in": {"value": draw(st.sampled_from(earlier))}}
        else:
            names = earlier + [f"previous.s{n}" for n in range(looping)]
            wired = draw(st.lists(st.sampled_from(names), min_size=1, max_size=3))
            entry = {"use": draw(st.sampled_from([Mix, MixApart])), "in": {"values": wired}}
        stages[f"s{number}"] = entry
    return stages


@given(graphs())
def test_any_graph_gives_the_same_results_on_one_thread_and_on_many(stages):
    alone = values(stages, threads=1)
    assert len(alone) == 40
    assert values(stages, threads=4) == alone


def test_a_delayed_stage_sees_later_frames_and_a_join_stays_in_step():
    stages = {
        "now": {"use": Mix},
        "later": {"use": Ahead, "delay": 1},
        "both": {"use": MixApart, "in": {"values": ["now", "later"]}},
    }
    results = values(stages, threads=2)
    assert results[3]["later"] == results[13]["now"]
    assert results[3]["both"] == hash((3, results[3]["now"], results[13]["now"]))


def test_a_previous_frame_input_is_a_later_stages_last_value():
    stages = {
        "first": {"use": Mix, "in": {"values": "previous.second"}},
        "second": {"use": MixApart, "in": {"values": "first"}},
    }
    results = values(stages, threads=2)
    assert results[0]["first"] == hash((0,))
    assert results[9]["first"] == hash((9, results[8]["second"]))


def test_an_error_names_its_stage_and_frame_and_stops_every_thread():
    before = threading.active_count()
    with pytest.raises(StageError, match=r"stage 'bad' \(fail\) failed at frame 25: ZeroDivision"):
        values({"bad": {"use": Fail}, "after": {"use": MixApart}}, threads=2, frames=10**9)
    assert Fail.closed.is_set()
    assert threading.active_count() <= before


def test_leaving_the_loop_early_closes_everything():
    Fail.closed.clear()
    before = threading.active_count()
    pipeline = streamface.build(
        {"v": {"use": Count, "frames": 10**9}, "f": {"use": Fail}}, threads=2
    )
    for _ in pipeline.results("numbers"):
        break
    assert Fail.closed.is_set()
    assert threading.active_count() <= before


def test_queues_are_bounded():
    graph = streamface.build({"v": {"use": Count, "frames": 10**9}, "m": {"use": MixApart}}).graph
    with Run(graph, Context()) as run:
        packets = run.packets()
        next(packets)
        time.sleep(0.1)
        assert run.steps["v"].stage.given < 20


def test_a_live_source_drops_old_frames_and_counts_them():
    graph = streamface.build({"v": {"use": Count, "frames": 5000}}).graph
    with Run(graph, Context(Input("cam", "cam", "cam", live=True))) as run:
        seen = [packet.frame.index for packet in run.packets() if not time.sleep(0.01)]
    assert seen[-1] == 4999
    assert run.dropped == 5000 - len(seen) > 0


def test_a_stage_that_gives_the_wrong_type_is_named():
    class Liar(Stage):
        def process(self) -> int:
            return "one"

    with pytest.raises(StageError, match="gave str, not int"):
        values({"liar": {"use": Liar}}, threads=1)


def test_a_stage_that_overstays_its_delay_is_stopped():
    class Hoard(Delayed):
        def process(self) -> Iterator[int]:
            yield from ()

    with pytest.raises(StageError, match="past its delay"):
        values({"hoard": {"use": Hoard}}, threads=1)
