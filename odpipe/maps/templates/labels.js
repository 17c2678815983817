// Names of zones and towns. Only the most important in view compete for room, so no village stands in for a city.
const PIXELS_PER_LABEL = 9000;
const SPARE_LABELS = 6;
const LABEL_HEIGHT = 16;
const LABEL_MARGIN = 4;
// A label stands on its point or, for want of room, just above or below it. That of a disc always stands above.
const ABOVE = -LABEL_HEIGHT / 2;
const labels = data.labels.map(([text, point, zone, kind]) => ({ text, at: place(point), zone, kind }));
const labelOfZone = new Map(labels.filter(({ kind }) => kind !== "town").map((label) => [label.zone, label]));
const labelLayer = L.layerGroup().addTo(map);
const ruler = html("canvas", {}).getContext("2d");

// The chosen zone and the other ends of its arrows come first.
function labelsByRank() {
  if (state.zone === null) return labels;
  const chosen = labelOfZone.get(state.zone) ?? { text: data.captions[state.zone], at: centres[state.zone] };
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
  const [size, view, taken] = [map.getSize(), map.getBounds(), controlBoxes()];
  const largestHeads = heads.getLayers().slice(-data.arrows.clearHeads);
  const points = largestHeads.map((head) => map.latLngToContainerPoint(head.getBounds().getCenter()));
  const inView = labelsByRank().filter(({ at }) => view.contains(at));
  labelLayer.clearLayers();
  const room = (size.x * size.y) / PIXELS_PER_LABEL + SPARE_LABELS;
  for (const [rank, { text, at, kind = "zone" }] of inView.slice(0, room).entries()) {
    ruler.font = `${kind === "town" ? 400 : 600} 12px system-ui, sans-serif`;
    const half = [ruler.measureText(text).width / 2 + LABEL_MARGIN, LABEL_HEIGHT / 2 + LABEL_MARGIN];
    const boxAt = (shift) => {
      const middle = map.latLngToContainerPoint(at).add([0, shift]);
      return L.bounds(middle.subtract(half), middle.add(half));
    };
    const isFree = (box) =>
      L.bounds([0, 0], size).contains(box) &&
      !taken.some((other) => other.overlaps(box)) &&
      !(kind === "town" && rank >= data.firstLabels && points.some((head) => box.contains(head)));
    const shift = (kind === "disc" ? [ABOVE] : [0, ABOVE, -ABOVE]).find((one) => isFree(boxAt(one)));
    if (shift === undefined) continue;
    taken.push(boxAt(shift));
    const options = { className: `label of-${kind}`, iconSize: [0, 0], iconAnchor: [0, -shift] };
    const icon = L.divIcon({ ...options, html: html("span", {}, text) });
    L.marker(at, { icon, interactive: false, keyboard: false }).addTo(labelLayer);
  }
}
