import asyncio
import json

import aiohttp
import cv2
import numpy as np
import pytest
from live_rig import Running, free_port

import streamface
from streamface_preview.describing import as_yaml

LOOP = ("--set", "video.loop=true", "--set", "video.step=5", "--threads", "1")


@pytest.fixture(scope="module")
def page(tmp_path_factory, clip):
    secret = f"video.input=rtsp://me:hush@127.0.0.1:{free_port()}/a?key=hush"
    with Running(
        tmp_path_factory.mktemp("page"), "webcam", "-i", clip, *LOOP, "--set", secret
    ) as run:
        yield run.page()
        run.stop()


def status_of(url, **headers):
    async def get():
        async with aiohttp.request("GET", url, headers=headers) as response:
            return response.status

    return asyncio.run(get())


def talk(url, conversation):
    async def connect():
        async with aiohttp.ClientSession() as session, session.ws_connect(url + "watch") as socket:
            return await conversation(socket, await socket.receive_json())

    return asyncio.run(asyncio.wait_for(connect(), 90))


async def scene_of(socket, stage, frozen=False):
    while True:
        await socket.send_json({"show": stage, "input": 0, "frozen": frozen})
        data = await socket.receive_bytes()
        end = 4 + int.from_bytes(data[:4])
        head = json.loads(data[4:end])
        if head["scene"]:
            jpeg = np.frombuffer(data[end : end + head["jpeg"]], np.uint8)
            return head["scene"], cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)


async def change(socket, stage, option, value):
    """Why it was refused, if it was, and the pipeline as it then is."""
    await socket.send_json({"stage": stage, "option": option, "value": value})
    answer = await socket.receive_json()
    return (answer["refused"], await socket.receive_json()) if "refused" in answer else ("", answer)


@pytest.mark.parametrize("path", ["", "main.js", "watch", "camera"])
def test_everything_needs_the_token_the_host_and_the_origin(page, path):
    root = page.rsplit("/", 2)[0]
    assert root.startswith("http://127.0.0.1:")
    assert status_of(f"{root}/{path}") == status_of(f"{root}/wröng/{path}") == 403
    assert status_of(page + path, Host="example.com") == 403
    assert status_of(page + path, Origin="http://127.0.0.1:1") == 403
    assert status_of(page + path, Origin="null") == 403


def test_a_tunnel_may_change_the_port_but_no_other_file_is_served(page):
    assert status_of(page, Host="localhost:9000", Origin="http://localhost:9000") == 200
    assert status_of(page + "..%2Fapp.py") == 404


def test_an_option_changes_the_run_and_the_yaml(page, tmp_path):
    async def conversation(socket, pipeline):
        assert "hush" not in json.dumps(pipeline)
        while not (await scene_of(socket, "tracks"))[0]["boxes"]:
            pass
        refusal, tuned = await change(socket, "faces.verify", "min_face", 230)
        while (await scene_of(socket, "tracks"))[0]["boxes"]:
            pass
        await change(socket, "faces.verify", "min_face", None)
        assert not refusal
        return tuned["yaml"]

    (tmp_path / "tuned.yaml").write_text(talk(page, conversation))
    assert streamface.load(tmp_path / "tuned.yaml").graph["verify"].options["min_face"] == 230


def test_paths_models_and_bad_values_are_refused(page):
    attempts = [
        ("faces.verify", "model", "other.onnx"),
        ("faces.verify", "min_score", 7),
        ("faces.verify", "context", 1),
        ("video", "input", "other.mp4"),
        ("labels", "path", "other.jsonl"),
    ]

    async def conversation(socket, pipeline):
        for attempt in attempts:
            refusal, after = await change(socket, *attempt)
            assert refusal and after["yaml"] == pipeline["yaml"]

    talk(page, conversation)


def test_a_frozen_frame_can_be_seen_at_every_stage(page):
    async def conversation(socket, pipeline):
        await scene_of(socket, "drawn")
        await asyncio.sleep(0.4)
        return {(await scene_of(socket, s["name"], True))[0]["frame"] for s in pipeline["stages"]}

    assert len(talk(page, conversation)) == 1


@pytest.mark.slow
def test_redact_shows_no_face_at_any_stage_and_is_locked(tmp_path, photo, portrait_face):
    x, y, width, height = portrait_face.astype(int)

    async def conversation(socket, pipeline):
        refusal, _ = await change(socket, "faces.verify", "min_score", 1)
        assert "Nothing can be changed" in refusal
        for stage in pipeline["stages"]:
            assert not any(option["control"] for option in stage["options"])
            _, picture = await scene_of(socket, stage["name"])
            assert picture[y : y + height, x : x + width].std() < 3

    arguments = "-i", photo, *LOOP, "-o", "a.mp4", "--set", "hidden.style=solid", "--preview"
    with Running(tmp_path, "redact", *arguments, "--set", "detector=fast") as run:
        talk(run.page(), conversation)
        run.stop()


@pytest.mark.parametrize("name", ["webcam", "redact", "skin", "detect"])
def test_the_copied_yaml_is_wired_as_the_pipeline_was(name, tmp_path):
    def shape(graph):
        place = {node.name: number for number, node in enumerate(graph.nodes)}
        return [
            (node.stage, [(place[wire.node], wire.previous) for wire in node.all_wires])
            for node in graph.nodes
        ]

    graph = streamface.load(name).graph
    (tmp_path / "copy.yaml").write_text(as_yaml(graph))
    assert shape(streamface.load(tmp_path / "copy.yaml").graph) == shape(graph)


def test_the_browser_is_opened_with_a_ticket_for_one_visit(tmp_path, clip):
    browser, opened = tmp_path / "browser", tmp_path / "opened"
    browser.write_text('#!/bin/sh\necho "$1" > new && mv new opened\n')
    browser.chmod(0o755)
    with Running(
        tmp_path, "webcam", "-i", clip, *LOOP, environment={"BROWSER": str(browser)}
    ) as run:
        run.until(opened.exists)
        ticket = opened.read_text().strip()
        assert ticket != run.page()
        assert [status_of(ticket), status_of(ticket)] == [200, 403]
        run.stop()
