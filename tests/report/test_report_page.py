"""The HTML report, used in headless Chromium as a reader would use it."""

import json
import re
import select
import socket

import pytest
from browser import Browser, BrowserError, find_chromium
from report_inputs import (
    AWKWARD_NAMES,
    SYNC_TRACE,
    frames_with_a_heavy_pass,
    kernel,
    long_run,
    span,
    write_sample,
    write_trace,
)
from support.pytorch_traces import span as entry
from support.pytorch_traces import write
from support.sampled_traces import Program, python

GUTTER = 176
NAMES = "#operations tbody td.name"


@pytest.fixture(scope="module")
def browser(need):
    with Browser(need(find_chromium())) as browser:
        yield browser


@pytest.fixture
def visit(browser, tmp_path):
    """Opens report.html. Whatever a test then does, the page must log no error and ask for nothing."""
    page = browser.open()
    address = (tmp_path / "report.html").as_uri()

    def go():
        page.go(address)
        assert page.evaluate("document.body.dataset.ready"), page.errors
        return page

    yield go
    page.settle()
    page.close()
    assert page.errors == []
    assert {request for request in page.requests if request != "data:,"} == {address}


@pytest.fixture
def sample(build, tmp_path, visit):
    write_sample(build, tmp_path)
    return visit()


def view(page):
    return [float(page.evaluate(f"document.querySelector('canvas').dataset.{end}Ns")) for end in ("start", "end")]


def length(page):
    start, end = view(page)
    return end - start


def point(page, time_ns, lane):
    """Where a time is in the window, on a lane of the first track. Later tracks add half a lane each."""
    box, (start, end) = page.box("canvas"), view(page)
    head = 72 if page.texts("#frames") else 52
    return box["x"] + GUTTER + (time_ns - start) / (end - start) * (box["width"] - GUTTER), (
        box["y"] + head + 5 + 19 * (lane + 0.5)
    )


def tooltip(page):
    pairs = zip(page.texts("#tooltip dt"), page.texts("#tooltip dd"), strict=True)
    return {"title": page.texts("#tooltip strong")[0], **dict(pairs)}


def colour_at(page, x, y):
    box = page.box("canvas")
    pixel = f"getImageData({x - box['x']}, {y - box['y']}, 1, 1)"
    return page.evaluate(f"Array.from(document.querySelector('canvas').getContext('2d').{pixel}.data)")[:3]


def timeline_data(path):
    return json.loads(re.search(r'id="timeline-data">(.*?)</script>', path.read_text(), re.S)[1])


def test_the_tests_browser_reaches_no_port_but_its_own(browser):
    with socket.create_server(("127.0.0.1", 0)) as other:
        page = browser.open()
        with pytest.raises(BrowserError, match="NAME_NOT_RESOLVED"):
            page.go(f"http://127.0.0.1:{other.getsockname()[1]}")
        page.close()
        assert select.select([other], [], [], 0)[0] == []


def test_the_verdict_comes_first_and_every_section_follows(sample, tmp_path):
    report = json.loads((tmp_path / "report.json").read_text())
    assert sample.texts("h1") == [report["verdict"]]
    assert sample.texts("h2") == [
        *("Findings", "Plan", "Where the time went", "Timeline", "Frame times", "Operations", "Scopes"),
        *("Roofline", "Memory and counters", "Trust"),
    ]
    assert "Compute49%306 ms" in sample.texts("#breakdown .key")
    assert sample.texts("#roofline .label") == ["blur", "shade"]
    assert "peak60.0 MiB" in sample.texts("#series .evidence div")
    assert len(sample.texts("#frames .spike")) == 1
    for width in (1280, 800):
        sample.resize(width, 800)
        sample.settle()
        assert sample.evaluate("document.documentElement.scrollWidth") == width


def test_a_click_on_a_finding_shows_its_example(kerntime, visit):
    kerntime("report", SYNC_TRACE, "-o", "report.html")
    example = kerntime.report(SYNC_TRACE)["findings"][0]["example"]
    page = visit()
    page.click(".finding")
    start, end = view(page)
    assert start < example["start_ns"] < example["end_ns"] < end < start + 1e6
    assert page.texts(".caption")[0].startswith("Sync stall: ")
    assert page.evaluate("document.querySelector('canvas').getBoundingClientRect().bottom < innerHeight")


def test_the_table_sorts_searches_and_unfolds(sample):
    assert sample.texts(NAMES) == ["blur", "shade", "physics", "command buffer"]
    sample.click("#operations th:nth-child(4) button")
    assert sample.texts(NAMES) == ["command buffer", "physics", "shade", "blur"]
    sample.click("#operations th button")
    assert sample.texts(NAMES) == ["blur", "command buffer", "physics", "shade"]
    sample.type("#operations input", "dispatch SHA")
    assert sample.texts(NAMES) == ["shade"]
    sample.click(NAMES)
    assert "Arithmetic2.00 TFLOP/s" in sample.texts("tr.details .facts div")
    sample.click("tr.details button")
    assert length(sample) == 4e6
    sample.type("#operations input", "nothing")
    assert sample.texts("#operations .more") == ["Nothing matches."]


def test_the_mouse_and_the_keyboard_zoom_and_pan(sample):
    assert view(sample) == [0, 625e6]
    x, y = point(sample, 125e6, 0)
    sample.mouse("Wheel", x, y, deltaX=0, deltaY=-200)
    sample.wait_for("document.querySelector('canvas').dataset.startNs > 0")
    assert length(sample) < 400e6
    assert point(sample, 125e6, 0)[0] == pytest.approx(x, abs=1)

    sample.mouse("Pressed", x, y, button="left")
    sample.mouse("Moved", x - 100, y, button="left")
    sample.mouse("Released", x - 100, y, button="left")
    assert point(sample, 125e6, 0)[0] == pytest.approx(x - 100, abs=1)

    before = length(sample)
    sample.press("w")
    assert length(sample) == pytest.approx(before / 1.5)
    start = view(sample)[0]
    sample.press("ArrowRight")
    assert view(sample)[0] > start
    sample.press("0")
    assert view(sample) == [0, 625e6]


def test_overlapping_work_has_lanes_of_its_own_and_an_arrow_to_its_launch(kerntime, visit, tmp_path):
    events = [*kernel("first", 3, 10, 1), *kernel("second", 8, 15, 2)]
    kerntime("report", write_trace(tmp_path / "overlap.json", events), "-o", "report.html")
    page = visit()
    on_arrow = point(page, 6500, 1.75)
    assert min(colour_at(page, *on_arrow)) > 200
    page.mouse("Moved", *point(page, 10_000, 0))
    assert tooltip(page).items() >= {"title": "first", "Duration": "10.0 µs", "Launch delay": "3.00 µs"}.items()
    page.mouse("Moved", *point(page, 10_000, 1))
    assert (
        tooltip(page).items() >= {"title": "second", "Duration": "15.0 µs", "Launched by": "cudaLaunchKernel"}.items()
    )
    x, y = on_arrow
    assert min(max(colour_at(page, x, y + offset)) for offset in range(-4, 5)) < 120
    page.click_at(*point(page, 10_000, 1))
    assert page.texts(".selection code") == ["second"]


def test_a_click_on_a_spike_shows_that_frame(sample):
    sample.click("#frames .spike")
    assert sample.texts(".caption") == ["Frame 40 (slow): 35.0 ms at 400 ms"]


def test_clicks_lead_from_a_slow_frame_to_its_pass(kerntime, visit, tmp_path):
    kerntime("report", frames_with_a_heavy_pass(tmp_path), "-o", "report.html")
    page = visit()
    page.click("#frames .spike")
    assert page.texts("#account h3") == ["Frame 150 (slow)"]
    assert page.texts("#account > p")[0].replace("\xa0", " ").startswith("GPU work: 20.0 ms more in pass shadows.")
    page.click("#account tbody tr")
    assert page.texts(".caption")[0].startswith("shadows: 21.0")
    start, end = view(page)
    assert start < 1_501_000_000 and 1_522_000_000 < end < start + 100e6
    assert {"64x64 d32", "trees, rocks"} <= set(page.texts("#account .details dd"))
    page.evaluate("document.getElementById('account').remove()")
    page.click("#slowest tbody tr")
    assert page.texts("#account h3") == ["Frame 150 (slow)"]


def test_the_flame_graph_is_to_scale_and_zooms(sample):
    assert sample.texts(".flame button") == ["frame306 ms", "post180 ms", "lighting120 ms"]
    whole, lighting = (sample.box(f".flame button:nth-child({place})")["width"] for place in (1, 3))
    assert lighting / whole == pytest.approx(120 / 306, abs=0.01)
    sample.click(".flame button:nth-child(3)")
    assert sample.texts(".crumbs button") == ["All scopes", "frame", "lighting"]
    assert sample.box(".flame button")["width"] == pytest.approx(whole)


def test_the_theme_follows_the_system_until_it_is_switched(sample):
    corner = sample.box("canvas")["x"] + 2, sample.box("canvas")["y"] + 2
    assert min(colour_at(sample, *corner)) == 255
    sample.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": "dark"}])
    sample.wait_for("document.documentElement.dataset.theme === 'dark'")
    sample.settle()
    assert max(colour_at(sample, *corner)) < 50
    sample.click("#theme")
    assert min(colour_at(sample, *corner)) == 255


def test_a_long_trace_is_summarised_to_its_size_and_keeps_its_slowest_step(kerntime, visit, tmp_path):
    trace = write_trace(tmp_path / "long.json", long_run())
    kerntime("report", trace, "-o", "report.html", "--html-size", "300K")
    assert (tmp_path / "report.html").stat().st_size <= 300 << 10
    data = timeline_data(tmp_path / "report.html")
    assert data["merged_count"] > 0
    assert data["exact_count"] + data["merged_count"] == 60_000
    page = visit()
    assert f"{data['merged_count']:,} short events are merged" in page.texts("#timeline .remark")[0]

    page.click("#frames .spike")
    page.mouse("Moved", *point(page, 200_035_500, 0))
    assert tooltip(page).items() >= {"Duration": "1.00 µs", "Launched by": "cudaLaunchKernel"}.items()
    page.press("0")
    page.mouse("Moved", *point(page, 270e6, 0))
    assert tooltip(page)["title"].endswith("short events, merged")


def test_many_names_and_threads_cannot_swell_the_page(kerntime, visit, tmp_path):
    events = [span("user_annotation", f"{index}{'x' * 300}", index, 50 + index, index) for index in range(3000)]
    kerntime("report", write_trace(tmp_path / "wide.json", events), "-o", "report.html", "--html-size", "256K")
    assert (tmp_path / "report.html").stat().st_size <= 256 << 10
    data = timeline_data(tmp_path / "report.html")
    assert data["exact_count"] + data["omitted_count"] == 3000
    page = visit()
    assert "of the 3,000 scopes" in " ".join(page.texts("#trust li"))
    assert f"{data['omitted_count']:,} events found no free lane" in page.texts("#timeline .remark")[0]


def test_a_counter_of_any_size_can_be_drawn(kerntime, visit, tmp_path):
    levels = [{"ph": "C", "name": "loss", "pid": 9, "ts": 4 + i, "args": {"v": 1e308 * (-1) ** i}} for i in range(2)]
    kerntime("report", write_trace(tmp_path / "huge.json", kernel("k", 3, 9, 1) + levels), "-o", "report.html")
    assert "max1.00e+308" in visit().texts("#series .evidence div")


def test_the_training_trace_gives_a_page_of_at_most_5_mb(kerntime, visit, tmp_path, reference_traces):
    kerntime("report", reference_traces / "own" / "transformer_training_h100.json.gz", "-o", "report.html")
    assert (tmp_path / "report.html").stat().st_size <= 5_000_000
    assert "p99" in visit().texts(".figure")[2]


@pytest.mark.parametrize("name", AWKWARD_NAMES.values(), ids=AWKWARD_NAMES)
def test_awkward_names_stay_text(build, visit, tmp_path, name):
    write_sample(build, tmp_path, name)
    page = visit()
    page.click("#operations tbody tr:nth-child(3)")
    assert page.texts(".whole-name") == [name.decode("utf-8", "replace")]
    assert page.evaluate("[document.scripts.length, document.images.length]") == [4, 0]
    assert page.evaluate("document.documentElement.scrollWidth") == 1280


@pytest.mark.parametrize(
    ("events", "sections"),
    [
        ([], ["Trust"]),
        ([span("cpu_op", "aten::add", 5, 10)], ["Timeline", "Scopes", "Trust"]),
        (kernel("instant", 5, 0, 1), ["Where the time went", "Timeline", "Operations", "Trust"]),
    ],
    ids=["empty", "host", "no time"],
)
def test_traces_with_next_to_nothing_give_a_sensible_page(kerntime, visit, tmp_path, events, sections):
    trace = write_trace(tmp_path / "bare.json", events)
    kerntime("report", trace, "-o", "report.html")
    page = visit()
    assert page.texts("h1") == [kerntime.report(trace)["verdict"]]
    assert page.texts("h2") == sections
    assert not re.search("NaN|undefined|null|Infinity", page.texts("main")[0])


def test_no_line_can_break_between_a_number_and_its_unit(sample):
    text = sample.evaluate("document.querySelector('main').innerText")
    assert set(re.findall(r"\d([ \xa0])(?:ns|µs|ms|s|[KMG]iB|GB/s)\b", text)) == {"\xa0"}


def test_the_critical_path_is_marked_and_a_fix_is_shown_on_the_timeline(kerntime, visit):
    """Each step is 10 ms of host code, and then 1 ms of work that the host waits for."""
    events = []
    for step in range(10):
        start = 1000 + 11_020 * step
        events += [
            entry("user_annotation", "train_step", start, 11_020),
            entry("user_annotation", "load", start, 10_000),
            entry("cuda_runtime", "cudaLaunchKernel", start + 10_000, 5, correlation=step + 1),
            entry("kernel", "work", start + 10_010, 1000, 0, 7, device=0, stream=7, correlation=step + 1),
            entry("cuda_runtime", "cudaStreamSynchronize", start + 10_006, 1010, correlation=100 + step),
        ]
    kerntime("report", write(kerntime, events), "-o", "report.html")
    page = visit()
    assert page.texts("#plan td.name")[0] == "Host bound"
    page.evaluate("document.querySelector('#timeline').scrollIntoView()")

    def is_on_path(time_ms, track):
        x, y = point(page, time_ms * 1e6, 0)
        return max(colour_at(page, x, y - 12 + 28 * track)) < 50

    assert [is_on_path(27, 0), is_on_path(27, 1)] == [False, True]
    assert [is_on_path(32.5, 0), is_on_path(32.5, 1)] == [True, False]

    page.click("#plan .card > button")
    assert page.texts(".caption")[0].replace("\xa0", " ") == "The first 110 ms of the steady state would take 10.2 ms"
    page.mouse("Moved", *point(page, 5.6e6, 0))
    assert (tooltip(page)["title"], tooltip(page)["Duration"].replace("\xa0", " ")) == ("work", "1.00 ms")

    page.click(".finding")
    assert page.evaluate("document.querySelector('select').value") == "As recorded"


def test_lines_and_stacks(kerntime, visit):
    program = Program()
    main, hostile = python("train.py", 50, "<module>"), "</script><b>"
    for _ in program.steps(10):
        program.run(3000, [main, python("data.py", 7, hostile), python("site-packages/pil.py", 9, "resize")])
        program.launch([main, python("net.py", 41, "forward"), python("site-packages/torch.py", 3, "mm")], 1000)
        program.wait([main])
    kerntime("report", program.write(kerntime), "-o", "report.html")
    page = visit()
    page.click(".finding summary")
    assert page.texts(".finding .call-stack li")[:2] == ["resize (site-packages/pil.py:9)", f"{hostile} (data.py:7)"]
    assert page.texts("#lines tbody td:first-child")[:2] == ["data.py:7", "net.py:41"]
    page.click("#lines .tabs button:nth-child(2)")
    assert [text.partition(")")[0] for text in page.texts("#lines .flame button")] == [
        "<module> (train.py:50",
        "forward (net.py:41",
    ]
    page.click("#lines .tabs button:nth-child(3)")
    assert page.texts("#lines .flame button")[-1].startswith("mm (site-packages/torch.py:3)")
    page.evaluate("document.querySelector('#timeline').scrollIntoView()")
    page.settle()
    page.click_at(*point(page, 3_500_000, 0))
    assert page.texts(".selection .call-stack li:not(.faint)") == ["forward (net.py:41)", "<module> (train.py:50)"]


def test_a_models_own_terms(kerntime, visit, reference_traces):
    def text_of(page, selector):
        return " ".join(page.evaluate(f"document.querySelector('{selector}').innerText").split())

    def choose(page, tab):
        page.evaluate(f"[...document.querySelectorAll('#operations button')].find(b => b.innerText == '{tab}').click()")
        return text_of(page, "#operations tbody tr")

    kerntime("report", reference_traces / "public/qwen_h100.json.gz", "-o", "report.html")
    page = visit()
    assert choose(page, "By operator").endswith("4.06 ms 48 96 611 TFLOP/s 62%")
    assert choose(page, "By module").startswith("Qwen2Model 70% 31.9 ms")
    assert "Forward 70%" in text_of(page, "#operations .legend")
    assert "bf16: 989 TFLOP/s (the maker's figure)" in text_of(page, "#roofline")
    assert text_of(page, "#series tbody tr") == "held before the trace 47% 939 MiB 1"
    kerntime("report", reference_traces / "public/resnet_ddp_mi300.json.gz", "-o", "report.html")
    assert choose(visit(), "Collectives") == "allreduce 16.8 MiB 8 3 26.8 ms 8.93 ms 3.45 GB/s"
