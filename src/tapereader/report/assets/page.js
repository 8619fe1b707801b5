"use strict";
const { charts, arrays } = JSON.parse(document.getElementById("charts").textContent);
const touch = matchMedia("(pointer: coarse)").matches;
const axis = { gridcolor: "#eceef2", zeroline: false, automargin: true, title: { standoff: 8, font: { size: 12 } } };
const template = {
  layout: {
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: "#454e5c" },
    margin: { l: 10, r: 10, t: 24, b: 26 },
    showlegend: false,
    hovermode: "x unified",
    hoverlabel: { bgcolor: "#fff", namelength: -1, font: { color: "#1c2430" } },
    // On a phone a drag must scroll the page, until the zoom button is pressed.
    dragmode: touch ? false : "zoom",
    xaxis: { ...axis, showgrid: false, showline: true, linecolor: "#c9ced6", ticks: "outside", tickcolor: "#c9ced6" },
    yaxis: { ...axis, ticklabelstandoff: 5 },
  },
};
const config = {
  responsive: true,
  displaylogo: false,
  displayModeBar: touch || "hover",
  modeBarButtons: [["zoom2d", "resetScale2d", "toImage"]],
};

function draw(element, view) {
  const { data, layout } = JSON.parse(JSON.stringify(view), (_, value) =>
    value?.shared === undefined ? value : arrays[value.shared]);
  // Plotly would let the long labels of intraday times overlap.
  layout.xaxis.nticks &&= Math.max(2, Math.floor(element.clientWidth / 170));
  const named = data.filter((trace) => trace.name && trace.showlegend !== false);
  element.nextElementSibling.replaceChildren(...named.map((trace) => legendEntry(element, trace)));
  return Plotly.newPlot(element, data, { ...layout, template }, config);
}

function legendEntry(element, { meta, line, marker }) {
  const button = document.createElement("button");
  const sample = document.createElement("i");
  sample.textContent = { "triangle-up": "▲", "triangle-down": "▼" }[marker.symbol] ?? "";
  sample.style.color = line.color;
  if (!marker.symbol) sample.style.borderTopStyle = { solid: "solid", dot: "dotted" }[line.dash] ?? "dashed";
  button.append(sample, meta);
  button.ariaPressed = "true";
  button.onclick = () => {
    const visible = button.ariaPressed === "false";
    button.ariaPressed = String(visible);
    const traces = element.data.flatMap((trace, index) => (trace.meta === meta ? [index] : []));
    Plotly.restyle(element, { visible }, traces);
  };
  return button;
}

// Charts are drawn one at a time, the nearest first, so the page can be read at once.
async function drawAll() {
  const waiting = [...document.querySelectorAll(".chart")].map((element, index) => {
    const select = element.parentElement.querySelector("select");
    const show = () => draw(element, charts[index][select?.selectedIndex ?? 0]);
    select?.addEventListener("change", show);
    return { show, distance: () => Math.abs(element.getBoundingClientRect().top) };
  });
  while (waiting.length) {
    await waiting.sort((a, b) => b.distance() - a.distance()).pop().show();
    await new Promise((resume) => setTimeout(resume));
  }
  document.body.dataset.drawn = "all";
}
drawAll();
