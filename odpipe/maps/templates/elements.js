// The page's data, and helpers to show it. Users' text is only ever appended as text, never read as markup.
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);

function html(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const number = (value) =>
  (Math.abs(value) < 100 ? Number(value.toPrecision(3)) : Math.round(value)).toLocaleString("en-US", {
    maximumFractionDigits: 6,
  });
const withSign = (value) =>
  value
    .toLocaleString("en-US", { maximumFractionDigits: Math.abs(value) < 100 ? 1 : 0, signDisplay: "exceptZero" })
    .replace("-", "−");
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.min(Math.round(100 * share), 100)}%`);
const capital = (text) => text[0].toUpperCase() + text.slice(1);
