// The verdict and the headline figures.

/** @param {ReportJson} report @param {PageData} data */
function showVerdict(report, data) {
  const counts = ["fault", "warning", "note"].flatMap((severity) => {
    const count = report.findings.filter((finding) => finding.severity === severity).length;
    return count ? [counted(count, severity)] : [];
  });
  const opening = { pass: "No faults found", fail: "", incomplete: "Not everything could be checked" }[report.verdict];
  const headline = [opening, ...counts].filter(Boolean).join(", ");
  const { run } = data, { missed } = report, started = run.started.replace("T", " ").replace("Z", " UTC");
  const kind = !run.sendsTraffic ? (data.nodes.length ? "Check of topology and routes, without test traffic" : "Check of one host")
    : `${run.quick ? "Quick scan" : "Scan"} of ${counted(data.testedPorts, "port")}${run.gpuMemory ? ", with streams from GPU memory" : ""}`;
  const duration = run.seconds >= 120 ? `${figure(run.seconds / 60)} min` : `${figure(run.seconds)} s`;
  byId("verdict").className = report.verdict;
  byId("verdict").append(make("h1", "", report.verdict), make("div", "", make("strong", "", headline),
    make("p", "", [kind, started, run.seconds ? duration : ""].filter(Boolean).join(" · ")),
    report.verdict === "pass" && report.scope ? make("p", "", `${report.scope}.`) : "",
    missed.length ? make("p", "", ...unbroken(`Missed: ${missed.slice(0, 2).join("; ")}${missed.length > 2 ? `; and ${whole(missed.length - 2)} more` : ""}.`)) : ""));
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
