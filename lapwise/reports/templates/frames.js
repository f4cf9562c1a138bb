const HOVER_PX = 12, CELL_PX = 8;

function paint(tile, row) {
  const place = row % SHEETS.each;
  const x = (place % SHEETS.columns) * SHEETS.width, y = Math.floor(place / SHEETS.columns) * SHEETS.height;
  tile.style.background = `url(frames/${Math.floor(row / SHEETS.each)}.jpg) ${-x}px ${-y}px`;
}

function describe(card, row) {
  const tile = Object.assign(document.createElement("span"), {className: "tile"});
  paint(tile, row);
  const others = Object.keys(FRAMES).filter(name => name !== "id").map(name => `${name}: ${FRAMES[name][row]}`);
  card.replaceChildren(tile, [`Frame ${FRAMES.id[row]}`, ...others].join("\n"));
}

document.querySelectorAll(".tile[data-row]").forEach(tile => paint(tile, Number(tile.dataset.row)));

document.getElementById("wanted").addEventListener("input", event => {
  const bare = id => id.trim().replace(/^0+(?=.)/, ""), wanted = bare(event.target.value);
  const row = FRAMES.id.findIndex(id => bare(id) === wanted), card = document.getElementById("found");
  if (row >= 0) describe(card, row);
  else card.replaceChildren(wanted ? "No valid frame has that id. The invalid ones are in dropped.csv." : "");
});

function showMap(canvas, card) {
  const range = values => values.reduce(([low, high], it) => [Math.min(low, it), Math.max(high, it)], [Infinity, -Infinity]);
  const [south, north] = range(FRAMES.latitude), [west, east] = range(FRAMES.longitude);
  const squeeze = Math.cos((south + north) / 2 * Math.PI / 180);
  const centre = {latitude: (south + north) / 2, longitude: (west + east) / 2};
  let scale = 0.9 * Math.min(canvas.width / ((east - west) * squeeze + 1e-3), canvas.height / (north - south + 1e-3));
  const x = longitude => canvas.width / 2 + (longitude - centre.longitude) * squeeze * scale;
  const y = latitude => canvas.height / 2 - (latitude - centre.latitude) * scale;

  function draw() {
    const pen = canvas.getContext("2d"), counts = new Map(), step = 10 ** Math.round(Math.log10(150 / scale));
    pen.clearRect(0, 0, canvas.width, canvas.height);
    const digits = Math.max(0, -Math.log10(step));
    for (let line = -40; line <= 40; line++) {
      const [latitude, longitude] = [centre.latitude, centre.longitude].map(it => (Math.round(it / step) + line) * step);
      pen.fillStyle = "#eee";
      pen.fillRect(x(longitude), 0, 1, canvas.height);
      pen.fillRect(0, y(latitude), canvas.width, 1);
      pen.fillStyle = "#666";
      pen.fillText(`${longitude.toFixed(digits)}\u00b0E`, x(longitude) + 3, canvas.height - 4);
      pen.fillText(`${latitude.toFixed(digits)}\u00b0N`, 3, y(latitude) - 3);
    }
    FRAMES.id.forEach((_, row) => {
      const cell = [x(FRAMES.longitude[row]), y(FRAMES.latitude[row])].map(it => Math.floor(it / CELL_PX)).join();
      counts.set(cell, (counts.get(cell) || 0) + 1);
    });
    const most = range([...counts.values()])[1];
    counts.forEach((count, cell) => {
      pen.fillStyle = `hsl(205 80% ${80 - 65 * Math.log(count) / Math.log(most + 1)}%)`;
      pen.fillRect(...cell.split(",").map(it => it * CELL_PX), CELL_PX, CELL_PX);
    });
  }

  function move(right, down) {
    centre.longitude += right / (squeeze * scale);
    centre.latitude -= down / scale;
  }

  const zoomOf = () => canvas.width / canvas.clientWidth;
  canvas.addEventListener("mousemove", event => {
    if (event.buttons) {
      move(-event.movementX * zoomOf(), -event.movementY * zoomOf());
      draw();
    }
    let nearest = -1, least = HOVER_PX;
    FRAMES.id.forEach((_, row) => {
      const distance = Math.hypot(x(FRAMES.longitude[row]) - event.offsetX * zoomOf(), y(FRAMES.latitude[row]) - event.offsetY * zoomOf());
      if (distance < least) [nearest, least] = [row, distance];
    });
    card.hidden = nearest < 0;
    if (card.hidden) return;
    describe(card, nearest);
    card.style.left = `${Math.min(event.clientX + 16, innerWidth - card.offsetWidth - 20)}px`;
    card.style.top = `${Math.min(event.clientY + 16, innerHeight - card.offsetHeight)}px`;
  });
  canvas.addEventListener("mouseleave", () => { card.hidden = true; });
  canvas.addEventListener("wheel", event => {
    event.preventDefault();
    const right = event.offsetX * zoomOf() - canvas.width / 2, down = event.offsetY * zoomOf() - canvas.height / 2;
    move(right, down);
    scale *= event.deltaY < 0 ? 1.4 : 1 / 1.4;
    move(-right, -down);
    draw();
  }, {passive: false});
  draw();
}

if (FRAMES.latitude) showMap(document.getElementById("map"), document.getElementById("hovered"));
