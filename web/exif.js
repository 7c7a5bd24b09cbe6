// The server turns a JPEG, PNG or WebP upright by its EXIF orientation, and gives boxes for that picture. Browsers
// differ in the formats for which they do the same, so the tag is taken out of their sight and applied by us.

const ORIENTATION_TAG = 0x0112;
const LONG = 4;
const EXIF_PREFIX = "Exif\0\0";

const hasText = (view, at, text) =>
  [...text].every((letter, index) => view.getUint8(at + index) === letter.charCodeAt(0));

// Each of these gives the range of the block that holds EXIF, and where its contents start.

function findInJpeg(view) {
  const [APP1, START_OF_SCAN] = [0xffe1, 0xffda];
  for (let start = 2; view.getUint16(start) !== START_OF_SCAN; ) {
    if (view.getUint8(start) !== 0xff || view.getUint8(start + 1) === 0xff) {
      ++start; // Padding.
      continue;
    }
    const end = start + 2 + view.getUint16(start + 2);
    if (view.getUint16(start) === APP1 && hasText(view, start + 4, EXIF_PREFIX))
      return { start, end, contents: start + 4 };
    start = end;
  }
  return null;
}

function findInPng(view) {
  for (let start = 8, end; start < view.byteLength; start = end) {
    end = start + 12 + view.getUint32(start);
    if (hasText(view, start + 4, "eXIf")) return { start, end, contents: start + 8 };
  }
  return null;
}

function findInWebp(view) {
  for (let start = 12, end; start < view.byteLength; start = end) {
    end = start + 8 + 2 * Math.ceil(view.getUint32(start + 4, true) / 2);
    if (hasText(view, start, "EXIF")) return { start, end, contents: start + 8 };
  }
  return null;
}

const FORMATS = [
  { at: 0, mark: "\xff\xd8", find: findInJpeg },
  { at: 1, mark: "PNG", find: findInPng },
  { at: 8, mark: "WEBP", find: findInWebp },
];

function readOrientation(view, contents) {
  const tiff = contents + (hasText(view, contents, EXIF_PREFIX) ? EXIF_PREFIX.length : 0);
  const isLittle = hasText(view, tiff, "II");
  const directory = tiff + view.getUint32(tiff + 4, isLittle);
  for (let index = 0; index < view.getUint16(directory, isLittle); ++index) {
    const entry = directory + 2 + 12 * index;
    if (view.getUint16(entry, isLittle) !== ORIENTATION_TAG) continue;
    const isLong = view.getUint16(entry + 2, isLittle) === LONG;
    const value = isLong ? view.getUint32(entry + 8, isLittle) : view.getUint16(entry + 8, isLittle);
    return value >= 1 && value <= 8 ? value : 1;
  }
  return 1;
}

/** The orientation, from 1 to 8, and the file without it. Changes `buffer`. */
export function splitOrientation(buffer) {
  const view = new DataView(buffer);
  try {
    const block = FORMATS.find(({ at, mark }) => hasText(view, at, mark))?.find(view);
    if (block) {
      const orientation = readOrientation(view, block.contents);
      const rest = new Uint8Array(buffer).subarray(block.end);
      if (hasText(view, 0, "RIFF")) view.setUint32(4, block.start + rest.length - 8, true); // WebP states its size.
      return { orientation, stored: new Blob([new Uint8Array(buffer, 0, block.start), rest]) };
    }
  } catch (error) {
    if (!(error instanceof RangeError)) throw error; // Metadata that is cut short counts as none, as on the server.
  }
  return { orientation: 1, stored: new Blob([buffer]) };
}
