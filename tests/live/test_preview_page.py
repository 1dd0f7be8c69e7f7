import cv2
import pytest
from live_rig import CHROMIUM, Running, lines_of

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")]
expect = playwright.expect
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory, portrait):
    camera = tmp_path_factory.mktemp("camera") / "camera.mjpeg"
    camera.write_bytes(cv2.imencode(".jpg", portrait[20:260, 60:380, ::-1])[1].tobytes() * 5)
    fake = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={camera}"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=fake)


def opened(browser, url, permissions=()):
    page = browser.new_page(viewport={"width": 1200, "height": 700}, permissions=permissions)
    page.set_default_timeout(90_000)
    page.errors = []
    page.on("pageerror", lambda error: page.errors.append(error))
    page.goto(url)
    return page


def test_the_browsers_camera_is_tracked_tuned_and_copied(browser, tmp_path):
    camera = "-i", "camera:browser", "--set", "video.camera_rate=5", "--threads", "1"
    labels = tmp_path / "a.partial.jsonl"
    with Running(tmp_path, "webcam", *camera, "-o", "a.jsonl") as run:
        page = opened(browser, run.page(), ["camera", "clipboard-read", "clipboard-write"])
        expect(page.locator("#legend")).to_contain_text("1 box given")
        assert lines_of(labels)[-1]["detections"][0]["box"] == pytest.approx(
            [118, 46, 92, 110], abs=20
        )
        page.click("#stages button[title='faces.verify']")
        page.get_by_label("min_face", exact=True).fill("230")
        page.keyboard.press("Enter")
        expect(page.locator("#legend")).to_contain_text("0 boxes given")
        page.get_by_role("button", name="Copy as YAML").click()
        expect(page.locator("#copied")).to_contain_text("clipboard")
        assert "min_face: 230" in page.evaluate("navigator.clipboard.readText()")
        assert not page.errors
        page.close()
        run.until(lambda: "camera:browser: lost" in run.said)
        run.stop()


def test_a_refused_camera_gets_advice(browser, tmp_path):
    with Running(tmp_path, "webcam", "-i", "camera:browser") as run:
        page = opened(browser, run.page())
        expect(page.locator("#curtain")).to_contain_text("Allow it in the address bar")
        page.close()
        run.stop()


def test_a_file_stays_while_it_is_watched_and_its_name_stays_text(browser, tmp_path, photo):
    folder = tmp_path / "photos"
    folder.mkdir()
    for number in range(8):
        (folder / f"{number}<img src=x>.png").write_bytes(photo.read_bytes())
    browser.new_page().close()  # the first page of a browser is slow to open
    with Running(tmp_path, "webcam", "-i", "photos", "--threads", "1") as run:
        page = opened(browser, run.page())
        expect(page.locator("#status")).to_have_text("Finished")
        expect(page.locator("#inputs")).to_contain_text("7<img src=x>.png")
        page.click("#stages button[title='faces.scan']")
        expect(page.locator("#stage-use")).to_have_text("scan-net")
        assert not page.errors and not page.locator("img").count()
        page.close()
        run.ended()
