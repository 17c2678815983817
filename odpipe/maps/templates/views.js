// What the map, its key and its controls show for the state.
let countSteps = [];

function key(colour, width, text, opacity = 1) {
  const line = svg("path", { d: "M0 7H26", stroke: colour, "stroke-width": width, "stroke-opacity": opacity });
  return html("li", {}, svg("svg", { width: 26, height: 14 }, line), text);
}

// Says which flows the arrows are, and what share of the commuters they carry.
function explain(flows, wanted) {
  const { signed, between, destinations, origins } = measure();
  const ofAll = state.zone === null;
  const cropped = ofAll && wanted.size < centres.length;
  if (!between) return `No ${signed ? "change" : "flow"} links two zones on the map.`;
  if (!flows.length) return `No arrow starts or ends in ${ofAll ? "view" : "this zone"}.`;
  const whole = ofAll ? between : partners(destinations, state.zone).whole + partners(origins, state.zone).whole;
  const share = percent(sum(flows.map(({ flow }) => Math.abs(flow))) / whole);
  const largest = `The ${number(flows.length)} largest ${signed ? "changes" : "flows"}`;
  const arrows = flows.length > 1 ? `${largest}${cropped ? " that start or end in view" : ""} are` : "This arrow is";
  const commuters = ofAll
    ? `the ${cropped ? "area's " : ""}${number(whole)} commuters between zones`
    : `the ${number(whole)} commuters who enter or leave this zone`;
  const changes = `all gains and losses between ${ofAll ? "the area's zones" : "this zone and others"}`;
  return `${arrows} ${share} of ${signed ? changes : commuters}. Arrows point from home to work.`;
}

function colourOf({ home, flow }) {
  if (measure().signed) return flow > 0 ? data.colours.gain : data.colours.loss;
  return home === state.zone ? data.colours.outward : data.colours.flow;
}

// The key's entries for the colours of the arrows, where they have two.
function colourKeys() {
  const { gain, loss, flow, outward } = data.colours;
  if (measure().signed) return [key(gain, 14, "gain"), key(loss, 14, "loss")];
  return state.zone === null ? [] : [key(flow, 14, "coming to work"), key(outward, 14, "leaving for work")];
}

function setSlider(usual, shown, available) {
  countSteps = [...new Set([...COUNTS, usual, shown, available])]
    .filter((count) => count > 0 && count <= available)
    .sort((a, b) => a - b);
  Object.assign($("count"), {
    max: countSteps.length - 1,
    value: countSteps.indexOf(shown),
    ariaValueText: `${shown} arrows`,
  });
}

// This and `showTotal` return the explanation and the key's entries.
function showArrows() {
  const wanted = wantedZones();
  const available = largestFlows(wanted);
  const flows = available.slice(0, state.count ?? usualCount(wanted));
  setSlider(usualCount(wanted), flows.length, available.length);
  const colours = colourKeys();
  const ink = colours.length ? "#46515c" : data.colours.flow;
  const widths = drawArrows(flows.map((flow) => ({ ...flow, colour: colourOf(flow) }))).map(({ from, to, width }) =>
    key(ink, width, [...new Set([from, to].map(number))].join(" to "), OPACITY),
  );
  return [explain(flows, wanted), [...widths, ...colours]];
}

function showTotal() {
  const total = measure().totals[state.view];
  drawArrows([]);
  return [
    `${measure().signed ? "Change in the commuters" : "Commuters"} who ${total.who}.`,
    total.key.map(([colour, text]) => key(colour, 14, text)),
  ];
}

let resizing = false;

// All that changes when the map moves: the arrows, their key and the labels.
function renderView() {
  if (resizing) return;
  const [explanation, keys] = state.view === "lines" ? showArrows() : showTotal();
  $("explanation").textContent =
    (state.measure === "base" || state.measure === "plan" ? `${capital(state.measure)}: ` : "") + explanation;
  $("legend").replaceChildren(...keys);
  $("amount").style.visibility = state.view === "lines" && countSteps.length > 1 ? "" : "hidden";
  tooltip.close();
  // The key may have taken or given back a line of the map's height. Leaflet calls that a move, and choosing the
  // arrows again could change the key back, without end.
  resizing = true;
  map.invalidateSize({ pan: false });
  resizing = false;
  drawLabels();
}

function render() {
  for (const radio of document.querySelectorAll("nav [type=radio]")) radio.checked = state[radio.name] === radio.value;
  $("details").replaceChildren(...(state.zone === null ? overview() : zoneDetails()));
  paintZones();
  renderView();
}
