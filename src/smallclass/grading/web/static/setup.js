// The set-up screen: what was recognised in the file, the scale and the references.

import { callApi } from "./api.js";
import { createElement as h, formatCount, formatNumber } from "./dom.js";

const COMMON_SCALES = { "0,1": "Wrong or right", "0,1,2": "0 to 2", "0:5:1": "0 to 5", "0:5:0.5": "0 to 5 in halves", "F,D,C,B,A": "F to A" };
const SHAPES = { export: "a quiz export", row_per_answer: "a row for each answer", column_per_question: "a column for each question" };

const renderField = (title, control, hint) => h("label.field", {}, h("span", {}, title), control, hint && h("small", {}, hint));

/** `draft` holds what was typed before the columns were changed. */
export async function renderSetup(app, { draft = { settings: {}, questions: {} } }) {
  const setup = await callApi("setup");
  const settings = { ...setup.settings, scale: setup.settings.scale ?? setup.suggested_scale, ...draft.settings };
  const updateSetting = (name, value) => (draft.settings[name] = settings[name] = value);
  const changeLayout = async (changes) => {
    try {
      await callApi("configure", { layout: { ...setup.layout, text: setup.answer_columns, ...changes } });
    } finally {
      await app.navigate("setup", null, { draft });
    }
  };
  const scaleInput = h("input", { value: settings.scale, required: true, dir: "auto", oninput: ({ target }) => updateSetting("scale", target.value) });
  const answerCount = setup.questions.reduce((sum, { total }) => sum + total, 0);
  const onsubmit = async (event) => {
    event.preventDefault();
    await callApi("configure", { settings: { ...settings, confirmed: true }, questions: draft.questions });
    await app.navigate("mark");
  };
  return h("form.page", { onsubmit },
    h("div.heading.split", {},
      h("div", {}, h("h1", {}, "Check what was found"),
        h("p.muted", {}, `${formatCount(answerCount, "answer")} to ${formatCount(setup.questions.length, "question")}`,
          setup.student_count > 0 && ` from ${formatCount(setup.student_count, "student")}`, `, read as ${SHAPES[setup.shape]}. Names are hidden while you mark.`)),
      h("button.primary", {}, app.status.confirmed ? "Save and go on" : "Start marking")),
    h("div.columns", {},
      h("section.panel", {}, h("h2", {}, "Marks"),
        renderField("Scale", scaleInput, "From worst to best, such as 0,1,2, or a range with a step, such as 0:10:0.5."),
        h("div.chips", {}, Object.entries(COMMON_SCALES).map(([scale, name]) =>
          h("button", { type: "button", onclick: () => (scaleInput.value = updateSetting("scale", scale)) }, name))),
        h("details", {}, h("summary", {}, "More options"),
          renderField("Tolerance", h("input", { type: "number", min: 0, step: "any", required: true, value: settings.tolerance,
            oninput: ({ target }) => updateSetting("tolerance", target.valueAsNumber) }), "A mark this close to yours counts as agreeing."),
          renderField("Agreement (%)", h("input", { type: "number", min: 50, max: 100, step: "any", required: true, value: formatNumber(100 * settings.agreement),
            oninput: ({ target }) => updateSetting("agreement", target.valueAsNumber / 100) }), "How often automatic marks must agree with yours. With 100, you mark everything."),
          h("label.check", {}, h("input", { type: "checkbox", checked: settings.exact, onchange: ({ target }) => updateSetting("exact", target.checked) }),
            "Capital letters and a final full stop can change a mark"))),
      renderColumns(setup, changeLayout)),
    h("section.panel", {}, h("h2", {}, "Questions"),
      setup.questions.map((question) => renderQuestion({ ...question, ...draft.questions[question.name] }, (changes) => {
        draft.questions = { ...draft.questions, [question.name]: { ...draft.questions[question.name], ...changes } };
      }))));
}

function renderColumns(setup, changeLayout) {
  const renderSelect = (selected, emptyText, onchange) => h("select", { onchange: ({ target }) => onchange(target.value || null) },
    emptyText && h("option", { value: "" }, emptyText),
    setup.columns.map((column) => h("option", { value: column, selected: column === selected }, column)));
  const { student_columns: students, answer_columns: answers, layout, shape } = setup;
  const detected = layout.student ? "Detect it" : students.join(" + ") || "None";
  const questionColumn = layout.question ?? setup.columns.find((column) => column.trim().toLowerCase() === "question");
  const toggleColumn = (column, checked) => changeLayout({ text: setup.columns.filter((other) => (other === column ? checked : answers.includes(other))) });
  return h("section.panel", {}, h("h2", {}, "Columns"),
    renderField("Student", renderSelect(layout.student, detected, (student) => changeLayout({ student })), "Used only for totals and the gradebook."),
    shape === "row_per_answer" && h("div.columns", {},
      renderField("Answer", renderSelect(answers[0], null, (text) => changeLayout({ text: [text] }))),
      renderField("Question", renderSelect(questionColumn, "None", (question) => changeLayout({ question })))),
    shape === "column_per_question" && h("div.field", {}, h("span", {}, "Columns with answers"),
      h("div.chips", {}, setup.columns.map((column) => h("label.check", {},
        h("input", { type: "checkbox", checked: answers.includes(column), onchange: ({ target }) => toggleColumn(column, target.checked) }), h("bdi", {}, column))))));
}

function renderQuestion(question, update) {
  const renderInput = (key, placeholder) => h("input", { dir: "auto", placeholder, value: question[key] ?? "",
    oninput: ({ target }) => update({ [key]: key === "scale" ? target.value.trim() || null : target.value }) });
  return h("div.question", {},
    h("label.check", {},
      h("input", { type: "checkbox", checked: question.included, onchange: ({ target }) => update({ included: target.checked }) }),
      h("strong", { dir: "auto" }, question.name || "The question"),
      h("small", {}, `${formatCount(question.total, "answer")}, ${formatNumber(question.distinct)} different`)),
    h("p.examples", {}, question.examples.filter((text) => text.trim()).map((text) => h("bdi", {}, text))),
    h("div.fields", {},
      renderField("Wording", renderInput("wording", "Optional")),
      renderField("An answer that earns full marks", renderInput("reference", "Optional")),
      renderField("Own scale", renderInput("scale", "As above"))));
}
