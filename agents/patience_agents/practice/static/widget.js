// The table's home in a notebook. A reply follows the state that its message brought about.

const BUSY = "The table is waiting for the notebook's kernel, which is busy or has stopped.", PATIENCE = 2000;

function render({ model, el }) {
  const replies = new Map();
  const table = startTable(el, message => new Promise(resolve => {
    const id = Math.random().toString(36), timer = setTimeout(() => table.report(BUSY), PATIENCE);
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
