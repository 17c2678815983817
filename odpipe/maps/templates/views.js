// What the map, its key and its controls show for the state.
const COUNTS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000];
let countSteps = [];

function key(colour, width, text, opacity = 1) {
  const line = svg("path", { d: "M0 7H26", stroke: colour, "stroke-width": width, "stroke-opacity": opacity });
  return html("li", {}, svg("svg", { width: 26, height: 14 }, line), text);
}

// The flows that the slider chooses from, the heaviest first, and the sum of all sizes that they are part of.
function candidates() {
  const { lines, between, destinations, origins, signed } = measure(),
    { colours } = data,
    { zone } = state;
  const arrow = ([home, work, flow]) => {
    const colour = signed ? colours[flow > 0 ? "gain" : "loss"] : colours[home === zone ? "outward" : "flow"];
    return { home, work, flow, colour };
  };
  if (zone === null) return [lines.map(arrow), between];
  const [going, coming] = [partners(destinations), partners(origins)];
  const own = [
    ...going.rows.map(([work, flow]) => [zone, work, flow]),
    ...coming.rows.map(([home, flow]) => [home, zone, flow]),
  ];
  const drawn = own.filter(([home, work]) => isDrawn(home) && isDrawn(work));
  return [drawn.sort((a, b) => Math.abs(b[2]) - Math.abs(a[2])).map(arrow), going.whole + coming.whole];
}

function explain(flows, whole) {
  const { signed } = measure(),
    ofAll = state.zone === null;
  if (!flows.length)
    return `No ${signed ? "change" : "flow"} links ${ofAll ? "two zones" : "this zone to another"} on the map.`;
  const share = percent(sum(flows.map(({ flow }) => Math.abs(flow))) / whole);
  const arrows =
    flows.length > 1 ? `The ${number(flows.length)} largest ${signed ? "changes" : "flows"} are` : "This arrow is";
  const commuters = `the ${number(whole)} commuters ${ofAll ? "between zones" : "who enter or leave this zone"}`;
  const changes = `all gains and losses ${ofAll ? "between zones" : "between this zone and others"}`;
  return `${arrows} ${share} of ${signed ? changes : commuters}. Arrows point from home to work.`;
}

function showArrows() {
  const [all, whole] = candidates(),
    flows = all.slice(0, state.count),
    { colours } = data;
  countSteps = [...new Set([...COUNTS, usualCount(state.zone), flows.length, all.length])]
    .filter((count) => count <= all.length)
    .sort((a, b) => a - b);
  Object.assign($("count"), {
    max: countSteps.length - 1,
    value: countSteps.indexOf(flows.length),
    ariaValueText: `${flows.length} arrows`,
  });
  paintZones((zone) => data.land[zone]);
  const kinds = measure().signed
    ? { gain: "gain", loss: "loss" }
    : state.zone === null
      ? {}
      : { flow: "coming to work", outward: "leaving for work" };
  const ink = Object.keys(kinds).length ? "#46515c" : colours.flow;
  const widths = drawArrows(flows).map(({ from, to, width }) =>
    key(ink, width, [...new Set([from, to].map(number))].join(" to "), OPACITY),
  );
  return [
    explain(flows, whole),
    [...widths, ...Object.entries(kinds).map(([kind, text]) => key(colours[kind], 14, text))],
  ];
}

function showTotal() {
  const total = measure().totals[state.view];
  drawArrows([]);
  paintZones((zone) => total.key[total.classes[zone]][0]);
  return [
    `${measure().signed ? "Change in the commuters" : "Commuters"} who ${total.who}.`,
    total.key.map(([colour, text]) => key(colour, 14, text)),
  ];
}

function renderMap() {
  const [explanation, keys] = state.view === "lines" ? showArrows() : showTotal();
  $("explanation").textContent =
    (state.measure === "base" || state.measure === "plan" ? `${capital(state.measure)}: ` : "") + explanation;
  $("legend").replaceChildren(...keys);
  $("amount").style.visibility = state.view === "lines" && countSteps.length > 1 ? "" : "hidden";
  tooltip.close();
  // The key may have taken or given back a line of the map's height.
  map.invalidateSize({ pan: false });
  drawLabels();
}

function render() {
  for (const radio of document.querySelectorAll("nav [type=radio]")) radio.checked = state[radio.name] === radio.value;
  $("details").replaceChildren(...(state.zone === null ? overview() : zoneDetails()));
  renderMap();
}
