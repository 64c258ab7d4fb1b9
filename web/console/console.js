// The console's page. It draws what the server says, and sends back clicks.

/**
 * @typedef {Node | string | false | null | undefined} Child
 * @typedef {HTMLElement & {value: string}} Field
 * @typedef {{value: string, label: string}} Option
 * @typedef {{name: string, text: string, type: string, wanted: string, options: Option[]}} Question
 * @typedef {{key: string, visit: string, title: string, state: string, verdict: string, rig: string, script: string,
 *   faults: string[], remarks: string[], questions?: Question[], barred?: string, doubt?: string}} Step
 * @typedef {{id: string, next?: string, repeat?: string, advice: string, pay?: string, levels: Record<string, string>,
 *   notes: string[], stages: Step[]}} Person
 * @typedef {{name: string, rehearsal: boolean, enrolled: number, more: number, warnings: string[],
 *   given: Record<string, string[]>, people: {id: string, standing: string}[]}} Overview
 * @typedef {{participant: string, title: string, running: boolean, watched: boolean, failed: boolean, paused: boolean,
 *   may_pause: boolean, may_type: boolean, screen: number, done?: number, prompt?: string, stages: string[],
 *   output: string[], alarms?: string[], news?: string[], summary?: Record<string, string>,
 *   notes?: Record<string, string>}} Job
 * @typedef {{parts: Record<string, HTMLElement> & {progress: HTMLProgressElement, copy: HTMLImageElement},
 *   screen: number, paused?: boolean}} Card
 */

const POLL_MS = 250;
const token = location.hash.slice(1) || sessionStorage.getItem("token") || "";
sessionStorage.setItem("token", token);
history.replaceState(null, "", "/");

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const searchField = /** @type {HTMLInputElement} */ (byId("search"));
/** @type {Overview} */
let study;
let chosen = sessionStorage.getItem("chosen");
let busy = false;
let closed = false;
/** @type {Card | null} */
let drawnJob = null;

// A button box or a scanner may be typing into this page. So keys work only in a field that was clicked,
// no key submits anything, and a button obeys only a real click.
addEventListener("keydown", (event) => {
  const typing = event.target instanceof HTMLInputElement && !["Enter", "Tab"].includes(event.key);
  if (!typing && !event.ctrlKey && !event.metaKey) event.preventDefault();
}, true);
addEventListener("click", (event) => event.detail === 0 && event.stopPropagation(), true);

/** @param {string} kind @param {(Child | Child[])[]} children */
function make(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ");
  element.append(...children.flat().flatMap((child) => child || []));
  return element;
}

/** @param {string} kind @param {string[]} lines */
const list = (kind, lines) => make(`ul.${kind}`, lines.map((line) => make("li", line)));
const field = (placeholder = "") => Object.assign(document.createElement("input"), { placeholder, autocomplete: "off" });
/** @param {string} word */
const tag = (word) => make(`span.tag.${word.replace(" ", "-")}`, word);

/** @param {string} kind @param {Child | Child[]} label @param {() => unknown} action */
function button(kind, label, action) {
  const element = make(`button.${kind}`, label);
  element.onclick = () => attempt(element, action);
  return element;
}

/** @param {HTMLElement} element @param {() => unknown} action */
async function attempt(element, action) {
  const place = /** @type {HTMLElement} */ (element.closest("dialog")?.querySelector(".alarm") ?? byId("error"));
  place.hidden = element.toggleAttribute("disabled", true);
  try {
    await action();
  } catch (error) {
    complain(error, place);
  }
  element.removeAttribute("disabled");
}

/** @param {unknown} error */
function complain(error, place = byId("error")) {
  place.textContent = error instanceof Error ? error.message : String(error);
  place.hidden = false;
}

const OFFLINE = "The console has stopped. A run that has begun goes on. Open the console again from its shortcut.";

/** @param {string} name */
async function ask(name, values = {}) {
  const options = { method: "POST", headers: { Authorization: `Bearer ${token}` }, body: JSON.stringify(values) };
  const response = await fetch(`/api/${name}`, options).catch(() => Promise.reject(new Error(OFFLINE)));
  if (response.ok) return name === "screen" ? response.blob() : response.json();
  const reply = await response.json().catch(() => ({ error: "something went wrong; the console's terminal says what" }));
  throw new Error(`Not done: ${reply.error}.`);
}

/** @param {string} title @param {Child | Child[]} content @param {string} label @param {() => unknown} action */
function dialog(title, content, label, action, kind = "primary") {
  const box = /** @type {HTMLDialogElement} */ (byId("dialog"));
  const alarm = Object.assign(make("p.alarm"), { hidden: true });
  const confirm = button(kind, label, async () => {
    await action();
    box.close();
  });
  box.replaceChildren(make("div.card", make("h2", title), content, alarm, make("div.row", confirm, button("", "Cancel", () => box.close()))));
  box.showModal();
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
}

/** Buttons that stay down. Its `value` is that of the pressed ones. @param {Option[]} options */
function chips(options, several = false) {
  const row = Object.assign(make("div.row"), { value: "" });
  const pressed = new Set();
  const buttons = options.map(({ value, label }) => button("", label, () => {
    const wasPressed = pressed.delete(value);
    if (!several) pressed.clear();
    if (!wasPressed) pressed.add(value);
    row.value = [...pressed].join("|");
    for (const [at, own] of buttons.entries()) own.setAttribute("aria-pressed", String(pressed.has(options[at].value)));
  }));
  row.append(...buttons);
  return row;
}

/** @param {Record<string, Field>} inputs */
const valuesOf = (inputs) => Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, input.value]));

async function drawPeople() {
  const search = searchField.value;
  study = await ask("overview", { search });
  if (search !== searchField.value) return;
  document.title = byId("name").textContent = study.name;
  byId("rehearsal").hidden = !study.rehearsal;
  const rows = study.people.map(({ id, standing }) => {
    const row = button("", [make("b", id), make("span", standing)], () => choose(id));
    row.setAttribute("aria-current", String(id === chosen));
    return row;
  });
  byId("people").replaceChildren(...rows, make("p.dim", study.more ? `and ${study.more} more` : ""));
}

/** @param {string} id */
async function choose(id) {
  if (!busy) await ask("dismiss");
  chosen = id;
  sessionStorage.setItem("chosen", id);
  await redraw();
}

async function redraw() {
  const { job } = await ask("live");
  if (job?.running) {
    chosen = job.participant;
    sessionStorage.setItem("chosen", job.participant);
  }
  searchField.disabled = byId("add").hidden = busy = Boolean(job?.running);
  await drawPeople();
  const person = chosen && !busy ? await ask("person", { participant: chosen }).catch(complain) : null;
  drawJob(job, person);
  byId("person").replaceChildren(...(busy ? [] : person ? personView(person) : welcome()));
}

function welcome() {
  const hint = study.enrolled ? "Pick a participant on the left, or add a new one." : "Add the first participant to begin.";
  return [make("div.card", make("h2", "Welcome"), make("p", hint)), ...study.warnings.map((text) => make("p.warning", text))];
}

function addParticipant() {
  const levels = Object.fromEntries(Object.entries(study.given).map(
    ([name, labels]) => [name, chips(labels.map((label) => ({ value: label, label })))]));
  const id = field("The next free number");
  const recruitment = field("Only for payment; kept apart from the data");
  const content = [
    ...Object.entries(levels).map(([name, row]) => make("div", make("p.label", name), row)),
    make("label", make("span.label", "ID"), id),
    make("label", make("span.label", "Recruitment ID"), recruitment),
  ];
  dialog("Add a participant", content, "Add", async () => {
    const given = Object.fromEntries(Object.entries(valuesOf(levels)).filter(([, level]) => level));
    await choose((await ask("add", { levels: given, participant: id.value, recruitment_id: recruitment.value })).id);
  });
}

/** @param {Person} person */
function personView(person) {
  const next = person.stages.find((stage) => stage.key === person.next);
  const faulty = person.stages.find((stage) => stage.key === person.repeat);
  const again = faulty && make("div.row", button("primary", `Repeat ${faulty.title}`, () => offerRepeat(person, faulty)));
  const facts = [...Object.entries(person.levels).map((pair) => pair.join(": ")), person.pay && `earned so far: ${person.pay}`];
  const visits = [...new Set(person.stages.map((stage) => stage.visit))].map((visit) => make(
    "div.card.steps", make("h3", `Visit ${visit}`),
    person.stages.filter((stage) => stage.visit === visit).map((stage) => stepRow(person, stage))));
  return [
    make("div.row", make("h2", `Participant ${person.id}`), facts.map((fact) => fact && make("span.tag", fact))),
    make("div.card", make("h3", "What to do next"), make("h2", person.advice), again, next && stepControls(person, next)),
    make("div.columns", visits),
    make("div.card", make("h3", "Notes"), list("", person.notes), noteRow(person.id, redraw)),
  ];
}

/** @param {Person} person @param {Step} stage */
function stepRow(person, stage) {
  const again = stage.state !== "to do" && stage.key !== person.next && !stage.barred;
  const action = again ? button("quiet", stage.state === "skipped" ? "Do now" : "Repeat", () => offerRepeat(person, stage)) : make("span");
  return make(stage.key === person.next ? "div.step.next" : "div.step", make("span", stage.title), action, tag(stage.verdict), list("fault", stage.faults));
}

/** @param {Person} person @param {Step} stage */
function offerRepeat(person, stage) {
  const [inputs, form] = stage.questions ? operatorForm(stage) : [null, make("p", "What was recorded before is kept.")];
  const doubt = stage.doubt && make("p.warning", `${stage.doubt}.`);
  dialog(`Do ${stage.title} again?`, [doubt, form], inputs ? "Save" : "Start", () => perform(person, stage, inputs, true));
}

/** @param {Step} stage @returns {[Record<string, Field>, HTMLElement]} */
function operatorForm({ questions = [], script }) {
  const inputs = Object.fromEntries(questions.map((question) => [
    question.name, question.options.length ? chips(question.options, question.type === "multiple") : field(question.wanted)]));
  const rows = questions.map(({ name, text }) => make(inputs[name] instanceof HTMLInputElement ? "label" : "div", text, inputs[name]));
  return [inputs, make("div.stack", make("p.script", script), rows)];
}

/** @param {Person} person @param {Step} stage @param {Record<string, Field> | null} inputs @param {boolean} confirmed */
async function perform(person, stage, inputs, confirmed) {
  const place = { participant: person.id, stage: stage.key, confirmed };
  if (inputs) await ask("enter", { ...place, answers: valuesOf(inputs) }).then(() => ask("dismiss"));
  else await ask("start", place);
  await redraw();
}

/** @param {Person} person @param {Step} stage */
function stepControls(person, stage) {
  const place = { participant: person.id, stage: stage.key };
  const [inputs, form] = stage.questions ? operatorForm(stage) : [null, null];
  const label = inputs ? "Done" : stage.state === "begun" ? "Go on" : person.repeat ? `Start ${stage.title}` : "Start";
  const go = () => stage.doubt
    ? dialog("Is this right?", make("p", `${stage.doubt}.`), "Yes, go on", () => perform(person, stage, inputs, true))
    : perform(person, stage, inputs, false);
  const skip = () => {
    const reason = field("Why?");
    dialog(`Skip ${stage.title}?`, reason, "Skip", () => ask("skip", { ...place, reason: reason.value }).then(redraw));
  };
  const check = !inputs && button("", `Check the rig (${stage.rig})`, () => ask("check", place).then(redraw));
  return [stage.doubt && make("p.warning", `${stage.doubt}.`), form, make("div.row", button(person.repeat ? "" : "primary", label, go), check, button("quiet", "Skip this step", skip))];
}

/** @param {string} participant @param {() => unknown} [after] */
function noteRow(participant, after) {
  const text = field("Write a note");
  return make("div.row", text, button("", "Add note", async () => {
    await ask("note", { participant, text: text.value });
    text.value = "";
    await after?.();
  }));
}

/** @param {Job | null} job @param {Person | null} person */
function drawJob(job, person) {
  drawnJob = null;
  if (!job || job.participant !== chosen) return byId("job").replaceChildren();
  if (job.running) return drawLive(job);
  const played = (person?.stages ?? []).filter((stage) => job.stages.includes(stage.key));
  const told = played.filter((stage, at) => at === played.length - 1 || stage.faults.length || stage.remarks.length);
  const verdicts = told.map((stage) => make("div", make("div.row", make("b", stage.title), tag(stage.verdict)), list("fault", stage.faults), list("dim", stage.remarks)));
  const trouble = job.output.some((line) => /^(Error|Traceback|Cannot|The recordings are safe)/.test(line));
  const output = (!job.watched || trouble || !played.length) && make(job.failed || trouble ? "pre.alarm" : "pre", job.output.join("\n"));
  byId("job").replaceChildren(make("div.card", make("h3", job.watched ? "Verdict" : job.title), verdicts, output));
}

/** The card is built once and then only filled, so that a button is never replaced under a click. @param {Job} job */
function drawLive(job) {
  drawnJob ??= liveCard(job);
  const { parts } = drawnJob;
  /** @template T @param {string} name @param {T | false | undefined} value @param {(value: T) => (Node | string)[]} draw */
  const fill = (name, value, draw) => {
    if (parts[name].dataset.shown === JSON.stringify(value ?? null)) return;
    parts[name].dataset.shown = JSON.stringify(value ?? null);
    parts[name].replaceChildren(...(value ? draw(value) : []));
  };
  fill("title", job.title, (title) => [`${job.participant}: ${title}`]);
  fill("alarms", job.alarms, (alarms) => alarms.map((alarm) => make("p.alarm", alarm)));
  fill("prompt", job.prompt, (prompt) => [make("h2.warning", prompt)]);
  fill("summary", job.summary ?? (job.watched && { Now: "getting ready" }), (summary) => Object.entries(summary).flatMap(([name, value]) => [make("dt", name), make("dd", value)]));
  fill("news", job.news, (news) => news.map((line) => make("li", line)));
  fill("output", job.watched ? job.output.slice(-1) : job.output, (lines) => [lines.join("\n")]);
  fill("marks", job.notes, (notes) => Object.entries(notes).map(([code, label]) => button("", label, () => ask("command", { code }))));
  parts.progress.hidden = typeof job.done !== "number";
  parts.progress.value = job.done ?? 0;
  parts.pause.hidden = !job.may_pause;
  parts.pause.textContent = job.paused ? "Go on" : "Pause";
  parts.note.hidden = !job.may_type;
  drawnJob.paused = job.paused;
  if (job.screen !== drawnJob.screen) showScreen(drawnJob, job.screen);
}

/** @param {Job} job @returns {Card} */
function liveCard(job) {
  const stop = () => dialog("Stop now?", make("p", "Everything so far is saved, and the step can go on later."), "Stop", () => ask("command", { code: "terminate" }), "danger");
  const parts = {
    title: make("h2"), alarms: make("section"), prompt: make("section"),
    summary: make("dl"), news: make("ul.dim"), output: make("pre.dim"),
    marks: make("div.row"), progress: document.createElement("progress"), note: noteRow(job.participant),
    copy: Object.assign(new Image(), { className: "copy", alt: "The participant's screen", hidden: !job.watched }),
    pause: button("primary", "Pause", () => ask("command", { code: drawnJob?.paused ? "resume" : "pause" })),
  };
  const controls = make("div.row", parts.pause, button("danger", "Stop", stop), parts.marks);
  const details = make("div.stack", parts.summary, parts.output, parts.news);
  byId("job").replaceChildren(make("div.card", make("h3", "Live"), parts.title, controls, parts.note, parts.progress, parts.alarms, parts.prompt, make("div.columns", parts.copy, details)));
  return { parts, screen: 0 };
}

/** @param {Card} card @param {number} version */
async function showScreen(card, version) {
  card.screen = version;
  const before = card.parts.copy.src;
  card.parts.copy.src = URL.createObjectURL(await ask("screen"));
  if (before) URL.revokeObjectURL(before);
}

async function poll() {
  if (closed) return;
  try {
    const { job } = await ask("live");
    if (byId("error").textContent === OFFLINE) byId("error").hidden = true;
    if (Boolean(job?.running) !== busy) await redraw();
    else if (busy) drawLive(job);
  } catch (error) {
    complain(error);
  }
  setTimeout(poll, busy ? POLL_MS : 4 * POLL_MS);
}

byId("add").onclick = () => attempt(byId("add"), addParticipant);
searchField.oninput = () => drawPeople().catch(complain);
byId("quit").onclick = () => attempt(byId("quit"), async () => {
  await ask("quit");
  closed = true;
  document.body.replaceChildren(make("header", make("h1", "The console is closed. You can close this tab.")));
});
await redraw().catch(complain);
poll();
