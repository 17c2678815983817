// Flows as curved arrows from home to work, drawn as those of the picture are.
const OPACITY = 0.7;
const arrowRenderer = L.svg({ pane: map.createPane("arrows") });
map.getPane("arrows").style.zIndex = 450;
const shafts = L.featureGroup().addTo(map);
const heads = L.featureGroup().addTo(map);

// Round steps of about equal ratio. A line has its class's width, so the key is exact.
function widthClasses(sizes) {
  const widths = data.arrows.widths.map((width) => (ON_PHONE ? 0.7 * width : width));
  const [low, high] = [Math.min(...sizes), Math.max(...sizes)];
  const steps = widths.slice(1).map((_, i) => Number((low * (high / low) ** ((i + 1) / widths.length)).toPrecision(1)));
  const ends = [low, ...new Set(steps.filter((step) => low < step && step < high)), high];
  const skipped = Math.floor((widths.length - ends.length + 1) / 2);
  return ends.slice(1).map((to, i) => ({ from: ends[i], to, width: widths[skipped + i] }));
}

function along({ home, work }, share) {
  const [[x, y], [toX, toY]] = [data.centres[home], data.centres[work]];
  const right = 2 * data.arrows.bend * share * (1 - share);
  return place([x + share * (toX - x) + right * (toY - y), y + share * (toY - y) - right * (toX - x)]);
}

// `flows` are { home, work, flow, colour }, the heaviest first. Returns the classes of their widths.
function drawArrows(flows) {
  const classes = flows.length ? widthClasses(flows.map(({ flow }) => Math.abs(flow))) : [];
  shafts.clearLayers();
  for (const arrow of [...flows].reverse()) {
    const weight = classes.filter(({ from }) => from <= Math.abs(arrow.flow)).at(-1).width;
    const curve = Array.from({ length: 17 }, (_, i) => along(arrow, i / 16));
    const style = { className: "arrow", color: arrow.colour, weight, opacity: OPACITY, smoothFactor: 0.2 };
    L.polyline(curve, { ...style, renderer: arrowRenderer, arrow }).addTo(shafts);
  }
  drawHeads();
  return classes;
}

// A head's size is in pixels, so each zoom needs new ones. It is never longer than half its arrow.
function drawHeads() {
  heads.clearLayers();
  shafts.eachLayer(({ options: { arrow, weight } }) => {
    const at = (share) => map.project(along(arrow, share));
    const [middle, ahead] = [at(data.arrows.headAt), at(data.arrows.headAt + 0.01)];
    const size = Math.min(2.2 * weight + 6, at(0).distanceTo(at(1)) / 2);
    const { x, y } = ahead.subtract(middle).multiplyBy(size / (ahead.distanceTo(middle) || 1));
    const corner = ([forth, side]) => map.unproject([middle.x + forth * x - side * y, middle.y + forth * y + side * x]);
    const style = {
      className: "head",
      color: "white",
      weight: 0.5,
      fillColor: arrow.colour,
      fillOpacity: 1,
      smoothFactor: 0,
    };
    L.polygon(
      [
        [0.6, 0],
        [-0.4, 0.42],
        [-0.4, -0.42],
      ].map(corner),
      { ...style, renderer: arrowRenderer, arrow },
    ).addTo(heads);
  });
}
