// Recorded games side by side. Every figure is in the page, so no Python is needed.

function startReplay(root, players) {
  const slider = root.querySelector("input");
  const views = [...root.querySelectorAll("figure")].map((figure, place) => {
    const [felt, review, opinions] = [new Felt(false), html("div", { class: "review" }), html("div", { class: "opinions" })];
    figure.querySelector(".table").append(felt.element, review, opinions);
    return { felt, review, opinions, note: figure.querySelector(".note"), player: players[place] };
  });

  function show(count = slider.valueAsNumber) {
    slider.value = count;
    for (const { felt, review, opinions, note, player } of views) {
      const at = Math.min(slider.valueAsNumber, player.frames.length - 1), frame = player.frames[at], own = frame.opinions ?? [];
      const board = { ...frame.board, places: frame.board.places.map(index => player.places[index]) };
      const turn = player.review?.turns[at];
      felt.draw(board, { badges: own.map(badgesOf), point: turn?.cost > 0 && at === player.review.worst && turn.best });
      note.textContent = frame.note;
      refill(review, at, () => player.review ? [describeCurve(player.review, at, show), listDisagreements(player.review, show)] : player.problem);
      refill(opinions, at, () => [
        html("p", {}, `Score ${frame.score}`, board.pass && `, pass ${board.pass}`),
        own.map((opinion, agent) => describeOpinion(player.agents[agent], opinion, agent)),
        own.length > 0 && listMoves(board.moves, player.agents, own),
      ]);
    }
  }

  slider.addEventListener("input", () => show());
  root.querySelector(".stepper .back").addEventListener("click", () => show(slider.valueAsNumber - 1));
  root.querySelector(".forward").addEventListener("click", () => show(slider.valueAsNumber + 1));
  root.querySelector(".parting")?.addEventListener("click", event => show(event.target.value));
  show();
  if (window.frameElement) {  // in a notebook
    new ResizeObserver(() => (frameElement.style.height = `${Math.max(root.offsetHeight + 24, frameElement.offsetHeight)}px`)).observe(root);
  }
}
