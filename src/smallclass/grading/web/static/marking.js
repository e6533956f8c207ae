// The marking screen: the cards that the model asks for, one question at a time.

import { callApi } from "./api.js";
import { CardList } from "./cards.js";
import { createElement as h, getQuestionTitle } from "./dom.js";

const WAIT_MILLISECONDS = 200;
const ADVANCE_DELAY_MILLISECONDS = 350;
const MIN_STALE_CARDS = 6;
const STAGE_HINTS = {
  learning: "Mark these, and the model will learn from them. Equal answers are marked together.",
  audit: "Spot check: your marks on this random sample decide whether the model may mark the rest.",
  manual: "The remaining answers need your mark. Similar ones sit together.",
  finished: "",
};
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export function renderQuestionHeading(question, hint) {
  return h("div.heading", {},
    question.wording && question.name !== question.wording && h("small.eyebrow", { dir: "auto" }, question.name),
    h("h1", { dir: "auto" }, getQuestionTitle(question)),
    question.reference && h("p.reference", {}, h("strong", {}, "Full marks"), h("bdi", {}, question.reference)),
    hint && h("p.muted", {}, hint));
}

/** With `stay`, the screen does not move on from a question that has nothing to mark. */
export async function renderMarking(app, { signal, stay, restoredCards }) {
  if (!restoredCards) await waitForPlan(app, signal);
  if (signal.aborted) return null;
  const { questions, stage } = app.status;
  if (!restoredCards && !app.question.requested) {
    const index = questions.indexOf(app.question);
    const next = [...questions.slice(index), ...questions].find(({ requested }) => requested);
    if (stay || !next) return renderIdleScreen(app, next);
    app.questionName = next.name;
  }
  const { question } = app;
  const queue = await callApi("queue", { question: question.name });
  if (signal.aborted) return null;
  if (restoredCards) {
    const ids = new Set(restoredCards.map(({ id }) => id));
    const others = queue.groups.map((cards) => cards.filter(({ id }) => !ids.has(id)));
    queue.groups = [restoredCards, ...others.filter(({ length }) => length)];
  }
  const cardList = (app.cardList = new CardList(queue, question.labels, async () => {
    app.scheduleRefresh();
    await sleep(ADVANCE_DELAY_MILLISECONDS);
    const isEditing = document.activeElement.matches("input");
    if (cardList.isComplete && !signal.aborted && !isEditing) await app.navigate("mark");
  }));
  return h("div.marking", {}, renderQuestionHeading(question, STAGE_HINTS[stage]), cardList.element);
}

async function waitForPlan(app, signal) {
  const isWaiting = () => app.status.planning && app.status.stage !== "finished" && app.question.requested < MIN_STALE_CARDS;
  if (isWaiting()) {
    const other = app.status.questions.find(({ requested }) => requested >= MIN_STALE_CARDS);
    app.showContent(h("div", {}, renderQuestionHeading(app.question),
      h("div.panel.empty", {}, h("div.spinner"), h("p", {}, "Choosing what to ask next…"),
        other && h("button.delayed", { onclick: () => app.navigate("mark", other.name) }, "Mark another question meanwhile"))));
  }
  while (isWaiting() && !signal.aborted) {
    await sleep(WAIT_MILLISECONDS);
    await app.refreshStatus();
  }
}

function renderIdleScreen(app, next) {
  const { question } = app;
  const isFinished = app.status.stage === "finished";
  const [title, text] = isFinished
    ? ["Every answer has a mark", "You can look through the automatic marks and change any, or go on to the gradebook."]
    : question.done === question.total
      ? ["This question is done", "Other questions still need you."]
      : ["Nothing more to mark here for now", "The model can probably mark the rest. They wait for a spot check, which comes after the other questions."];
  const button = h("button.primary", { onclick: () => app.navigate(isFinished ? "results" : "mark", next?.name) },
    isFinished ? "See the results" : "Next question");
  setTimeout(() => button.focus());
  return h("div", {}, !isFinished && renderQuestionHeading(question),
    h("div.panel.empty", {}, isFinished && h("img", { src: "icon.svg", alt: "", width: 56 }), h("h2", {}, title), h("p.muted", {}, text),
      h("div.buttons", {}, button, h("button", { onclick: () => app.navigate("review") }, "Review marks"))));
}
