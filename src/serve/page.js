// File names are inserted only through textContent and attributes, so they are never parsed as HTML.

const getElement = (id) => document.getElementById(id);
const grid = getElement("grid");
const viewer = getElement("viewer");
const methodSelect = getElement("method");
const filterInput = getElement("filter");
const hideCheckbox = getElement("hide");

// Describes the results on screen. A pending or failed request does not modify it.
const state = {
  collection: null,
  query: null, // { example, name, checksum, thumbnail }; null while browsing
  method: null, // the name of the method that produced the last ranking
  marks: new Map(), // image index → whether it is relevant
  appliedMarks: [], // the marks that produced the ranking
  clearedMarks: [], // the marks that "Undo clear" restores
  hideMarked: false,
  results: [],
  page: 0,
  pages: 1,
};

const listMarks = (marks = state.marks) =>
  [...marks].sort(([a], [b]) => a - b).map(([image, relevant]) => ({ image, relevant }));
const hasUnappliedMarks = () => JSON.stringify(listMarks()) !== JSON.stringify(state.appliedMarks);
const findMethod = (name) => state.collection.methods.find((method) => method.name === name);
// The query is relevant to itself and needs no mark.
const isUnmarked = ({ image }) => !state.marks.has(image) && image !== state.query?.example.member;
const getTileIndex = (tile) => [...grid.children].indexOf(tile);
const getResult = (tile) => state.results[getTileIndex(tile)];
const isOperable = (control) => control.checkVisibility() && !control.disabled;

// Requests

async function callApi(endpoint, body) {
  const options = body && { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) };
  const response = await fetch(`api/${endpoint}`, options).catch(() => {
    throw new Error("the server is not responding; check that reprise serve is running");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const fetchJson = async (endpoint, body) => (await callApi(endpoint, body)).json();

function showError(error) {
  getElement("error-message").textContent = error?.message ?? "";
  getElement("error").hidden = !error;
}

// Sends `changes` and resolves to the stored marks of `query`. Requests are serialized, so that the
// server applies changes in the order in which the user made them.
let lastMarksRequest = Promise.resolve();
function syncMarks({ example, name, checksum }, changes = []) {
  const sendRequest = () => fetchJson("marks", { query: { example, name, checksum }, changes });
  lastMarksRequest = lastMarksRequest.then(sendRequest, sendRequest);
  return lastMarksRequest;
}

// Fetches and renders one page of results. `appliedMarks` defaults to the current ranking's, or for
// another query to its stored marks. A superseded request is ignored.
let lastRequestId = 0;
async function loadPage({ query = state.query, page = 0, appliedMarks, clearedMarks, pushHistory } = {}) {
  const requestId = ++lastRequestId;
  const [method, hideMarked] = [methodSelect.value, hideCheckbox.checked];
  const isNewQuery = query !== state.query;
  showError(null);
  grid.ariaBusy = true;
  try {
    const storedMarks = isNewQuery && query ? await syncMarks(query) : [];
    appliedMarks ??= isNewQuery ? storedMarks : state.appliedMarks;
    const response = await (query
      ? fetchJson("rank", { example: query.example, method, marks: appliedMarks, hide_marked: hideMarked, page })
      : fetchJson("browse", { filter: filterInput.value, page }));
    if (requestId !== lastRequestId) return;
    if (pushHistory) history.pushState(null, "");
    if (isNewQuery) {
      state.marks = new Map(storedMarks.map(({ image, relevant }) => [image, relevant]));
      state.clearedMarks = clearedMarks ?? [];
    }
    Object.assign(state, response, { query, appliedMarks, hideMarked }, query && { method });
    renderGrid();
    saveHistoryEntry();
  } catch (error) {
    if (requestId !== lastRequestId) return;
    methodSelect.value = state.method;
    hideCheckbox.checked = state.hideMarked;
    showError(error);
  }
  grid.ariaBusy = false;
  renderControls();
}

// Each query has a history entry, from which Back and Reload restore the view.
function saveHistoryEntry() {
  const { query, page, appliedMarks, clearedMarks, hideMarked } = state;
  const method = query ? state.method : methodSelect.value;
  history.replaceState({ query, page, appliedMarks, clearedMarks, hideMarked, method, filter: filterInput.value }, "");
}

function restoreHistoryEntry({ method, filter, hideMarked, ...view }) {
  methodSelect.value = method;
  filterInput.value = filter;
  hideCheckbox.checked = hideMarked;
  return loadPage(view);
}

// Actions

const startSearch = (query) => loadPage({ query, pushHistory: true });
const searchByResult = ({ image, name, checksum }) => startSearch({ example: { member: image }, name, checksum });
const refineRanking = () => loadPage({ appliedMarks: listMarks() });

async function searchByFile(file) {
  if (!file) return;
  const maxBytes = state.collection.max_upload_bytes;
  try {
    if (file.size > maxBytes) throw new Error(`the file is larger than the limit of ${maxBytes / 1e6} MB`);
    await startSearch({ ...(await fetchJson("example", file)), name: file.name });
  } catch (error) {
    showError(error);
  }
}

function changePage(step) {
  const page = state.page + step;
  if (page >= 0 && page < state.pages) loadPage({ page });
}

async function exportRanking() {
  const request = { example: state.query.example, method: state.method, marks: listMarks() };
  if (hasUnappliedMarks()) await refineRanking();
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await callApi("export", request)).blob());
  link.download = "ranking.csv";
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// Each change is { image, relevant }; a null `relevant` removes the mark.
function changeMarks(changes) {
  for (const { image, relevant } of changes) {
    if (relevant === null) state.marks.delete(image);
    else state.marks.set(image, relevant);
  }
  syncMarks(state.query, changes).catch(showError);
  renderControls();
}

function toggleMark(tile, relevant) {
  const { image } = getResult(tile);
  changeMarks([{ image, relevant: state.marks.get(image) === relevant ? null : relevant }]);
}

const rejectUnmarked = () =>
  changeMarks(state.results.filter(isUnmarked).map(({ image }) => ({ image, relevant: false })));

function clearMarks() {
  const marks = listMarks();
  if (marks.length) state.clearedMarks = marks;
  saveHistoryEntry();
  changeMarks(marks.map(({ image }) => ({ image, relevant: null })));
  refineRanking();
}

// Marks made since the clear take precedence over the restored ones.
function undoClear() {
  const marks = state.clearedMarks.filter(({ image }) => !state.marks.has(image));
  state.clearedMarks = [];
  changeMarks(marks);
  refineRanking();
}

function openViewer({ image, name }) {
  const caption = viewer.querySelector("p");
  const preview = Object.assign(new Image(), { src: `images/${image}/large`, alt: name });
  preview.addEventListener("error", () => {
    if (preview.isConnected) caption.textContent = `Cannot load ${name}: the file changed or the server stopped.`;
  });
  viewer.querySelector("img").replaceWith(preview);
  caption.textContent = name;
  viewer.showModal();
}

// The grid is a single tab stop; the arrow keys move the focus within it.
function focusTile(index, options) {
  const tile = grid.children[index];
  if (!tile) return;
  for (const other of grid.children) other.tabIndex = other === tile ? 0 : -1;
  tile.focus(options);
}

// Rendering

function renderGrid() {
  const hadFocus = grid.contains(document.activeElement);
  // Thumbnails that stay on the page are moved to their new tiles instead of being fetched again.
  const thumbnails = new Map([...grid.children].map((tile) => [tile.dataset.image, tile.querySelector("img")]));
  grid.replaceChildren(...state.results.map((result) => createTile(result, thumbnails.get(`${result.image}`))));
  getElement("empty").hidden = state.results.length > 0;
  if (grid.firstElementChild) grid.firstElementChild.tabIndex = 0;
  if (hadFocus) focusTile(0);
  scrollTo(0, 0);
}

function createTile({ image, name, rank, score }, thumbnail) {
  const tile = getElement("tile").content.firstElementChild.cloneNode(true);
  tile.dataset.image = image;
  tile.tabIndex = -1;
  tile.title = rank ? `${name}\nscore ${Number(score).toPrecision(4)}` : name;
  if (thumbnail) tile.querySelector("img").replaceWith(thumbnail);
  else Object.assign(tile.querySelector("img"), { src: `images/${image}/small`, alt: name });
  tile.querySelector(".rank").textContent = rank ?? "";
  tile.querySelector(".name").textContent = name.split("/").at(-1);
  return tile;
}

function renderMark(tile) {
  const { image, name } = getResult(tile);
  const relevant = state.marks.get(image);
  if (relevant === undefined) delete tile.dataset.relevant;
  else tile.dataset.relevant = relevant;
  tile.ariaLabel = relevant === undefined ? name : `${name}, ${relevant ? "relevant" : "not relevant"}`;
  tile.querySelector(".yes").ariaPressed = relevant === true;
  tile.querySelector(".no").ariaPressed = relevant === false;
}

function renderControls() {
  const { query, marks, appliedMarks, clearedMarks, page, pages } = state;
  const { name, summary, uses_marks: usesMarks } = findMethod(query ? state.method : methodSelect.value);
  const focusedControl = document.activeElement;
  [...grid.children].forEach(renderMark);
  document.body.classList.toggle("searching", Boolean(query));
  for (const id of ["feedback", "hide-label", "browse"]) getElement(id).hidden = !query;
  filterInput.hidden = Boolean(query);

  // An uploaded query that is resumed from an earlier run has no thumbnail.
  const member = query?.example.member;
  const thumbnail = member === undefined ? query?.thumbnail : `images/${member}/small`;
  if (thumbnail && getElement("query").getAttribute("src") !== thumbnail) getElement("query").src = thumbnail;
  getElement("query").hidden = !thumbnail;
  getElement("drop-prompt").hidden = Boolean(thumbnail);
  getElement("query-name").textContent = query?.name ?? "";
  getElement("summary").textContent = summary;

  const relevantCount = [...marks.values()].filter(Boolean).length;
  const counts = marks.size ? `${relevantCount} relevant, ${marks.size - relevantCount} not relevant.` : "";
  getElement("tally").textContent = usesMarks
    ? counts || "Mark some results, then refine."
    : `${counts} The method ${name} does not learn from marks.`.trim();
  getElement("refine").disabled = !hasUnappliedMarks();
  getElement("rest").disabled = !state.results.some(isUnmarked);
  getElement("clear").disabled = marks.size + appliedMarks.length === 0;
  getElement("undo").hidden = clearedMarks.length === 0;

  const markCount = usesMarks ? appliedMarks.length : 0;
  const suffix = markCount ? `, after ${markCount} mark${markCount > 1 ? "s" : ""}` : "";
  getElement("heading").textContent = query ? `Best matches${suffix}` : "Pick an image to search for";
  getElement("page-number").textContent = `${page + 1} of ${pages}`;
  getElement("previous").disabled = page === 0;
  getElement("next").disabled = page + 1 >= pages;
  if (!isOperable(focusedControl)) focusTile(0, { preventScroll: true });
}

// Event handlers

// A click on a tile can replace what is under the pointer, so the rest of a double click is dropped.
let didClickTile = false;
document.addEventListener(
  "click",
  (event) => {
    if (event.detail <= 1) didClickTile = grid.contains(event.target);
    else if (didClickTile) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  { capture: true },
);

grid.addEventListener("click", ({ target }) => {
  const tile = target.closest("li");
  if (!tile) return;
  focusTile(getTileIndex(tile));
  if (target.closest(".view")) openViewer(getResult(tile));
  else if (target.closest(".search") || !state.query) searchByResult(getResult(tile));
  else if (target.closest(".yes, .thumbnail")) toggleMark(tile, true);
  else if (target.closest(".no")) toggleMark(tile, false);
});

// Returns the handler of `key`: a grid action, or the control with that `aria-keyshortcuts`.
function findKeyAction(key, target) {
  if (viewer.open) return key === "v" ? () => viewer.close() : null;
  if (target === filterInput) return ["enter", "arrowdown"].includes(key) ? () => focusTile(0) : null;
  if (target === methodSelect) return key === "escape" ? () => focusTile(0) : null;

  const tile = target.closest("#grid li");
  const columnCount = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  const moveFocus = (step) => focusTile(tile ? getTileIndex(tile) + step : 0);
  const markAndAdvance = (relevant) => {
    if (tile) toggleMark(tile, relevant);
    moveFocus(1);
  };
  const clickThumbnail = () => tile.querySelector(".thumbnail").click();
  const gridActions = {
    arrowleft: () => moveFocus(-1),
    arrowright: () => moveFocus(1),
    arrowup: () => moveFocus(-columnCount),
    arrowdown: () => moveFocus(columnCount),
    ...(state.query && { y: () => markAndAdvance(true), n: () => markAndAdvance(false) }),
    ...(tile && {
      s: () => searchByResult(getResult(tile)),
      v: () => openViewer(getResult(tile)),
      enter: clickThumbnail,
      " ": clickThumbnail,
    }),
  };
  if (Object.hasOwn(gridActions, key)) return gridActions[key];

  const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}" i]`);
  if (!control || !isOperable(control)) return null;
  return [filterInput, methodSelect].includes(control) ? () => control.focus() : () => control.click();
}

document.addEventListener("keydown", (event) => {
  // Some layouts type brackets with AltGr (reported as Ctrl+Alt) or with Option.
  if (event.metaKey || ((event.ctrlKey || event.altKey) && !(event.altKey && "[]".includes(event.key)))) return;
  const key = event.key.toLowerCase();
  const action = findKeyAction(key, event.target);
  if (!action) return;
  event.preventDefault();
  // Only navigation and marking auto-repeat: a held Enter would search and then mark a result.
  if (!event.repeat || /^(arrow.*|[yn[\]])$/.test(key)) action();
});

const clickHandlers = {
  drop: () => getElement("file").click(),
  refine: refineRanking,
  rest: rejectUnmarked,
  clear: clearMarks,
  undo: undoClear,
  export: () => exportRanking().catch(showError),
  browse: () => startSearch(null),
  previous: () => changePage(-1),
  next: () => changePage(1),
  dismiss: () => showError(null),
  viewer: () => viewer.close(),
};
for (const [id, handler] of Object.entries(clickHandlers)) getElement(id).addEventListener("click", handler);
methodSelect.addEventListener("change", refineRanking);
hideCheckbox.addEventListener("change", refineRanking);
filterInput.addEventListener("input", () => loadPage());
getElement("file").addEventListener("change", ({ target }) => {
  searchByFile(target.files[0]);
  target.value = "";
});

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
  });
}
let draggedTile = null;
document.addEventListener("dragstart", ({ target }) => (draggedTile = target.closest?.("#grid li")));
document.addEventListener("dragend", () => (draggedTile = null));
document.addEventListener("drop", ({ target, dataTransfer }) => {
  if (!draggedTile) searchByFile(dataTransfer.files[0]);
  else if (target.closest("#drop")) searchByResult(getResult(draggedTile));
});
document.addEventListener("paste", ({ clipboardData }) => searchByFile(clipboardData.files[0]));

try {
  state.collection = await fetchJson("collection");
  const { title, image_count: imageCount, methods, method, resumable_query: resumableQuery } = state.collection;
  state.method = method;
  document.title = `${title} · reprise`;
  getElement("collection").textContent = `${title} · ${imageCount.toLocaleString("en")} image${imageCount > 1 ? "s" : ""}`;
  methodSelect.append(...methods.map(({ name }) => new Option(name, name, false, name === method)));
  addEventListener("popstate", (event) => event.state && restoreHistoryEntry(event.state));
  if (history.state) await restoreHistoryEntry(history.state);
  else {
    await loadPage();
    if (resumableQuery) await startSearch(resumableQuery);
  }
} catch (error) {
  showError(error);
}
