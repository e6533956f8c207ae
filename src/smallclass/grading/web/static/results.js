// The results screen: distributions, common wrong answers, totals and downloads.

import { callApi, sendRequest } from "./api.js";
import { createElement as h, formatCount, formatNumber, getQuestionTitle, setLabelHue } from "./dom.js";

const FORMATS = { students: "Totals per student", answers: "Marks per answer", moodle: "For Moodle", canvas: "For Canvas" };
const MAX_LISTED_STUDENTS = 300;
const MAX_BIN_COUNT = 21;

export async function renderResults(app) {
  const results = await callApi("results");
  const { person = 0, file = 0, model = 0, blank = 0, unmarked = 0 } = results.sources;
  const renderTile = (value, text) => h("div.panel.tile", {}, h("strong", {}, formatNumber(value)), h("span.muted", {}, text));
  return h("div.page", {},
    h("div.heading", {}, h("h1", {}, unmarked ? "Results so far" : "Results"), results.promise && h("p.muted", {}, results.promise)),
    unmarked > 0 && h("p.notice", {}, `Still without a mark: ${formatCount(unmarked, "answer")}. Their marks and their students' totals stay blank in a download.`),
    h("div.tiles", {},
      renderTile(results.decisions, "different answers that you read"),
      renderTile(person + file, "answers with a person's mark"),
      renderTile(model, "answers marked automatically"),
      renderTile(blank, "blank answers, given the lowest mark")),
    renderDownloads(app.status.title),
    h("div.columns", {}, results.questions.map(renderQuestion)),
    renderStudents(results));
}

function renderDownloads(title) {
  const message = h("p.muted", { role: "status" });
  const download = async (format) => {
    const href = URL.createObjectURL(await (await sendRequest("gradebook", { format })).blob());
    h("a", { href, download: `${title.replace(/\.\w+$/, "")}-${format}.csv` }).click();
    URL.revokeObjectURL(href);
  };
  const saveModel = async ({ target }) => {
    target.disabled = true;
    message.textContent = "Training a model on your marks…";
    try {
      message.textContent = `The model is in ${(await (await sendRequest("model")).json()).path}.`;
    } catch (error) {
      message.textContent = error.message;
    }
    target.disabled = false;
  };
  return h("section.panel", {}, h("h2", {}, "Download the gradebook"),
    h("div.chips", {},
      Object.entries(FORMATS).map(([format, name]) => h("button.primary", { onclick: () => download(format) }, name)),
      h("button", { onclick: saveModel }, "Save a model for next term")),
    message);
}

function renderBars(entries, labels) {
  const maxCount = Math.max(1, ...entries.map(([, count]) => count));
  return h("div.bars", {}, entries.map(([label, count]) => {
    const bar = setLabelHue(h("div.bar"), labels, label);
    bar.style.height = `${(72 * count) / maxCount}px`;
    return h("div", {}, h("small", {}, formatNumber(count)), bar, h("bdi", {}, label));
  }));
}

function renderQuestion(question) {
  const labels = question.distribution.map(([label]) => label);
  return h("section.panel", {}, h("h2", { dir: "auto" }, getQuestionTitle(question)),
    renderBars(question.distribution, labels),
    question.wrong_answers.length > 0 && h("h3", {}, "Commonest answers below full marks"),
    question.wrong_answers.map(({ text, count, label }) => h("div.wrong-answer", {},
      h("span.count", {}, `${formatNumber(count)}×`),
      h("div.text", { dir: "auto" }, text || h("em", {}, "(no answer)")),
      setLabelHue(h("bdi.badge", {}, label), labels, label))));
}

function countTotals(students) {
  const totals = students.map(({ total }) => total).filter((total) => total !== null).sort((a, b) => a - b);
  const width = new Set(totals).size > MAX_BIN_COUNT ? Math.ceil((totals.at(-1) - totals[0]) / (MAX_BIN_COUNT - 1)) : 0;
  const bins = Map.groupBy(totals, (total) => (width ? `${Math.floor(total / width) * width}+` : formatNumber(total)));
  return Array.from(bins, ([name, members]) => [name, members.length]);
}

function renderStudents({ students, students_error: error }) {
  if (error) return h("section.panel", {}, h("h2", {}, "Students"), h("p.muted", {}, error));
  const list = h("div.students");
  const showMatches = (query) => {
    const matches = students.filter(({ name }) => name.toLowerCase().includes(query.toLowerCase()));
    const hiddenCount = matches.length - MAX_LISTED_STUDENTS;
    list.replaceChildren(
      ...matches.slice(0, MAX_LISTED_STUDENTS).map(({ name, total, out_of: outOf, unmarked }) => h("div", {}, h("bdi", {}, name),
        total === null ? h("span.muted", {}, `${unmarked} to mark`) : h("strong", {}, formatNumber(total), outOf && ` / ${formatNumber(outOf)}`))),
      hiddenCount > 0 ? h("p.muted", {}, `and ${formatNumber(hiddenCount)} more`) : "");
  };
  showMatches("");
  const bins = countTotals(students);
  return h("section.panel", {},
    h("div.split", {}, h("h2", {}, "Students' totals"),
      h("input", { type: "search", dir: "auto", placeholder: "Find a student", "aria-label": "Find a student", oninput: ({ target }) => showMatches(target.value) })),
    bins.length > 0 && renderBars(bins, bins.map(([name]) => name)), list);
}
