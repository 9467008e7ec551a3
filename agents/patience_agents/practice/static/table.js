// The practice table. `post` takes a message to Python and resolves to any error; `show` is given each state that comes back.

const SHORTCUTS = { u: { type: "undo" }, r: { type: "redo" }, h: { type: "hint" }, d: { type: "move", move: "deal" } };
const FINISHING_PACE = 90;  // milliseconds between the moves of a game that finishes itself

// After a drop on a later gap than the first, two piles are shown in each other's places. Where a move's label tells
// copies of a card apart, as in "7♥ (pile 2)", it must have the number that is shown over the pile.
function withShownNumbers(state) {
  const shown = state.board.layouts.wide.slots.filter(([, group]) => group === "pile").map(([pile]) => pile + 1);
  const renumber = (text, number) => `(pile ${shown.indexOf(Number(number)) + 1})`;
  return JSON.parse(JSON.stringify(state).replace(/(?<=[♣♦♥♠] )\(pile (\d+)\)/g, renumber));
}

function startTable(container, post) {
  let state = null;
  let queue = Promise.resolve();
  let waiting = 0;  // how many messages are in the queue
  let trouble = "";
  let isFinishing = false;
  let opinionsShown = [];
  let hasBeenUsed = false;
  const lastOpinions = new Map();  // by the agent's name

  // Sends one message at a time, so that a quick second click is not stale. Those queued behind a failure are dropped.
  function send(message) {
    const isQueued = waiting > 0;
    const shownVersion = state.version;
    isFinishing = message.type === "finish";
    waiting++;
    queue = queue.then(async () => {
      if (isQueued && trouble) return;
      trouble = (await post({ ...message, version: isQueued ? state.version : shownVersion })) ?? "";
    }).finally(() => {
      waiting--;
      drawNews();
    });
    return queue;
  }

  // Any other message stops it.
  async function finish() {
    do {
      await send({ type: "finish" });
      await new Promise(resolve => setTimeout(resolve, FINISHING_PACE));
    } while (isFinishing && state.can_finish && !trouble);
    isFinishing = false;
    drawNews();
  }

  const felt = new Felt(true);
  const input = new FeltInput(felt, send, drawFelt);
  const part = (kind, ...children) => html("div", { class: kind }, ...children);
  const announced = kind => html("div", { class: kind, "aria-live": "polite" });
  const folded = (kind, summary, ...children) => html("details", { class: kind }, html("summary", {}, summary), ...children);
  const heading = part("heading");
  const tools = part("row tools");
  const gameList = part("game-list");
  const turnStock = part("turn-stock");
  const key = part("key");
  const agents = part("agents");
  const opinions = part("opinions");
  const moveList = part("move-list");
  const review = part("review");
  const findings = part("findings");
  const sheet = part("sheet");
  const link = part("link");
  const title = html("h2");
  const games = folded("games-menu", [title, html("span", { class: "aside" }, "Other games")], gameList);
  const seen = html("input", { type: "checkbox", role: "switch", onchange: () => send({ type: "seen", shown: seen.checked }) });
  const seenSwitch = html("label", { class: "seen" }, seen, "Seen cards");
  const lesson = announced("lesson");
  const news = announced("news");
  const moves = folded("legal", "Legal moves", moveList);
  const play = part("play", part("baize", felt.element, part("rim", turnStock, key, seenSwitch)), news);
  const root = html("div", { class: "patience practice", tabindex: -1, onkeydown: press, onpointerdown: closeMenu },
    part("top", games, heading, tools),
    part("columns", lesson, play, part("side",
      review, part("thinking", html("h3", {}, "What an agent thinks"), agents, opinions), moves, findings, dealBox(send),
      folded("rules", "Rules and controls", sheet, html("p", { class: "keys" }, KEYS), link))));
  container.append(root);

  function closeMenu(event) {
    if (!games.contains(event.target)) games.open = false;
  }

  function chooseGame(name) {
    games.open = false;
    root.focus({ preventScroll: true });
    send({ type: "game", name });
  }

  // A notebook binds plain keys to its cells: D D deletes one. Those stay here, and the likes of Ctrl+S go on to it.
  function press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || !state) return;
    hasBeenUsed = true;
    event.stopPropagation();
    if (event.target.matches("input:not([type=checkbox]), select")) return;
    if (event.key === "Escape") games.open = false;
    const letter = event.key.toLowerCase();
    if (Object.hasOwn(SHORTCUTS, letter)) send(SHORTCUTS[letter]);
    else input.press(event);
  }

  // While an agent thinks, its last opinion stands in with no figures, so that the headings stay still.
  function noteOpinions() {
    opinionsShown = state.chosen.map((name, agent) => {
      const opinion = state.opinions[agent];
      const last = lastOpinions.get(name);
      if (!opinion?.choice) return last && { ...last, choice: null, probabilities: {}, action_values: last.action_values && {} };
      lastOpinions.set(name, { ...opinion, hasPreferences: last?.hasPreferences || isInDoubt(opinion) });
      return lastOpinions.get(name);
    });
  }

  function drawFelt() {
    const turn = state.review?.figures?.turns[state.review.at];
    const hadFocus = felt.element.contains(document.activeElement);
    const point = state.hint?.move ?? (turn?.cost > 0 && turn.best);
    felt.draw(state.board, { selected: input.selected, point, badges: opinionsShown.map(badgesOf), isTight: Boolean(state.lesson || state.review) });
    input.restoreStop(hadFocus);
    input.carry();
  }

  // The space under the cards has the one thing that matters most now, with any warnings.
  function drawNews() {
    const { message, hint, notices, board, outdated, unsaved, offer, game_left, ending, can_finish, review } = state;
    const problem = trouble || (message.kind && message.text);
    const turn = review?.figures && describeTurn(review.figures, review.at);
    const label = board.moves.find(move => move.name === hint?.move)?.label;
    const headline = () => {
      if (hint) return html("p", { class: "hint" }, label && html("b", {}, `Hint: ${label}. `), hint.reason);
      if (turn) return turn;
      if (ending) return banner(ending.won ? "won" : "lost", ending.text, !state.lesson && command("Play again", "new", send));
      if (isFinishing) return banner("offer", "Finishing…");
      if (can_finish) return banner("offer", "This game is as good as won.", button("Finish it", finish, { "data-key": "finish" }));
      if ((offer || game_left) && !state.lesson && !review) return offerBanner(state, send);
      return !problem && message.text && html("p", { class: "aside" }, message.text);
    };
    const shown = [problem, message, hint, notices, outdated, unsaved, offer, game_left, ending, can_finish, isFinishing];
    refill(news, [shown, turn?.textContent, Boolean(review), Boolean(state.lesson)], () => [
      problem && html("p", { class: "problem" }, problem),
      headline(),
      [outdated, unsaved].map(warning => warning && html("p", { class: "problem outdated" }, warning)),
      notices.map(notice => html("p", { class: "notice" }, notice)),
    ]);
  }

  function drawHeading() {
    const { source, score, played, board, review } = state;
    const isAtAMove = review && review.at !== null && played < review.moves;
    const progress = isAtAMove ? `before move ${played + 1} of ${review.moves}` : `${plural(played, "move")} made`;
    title.textContent = state.title;
    refill(heading, [source, score, progress, board.pass], () => [
      html("span", {}, source),
      html("span", { class: "score" }, html("b", {}, `Score ${score}`), ` · ${progress}`, board.pass && ` · pass ${board.pass}`),
    ]);
    refill(gameList, state.game, () => Object.entries(state.games).map(([name, text]) =>
      button(text, () => chooseGame(name), { "aria-current": name === state.game && "true" })));
  }

  function drawPanels() {
    const { board, chosen, ending } = state;
    const isOver = Boolean(ending);
    const shown = opinionsShown;
    const legal = ["resign", "deal"].map(name => board.moves.some(move => move.name === name));
    const list = () => listMoves(board.moves, chosen, shown, move => send({ type: "move", move }));
    seenSwitch.hidden = state.shows_seen === null;
    seen.checked = state.shows_seen;
    moves.hidden = chosen.length > 0;
    refill(tools, [state.game, state.played > 0, state.can_undo, state.can_redo, state.can_review, isOver, legal], () => toolbar(state, send));
    // A click on a face-up stock may be for its card, so turning it needs a button.
    refill(turnStock, [state.has_turn, legal], () => state.has_turn && moveButton("Turn the stock", "deal", board, send));
    refill(key, [chosen, shown], () => describeBadges(chosen, shown));
    refill(lesson, [state.lesson, state.lessons, isOver], () => lessonPanel(state, send));
    refill(agents, [state.agents, chosen, state.player, isOver], () => agentPanel(state, send));
    refill(opinions, [chosen, shown, board.moves], () => chosen.length > 0 && [
      list(), !isOver && chosen.map((name, agent) => describeOpinion(name, shown[agent], agent)),
    ]);
    refill(moveList, [chosen, board.moves], () => !chosen.length && list());
    refill(review, state.review, () => state.review && reviewPanel(state.review, send));
    refill(findings, state.review, () => state.review && findingsPanel(state.review, send));
    refill(sheet, state.rules, () => ruleSheet(state.title, state.rules));
    refill(link, state.rules, () => sheetLink(state.title, state.rules));
  }

  // On a phone, what was asked for may be off the screen. It is brought into view with the cards.
  function scrollToNews(before) {
    const outcome = ({ review }) => review && [review.figures !== null, review.failure, review.at].join();
    const isReviewing = state.review && state.review.at !== null && !state.player && outcome(state) !== outcome(before);
    if (isReviewing) review.scrollIntoView({ block: "nearest" });
    if (isReviewing || (state.hint && !before.hint)) play.scrollIntoView({ block: "nearest" });
  }

  function show(next) {
    if (state && next.revision <= state.revision) return;
    if (next.version !== state?.version) input.letGo();
    if (next.game !== state?.game) lastOpinions.clear();
    const before = state;
    state = withShownNumbers(next);
    if (root.dataset.version !== `${state.version}`) root.dataset.version = state.version;
    root.classList.toggle("reviewing", Boolean(state.review));
    root.classList.toggle("watching", Boolean(state.review) || state.chosen.length > 0);
    root.classList.toggle("has-won", Boolean(state.ending?.won));
    noteOpinions();
    drawHeading();
    drawPanels();
    drawNews();
    drawFelt();
    if (!before) send({ type: "open" });
    else if (hasBeenUsed) scrollToNews(before);  // A review that a cell opened must not scroll its notebook.
  }

  function report(problem) {
    trouble = problem;
    if (state) drawNews();
  }

  root.addEventListener("pointerdown", () => { hasBeenUsed = true; });
  return { show, report, press };
}
