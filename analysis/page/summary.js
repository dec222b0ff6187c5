// The verdict, the headline figures and the findings.

/** @param {ReportJson} report @param {PageData} data */
function showVerdict(report, data) {
  const counts = ["fault", "warning", "note"].flatMap((severity) => {
    const count = report.findings.filter((finding) => finding.severity === severity).length;
    return count ? [counted(count, severity)] : [];
  });
  const opening = { pass: "No faults found", fail: "", incomplete: "Not everything could be checked" }[report.verdict];
  const headline = [opening, ...counts].filter(Boolean).join(", ");
  const { run } = data, started = run.started.replace("T", " ").replace("Z", " UTC");
  const kind = !run.sendsTraffic ? "Check of topology and routes, without test traffic"
    : `${run.quick ? "Quick scan" : "Scan"} of ${counted(data.testedPorts, "port")}`;
  const duration = run.seconds >= 120 ? `${figure(run.seconds / 60)} min` : `${figure(run.seconds)} s`;
  byId("verdict").className = report.verdict;
  byId("verdict").append(make("h1", "", report.verdict), make("div", "", make("strong", "", headline),
    make("p", "", [kind, started, run.seconds ? duration : ""].filter(Boolean).join(" · "))));
  document.title = `${report.verdict.toUpperCase()}: ibmatrix report ${started}`;
}

/** @param {Fabric} fabric @param {Matrix[]} mains */
function showTiles(fabric, mains) {
  const { data } = fabric, { run } = data;
  const tile = (/** @type {string[]} */ [title, figures, ...notes], tone = "") => byId("tiles").append(
    make("div", `tile ${tone}`, make("h3", "", title), make("strong", "", figures),
      ...notes.map((note) => make("p", "", note))));
  const switches = data.nodes.filter((node) => node.level).length;
  const rates = [...new Set([...fabric.cables.map((link) => link.rate), ...data.ports.map((port) => port.link)])];
  tile(["Fabric", counted(data.ports.length, "port"),
    switches ? `${counted(switches, "switch", "switches")}, ${counted(fabric.cables.length, "cable")}` : "No switches known",
    rates.filter(Boolean).join(", ")]);
  if (!run.sendsTraffic && switches) {
    tile(["Shape", run.isFatTree ? "Fat tree" : "Not a regular fat tree",
      `${counted(run.leaves, "leaf", "leaves")}, ${counted(run.roots, "root")}`,
      run.oversubscription > 1 ? `Oversubscribed up to ${figure(run.oversubscription)} to 1` : ""]);
    tile(["Routes", !run.hasRoutes ? "No tables read" : run.unroutedPairs ? `${counted(run.unroutedPairs, "pair")} unrouted`
      : "No pair unrouted"], run.unroutedPairs ? "fault" : "");
  }
  for (const matrix of mains) {
    const size = matrix.source.size ? ` at ${sizeText(matrix.source.size)}` : "";
    const range = matrix.most ? quantity(matrix.test, matrix.least, matrix.most) + size : "";
    const missing = matrix.test === "load" ? 0 : Math.max(0, run.pairsPlanned - matrix.measured);
    const trouble = [matrix.troubleText(matrix.totals), missing ? `${whole(missing)} not measured` : ""];
    tile([matrix.test, trouble.filter(Boolean).join(", ") || "All good",
      `${whole(matrix.totals[GOOD])} of ${counted(matrix.measured, "pair")} good`, range],
    matrix.bad ? "fault" : matrix.totals[UNJUDGED] || missing ? "warning" : "");
  }
  if (run.bisectionGbps) {
    tile(["Bisection", quantity("load", run.bisectionGbps),
      run.bisectionExpectedGbps ? `The routes predict ${quantity("load", run.bisectionExpectedGbps)}` : ""]);
  }
}

/** @param {Place[]} places */
function placeElements(places) {
  return places.map((place) => {
    const hasPort = typeof place.port === "number" && place.port >= 0;
    const name = place.device ? `${place.host}:${place.device}${hasPort ? `:${place.port}` : ""}`
      : `${place.name}${hasPort ? ` port ${place.port}` : ""}`;
    return make("span", "fact", name, " ", make("code", "", Number(place.guid) ? place.guid ?? "" : ""));
  });
}

/** @param {Finding} finding @param {(() => void) | null} onShow */
function findingElement(finding, onShow) {
  const evidence = Object.entries(finding.evidence).map(([key, value]) => make("span", "fact",
    `${key.replace(/_/g, " ")}: `, make("b", "", typeof value !== "number" ? value ?? ""
      : Number.isInteger(value) ? String(value) : figure(value))));
  return make("article", `finding ${finding.severity}`,
    make("div", "bar", make("span", "badge", finding.severity), make("h3", "", finding.message),
      onShow ? button("Show in fabric", onShow) : ""),
    finding.detail ? make("p", "", finding.detail) : "",
    definitions([
      ["Next step", finding.advice ? [make("b", "", finding.advice)] : []],
      ["Where", placeElements(finding.where)],
      ["Or equally", finding.alternatives.map((places) => make("div", "", ...placeElements(places)))],
      ["Evidence", [make("span", "fact", make("code", "", finding.kind)), ...evidence]],
    ]));
}

/** @param {Finding[]} findings @param {Fabric} fabric @param {(finding: Finding) => void} onShow */
function showFindings(findings, fabric, onShow) {
  const shown = clamp(findings.filter(({ severity }) => severity !== "note").length, 4, 12);
  const elements = (/** @type {Finding[]} */ some) => some.map((finding) => {
    const marks = fabric.marksOf(finding.where);
    const canShow = marks.links.size + marks.nodes.size > 0 || fabric.witnessOf(finding);
    return findingElement(finding, canShow ? () => onShow(finding) : null);
  });
  const section = byId("findings");
  section.hidden = !findings.length;
  section.append(...elements(findings.slice(0, shown)));
  if (findings.length <= shown) return;
  const more = button(`Show ${whole(findings.length - shown)} more`, () =>
    more.replaceWith(...elements(findings.slice(shown))));
  section.append(more);
}
