// Which flows become arrows: the largest that start or end in the chosen zone, or else in view.
const COUNTS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000];
const ARROWS_OF_A_ZONE = 50;
const ARROWS_ON_A_PHONE = 100;

// The zones whose flows are wanted.
function wantedZones() {
  if (state.zone !== null) return new Set([state.zone]);
  const view = map.getBounds();
  return new Set([...centres.keys()].filter((zone) => view.contains(centres[zone])));
}

// How many arrows to draw until the slider is moved.
function usualCount(wanted) {
  const { perZone, fewest, most } = data.readableLines;
  const count = state.zone === null ? Math.min(Math.max(perZone * wanted.size, fewest), most) : ARROWS_OF_A_ZONE;
  return ON_PHONE ? Math.min(count, ARROWS_ON_A_PHONE) : count;
}

// The page holds the largest flows of the area, of each home zone and of each work zone. A flow that it lacks is
// in none of the three lists, which bounds its size.
function largestMissing(wanted) {
  const { destinations, origins, largestOtherLine } = measure();
  const bound = (side, among) => Math.max(0, ...[...among].map((zone) => partners(side, zone).largestOther));
  const leaving = Math.min(bound(destinations, wanted), bound(origins, centres.keys()));
  const coming = Math.min(bound(origins, wanted), bound(destinations, centres.keys()));
  return Math.min(largestOtherLine, Math.max(leaving, coming));
}

// Flows as { home, work, flow }, the largest first. The list stops where a missing flow could outrank the next.
function largestFlows(wanted) {
  const { lines, destinations, origins } = measure();
  const smallest = largestMissing(wanted);
  const found = new Map();
  function add(home, work, flow) {
    if (Math.abs(flow) >= smallest && (wanted.has(home) || wanted.has(work)) && isDrawn(home) && isDrawn(work))
      found.set(home * centres.length + work, { home, work, flow });
  }
  for (const line of lines) add(...line);
  destinations.forEach(([others, flows], home) => others.forEach((work, i) => add(home, work, flows[i])));
  origins.forEach(([others, flows], work) => others.forEach((home, i) => add(home, work, flows[i])));
  return [...found.values()].sort((a, b) => Math.abs(b.flow) - Math.abs(a.flow)).slice(0, COUNTS.at(-1));
}

// A zone's largest partners on one side, with their flows. `rest` sums the others, and `whole` the sizes of all.
function partners(side, zone) {
  const [others, flows, rest, whole, largestOther] = side[zone];
  return { others, flows, rest, whole, largestOther };
}
