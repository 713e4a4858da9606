
"use strict";
// Sorts, filters and groups the rows that the page already holds, and draws their figures.
// Names are only ever read from the page; nothing here parses text as markup.

const FULL_HEIGHT = 100;
const LOGO = { width: 240, height: 44, maxGlyphWidth: 14 };
const PROFILE = { width: 192, height: 36, labelHeight: 12, minLabelGap: 36 };
// The outlines of the letters, in a square of 100 by 100.
const GLYPHS = {
  A: "M0 100 37 0H63L100 100H76L68 77H32L24 100ZM38 59H62L50 24Z",
  C: "M98 12A55 50 0 1 0 98 88V66H90A35 31 0 1 1 90 34H98Z",
  G: "M96 12A55 50 0 1 0 100 88V46H55V63H79V77A35 31 0 1 1 88 31H96Z",
  T: "M0 0H100V20H62V100H38V20H0Z",
};

const table = document.getElementById("motifs");
const searchInput = document.getElementById("search");
const directionSelect = document.getElementById("direction");
const groupCheckbox = document.getElementById("group");
const collator = new Intl.Collator("en", { numeric: true });
const expandedClusters = new Map(); // The reader's choice, for the clusters that they toggled.
let sortKey = "enrichment";
let sortDirection = 1;

const rows = Array.from(table.tBodies[0].rows, (element) => {
  const [name, motifId] = Array.from(element.querySelectorAll("bdi"), (node) => node.textContent);
  const searchText = `${name}\n${motifId}`.toLowerCase();
  return { element, name, searchText, cluster: element.dataset.cluster };
});

function appendShape(parent, tag, attributes) {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  return parent.appendChild(shape);
}

function parseNumbers(text) {
  return text.split(" ").map(Number);
}

function drawLogo(cell) {
  const heights = parseNumbers(cell.dataset.heights);
  const positionCount = heights.length / 4;
  const glyphWidth = Math.min(LOGO.width / positionCount, LOGO.maxGlyphWidth);
  const consensus = cell.textContent;
  cell.replaceChildren();
  const size = { width: LOGO.width, height: LOGO.height };
  const svg = appendShape(cell, "svg", { ...size, role: "img", "aria-label": consensus });
  for (let position = 0; position < positionCount; position++) {
    const stack = Array.from("ACGT", (base, code) => [base, heights[4 * position + code]]);
    let top = LOGO.height;
    for (const [base, height] of stack.sort((first, second) => first[1] - second[1])) {
      if (height === 0) continue;
      const pixels = (LOGO.height * height) / FULL_HEIGHT;
      top -= pixels;
      const scale = `scale(${(0.94 * glyphWidth) / 100} ${pixels / 100})`;
      const transform = `translate(${position * glyphWidth} ${top}) ${scale}`;
      appendShape(svg, "path", { class: base, d: GLYPHS[base], "fill-rule": "evenodd", transform });
    }
  }
}

/** Return the points of a step function with these heights, as SVG coordinates. */
function makeSteps(heights) {
  const stepWidth = PROFILE.width / heights.length;
  return heights.flatMap((height, index) => {
    const y = PROFILE.height * (1 - height / FULL_HEIGHT);
    return [index * stepWidth, y, (index + 1) * stepWidth, y];
  });
}

function drawProfile(cell) {
  const { width, height, labelHeight, minLabelGap } = PROFILE;
  const first = Number(table.dataset.firstDistance);
  const last = Number(table.dataset.lastDistance);
  const getX = (distance) => (width * (distance - first)) / (last - first);
  const label = "Site density by position";
  const svg = appendShape(cell, "svg", {
    width, height: height + labelHeight, role: "img", "aria-label": label,
  });
  if (cell.dataset.window) {
    const [left, right] = parseNumbers(cell.dataset.window).map(getX);
    appendShape(svg, "rect", { class: "shade", x: left - 2, width: right - left + 4, height });
  }
  const outline = [0, height, ...makeSteps(parseNumbers(cell.dataset.observed)), width, height];
  appendShape(svg, "polygon", { class: "observed", points: outline.join(" ") });
  const expected = makeSteps(parseNumbers(cell.dataset.expected));
  appendShape(svg, "polyline", { class: "expected", points: expected.join(" ") });

  const anchorX = getX(0);
  const ticks = [[first, 0, "start"], [last, width, "end"]];
  if (first < 0 && last > 0) {
    appendShape(svg, "line", { class: "anchor", x1: anchorX, x2: anchorX, y2: height + 2 });
    if (Math.min(anchorX, width - anchorX) > minLabelGap) ticks.push([0, anchorX, "middle"]);
  }
  for (const [distance, x, alignment] of ticks) {
    const attributes = { x, y: height + labelHeight - 1, "text-anchor": alignment };
    appendShape(svg, "text", attributes).textContent = distance;
  }
}

function drawFigures(element) {
  if (element.querySelector("svg")) return;
  drawLogo(element.querySelector(".logo"));
  element.querySelectorAll(".profile").forEach(drawProfile);
}

function compareRows(first, second) {
  if (sortKey === "name") return sortDirection * collator.compare(first.name, second.name);
  return sortDirection * (first.element.dataset[sortKey] - second.element.dataset[sortKey]);
}

function makeToggle(cluster, otherRows, isExpanded) {
  const toggle = document.createElement("button");
  toggle.className = "toggle";
  toggle.dataset.cluster = cluster;
  const names = new Set(otherRows.map((row) => row.name));
  toggle.textContent = `${otherRows.length} similar: ${Array.from(names).join(", ")}`;
  toggle.setAttribute("aria-expanded", isExpanded);
  toggle.addEventListener("click", () => {
    expandedClusters.set(cluster, !isExpanded);
    updateTable();
    table.querySelector(`.toggle[data-cluster="${cluster}"]`).focus({ preventScroll: true });
  });
  return toggle;
}

/** Show the matching rows. Each cluster takes the rank of its first row in the sort order. */
function updateTable() {
  const query = searchInput.value.trim().toLowerCase();
  const direction = directionSelect.value;
  const matches = rows
    .filter((row) => row.searchText.includes(query))
    .filter((row) => !direction || row.element.classList.contains(direction))
    .sort(compareRows);
  const groups = new Map();
  for (const row of matches) {
    const key = groupCheckbox.checked ? row.cluster : row;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
    row.element.querySelector(".toggle")?.remove();
  }

  const shownRows = document.createDocumentFragment();
  for (const [cluster, [{ element: firstRow }, ...otherRows]] of groups) {
    firstRow.classList.remove("member");
    shownRows.append(firstRow);
    if (otherRows.length === 0) continue;
    const isExpanded = expandedClusters.get(cluster) ?? query !== "";
    firstRow.cells[0].append(makeToggle(cluster, otherRows, isExpanded));
    for (const { element } of isExpanded ? otherRows : []) {
      element.classList.add("member");
      shownRows.append(element);
    }
  }
  table.tBodies[0].replaceChildren(shownRows);
  const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
  const clusterText = groupCheckbox.checked ? ` in ${formatCount(groups.size, "cluster")}` : "";
  document.getElementById("status").value = formatCount(matches.length, "motif") + clusterText;
}

function sortBy(button, direction) {
  sortKey = button.dataset.key;
  sortDirection = direction;
  for (const header of table.tHead.rows[0].cells) header.removeAttribute("aria-sort");
  button.parentNode.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  updateTable();
}

for (const button of table.tHead.querySelectorAll("button")) {
  button.addEventListener("click", () => {
    const isRepeated = button.dataset.key === sortKey;
    sortBy(button, isRepeated ? -sortDirection : Number(button.dataset.direction));
  });
}
searchInput.addEventListener("input", () => {
  expandedClusters.clear();
  updateTable();
});
directionSelect.addEventListener("change", () => {
  const key = directionSelect.value === "depleted" ? "depletion" : "enrichment";
  sortBy(table.querySelector(`[data-key="${key}"]`), 1);
});
groupCheckbox.addEventListener("change", updateTable);

// Only the rows near the viewport are drawn, so the page opens quickly with thousands of motifs.
const observer = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => drawFigures(entry.target)),
  { rootMargin: "100%" },
);
for (const row of rows) observer.observe(row.element);
window.addEventListener("beforeprint", () => Array.from(table.tBodies[0].rows).forEach(drawFigures));

document.getElementById("controls").hidden = false;
updateTable();
document.documentElement.classList.remove("loading");
