// Draws a study's generalisation matrix. The build lists the studies in STUDIES, and writes a script with each one's data.
(() => {
  const root = document.getElementById("explorer");
  const add = (parent, tag, properties = {}) => parent.appendChild(Object.assign(document.createElement(tag), properties));
  const controls = add(root, "div", { className: "controls" });
  const menus = {};
  for (const name of ["study", "algorithm", "layer", "protocol"]) {
    menus[name] = add(add(controls, "label", { textContent: `${name} ` }), "select", { name, onchange: choose });
    menus[name].autocomplete = "off"; // or the browser restores a choice behind the matrix's back
  }
  const notice = add(root, "p", { className: "notice", role: "alert" });
  const table = add(add(root, "div", { className: "matrix" }), "table", { role: "grid", onkeydown: move });
  table.ariaLabel = "Accuracy: a row for each training set, a column for each test set";
  const readout = add(root, "p", { className: "readout", role: "status" });
  let study;
  let chosenCell = {};

  // The address holds the choices and the cell, so that Back, reload and a shared link all show the same numbers.
  function remember() {
    const choices = Object.values(menus).map((menu) => [menu.name, menu.value]);
    history.replaceState(null, "", `?${new URLSearchParams([...choices, ...Object.entries(chosenCell)])}`);
  }

  async function choose(event) {
    const wanted = Object.fromEntries(Object.values(menus).map((menu) => [menu.name, menu.value]));
    const place = menus.layer.selectedIndex; // another model has other layers, at the same depths
    if (event.target === menus.study) wanted.layer = (await load(wanted.study)).choices.layer[place];
    await show({ ...wanted, ...chosenCell });
    notice.textContent = "";
    remember();
  }

  async function load(name) {
    const src = `../_static/explorer/${STUDIES.names.indexOf(name)}.js`;
    if (!STUDIES.loaded[name]) await new Promise((onload) => add(root, "script", { src, onload }));
    return STUDIES.loaded[name];
  }

  async function show(wanted) {
    const unknown = [];
    const offer = (name, values, usual) => {
      const known = values.map(String);
      if (wanted[name] && !known.includes(String(wanted[name]))) unknown.push(`${name} “${wanted[name]}”`);
      menus[name].replaceChildren(...known.map((value) => new Option(value)));
      menus[name].value = [wanted[name], usual, known[0]].map(String).find((value) => known.includes(value));
    };
    offer("study", STUDIES.names, STUDIES.own);
    study = STUDIES.loaded[menus.study.value] ?? (await load(menus.study.value));
    const { algorithm, layer, protocol } = study.choices;
    offer("algorithm", algorithm, "dim");
    offer("layer", layer, layer[Math.floor(layer.length / 2)]);
    offer("protocol", protocol, "strict");
    const { trained, tested } = wanted;
    const isCell = study.trained.includes(trained) && study.tested.includes(tested);
    if ((trained || tested) && !isCell) unknown.push(`cell “${trained} → ${tested}”`);
    chosenCell = isCell ? { trained, tested } : {};
    notice.textContent = unknown.length ? `There is no ${unknown.join(", and no ")}, so the usual choice is shown.` : "";
    draw();
  }

  const restore = () => show(Object.fromEntries(new URLSearchParams(location.search)));

  function move(event) {
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!step || event.altKey || event.metaKey) return; // with those, an arrow is Back or Forward
    event.preventDefault();
    const rows = [...table.rows].filter((row) => row.querySelector("td[title]"));
    const cell = event.target;
    rows[rows.indexOf(cell.parentElement) + step[0]]?.cells[cell.cellIndex + step[1]]?.focus();
  }

  function markChosen(cell) {
    table.querySelectorAll("td[tabindex='0']").forEach((other) => Object.assign(other, { tabIndex: -1, ariaSelected: null }));
    Object.assign(cell, { tabIndex: 0, ariaSelected: "true" });
  }

  // Blue above chance and red below, never so dark that black digits are lost.
  function colour(accuracy, chance) {
    if (chance === undefined) return "#eee";
    const lead = (accuracy - chance) / ((accuracy > chance ? 1 - chance : chance) || 1);
    return `hsl(${lead > 0 ? 205 : 15} 75% ${100 - 42 * Math.abs(lead)}%)`;
  }

  function drawCell(row, trained, tested, thousandths) {
    const [accuracy, low, high] = thousandths.map((value) => (value / 10).toFixed(1));
    const chance = study.chance[tested];
    const title =
      `${trained} → ${tested}: accuracy ${accuracy}% (${low} to ${high}), n = ${study.n[tested]}` +
      (chance === undefined ? "" : `; chance ${(100 * chance).toFixed(1)}%`);
    const tell = () => (readout.textContent = title);
    const cell = add(row, "td", { textContent: Math.round(accuracy), title, tabIndex: -1, onmouseenter: tell });
    cell.onfocus = () => {
      markChosen(cell);
      tell();
      chosenCell = { trained, tested };
      remember();
    };
    if (chosenCell.trained === trained && chosenCell.tested === tested) {
      markChosen(cell);
      tell();
    }
    cell.style.background = colour(accuracy / 100, chance);
    cell.classList.toggle("home", trained === tested);
  }

  function draw() {
    const matrix = study.matrices[[menus.algorithm.value, menus.layer.value, menus.protocol.value].join("/")];
    readout.textContent = `${study.model}. Point at a cell, tap it, or reach it with Tab and the arrow keys.`;
    table.replaceChildren();
    const head = add(table, "tr");
    add(head, "th", { textContent: "trained on ↓  tested on →" });
    study.tested.forEach((name) => add(add(head, "th", { scope: "col" }), "span", { textContent: name }));
    study.trained.forEach((trained, i) => {
      const row = add(table, "tr");
      add(row, "th", { textContent: trained, scope: "row" });
      if (matrix[i]) matrix[i].forEach((values, j) => drawCell(row, trained, study.tested[j], values));
      else add(row, "td", { textContent: "this algorithm needs paired rows", colSpan: study.tested.length, className: "absent" });
    });
    const first = table.querySelector("td[title]");
    if (first && !table.querySelector("td[tabindex='0']")) first.tabIndex = 0;
  }
  restore();
  addEventListener("popstate", restore);
})();
