// The parts of the table around the felt. Each is built from the state, and sends messages.

const KEYS = "Click a card and then a place, or drag it. A double click makes its obvious move. By keyboard, the arrows " +
  "go from card to card, Enter clicks, M makes the obvious move and Escape lets go; D deals, U undoes, R redoes and H hints.";

// A button that sends a message, which may be given by its type alone.
function command(text, message, send, isEnabled = true) {
  return button(text, () => send(typeof message === "string" ? { type: message } : message), { disabled: !isEnabled, "data-key": text });
}

function dealForm(send) {
  const number = html("input", { "aria-label": "number of the deal", placeholder: "number", maxlength: 60, size: 9, required: true });
  const kind = html("select", { "aria-label": "whose number it is" }, html("option", {}, "deal"), html("option", {}, "PySolFC"));
  const onsubmit = event => {
    event.preventDefault();
    send({ type: "deal", number: number.value, pysol: kind.selectedIndex === 1 });
  };
  return html("form", { onsubmit }, kind, number, html("button", {}, "Play it"));
}

function lessonPanel({ lesson, lessons, ending }, send) {
  if (!lessons.length) return null;
  const steps = lessons.map((title, at) => button(`${at + 1}`, () => send({ type: "lesson", number: at + 1 }), {
    title, "aria-label": `Lesson ${at + 1}: ${title}`, "aria-current": lesson?.number === at + 1 && "step", "data-key": `lesson ${at}`,
  }));
  const heading = lesson ? html("b", {}, `Lesson ${lesson.number}: ${lessons[lesson.number - 1]}`) : "New to the game? Take the lessons:";
  const row = html("div", { class: "row" }, heading, html("span", { class: "row" }, steps));
  if (!lesson) return row;
  const sequel = command(lesson.number < lessons.length ? "Next lesson" : "Play a full game", "next", send);
  if (lesson.moral) return [row, html("p", {}, html("b", {}, "Lesson complete. "), lesson.moral, " ", sequel)];
  return [row, html("p", {}, ending ? "That missed the point of the lesson: undo, or restart." : lesson.task)];
}

function agentPanel({ agents, chosen, player, ending }, send) {
  return [0, 1].filter(at => at <= chosen.length).map(at => {
    const name = chosen[at];
    const offered = agents.filter(agent => agent !== chosen[1 - at]);
    const onchange = ({ target }) => {
      const names = [...chosen];
      names[at] = offered[target.selectedIndex - 1];
      send({ type: "choose", agents: names.filter(Boolean) });
    };
    const options = [html("option", {}, at ? "no second agent" : "no agent"), offered.map(agent => html("option", { selected: agent === name }, agent))];
    const plays = player === name;
    const letPlay = playsOn => send({ type: "let", agent: name, plays_on: playsOn });
    const disabled = Boolean(ending);
    return html("div", { class: "row" },
      html("select", { "aria-label": at ? "second agent" : "agent", onchange, "data-key": `agent ${at}` }, options),
      name && [
        button("Step", () => letPlay(false), { disabled, "aria-label": `Step ${name}`, "data-key": `step ${at}` }),
        button(plays ? "Take over" : "Let it play", () => (plays ? send({ type: "stop" }) : letPlay(true)), { disabled, "data-key": `run ${at}` }),
      ]);
  });
}

function describeHindsight({ verdict, index, labels }, onJump) {
  const verdicts = {
    "never winnable": "this game could never have been won.",
    "never lost": "no move of this game threw the win away.",
    unknown: "it could not decide within its budget.",
  };
  return html("p", { class: "hindsight" }, html("b", {}, "The solver, which knows the hidden cards: "), verdicts[verdict] ?? [
    button(`Move ${index + 1}`, () => onJump(index), { "data-key": "hindsight" }),
    `, ${labels[0]}, lost the game. With ${labels[1]} it could still be won.`,
  ]);
}

function reviewPanel({ figures, at, moves, hindsight }, send) {
  const onJump = number => send({ type: "jump", number });
  return [
    html("div", { class: "row" }, html("h3", {}, "Review"),
      command("Start", { type: "jump", number: 0 }, send), command("End", { type: "jump", number: moves }, send), command("Close", "close", send)),
    figures ? describeCurve(figures, at, onJump) : html("p", {}, "The agents are going through the game…"),
    at === null && html("p", {}, "You have left the game under review. Click its curve to go back."),
    figures && listDisagreements(figures, onJump),
    hindsight ? describeHindsight(hindsight, onJump) : command("Ask the solver, which knows the hidden cards", "hindsight", send),
  ];
}

function ruleSheet([id, ...blocks]) {
  const withCode = text => text.split("`").map((part, at) => (at % 2 ? html("code", {}, part) : part));
  const shown = blocks.map(text => (text.startsWith("- ") ? html("ul", {}, html("li", {}, withCode(text.slice(2)))) : html("p", {}, withCode(text))));
  return [html("h3", {}, `The rules of ${id}`), shown];
}

// Prints from a frame of its own, so that nothing else of a notebook is printed.
function printRules(root, blocks) {
  root.querySelector("iframe")?.remove();
  const frame = root.appendChild(html("iframe", { class: "printed", title: "rule sheet", tabindex: -1 }));
  frame.contentDocument.body.append(...present(ruleSheet(blocks)));
  frame.contentDocument.body.style.font = "11pt/1.35 system-ui, sans-serif";
  frame.contentWindow.print();
}
