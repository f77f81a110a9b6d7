// Prediction, reference and error for an entry's median and worst instance, and its error
// against each parameter.
"use strict";

const DIVERGING = [[0, "#2166ac"], [0.5, "#f7f7f7"], [1, "#b2182b"]];

function unpack({ data, scale }) {
  const bytes = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
  return Array.from(new Int16Array(bytes.buffer), (value) => (value === -32768 ? NaN : value * scale));
}

function largest(values) {
  return values.reduce((most, value) => Math.max(most, Math.abs(value) || 0), 0) || 1;
}

function fieldFigure(title, values, limit, { axes, colour, region }, unknown) {
  const label = (text) => ({ title: { text, standoff: 4 }, exponentformat: "e" });
  const layout = { title: { text: unknown ? `${title}, ${unknown}` : title, font: { size: 13 } }, showlegend: false };
  if (axes.length === 1) {
    const line = { color: title === "Reference" ? "#555" : colour };
    const data = [{ x: axes[0].nodes, y: values, mode: "lines", line, hoverinfo: "x+y" }];
    const yaxis = { ...label(""), range: [-1.05 * limit, 1.05 * limit] };
    if (title !== "Error") yaxis.range = undefined;
    return { data, layout: { ...layout, xaxis: label(axes[0].name), yaxis } };
  }
  const columns = axes[1].nodes.length;
  const z = axes[0].nodes.map((_, row) => values.slice(row * columns, (row + 1) * columns));
  const data = [{
    type: "heatmap", z, x: axes[1].nodes, y: axes[0].nodes, zmin: -limit, zmax: limit,
    colorscale: DIVERGING, colorbar: { thickness: 10, exponentformat: "e", outlinewidth: 0 },
    hovertemplate: "%{z:.3g}<extra></extra>",
  }];
  if (region) {
    Object.assign(data[0], { x: axes[0].nodes, y: axes[1].nodes, transpose: true, hoverongaps: false });
    const yaxis = { ...label(axes[1].name), scaleanchor: "x", constrain: "domain" };
    return { data, layout: { ...layout, xaxis: { ...label(axes[0].name), constrain: "domain" }, yaxis } };
  }
  return { data, layout: { ...layout, xaxis: label(axes[1].name), yaxis: label(axes[0].name) } };
}

function parameterFigure({ name, values }, { errors, colour }) {
  const y = errors.map((error) => Math.max(error, 1e-17));
  const wide = Math.max(...y) > 20 * Math.min(...y);
  return {
    data: [{ x: values, y, mode: "markers", marker: { color: colour, size: 6 }, hovertemplate: "%{x}: %{y:.2e}<extra></extra>" }],
    layout: {
      showlegend: false,
      xaxis: { title: { text: name, standoff: 4 } },
      yaxis: wide ? { type: "log", exponentformat: "power", dtick: Math.ceil(Math.log10(Math.max(...y) / Math.min(...y)) / 4) } : { exponentformat: "e", rangemode: "tozero" },
    },
  };
}

function showInstances(container, field) {
  for (const plot of container.querySelectorAll(".js-plotly-plot")) Plotly.purge(plot);
  container.replaceChildren();
  const addRow = (caption, size, figures) => {
    const text = Object.assign(document.createElement("p"), { textContent: caption });
    const row = Object.assign(document.createElement("div"), { className: `figures ${size}` });
    row.append(...figures.map((figure) => Object.assign(document.createElement("div"), { className: "plot", figure })));
    container.append(text, row);
  };
  field.instances.forEach((instance, position) => {
    const figures = instance.unknowns.flatMap((unknown) => {
      const [reference, miss] = [unpack(unknown.reference), unpack(unknown.miss)];
      const name = instance.unknowns.length > 1 && unknown.name;
      return [
        fieldFigure("Prediction", reference.map((value, i) => value + miss[i]), largest(reference), field, name),
        fieldFigure("Reference", reference, largest(reference), field, name),
        fieldFigure("Error", miss, largest(miss), field, name),
      ];
    });
    const outcome = instance.failed ? "failed, shown as zero" : `error ${instance.error.toExponential(2)}`;
    addRow(`${["Median", "Worst"][position]} instance of seed ${field.seed} (${instance.where}): ${outcome}`, "narrow", figures);
  });
  const scatters = field.parameters.slice(0, 10).map((parameter) => parameterFigure(parameter, field));
  addRow("Each test instance's error against its parameters", "small", scatters);
}
