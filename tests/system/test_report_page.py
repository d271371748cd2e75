"""The page of `weir report`, in Chromium."""

import base64
import json
import os
import re
import shutil
import subprocess

import pytest
from harness import ROOT
from pipelines import chain, diamond
from results import AWKWARD_TEXTS, document, real_run, report, save, survey, with_text_everywhere
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait
from simulated import DEAD_LINK, SLOW_HOST, simulate

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage"]
CHARTS = "[...document.querySelectorAll('canvas')].map((canvas) => Chart.getChart(canvas))"


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        driver.set_network_conditions(offline=True, latency=0, throughput=0)
        yield driver


class Page:
    def __init__(self, browser, folder):
        self.browser, self.folder = browser, folder

    def open(self, documents, width=1280, scheme="light"):
        """`documents` maps a label to a document."""
        files = [save(self.folder / f"{label}.json", one) for label, one in documents.items()]
        report(*files, out=self.folder / "report.html")
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False})
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        self.browser.get((self.folder / "report.html").as_uri())

    def value(self, expression):
        return self.browser.execute_script("return " + expression)

    def each(self, selector, member="textContent"):
        return self.value(f"[...document.querySelectorAll('{selector}')].map((e) => e.{member})")

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)


@pytest.fixture
def page(browser, tmp_path):
    """Fails on a script error, and on any attempt to load something else."""
    yield Page(browser, tmp_path)
    assert browser.get_log("browser") == []


def test_it_opens_with_headlines_and_the_system(page):
    contents = survey()
    contents["runs"].append(real_run("throughput", name="spoilt", status="invalid", notes=["Why."],
                                     metrics={"received_bits_per_second": 777e9}))
    page.open({"survey": contents})
    assert page.each("article h2")[0] == "UDP throughput"
    assert page.each(".value")[0].startswith("3.00 Gbit/s")
    assert page.each("section h2")[0] == "System"
    assert contents["environment"]["kernel"]["release"] in page.find("section").text
    assert all(part in page.find(".unsound").text for part in ("invalid", "777 Gbit/s", "Why."))


def test_charts_are_drawn_offline_from_the_figures(page):
    page.open({"survey": survey()})
    titles = page.each(".lines h3")
    points = page.value(CHARTS + ".map((c) => c.data.datasets[0].data.map((p) => [p.x, p.y]))")
    scales = page.value(CHARTS + ".map((c) => c.scales.y.type)")
    assert points[titles.index("Throughput against size")] == [[256, 1e9], [1024, 2e9], [4096, 3e9]]
    assert points[titles.index("Loss against offered rate")] == [[1e9, 1], [2e9, 2], [3e9, 3]]
    assert scales[titles.index("Latency by percentile")] == "logarithmic"
    assert all(page.value(CHARTS + """.flatMap((c) => c.getDatasetMeta(0).data.map((point) =>
        point.x > c.chartArea.left - 1 && point.x < c.chartArea.right + 1 &&
        point.y > c.chartArea.top - 1 && point.y < c.chartArea.bottom + 1))"""))
    assert "Chart.js Contributors" in page.browser.page_source
    assert "Permission is hereby granted" in page.browser.page_source


def test_a_legend_hides_its_line(page):
    page.open({"old": survey(), "new": survey()})
    assert page.each(".legend button")[:2] == ["old", "new"]
    page.find(".legend button").click()
    assert page.value(f"[0, 1].map((line) => {CHARTS}[0].isDatasetVisible(line))") == [False, True]


def test_dark_is_dark_but_prints_light(page):
    def background():
        colour = page.value("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0])

    line_colour = CHARTS + "[0].data.datasets[0].borderColor"
    page.open({"survey": survey()})
    light, light_line = background(), page.value(line_colour)
    page.open({"survey": survey()}, scheme="dark")
    assert background() < 50 < 200 < light and page.value(line_colour) != light_line

    page.value(f"addEventListener('beforeprint', () => window.printed = {line_colour})")
    pdf = base64.b64decode(page.browser.execute_cdp_cmd("Page.printToPDF", {})["data"])
    assert page.value("window.printed") == light_line
    text = subprocess.check_output(["pdftotext", "-", "-"], input=pdf)
    assert b"3.00 Gbit/s" in text and b"weir latency" in text


@pytest.mark.parametrize("contents", [survey, lambda: with_text_everywhere("W" * 120)])
def test_it_fits_a_phone(page, contents):
    page.open({"old": contents(), "new": survey()}, width=360)
    assert page.value("document.documentElement.scrollWidth") <= 360
    assert min(page.each("canvas", "clientWidth")) > 250


@pytest.mark.parametrize("text", AWKWARD_TEXTS)
def test_text_stays_text(page, text):
    def elements(text):
        page.open({text.replace("/", ""): with_text_everywhere(text), "other": survey()})
        return page.each("*:not(wbr)", "tagName + e.getAttributeNames()")

    assert elements("plain") == elements(text)
    assert text.replace("\n", " ").replace("\r", " ") + "udp/size:256" in page.each("tbody th")
    assert page.value("window.ran") is None


def test_ten_thousand_runs_are_paged_and_can_be_searched(page):
    runs = [{"kind": "program", "name": f"run/{index}/end", "status": "valid", "notes": [],
             "parameters": {}, "metrics": {"score": index}} for index in range(10_000)]
    runs[-1].update(name="</script><b>last & least", notes=["<!--<script>\n"])
    page.open({"many": document(runs)})
    assert page.value("document.querySelectorAll('*').length") < 3000
    assert page.find(".long output").text == "200 of 10,000 rows"
    page.find(".long .more").click()
    assert page.each(".figures tbody th") == [f"run/{index}/end" for index in range(400)]

    page.find(".long input").send_keys("run/9876/")
    assert page.each(".figures tbody th") == ["run/9876/end"]
    page.find(".long input").clear()
    page.find(".long input").send_keys("<B>last &")
    assert page.each(".figures tbody th") == ["</script><b>last & least"]
    assert page.each("b") == []
    page.find(".long input").send_keys(Keys.CONTROL, "a", Keys.NULL, "end")
    sort_by(page, "score")
    assert sort_by(page, "score")[:2] == ["run/9998/end", "run/9997/end"]


@pytest.mark.parametrize("contents", [diamond, lambda: chain(100)])
def test_a_pipeline_is_drawn_by_load_with_no_stage_over_another(page, contents):
    run, = contents()["runs"]
    page.open({"pipeline": contents()})
    assert page.each("dd")[0] == run["verdict"]["text"]
    assert page.each(".blamed title") == [run["verdict"]["stage"]]
    loads = [stage["metrics"]["load_percent"] / 100 for stage in run["stages"]]
    assert list(map(float, page.each(".node .load", "getAttribute(`fill-opacity`)"))) == loads
    assert len(page.each(".edge")) == len(run["channels"])
    assert len(page.each(".heat:not(.of-fill) i")) == 4 * len(loads)
    assert len(page.each(".heat .marked")) == 2

    frame, *boxes = page.each(".flow svg, .node .load", "getBoundingClientRect()")
    for index, box in enumerate(boxes):
        assert frame["left"] <= box["left"] and box["right"] <= frame["right"] <= 1280
        assert frame["top"] <= box["top"] and box["bottom"] <= frame["bottom"]
        assert not any(abs(box["x"] - other["x"]) < box["width"]
                       and abs(box["y"] - other["y"]) < box["height"] for other in boxes[:index])


def test_a_pipelines_text_stays_text_and_fits_a_phone(page):
    def elements(text):
        page.open({"pipeline": diamond(text)}, width=360)
        assert page.value("document.documentElement.scrollWidth") <= 360
        return page.each("*:not(wbr)", "tagName + e.getAttributeNames()")

    assert elements("plain") == elements("".join(AWKWARD_TEXTS) + "W" * 120)
    assert page.value("window.ran") is None


def open_fleet(page, width=1280, **model):
    simulate(out=page.folder / "simulated.json", paced=True, flukes=0, **model)
    page.open({"fleet": json.loads((page.folder / "simulated.json").read_text())}, width)


def colours_of_cells(page, span, *cells):
    """Near each one's left edge, where there is no text."""
    return page.browser.execute_script("""
        const [span, cells] = arguments, canvas = document.querySelector('canvas');
        const {data, width} = canvas.getContext('2d').getImageData(0, 0, 1000, 1000);
        const pixel = (place) => Math.round(place * canvas.width / span);
        return cells.map(([row, column]) => 4 * (pixel(row + 0.15) * width + pixel(column + 0.04)))
                    .map((at) => [...data.slice(at, at + 4)]);""", span, cells)


def test_a_fleets_map_tells_slow_from_failed_and_answers_keys_and_the_pointer(page):
    open_fleet(page, faults=[SLOW_HOST, DEAD_LINK])
    assert page.each(".hosts .rows span") == [f"node{number}" for number in range(8)]
    assert page.each(".hosts .frame .named") == ["node3"]
    healthy, slow, failed, unmeasured = colours_of_cells(page, 8, (2, 5), (3, 5), (1, 6), (2, 2))
    # They differ in lightness, and the failed one is the only blue.
    assert sum(healthy[:3]) > sum(failed[:3]) + 200 > sum(slow[:3]) + 400
    assert failed[2] > failed[0] and slow[0] > slow[2] and unmeasured[3] == 0

    cells = page.find(".hosts .cells")
    cells.send_keys(Keys.DOWN, *[Keys.RIGHT] * 6)
    assert page.each(".hosts output *")[:2] == ["node1 → node6", "Failed."]
    assert "no route to host" in page.find(".hosts output").text
    step = cells.size["width"] / 8
    ActionChains(page.browser, duration=0).move_to_element_with_offset(
        cells, step / 2, -step / 2).perform()
    assert page.each(".hosts output *")[:2] == ["node3 → node4", "Received: 5.00 Gbit/s"]


def test_a_fleet_wider_than_the_map_keeps_one_bad_link_in_sight(page):
    link = {"sender": 77, "receiver": 251, "speed": 0.5}
    simulate(hosts=300, faults=[link], paced=True, flukes=0, page=page.folder / "wide.html")
    page.open({"any": document([])}, width=360)
    page.browser.get((page.folder / "wide.html").as_uri())
    assert page.value("document.querySelector('canvas').width") < 300
    assert page.value("document.documentElement.scrollWidth") <= 360
    assert page.value(
        "new Uint32Array(document.querySelector('canvas').getContext('2d').getImageData(0, 0, 300,"
        " 300).data.buffer).filter((pixel) => pixel === 0xFF1E0C4A).length") == 1
    page.find(".hosts input").send_keys("NODE77 node251")
    assert page.each(".hosts output *")[:2] == ["node77 → node251", "Received: 5.00 Gbit/s"]
    assert "32 of 300" in page.find(".hosts aside p").text
    page.find(".hosts .cells").send_keys("+", Keys.SHIFT + Keys.DOWN)
    assert "node79" in page.each(".hosts .rows span")


def test_a_fleets_host_names_stay_text(page):
    open_fleet(page, hosts=len(AWKWARD_TEXTS), names=AWKWARD_TEXTS,
               faults=[{"sender": 2, "fails": True}, {"sender": 0, "receiver": 1, "loss": 0.1}])
    names = [re.sub("[\r\n]", " ", text) for text in AWKWARD_TEXTS]
    assert page.each(".hosts .columns span") == names
    page.find(".hosts .cells").send_keys(Keys.RIGHT, Keys.RIGHT)
    page.find(".hosts [role=group] button:last-child").click()
    assert page.each(".hosts output strong") == [f"{names[0]} → {names[2]}"]
    assert page.value("[window.ran, document.querySelector('img, main b:not(:empty)')]") == [
        None, None]


def function_runs(times, name="f", **more):
    """A process for each time."""
    return [{"kind": "micro", "name": name, "status": "valid", "notes": [], "parameters": {},
             "metrics": {"real_time_ns": time}, "process_id": at + 1, **more}
            for at, time in enumerate(times)]


def sort_by(page, heading):
    page.find(f".figures [aria-label='Sort by {heading}']").send_keys(Keys.ENTER)
    return page.each(".figures tbody th")


@pytest.mark.parametrize("metric, values", [
    ("wait_ns", [950, 1200, 30e3, 2e6, 1.5e9]),
    ("sent_bits_per_second", [0, 900e3, 20e6, 1e9]),
    ("score", [-2000, -3, 0.5, 999, 1200, 1e19]),
])
def test_a_short_table_sorts_by_value_from_the_keyboard_and_filters(page, metric, values):
    names = [f"case {at}" for at in range(len(values))]
    runs = [{"kind": "program", "name": name, "status": "valid", "notes": [f"Of {name}."],
             "parameters": {}, "metrics": {metric: value}} for name, value in zip(names, values)]
    runs = [{**runs[0], "name": "absent", "metrics": {}}, *runs[2:], *runs[:2]]
    page.open({"short": document(runs)})
    assert sort_by(page, metric) == [*names, "absent"]
    assert page.each(".notes")[:-1] == [f"Of {name}." for name in names]
    assert sort_by(page, metric) == [*reversed(names), "absent"]
    assert sort_by(page, metric) == [run["name"] for run in runs]
    page.find(".figures input").send_keys("CASE 3")
    assert "case 3" in page.each(".figures tbody th") and "absent" not in page.find(".figures").text


def test_sizes_and_changes_sort_by_value(page):
    runs = [real_run("latency", name=name, parameters={"size": size})
            for name, size in (("b", 2048), ("c", 1 << 20), ("a", 1472))]
    page.open({"sizes": document(runs)})
    assert sort_by(page, "Size") == ["a", "b", "c"]
    page.open({"changes": comparison(c=(12, 11, 13), a=(0.5, 0.4, 0.6), b=(1.5, 1.4, 1.6))})
    assert sort_by(page, "Change") == ["a", "b", "c"]


def test_a_card_leads_to_its_row_far_down_a_filtered_table(page):
    runs = [real_run("latency", name=f"case {at}", metrics={"rtt_p50_ns": 9000 - at}, samples={},
                     histograms={}) for at in range(230)]
    page.open({"long": document(runs)})
    page.find(".figures input").send_keys("case 17")
    page.find("article a").click()
    assert page.each("tbody:target th") == ["case 229"]
    assert 0 < page.each("tbody:target", "getBoundingClientRect().top")[0] < 900


def test_a_card_tells_of_a_wide_interval_and_of_runs_left_out(page):
    runs = [*function_runs([100, 101, 102], "steady"), *function_runs([70, 100, 130], "wild"),
            *function_runs([5], "wild", status="invalid", process_id=9)]
    page.open({"suite": document(runs)})
    assert page.each("article:first-child .caution") == []
    assert page.each("article:last-child .caution") == [
        "Wide interval: it may be anywhere from 25.5 ns to 175 ns.",
        "Left out as not valid: 1 of 4 runs."]


def repeated_latency():
    """With an interval on every figure."""
    times = [key for key in real_run("latency")["metrics"] if re.match(r"rtt_.*_ns", key)]
    return document([
        real_run("latency", name="latency under load/transport:tcp/size:1472", process_id=step,
                 metrics={"received_packets": 10**7, "rtt_sample_count": 10**7,
                          "lost_packets": 1000 * step, "load_received_bits_per_second": step * 1e9,
                          **{key: 100e3 + step**4 * 5e3 for key in times}}) for step in (1, 2, 3)])


def test_no_table_is_cut_off_on_a_wide_screen(page):
    page.open({"before the change": repeated_latency(), "after the change": repeated_latency(),
               "survey": survey()}, width=1920)
    assert not any(page.each(".scroll", "scrollWidth > e.clientWidth"))
    assert all(page.each(".table", "getBoundingClientRect().right <= 1920"))
    assert not any(page.each(".cue", "offsetWidth"))


def test_on_a_phone_the_name_stays_while_the_figures_scroll_with_a_cue(page):
    page.open({"latency": repeated_latency()}, width=390)
    name, last = ".figures tbody th", ".figures tbody tr:first-child td:last-child"
    WebDriverWait(page.browser, 30).until(lambda _: page.find(".figures .cue").is_displayed())
    before, = page.each(name, "getBoundingClientRect()")
    assert before["width"] < 390 / 2 < 390 < page.each(last, "getBoundingClientRect().left")[0]
    page.each(".figures .scroll", "scrollBy(9999, 0)")
    assert page.each(name, "getBoundingClientRect().left") == [pytest.approx(before["left"], abs=1)]
    assert page.each(last, "getBoundingClientRect().right")[0] <= 390


@pytest.mark.parametrize("times, is_cut", [([99, 100, 101], False), ([40, 100, 160], True)])
def test_a_whisker_that_the_plot_cuts_off_is_marked(page, times, is_cut):
    runs = [*function_runs([20] * 3, "f/1"), *function_runs(times, "f/2"),
            *function_runs([150] * 3, "f/3")]
    page.open({"suite": document(runs)})
    assert page.find(".lines .cut").is_displayed() == is_cut
    # The arrow's wings are beside the whisker, at the top of the plot.
    assert is_cut == page.value(CHARTS + """.map((chart) => {
        const [x, y] = [chart.scales.x.getPixelForValue(2) - 3, chart.chartArea.top + 4.5];
        const scale = chart.currentDevicePixelRatio;
        return chart.ctx.getImageData(x * scale, y * scale, 1, 1).data[3] > 128; })[0]""")


def comparison(**cases):
    """Each is a ratio and the ends of its interval."""
    return document([
        {"kind": "comparison", "name": name, "status": "valid", "notes": [],
         "parameters": {"threshold": 0.05},
         "metrics": {"ratio": ratio, "ratio_low": low, "ratio_high": high},
         "verdict": "slower" if low > 1 else "faster" if high < 1 else "inconclusive"}
        for name, (ratio, low, high) in cases.items()])


def test_the_comparison_chart_has_a_key_and_marks_an_interval_that_it_cuts_off(page):
    page.open({"compared": comparison(slow=(1.08, 1.07, 1.09), noisy=(1.01, 0.99, 1.9))})
    assert page.each(".intervals .legend span") == [
        "Worse", "Inconclusive", "Threshold, ±5%", "Goes on past the scale"]
    assert page.each(".intervals li:has(.cut-high) span:first-child") == ["noisy"]
    assert page.each(".cut-low") == []


def test_side_by_side_gives_ratios_on_the_cards_and_in_a_table(page):
    page.open({"old": document(function_runs([100, 101, 99])),
               "new": document(function_runs([200, 202, 198]))})
    assert page.each(".ratio") == ["", "×2.00 against old: worse, beyond the noise"]
    assert page.each("section h2")[0] == "Side by side"
    assert "×2.00 (×1.96 to ×2.05)" in page.each("section:first-of-type td")


def test_a_fleets_map_has_buttons_only_if_there_is_a_choice(page):
    open_fleet(page)
    assert not any(page.each(".hosts button", "offsetWidth"))
    assert "no loss on any pair" in page.find(".hosts").text.lower()
    page.find("article a").click()
    assert page.each(":target h2") == ["Fleet"]


def test_a_diagnosis_has_rate_and_round_trip_on_one_time_axis(page):
    stored = json.loads((ROOT / "tests/fuzz/seeds/results/diagnosis.json").read_text())
    [run] = stored["runs"]
    page.open({"path": stored})
    assert page.each("dd")[:len(run["findings"])] == [each["text"] for each in run["findings"]]
    lines = page.value(CHARTS + "[0].data.datasets.map((line) => "
                       "[line.yAxisID, Math.max(...line.data.map((point) => point.y))])")
    highest = [max(each.get(key, 0) for each in run["timeline"])
               for key in ("forward_bits_per_second", "reverse_bits_per_second", "rtt_ns")]
    assert lines == [[axis, pytest.approx(top)] for axis, top in zip(("y", "y", "right"), highest)]
    assert highest[2] <= page.value(CHARTS + "[0].scales.right.max") < 2 * highest[2]
    assert page.value(CHARTS + "[0].getDatasetMeta(2).dataset.segments.length") > 1, "no gap"
