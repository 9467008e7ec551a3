// Runs the practice table in a notebook. Each reply comes after the state that its message brought about.
// The kernel sends nothing from its agents' thread, so while they are at work the page keeps asking.

const SAVED = "Run this cell to play.";
const UNANSWERED = "The table will go on when any running cell has finished. If none is running, run this cell to play.";

// These times are in milliseconds.
const LONGEST_WAIT = 3000;  // for a reply, before the table says so
const SHORTEST_PAUSE = 20;  // between two questions. It grows for as long as there is no news.
const LONGEST_PAUSE = 500;

// Returns a function that stops the table.
function showLiveTable(model, el) {
  const replies = new Map();
  const table = startTable(el, message => ask({ message }));
  let pause = SHORTEST_PAUSE;
  let isAsking = false;
  let isStopped = false;

  // Resolves to any error. With no message, it asks only for the latest state.
  function ask(envelope) {
    return new Promise(resolve => {
      const id = Math.random().toString(36);
      let isLate = false;
      const timer = setTimeout(() => {
        isLate = true;
        table.report(UNANSWERED);
      }, LONGEST_WAIT);
      replies.set(id, error => {
        clearTimeout(timer);
        if (isLate) table.report("");
        replies.delete(id);
        resolve(error);
      });
      try {
        model.send({ id, ...envelope });
      } catch {  // The kernel has been restarted.
        stop();
        showSavedTable(model, el);
      }
    });
  }

  // One question at a time, so that none pile up behind a running cell.
  async function askWhileWorking() {
    if (isAsking) return;
    isAsking = true;
    while (model.get("is_working") && !isStopped) {
      await ask({});
      await new Promise(resolve => setTimeout(resolve, pause));
      pause = Math.min(1.5 * pause, LONGEST_PAUSE);
    }
    isAsking = false;
  }

  function stop() {
    isStopped = true;
    listeners.forEach(([event, listener]) => model.off(event, listener));
  }

  function show() {
    pause = SHORTEST_PAUSE;
    table.show(model.get("state"));
    askWhileWorking();
  }

  const listeners = Object.entries({
    "change:state": show,
    "change:is_working": askWhileWorking,
    "msg:custom": ({ id, error }) => replies.get(id)?.(error),
  });
  listeners.forEach(([event, listener]) => model.on(event, listener));
  show();
  return stop;
}

// With no kernel behind it, a table is only its cards, since no button would work.
function showSavedTable(model, el) {
  const { title, source, board } = model.get("state");
  const felt = new Felt(false);
  const heading = html("p", {}, `${title}, ${source}. `, html("b", {}, SAVED));
  el.replaceChildren(html("div", { class: "patience saved" }, heading, felt.element));
  felt.draw(board, { badges: [] });
}

function render({ model, el }) {
  const isSaved = el.classList.contains("jupyter-widgets-disconnected");  // Jupyter marks a widget that comes from a file.
  return isSaved ? showSavedTable(model, el) : showLiveTable(model, el);
}

export default { render };
