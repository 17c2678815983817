// Flows as curved arrows from home to work, drawn as those of the picture are.
const OPACITY = 0.7;
const CURVE_SHARES = Array.from({ length: 17 }, (_, i) => i / 16);
// Ahead and to the side, in lengths of the head.
const HEAD_CORNERS = [
  [0.6, 0],
  [-0.4, 0.42],
  [-0.4, -0.42],
];
const arrowRenderer = L.svg({ pane: map.createPane("arrows") });
map.getPane("arrows").style.zIndex = 450;
const shafts = L.featureGroup().addTo(map);
const heads = L.featureGroup().addTo(map);

// Round steps of about equal ratio. A line has its class's width, so the key is exact.
// The rule is that of `width_classes` in classes.py.
function widthClasses(sizes) {
  const widths = data.arrows.widths.map((width) => (ON_PHONE ? 0.7 * width : width));
  const [low, high] = [Math.min(...sizes), Math.max(...sizes)];
  const steps = widths.slice(1).map((_, i) => Number((low * (high / low) ** ((i + 1) / widths.length)).toPrecision(1)));
  const ends = [low, ...new Set(steps.filter((step) => low < step && step < high)), high];
  const skipped = ends.length <= 3 ? 1 : 0;
  return ends.slice(1).map((to, i) => ({ from: ends[i], to, width: widths[skipped + i] }));
}

// The point at this share of the way from home to work.
function along({ home, work }, share) {
  const [[x, y], [toX, toY]] = [data.centres[home], data.centres[work]];
  const right = 2 * data.arrows.bend * share * (1 - share);
  return place([x + share * (toX - x) + right * (toY - y), y + share * (toY - y) - right * (toX - x)]);
}

// The shares between which an arrow is in view, if it leaves the view. The crossing is found by bisection.
function stretchInView(arrow, view) {
  const inView = (share) => view.contains(along(arrow, share));
  if (inView(0) === inView(1)) return [0, 1];
  const end = inView(0) ? 0 : 1;
  let [inside, outside] = [end, 1 - end];
  for (let step = 0; step < 14; step++) {
    const middle = (inside + outside) / 2;
    if (inView(middle)) inside = middle;
    else outside = middle;
  }
  return end ? [outside, 1] : [0, outside];
}

// `flows` are { home, work, flow, colour }, the largest first. Returns the classes of their widths.
function drawArrows(flows) {
  const classes = flows.length ? widthClasses(flows.map(({ flow }) => Math.abs(flow))) : [];
  const view = map.getBounds();
  shafts.clearLayers();
  heads.clearLayers();
  const drawn = [...flows].reverse().map((arrow) => {
    const weight = classes.findLast(({ from }) => from <= Math.abs(arrow.flow)).width;
    const [start, end] = stretchInView(arrow, view);
    const seen = (share) => start + share * (end - start);
    const shares = [...new Set([...CURVE_SHARES, ...CURVE_SHARES.map(seen)])].sort((a, b) => a - b);
    const curve = shares.map((share) => along(arrow, share));
    const style = { className: "arrow", color: arrow.colour, weight, opacity: OPACITY, smoothFactor: 0.2 };
    L.polyline(curve, { ...style, renderer: arrowRenderer, arrow }).addTo(shafts);
    return head(arrow, weight, (share) => map.project(along(arrow, seen(share))));
  });
  // After all shafts, so that none covers a head.
  for (const one of drawn) one.addTo(heads);
  return classes;
}

// `at` gives the pixels of the stretch in view, where the head must lie. It is never longer than half of that.
function head(arrow, weight, at) {
  const [middle, ahead] = [at(data.arrows.headAt), at(data.arrows.headAt + 0.01)];
  const size = Math.min(2.2 * weight + 6, at(0).distanceTo(at(1)) / 2);
  const { x, y } = ahead.subtract(middle).multiplyBy(size / (ahead.distanceTo(middle) || 1));
  const corner = ([forth, side]) => map.unproject([middle.x + forth * x - side * y, middle.y + forth * y + side * x]);
  const style = { className: "head", color: "white", weight: 0.5, fillColor: arrow.colour, fillOpacity: 1 };
  return L.polygon(HEAD_CORNERS.map(corner), { ...style, smoothFactor: 0, renderer: arrowRenderer, arrow });
}
