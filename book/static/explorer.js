// Draws the generalisation matrix from STUDY, which the build writes into explorer-data.js.
(() => {
  const root = document.getElementById("explorer");
  const add = (parent, tag, properties = {}) => parent.appendChild(Object.assign(document.createElement(tag), properties));
  if (!STUDY) {
    add(root, "p", { textContent: "Run the train and evaluate chapters on this study, then build it again." });
    return;
  }

  const { layer } = STUDY.choices;
  const first = { algorithm: "dim", layer: layer[Math.floor(layer.length / 2)], protocol: "strict" };
  const controls = add(root, "div", { className: "controls" });
  const menus = Object.entries(STUDY.choices).map(([name, values]) => {
    const menu = add(add(controls, "label", { textContent: `${name} ` }), "select", { name, onchange: draw });
    values.forEach((value) => add(menu, "option", { textContent: value, selected: value === first[name] }));
    return menu;
  });
  const readout = add(root, "p", { className: "readout", role: "status" });
  const table = add(add(root, "div", { className: "matrix" }), "table");

  // Blue above chance and red below, never so dark that black digits are lost.
  function colour(accuracy, chance) {
    if (chance === undefined) return "#eee";
    const lead = (accuracy - chance) / ((accuracy > chance ? 1 - chance : chance) || 1);
    return `hsl(${lead > 0 ? 205 : 15} 75% ${100 - 42 * Math.abs(lead)}%)`;
  }

  function drawCell(row, trained, tested, thousandths) {
    const [accuracy, low, high] = thousandths.map((value) => (value / 10).toFixed(1));
    const chance = STUDY.chance[tested];
    const title =
      `${trained} → ${tested}: accuracy ${accuracy}% (${low} to ${high}), n = ${STUDY.n[tested]}` +
      (chance === undefined ? "" : `; chance ${(100 * chance).toFixed(1)}%`);
    const tell = () => (readout.textContent = title);
    const cell = add(row, "td", { textContent: Math.round(accuracy), title, tabIndex: 0, onmouseenter: tell, onfocus: tell });
    cell.style.background = colour(accuracy / 100, chance);
    cell.classList.toggle("home", trained === tested);
  }

  function draw() {
    const matrix = STUDY.matrices[menus.map((menu) => menu.value).join("/")];
    readout.textContent = "Point at a cell, or tap it.";
    table.replaceChildren();
    const head = add(table, "tr");
    add(head, "th", { textContent: "trained on ↓  tested on →" });
    STUDY.tested.forEach((name) => add(add(head, "th", { scope: "col" }), "span", { textContent: name }));
    STUDY.trained.forEach((trained, i) => {
      const row = add(table, "tr");
      add(row, "th", { textContent: trained, scope: "row" });
      if (matrix[i]) matrix[i].forEach((values, j) => drawCell(row, trained, STUDY.tested[j], values));
      else add(row, "td", { textContent: "this algorithm needs paired rows", colSpan: STUDY.tested.length, className: "absent" });
    });
  }
  draw();
})();
