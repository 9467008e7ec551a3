// Runs the practice table in a notebook. Each reply comes after the state that its message brought about.

const BUSY = "The table is waiting for the notebook's kernel, which is busy or has stopped.";
const LONGEST_WAIT = 2000;  // in milliseconds, before the table says so

function render({ model, el }) {
  const replies = new Map();
  const table = startTable(el, message => new Promise(resolve => {
    const id = Math.random().toString(36);
    const timer = setTimeout(() => table.report(BUSY), LONGEST_WAIT);
    replies.set(id, error => {
      clearTimeout(timer);
      replies.delete(id);
      resolve(error);
    });
    model.send({ id, message });
  }));
  const show = () => table.show(model.get("state"));
  model.on("change:state", show);
  model.on("msg:custom", ({ id, error }) => replies.get(id)?.(error));
  show();
}

export default { render };
