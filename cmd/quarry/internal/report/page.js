"use strict";
// The page is complete without this script, which only adds the controls. Data reaches the page as text, never as markup.

const dataOf = (parent) => JSON.parse(parent.querySelector("script")?.textContent ?? "null");

function element(parent, tag, text = "", className = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  child.className = className;
  return child;
}

function enableStepping(plot, steps) {
  const controls = plot.querySelector(".stepper");
  const [play, slider, label] = controls.children;
  const dots = plot.querySelectorAll(".dots use");
  const centres = plot.querySelectorAll(".centres g");
  let timer = null;
  const show = (index) => {
    const step = steps[index];
    slider.value = index;
    label.value = step.label;
    step.groups.forEach((group, i) => {
      dots[i].setAttribute("class", `c${group % 7}`);
      dots[i].setAttribute("href", `#m${group % 4}`);
    });
    step.centres.forEach(([x, y], i) => (centres[i].style.translate = `${x}px ${y}px`));
  };
  const stop = () => {
    clearInterval(timer);
    timer = null;
    play.textContent = "Play";
  };
  const advance = () => (slider.valueAsNumber < steps.length - 1 ? show(slider.valueAsNumber + 1) : stop());
  play.onclick = () => {
    if (timer !== null) return stop();
    show(slider.valueAsNumber === steps.length - 1 ? 0 : slider.valueAsNumber);
    play.textContent = "Pause";
    timer = setInterval(advance, 600);
  };
  slider.oninput = () => {
    stop();
    show(slider.valueAsNumber);
  };
  slider.max = steps.length - 1;
  show(steps.length - 1);
  controls.hidden = false;
}

function enableSorting(table, rows) {
  const headings = [...table.tHead.rows[0].cells];
  const words = new Intl.Collator(undefined, { numeric: true });
  headings.forEach((heading, column) => {
    const numeric = heading.classList.contains("number");
    const key = (row) => Number(row.cells[column].dataset.key) || 0;
    const text = (row) => row.cells[column].textContent;
    const compare = (a, b) => (numeric ? key(a) - key(b) : words.compare(text(a), text(b)));
    heading.firstChild.onclick = () => {
      const falling = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", falling ? "descending" : "ascending");
      table.tBodies[0].append(...[...rows].sort((a, b) => (falling ? compare(b, a) : compare(a, b))));
    };
  });
}

function enableFiltering(controls, rows) {
  const [search, least] = controls.querySelectorAll("input");
  const column = controls.querySelector("select");
  column.parentNode.hidden = column.length === 0;
  controls.oninput = () => {
    const wanted = search.value.toLowerCase().split(/\s+/);
    for (const row of rows) {
      const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
      const tooSmall = least.value !== "" && !(Number(row.cells[column.value].dataset.key) >= least.valueAsNumber);
      row.hidden = tooSmall || !wanted.every((word) => text.includes(word));
    }
    controls.querySelector("output").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
  };
  controls.hidden = false;
}

// drawBox draws the first two axes as a grid, once for each combination of the others.
function drawBox(parent, box) {
  parent.replaceChildren();
  const [down, across, ...others] = box.members;
  const axes = box.axes.map((axis, i) => {
    const shown = box.members[i].length;
    return shown < box.sizes[i] ? `${axis} (${shown} of ${box.sizes[i]})` : axis;
  });
  const layers = others.reduce((names, members) => names.flatMap((name) => members.map((member) => [...name, member])), [[]]);
  const each = others.length > 0 ? `, and a grid for each ${axes.slice(2).join(" and ")}` : "";
  element(parent, "p", `The chosen row: ${axes[0]} down, ${axes[1]} across${each}. A filled cell is in the data.`, "caption");
  layers.forEach((layer, l) => {
    const grid = element(parent, "table", "", "heatmap dense");
    element(grid, "caption", layer.join(" · "));
    const top = element(element(grid, "thead"), "tr");
    element(top, "th", "", "corner");
    across.forEach((name) => element(element(top, "th"), "span", name));
    const body = element(grid, "tbody");
    down.forEach((name, i) => {
      const row = element(body, "tr");
      element(row, "th", l === 0 ? name : "");
      across.forEach((_, j) => {
        const filled = box.filled[(i * across.length + j) * layers.length + l] === "1";
        element(row, "td", "", filled ? "s9" : "s0").title = [name, across[j], ...layer].join(" · ");
      });
    });
  });
}

function enableChoosing(parent, rows, boxes) {
  boxes.forEach((box, i) => {
    rows[i].tabIndex = 0;
    rows[i].onclick = rows[i].onfocus = () => {
      rows.forEach((row) => row.setAttribute("aria-selected", row === rows[i]));
      drawBox(parent, box);
    };
  });
  rows[0].onclick();
}

for (const plot of document.querySelectorAll(".plot")) {
  const steps = dataOf(plot);
  if (steps) enableStepping(plot, steps);
}
for (const listing of document.querySelectorAll(".listing")) {
  const table = listing.querySelector("table");
  const rows = [...table.tBodies[0].rows];
  const controls = listing.querySelector(".controls");
  const boxes = dataOf(listing);
  enableSorting(table, rows);
  if (controls) enableFiltering(controls, rows);
  if (boxes) enableChoosing(listing.querySelector(".box"), rows, boxes);
}
