// Draws the plot that field_plot.py describes, with its slider.
motefield.scripts["field.js"] = (element, _, layout, { names, roles, deep, changes }) => {
  const moments = [];
  for (const change of changes) moments.push({ ...moments.at(-1), ...change });

  const hasWebGL = (deep || names.length > 1000) && !!document.createElement("canvas").getContext("webgl");
  const type = !hasWebGL ? "scatter" : deep ? "scatter3d" : "scattergl";
  const { scene, ...flat } = layout;
  const shown = type === "scatter3d" ? { scene, margin: { l: 0, r: 0, t: 24, b: 0 } } : flat;
  const size = Math.max(2.5, Math.min(11, 90 / Math.sqrt(names.length))) * (type === "scatter3d" ? 0.6 : 1);

  const traces = ({ position_m, battery, alive, next_hop }) => {
    // A null breaks the line between two routes.
    const through = (nodes) => {
      const [x, y, z] = [0, 1, 2].map((axis) => nodes.map((node) => (node === null ? null : position_m[node][axis])));
      return type === "scatter3d" ? { type, x, y, z } : { type, x, y };
    };
    const charge = (node) => (battery[node] === null ? "not known" : `${(100 * battery[node]).toFixed(1)}%`);
    const group = (name, belongs, marker) => {
      const nodes = [...names.keys()].filter(belongs);
      const text = nodes.map((node) => `${names[node]}, ${roles[node]}<br>battery ${charge(node)}`);
      return { ...through(nodes), name, mode: "markers", text, hoverinfo: "text", marker: marker(nodes) };
    };
    const routes = next_hop.flatMap((hop, node) => (hop === null || !alive[node] ? [] : [node, hop, null]));
    const fixed = (node) => roles[node] === "sink" || roles[node] === "anchor";
    return [
      { ...through(routes), name: "routes", mode: "lines", hoverinfo: "skip", line: { color: "#8fa9bf", width: type === "scatter3d" ? 2 : 1 } },
      group("motes", (node) => alive[node] && !fixed(node) && battery[node] !== null, (nodes) => ({
        size,
        color: nodes.map((node) => 100 * battery[node]),
        cmin: 0,
        cmax: 100,
        colorscale: [[0, "#d55e00"], [0.5, "#e6b800"], [1, "#0072b2"]],
        colorbar: { ticksuffix: "%", thickness: 10, len: 0.6, outlinewidth: 0 },
      })),
      group("battery not known", (node) => alive[node] && !fixed(node) && battery[node] === null, () => ({ size, color: "#8fa9bf" })),
      group("sinks", (node) => alive[node] && roles[node] === "sink", () => ({ size: size + 4, symbol: "diamond", color: "#0d2c44" })),
      group("anchors", (node) => alive[node] && roles[node] === "anchor", () => ({ size, symbol: "square", color: "#009e73" })),
      group("down", (node) => !alive[node], () => ({ size, symbol: type === "scatter3d" ? "circle-open" : "x", color: "#555" })),
    ];
  };

  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const last = moments.length - 1;
  const slider = make("input", { type: "range", min: 0, max: last, value: last, ariaLabel: "Time" });
  const button = make("button", { textContent: "Play" });
  const clock = make("output");
  const show = () => {
    clock.textContent = moments[slider.value].label;
    return motefield.plot(element, traces(moments[slider.value]), { ...shown, showlegend: true });
  };

  let playing = null;
  const pause = () => {
    clearInterval(playing);
    playing = null;
    button.textContent = "Play";
  };
  button.onclick = () => {
    if (playing) return pause();
    button.textContent = "Pause";
    playing = setInterval(() => {
      slider.value = (slider.valueAsNumber + 1) % moments.length;
      show();
      if (slider.valueAsNumber === last) pause();
    }, Math.min(500, 10000 / moments.length));
  };
  slider.oninput = show;

  if (last) {
    const player = make("div", { className: "player" });
    player.append(button, slider, clock);
    element.nextElementSibling.after(player);
  }
  show();
};
