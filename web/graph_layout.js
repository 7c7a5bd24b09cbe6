// Places the nodes of a directed graph with no cycle in rows, from the top down, so that no edge crosses a node.

const COLUMN_GAP = 18;
const ROW_GAP = 30;
const PASSES = 4;

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** A node lies below all that it reads. Those that are `last` share the bottom row. */
function rowNumbers(nodes) {
  const numbers = new Map();
  const numberOf = (node) => {
    if (!numbers.has(node)) numbers.set(node, Math.max(-1, ...node.reads.map(({ from }) => numberOf(from))) + 1);
    return numbers.get(node);
  };
  const bottom = Math.max(...nodes.map(numberOf));
  for (const node of nodes) if (node.last) numbers.set(node, bottom);
  return numbers;
}

/** A slot holds a node, or keeps a lane free for the edges of a node above that pass its row. */
function fillRows(nodes) {
  const numbers = rowNumbers(nodes);
  const rows = [];
  const addSlot = (row, { width, height }) => {
    const slot = { width, height, x: 0, above: [], below: [] };
    rows[row] ??= [];
    rows[row].push(slot);
    return slot;
  };
  const join = (upper, lower) => {
    upper.below.push(lower);
    lower.above.push(upper);
  };
  const trails = new Map(nodes.map((node) => [node, [addSlot(numbers.get(node), node)]]));
  const route = (from, to) => {
    const trail = trails.get(from);
    const length = numbers.get(to) - numbers.get(from);
    while (trail.length < length) {
      trail.push(addSlot(numbers.get(from) + trail.length, { width: 0, height: 0 }));
      join(trail.at(-2), trail.at(-1));
    }
    join(trail[length - 1], trails.get(to)[0]);
    return [...trail.slice(0, length), trails.get(to)[0]];
  };
  const routes = nodes.flatMap((node) => node.reads.map((edge) => ({ edge, slots: route(edge.from, node) })));
  return { rows, routes, slotOf: (node) => trails.get(node)[0] };
}

/** Moves each slot as near to the middle of its neighbours on one side as the others of its row allow. */
function align(row, side) {
  for (const slot of row) slot.wanted = slot[side].length > 0 ? mean(slot[side].map(({ x }) => x)) : slot.x;
  row.sort((one, other) => one.wanted - other.wanted);
  let edge = -Infinity;
  for (const slot of row) {
    slot.x = Math.max(slot.wanted, edge + slot.width / 2);
    edge = slot.x + slot.width / 2 + COLUMN_GAP;
  }
  const drift = mean(row.map((slot) => slot.x - slot.wanted));
  for (const slot of row) slot.x -= drift;
}

/**
 * Nodes are `{ width, height, reads: [{ from }], last }`. Returns the size of the whole, each node's top left corner,
 * and for each edge the upright stretches `{ x, top, bottom }` that it joins.
 */
export function layOut(nodes) {
  const { rows, routes, slotOf } = fillRows(nodes);
  for (let pass = 0; pass < PASSES; ++pass) {
    for (const row of rows.toReversed()) align(row, "below");
    for (const row of rows) align(row, "above");
  }

  const slots = rows.flat();
  const left = Math.min(...slots.map((slot) => slot.x - slot.width / 2));
  let top = 0;
  for (const row of rows) {
    const bottom = top + Math.max(...row.map((slot) => slot.height));
    for (const slot of row) Object.assign(slot, { x: slot.x - left, top, bottom });
    top = bottom + ROW_GAP;
  }

  const stretchesOf = ([first, ...rest]) => [
    { x: first.x, top: first.top + first.height, bottom: first.bottom },
    ...rest.slice(0, -1),
    { x: rest.at(-1).x, top: rest.at(-1).top, bottom: rest.at(-1).top },
  ];
  return {
    width: Math.max(...slots.map((slot) => slot.x + slot.width / 2)),
    height: top - ROW_GAP,
    corners: nodes.map(slotOf).map((slot) => ({ x: slot.x - slot.width / 2, y: slot.top })),
    edges: routes.map(({ edge, slots }) => ({ edge, stretches: stretchesOf(slots) })),
  };
}
