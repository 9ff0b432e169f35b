"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent, keepDigits);

const GROUPS = { apply: "Applies", drift: "Drift", write: "Writes", status: "Status", call: "Calls", other: "Other" };
const GROUP_OF = {
  apply: "apply", delete: "apply", drift: "drift", write: "write", status: "status", removed: "status",
  read: "call", unchanged: "call", answer: "call",
};
const FAILURES = ["UpdateFailed", "DeleteFailed", "WriteLoop"];
const ROWS_AT_ONCE = 200;
const COLUMNS = 72;
const LINE_PAIRS = 1e6; // Beyond this, two values are shown whole, not line by line.

// A double would round an integer of 64 bits.
function keepDigits(key, value, context) {
  const isInexact = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isInexact && context && JSON.rawJSON ? JSON.rawJSON(context.source) : value;
}

// Text

// Characters that show as nothing, or that reorder the text around them.
const UNSEEN = /((?!\n)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}])/u;
const codeOf = (letter) => "U+" + letter.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
const spelt = (text) => text.split(UNSEEN).map((part, at) => (at % 2 ? `[${codeOf(part)}]` : part)).join("");
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// All of the journal's text reaches the page through here or through `spelt`, and only ever as text nodes.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children) {
    if (typeof child === "string") {
      child.split(UNSEEN).forEach((part, at) => made.append(at % 2 ? element("span", "unseen", codeOf(part)) : part));
    } else if (child) {
      made.append(child);
    }
  }
  return made;
}

function titleOf({ kind, namespace, name }) {
  return kind ? `${kind} ${namespace && namespace !== "default" ? namespace + "/" : ""}${name}` : "";
}

// Time

// As "2030-01-31T12:00:00", in the chosen zone.
function stamp(ms) {
  const offset = byId("utc").checked ? 0 : new Date(ms).getTimezoneOffset() * 60000;
  return new Date(ms - offset).toISOString().slice(0, 19);
}
const moment = (ms) => stamp(ms).replace("T", " ");
const typedTime = (id) => Date.parse(byId(id).value + (byId("utc").checked ? "Z" : ""));

function dayOf(ms) {
  return new Date(stamp(ms) + "Z").toLocaleDateString("en-GB", { dateStyle: "full", timeZone: "UTC" });
}

// The events, and which of them are shown

function wordsIn(value) {
  return value && typeof value === "object" ? Object.values(value).map(wordsIn).join("\n") : String(value ?? "");
}

const events = data.events.map((event) => ({
  ...event,
  ms: Date.parse(event.time),
  group: GROUP_OF[event.type] ?? "other",
  title: titleOf(event),
  words: (titleOf(event) + "\n" + wordsIn(event)).toLowerCase(),
  hasFailed: (event.outcome ?? event.verdict)?.result === "failed" || FAILURES.includes(event.reason) ||
    ("status" in event && event.sqlstate !== "00000" && (event.status < 200 || event.status > 299) && (event.type === "answer" || event.status !== 404)),
}));
const firstMs = events[0]?.ms ?? 0;
const columnMs = ((events.at(-1)?.ms ?? 0) + 1 - firstMs) / COLUMNS;

const usualGroups = () => new Set(Object.keys(GROUPS).filter((group) => group !== "call"));
const view = { groups: usualGroups(), from: -Infinity, to: Infinity, rows: [], drawn: 0, day: "" };

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const title = byId("object").value;
  const failedOnly = byId("failed").checked;
  const found = events.filter((event) => (!title || event.title === title) && (!failedOnly || event.hasFailed) &&
    words.every((word) => event.words.includes(word)));
  const isInTime = (event) => event.ms >= view.from && event.ms <= view.to;
  const ofTypes = found.filter((event) => view.groups.has(event.group));
  view.rows = ofTypes.filter(isInTime);
  if (byId("newest").checked) view.rows.reverse();

  for (const button of byId("types").children) {
    const group = button.className;
    const count = found.filter((event) => event.group === group && isInTime(event)).length;
    button.textContent = `${GROUPS[group]} ${count.toLocaleString("en")}`;
    button.setAttribute("aria-pressed", view.groups.has(group));
  }
  const usual = events.filter((event) => event.group !== "call").length;
  byId("reset").hidden = !words.length && !title && !failedOnly && view.rows.length === usual &&
    view.from === -Infinity && view.to === Infinity;
  byId("count").textContent = `${view.rows.length.toLocaleString("en")} of ${counted(events.length, "event")}`;
  byId("empty").hidden = view.rows.length > 0;
  byId("empty").textContent = events.length ? "No event matches these filters." : "Nothing happened in this span.";
  drawChart(ofTypes);
  byId("events").replaceChildren();
  view.drawn = 0;
  view.day = "";
  drawMore();
}

function setTimes(from, to) {
  Object.assign(view, { from, to });
  byId("from").value = Number.isFinite(from) ? stamp(from) : "";
  byId("to").value = Number.isFinite(to) ? stamp(to) : "";
  filter();
}

function reset() {
  byId("search").value = byId("object").value = "";
  byId("failed").checked = false;
  view.groups = usualGroups();
  setTimes(-Infinity, Infinity);
}

// Drawing

function drawChart(shown) {
  const columns = Array.from({ length: COLUMNS }, () => ({}));
  for (const event of shown) {
    const column = columns[Math.floor((event.ms - firstMs) / columnMs)];
    column[event.group] = (column[event.group] ?? 0) + 1;
  }
  const totals = columns.map((column) => Object.values(column).reduce((sum, count) => sum + count, 0));
  const most = Math.max(...totals);
  byId("chart").replaceChildren(...columns.map((column, at) => {
    const from = firstMs + at * columnMs;
    const drawn = element("div", from + columnMs <= view.from || from > view.to ? "outside" : "");
    drawn.title = `${moment(from)}: ${counted(totals[at], "event")}. Click or drag to choose a time.`;
    for (const group of Object.keys(GROUPS).filter((each) => column[each])) {
      // By the square root, so that one write at night still shows beside a large apply.
      const share = Math.sqrt(totals[at] / most) * column[group] / totals[at];
      drawn.appendChild(element("i", group)).style.height = `${100 * share}%`;
    }
    return drawn;
  }));
}

// The lines of both values in order, each as [tag, line], by their longest common subsequence.
function compareLines(from, to) {
  const common = Array.from({ length: from.length + 1 }, () => new Uint32Array(to.length + 1));
  for (let i = from.length - 1; i >= 0; i--) {
    for (let j = to.length - 1; j >= 0; j--) {
      common[i][j] = from[i] === to[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const lines = [];
  for (let i = 0, j = 0; i < from.length || j < to.length;) {
    if (from[i] === to[j]) {
      lines.push(["span", from[i++]]);
      j++;
    } else if (j === to.length || (i < from.length && common[i + 1][j] >= common[i][j + 1])) {
      lines.push(["del", from[i++]]);
    } else {
      lines.push(["ins", to[j++]]);
    }
  }
  return lines;
}

function valuesOf({ from, to }) {
  const sides = [["del", from], ["ins", to]].filter(([, value]) => value !== null && value !== undefined);
  if (sides.length === 0) return element("span", "values", element("del", "", "unset"));
  const linesOf = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2)).split("\n");
  const [before, after] = sides.map(([, value]) => linesOf(value));
  const pairs = after ? before.length * after.length : 0;
  if (pairs > 1 && pairs <= LINE_PAIRS && sides.some(([, value]) => JSON.stringify(value).length > 40)) {
    const drawn = element("span", "values lines");
    for (const [tag, line] of compareLines(before, after)) drawn.append(element(tag, "", line || " "));
    return drawn;
  }
  return element("span", "values", ...sides.map(([tag, value]) => element(tag, "", JSON.stringify(value))));
}

function diffOf(event) {
  if (!event.changes?.length) return null;
  const drawn = element("span", "below diff");
  for (const change of event.changes) {
    const cause = change.cause && change.cause !== event.cause ? ` (${change.cause})` : "";
    drawn.append(element("span", "path", change.path + cause), valuesOf(change));
  }
  return drawn;
}

function factsOf(event) {
  const { request, source, outcome } = event;
  const facts = {
    Event: `${event.seq}, at ${event.time}`,
    Caller: event.caller,
    Folder: source?.folder,
    File: source?.file,
    Revision: source?.revision,
    Cause: event.cause,
    Request: request && `${request.method} ${request.url}`,
    Body: request?.body && element("pre", "", JSON.stringify(request.body, null, 2)),
    Outcome: outcome && `${outcome.result} (${outcome.message})`,
    Took: "milliseconds" in event && `${event.milliseconds} ms`,
  };
  const drawn = element("dl", "facts");
  for (const [name, fact] of Object.entries(facts)) {
    if (fact) drawn.append(element("dt", "", name), element("dd", "", fact));
  }
  return drawn;
}

function rowOf(event) {
  const { outcome, source } = event;
  const subject = event.title && element("bdi", "subject", element("span", "", event.kind), event.title.slice(event.kind.length), " ");
  const summary = element("summary", "",
    element("time", "", stamp(event.ms).slice(11)),
    element("span", "type", event.type),
    element("span", "what", subject, element("span", "said", event.summary)),
    outcome && element("span", `result ${outcome.result}`, outcome.result),
    source && element("span", "below quiet", `from ${source.file || source.folder}`, source.revision && ` at ${source.revision.slice(0, 12)}`),
    diffOf(event),
    ...(event.risks ?? []).map((risk) => element("span", "below risk", `Risk: ${risk}`)),
    ["failed", "unknown"].includes(outcome?.result) && element("span", "below why", outcome.message));
  const row = element("details", `event ${event.group}${event.hasFailed ? " failure" : ""}`, summary);
  row.addEventListener("toggle", () => row.append(factsOf(event)), { once: true });
  return row;
}

function drawMore() {
  const list = byId("events");
  for (const event of view.rows.slice(view.drawn, view.drawn + ROWS_AT_ONCE)) {
    const day = stamp(event.ms).slice(0, 10);
    if (day !== view.day) list.append(element("section", "", element("h2", "", dayOf(event.ms)), element("div", "day")));
    view.day = day;
    view.drawn++;
    list.lastChild.lastChild.append(rowOf(event));
  }
  const left = view.rows.length - view.drawn;
  byId("more").hidden = left === 0;
  byId("more").textContent = `Show more (${counted(left, "event")} left)`;
}

function drawTimes() {
  const zone = byId("utc").checked ? "UTC" : Intl.DateTimeFormat().resolvedOptions().timeZone;
  const ends = [data.since ?? events[0]?.time, data.until ?? events.at(-1)?.time].map((end) => end && moment(Date.parse(end)));
  byId("span").textContent = ends[0] && ends[1] ? `${ends.join(" to ")} (${zone})` : ends[0] ? `Since ${ends[0]} (${zone})` : "";
  if (events.length) byId("axis").replaceChildren(...[firstMs, events.at(-1).ms].map((ms) => element("span", "", moment(ms))));
  if (!data.droppedUntil) return;
  byId("dropped").hidden = false;
  byId("dropped").textContent = `Retention has dropped the events up to ${moment(Date.parse(data.droppedUntil))}, so a part of this history is missing.`;
}

function drawHeader() {
  const title = titleOf(data) || `${data.only.kind ? "Each " + data.only.kind : "All objects"}${data.only.namespace ? " in " + data.only.namespace : ""}`;
  byId("title").textContent = spelt(title);
  document.title = `${spelt(title)} - kedge history`;
  const titles = [...new Set(events.map((event) => event.title).filter(Boolean))].sort();
  for (const each of titles) byId("object").append(new Option(spelt(each), each));
  byId("object-field").hidden = titles.length === 0;
  const ofType = (group) => events.filter((event) => event.group === group);
  const failed = ofType("write").filter((event) => event.hasFailed).length;
  const totals = { Applies: ofType("apply").length, Drift: ofType("drift").length, Writes: ofType("write").length, "Failed writes": failed };
  for (const [name, count] of Object.entries(totals)) {
    const tone = name === "Failed writes" && count ? "bad" : "";
    byId("totals").append(element("div", tone, element("dt", "", name), element("dd", "", count.toLocaleString("en"))));
  }
}

// Input

function listenToChart() {
  const chart = byId("chart");
  let start = null;
  const columnsTo = (pointer) => {
    const box = chart.getBoundingClientRect();
    const at = Math.max(0, Math.min(COLUMNS - 1, Math.floor((pointer.clientX - box.left) / box.width * COLUMNS)));
    return [Math.min(start ?? at, at), Math.max(start ?? at, at)];
  };
  chart.addEventListener("pointerdown", (pointer) => {
    if (pointer.button === 0 && events.length) [start] = columnsTo(pointer);
  });
  addEventListener("pointermove", (pointer) => {
    if (start === null) return;
    const [low, high] = columnsTo(pointer);
    [...chart.children].forEach((column, at) => column.classList.toggle("chosen", at >= low && at <= high));
  });
  addEventListener("pointerup", (pointer) => {
    if (start === null) return;
    const [low, high] = columnsTo(pointer);
    start = null;
    setTimes(Math.ceil(firstMs + low * columnMs), Math.ceil(firstMs + (high + 1) * columnMs) - 1);
  });
  addEventListener("pointercancel", () => { start = null; });
}

function moveFocus(by) {
  const rows = () => [...byId("events").querySelectorAll("summary")];
  const at = rows().indexOf(document.activeElement.closest(".event")?.firstChild) + by;
  if (at >= view.drawn) drawMore();
  rows()[Math.max(0, at)]?.focus();
}

function onKey(press) {
  if (press.ctrlKey || press.metaKey || press.altKey) return;
  if (press.key === "Escape") {
    document.activeElement.blur();
    if (!byId("reset").hidden) reset();
    return;
  }
  if (press.target.matches(".fields *")) return;
  const action = { "/": () => byId("search").focus(), j: () => moveFocus(1), k: () => moveFocus(-1) }[press.key];
  if (!action) return;
  press.preventDefault();
  action();
}

function listen() {
  for (const group of Object.keys(GROUPS)) {
    byId("types").appendChild(element("button", group)).addEventListener("click", () => {
      if (!view.groups.delete(group)) view.groups.add(group);
      filter();
    });
  }
  for (const id of ["search", "object", "failed", "newest"]) byId(id).addEventListener("input", filter);
  // A field has whole seconds, and "to" takes in all of its last one.
  for (const [id, rest, open] of [["from", 0, -Infinity], ["to", 999, Infinity]]) {
    byId(id).addEventListener("input", () => {
      view[id] = byId(id).value ? typedTime(id) + rest : open;
      filter();
    });
  }
  byId("utc").addEventListener("input", () => {
    drawTimes();
    setTimes(view.from, view.to);
  });
  byId("reset").addEventListener("click", reset);
  byId("more").addEventListener("click", drawMore);
  new IntersectionObserver((seen) => seen.at(-1).isIntersecting && drawMore(), { rootMargin: "600px" }).observe(byId("more"));
  addEventListener("keydown", onKey);
  listenToChart();
}

drawHeader();
drawTimes();
listen();
filter();
