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
function startGame(figure, { frames, pieces, agents, review, problem }, onJump) {
  const felt = new Felt(false);
  const reviewPart = html("div", { class: "review" });
  const opinionsPart = html("div", { class: "opinions" });
  figure.append(felt.element, reviewPart, opinionsPart);

  return count => {
    const at = Math.min(count, frames.length - 1);
    const { note, score, opinions = [] } = frames[at];
    const board = boardOf(frames[at], pieces);
    felt.draw(board, { badges: opinions.map(badgesOf), point: at === review?.worst && review.turns[at].best });
    figure.querySelector(".note").textContent = note;
    refill(reviewPart, at, () => (review ? [describeCurve(review, at, onJump), listDisagreements(review, onJump)] : problem));
    refill(opinionsPart, at, () => [
      html("p", {}, `Score ${score}`, board.pass && `, pass ${board.pass}`),
      opinions.map((opinion, agent) => describeOpinion(agents[agent], opinion, agent)),
      opinions.length > 0 && listMoves(board.moves, agents, opinions),
    ]);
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
  if (window.frameElement) {  // In a notebook, the frame grows to hold the replay.
    const grow = () => (frameElement.style.height = `${Math.max(root.offsetHeight + 24, frameElement.offsetHeight)}px`);
    new ResizeObserver(grow).observe(root);
  }
}
