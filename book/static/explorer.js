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
    const menu = add(add(controls, "label", { textContent: `${name} ` }), "select", { name, onchange: choose });
    menu.autocomplete = "off"; // or the browser restores a choice behind the matrix's back
    values.forEach((value) => add(menu, "option", { textContent: value }));
    return menu;
  });
  const readout = add(root, "p", { className: "readout", role: "status" });
  const table = add(add(root, "div", { className: "matrix" }), "table", { role: "grid", onkeydown: move });
  table.ariaLabel = "Accuracy: a row for each training set, a column for each test set";

  // The address holds the choices, so that Back, reload and a shared link all show the same numbers.
  function choose() {
    history.replaceState(null, "", `?${new URLSearchParams(menus.map((menu) => [menu.name, menu.value]))}`);
    draw();
  }

  function restore() {
    const given = new URLSearchParams(location.search);
    for (const menu of menus) {
      const value = given.get(menu.name);
      menu.value = STUDY.choices[menu.name].map(String).includes(value) ? value : first[menu.name];
    }
    draw();
  }

  function move(event) {
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!step || event.altKey || event.metaKey) return; // with those, an arrow is Back or Forward
    event.preventDefault();
    const rows = [...table.rows].filter((row) => row.querySelector("td[title]"));
    const cell = event.target;
    rows[rows.indexOf(cell.parentElement) + step[0]]?.cells[cell.cellIndex + step[1]]?.focus();
  }

  function makeTabStop(cell) {
    table.querySelectorAll("td[tabindex='0']").forEach((other) => (other.tabIndex = -1));
    if (cell) cell.tabIndex = 0;
  }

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
    const cell = add(row, "td", { textContent: Math.round(accuracy), title, tabIndex: -1, onmouseenter: tell });
    cell.onfocus = () => {
      makeTabStop(cell);
      tell();
    };
    cell.style.background = colour(accuracy / 100, chance);
    cell.classList.toggle("home", trained === tested);
  }

  function draw() {
    const matrix = STUDY.matrices[menus.map((menu) => menu.value).join("/")];
    readout.textContent = "Point at a cell, tap it, or reach it with Tab and the arrow keys.";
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
    makeTabStop(table.querySelector("td[title]"));
  }
  restore();
  addEventListener("popstate", restore);
})();
