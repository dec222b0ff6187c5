// The table of ports and the account of coverage.

/** @typedef {{text: string, key?: number, className?: string, also?: string, action?: () => void}} TableCell */

/** Sorts by any column, filters, and shows a page of rows until asked for all. */
class Table {
  /** @param {string[]} headings @param {TableCell[][]} rows */
  constructor(headings, rows) {
    this.rows = rows;
    this.query = "";
    this.limit = 16;
    this.sortedBy = -1;
    this.columns = [...headings.keys()].filter((column) => rows.some((row) => row[column].text));
    this.body = make("tbody");
    this.more = button("", () => {
      this.limit = Infinity;
      this.fill();
    });
    const head = make("thead", "", make("tr", "", ...this.columns.map((column) =>
      make("th", "", button(headings[column], () => this.sort(column), "Sort")))));
    this.element = make("div", "", make("div", "scroll", make("table", "", head, this.body)), this.more);
    this.fill();
  }

  /** @param {number} column */
  sort(column) {
    if (this.sortedBy === column) this.rows.reverse();
    else this.rows.sort((a, b) => (a[column].key ?? 0) - (b[column].key ?? 0) || naturalOrder(a[column].text, b[column].text));
    this.sortedBy = column;
    this.fill();
  }

  fill() {
    const found = this.rows.filter((row) => row.some((cell) => contains(`${cell.text} ${cell.also ?? ""}`, this.query)));
    this.body.replaceChildren();
    for (const row of found.slice(0, this.limit)) {
      this.body.append(make("tr", "", ...this.columns.map((column) => {
        const { className, text, action } = row[column];
        return make("td", className, action ? button(text, action) : text);
      })));
    }
    this.more.hidden = found.length <= this.limit;
    this.more.textContent = `Show all ${whole(found.length)}`;
  }
}

/**
 * For each port, how many of its pairs are bad in a test, whichever way they run.
 * @param {Matrix} matrix
 */
function badPairsByPort(matrix) {
  const counts = new Int32Array(matrix.size), steps = new Int32Array(matrix.size + 1);
  matrix.eachBadRun((row, start, end) => {
    counts[row] += end - start;
    steps[start]++;
    steps[end]--;
  });
  let received = 0;
  return counts.map((sent, port) => sent + (received += steps[port]));
}

/**
 * Ports with the most bad pairs come first.
 * @param {Fabric} fabric @param {Matrix[]} mains @param {(port: number) => void} onChoose
 */
function showPorts(fabric, mains, onChoose) {
  const { data } = fabric, detailed = mains.filter((matrix) => matrix.rows), bad = detailed.map(badPairsByPort);
  const badness = (/** @type {number} */ index) => bad.reduce((sum, counts) => sum + (counts[index] ?? 0), 0);
  const order = [...data.ports.keys()].sort((a, b) => badness(b) - badness(a));
  const rows = order.map((index) => {
    const port = data.ports[index], link = fabric.linkOf(port), isTested = index < data.testedPorts;
    return [
      { text: port.name, className: "whole", action: () => onChoose(index) },
      { text: port.guid ?? "", className: "whole", also: port.nodeGuid ?? "" },
      { text: port.lid ? String(port.lid) : "" },
      { text: [port.state, isTested ? "" : "not tested"].filter(Boolean).join(", "), className: isTested ? "" : "warning" },
      { text: [port.link, port.gbps ? quantity("load", port.gbps) : ""].filter(Boolean).join(", "), key: port.gbps },
      { text: port.mtu ? String(port.mtu) : "" }, { text: port.firmware },
      { text: link ? fabric.endName(link.back) : "", className: "whole",
        also: (link && fabric.nodes[link.back.node].guid) ?? "" },
      ...bad.map((counts) => ({
        text: isTested ? whole(counts[index]) : "", key: -(counts[index] ?? 0),
      })),
    ];
  });
  const table = new Table(["Port", "GUID", "LID", "State", "Link", "MTU", "Firmware", "Cabled to",
    ...detailed.map((matrix) => `Bad ${matrix.test} pairs`)], rows);
  byId("ports").hidden = !rows.length;
  byId("ports").append(table.element, mains.some((matrix) => matrix.bad) ? make("p", "hint",
    "A healthy port has bad pairs too when its routes cross a bad link. The findings say what to repair.") : "");
  return table;
}

/** @param {PageData} data @param {Link} link */
function coverageText(data, link) {
  return data.coverage[link.coverage].meaning + (link.gbps ? `, up to ${quantity("load", link.gbps)}` : "");
}

/** @type {Record<string, string>} */
const ROUTING_TEXTS = {
  static: "Static: traffic followed the forwarding tables.",
  assumed: "Assumed static: nothing confirmed that traffic followed the forwarding tables.",
  adaptive: "Adaptive: the paths shown are those of the forwarding tables, which other traffic may leave.",
  unknown: "Unknown: there were no forwarding tables, so inter-switch links do not count as rate tested.",
};

/** @param {ReportJson} report @param {Fabric} fabric @param {Matrix[]} mains */
function showCoverage(report, fabric, mains) {
  const { data } = fabric, { run } = data, section = byId("coverage");
  section.hidden = !run.sendsTraffic;
  const states = data.coverage.filter((state) => state.meaning && state.directions).reverse();
  const total = states.reduce((sum, state) => sum + state.directions, 0);
  const lines = (/** @type {string[]} */ texts) => texts.map((text) => make("p", "", text));
  section.append(definitions([
    ["Link directions", lines(states.map((state) => `${state.meaning}: ${whole(state.directions)} of ${whole(total)}`))],
    ["Pairs measured", lines(mains.map((matrix) => `${capital(matrix.test)}: ${whole(matrix.measured)}`
      + (run.pairsPlanned && matrix.test !== "load" ? ` (${whole(run.pairsPlanned)} planned, in ${counted(run.roundsPlanned, "round")})` : "")))],
    ["Routing", [ROUTING_TEXTS[run.routing] ?? ""]],
    ["Slow means", [`Below ${run.thresholdPercent}% of ${run.judgedByPeers ? "what like pairs reach, since no link rate is known" : "the expected rate"}.`]],
    ["Packet loss", [run.leastLossRate ? `A link that loses less than 1 packet in ${whole(Math.round(1 / run.leastLossRate))} may have passed.` : ""]],
    ["Payload checked", [report.checked_bytes ? `${figure(report.checked_bytes / 1e6)} MB` : ""]],
    ["Unfair results", [report.unfair_results ? `${whole(report.unfair_results)} were taken while hosts were short of processors, and blame nothing.` : ""]],
    ["Traffic", [`Over ${run.transport}${run.bidirectional ? ", both ways at once" : ""}. Rates are payload. Latency is half the round trip, and ping the whole.`]],
  ]));
  const links = fabric.cables.flatMap((link) => [link, link.back]).filter((link) => link.coverage);
  if (!links.length) return;
  const details = make("details", "", make("summary", "", "Every link direction, the least tested first"));
  details.addEventListener("toggle", () => details.append(new Table(["Link", "Speed", "Coverage"],
    links.sort((a, b) => a.coverage - b.coverage || a.gbps - b.gbps).map((link) =>
      [{ text: fabric.linkName(link) }, { text: link.rate }, { text: coverageText(data, link) }])).element),
  { once: true });
  section.append(details);
}
