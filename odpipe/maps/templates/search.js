// Finding zones and towns by any part of a name or an id, whatever the case and the accents.
const MOST_RESULTS = 30;
// These letters have no accent that Unicode could take off.
const PLAIN = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ð: "d", þ: "th", ı: "i" };

function fold(text) {
  const bare = text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\p{M}|['’]/gu, "");
  return bare
    .replace(/./gu, (letter) => PLAIN[letter] ?? letter)
    .replace(/[\s\p{P}]+/gu, " ")
    .trim();
}

let entries;

function allEntries() {
  const ofZones = zones.map((polygon, zone) => ({
    text: data.captions[zone],
    id: data.ids[zone],
    zone,
    bounds: polygon.getBounds().pad(1.5),
  }));
  const ofTowns = labels
    .filter(({ kind }) => kind === "town")
    .map(({ text, at, zone }) => ({ text, zone, bounds: at.toBounds(8000).extend(zones[zone]?.getBounds() ?? at) }));
  return [...ofZones, ...ofTowns].map((entry) => ({ ...entry, keys: [entry.text, entry.id ?? ""].map(fold) }));
}

// Whole names and ids come first, and then those that start with the query.
function find(query) {
  const wanted = fold(query),
    words = wanted.split(" ");
  const rank = ({ keys }) => (keys.includes(wanted) ? 0 : keys.some((key) => key.startsWith(wanted)) ? 1 : 2);
  entries ??= allEntries();
  const found = entries.filter(({ keys }) => wanted && words.every((word) => keys.some((key) => key.includes(word))));
  return found.map((entry) => ({ ...entry, rank: rank(entry) })).sort((a, b) => a.rank - b.rank);
}

function clearSearch() {
  $("search").value = "";
  $("results").replaceChildren();
}

function pick({ zone, bounds }) {
  clearSearch();
  choose(isDrawn(zone) ? zone : null);
  fit(bounds);
  ($("zone-name") ?? $("map")).focus({ preventScroll: true });
}

$("search").oninput = () => {
  const query = $("search").value.trim(),
    found = find(query);
  const buttons = found.slice(0, MOST_RESULTS).map((entry) => {
    const town = labelOfZone.has(entry.zone) ? `town in ${data.captions[entry.zone]}` : "town";
    const kind = entry.id === undefined ? town : entry.text.includes(entry.id) ? "" : entry.id;
    return html("button", { onclick: () => pick(entry) }, `${entry.text} `, html("small", {}, kind));
  });
  const left = found.length - buttons.length;
  const note = left
    ? `${number(left)} more match. Type more of the name.`
    : query && !found.length
      ? "No zone or town has this name or id."
      : "";
  $("results").replaceChildren(...buttons, html("p", { className: "note", hidden: !note }, note));
  // The zone of an earlier search must not pass for the answer to this one.
  if (query) choose(null);
};

// Enter takes the best match only if no other is as good, so that it never guesses between two Springfields.
$("search").onkeydown = (event) => {
  if (event.isComposing || !["Enter", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  const [best, next] = find($("search").value);
  if (event.key === "Enter" && best && best.rank !== next?.rank) pick(best);
  else $("results").querySelector("button")?.focus();
};

$("results").onkeydown = (event) => {
  const next = {
    ArrowDown: event.target.nextElementSibling,
    ArrowUp: event.target.previousElementSibling ?? $("search"),
  }[event.key];
  if (!next) return;
  event.preventDefault();
  next.focus();
};
