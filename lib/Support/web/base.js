// What every page shares: its data, the building of elements, the theme and a sortable table.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

const byId = (id) => document.getElementById(id);

/**
 * Makes an element. Strings among `children` become text, never markup. An attribute named
 * "on..." is a listener, and whatever is null or false is left out.
 */
function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child != null && child !== false) node.append(child);
  return node;
}

const wholeNumbers = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const grouped = (number) => wholeNumbers.format(number);

function percent(fraction) {
  return fraction > 0 && fraction < 0.0005 ? "<0.1%" : `${(100 * fraction).toFixed(1)}%`;
}

/** A label, and a bar that fills `fraction` of its track. */
function meter(label, fraction) {
  const fill = element("span", { class: "fill", style: `width:${100 * Math.min(fraction, 1)}%` });
  return element("span", { class: "meter" },
    element("span", {}, label), element("span", { class: "track" }, fill));
}

/** Makes `button` switch between light and dark. Until then the system's choice holds. */
function setUpThemeButton(button) {
  const root = document.documentElement;
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : systemIsDark.matches);
  const label = () => (button.textContent = isDark() ? "Light" : "Dark");
  button.addEventListener("click", () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    label();
  });
  systemIsDark.addEventListener("change", label);
  label();
}

/** The item that an arrow key, Home or End leads to from `current`, or undefined. */
function itemForKey(event, items, current, [back, forward]) {
  if (event.altKey || event.ctrlKey || event.metaKey) return undefined;
  const at = items.indexOf(current);
  return items[{ [back]: at - 1, [forward]: at + 1, Home: 0, End: items.length - 1 }[event.key]];
}

/**
 * A table that sorts by the title that is clicked: one way, the other, then as given. It builds
 * rows a page at a time, so that any number of them stays quick.
 *
 * A column is {title, value(row), cell(row, sorted)?, numeric?, left?, hint?}. `value` is what
 * sorts, and shows if there is no `cell`. A numeric column sorts greatest first, and is aligned
 * right unless `left`. With `onSelect(row)`, a click or the arrow keys choose a row.
 */
class SortableTable {
  constructor(container, { label, columns, rows = [], onSelect = null, pageSize = 200 }) {
    Object.assign(this, { container, columns, onSelect, pageSize, order: null, selected: null });
    this.headers = columns.map((column, index) =>
      element("th", { scope: "col", class: this.alignment(column) },
        element("button", { title: column.hint, onclick: () => this.cycleOrder(index) },
          column.title)));
    this.body = element("tbody", { onkeydown: (event) => this.followKey(event) });
    this.earlier = element("button", { class: "earlier", onclick: () => this.addEarlierPage() });
    this.more = element("button", { class: "more", onclick: () => this.addPage() });
    container.classList.add("scroller");
    container.replaceChildren(
      this.earlier,
      element("table", { "aria-label": label },
        element("thead", {}, element("tr", {}, this.headers)), this.body),
      this.more);
    this.setRows(rows);
  }

  setRows(rows) {
    this.rows = rows;
    this.draw();
  }

  /** Marks `row` as the chosen one and scrolls the table to it, without calling `onSelect`. */
  select(row) {
    this.selected = row;
    const at = this.sorted.indexOf(row);
    if (at >= 0 && !this.lineOf(at)) this.startAt(Math.max(0, at - Math.floor(this.pageSize / 2)));
    this.mark();
    if (at >= 0) this.reveal(this.lineOf(at));
  }

  /** The element of a position in the order, if it is built. */
  lineOf(at) {
    return this.body.rows[at - this.start];
  }

  alignment(column) {
    return column.numeric && !column.left ? "numeric" : null;
  }

  cycleOrder(index) {
    const first = this.columns[index].numeric ? -1 : 1;
    if (this.order?.index !== index) this.order = { index, sign: first };
    else this.order = this.order.sign === first ? { index, sign: -first } : null;
    this.draw();
  }

  draw() {
    this.sorted = this.rows;
    for (const header of this.headers) header.removeAttribute("aria-sort");
    if (this.order) {
      const { index, sign } = this.order;
      const { value, numeric } = this.columns[index];
      const compare = numeric ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
      // What is unknown comes last either way.
      this.sorted = this.rows.map((row) => [value(row), row])
        .sort(([a], [b]) => (a == null || b == null ? (a == null) - (b == null) : sign * compare(a, b)))
        .map(([, row]) => row);
      this.headers[index].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    }
    this.startAt(0);
  }

  startAt(start) {
    this.start = start;
    this.body.replaceChildren();
    this.addPage();
  }

  addPage() {
    const end = this.start + this.body.rows.length;
    this.body.append(...this.sorted.slice(end, end + this.pageSize).map((row) => this.buildRow(row)));
    this.mark();
  }

  addEarlierPage() {
    const end = this.start;
    this.start = Math.max(0, end - this.pageSize);
    this.body.prepend(...this.sorted.slice(this.start, end).map((row) => this.buildRow(row)));
    this.mark();
  }

  buildRow(row) {
    const cells = this.columns.map((column) => {
      const content = column.cell ? column.cell(row, this.order !== null) : column.value(row);
      const title = typeof content === "string" && content.length > 30 ? content : null;
      return element("td", { class: this.alignment(column), title }, content);
    });
    return element("tr", this.onSelect ? { onclick: () => this.choose(row) } : {}, cells);
  }

  /** One row is a stop for the Tab key; the arrow keys reach the others. */
  mark() {
    const later = this.sorted.length - this.start - this.body.rows.length;
    this.earlier.textContent = `Show earlier (${grouped(this.start)} left)`;
    this.earlier.hidden = this.start === 0;
    this.more.textContent = `Show more (${grouped(later)} left)`;
    this.more.hidden = later === 0;
    if (!this.onSelect) return;
    const at = this.sorted.indexOf(this.selected) - this.start;
    const stop = at >= 0 && at < this.body.rows.length ? at : 0;
    [...this.body.rows].forEach((line, index) => {
      line.tabIndex = index === stop ? 0 : -1;
      line.setAttribute("aria-current", index === at);
    });
  }

  /** Unlike scrollIntoView, this leaves the page itself where it is. */
  reveal(line) {
    const scroller = this.container;
    const box = scroller.getBoundingClientRect();
    const { top, bottom } = line.getBoundingClientRect();
    const ceiling = box.top + this.headers[0].offsetHeight;
    if (top < ceiling) scroller.scrollTop -= ceiling - top;
    else if (bottom > box.bottom) scroller.scrollTop += bottom - box.bottom;
  }

  choose(row) {
    this.select(row);
    this.onSelect(row);
  }

  followKey(event) {
    if (!this.onSelect || event.target.tagName !== "TR") return;
    const current = this.sorted[this.start + event.target.sectionRowIndex];
    const row = ["Enter", " "].includes(event.key)
      ? current
      : itemForKey(event, this.sorted, current, ["ArrowUp", "ArrowDown"]);
    if (row === undefined) return;
    event.preventDefault();
    this.choose(row);
    this.lineOf(this.sorted.indexOf(row)).focus();
  }
}
