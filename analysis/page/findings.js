// The findings: counts by kind, the list as the search and those counts narrow it, and its export.

/** The list opens with this many, or fewer where the rest are notes. */
const FINDINGS_SHOWN_MIN = 4, FINDINGS_SHOWN_MAX = 12, PLACES_SHOWN = 24;

/** @param {Place} place */
function placeName(place) {
  const hasPort = typeof place.port === "number" && place.port >= 0;
  return place.device ? `${place.host}:${place.device}${hasPort ? `:${place.port}` : ""}`
    : `${place.name}${hasPort ? `[${place.port}]` : ""}`;
}

/** @param {Place[]} places */
function placeElements(places) {
  return places.map((place, index) => make("span", index < PLACES_SHOWN ? "fact" : "fact surplus",
    ...unbroken(placeName(place)), " ", make("code", "name", place.address ?? (Number(place.guid) ? place.guid ?? "" : ""))));
}

/** @param {Finding} finding @param {(() => void) | null} onShow */
function findingElement(finding, onShow) {
  const evidence = Object.entries(finding.evidence).map(([key, value]) => make("span", "fact",
    `${key.replace(/_/g, " ")}: `, make("b", "", ...unbroken(typeof value !== "number" ? value ?? ""
      : Number.isInteger(value) ? String(value) : figure(value)))));
  const hidden = finding.where.length - PLACES_SHOWN;
  const more = button(`Show ${whole(hidden)} more`, () => more.parentElement?.classList.add("opened"));
  return make("article", `finding ${finding.severity}`,
    make("div", "bar", make("span", "badge", finding.severity), make("h3", "", ...unbroken(finding.message)),
      onShow ? button("Show in fabric", onShow) : ""),
    finding.detail ? make("p", "", ...unbroken(finding.detail)) : "",
    definitions([
      ["Next step", finding.advice ? [make("b", "", ...unbroken(finding.advice))] : []],
      ["Where", [...placeElements(finding.where), hidden > 0 ? more : ""]],
      ["Or equally", finding.alternatives.map((places) => make("div", "", ...placeElements(places)))],
      ["Evidence", [make("span", "fact", make("code", "", finding.kind)), ...evidence]],
    ]));
}

/** @param {Finding} finding */
function searchText(finding) {
  const places = [finding.where, ...finding.alternatives].flat();
  return [finding.kind, finding.message, finding.detail, ...Object.values(finding.evidence),
    ...places.flatMap((place) => [placeName(place), place.guid, place.address])].join("\n").toLowerCase();
}

/**
 * Guards what a spreadsheet would run, as the run folder's files do.
 * @param {string} text
 */
function csvCell(text) {
  return `"${/^\s*[-=+@']/.test(text) ? "'" : ""}${text.replace(/"/g, '""')}"`;
}

class FindingsSection {
  /** @param {Finding[]} findings @param {Fabric} fabric @param {(finding: Finding) => void} onShow */
  constructor(findings, fabric, onShow) {
    this.findings = findings;
    this.fabric = fabric;
    this.onShow = onShow;
    this.texts = findings.map(searchText);
    this.query = "";
    /** A severity and a kind, or "" for all. */
    this.group = "";
    this.showsAll = false;
    /** @type {Finding[]} */
    this.found = [];
    const severities = new Map(findings.map((finding) => [this.groupOf(finding), finding.severity]));
    this.chips = new Map([...severities].map(([group, severity]) => {
      const chip = button("", () => {
        this.group = this.group === group ? "" : group;
        this.fill();
      });
      chip.className = severity;
      return [group, chip];
    }));
    this.more = button("", () => {
      this.showsAll = true;
      this.fill();
    });
    byId("kinds").append(...this.chips.values());
    byId("finding-tools").append(button("Save as CSV", () => this.save()), button("Print", () => print()));
    byId("findings").append(this.more);
    byId("findings").hidden = !findings.length;
    addEventListener("beforeprint", () => this.fill(true));
    addEventListener("afterprint", () => this.fill());
    this.fill();
  }

  /** @param {Finding} finding */
  groupOf(finding) {
    return `${finding.kind} ${finding.severity}`;
  }

  /** Those that match the search, of any kind. */
  matching() {
    return this.findings.filter((_, index) => this.texts[index].includes(this.query));
  }

  fill(all = this.showsAll) {
    const matching = this.matching();
    for (const [group, chip] of this.chips) {
      const count = matching.filter((finding) => this.groupOf(finding) === group).length;
      chip.textContent = `${whole(count)} ${group}${count === 1 ? "" : "s"}`;
      chip.hidden = !count && group !== this.group;
      chip.setAttribute("aria-pressed", String(group === this.group));
    }
    const found = this.found = matching.filter((finding) => !this.group || this.groupOf(finding) === this.group);
    const grave = found.filter(({ severity }) => severity !== "note").length;
    const narrowed = this.query || this.group;
    const limit = all ? Infinity : narrowed ? FINDINGS_SHOWN_MAX : clamp(grave, FINDINGS_SHOWN_MIN, FINDINGS_SHOWN_MAX);
    byId("finding-count").textContent = !narrowed ? ""
      : `${whole(found.length)} of ${counted(this.findings.length, "finding")}${this.query ? ` with “${this.query}”` : ""}`;
    byId("finding-list").replaceChildren();
    for (const finding of found.slice(0, limit)) {
      const marks = this.fabric.marksOf(finding);
      const canShow = marks.links.size + marks.nodes.size > 0 || this.fabric.witnessOf(finding);
      byId("finding-list").append(findingElement(finding, canShow ? () => this.onShow(finding) : null));
    }
    this.more.hidden = found.length <= limit;
    this.more.textContent = `Show ${whole(found.length - limit)} more`;
  }

  save() {
    const rows = this.found.map((finding) => [finding.severity, finding.kind, finding.message, finding.advice ?? "",
      finding.where.map(placeName).join(", "), finding.where.map((place) => place.guid ?? "").join(", ")]);
    const lines = [["severity", "kind", "message", "advice", "where", "guids"], ...rows]
      .map((row) => row.map(csvCell).join(",") + "\r\n");
    // Without the byte order mark, Excel does not read the file as UTF-8.
    downloadLink("findings.csv", new Blob(["\ufeff", ...lines], { type: "text/csv" })).click();
  }
}
