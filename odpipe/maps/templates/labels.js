// Names of zones and towns. Only the most important in view compete for room, so no village stands in for a city.
const PIXELS_PER_LABEL = 9000,
  LABEL_HEIGHT = 16,
  LABEL_MARGIN = 4;
const labels = data.labels.map(([text, point, zone, kind]) => ({ text, at: place(point), zone, kind }));
const labelOfZone = new Map(labels.filter(({ kind }) => kind !== "town").map((label) => [label.zone, label]));
const labelLayer = L.layerGroup().addTo(map);
const ruler = html("canvas", {}).getContext("2d");

// The chosen zone and the other ends of its arrows come first.
function labelsByRank() {
  if (state.zone === null) return labels;
  const chosen = labelOfZone.get(state.zone) ?? {
    text: data.captions[state.zone],
    at: place(data.centres[state.zone]),
  };
  const ends = shafts
    .getLayers()
    .reverse()
    .flatMap(({ options: { arrow } }) => [arrow.home, arrow.work]);
  return [...new Set([chosen, ...ends.flatMap((zone) => labelOfZone.get(zone) ?? []), ...labels])];
}

function controlBoxes() {
  const { x, y } = $("map").getBoundingClientRect();
  const boxes = [...document.querySelectorAll(".leaflet-control, #tools > *")].map((control) =>
    control.getBoundingClientRect(),
  );
  return boxes.map(({ left, top, right, bottom }) => L.bounds([left - x, top - y], [right - x, bottom - y]));
}

function drawLabels() {
  const size = map.getSize(),
    view = map.getBounds(),
    taken = controlBoxes();
  const inView = labelsByRank().filter(({ at }) => view.contains(at));
  labelLayer.clearLayers();
  for (const { text, at, kind = "zone" } of inView.slice(0, (size.x * size.y) / PIXELS_PER_LABEL + 6)) {
    ruler.font = `${kind === "town" ? 400 : 600} 12px system-ui, sans-serif`;
    const point = map.latLngToContainerPoint(at).subtract([0, kind === "disc" ? LABEL_HEIGHT / 2 : 0]);
    const half = [ruler.measureText(text).width / 2 + LABEL_MARGIN, LABEL_HEIGHT / 2 + LABEL_MARGIN];
    const box = L.bounds(point.subtract(half), point.add(half));
    if (!L.bounds([0, 0], size).contains(box) || taken.some((other) => other.overlaps(box))) continue;
    taken.push(box);
    const icon = L.divIcon({ html: html("span", {}, text), className: `label of-${kind}`, iconSize: [0, 0] });
    L.marker(at, { icon, interactive: false, keyboard: false }).addTo(labelLayer);
  }
}
