// The selectors, table sorting, and drawing each figure once it is shown.
"use strict";

const CONFIG = { responsive: true, displaylogo: false, showSendToCloud: false, displayModeBar: "hover",
  modeBarButtonsToRemove: ["select2d", "lasso2d", "zoomIn2d", "zoomOut2d", "autoScale2d"] };
const AXIS = { gridcolor: "#e9ecf0", zeroline: false, automargin: true, linecolor: "#9aa3b0" };
const LAYOUT = {
  font: { family: "system-ui, sans-serif", size: 12, color: "#1c2430" },
  margin: { l: 50, r: 14, t: 24, b: 40 },
  legend: { orientation: "h", yref: "container", y: 0, yanchor: "bottom", tracegroupgap: 0 },
  hovermode: "closest",
  dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
};

function draw(element, figure) {
  const layout = { ...structuredClone(LAYOUT), ...figure.layout };
  for (const axis of ["xaxis", "yaxis"]) layout[axis] = { ...AXIS, ...layout[axis] };
  return Plotly.newPlot(element, figure.data, layout, CONFIG);
}

// One figure at a time, the nearest first, so that the page answers while it draws.
let drawing = false;
async function drawPending() {
  if (drawing) return;
  drawing = true;
  delete document.body.dataset.ready;
  const distance = (element) => Math.abs(element.getBoundingClientRect().top);
  for (;;) {
    const waiting = [...document.querySelectorAll(".plot:not(.js-plotly-plot)")].filter((e) => e.offsetParent);
    if (!waiting.length) break;
    const next = waiting.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    await draw(next, next.figure ?? JSON.parse(next.firstElementChild.textContent));
    await new Promise((resolve) => setTimeout(resolve));
  }
  drawing = false;
  document.body.dataset.ready = "true";
}

// An element with data-track="a b" is shown while the control named track is on a or b.
function applyControls() {
  const controls = [...document.querySelectorAll("[data-control]")];
  const selector = controls.map((control) => `[data-${control.dataset.control}]`).join();
  for (const element of selector ? document.querySelectorAll(selector) : []) {
    element.hidden = controls.some((control) => {
      const wanted = element.dataset[control.dataset.control];
      return wanted !== undefined && !wanted.split(" ").includes(control.value);
    });
  }
  for (const plot of document.querySelectorAll(".js-plotly-plot")) {
    if (plot.offsetParent && Math.abs(plot._fullLayout.width - plot.clientWidth) > 1) Plotly.Plots.resize(plot);
  }
  drawPending();
}

// Rows with nothing in the column go last, whichever way it is sorted.
function sortBy(header) {
  const table = header.closest("table");
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const text = (row) => row.cells[header.cellIndex]?.dataset.value ?? "";
  const number = (value) => (value === "inf" ? Number.MAX_VALUE : Number(value));
  const rows = [...table.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [text(first), text(second)];
    if (a === "" || b === "") return (a === "") - (b === "");
    return sign * (header.classList.contains("who") ? a.localeCompare(b) : number(a) - number(b));
  });
  table.tBodies[0].append(...rows);
}

for (const button of document.querySelectorAll(".sortable th button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}
for (const control of document.querySelectorAll("[data-control]")) {
  control.addEventListener("change", applyControls);
}
const FIELDS = JSON.parse(document.getElementById("fields").textContent);
for (const panel of document.querySelectorAll(".instances")) {
  const select = panel.querySelector("select");
  const show = () => showInstances(panel.querySelector(".pictures"), FIELDS[select.value]);
  select.addEventListener("change", () => { show(); drawPending(); });
  show();
}
applyControls();
