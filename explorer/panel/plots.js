// Shows the plots that Python draws, and tells it which point was clicked.

const REACH = 20; // A click that is further than this many pixels from every point picks none.

function nearestPoint(plot, event) {
  let nearest = null;
  let least = REACH;
  for (const point of plot.querySelectorAll("[data-key]")) {
    const box = point.getBoundingClientRect();
    const distance = Math.hypot(box.x + box.width / 2 - event.clientX, box.y + box.height / 2 - event.clientY);
    if (distance < least) {
      nearest = point;
      least = distance;
    }
  }
  return nearest;
}

function render({ model, el }) {
  const draw = () => {
    el.innerHTML = model.get("value");
  };
  model.on("change:value", draw);
  draw();

  el.addEventListener("click", (event) => {
    const point = nearestPoint(el, event);
    if (point) {
      model.send(point.dataset.key);
    }
  });
}

export default { render };
