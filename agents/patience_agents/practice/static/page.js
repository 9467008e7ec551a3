// Runs the practice table in the browser. The game lives in Python, so a reload loses nothing.

const LOST = "The table's program has stopped. Start it again, and it will offer to go on with this game.";
const token = encodeURIComponent(new URLSearchParams(location.search).get("token"));

const table = startTable(document.querySelector("main"), async message => {
  try {
    const { state, error } = await (await fetch(`/message?token=${token}`, { method: "POST", body: JSON.stringify(message) })).json();
    table.show(state);
    return error;
  } catch {
    return LOST;
  }
});

addEventListener("keydown", table.press);  // The whole page is the table's, wherever the focus is.
addEventListener("beforeprint", () => (document.querySelector(".rules").open = true));

// Each request waits until the state has changed.
let revision = "";
let wasLost = false;
while (true) {
  const answer = await fetch(`/state?token=${token}&after=${revision}`).then(response => response.json()).catch(() => null);
  if (answer) {
    if (wasLost) table.report("");
    table.show(answer.state);
    revision = answer.state.revision;
    document.title = answer.state.title;
  } else {
    table.report(LOST);
    await new Promise(resolve => setTimeout(resolve, 2000));
  }
  wasLost = !answer;
}
