// Users' text reaches the page only through textContent and value, so it is never read as markup.
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const LAND = "#eceff1", NAVY = "#08467f", OUTWARD = "#d55e00", WIDEST = 9, LISTED = 5;
const number = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: value < 100 ? 3 : 21 });
const label = (zone) => (data.names?.[zone] ? `${data.names[zone]} (${data.ids[zone]})` : data.ids[zone]);
const view = () => document.querySelector("#views :checked").value;
let chosen = null;

function html(tag, text = "", ...children) {
  const element = document.createElement(tag);
  element.textContent = text;
  element.append(...children);
  return element;
}

function path(attributes) {
  const element = document.createElementNS($("map").namespaceURI, "path");
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function key(colour, height, text) {
  const swatch = html("i");
  Object.assign(swatch.style, { background: colour, height: `${height}px` });
  return html("li", "", swatch, text);
}

const zones = data.paths.map((d, zone) => path({ d, "data-zone": zone }));
zones.forEach((element, zone) => {
  $("zones").append(element);
  $("zone-list").append(Object.assign(html("option"), { value: label(zone) }));
});

// What is drawn

function drawLines(lines) {
  const widest = Math.max(...lines.map((line) => line[2]));
  const width = (flow) => Math.max((WIDEST * flow) / widest, 0.8);
  const paths = lines.sort((a, b) => a[2] - b[2]).map(([from, to, flow, colour = NAVY]) => {
    const [[x1, y1], [x2, y2]] = [data.centres[from], data.centres[to]];
    // One zone's trips bend, so that the two directions of a pair do not hide each other.
    const bend = chosen === null ? 0 : 0.12;
    return path({
      d: `M${x1} ${y1}Q${(x1 + x2) / 2 + bend * (y2 - y1)} ${(y1 + y2) / 2 - bend * (x2 - x1)} ${x2} ${y2}`,
      stroke: colour,
      "stroke-width": width(flow),
      "stroke-opacity": 0.35 + 0.5 * Math.sqrt(flow / widest),
    });
  });
  $("lines").replaceChildren(...paths);
  const steps = lines.length ? [0.6, 0.25, 0.08].map((share) => Number((widest * share).toPrecision(1))) : [];
  return steps.map((flow) => key(NAVY, width(flow), number(flow)));
}

function showHeaviest() {
  const lines = data.lines.slice(0, $("count").value);
  if (!lines.length) return ["No trip leaves its zone.", drawLines([])];
  const share = Math.round((100 * lines.reduce((sum, line) => sum + line[2], 0)) / data.between);
  const text = `The ${number(lines.length)} heaviest pairs carry ${share}% of the trips between zones.`;
  return [`${text} Width is commuters, both ways.`, drawLines(lines)];
}

function showChosen() {
  const widths = drawLines([
    ...data.destinations[chosen].map(([zone, flow]) => [chosen, zone, flow, OUTWARD]),
    ...data.origins[chosen].map(([zone, flow]) => [zone, chosen, flow]),
  ]);
  const directions = [key(NAVY, 12, "coming to work"), key(OUTWARD, 12, "leaving for work")];
  return ["This zone's heaviest flows. Press Esc, or click it again, to see all zones.", [...widths, ...directions]];
}

function showTotals() {
  drawLines([]);
  const text = `Commuters who ${view() === "inflow" ? "work" : "live"} in each zone.`;
  return [text, data.classes.map(([colour, range]) => key(colour, 14, range))];
}

function fill(zone) {
  if (view() === "lines") return LAND;
  return data.classes[data.breaks.filter((edge) => data[view()][zone] >= edge).length][0];
}

function draw() {
  const show = view() !== "lines" ? showTotals : chosen === null ? showHeaviest : showChosen;
  const [explanation, keys] = show();
  $("explanation").textContent = explanation;
  $("legend").replaceChildren(...keys);
  $("count").hidden = show !== showHeaviest || data.lines.length < 2;
  zones.forEach((element, zone) => element.setAttribute("fill", fill(zone)));
}

// One zone

const totals = (zone) => [
  ["Work here (inflow)", data.inflow[zone]],
  ["Live here (outflow)", data.outflow[zone]],
  ["Live and work here", data.inside[zone]],
];

function table(caption, rows) {
  const cells = rows.map(([text, value]) => html("tr", "", html("td", text), html("td", number(value))));
  return rows.length ? html("table", "", html("caption", caption), ...cells) : "";
}

function choose(zone) {
  chosen = zone;
  const listed = (partners) => partners[zone].slice(0, LISTED).map(([other, flow]) => [label(other), flow]);
  $("search").value = zone === null ? "" : label(zone);
  $("chosen").setAttribute("d", data.paths[zone] ?? "");
  $("details").replaceChildren();
  if (zone !== null) {
    $("details").append(
      table(label(zone), totals(zone)),
      table("Residents go to", listed(data.destinations)),
      table("Workers come from", listed(data.origins)),
    );
  }
  draw();
}

const zoneAt = (event) => (event.target.dataset.zone === undefined ? null : Number(event.target.dataset.zone));

function hover(event) {
  const zone = zoneAt(event), frame = $("map").getBoundingClientRect(), tip = $("tip");
  tip.hidden = zone === null;
  if (zone === null) return;
  tip.textContent = [label(zone), ...totals(zone).map(([text, value]) => `${text}: ${number(value)}`)].join("\n");
  tip.style.left = `${Math.min(event.clientX - frame.left + 14, frame.width - 290)}px`;
  tip.style.top = `${Math.min(event.clientY - frame.top + 14, frame.height - tip.offsetHeight)}px`;
}

// The camera: the point in the middle of the frame, and map units per pixel

const camera = { x: 0, y: 0, scale: 1 };

function look(changes) {
  const { x, y, scale } = Object.assign(camera, changes);
  const { width, height } = $("map").getBoundingClientRect();
  const box = [x - (scale * width) / 2, y - (scale * height) / 2, scale * width, scale * height];
  $("map").setAttribute("viewBox", box.join(" "));
  const km = Number(((120 * scale) / data.unitsPerKm).toPrecision(1));
  $("scale").textContent = `${number(km)} km`;
  $("scale").style.width = `${(km * data.unitsPerKm) / scale}px`;
}

function fit([[left, bottom], [right, top]]) {
  const { width, height } = $("map").getBoundingClientRect();
  const scale = 1.06 * Math.max((right - left) / width, (bottom - top) / height);
  look({ x: (left + right) / 2, y: (top + bottom) / 2, scale });
}

function zoom(factor, { x, y } = camera) {
  look({ x: x + (camera.x - x) * factor, y: y + (camera.y - y) * factor, scale: camera.scale * factor });
}

function search() {
  const value = $("search").value;
  const zone = data.ids.findIndex((id, zone) => [id, data.names?.[zone], label(zone)].includes(value));
  if (!value) return choose(null);
  if (zone < 0) return $("details").replaceChildren(html("p", "No zone has this name or id."));
  choose(zone);
  look({ x: data.centres[zone][0], y: data.centres[zone][1] });
}

let press = null;
$("map").onpointerdown = (event) => (press = { left: event.clientX, top: event.clientY, ...camera });
$("map").onpointermove = (event) => {
  if (!press || !event.buttons) return hover(event);
  const [right, down] = [event.clientX - press.left, event.clientY - press.top];
  press.dragged ||= Math.hypot(right, down) > 4;
  if (press.dragged) look({ x: press.x - right * camera.scale, y: press.y - down * camera.scale });
};
$("map").onclick = (event) => press?.dragged || choose(zoneAt(event) === chosen ? null : zoneAt(event));
$("map").onpointerleave = () => ($("tip").hidden = true);
$("map").onwheel = (event) => {
  event.preventDefault();
  const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform($("map").getScreenCTM().inverse());
  zoom(Math.exp(event.deltaY / 500), pointer);
};
$("zoom-in").onclick = () => zoom(1 / 1.6);
$("zoom-out").onclick = () => zoom(1.6);
$("whole").onclick = () => fit(data.whole);
$("search").onchange = search;
$("views").onchange = $("count").oninput = draw;
onkeydown = (event) => {
  if (event.key === "Escape") choose(null);
};
onresize = () => look({});

Object.assign($("count"), { max: data.lines.length, value: data.shown });
fit(data.focus);
draw();
