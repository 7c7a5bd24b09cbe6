// Numbers and shapes, for people.

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export const formatNumber = (value) => (Math.abs(value) < 1000 ? threeDigits : whole).format(value);

export const formatShape = (shape) => `[${shape.join(", ")}]`;

export const plural = (count, noun) => `${whole.format(count)} ${noun}${count === 1 ? "" : "s"}`;

export const percent = (share) => `${100 * share}%`;

export function formatSeconds(seconds) {
  if (seconds >= 0.9995) return `${formatNumber(seconds)} s`;
  return seconds >= 0.9995e-3 ? `${formatNumber(seconds * 1e3)} ms` : `${formatNumber(seconds * 1e6)} µs`;
}
