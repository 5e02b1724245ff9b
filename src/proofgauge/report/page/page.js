"use strict";
// Nothing here parses HTML: every string becomes a text node or an attribute of our own choosing.
const PAGE_SIZE = 50;
const ANSWERS_AT_ONCE = 50;

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (name === "style") Object.assign(node.style, value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}
const el = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
const shape = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const percent = (x) => `${(100 * x).toFixed(1)}%`;
const points = (x) => `${x < 0 ? "−" : "+"}${Math.abs(100 * x).toFixed(1)}`;
const count = (n) => Math.round(n).toLocaleString("en");
const figure = (e) => (e.bounds[0] === e.bounds[1] ? percent(e.value) : `${(100 * e.bounds[0]).toFixed(1)}–${percent(e.bounds[1])}`);
const interval = (e) => `95% interval ${percent(e.low)} to ${percent(e.high)}`;
const words = (name) => name.replaceAll("_", " ");
const colour = (index) => `c${index % 5}`;
const soft = (...children) => el("p", { class: "soft" }, children);
const card = (title, ...children) => el("section", { class: "card" }, el("h2", {}, title), children);
const warnings = (list) => list.length > 0 && el("ul", { class: "warnings" }, list.map((text) => el("li", {}, text)));

async function unpack(id) {
  const bytes = Uint8Array.from(atob(document.getElementById(id).textContent), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function tiles(run) {
  const tile = (label, value, note) => el("div", { class: "card" }, el("div", { class: "big" }, value), el("p", {}, label), soft(note));
  const ks = Object.keys(run.pass_at_k);
  const compiles = run.compiles_at_k[ks[0]];
  const forged = run.disagreements.filter((answer) => answer.compiles).length;
  return el("div", { class: "tiles" },
    [...new Set([ks[0], ks.at(-1)])].map((k) => tile(`pass@${k}`, figure(run.pass_at_k[k]), interval(run.pass_at_k[k]))),
    tile("Tasks solved", count(run.solved), `of ${count(run.tasks)}, in ${count(run.samples)} samples`),
    compiles && tile(`pass@${ks[0]} if compiling were enough`, figure(compiles), `${count(forged)} answers compile and are rejected`),
    run.usage && tile("Tokens for each solved task", run.tokens_per_solved_task ? count(run.tokens_per_solved_task) : "–",
      `${count(run.usage.calls)} calls, ${count(run.truncated)} cut short` + (run.cost === null ? "" : `, cost ${run.cost.toFixed(2)}`)));
}

function curves(runs, chosen) {
  const [width, height, left, right, top, bottom] = [520, 290, 54, 20, 14, 34];
  const ks = [...new Set(runs.flatMap((run) => Object.keys(run.pass_at_k).map(Number)))].sort((a, b) => a - b);
  const all = runs.flatMap((run) => [...Object.values(run.pass_at_k), ...Object.values(run.compiles_at_k)]);
  const ceiling = [0.04, 0.08, 0.2, 0.4, 0.6, 0.8, 1].find((step) => all.every((e) => e.high <= step)) ?? 1;
  const span = Math.log(ks.at(-1) / ks[0]);
  const x = (k) => left + 20 + (width - left - right - 40) * (span ? Math.log(k / ks[0]) / span : 0.5);
  const y = (value) => height - bottom - ((height - top - bottom) * value) / ceiling;
  const series = (run, index) => {
    const shift = span ? 0 : 40 * (index - (runs.length - 1) / 2);
    const path = (entries, key) => entries.map(([k, e]) => `${x(k)},${y(e[key])}`).join(" ");
    const entries = Object.entries(run.pass_at_k);
    const compiling = index === chosen ? Object.entries(run.compiles_at_k) : [];
    const dot = (k, e, label, kind) => shape("circle", { class: kind, cx: x(k), cy: y(e.value), r: 4 },
      shape("title", {}, `${run.name}, ${label}@${k}: ${figure(e)}, ${interval(e)}`));
    return shape("g", { class: colour(index), transform: `translate(${shift} 0)` },
      shape("polygon", { class: "band", points: `${path(entries, "high")} ${path(entries.toReversed(), "low")}` }),
      entries.map(([k, e]) => shape("line", { class: "whisker", x1: x(k), x2: x(k), y1: y(e.low), y2: y(e.high) })),
      shape("polyline", { class: "curve dashed", points: path(compiling, "value") }),
      compiling.map(([k, e]) => dot(k, e, "compiles", "hollow")),
      shape("polyline", { class: "curve", points: path(entries, "value") }),
      entries.map(([k, e]) => dot(k, e, "pass", "solid")));
  };
  return card("pass@k",
    shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "pass@k against k" },
      [0, 1, 2, 3, 4].map((n) => (n * ceiling) / 4).map((value) => [
        shape("line", { class: "grid", x1: left, x2: width - right, y1: y(value), y2: y(value) }),
        shape("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, `${Math.round(100 * value)}%`)]),
      ks.map((k, n) => shape("text", { x: x(k), y: height - 10, "text-anchor": "middle" }, n ? `${k}` : `k = ${k}`)),
      runs.map(series)),
    runs.length > 1 && el("p", { class: "controls" }, runs.map((run, n) => el("span", { class: colour(n) }, `● ${run.name}`))),
    soft("Bands are 95% intervals. Hollow points show the score if compiling were enough."));
}

function tokenCurves(runs, byTokens) {
  const all = byTokens.flat();
  if (all.length === 0) return null;
  const [width, height, left, right, top, bottom] = [1040, 290, 54, 40, 14, 34];
  const powers = all.map(([tokens]) => Math.log10(tokens));
  const [least, most] = [Math.ceil(Math.min(...powers)) - 1, Math.floor(Math.max(...powers)) + 1];
  const ceiling = [0.04, 0.08, 0.2, 0.4, 0.6, 0.8].find((step) => all.every(([, score]) => score <= step)) ?? 1;
  const x = (tokens) => left + ((width - left - right) * (Math.log10(tokens) - least)) / (most - least);
  const y = (score) => height - bottom - ((height - top - bottom) * score) / ceiling;
  const series = (points, index) => points.length > 0 && shape("g", { class: colour(index) },
    shape("path", { class: "curve", d: `M${left},${y(0)}${points.map(([tokens, score]) => `H${x(tokens)}V${y(score)}`).join("")}H${width - right}` }),
    points.map(([tokens, score]) => shape("circle", { class: "solid", cx: x(tokens), cy: y(score), r: 3 },
      shape("title", {}, `${runs[index].name}: ${percent(score)} within ${count(tokens)} tokens`))));
  return card("Score against tokens",
    shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "pass@1 against tokens" },
      [0, 1, 2, 3, 4].map((n) => (n * ceiling) / 4).map((score) => [
        shape("line", { class: "grid", x1: left, x2: width - right, y1: y(score), y2: y(score) }),
        shape("text", { x: left - 8, y: y(score) + 4, "text-anchor": "end" }, `${Math.round(100 * score)}%`)]),
      Array.from({ length: most - least + 1 }, (_, n) => 10 ** (least + n)).map((tokens) =>
        shape("text", { x: x(tokens), y: height - 10, "text-anchor": "middle" }, count(tokens))),
      byTokens.map(series)),
    soft("pass@1, counting only the attempts that were accepted within so many tokens, in and out."));
}

const row = (label, tone, marks, value, title = "") =>
  el("div", { class: "row", title }, el("span", { class: "name" }, label), el("div", { class: `track ${tone}` }, marks), el("span", {}, value));
const rangeMarks = (low, value, high) => [
  el("div", { class: "range", style: { left: percent(low), width: percent(high - low) } }),
  el("div", { class: "mark", style: { left: percent(value) } })];

function outcomes(run) {
  const entries = [...Object.entries(run.outcomes), ...(run.missing_verdicts ? [["no verdict", run.missing_verdicts]] : [])];
  const tone = (name) => (name === "accepted" ? "good" : name === "no verdict" ? "none" : "bad");
  return card("What became of the samples", entries.map(([name, n]) =>
    row(words(name), tone(name), el("div", { style: { width: `max(4px, ${percent(n / run.samples)})` } }), `${count(n)} · ${percent(n / run.samples)}`)));
}

function failures({ failures: { first_errors, unknown_names, deprecated_names } }) {
  const total = Object.values(first_errors).reduce((a, b) => a + b, 0);
  const names = [...unknown_names, ...deprecated_names];
  const fate = (n) => [n.fate ?? "unknown", n.now && `, now ${n.now}`, n.seen_in && ` (it was in ${n.seen_in})`];
  return (total > 0 || names.length > 0) && el("div", { class: "pair" },
    total > 0 && card("The first error of each answer", Object.entries(first_errors).map(([cause, n]) =>
      row(cause, "bad", el("div", { style: { width: `max(4px, ${percent(n / total)})` } }), `${count(n)} · ${percent(n / total)}`))),
    names.length > 0 && card("Unknown and deprecated names", names.map((n) =>
      el("p", {}, `${count(n.answers)} × `, el("code", {}, n.name), el("span", { class: "soft" }, " ", fate(n))))));
}

function breakdown(run, index) {
  const groups = [...Object.entries(run.splits).map(([name, group]) => [`split: ${name}`, group]), ...Object.entries(run.tags)]
    .filter(([, group]) => group.tasks < run.tasks);
  if (groups.length === 0) return null;
  const body = el("div", { class: "list" });
  const draw = (k) => body.replaceChildren(...groups.slice(0, 500).map(([name, { tasks, pass_at_k: { [k]: e } }]) =>
    row([name, el("span", { class: "soft" }, ` ${count(tasks)}`)], colour(index), rangeMarks(e.low, e.value, e.high), figure(e), interval(e))));
  const choice = el("select", { "aria-label": "Metric", change: () => draw(choice.value) },
    Object.keys(run.pass_at_k).map((k) => el("option", { value: k }, `pass@${k}`)));
  draw(choice.value);
  return card("By split and tag", choice, body, soft("Beside each name, its number of tasks. Bars are 95% intervals."));
}

function comparison(difference) {
  const reach = Math.max(0.01, ...Object.values(difference.pass_at_k).flatMap((e) => [-e.low, e.high]));
  const place = (value) => 0.5 + value / reach / 2;
  return card(`${difference.name} minus ${difference.baseline}`,
    Object.entries(difference.pass_at_k).map(([k, e]) =>
      row([`pass@${k} `, el("span", { class: "soft" }, `${points(e.low)} to ${points(e.high)}`)], e.low > 0 ? "good" : e.high < 0 ? "bad" : "soft",
        [el("div", { class: "zero" }), rangeMarks(place(e.low), place(e.value), place(e.high))], `${points(e.value)} points`)),
    soft(`Paired on ${count(difference.tasks)} shared tasks. The thin line is zero; grey intervals include it.`),
    warnings(difference.warnings));
}

function code(answer) {
  const lines = answer.text.replaceAll("\r\n", "\n").split("\n");
  const note = (m) => el("div", { class: `message ${m.severity}` }, m.text);
  const isShown = (m) => m.line >= answer.firstLine && m.line < answer.firstLine + lines.length;
  return el("div", { class: "code" },
    answer.messages.filter((m) => !isShown(m)).map(note),
    lines.map((text, offset) => {
      const number = answer.firstLine + offset;
      const here = answer.messages.filter((m) => m.line === number);
      const error = here.find((m) => m.severity === "error");
      const characters = [...text];
      const stop = error?.end_line === number ? error.end_column : characters.length;
      const cut = (from, to) => characters.slice(from, to).join("");
      const content = error ? [cut(0, error.column), el("mark", {}, cut(error.column, stop)), cut(stop)] : text || " ";
      return [el("div", { class: "line", "data-number": number }, el("span", {}, content)), here.map(note)];
    }));
}

// Its content is made when it is first opened.
function lazy(kind, summary, content) {
  const node = el("details", { class: kind }, el("summary", {}, summary));
  node.addEventListener("toggle", async () => build(node, {}, [await content()]), { once: true });
  return node;
}

function inPages(items, size, draw) {
  const list = el("div", { class: "list" });
  let shown = 0;
  const more = el("button", { click: () => show() });
  const show = () => {
    list.append(...items.slice(shown, (shown += size)).map(draw));
    more.textContent = `Show more (${count(items.length - shown)} left)`;
    more.hidden = shown >= items.length;
  };
  show();
  return [list, more];
}

const transcript = (steps) => steps.map((step, n) =>
  lazy("answer", [`Step ${n + 1}: ${step.action}`, step.tokens > 0 && el("span", { class: "soft" }, ` ${count(step.tokens)} tokens`)],
    () => [el("pre", {}, step.reply), step.observation && el("pre", { class: "soft" }, step.observation)]));

function editView(answer) {
  const { edit, votes, steps } = answer;
  const tone = (line) => (/^(\+\+\+|---|@@)/.test(line) ? "soft" : { "+": "added", "-": "removed" }[line[0]] ?? "");
  const grade = (vote) => (["good", "excellent"].includes(vote.grade) ? "good" : ["poor", "unacceptable"].includes(vote.grade) ? "bad" : "none");
  const facts = edit && [
    ...(edit.changes ?? []).map((change) => `${change.how}: ${change.kind} ${change.name}`),
    edit.provided.length && `Has the reference's: ${edit.provided.join(", ")}`,
    edit.lacking.length && `Lacks the reference's: ${edit.lacking.join(", ")}`].filter(Boolean);
  return [
    answer.messages.map((m) => el("div", { class: `message ${m.severity}` }, m.file ? `${m.file}:${m.line}: ${m.text}` : m.text)),
    edit && el("div", { class: "code" }, edit.diff.trimEnd().split("\n").map((line) => el("div", { class: tone(line) }, line || " "))),
    facts?.length > 0 && el("pre", {}, facts.join("\n")),
    votes.map((vote) => lazy("answer", [`${vote.judge}: `, el("b", { class: grade(vote) }, vote.grade ?? "no vote")], () => el("pre", {}, vote.text))),
    transcript(steps),
    steps.length === 0 && lazy("answer", "The reply", () => el("pre", {}, answer.text))];
}

function judgement(run) {
  const judged = run.judgement;
  if (!judged) return null;
  const stages = [["compiled", run.pass_at_k, "soft"], ["judged", judged.judged_at_k, "c0"], ["corrected", judged.corrected_at_k, "good"]];
  return card(`Judged by ${judged.judges.join(", ")}`,
    el("div", { class: "list" }, Object.keys(run.pass_at_k).map((k) => stages.filter(([, all]) => all[k]).map(([name, { [k]: e }, tone]) =>
      row(`pass@${k}, ${name}`, tone, rangeMarks(e.low, e.value, e.high), figure(e), interval(e))))),
    el("div", { class: "list" }, judged.rates.map((rate) =>
      row(`${rate.error}: ${rate.kind}`, "bad", rangeMarks(rate.low, rate.errors / rate.controls, rate.high), `${rate.errors} of ${rate.controls}`, interval(rate)))),
    judged.approvals.map((one) => soft(`${one.judge} approves ${count(one.approved)} of ${count(one.judged)} accepted edits by ${one.author}.`)),
    judged.rates.length > 0 && soft("The correction assumes that the judge errs on these answers as it does on the controls."));
}

function answerView(answer, isOpen) {
  const facts = [
    answer.compiles && answer.accepted === false && "compiles cleanly",
    answer.truncated && "cut at the token limit",
    answer.repairs && `after ${answer.repairs} repairs`,
    answer.tokens && `${count(answer.tokens)} tokens`,
    answer.seconds && `${answer.seconds} s`].filter(Boolean);
  const tone = answer.accepted ? "good" : answer.accepted === null ? "none" : "bad";
  const summary = [`Sample ${answer.sample}: `, el("b", { class: tone }, words(answer.verdict)), el("span", { class: "soft" }, ` ${facts.join(" · ")}`)];
  const node = lazy("answer", summary, () => (answer.edit ? editView(answer) : [code(answer), transcript(answer.steps)]));
  node.open = isOpen;
  return node;
}

function taskView(task) {
  const tone = task.accepted ? "good" : task.missing ? "none" : "bad";
  const tally = task.outcomes.includes("broken_task") ? "broken" : `${task.accepted} / ${task.samples}`;
  return lazy("task", [el("span", { class: "name" }, task.id), el("b", { class: tone }, tally)], async () => {
    const answers = (await Promise.all(task.groups.map(unpack))).flat().filter((answer) => answer.task === task.id);
    answers.sort((a, b) => a.sample - b.sample);
    const first = answers.find((answer) => answer.accepted) ?? answers[0];
    return [
      soft([task.split, ...task.tags].filter(Boolean).join(" · ")),
      task.statement && el("pre", {}, task.statement),
      inPages(answers, ANSWERS_AT_ONCE, (answer) => answerView(answer, answer === first)),
      answers.length < task.samples && soft(`This page holds ${answers.length} of its ${task.samples} samples.`)];
  });
}

function explorer(run, tasks) {
  const disputed = new Set(run.disagreements.map((answer) => answer.task_id));
  const unanswered = new Set(run.unanswered);
  const filters = new Map([
    ["All tasks", () => true],
    ["Solved", (task) => task.accepted > 0],
    ["Unsolved", (task) => task.accepted === 0],
    ["Compiling and checking disagree", (task) => disputed.has(task.id)],
    ["With no prediction", (task) => unanswered.has(task.id)],
    ["Missing a verdict", (task) => task.missing > 0],
    ...Object.keys(run.outcomes).filter((name) => name !== "accepted")
      .map((name) => [`Rejected: ${words(name)}`, (task) => task.outcomes.includes(name)])]);
  const texts = tasks.map((task) => [task.id, task.split, task.statement, ...task.tags].join(" ").toLowerCase());
  const body = el("div");
  const draw = () => {
    const wanted = search.value.toLowerCase().split(/\s+/);
    const passes = [...filters.values()][filter.selectedIndex];
    const found = tasks.filter((task, n) => passes(task) && wanted.every((word) => texts[n].includes(word)));
    body.replaceChildren(el("p", { class: "soft", role: "status" }, `${count(found.length)} of ${count(tasks.length)} tasks`), ...inPages(found, PAGE_SIZE, taskView));
  };
  const search = el("input", { type: "search", placeholder: "Search names, statements and tags", "aria-label": "Search", input: draw });
  const filter = el("select", { "aria-label": "Filter", change: draw }, [...filters.keys()].map((name) => el("option", {}, name)));
  draw();
  return card("Tasks", el("div", { class: "controls" }, search, filter), body);
}

function settings(run) {
  const entries = Object.entries(run.settings ?? {}).filter(([, value]) => value !== null);
  return el("details", { class: "card" }, el("summary", {}, "Settings"),
    el("dl", {}, entries.map(([key, value]) => [el("dt", {}, words(key)), el("dd", {}, typeof value === "string" ? value : JSON.stringify(value))])));
}

function show(data, index) {
  const { report, tasks, byTokens } = data;
  const run = report.runs[index];
  const about = run.settings ?? {};
  const title = about.model ?? run.name;
  document.title = `${title} · proofgauge`;
  const main = document.querySelector("main");
  main.replaceChildren();
  build(main, {}, [
    el("header", {}, el("div", { class: "brand" }, "proofgauge report"), el("h1", {}, title),
      soft([about.model && run.name, about.prover, `${count(run.tasks)} tasks`,
        ...Object.entries(run.kernels).map(([kernel, affected]) =>
          `${kernel}, ${affected ? "whose kernel has known soundness bugs" : "with no known soundness bug"}`),
        ...Object.entries(run.confirmed_by).map(([kernel, proofs]) => `${count(proofs)} confirmed by ${kernel}`),
        run.guarantee === "replay" && "every accepted proof replayed by the kernel",
        run.guarantee === "verified" && "Metamath, every accepted proof verified"].filter(Boolean).join(" · "))),
    report.runs.length > 1 && el("nav", { class: "controls" }, report.runs.map((other, n) =>
      el("button", { class: colour(n), "aria-pressed": n === index, click: () => show(data, n) }, other.name))),
    warnings(run.warnings),
    tiles(run),
    el("div", { class: "pair" }, curves(report.runs, index), outcomes(run)),
    tokenCurves(report.runs, byTokens),
    failures(run),
    judgement(run),
    report.differences.map(comparison),
    breakdown(run, index),
    explorer(run, tasks[index]),
    settings(run)]);
}

unpack("report").then((data) => show(data, 0));
