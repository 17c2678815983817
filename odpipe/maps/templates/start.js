// What the mouse, the fingers and the keys do.
function toggle(zone) {
  clearSearch();
  choose(zone === state.zone ? null : zone);
}

function describeArrow(event) {
  const { home, work, flow } = event.propagatedFrom.options.arrow;
  showTooltip(event, [`${data.captions[home]} → ${data.captions[work]}`, `${amount(flow)} commuters`]);
}

let touched = false;
$("map").addEventListener("pointerdown", (event) => (touched = event.pointerType === "touch"), true);
$("map").addEventListener("pointermove", (event) => (touched = event.pointerType === "touch"), true);

for (const layer of [shafts, heads]) {
  layer.on("mousemove", describeArrow).on("mouseout", () => tooltip.close());
  // A finger cannot hover, so its tap on an arrow asks for the tooltip.
  layer.on("click", (event) => {
    if (!touched) return;
    L.DomEvent.stopPropagation(event);
    describeArrow(event);
  });
}
zones.forEach((polygon, zone) => {
  const lines = () => [data.captions[zone], ...zoneTotals(zone).map((cells) => cells.join(": "))];
  polygon.on("mousemove", (event) => touched || showTooltip(event, lines())).on("mouseout", () => tooltip.close());
});
map.on("click", (event) => toggle(zoneAt(event.originalEvent)));

$("map").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.target !== $("map")) return;
  const { left, top, width, height } = $("map").getBoundingClientRect();
  toggle(zoneAt({ clientX: left + width / 2, clientY: top + height / 2 }));
});
// In the capture phase, because Leaflet keeps some keys to itself.
addEventListener("keydown", (event) => event.key === "Escape" && toggle(null), true);

for (const radio of document.querySelectorAll("nav [type=radio]"))
  radio.onchange = () => go({ [radio.name]: radio.value });
$("count").oninput = () => {
  state.count = countSteps[$("count").value];
  renderView();
};
$("count").onchange = remember;
$("whole").onclick = () => fit(data.whole.map(place));
$("base-map").onchange = () => {
  switchBaseMap();
  paintZones();
  drawLabels();
};
$("file-warning")?.addEventListener("click", () => ($("file-warning").hidden = true));

onpopstate = restore;
map.on("moveend", renderView);
restore();
map.on("moveend", remember);
