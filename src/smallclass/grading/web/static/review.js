// The review screen: browse a question's answers by mark and origin, and overrule any.

import { callApi } from "./api.js";
import { CardList } from "./cards.js";
import { createElement as h, formatNumber } from "./dom.js";
import { renderQuestionHeading } from "./marking.js";

const SOURCES = { "": "All", model: "Automatic", person: "Yours", unmarked: "Not marked yet" };

export async function renderReview(app, { signal, filter = { source: "", label: null, search: "", page: 0 } }) {
  const { question } = app;
  const listing = await callApi("cards", { question: question.name, ...filter });
  if (signal.aborted) return null;
  const changeFilter = (changes) => app.navigate("review", question.name, { filter: { ...filter, page: 0, ...changes } });
  const renderOption = (key, value, ...content) =>
    h("button", { "aria-pressed": String(filter[key] === value), onclick: () => changeFilter({ [key]: value }) }, content);
  const labelOptions = question.labels.map((label, index) => (listing.counts[index] || label === filter.label) &&
    renderOption("label", label, h("bdi", {}, label), " ", h("small", {}, `(${formatNumber(listing.counts[index])})`)) || null);
  const renderPageButton = (step, text) => h("button", {
    disabled: filter.page + step < 0 || filter.page + step >= listing.page_count,
    onclick: () => changeFilter({ page: filter.page + step }),
  }, text);
  app.cardList = new CardList(listing, question.labels, () => app.scheduleRefresh());
  return h("div", {},
    renderQuestionHeading(question, "Change any mark here. Yours is final, for every equal answer."),
    h("div.filters", {},
      h("div.segments", { role: "group", "aria-label": "Origin" }, Object.entries(SOURCES).map(([source, name]) => renderOption("source", source, name))),
      h("div.segments", { role: "group", "aria-label": "Mark" }, renderOption("label", null, "Any mark"), labelOptions),
      h("input", { type: "search", dir: "auto", placeholder: "Search the answers", "aria-label": "Search", value: filter.search,
        onchange: ({ target }) => changeFilter({ search: target.value }) })),
    listing.groups.length ? app.cardList.element : h("div.panel.empty", {}, h("p.muted", {}, "No answers match.")),
    listing.page_count > 1 && h("div.buttons", {},
      renderPageButton(-1, "Previous"), `Page ${filter.page + 1} of ${listing.page_count}`, renderPageButton(1, "Next")));
}
