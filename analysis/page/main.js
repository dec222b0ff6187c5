// Builds the sections and joins them up. The page calls main once every script is in.

/** Enough bad pairs to find some that cross a finding's links, and to draw without clutter. */
const BAD_PAIRS_TRACED = 50000, BAD_PATHS_LIT = 6;

class Page {
  /** @param {ReportJson} report @param {PageData} data */
  constructor(report, data) {
    this.data = data;
    this.fabric = new Fabric(data);
    this.mains = data.matrices.filter((source) => source.isMain).map((source) => new Matrix(source, data));
    showVerdict(report, data);
    showTiles(this.fabric, this.mains);
    showFindings(report.findings, this.fabric, (finding) => {
      this.chooseFinding(finding);
      byId("fabric").scrollIntoView();
    });
    byId("pairs").hidden = !this.mains.length;
    byId("fabric").hidden = !this.fabric.cables.length;
    byId("sweeps").hidden = !Object.keys(data.sweeps).length;
    this.ports = showPorts(this.fabric, this.mains);
    showCoverage(this.fabric, this.mains);
    this.pairs = this.mains.length ? new PairsSection(this.fabric, this.mains, (...pair) => this.choosePair(...pair)) : null;
    this.tree = this.fabric.cables.length ? this.showTree(report.findings) : null;
    this.sweeps = Object.entries(data.sweeps).map(([test, points]) => new Sweep(test, points));
    for (const sweep of this.sweeps) sweep.draw();
    if (!this.tree) byId("pairs").append(byId("selection"));
    const search = /** @type {HTMLInputElement} */ (byId("search"));
    search.addEventListener("input", () => this.search(search.value, false));
    search.addEventListener("keydown", (event) => event.key === "Enter" && this.search(search.value, true));
  }

  /** @param {Finding[]} findings */
  showTree(findings) {
    const ports = this.data.ports.slice(0, this.data.testedPorts);
    const inputs = ["from", "to"].map((id) => /** @type {HTMLInputElement} */ (byId(id)));
    for (const input of inputs) {
      input.addEventListener("focus", () => byId("port-names").replaceChildren(
        ...ports.map((port) => make("option", "", port.name))), { once: true });
      input.addEventListener("input", () => {
        const [source, destination] = inputs.map(({ value }) => ports.findIndex((port) => port.name === value));
        if (source >= 0 && destination >= 0) this.choosePair(source, destination);
      });
    }
    byId("tree-legend").append(legendItem(SEVERITY_COLOURS.fault, "Fault"),
      legendItem(SEVERITY_COLOURS.warning, "Warning"), legendItem(COLOURS.path, "Chosen path"),
      this.data.run.sendsTraffic ? legendItem("repeating-linear-gradient(90deg, #aeb7c2 0 3px, #fff 3px 6px)", "Not tested both ways") : "");
    return new Tree(this.fabric, findings, (finding) => this.chooseFinding(finding));
  }

  /** @param {number} source @param {number} destination */
  pathText(source, destination) {
    const { links, trouble } = this.fabric.trace(source, destination);
    return [...links.map((link) => make("span", "fact", this.fabric.linkName(link))), trouble];
  }

  /** @param {number} source @param {number} destination */
  choosePair(source, destination) {
    if (source === destination) return;
    const { ports, matrices } = this.data, pairs = this.pairs;
    pairs?.mark([source, destination]);
    this.tree?.light({ links: new Set(this.fabric.trace(source, destination).links), nodes: new Set() });
    /** @type {[string, (Node | string)[]][]} */
    const results = this.mains.map((matrix) => [capital(matrix.test), [matrix.describePair(source, destination).join(". ")]]);
    byId("selection").replaceChildren(make("h3", "", `${ports[source].name} → ${ports[destination].name}`),
      definitions([...results, ["Path", this.tree ? this.pathText(source, destination) : []],
        ["Way back", this.tree ? this.pathText(destination, source) : []]]));
    for (const sweep of this.sweeps) {
      sweep.pairValues = sweep.points.map((point) => {
        const found = matrices.find(({ test, size }) => test === sweep.test && size === point.size);
        return found && pairs ? pairs.matrixOf(found).cell(source, destination).value : 0;
      });
      sweep.draw();
    }
  }

  /**
   * Lights what the finding names, and the paths of a few bad pairs that cross it.
   * @param {Finding} finding
   */
  chooseFinding(finding) {
    const named = this.fabric.marksOf(finding.where), links = new Set(named.links);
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
    this.pairs?.mark(null);
    this.tree?.light({ links, nodes: named.nodes });
    byId("selection").replaceChildren(make("h3", "", finding.message),
      lit ? `Also lit: the paths of ${counted(lit, "bad pair")} routed through it.` : "");
  }

  /** @param {string} text @param {boolean} zoomIn */
  search(text, zoomIn) {
    const query = this.ports.query = text.trim().toLowerCase();
    this.ports.fill();
    this.pairs?.search(query, zoomIn);
    if (this.tree) this.tree.query = query;
    this.tree?.draw();
  }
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
  const download = make("a", "", "report.json");
  download.href = URL.createObjectURL(new Blob([reportText], { type: "application/json" }));
  download.download = "report.json";
  byId("footer").append(`Made by ibmatrix ${data.run.version}. The verdict and findings as `, download, ".");
  return page;
}
