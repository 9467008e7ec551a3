// The parts of the table around the felt. Each is built from the state, and sends messages.

const KEYS = "Drag a card, or click it and then a place. One click plays a card that has only one sensible move, and a double " +
  "click makes any card's obvious move. By keyboard, the arrows go from card to card, Enter clicks, M makes the obvious move " +
  "and Escape lets go; D deals, U undoes, R redoes and H hints.";

// A button that sends a message, which may be given by its type alone.
function command(text, message, send, isEnabled = true) {
  return button(text, () => send(typeof message === "string" ? { type: message } : message), { disabled: !isEnabled, "data-key": text });
}

// It is not a form, since VS Code's frame allows none.
function dealBox(send) {
  const play = () => send({ type: "deal", number: number.value, pysol: kind.selectedIndex === 1 });
  const onkeydown = event => event.key === "Enter" && play();
  const number = html("input", { "aria-label": "number of the deal", placeholder: "number", maxlength: 60, size: 9, onkeydown });
  const kind = html("select", { "aria-label": "whose number it is" }, html("option", {}, "deal"), html("option", {}, "PySolFC"));
  return html("div", { class: "row deal" }, kind, number, button("Play it", play));
}

// It is there even while its move is not legal, so that the other buttons stay where they are.
function moveButton(text, name, board, send) {
  return command(text, { type: "move", move: name }, send, board.moves.some(legal => legal.name === name));
}

function toolbar({ board, ending, played, can_undo, can_redo, can_review, has_resign }, send) {
  return [
    command("Undo", "undo", send, can_undo), command("Redo", "redo", send, can_redo), command("Hint", "hint", send, !ending),
    command("Review", "review", send, can_review), command("Restart", "restart", send, played > 0), command("New deal", "new", send),
    has_resign && moveButton("Resign", "resign", board, send),
  ];
}

const banner = (kind, text, ...buttons) => html("p", { class: `banner ${kind}` }, html("b", {}, text), buttons);

// Offers this game's saved deal, and the other game that was last played.
function offerBanner({ offer, game_left, games }, send) {
  const text = offer ? `You left ${offer.source} after ${plural(offer.played, "move")}.` : `You left a game of ${games[game_left]}.`;
  return banner("offer", text,
    offer && command("Go on with it", "resume", send),
    game_left && command(`Go on with ${games[game_left]}`, { type: "game", name: game_left, resumes: true }, send));
}

function lessonPanel({ lesson, lessons, ending }, send) {
  if (!lessons.length) return null;
  const steps = lessons.map((title, at) => button(`${at + 1}`, () => send({ type: "lesson", number: at + 1 }), {
    title, "aria-label": `Lesson ${at + 1}: ${title}`, "aria-current": lesson?.number === at + 1 && "step", "data-key": `lesson ${at}`,
  }));
  const heading = lesson ? html("b", {}, `Lesson ${lesson.number}: ${lessons[lesson.number - 1]}`) : html("span", {}, "New here? Lessons:");
  const row = html("div", { class: "row" }, heading, html("span", { class: "row" }, steps));
  if (!lesson) return row;
  const sequel = command(lesson.number < lessons.length ? "Next lesson" : "Play a full game", "next", send);
  if (lesson.moral) return [row, html("p", {}, html("b", {}, "Lesson complete. "), lesson.moral, " ", sequel)];
  return [row, html("p", {}, ending ? "That missed the point of the lesson: undo, or restart." : `${lesson.goal} ${lesson.task}`)];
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
  return html("p", { class: "hindsight" }, html("b", {}, "The solver, which knows the unseen cards: "), verdicts[verdict] ?? [
    button(`Move ${index + 1}`, () => onJump(index), { "data-key": "hindsight" }),
    `, ${labels[0]}, lost the game. With ${labels[1]} it could still be won.`,
  ]);
}

function reviewPanel({ figures, at, moves, failure }, send) {
  const onJump = number => send({ type: "jump", number });
  const step = (text, label, number) => button(text, () => onJump(number), {
    "aria-label": label, title: label, "data-key": label, disabled: number === at || !(number >= 0 && number <= moves),
  });
  const from = at ?? NaN;  // There is no next or previous move once play has left the game.
  let result = html("p", {}, "The agents are going through the game…");
  if (figures) result = describeCurve(figures, at, onJump);
  if (failure) result = html("p", { class: "problem" }, failure, " ", command("Try again", "review", send));
  return [
    html("div", { class: "row" }, html("h3", {}, "Review"),
      step("«", "start", 0), step("‹", "previous move", from - 1), step("›", "next move", from + 1), step("»", "end of the game", moves),
      command("Close", "close", send)),
    result,
    at === null && html("p", {}, "You have left the game under review. Click its curve to go back."),
  ];
}

function findingsPanel({ figures, hindsight, solver_failure }, send) {
  const onJump = number => send({ type: "jump", number });
  return [
    figures && listDisagreements(figures, onJump),
    solver_failure && html("p", { class: "problem" }, solver_failure),
    hindsight ? describeHindsight(hindsight, onJump) : command("Ask the solver, which knows the unseen cards", "hindsight", send),
  ];
}

function ruleSheet(title, blocks) {
  const withTerms = text => text.split("`").map((part, at) => (at % 2 ? html("b", {}, part) : part));
  const shown = blocks.map(text => (text.startsWith("- ") ? html("ul", {}, html("li", {}, withTerms(text.slice(2)))) : html("p", {}, withTerms(text))));
  return [html("h3", {}, `The rules of ${title}`), shown];
}

// A notebook's frame may not open the dialog for printing, so the sheet is offered as a file of its own.
function sheetLink(title, blocks) {
  const page = html("body", {}, ruleSheet(title, blocks));
  const text = `<!doctype html><meta charset="utf-8"><style>body { font: 11pt/1.35 system-ui, sans-serif }</style>${page.outerHTML}`;
  return html("a", { href: `data:text/html,${encodeURIComponent(text)}`, download: `${title} rules.html` }, "Save the rules as a page to print");
}
