"""report.html in headless Chromium."""
import contextlib
import csv
import io
import subprocess
from pathlib import Path

import harness
import pytest

pytest.importorskip("selenium")
import browser
import page_runs
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

SLOW, FAILED = [245, 158, 11], [104, 0, 30]


class Page:
    def __init__(self, driver):
        self.driver, self.run = driver, driver.execute_script

    def open(self, path):
        self.driver.get(Path(path).as_uri())
        return self

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return self.find(selector).text

    def texts(self, selector):
        return [element.text for element in self.driver.find_elements(By.CSS_SELECTOR, selector)]

    def press(self, within, label):
        button = self.find(within).find_element(By.XPATH, f".//button[.='{label}']")
        self.run("arguments[0].scrollIntoView({block: 'center'})", button)
        button.click()

    def middle(self, heatmap, row, column):
        return self.run(
            f"""const map = page.pairs.{heatmap};
            map.canvas.scrollIntoView({{block: 'center'}});
            return [map.canvas, map.pixel({column} + 0.5, map.left), map.pixel({row} + 0.5, map.top)]"""
        )

    def point_at(self, row, column, heatmap="portMap"):
        canvas, x, y = self.middle(heatmap, row, column)
        half = canvas.size["width"] / 2
        return ActionChains(self.driver, 0).move_to_element_with_offset(canvas, x - half, y - half)

    def colour(self, row, column):
        """Near the cell's corner, clear of its caption."""
        script = """const [canvas, x, y] = arguments;
            return [...canvas.getContext('2d').getImageData(x, y, 1, 1).data].slice(0, 3)"""
        return self.run(script, *self.middle("portMap", row - 0.3, column - 0.3))

    def lit(self):
        return set(self.run("return [...page.tree.lit.links].map(l => page.fabric.linkName(l))"))

    def type(self, selector, *keys):
        self.find(selector).send_keys(Keys.CONTROL, "a", Keys.NULL, *keys)

    def count(self, selector):
        return self.run("return document.querySelectorAll(arguments[0]).length", selector)

    def on_screen(self, selector):
        """Whether its top lies in the window, with nothing over it."""
        script = """const box = arguments[0].getBoundingClientRect();
            return arguments[0].contains(document.elementFromPoint(box.left + box.width / 2, box.top + 5))"""
        return self.run(script, self.find(selector))

    def labelled(self):
        return set(self.run("return [...page.tree.labelled].map(node => page.data.nodes[node].name)"))

    def position(self, name):
        return self.run("return page.data.ports.map(port => port.name)").index(name)


@pytest.fixture(scope="module")
def driver():
    harness.need("chromium", "chromedriver")
    with browser.start() as started:
        yield started


@pytest.fixture
def page(driver):
    yield Page(driver)
    driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    assert driver.get_log("browser") == []


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """A real run with a slow trunk and a dead host cable."""
    with contextlib.ExitStack() as stack:
        lines = "slow leaf1>spine0 25", "dead node00005"
        fabric = harness.VerbsFabric(stack, tmp_path_factory.mktemp("page"), "3 2 2", *lines)
        return fabric.ibmatrix("--size", "8,64K")


@pytest.fixture(scope="module")
def made_runs(tmp_path_factory):
    shapes = {32: (8, 3, 4), 3456: (108, 10, 32)}
    return {ports: page_runs.make(tmp_path_factory.mktemp("page"), page_runs.Tree(*shapes[ports])) for ports in shapes}


@pytest.fixture(params=[(32, 0), (3456, 0), (3456, 360)], ids=["32", "3456", "phone"])
def made(request, page, made_runs):
    """A run with 280 faults and a leaf that lacks cables, open in the page."""
    ports, width = request.param
    if width:
        metrics = {"width": width, "height": 740, "deviceScaleFactor": 1, "mobile": False}
        page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    page.open(made_runs[ports].folder / "report.html")
    return made_runs[ports]


def offline(tmp_path, *arguments):
    folder = tmp_path / "out"
    subprocess.run([harness.IBMATRIX, *arguments, "--out", folder], check=False)
    return folder / "report.html"


def test_the_verdict_and_findings_come_first(page, faulty):
    page.open(faulty.folder / "report.html")
    assert page.text("#verdict h1") == "FAIL"
    assert page.texts("nav a") == "Findings,Pairs,Fabric,Message sizes,Ports,Coverage".split(",")
    assert page.texts(".finding.fault h3") == [finding["message"] for finding in faulty.faults]
    for text, finding in zip(page.texts(".finding"), faulty.faults):
        assert finding["advice"] in text
        assert all(place["guid"] in text for place in finding["where"])
    assert "Rate tested" in page.text("#coverage")
    assert page.run("return performance.getEntriesByType('resource').length") == 0


def test_every_cell_agrees_with_pairs_csv(page, faulty):
    page.open(faulty.folder / "report.html")
    cells = page.run(
        """const matrix = page.mains.find(({test}) => test === 'bandwidth'), ports = page.data.ports;
        return Object.fromEntries(ports.flatMap((from, row) => ports.map((to, column) =>
            [`${from.name} ${to.name}`, matrix.cell(row, column).value])))"""
    )
    rows = faulty.rows(test="bandwidth", size="65536")
    rates = faulty.rows("bandwidth.csv")
    standing = {f"{row['src']} {dst}": cell for row in rates for dst, cell in row.items() if dst != "src" and cell}
    measured = {(f"{row['src']} {row['dst']}", row["gbps"] or "failed") for row in rows}
    assert len(standing) >= 20 and set(standing.items()) <= measured
    figures = {pair: 0 if cell == "failed" else float(cell) for pair, cell in standing.items()}
    assert cells == pytest.approx(dict.fromkeys(cells, 0) | figures, rel=1e-4)


def test_a_cell_shows_its_details_and_lights_its_path(page, faulty):
    page.open(faulty.folder / "report.html").press("#tests", "Bandwidth")
    values = page.run("return [0, 1].map(column => page.pairs.matrix.cell(2, column).value)")
    slow = values.index(min(values))
    assert (page.colour(2, slow), page.colour(0, 5)) == (SLOW, FAILED)
    assert page.colour(2, 2) == [255] * 3
    page.point_at(2, slow).perform()
    assert "leaf1 → leaf0\nSlow: " in page.text("#tooltip") and "expected" in page.text("#tooltip")
    page.point_at(2, slow).click().perform()
    assert len(page.lit()) == 4 and "leaf1[3] → spine0[2]" in page.lit()
    assert "Way back" in page.text("#selection") and "Chosen pair" in page.text("#curves")


def test_a_finding_lights_its_link(page, faulty):
    page.open(faulty.folder / "report.html")
    index = [finding["kind"] for finding in faulty.findings()].index("slow-link")
    page.press(f".finding:nth-of-type({index + 1})", "Show in fabric")
    assert "leaf1[3] → spine0[2]" in page.lit() and "spine0[2] → leaf1[3]" not in page.lit()
    assert page.text("#selection h3") == faulty.findings()[index]["message"]


def test_zoom_and_search(page, faulty):
    page.open(faulty.folder / "report.html")
    page.point_at(2, 0, "switchMap").click().perform()
    view = "const map = page.pairs.portMap; return [map.top, map.left, map.span]"
    assert page.run(view) == [2, 0, 4]
    page.point_at(4, 3).click_and_hold().move_by_offset(-250, 0).release().perform()
    assert page.run(view) == [2, 2, 4]
    page.press("#port-map", "Fit")
    assert page.run(view) == [0, 0, 6]
    page.find("#search").send_keys("NODE00003", Keys.ENTER)
    assert [row.split(":")[0] for row in page.texts("#ports tbody tr")] == ["node00003"]
    assert page.colour(3, 5) == FAILED != page.colour(0, 5)


def test_a_fabric_folder_traces_paths_as_the_command_does(page, tmp_path, shared):
    avakas = shared / "fabrics/avakas"
    files = ["--topology", avakas / "ports.txt", "--routes", avakas / "routes"]
    page.open(offline(tmp_path, "fabric", *files))
    assert page.texts("nav a") == ["Findings", "Fabric", "Ports"]
    first, last = page.run("return [page.data.ports[3], page.data.ports[277]]")
    page.find("#from").send_keys(first["name"])
    page.find("#to").send_keys(last["name"])
    ends = ["--from", first["guid"], "--to", last["guid"]]
    told = subprocess.run([harness.IBMATRIX, "fabric", *files, *ends], capture_output=True, text=True)
    trunks = [link for link in page.lit() if first["name"].split(":")[0] not in link]
    assert len(trunks) == 3
    assert all(link.split(" → ")[0] in told.stdout for link in trunks)


def test_others_text_stays_text(page, tmp_path):
    name = "</script><img/src=x><!--&amp;"
    results = tmp_path / "results.csv"
    results.write_text(f"src,dst,gbps,status\n{name},b,,failed\nb,{name},,failed\nb,c,90,ok\n")
    page.open(offline(tmp_path, "analyze", results))
    assert name in page.texts("#ports td")
    assert page.run("return document.images.length") == 0
    assert not page.find("#fabric").is_displayed() and not page.find("#switch-map").is_displayed()
    page.point_at(page.position(name), page.position("b")).click().perform()
    assert page.text("#selection h3") == f"{name} → b"


def test_a_large_run_keeps_its_bad_pairs_exact(page, tmp_path):
    hosts = [f"n{i:03d}" for i in range(720)]
    rates = {("n007", "n500"): 12.5}
    rows = (f"{a},{b},{rates.get((a, b), 96)}\n" for a in hosts for b in hosts if a != b)
    results, conf = tmp_path / "results.csv", tmp_path / "topology.conf"
    results.write_text("src,dst,gbps\n" + "".join(rows))
    leaves = [f"SwitchName=s{i} Nodes=n[{i * 20:03d}-{i * 20 + 19:03d}]\n" for i in range(36)]
    conf.write_text("".join(leaves) + "SwitchName=top Switches=s[0-35]\n")
    path = offline(tmp_path, "analyze", results, "--topology", conf, "--expect", "100Gb/s")
    assert path.stat().st_size < 500_000
    page.open(path).point_at(0, 25, "switchMap").click().perform()
    assert "n007 → n500" in page.text("#selection") and "Slow: 12.5 Gb/s" in page.text("#selection")
    assert page.colour(7, 500) == SLOW
    red, green, blue = page.colour(8, 500)
    assert red < green < blue
    page.point_at(8, 500).perform()
    assert "400 pairs: 1 slow; 12.5 to 96.0 Gb/s" in page.text("#tooltip")


def test_findings_can_be_narrowed_saved_and_printed(page, made):
    assert {"209 lossy-link faults", "70 flapping-link faults", "1 host-setup fault"} <= set(page.texts("#kinds button"))
    page.press("#kinds", "70 flapping-link faults")
    assert (page.count(".finding"), page.text("#finding-count")) == (12, f"70 of {len(made.findings())} findings")
    saved = page.run(
        """let blob;
        URL.createObjectURL = (made) => ((blob = made), '#');
        HTMLAnchorElement.prototype.click = () => {};
        page.findings.save();
        return blob.text()"""
    )
    rows = list(csv.DictReader(io.StringIO(saved)))
    assert [row["message"] for row in rows] == [finding["message"] for finding in made.findings(kind="flapping-link")]
    assert rows[0]["advice"] == "'" + made.findings(kind="flapping-link")[0]["advice"]
    page.press("#kinds", "70 flapping-link faults")
    guid = made.faults[1]["where"][1]["guid"]
    page.type("#search", guid.upper())
    wanted = [f["message"] for f in made.findings() if guid in (place["guid"] for place in f["where"])]
    assert page.texts(".finding h3") == wanted[:12] and page.count("#ports tbody tr") == 1
    page.type("#search", Keys.DELETE)
    page.run("dispatchEvent(new Event('beforeprint'))")
    assert page.count(".finding") == len(made.findings())
    page.run("dispatchEvent(new Event('afterprint'))")
    a4 = {"width": 718, "height": 1000, "deviceScaleFactor": 1, "mobile": False}
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", a4)
    page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    assert page.run("return document.querySelector('#ports table').getBoundingClientRect().right <= innerWidth")


def test_the_picture_goes_to_what_is_chosen(page, made):
    tree, leaf = made.tree, made.tree.names[page_runs.LEAF + 1]
    page.run("page.tree.zoom(1000, 5000)")
    page.type("#search", "leaf-001", Keys.ENTER)
    missing = 2 * (tree.spines - 1)
    assert page.on_screen("#tree canvas") and leaf in page.labelled()
    assert page.text("#selection h3") == leaf and f"{missing} missing cables" in page.text("#selection")
    assert page.run("return page.tree.lit.gaps.map(gap => gap.cables)") == [2] * (tree.spines - 1)
    assert page.text("#selection").count("2 × ") == tree.spines - 1

    page.type("#search", Keys.DELETE)
    page.run("page.tree.zoom(1000, 0)")
    page.press(".finding:nth-of-type(2)", "Show in fabric")
    assert page.on_screen("#tree canvas") and {place["name"] for place in made.faults[1]["where"]} <= page.labelled()
    stressed = "return [...new Set([...page.tree.stressed.values()].map(finding => finding.message))]"
    assert page.run(stressed) == [made.faults[1]["message"]]
    page.press(".finding:nth-of-type(1)", "Show in fabric")
    assert page.run(stressed) == [made.faults[0]["message"]] and f"{page_runs.host(2)} mlx5_0" in page.labelled()


def test_a_cell_shows_the_chosen_size_and_the_figure_that_was_graded(page, made):
    page.press("#tests", "Latency")
    page.run("document.activeElement.nextSibling.focus()")
    ActionChains(page.driver, 0).send_keys(Keys.ENTER, Keys.TAB, Keys.ARROW_UP).perform()
    assert page.driver.switch_to.active_element == page.find("#tests select")
    assert Select(page.find("#tests select")).first_selected_option.text == "256 B"
    page.run("page.pairs.portMap.moveTo(0, 0, 4)")
    page.point_at(0, 1).click().perform()
    panel = page.text("#selection")
    assert page.on_screen("#selection") and "Way back" in panel
    assert "Bandwidth at 256 B\nGood: 20.0 Gb/s" in panel and "98.0" not in panel
    assert "Good: fastest 1.20 µs" in panel and "median 4.07 ms" in panel


def test_a_search_keeps_the_page_still_and_leads_to_a_hosts_figures(page, made):
    name = page_runs.host(2)
    for section in "#ports", "#pairs":
        top = f"return Math.round(document.querySelector('{section}').getBoundingClientRect().top)"
        page.type("#search", Keys.DELETE)
        page.run(f"document.querySelector('{section}').scrollIntoView(); scrollBy(0, 20)")
        before = page.run(top)
        ActionChains(page.driver, 0).send_keys(name[-9:]).perform()
        assert page.run(top) == pytest.approx(before, abs=1) and page.on_screen("#selection")
    page.press("#selection", name)
    panel = page.text("#selection")
    assert "cannot lock enough memory" in panel and "cabled to MF0;leaf-000:QM8700/U1[3]" in panel
    assert "Sent: 3 pairs, all good; 98.0 Gb/s" in panel and "Received: 3 pairs" in panel


def test_a_path_takes_host_names_and_is_never_stale(page, made):
    page.type("#from", page_runs.host(0))
    page.type("#to", page_runs.host(1).upper())
    assert len(page.lit()) == 2 and page.text("#selection h3").startswith(page_runs.host(0))
    page.find("#to").send_keys("x")
    assert page.lit() == set() and not page.find("#selection").is_displayed()
    assert "No tested host or port" in page.text("#tracer")


def test_names_stay_whole_and_the_page_fits_the_window(page, made):
    broken = page.run(
        """const broken = [], range = document.createRange();
        const texts = document.createTreeWalker(document.querySelector('#findings'), NodeFilter.SHOW_TEXT);
        while (texts.nextNode())
          for (const word of texts.currentNode.data.matchAll(/\\S+/g)) {
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1) broken.push(word[0]);
          }
        return broken"""
    )
    assert broken == [] and page.run("return document.documentElement.scrollWidth <= innerWidth")
