/*
 * Draws the HTML report from the data that src/io/html has put into the page. Names are untrusted,
 * so they only ever become text nodes, through element().
 */
"use strict";

const ROW_PIXELS = 22;
const NARROWEST_BOX = 0.001; // of the width

/** Controls and the marks that turn the direction of text could make a name pass for another. */
function plain(text) {
  return String(text).replace(/[\p{Cc}\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/gu, "?");
}

/** Makes an element at the end of `parent`. */
function element(parent, tag, classes, text) {
  const made = parent.appendChild(document.createElement(tag));
  if (classes) made.className = classes;
  if (text !== undefined) made.textContent = plain(text);
  return made;
}

function focusable(target, label) {
  target.tabIndex = 0;
  target.setAttribute("role", "group");
  target.setAttribute("aria-label", plain(label));
  return target;
}

/** `actions` has a function for each key's name. */
function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    if (!actions[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    actions[event.key]();
  });
}

function readoutIn(parent) {
  const readout = element(parent, "p", "readout");
  readout.setAttribute("aria-live", "polite");
  return readout;
}

function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}

function seconds(value) {
  return value < 1 ? `${(value * 1000).toFixed(0)} ms` : `${value.toFixed(value < 100 ? 2 : 0)} s`;
}

function drawAxis(parent, length) {
  const axis = element(parent, "div", "axis");
  for (const text of ["0", seconds(length / 2), seconds(length)]) element(axis, "span", "", text);
}

/** `left` and `width` are shares of the parent's width. */
function drawBox(parent, classes, text, left, width, row) {
  const box = element(parent, "div", `box ${classes}`, width > 0.01 ? text : "");
  box.style.left = `${100 * left}%`;
  box.style.width = `max(${100 * width}%, 1px)`;
  box.style.top = `${row * ROW_PIXELS}px`;
  return box;
}

function drawFindings(section, findings) {
  const list = element(section, "ol", "findings");
  for (const finding of findings) {
    const item = element(list, "li");
    const lead = element(item, "div");
    const words = element(item, "div");
    element(lead, "p", "weight", finding.weight);
    element(lead, "p", "kind", finding.kind);
    element(words, "p", "", finding.text);
    element(words, "p", "advice", finding.advice);
  }
}

function drawFacts(section, facts) {
  const list = element(section, "dl");
  for (const [name, value] of facts) {
    element(list, "dt", "", name);
    element(list, "dd", "", value);
  }
}

function drawTable(section, table, title) {
  if (table.title) element(section, "h3", "", table.title);
  const scroller = focusable(element(section, "div", "scroller"), table.title || title);
  const drawn = element(scroller, "table");
  const head = element(drawn, "thead");
  const body = element(drawn, "tbody");
  table.rows.forEach((cells, index) => {
    const row = element(index ? body : head, "tr");
    cells.forEach((cell, i) => element(row, index ? "td" : "th", table.ofText[i] && "text", cell));
  });
  if (table.more) element(section, "p", "note", `${table.more} more rows are left out.`);
}

/* In the order of stats/why/course.h. */
const SERIES = ["user", "kernel", "for a CPU", "throttled", "for a disk", "for memory", "steal"];

function drawChart(section, title, steps, series) {
  const starts = [0];
  for (const step of steps) starts.push(starts[starts.length - 1] + step[0]);
  const length = starts[steps.length];
  const values = steps.flatMap((step) => series.map((each) => step[each + 1]));
  const top = Math.ceil(Math.max(1, ...values));

  element(section, "h3", "", title);
  const chart = focusable(element(section, "div", "chart"), `${title}; the arrows move in time`);
  const space = "http://www.w3.org/2000/svg";
  const picture = chart.appendChild(document.createElementNS(space, "svg"));
  picture.setAttribute("viewBox", `0 ${-0.2 * top} ${length} ${1.22 * top}`);
  picture.setAttribute("preserveAspectRatio", "none");
  for (const each of series) {
    const path = picture.appendChild(document.createElementNS(space, "path"));
    const isKnown = (i) => i >= 0 && steps[i][each + 1] !== null;
    path.setAttribute("class", `series-${each}`);
    path.setAttribute("d", steps.map((step, i) => !isKnown(i) ? "" :
      `${isKnown(i - 1) ? "L" : "M"}${starts[i]} ${top - step[each + 1]}H${starts[i + 1]}`).join(""));
  }
  element(chart, "span", "scale", top);
  const cursor = element(chart, "div", "cursor");
  drawAxis(section, length);
  const readout = readoutIn(section);

  let chosen = 0;
  function choose(index) {
    chosen = clamp(index, 0, steps.length - 1);
    cursor.style.left = `${50 * (starts[chosen] + starts[chosen + 1]) / length}%`;
    readout.replaceChildren();
    element(readout, "span", "", `At ${seconds(starts[chosen + 1])}:`);
    for (const each of series) {
      const value = steps[chosen][each + 1];
      element(readout, "span", `series-${each}`, `━ ${SERIES[each]} ${value === null ? "-" : value}`);
    }
  }
  chart.addEventListener("pointermove", (event) => {
    const bounds = chart.getBoundingClientRect();
    const time = length * (event.clientX - bounds.left) / bounds.width;
    choose(starts.filter((start) => start <= time).length - 1);
  });
  onKeys(chart, {
    ArrowLeft: () => choose(chosen - 1),
    ArrowRight: () => choose(chosen + 1),
    Home: () => choose(0),
    End: () => choose(steps.length),
  });
  choose(steps.length >> 1);
}

function drawTimeline(section, steps) {
  drawChart(section, "CPUs in use on the machine", steps, [0, 1]);
  drawChart(section, "Waiting, in seconds a second", steps, [2, 3, 4, 5, 6]);
}

/** Gives each process the first free lane, with the chain's on top. Returns the number of lanes. */
function assignLanes(processes) {
  let used = 0;
  for (const isCritical of [true, false]) {
    const ends = [];
    for (const process of processes.filter((each) => each.isCritical === isCritical)) {
      const free = ends.findIndex((end) => end <= process.start);
      const lane = free < 0 ? ends.length : free;
      ends[lane] = process.end;
      process.lane = used + lane;
    }
    used += ends.length;
  }
  return used;
}

function drawProcesses(section, rows) {
  const processes = rows.map(([name, start, end, ran, isCritical]) =>
    ({name, start, end, ran, isCritical}));
  const first = processes[0].start;
  const length = Math.max(...processes.map((each) => each.end)) - first || 1;
  const readout = readoutIn(section);
  const scroller = focusable(element(section, "div", "scroller"),
    "Processes over time; the arrows go from one to the next");
  const area = element(scroller, "div", "boxes");
  area.style.height = `${assignLanes(processes) * ROW_PIXELS}px`;
  drawAxis(section, length);

  let chosen = 0;
  function choose(index) {
    processes[chosen].box.classList.remove("chosen");
    chosen = clamp(index, 0, processes.length - 1);
    const {name, start, end, ran, isCritical, box} = processes[chosen];
    box.classList.add("chosen");
    readout.textContent = plain(`${name}: from ${seconds(start - first)} for ` +
      `${seconds(end - start)}, running for ${seconds(ran)}${isCritical ? "; in the chain" : ""}`);
  }
  processes.forEach((process, index) => {
    process.box = drawBox(area, process.isCritical ? "critical" : "process", process.name,
      (process.start - first) / length, (process.end - process.start) / length, process.lane);
    process.box.addEventListener("pointerenter", () => choose(index));
  });
  onKeys(scroller, {ArrowLeft: () => choose(chosen - 1), ArrowRight: () => choose(chosen + 1)});
  choose(0);

  const chain = processes.filter((each) => each.isCritical).sort((a, b) => b.ran - a.ran);
  drawTable(section, {
    title: "The chain that set the length, by run time",
    ofText: [false, false, false, true],
    rows: [["RAN", "FROM", "FOR", "COMMAND"], ...chain.slice(0, 100).map((each) =>
      [seconds(each.ran), seconds(each.start - first), seconds(each.end - each.start), each.name])],
    more: Math.max(0, chain.length - 100),
  });
}

/** The boxes come heaviest first, which is the order of a parent's children too. */
function treeOf(flame) {
  const nodes = [];
  for (const [above, name, kind, weight, figures, sign] of flame.boxes) {
    const parent = nodes[above];
    const before = parent && parent.children[parent.children.length - 1];
    const node = {
      parent, weight, figures, children: [],
      name: ["- ", "", "+ "][1 + (sign || 0)] + flame.names[name],
      kind: sign === undefined ? kind : ["user", "same", "slower"][1 + sign],
      depth: parent ? parent.depth + 1 : 0,
      start: before ? before.start + before.weight : parent ? parent.start : 0,
    };
    if (parent) parent.children.push(node);
    nodes.push(node);
  }
  return nodes;
}

/** Marks the matches, and returns their weight, in which a stack counts once. */
function search(nodes, text) {
  let weight = 0;
  for (const node of nodes) {
    const isBelowMatch = Boolean(node.parent && node.parent.isCounted);
    node.matches = text !== "" && node.name.toLowerCase().includes(text.toLowerCase());
    node.isCounted = node.matches || isBelowMatch;
    if (node.matches && !isBelowMatch) weight += node.weight;
  }
  return weight;
}

function drawFlame(section, flame, title) {
  const nodes = treeOf(flame);
  const root = nodes[0];
  const tools = element(section, "div", "tools");
  const field = element(tools, "input");
  const reset = element(tools, "button", "", "Zoom out");
  const found = element(tools, "span", "found");
  const readout = readoutIn(section);
  const scroller = focusable(element(section, "div", "scroller flame"), `${title}, a flame graph`);
  const area = element(scroller, "div", "boxes");
  element(section, "p", "note",
    "A click or Enter zooms, and Esc goes back. The arrows move, and / searches.");
  field.type = "search";
  field.placeholder = "Search";
  field.setAttribute("aria-label", plain(`Search in ${title}`));

  let zoomed = root;
  let chosen = root;
  function choose(node) {
    if (chosen.box) chosen.box.classList.remove("chosen");
    chosen = node;
    node.box.classList.add("chosen");
    readout.textContent = plain(`${node.name}: ${node.figures}`);
  }
  function draw() {
    const callers = new Set();
    let depth = 0;
    for (let node = zoomed; node; node = node.parent) callers.add(node);
    area.replaceChildren();
    for (const node of nodes) {
      const width = Math.min(1, node.weight / zoomed.weight);
      const isCaller = callers.has(node);
      node.isInside = node === zoomed ||
        Boolean(node.parent && node.parent.isInside && width >= NARROWEST_BOX);
      node.box = null;
      if (!isCaller && !node.isInside) continue;
      node.box = drawBox(area, node.matches ? "match" : node.kind, node.name,
        isCaller ? 0 : (node.start - zoomed.start) / zoomed.weight, width, node.depth);
      node.box.addEventListener("pointerenter", () => choose(node));
      node.box.addEventListener("click", () => zoom(node));
      depth = Math.max(depth, node.depth);
    }
    area.style.height = `${(depth + 1) * ROW_PIXELS}px`;
    choose(chosen.box ? chosen : zoomed);
  }
  function zoom(node) {
    zoomed = chosen = node;
    draw();
  }
  function move(node) {
    if (!node || !node.box) return;
    choose(node);
    node.box.scrollIntoView({block: "nearest"});
  }
  function moveAlong(step) {
    const row = nodes.filter((node) => node.box && node.depth === chosen.depth)
      .sort((a, b) => a.start - b.start);
    move(row[row.indexOf(chosen) + step]);
  }
  field.addEventListener("input", () => {
    const share = search(nodes, field.value) / root.weight;
    found.textContent = field.value ? `${(100 * share).toFixed(1)}% match` : "";
    draw();
  });
  reset.addEventListener("click", () => zoom(root));
  onKeys(field, {Enter: () => scroller.focus()});
  onKeys(scroller, {
    ArrowUp: () => move(chosen.parent),
    ArrowDown: () => move(chosen.children.find((child) => child.box)),
    ArrowLeft: () => moveAlong(-1),
    ArrowRight: () => moveAlong(1),
    Enter: () => zoom(chosen),
    Escape: () => zoom(root),
    "/": () => field.focus(),
  });
  draw();
}

/* What a part of the data can have, in the order in which it is drawn. */
const FIGURES = {
  findings: drawFindings,
  facts: drawFacts,
  timeline: drawTimeline,
  processes: drawProcesses,
  flame: drawFlame,
};

function drawPage(data) {
  const header = element(document.body, "header");
  const main = element(document.body, "main");
  document.title = plain(`sampletop: ${data.title || ""}`);
  element(header, "h1", "", "sampletop");
  element(header, "p", "subject", data.title || "");
  const links = element(header, "nav");
  data.parts.forEach((part, index) => {
    const figures = Object.keys(FIGURES).filter((name) => part[name]);
    if (!figures.length && !part.tables.length && !part.notes.length) return;
    const section = element(main, "section");
    section.id = `part-${index}`;
    element(links, "a", "", part.title).href = `#${section.id}`;
    element(section, "h2", "", part.title);
    if (part.headline) element(section, "p", "headline", part.headline);
    for (const name of figures) FIGURES[name](section, part[name], part.title);
    for (const table of part.tables) drawTable(section, table, part.title);
    for (const note of part.notes) element(section, "p", "note", note);
  });
}

drawPage(JSON.parse(document.getElementById("data").textContent));
