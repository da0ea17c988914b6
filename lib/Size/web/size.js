// The page of `opclock size`. A name, an architecture, a file and a group narrow the kernels.

function sizeText(bytes) {
  if (bytes < 1023.5) return `${bytes.toFixed(0)} B`;
  for (const unit of ["KiB", "MiB"]) if ((bytes /= 1024) < 1023.95) return `${bytes.toFixed(1)} ${unit}`;
  return `${(bytes / 1024).toFixed(2)} GiB`;
}

const sum = (rows, value) => rows.reduce((total, row) => total + value(row), 0);
const fileName = (file) => file.name.slice(data.folder.length);
const nameOf = (kernel) => data.names[kernel.name];

const textColumn = (title, value) => ({ title, value });
const countColumn = (title, value) => ({
  title, value, numeric: true, cell: (row) => (value(row) == null ? "-" : grouped(value(row))),
});
const sizeColumn = (title, value, hint) => ({
  title, value, hint, numeric: true,
  cell: (row) => element("span", { title: `${grouped(value(row))} bytes` }, sizeText(value(row))),
});
const sizeAndShare = (whole) => [
  sizeColumn("Size", (row) => row.bytes),
  {
    title: "Share", numeric: true, left: true, value: (row) => row.bytes,
    cell: (row) => meter(percent(row.bytes / (whole() || 1)), row.bytes / (whole() || 1)),
  },
];
const storedHint = "What the images take in the binary, compressed or not";

function showOverview() {
  const kinds = { machine: "Machine code", ptx: "PTX", other: "Other IR" };
  new SortableTable(byId("images"), {
    label: "Whole images",
    rows: Object.entries(data.images).filter(([, images]) => images.count > 0),
    columns: [
      textColumn("Kind", ([kind]) => kinds[kind]),
      countColumn("Images", ([, images]) => images.count),
      sizeColumn("Unpacked", ([, images]) => images.bytes, "With their data and symbols"),
      sizeColumn("Stored", ([, images]) => images.stored_bytes, storedHint),
    ],
  });
  for (const [id, title, name] of [["archs", "Arch", (arch) => arch.name], ["files", "File", fileName]]) {
    new SortableTable(byId(id), {
      label: title,
      rows: data[id],
      columns: [
        textColumn(title, name),
        countColumn("Kernels", (part) => part.count),
        ...sizeAndShare(() => data.total_bytes),
        sizeColumn("PTX", (part) => part.images.ptx.bytes),
        sizeColumn("Stored", (part) => sum(Object.values(part.images), (kind) => kind.stored_bytes), storedHint),
      ],
    });
  }
}

function groupsOf(kernels) {
  const groups = data.groups.map(({ name }, index) => ({ index, name, count: 0, bytes: 0 }));
  for (const kernel of kernels) {
    const group = groups[nameOf(kernel).group];
    group.count += 1;
    group.bytes += kernel.bytes;
  }
  return groups.filter((group) => group.count > 0).sort((a, b) => b.bytes - a.bytes);
}

function selectKernels() {
  const text = byId("search").value.toLowerCase();
  const matches = data.names.map((name) => !text || name.text.toLowerCase().includes(text));
  // The first option of each list is "all".
  const [arch, file] = ["arch", "file"].map((id) => byId(id).selectedIndex - 1);
  return data.kernels.filter((kernel) =>
    matches[kernel.name] && (arch < 0 || kernel.arch === arch) && (file < 0 || kernel.file === file));
}

function showKernels() {
  let selected = [];
  let selectedBytes = 0;

  const groups = new SortableTable(byId("groups"), {
    label: "Groups",
    onSelect: showGroup,
    columns: [
      countColumn("Kernels", (group) => group.count),
      ...sizeAndShare(() => selectedBytes),
      sizeColumn("Mean", (group) => group.bytes / group.count),
      textColumn("Name", (group) => group.name),
    ],
  });
  const kernels = new SortableTable(byId("kernels"), {
    label: "Kernels",
    onSelect: showFullName,
    columns: [
      ...sizeAndShare(() => selectedBytes),
      countColumn("Registers", (kernel) => kernel.registers),
      countColumn("Copies", (kernel) => kernel.copies),
      textColumn("Arch", (kernel) => data.archs[kernel.arch].name),
      textColumn("File", (kernel) => fileName(data.files[kernel.file])),
      { ...textColumn("Name", (kernel) => nameOf(kernel).text), cell: (kernel) => nameOf(kernel).text.slice(0, 400) },
    ],
  });

  function showFullName(kernel) {
    byId("full-name").hidden = !kernel;
    byId("full-name").textContent = kernel ? nameOf(kernel).text : "";
  }

  function showGroup(group) {
    byId("kernels-title").textContent = group ? `Kernels of ${group.name}` : "Kernels";
    byId("all-groups").hidden = !group;
    kernels.select(null);
    kernels.setRows(group ? selected.filter((kernel) => nameOf(kernel).group === group.index) : selected);
    showFullName(null);
  }

  function update() {
    selected = selectKernels();
    selectedBytes = sum(selected, (kernel) => kernel.bytes);
    byId("selected").textContent =
      `${grouped(selected.length)} of ${grouped(data.kernel_count)} kernels, ${sizeText(selectedBytes)}`;
    groups.setRows(groupsOf(selected));
    showGroup(null);
  }

  const lists = {
    arch: ["All architectures", ...data.archs.map((arch) => arch.name)],
    file: ["All files", ...data.files.map(fileName)],
  };
  for (const [id, labels] of Object.entries(lists))
    for (const label of labels) byId(id).append(element("option", {}, label));
  for (const id of ["search", "arch", "file"]) byId(id).addEventListener("input", update);
  byId("all-groups").addEventListener("click", update);
  update();
}

setUpThemeButton(byId("theme"));
byId("title").textContent = data.title;
byId("headline").textContent = data.headline;
byId("remarks").textContent = data.remarks.join(" ");
byId("main").hidden = data.files.length === 0;
showOverview();
showKernels();
