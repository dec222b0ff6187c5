// What the panel at the foot of the window shows: a pair, a finding, a host or switch, or a search.

const LISTED_MAX = 12;

/** @param {string} title @param {(Node | string)[]} children @param {HTMLElement[]} [tools] */
function showPanel(title, children, tools = []) {
  const panel = byId("selection");
  panel.replaceChildren(make("div", "bar", make("h3", "", ...unbroken(title)),
    make("div", "tabs", ...tools, button("Close", closePanel))), ...children);
  panel.hidden = false;
  panel.scrollTop = 0;
}

function closePanel() {
  byId("selection").hidden = true;
}

/**
 * Buttons for the first few, and a count of the rest.
 * @template Item
 * @param {Item[]} items @param {(item: Item) => string} label @param {(item: Item) => void} action
 */
function choices(items, label, action) {
  const rest = items.length - LISTED_MAX;
  return [...items.slice(0, LISTED_MAX).map((item) => {
    const element = button("", () => action(item));
    element.className = "choice";
    element.append(...unbroken(label(item)));
    return element;
  }), rest > 0 ? ` and ${whole(rest)} more` : ""];
}

/** @param {Fabric} fabric @param {Gap[]} gaps @returns {[string, (Node | string)[]]} */
function gapRow(fabric, gaps) {
  const end = (/** @type {number} */ node, /** @type {number | null | undefined} */ number) =>
    placeName({ guid: null, name: fabric.nodes[node].name, port: number });
  return [counted(gaps.reduce((sum, gap) => sum + gap.cables, 0), "missing cable"), gaps.map((gap) =>
    make("span", "fact", ...unbroken(`${gap.cables > 1 ? `${gap.cables} × ` : ""}${end(gap.from, gap.cables > 1 ? null : gap.fromPort)} ↔ ${end(gap.to, gap.toPort)}`)))];
}

/** @param {Fabric} fabric @param {number} source @param {number} destination */
function pathElements(fabric, source, destination) {
  const { links, trouble } = fabric.trace(source, destination);
  return [...links.map((link) => make("span", "fact", ...unbroken(fabric.linkName(link)))), trouble];
}

/**
 * A port's set-up, and its results as sender and as receiver.
 * @param {Fabric} fabric @param {Matrix[]} matrices @param {number} index
 */
function portElement(fabric, matrices, index) {
  const port = fabric.data.ports[index], link = fabric.linkOf(port), isTested = index < fabric.data.testedPorts;
  const facts = [port.state, isTested ? "" : "not tested", port.link, link ? `cabled to ${fabric.endName(link.back)}` : "",
    port.lid ? `LID ${port.lid}` : "", port.guid, port.firmware ? `firmware ${port.firmware}` : ""];
  /** @type {[string, (Node | string)[]][]} */
  const results = (isTested ? matrices : []).map((matrix) => [matrix.title,
    [make("p", "", `Sent: ${matrix.describePort(index, true)}`), make("p", "", `Received: ${matrix.describePort(index, false)}`)]]);
  return make("div", "port", make("p", "", make("b", "name", port.name), " ", ...unbroken(facts.filter(Boolean).join(", "))),
    definitions(results));
}
