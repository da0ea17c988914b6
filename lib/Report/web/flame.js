// The flame graph: a row for each level of scopes, each as wide as its share of the cycles.

class FlameGraph {
  static rowHeight = 27;
  /** Narrower boxes could be neither seen nor hit. The table lists their scopes. */
  static leastShare = 0.001;

  constructor(container, onSelect) {
    Object.assign(this, { container, onSelect, boxes: new Map() });
    container.addEventListener("keydown", (event) => this.followKey(event));
  }

  draw(kernel, view) {
    this.kernel = kernel;
    this.boxes.clear();
    const total = kernel[view].cycles || 1;
    // Where the next child of each scope starts.
    const starts = new Map([[undefined, 0]]);
    let levels = 1;
    for (const scope of kernel.rows) {
      const parent = kernel.byId[scope.parent];
      const start = starts.get(parent);
      const width = (scope[view].cycles ?? 0) / total;
      starts.set(scope, start).set(parent, start + width);
      if (width < FlameGraph.leastShare) continue;
      levels = Math.max(levels, scope.depth + 1);
      const label = `${scope.name} ${shareText(scope, shareOf(kernel, scope, view))}`;
      this.boxes.set(scope, element("button", {
        class: scope.group, title: label, "aria-label": label, onclick: () => this.onSelect(scope),
        style: `left:${100 * start}%;width:${100 * width}%;top:${scope.depth * FlameGraph.rowHeight}px`,
      }, width >= 0.035 && label));
    }
    this.container.style.height = `${levels * FlameGraph.rowHeight}px`;
    this.container.replaceChildren(...this.boxes.values());
    if (this.boxes.size === 0) this.container.append("No scope's cycles are known in this view.");
  }

  /** One box is a stop for the Tab key; the arrow keys reach the others. */
  select(chosen) {
    const stop = this.boxes.has(chosen) ? chosen : this.boxes.keys().next().value;
    for (const [scope, box] of this.boxes) {
      box.tabIndex = scope === stop ? 0 : -1;
      box.setAttribute("aria-current", scope === chosen);
    }
  }

  followKey(event) {
    const drawn = [...this.boxes.keys()];
    const current = drawn.find((scope) => this.boxes.get(scope) === event.target);
    if (!current) return;
    const level = drawn.filter((scope) => scope.depth === current.depth);
    const next = {
      ArrowUp: this.kernel.byId[current.parent],
      ArrowDown: current.children.find((child) => this.boxes.has(child)),
    }[event.key] ?? itemForKey(event, level, current, ["ArrowLeft", "ArrowRight"]);
    if (!next) return;
    event.preventDefault();
    this.onSelect(next);
    this.boxes.get(next).focus();
  }
}
