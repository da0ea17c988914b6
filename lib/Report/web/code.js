// The code pane: a kernel in each of its languages, with the scopes' shares in the margin.

const PROBE_CODE = -2;

/** A line is {number, text, scopes, first}. Its margin gives the scopes' share if `first`. */
function tieLines(lines, scopes, lineOf) {
  const owners = Map.groupBy(scopes.filter(lineOf), lineOf);
  return lines.map(([number, text]) => ({ number, text, scopes: owners.get(number) ?? [], first: true }));
}

function originListing(profile, kernel, chosen) {
  const files = new Map(profile.files);
  const file = [chosen, ...kernel.byId].find((scope) => files.has(scope?.file))?.file;
  if (file === undefined) return null;
  const scopes = kernel.byId.filter((scope) => scope.file === file);
  const named = new Set(scopes.map((scope) => scope.line));
  const lines = new Map(files.get(file).filter(([number]) =>
    [-2, -1, 0, 1, 2].some((offset) => named.has(number + offset))));
  for (const number of named) if (number && !lines.has(number)) lines.set(number, "");
  return {
    name: file.endsWith(".py") ? "Python" : "Source",
    title: file + (files.get(file).length ? "" : " (could not be read)"),
    marksGaps: true,
    lines: () => tieLines([...lines].sort((a, b) => a[0] - b[0]), scopes, (scope) => scope.line),
  };
}

function inputListing(profile, kernel) {
  return profile.input.length === 0 ? null : {
    name: "MLIR",
    title: profile.inputPath,
    lines: () => tieLines(profile.input.map((text, at) => [at + 1, text]), kernel.byId,
      (scope) => scope.inputLine),
  };
}

/** A scope's cycles are known only as a whole, so its first line carries them. */
function generatedListing(name, code, kernel, withProbes) {
  const lines = () => {
    const seen = new Set();
    return code.filter(([, , owner]) => withProbes || owner !== PROBE_CODE).map(([number, text, owner]) => {
      const first = !seen.has(owner);
      seen.add(owner);
      return { number, text, first, scopes: owner < 0 ? [] : [kernel.byId[owner]] };
    });
  };
  return code?.length ? { name, title: "", hasProbes: true, lines } : null;
}

class CodePane {
  /** Of a longer listing, only this many lines round the chosen scope are built. */
  static mostLines = 2000;

  constructor(onSelect) {
    Object.assign(this, { onSelect, language: "mlir" });
    byId("probes").addEventListener("change", () => this.draw(this.state));
    this.buttons = new Map(["origin", "mlir", "cuda", "ptx"].map((language) => {
      const onclick = () => {
        this.language = language;
        this.draw(this.state);
      };
      return [language, element("button", { onclick })];
    }));
    byId("languages").append(...this.buttons.values());
  }

  /** With `stay`, the pane doesn't scroll to the chosen scope. */
  draw(state, stay = false) {
    this.state = state;
    const { profile, kernel, scope } = state;
    const withProbes = byId("probes").checked;
    const listings = {
      mlir: inputListing(profile, kernel),
      cuda: generatedListing("CUDA", kernel.cuda, kernel, withProbes),
      origin: originListing(profile, kernel, scope),
      ptx: generatedListing("PTX", kernel.ptx, kernel, withProbes),
    };
    const listing = listings[this.language] ?? Object.values(listings).find(Boolean);
    for (const [language, button] of this.buttons) {
      button.hidden = !listings[language];
      button.textContent = listings[language]?.name ?? "";
      button.setAttribute("aria-pressed", listings[language] === listing);
    }
    byId("code-title").textContent = listing?.title ?? "";
    byId("probes-label").hidden = !listing?.hasProbes;
    if (listing) this.drawLines(listing, stay);
    else byId("code").replaceChildren(element("p", {}, "The profile holds no code for this kernel."));
  }

  drawLines(listing, stay) {
    const { kernel, scope } = this.state;
    const chosen = new Set([scope]);
    for (const other of kernel.byId) if (chosen.has(kernel.byId[other.parent])) chosen.add(other);
    const isChosen = (line) => line.scopes.some((owner) => chosen.has(owner));

    const lines = listing.lines();
    const target = lines.findIndex(isChosen);
    const most = CodePane.mostLines;
    if (!stay) this.start = Math.max(0, Math.min(target - most / 2, lines.length - most));
    const shown = lines.slice(this.start, this.start + most);
    const note = (text) => element("div", { class: "line" }, `${" ".repeat(12)}⋮ ${text}`);
    const nodes = shown.flatMap((line, at) => [
      listing.marksGaps && at > 0 && line.number !== shown[at - 1].number + 1 && note(""),
      this.buildLine(line, isChosen(line)),
    ]);
    const after = lines.length - this.start - shown.length;

    const pane = byId("code");
    pane.replaceChildren(element("div", { class: "lines" },
      this.start > 0 && note(`${grouped(this.start)} earlier lines`), nodes,
      after > 0 && note(`${grouped(after)} more lines`)));
    if (target < 0 && scope?.id !== undefined)
      byId("code-title").textContent = `No line of its own here. ${listing.title}`;
    if (!stay) pane.scrollTo(0, (pane.querySelector(".chosen")?.offsetTop ?? 0) - pane.clientHeight / 3);
  }

  buildLine({ number, text, scopes, first }, isChosen) {
    const { kernel, view } = this.state;
    const owner = costliest(scopes, view);
    const shares = first ? scopes.map((scope) => shareOf(kernel, scope, view, "self")) : [];
    const share = shares.reduce((sum, part) => sum + part, 0);
    const label = shares.length === 0 ? "" : shares.includes(null) ? "?" : percent(share);
    return element("div", {
      class: `line ${owner ? `owned ${owner.group}` : ""} ${isChosen ? "chosen" : ""}`,
      title: scopes.slice(0, 12).map((scope) => scope.name).join("\n") || null,
      // A drag that selects text is no choice of a scope.
      onclick: () => owner && getSelection().isCollapsed && this.onSelect(owner),
    },
    element("span", { class: "margin" },
      element("span", { class: "share", style: share > 0 && `--heat:${Math.sqrt(share)}` }, label),
      element("span", { class: "number" }, number)),
    text);
  }
}
