// All that is shown follows from `state`, which lives in the address, so that Back restores map and controls alike.
// `count` is null until the slider is moved.
const state = {};
const measure = () => data.measures[state.measure];
const amount = (value) => (measure().signed ? withSign(value) : number(value));
const isDrawn = (zone) => zone >= 0 && zone < data.shapes.length;
const ON_PHONE = matchMedia("(max-width: 700px), (max-height: 500px)").matches;

function address() {
  const { lat, lng } = map.getCenter();
  const at = [lat.toFixed(6), lng.toFixed(6), map.getZoom().toFixed(1)].join("_");
  return `#${new URLSearchParams({ ...state, zone: data.ids[state.zone] ?? "", count: state.count ?? "", at })}`;
}

const remember = () => history.replaceState(null, "", address());

function restore() {
  const saved = new URLSearchParams(location.hash.slice(1));
  const oneOf = (name, choices) => (choices.includes(saved.get(name)) ? saved.get(name) : choices[0]);
  const zone = data.ids.indexOf(saved.get("zone"));
  state.measure = oneOf("measure", Object.keys(data.measures));
  state.view = oneOf("view", ["lines", ...Object.keys(measure().totals)]);
  state.zone = isDrawn(zone) ? zone : null;
  state.count = parseInt(saved.get("count")) > 0 ? parseInt(saved.get("count")) : null;
  clearSearch();
  render();
  const at = (saved.get("at") ?? "").split("_").map(parseFloat);
  if (at.length === 3 && at.every(Number.isFinite)) map.setView(at.slice(0, 2), at[2], { animate: false });
  else fit(data.focus.map(place));
}

// A step that Back undoes.
function go(changes) {
  Object.assign(state, changes);
  history.pushState(null, "", address());
  render();
}

function choose(zone) {
  if (zone !== state.zone) go({ zone, count: null });
  // On a phone the list has room for a few lines, and those must be the zone's numbers.
  const aside = document.querySelector("aside");
  aside.scrollTop = zone !== null && aside.clientHeight < 400 ? $("details").offsetTop : 0;
}
