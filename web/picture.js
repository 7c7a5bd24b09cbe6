// Shows a picture as the server sees it, with what was found in it.

import { html, svg } from "./dom.js";
import { splitOrientation } from "./exif.js";
import { percent } from "./format.js";

const LONGEST_SIDE = 1600;
const SMALLEST_SMOOTHED = 128;
const COLOURS = 6;

/** For orientations 1 to 8: where the stored picture's x and y axes point once it is upright. */
const AXES = [
  [1, 0, 0, 1],
  [-1, 0, 0, 1],
  [-1, 0, 0, -1],
  [1, 0, 0, -1],
  [0, 1, 1, 0],
  [0, 1, -1, 0],
  [0, -1, -1, 0],
  [0, -1, 1, 0],
];

/** Resolves to a canvas and the upright size in the file's own pixels, or to null if the file is no picture. */
export async function drawUpright(file) {
  let bitmap, orientation;
  try {
    const split = splitOrientation(await file.arrayBuffer());
    orientation = split.orientation;
    bitmap = await createImageBitmap(split.stored);
  } catch {
    return null;
  }
  const [width, height] = orientation > 4 ? [bitmap.height, bitmap.width] : [bitmap.width, bitmap.height];
  const scale = Math.min(1, LONGEST_SIDE / Math.max(width, height));
  const canvas = html(Math.max(width, height) < SMALLEST_SMOOTHED ? "canvas.blocky" : "canvas", {
    width: Math.ceil(width * scale),
    height: Math.ceil(height * scale),
    role: "img",
    "aria-label": file.name,
  });
  const context = canvas.getContext("2d");
  context.imageSmoothingQuality = "high";
  context.setTransform(...AXES[orientation - 1].map((part) => part * scale), canvas.width / 2, canvas.height / 2);
  context.drawImage(bitmap, -bitmap.width / 2, -bitmap.height / 2);
  bitmap.close();
  return { canvas, width, height };
}

/** Each mark is `{ corners: [[x, y], ...], caption, kind }`. Marks of one `kind`, a number, share a colour. */
export function markedPicture({ canvas, width, height }, marks) {
  const colourOf = ({ kind }) => `colour-${kind % COLOURS}`;
  const outline = (mark) => svg(`polygon.${colourOf(mark)}`, { points: mark.corners.join(" ") });
  const caption = (mark) => {
    const [x, y] = mark.corners[0];
    const side = x < 0.75 * width ? { left: percent(x / width) } : { right: percent(1 - mark.corners[1][0] / width) };
    const isAbove = y > 0.08 * height;
    const level = isAbove ? { bottom: percent(1 - y / height) } : { top: percent(y / height) };
    return html(`span.mark.${colourOf(mark)}`, { style: { ...side, ...level } }, mark.caption);
  };
  return html(
    "div.marked",
    { style: { aspectRatio: `${width} / ${height}`, maxWidth: `calc(28rem * ${width / height})` } },
    canvas,
    svg(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", "aria-hidden": "true" },
      marks.map(outline),
    ),
    marks
      .filter((mark) => mark.caption)
      .toReversed()
      .map(caption), // The best ends up on top.
  );
}
