// Builds the sections and joins them up. The page calls main once every script is in.

/** Enough bad pairs to find some that cross a finding's links, and to draw without clutter. */
const BAD_PAIRS_TRACED = 50000, BAD_PATHS_LIT = 6;
/** A large fabric takes longer to draw than a key takes to type, so drawing waits for a pause. */
const TYPING_PAUSE_MS = 250;

class Page {
  /** @param {ReportJson} report @param {PageData} data */
  constructor(report, data) {
    this.data = data;
    this.fabric = new Fabric(data);
    this.names = new Names(this.fabric);
    this.mains = data.matrices.filter((source) => source.isMain).map((source) => new Matrix(source, data));
    showVerdict(report, data);
    showTiles(this.fabric, this.mains);
    this.findings = new FindingsSection(report.findings, this.fabric, (finding) => {
      this.chooseFinding(finding);
      this.goToFabric();
    });
    byId("pairs").hidden = !this.mains.length;
    byId("fabric").hidden = !this.fabric.cables.length;
    byId("sweeps").hidden = !Object.keys(data.sweeps).length;
    this.ports = showPorts(this.fabric, this.mains, (port) => this.chooseSubject(this.names.ofPort(port)));
    showCoverage(report, this.fabric, this.mains);
    /** Draws the panel again, for another test or size. */
    this.refresh = () => {};
    this.drawTimer = 0;
    this.pairs = !this.mains.length ? null : new PairsSection(this.fabric, this.mains,
      (...pair) => this.choosePair(...pair), () => byId("selection").hidden || this.refresh());
    this.tree = this.fabric.cables.length ? this.showTree(report.findings) : null;
    this.sweeps = Object.entries(data.sweeps).map(([test, points]) => new Sweep(test, points));
    for (const sweep of this.sweeps) sweep.draw();
    const search = /** @type {HTMLInputElement} */ (byId("search"));
    search.addEventListener("input", () => keepingPlace(() => this.search(search.value, false)));
    search.addEventListener("keydown", (event) => event.key === "Enter" && this.search(search.value, true));
    addEventListener("keydown", (event) => event.key === "Escape" && closePanel());
    new ResizeObserver(() => (document.body.style.paddingBottom = `${byId("selection").offsetHeight}px`)).observe(byId("selection"));
  }

  /** One for each test: the size that the heatmaps show, or else the main one. */
  get shownMatrices() {
    return this.mains.map((main) => (this.pairs?.matrix.test === main.test ? this.pairs.matrix : main));
  }

  /** @param {Finding[]} findings */
  showTree(findings) {
    const ports = this.data.ports.slice(0, this.data.testedPorts);
    const inputs = ["from", "to"].map((id) => /** @type {HTMLInputElement} */ (byId(id)));
    for (const input of inputs) {
      input.addEventListener("focus", () => byId("port-names").replaceChildren(
        ...ports.map((port) => make("option", "", port.name))), { once: true });
      input.addEventListener("input", () => this.tracePath(inputs.map(({ value }) => value)));
    }
    const dashes = (/** @type {string} */ colour) => `repeating-linear-gradient(90deg, ${colour} 0 3px, #fff 3px 6px)`;
    byId("tree-legend").append(legendItem(SEVERITY_COLOURS.fault, "Fault"),
      legendItem(SEVERITY_COLOURS.warning, "Warning"), legendItem(COLOURS.path, "Chosen"),
      findings.some((finding) => this.fabric.gapsOf(finding).length) ? legendItem(dashes(SEVERITY_COLOURS.fault), "Missing cable") : "",
      this.data.run.sendsTraffic ? legendItem(dashes("#aeb7c2"), "Not tested both ways") : "");
    return new Tree(this.fabric, findings, (finding) => this.chooseFinding(finding),
      (node) => this.chooseSubject(this.names.ofNode(node), false));
  }

  /**
   * Of hosts with several ports, takes the first two that were tested together, or else two of one rail.
   * @param {string[]} texts
   */
  tracePath(texts) {
    const [sources, destinations] = texts.map((text) => this.names.testedPortsNamed(text)), ports = this.data.ports;
    const pairs = sources.flatMap((from) => destinations.filter((to) => to !== from).map((to) => [from, to]));
    const pair = pairs.find(([from, to]) => this.mains.some((matrix) => matrix.cell(from, to).grade !== UNTESTED))
      ?? pairs.find(([from, to]) => ports[from].rail === ports[to].rail) ?? pairs[0];
    const unknown = texts.find((text, end) => text.trim() && ![sources, destinations][end].length);
    byId("tracer-note").textContent = unknown ? `No tested host or port is named “${unknown.trim()}”.` : "";
    if (pair) return this.choosePair(pair[0], pair[1]);
    if (this.tree?.focus.length) this.select(noMarks(), null);
    closePanel();
  }

  goToFabric() {
    byId("tree").scrollIntoView();
  }

  /**
   * Replaces whatever was chosen before, in every drawing.
   * @param {Marks} marks @param {number[] | null} pair @param {Finding[]} [findings] The others fade.
   */
  select(marks, pair, findings, reveal = true) {
    clearTimeout(this.drawTimer);
    this.refresh = () => {};
    this.pairs?.mark(pair);
    this.tree?.light(marks, findings, reveal);
    for (const sweep of this.sweeps) {
      sweep.pairValues = !pair ? [] : sweep.points.map((point) => {
        const found = this.data.matrices.find(({ test, size }) => test === sweep.test && size === point.size);
        return found && this.pairs ? this.pairs.matrixOf(found).cell(pair[0], pair[1]).value : 0;
      });
      sweep.draw();
    }
  }

  fabricButton() {
    return this.tree ? [button("Show in fabric", () => this.goToFabric())] : [];
  }

  /** @param {number} source @param {number} destination */
  choosePair(source, destination) {
    if (source === destination) return;
    const { ports } = this.data, fabric = this.fabric;
    this.select({ ...noMarks(), links: new Set(fabric.trace(source, destination).links) }, [source, destination]);
    this.refresh = () => {
      /** @type {[string, (Node | string)[]][]} */
      const results = this.shownMatrices.map((matrix) => [matrix.title, [matrix.describePair(source, destination).join(". ")]]);
      showPanel(`${ports[source].name} → ${ports[destination].name}`, [definitions([...results,
        ["Path", this.tree ? pathElements(fabric, source, destination) : []],
        ["Way back", this.tree ? pathElements(fabric, destination, source) : []]])], this.fabricButton());
    };
    this.refresh();
  }

  /**
   * Lights what the finding names, and the paths of a few bad pairs that cross it.
   * @param {Finding} finding
   */
  chooseFinding(finding) {
    const named = this.fabric.marksOf(finding), links = new Set(named.links);
    const witness = this.fabric.witnessOf(finding);
    if (witness && !links.size && !named.nodes.size) return this.choosePair(witness[0], witness[1]);
    let traced = 0, lit = 0;
    const worst = [...this.mains].sort((a, b) => b.bad - a.bad)[0];
    worst?.eachBadRun((source, start, end) => {
      for (let destination = start; destination < end && lit < BAD_PATHS_LIT && traced++ < BAD_PAIRS_TRACED; destination++) {
        const path = this.fabric.trace(source, destination).links;
        if (!path.some((link) => named.links.has(link) || named.nodes.has(link.node) || named.nodes.has(link.back.node))) continue;
        lit++;
        for (const link of path) links.add(link);
      }
    });
    this.select({ ...named, links, focus: this.fabric.endsOf(named) }, null, [finding]);
    showPanel(finding.message, [definitions([gapRow(this.fabric, named.gaps)]),
      lit ? `Also lit: the paths of ${counted(lit, "bad pair")} routed through it.` : ""]);
  }

  /**
   * Shows a host or a switch: its cables, what is wrong with it, and its figures.
   * @param {Subject | undefined} subject
   */
  chooseSubject(subject, reveal = true) {
    if (!subject) return;
    const fabric = this.fabric, { nodes, ports } = subject, isSwitch = !ports.length;
    const guids = nodes.map((node) => fabric.nodes[node].guid);
    const findings = this.findings.findings.filter((finding) => finding.where.some((place) =>
      (place.guid && guids.includes(place.guid)) || (isSwitch ? !place.guid && place.name === subject.name : place.host === subject.name)));
    const gaps = findings.flatMap((finding) => fabric.gapsOf(finding)).filter(({ from, to }) => nodes.includes(from) || nodes.includes(to));
    const links = nodes.flatMap((node) => fabric.linksOf[node].filter(Boolean));
    this.select({ links: new Set(links), nodes: new Set(nodes), gaps, focus: nodes, undirected: true }, null, findings, reveal);
    this.refresh = () => showPanel(subject.name, [definitions([
      ["Switch", isSwitch ? unbroken([guids[0], counted(links.length, "cable")].filter(Boolean).join(", ")) : []],
      gapRow(fabric, gaps),
      ["Findings", choices(findings, (finding) => `${capital(finding.severity)}: ${finding.message}`, (finding) => this.chooseFinding(finding))],
    ]), ...ports.map((port) => portElement(fabric, this.shownMatrices, port))], this.fabricButton());
    this.refresh();
  }

  /** @param {string} text @param {boolean} go Goes to the best match, instead of listing them. */
  search(text, go) {
    const query = this.ports.query = this.findings.query = text.trim().toLowerCase();
    const subjects = query ? this.names.search(query) : [];
    this.ports.fill();
    this.findings.fill();
    this.pairs?.search(query, go);
    if (this.tree) this.tree.found = subjects.flatMap((subject) => subject.nodes);
    this.refresh = () => {};
    clearTimeout(this.drawTimer);
    this.drawTimer = setTimeout(() => this.select(noMarks(), null, undefined, false), TYPING_PAUSE_MS);
    const visit = (/** @type {Subject} */ subject) => {
      this.chooseSubject(subject);
      if (this.tree && subject.nodes.length) this.goToFabric();
    };
    const goToFindings = () => {
      closePanel();
      byId("findings").scrollIntoView();
    };
    const count = this.findings.found.length;
    if (!query) closePanel();
    else if (go && subjects.length) visit(subjects[0]);
    else if (go && count) goToFindings();
    else {
      showPanel(`${subjects.length || count ? "Matches for" : "Nothing matches"} “${text.trim()}”`, [definitions([
        ["Findings", count ? [button(`Show ${counted(count, "finding")}`, goToFindings)] : []],
        ["Hosts and switches", choices(subjects, ({ name }) => name, visit)]])]);
    }
  }
}

/**
 * Keeps the section at the top of the window where it is, while lists above and below it shrink.
 * @param {() => void} change
 */
function keepingPlace(change) {
  const main = byId("main"), edge = byId("top").getBoundingClientRect().bottom;
  const anchor = [...main.children].find((child) => child.getBoundingClientRect().bottom > edge) ?? main;
  const top = anchor.getBoundingClientRect().top;
  main.style.minHeight = `${main.offsetHeight}px`;
  change();
  scrollBy(0, anchor.getBoundingClientRect().top - top);
  main.style.minHeight = `${scrollY + innerHeight - main.offsetTop}px`;
}

function main() {
  const reportText = byId("report-json").textContent ?? "";
  /** @type {PageData} */
  const data = JSON.parse(byId("data-json").textContent ?? "");
  const page = new Page(JSON.parse(reportText), data);
  for (const section of document.querySelectorAll("section:not([hidden])")) {
    const link = make("a", "", section.querySelector("h2")?.textContent ?? "");
    link.href = `#${section.id}`;
    byId("contents").append(link);
  }
  const download = downloadLink("report.json", new Blob([reportText], { type: "application/json" }));
  byId("footer").append(`Made by ibmatrix ${data.run.version}. The verdict and findings as `, download, ".");
  return page;
}
