"use strict";

// The classes: each is a <tbody>, with a row of scores and a row of mistakes.
const table = document.querySelector("#classes table");
const headings = [...table.tHead.rows[0].cells];
const classes = [...table.tBodies];
const search = document.querySelector("#classes input");
const alphabet = new Intl.Collator(undefined, { numeric: true });
const cellText = (body, column) => body.rows[0].cells[column].textContent;

headings.forEach((heading, column) => {
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const value = (body) => parseFloat(cellText(body, column).replaceAll(",", ""));
    const byName = (a, b) => sign * alphabet.compare(cellText(a, 0), cellText(b, 0));
    const byValue = (a, b) => isNaN(value(a)) - isNaN(value(b)) || sign * (value(a) - value(b)); // no score: last
    table.append(...classes.sort(column ? byValue : byName));
  });
});

function toggle(body, open) {
  body.querySelector("button").ariaExpanded = body.classList.toggle("open", open);
}

for (const body of classes) body.rows[0].addEventListener("click", () => toggle(body));

// Case, accents and what stands between words make no difference.
const plain = (text) => text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "");

function filter() {
  const words = plain(search.value).split(/[\s_\-/.]+/);
  const wanted = (body) => words.every((word) => plain(cellText(body, 0)).includes(word));
  const found = classes.filter((body) => !body.classList.toggle("unwanted", !wanted(body)));
  document.querySelector("#classes output").value = search.value ? `${found.length} of ${classes.length}` : "";
}

search?.addEventListener("input", filter);

// Links are followed here, since in a notebook's frame "#name" would load the notebook's own address.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link) return;
  event.preventDefault();
  const target = document.querySelector(link.getAttribute("href"));
  if (target.matches(".unwanted")) {
    search.value = "";
    filter();
  }
  if (classes.includes(target)) {
    toggle(target, true);
    target.querySelector("button").focus({ preventScroll: true });
  }
  target.scrollIntoView();
});

// The matrix is one stop for Tab. The arrows pass over its empty cells.
const grid = document.querySelector(".grid");
const cells = [...grid.querySelectorAll(".cell")];
const namesOf = (cell) => [cell.parentNode.cells[0], grid.rows[0].cells[cell.cellIndex]];
if (cells.length) cells[0].tabIndex = 0;

function describe({ target: cell }) {
  if (!cell.matches(".cell")) return;
  for (const name of grid.querySelectorAll(".lit")) name.classList.remove("lit");
  for (const name of namesOf(cell)) name.classList.add("lit");
  const [label, answer] = namesOf(cell).map((name) => name.textContent);
  document.querySelector("#matrix output").value =
    `Labelled: ${label}\nAnswered: ${answer}\nTexts: ${cell.textContent} (${cell.dataset.share} of this label)`;
}

for (const type of ["pointermove", "focusin"]) grid.addEventListener(type, describe);

grid.addEventListener("keydown", (event) => {
  const cell = event.target;
  if (!cell.matches(".cell")) return;
  if (event.key === "Enter") {
    event.preventDefault();
    namesOf(cell)[0].querySelector("a")?.click();
  }
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const line = /Up|Down/.test(event.key) ? cells.toSorted((a, b) => a.cellIndex - b.cellIndex) : cells;
  const next = line[line.indexOf(cell) + step] ?? cell;
  for (const other of cells) other.tabIndex = other === next ? 0 : -1;
  // Or the cell may be scrolled to just under the names, which stay in place.
  const corner = grid.rows[0].cells[0];
  grid.parentNode.style.scrollPadding = `${corner.offsetHeight}px 0 0 ${corner.offsetWidth}px`;
  next.focus({ preventScroll: true });
  next.scrollIntoView({ block: "nearest", inline: "nearest" });
});
