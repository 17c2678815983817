// The Leaflet map: its zones, its tooltip and its base map.
const place = ([x, y]) => L.CRS.EPSG3857.unproject(L.point(x, y).multiplyBy(data.metresPerUnit));
const map = L.map("map", { zoomSnap: 0.1, maxZoom: 22 }).fitBounds(data.focus.map(place));
const fit = (bounds) => map.fitBounds(bounds, { animate: false, padding: [12, 12] });
map.attributionControl.setPrefix($("map-credit").innerHTML);
L.control.scale().addTo(map);

// A ring is its first corner, and then the steps from each corner to the next.
function corners(ring) {
  let [x, y] = [0, 0];
  return Array.from({ length: ring.length / 2 }, (_, i) => place([(x += ring[2 * i]), (y += ring[2 * i + 1])]));
}

const centres = data.centres.map(place);
const zoneOfElement = new Map();
const zones = data.shapes.map((rings) =>
  L.polygon(rings.map(corners), { className: "zone", color: "#a3adb7", weight: 0.6, smoothFactor: 0.4 }),
);
for (const zone of data.order) zoneOfElement.set(zones[zone].addTo(map).getElement(), zone);
const outline = L.polygon([], {
  className: "chosen",
  color: "#1d2733",
  weight: 2.5,
  fill: false,
  interactive: false,
}).addTo(map);

// Looks through the arrows, which would otherwise make a job centre impossible to click.
function zoneAt({ clientX, clientY }) {
  return (
    zoneOfElement.get(document.elementsFromPoint(clientX, clientY).find((element) => zoneOfElement.has(element))) ??
    null
  );
}

function paintZones() {
  const total = measure().totals[state.view];
  const fillOf = (zone) => (total ? total.key[total.classes[zone]][0] : data.land[zone]);
  const fillOpacity = $("base-map").checked ? (total ? 0.65 : 0.1) : 1;
  zones.forEach((polygon, zone) => polygon.setStyle({ fillColor: fillOf(zone), fillOpacity }));
  outline.setLatLngs(zones[state.zone]?.getLatLngs() ?? []);
}

const tooltip = L.tooltip({ opacity: 1 });

function showTooltip({ latlng, containerPoint }, lines) {
  const { x, y } = map.getSize();
  // Towards the middle, so that it stays on the map.
  const sideways = Math.abs(containerPoint.x - x / 2) > x / 2 - 140;
  const direction = sideways ? "auto" : containerPoint.y < y / 2 ? "bottom" : "top";
  L.setOptions(tooltip, { direction, offset: { auto: [8, 0], bottom: [0, 14], top: [0, -6] }[direction] });
  tooltip
    .setLatLng(latlng)
    .setContent(html("div", {}, lines.join("\n")))
    .openOn(map);
}

const tiles = L.tileLayer(data.tiles, {
  maxZoom: 22,
  maxNativeZoom: 19,
  attribution: $("tile-credit").innerHTML,
  // OpenStreetMap requires a Referer, which the policy of an intranet's server would often withhold.
  referrerPolicy: "origin",
});
tiles.on("tileerror", () => ($("tile-error").hidden = !$("base-map").checked));

function switchBaseMap() {
  const on = $("base-map").checked;
  $("tile-error").hidden = true;
  // A page that is a file sends no Referer. The refusal comes as a picture, which no `tileerror` reports.
  if ($("file-warning")) $("file-warning").hidden = !on || location.protocol !== "file:";
  if (on) tiles.addTo(map);
  else tiles.remove();
}
