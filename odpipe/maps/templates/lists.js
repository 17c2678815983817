// The numbers beside the map: the ranking of zones, or one zone with its partners.
const FIRST_ROWS = 10;
const MORE_ROWS = 50;

function zoneTotals(zone) {
  const rows = Object.values(measure().totals).map(({ who, values }) => [capital(who), amount(values[zone])]);
  return [...rows, ["Live and work here", amount(measure().inside[zone])]];
}

// Chooses a zone from a list, and brings it into view with its main partners.
function visit(zone) {
  choose(zone);
  const main = largestFlows(wantedZones()).slice(0, FIRST_ROWS);
  const ends = L.latLngBounds(main.flatMap(({ home, work }) => [centres[home], centres[work]]));
  fit(ends.extend(zones[zone].getBounds()).pad(0.25));
  $("zone-name").focus({ preventScroll: true });
}

const zoneLink = (zone) =>
  isDrawn(zone) ? html("button", { onclick: () => visit(zone) }, data.captions[zone]) : data.captions[zone];
const row = (cells, tag = "td") => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));

// A table of the first `items`, which grows on request. `footer` may sum up those that are left.
function list(caption, items, cells, { header, footer = () => null } = {}) {
  if (!items.length) return [];
  const [body, foot] = [html("tbody", {}), html("tfoot", {})];
  const more = html("button", { onclick: () => grow(MORE_ROWS).querySelector("button")?.focus() }, "Show more");
  function grow(count) {
    const added = items.slice(body.rows.length, body.rows.length + count).map((item) => row(cells(item)));
    body.append(...added);
    const last = footer(items.slice(body.rows.length));
    foot.replaceChildren(last ? row(last) : "");
    more.hidden = body.rows.length === items.length;
    return added[0];
  }
  grow(FIRST_ROWS);
  return [
    html("table", {}, html("caption", {}, caption), header ? html("thead", {}, row(header, "th")) : "", body, foot),
    more,
  ];
}

function partnerList(caption, side) {
  const { others, flows, rest, whole } = partners(side, state.zone);
  const rows = others.map((other, i) => [other, flows[i]]);
  const figures = (flow) => (measure().signed ? [amount(flow)] : [amount(flow), percent(flow / whole)]);
  const footer = (left) =>
    left.length || rest ? ["All others", ...figures(rest + sum(left.map(([, flow]) => flow)))] : null;
  return list(caption, rows, ([zone, flow]) => [zoneLink(zone), ...figures(flow)], { footer });
}

function zoneDetails() {
  const { zone } = state,
    prefix = measure().signed ? "Change: " : "";
  return [
    html("button", { id: "close", onclick: () => choose(null) }, "All zones"),
    html("h2", { id: "zone-name", tabIndex: -1 }, data.captions[zone]),
    html("p", { className: "note", hidden: data.captions[zone].includes(data.ids[zone]) }, `Id ${data.ids[zone]}`),
    html("table", { id: "totals" }, ...zoneTotals(zone).map((cells) => row(cells))),
    ...partnerList(`${prefix}Residents who leave the zone go to`, measure().destinations),
    ...partnerList(`${prefix}Workers who enter the zone come from`, measure().origins),
  ];
}

function overview() {
  const { totals, outside, signed } = measure(),
    { who, values } = totals[state.view] ?? totals.inflow;
  const ranking = (caption, sign) => {
    const ranked = [...values.keys()]
      .filter((zone) => sign * values[zone] > 0 && amount(values[zone]) !== "0")
      .sort((a, b) => sign * (values[b] - values[a]));
    return list(`${caption} who ${who}`, ranked, (zone) => [zoneLink(zone), amount(values[zone])]);
  };
  const size = ([, coming, going]) => Math.abs(coming) + Math.abs(going);
  const crossing = [...outside].sort((a, b) => size(b) - size(a));
  return [
    ...(signed
      ? [...ranking("Gains of commuters", 1), ...ranking("Losses of commuters", -1)]
      : ranking("Most commuters", 1)),
    ...list("Across the edge", crossing, ([zone, ...flows]) => [zoneLink(zone), ...flows.map(amount)], {
      header: ["", "Come in", "Go out"],
    }),
  ];
}
