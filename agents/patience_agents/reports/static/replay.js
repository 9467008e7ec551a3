// Recorded games side by side. Every figure is in the page, so no Python is needed.

// A frame lists the parts of its layouts as indices into its game's `pieces`.
function boardOf({ board }, pieces) {
  const unpack = layout => {
    const parts = ["slots", "cards", "known", "captions"].map(part => [part, layout[part].map(index => pieces[index])]);
    return { ...layout, ...Object.fromEntries(parts) };
  };
  return { ...board, layouts: { wide: unpack(board.layouts.wide), narrow: unpack(board.layouts.narrow) } };
}

// Returns a function that shows one game after so many moves.
function startGame(figure, { frames, pieces, agents = [], review, problem }, show) {
  const felt = new Felt(false);
  const [key, news, opinionsPart, reviewPart] = ["key", "news", "opinions", "review"].map(kind => html("div", { class: kind }));
  figure.append(html("div", { class: "moment" }, html("div", { class: "baize" }, felt.element, key), news, opinionsPart), reviewPart);
  const inDoubt = agents.map((name, agent) => frames.some(frame => isInDoubt(frame.opinions[agent])));
  const onJump = count => {
    show(count);
    for (const part of [".moment", ".baize"]) figure.querySelector(part).scrollIntoView({ block: "nearest" });
  };

  return count => {
    const at = Math.min(count, frames.length - 1);
    const { note, next, score } = frames[at];
    const opinions = inDoubt.map((hasPreferences, agent) => ({ ...frames[at].opinions[agent], hasPreferences }));
    const board = boardOf(frames[at], pieces);
    const turn = review?.turns[at];
    felt.draw(board, { badges: opinions.map(badgesOf), point: turn?.cost > 0 && turn.best, isTight: true });
    figure.querySelector(".note").textContent = note;
    figure.querySelector(".score").textContent = `Score ${score}${board.pass ? `, pass ${board.pass}` : ""}`;
    refill(key, at, () => describeBadges(agents, opinions));
    refill(news, at, () => (turn ? describeTurn(review, at) : next && html("p", { class: "turn" }, html("b", {}, `Move ${at + 1}: ${next}.`))));
    refill(opinionsPart, at, () => next && opinions.length > 0 && [
      listMoves(board.moves, agents, opinions), opinions.map((opinion, agent) => describeOpinion(agents[agent], opinion, agent)),
    ]);
    refill(reviewPart, at, () => (review ? [describeCurve(review, at, onJump), listDisagreements(review, onJump)] : problem));
  };
}

function startReplay(root, players) {
  const slider = root.querySelector("input");
  const games = [...root.querySelectorAll("figure")].map((figure, index) => startGame(figure, players[index], show));

  function show(count) {
    slider.value = count;
    games.forEach(showGame => showGame(slider.valueAsNumber));
  }

  slider.addEventListener("input", () => show(slider.valueAsNumber));
  root.querySelector(".stepper .back").addEventListener("click", () => show(slider.valueAsNumber - 1));
  root.querySelector(".forward").addEventListener("click", () => show(slider.valueAsNumber + 1));
  root.querySelector(".parting")?.addEventListener("click", event => show(event.target.value));
  show(slider.valueAsNumber);
  if (window.frameElement) {  // In a notebook, the frame takes the notebook's theme, and grows to hold the replay.
    const { body, documentElement } = frameElement.ownerDocument;
    const followTheme = () => {
      Object.assign(document.body.dataset, body.dataset);
      document.documentElement.setAttribute("theme", documentElement.getAttribute("theme") ?? "");
    };
    for (const themed of [body, documentElement]) new MutationObserver(followTheme).observe(themed, { attributes: true });
    followTheme();
    const grow = () => (frameElement.style.height = `${Math.max(root.offsetHeight + 24, frameElement.offsetHeight)}px`);
    new ResizeObserver(grow).observe(root);
  }
}
