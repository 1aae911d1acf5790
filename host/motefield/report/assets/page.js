// Draws each plot of the page from the JSON that follows it.
const motefield = {
  // A plot's own script puts its drawing function here, under its file's name.
  scripts: {},

  plot(element, data, layout) {
    const axis = { gridcolor: "#e8edf2", linecolor: "#c5cfd9", zeroline: false, automargin: true, separatethousands: true, minexponent: 6 };
    const template = {
      layout: {
        font: { family: getComputedStyle(element).fontFamily, size: 12, color: "#3b4a59" },
        margin: { l: 55, r: 12, t: 14, b: 42 },
        legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom" },
        hoverlabel: { namelength: -1 },
        xaxis: axis,
        yaxis: axis,
      },
    };
    const config = { responsive: true, displaylogo: false, showSendToCloud: false };
    return Plotly.react(element, data, { template, uirevision: "kept", ...layout }, config);
  },

  draw(within = document) {
    for (const element of within.querySelectorAll(".plot")) {
      const { data, layout, extra } = JSON.parse(element.nextElementSibling.textContent);
      (this.scripts[element.dataset.script] ?? this.plot)(element, data, layout, extra);
    }
  },
};
