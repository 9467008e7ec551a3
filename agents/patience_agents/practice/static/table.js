// The practice table. `post` takes a message to Python and resolves to any error; `show` is given each state that comes back.

const SHORTCUTS = { u: { type: "undo" }, r: { type: "redo" }, h: { type: "hint" }, d: { type: "move", move: "deal" } };

function startTable(container, post) {
  let state = null;
  let queue = Promise.resolve();
  let waiting = 0;  // how many messages are in the queue
  let trouble = "";

  // Sends one message at a time, so that a quick second click is not stale. Those queued behind a failure are dropped.
  function send(message) {
    const isQueued = waiting > 0;
    const shownVersion = state.version;
    waiting++;
    queue = queue.then(async () => {
      if (isQueued && trouble) return;
      trouble = (await post({ ...message, version: isQueued ? state.version : shownVersion })) ?? "";
    }).finally(() => {
      waiting--;
      drawStatus();
    });
    return queue;
  }

  const felt = new Felt(true);
  const input = new FeltInput(felt, send, drawFelt);
  const part = (kind, ...children) => html("div", { class: kind }, ...children);
  const announced = kind => html("div", { class: kind, "aria-live": "polite" });
  const heading = part("heading");
  const tools = part("row");
  const agents = part("agents");
  const opinions = part("opinions");
  const review = part("review");
  const sheet = part("sheet");
  const lesson = announced("lesson");
  const ending = announced("ending");
  const status = announced("status");
  const rules = html("details", { class: "rules" }, html("summary", {}, "Rules and controls"),
    sheet, html("p", { class: "keys" }, KEYS), button("Print the rules", () => printRules(root, state.rules)));
  const root = html("div", { class: "patience practice", tabindex: -1, onkeydown },
    heading, part("tools", tools, dealForm(send)), lesson,
    part("columns",
      part("play", felt.element, part("news", ending, status)),
      part("side", review, html("h3", {}, "What an agent thinks"), agents, opinions)),
    rules);
  container.append(root);

  // A notebook binds plain keys to its cells: D D deletes one. Those stay here, and the likes of Ctrl+S go on to it.
  function onkeydown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    event.stopPropagation();
    if (event.target.matches("input, select")) return;
    if (Object.hasOwn(SHORTCUTS, event.key)) send(SHORTCUTS[event.key]);
  }

  function drawFelt() {
    const turn = state.review?.figures?.turns[state.review.at];
    const hadFocus = felt.element.contains(document.activeElement);
    const point = state.hint?.move ?? (turn?.cost > 0 && turn.best);
    felt.draw(state.board, { selected: input.selected, point, badges: state.opinions.map(badgesOf) });
    input.restoreStop(hadFocus);
    input.carry();
  }

  function drawStatus() {
    const { message, hint, notices, board, outdated } = state;
    const label = board.moves.find(move => move.name === hint?.move)?.label;
    const problem = trouble || (message.kind && message.text);
    refill(status, [problem, message, hint, notices, outdated], () => [
      outdated && html("p", { class: "problem outdated" }, outdated),
      problem && html("p", { class: "problem" }, problem),
      !problem && !hint && message.text && html("p", {}, message.text),
      hint && html("p", { class: "hint" }, label && html("b", {}, `Hint: ${label}. `), hint.reason),
      notices.map(notice => html("p", { class: "notice" }, notice)),
    ]);
  }

  function show(next) {
    if (state && next.revision <= state.revision) return;
    if (next.version !== state?.version) input.letGo();
    const isFirst = !state;
    state = next;
    const { title, source, score, played, board, can_undo, can_redo, can_review, chosen } = state;
    const isOver = Boolean(state.ending);
    const canResign = board.moves.some(move => move.name === "resign");
    // A click on a face-up stock selects its card, so turning it needs a button.
    const canTurn = board.moves.some(move => move.name === "deal" && Object.keys(move.routes).length);
    if (root.dataset.version !== `${state.version}`) root.dataset.version = state.version;
    drawFelt();
    drawStatus();
    refill(heading, [title, source, score, played, board.pass], () => [
      html("h2", {}, title), html("span", {}, source),
      html("span", { class: "score" }, html("b", {}, `Score ${score}`), ` · ${plural(played, "move")}`, board.pass && ` · pass ${board.pass}`),
    ]);
    refill(tools, [played > 0, can_undo, can_redo, can_review, isOver, canResign, canTurn], () => [
      command("Undo", "undo", send, can_undo), command("Redo", "redo", send, can_redo), command("Restart", "restart", send, played > 0),
      command("Hint", "hint", send, !isOver), command("Review", "review", send, can_review), command("New deal", "new", send),
      canTurn && command("Turn the stock", { type: "move", move: "deal" }, send),
      canResign && command("Resign", { type: "move", move: "resign" }, send),
    ]);
    refill(lesson, [state.lesson, state.lessons, isOver], () => lessonPanel(state, send));
    refill(ending, state.ending, () => isOver && html("p", { class: state.ending.won ? "won" : "lost" }, html("b", {}, state.ending.text)));
    refill(agents, [state.agents, chosen, state.player, isOver], () => agentPanel(state, send));
    refill(opinions, [chosen, state.opinions, board.moves], () => [
      !isOver && chosen.map((name, agent) => describeOpinion(name, state.opinions[agent], agent)),
      listMoves(board.moves, chosen, state.opinions, move => send({ type: "move", move })),
    ]);
    refill(review, state.review, () => state.review && reviewPanel(state.review, send));
    refill(sheet, state.rules, () => ruleSheet(state.rules));
    if (isFirst) send({ type: "open" });
  }

  function report(problem) {
    trouble = problem;
    if (state) drawStatus();
  }

  return { show, report };
}
